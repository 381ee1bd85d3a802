/* Sparse problems whose A and B are Hermitian. */
#include "sparse.h"

/* Nothing but size. */
PetscErrorCode DrawLarge(Problem *problem, PetscInt n)
{
  Lattice lattice;

  PetscFunctionBegin;
  if (Chance(problem, 0.3)) {
    PetscCall(DrawOutliers(problem, n));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DrawLattice(problem, n, &lattice));
  lattice.reflecting = Chance(problem, 0.3);
  if (lattice.reflecting) Describe(problem, ", free");
  if (Chance(problem, 0.4)) PetscCall(AddLatticePencil(problem, &lattice, 1));
  else PetscCall(AddLattice(problem, &lattice));
  problem->questions = problem->hasMass ? ASK_LOW | ASK(BJD_TARGET_MAGNITUDE) : ASK_ANY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends `count` empty rows, and begins a layer that pairs each with Partner(). */
static PetscErrorCode AppendPartners(Problem *problem, PetscInt count, LayerColumn **layer)
{
  PetscFunctionBegin;
  problem->n += count;
  PetscCall(CreateIdentityLayer(problem, layer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The k-th of `count` rows that are spread over the first `rows`. */
static PetscInt Partner(PetscInt k, PetscInt count, PetscInt rows)
{
  return (2 * k + 1) * rows / (2 * count);
}

/* Nodes are split in two halves, tied by a spring whose stiffness is a power of two, so that the
   sums on the diagonal are exact. Rounding in a product moves a value by about eps times the
   stiffness times its vector's weight on the ties: here by at most 1% of the smallest. */
PetscErrorCode DrawTies(Problem *problem, PetscInt n)
{
  const PetscInt count = Integer(problem, 1, 4);
  LayerColumn *layer;
  Lattice lattice;

  PetscFunctionBegin;
  PetscCall(DrawLattice(problem, n - count, &lattice));
  PetscCall(AddLattice(problem, &lattice));
  const PetscInt rows = problem->n;
  const double weight = fmin(1, ldexp((double)count / (double)rows, (int)lattice.axes));
  const double most = LogUniform(problem, 1e-7, 1e-2) * creal(problem->values[0]);
  const double stiffness = ldexp(1, PetscMin(48, ilogb(most / (DBL_EPSILON * 2 * weight))));
  Describe(problem, ", %d ties of %.0e", (int)count, stiffness);
  problem->questions = ASK_LOW;
  for (PetscInt j = 0; j < rows; j++) problem->sensitivities[j].stiffness = 2 * stiffness * weight;
  PetscCall(AppendPartners(problem, count, &layer));
  for (PetscInt k = 0; k < count; k++)
    SetRotation(layer, Partner(k, count, rows), rows + k, M_PI / 4, 1);
  PetscCall(ApplyLayer(problem, &layer));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(AddSpring(problem, Partner(k, count, rows), rows + k, stiffness, 0));
    AddValue(problem, 2 * stiffness, 1, 2 * stiffness);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Supports with one penalty in both matrices. Each adds the eigenvalue 1, which lies below, among
   or above the wanted ones, and moves the others by 1 / penalty. */
PetscErrorCode DrawPenalties(Problem *problem, PetscInt n)
{
  const PetscInt count = (PetscInt)LogUniform(problem, 1, (double)n / 4);
  Lattice lattice;

  PetscFunctionBegin;
  PetscCall(DrawLattice(problem, n - count, &lattice));
  const double scale = LogUniform(problem, 0.03, 3) * pow((double)lattice.points[0] / M_PI, 2) /
                       (double)lattice.axes;
  PetscCall(AddLatticePencil(problem, &lattice, scale));
  const PetscInt rows = problem->n;
  problem->penalty = Chance(problem, 0.5) ? 1e30 : 1e24;
  problem->questions = ASK_LOW;
  Describe(problem, ", %d penalties of %g in A and B", (int)count, problem->penalty);
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt i = problem->n++;
    PetscCall(AddEntry(problem, i, i, problem->penalty, problem->penalty));
    PetscCall(AddLink(problem, i, Integer(problem, 0, rows - 1), -scale, 0.1));
    AddValue(problem, 1, 1, 2);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows (a, m) with a tiny m, each added t times to another. Their vectors stay unit vectors, and
   the others grow by at most sqrt(1 + t^2). Or each is rotated with another: then no entry of B is
   small, and m is true only to the rounding of the large ones. */
PetscErrorCode DrawTinyMasses(Problem *problem, PetscInt n)
{
  const PetscInt count = Integer(problem, 1, 4);
  const PetscBool rotated = Chance(problem, 0.5);
  const double t = rotated ? 0 : Uniform(problem, 0.1, 0.5);
  const double tiny = LogUniform(problem, rotated ? 1e-13 : 1e-15, 1e-7);
  const PetscBool negative = Chance(problem, 0.5);
  LayerColumn *layer;
  Lattice lattice;

  PetscFunctionBegin;
  PetscCall(DrawLattice(problem, n - count, &lattice));
  PetscCall(AddLatticePencil(problem, &lattice, 1));
  const PetscInt rows = problem->n;
  Describe(problem, ", %d masses of %.0e%s", (int)count, tiny, negative ? ", one negative" : "");
  if (rotated) Describe(problem, ", rotated");
  if (negative) problem->kind = GENERAL_PENCIL;
  problem->questions = ASK_ENDS | ASK(BJD_SMALLEST_MAGNITUDE);
  for (PetscInt j = 0; j < rows; j++) problem->sensitivities[j].condition *= 1 + t * t;
  PetscCall(AppendPartners(problem, count, &layer));
  for (PetscInt k = 0; k < count; k++) {
    const double a = Uniform(problem, 0.5, 2), m = tiny * Uniform(problem, 1, 3);
    const double sign = negative && !k ? -1 : 1;
    PetscCall(AddEntry(problem, rows + k, rows + k, a, sign * m));
    layer[rows + k] = (LayerColumn){{rows + k, Partner(k, count, rows)}, {1, t}};
    if (rotated)
      SetRotation(layer, Partner(k, count, rows), rows + k, Uniform(problem, 0.2, 1.4), 1);
    AddValue(problem, sign * a / m, 1 / m, rotated ? a / m : 2 * a * (1 + t));
  }
  PetscCall(ApplyLayer(problem, &layer));
  PetscCall(MirrorLowerTriangle(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Free chains of springs (a, b) in both matrices. A spring has the value a / b, and a vector that
   is constant on either side of it. Multiples of 2^-20 add up exactly. */
static PetscErrorCode AddChains(Problem *problem, PetscInt n)
{
  const PetscInt chains = Integer(problem, 1, 4), length = n / chains;

  PetscFunctionBegin;
  Describe(problem, "%d free chains in A and B", (int)chains);
  PetscCall(Reserve(problem, n));
  problem->n = chains * length;
  for (PetscInt i = 0; i < problem->n; i++) {
    const PetscInt before = i % length;
    if (!before) continue;
    const double a = ldexp((double)Integer(problem, 1 << 19, 1 << 21), -20);
    const double b = ldexp((double)Integer(problem, 1 << 19, 1 << 21), -20);
    PetscCall(AddSpring(problem, i - 1, i, a, b));
    AddValue(problem, a / b, (double)(before * (length - before)) / (double)length / b,
             8 * (1 + a / b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The null vectors are exact and long, or short and true only to rounding. */
PetscErrorCode DrawCommonNull(Problem *problem, PetscInt n)
{
  const PetscInt count = Integer(problem, 1, 6);
  LayerColumn *layer;
  Lattice lattice;

  PetscFunctionBegin;
  if (Chance(problem, 0.5)) PetscCall(AddChains(problem, n));
  else {
    PetscCall(DrawLattice(problem, n - count, &lattice));
    PetscCall(AddLatticePencil(problem, &lattice, 1));
    const PetscInt rows = problem->n;
    Describe(problem, ", %d empty rows rotated in", (int)count);
    PetscCall(AppendPartners(problem, count, &layer));
    for (PetscInt k = 0; k < count; k++)
      SetRotation(layer, Partner(k, count, rows), rows + k, Uniform(problem, 0.2, 1.4), 1);
    PetscCall(ApplyLayer(problem, &layer));
    PetscCall(MirrorLowerTriangle(problem));
  }
  problem->kind = SEMIDEFINITE;
  problem->hasMass = PETSC_TRUE;
  problem->questions = ASK_ANY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DrawEmptyRows(Problem *problem, PetscInt n)
{
  const PetscInt count = (PetscInt)LogUniform(problem, 1, (double)n / 4);
  Lattice lattice;

  PetscFunctionBegin;
  PetscCall(DrawLattice(problem, n - count, &lattice));
  PetscCall(AddLatticePencil(problem, &lattice, LogUniform(problem, 1, 1e10)));
  Describe(problem, ", %d empty rows", (int)count);
  problem->n += count;
  problem->kind = SEMIDEFINITE;
  problem->questions = ASK_LOW | ASK(BJD_TARGET_MAGNITUDE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lieb's lattice on a torus: corners, and a site on each edge. Hops of 1 and `hop` along the edges
   give the bands 0 and +-sqrt(|1 + hop e^ip|^2 + |1 + hop e^iq|^2), which touch if hop is 1. */
PetscErrorCode DrawFlatBand(Problem *problem, PetscInt n)
{
  const PetscInt side = (PetscInt)sqrt((double)n / 3), cells = side * side;
  const double hop = Chance(problem, 0.5) ? 1 : Uniform(problem, 0.5, 1);
  const double shift = Chance(problem, 0.5) ? 0 : Uniform(problem, -1, 1);

  PetscFunctionBegin;
  Describe(problem, "Lieb lattice with hop %.2g and a flat band at %.2g", hop, shift);
  problem->questions = ASK(BJD_TARGET_MAGNITUDE) | ASK(BJD_SMALLEST_MAGNITUDE);
  problem->n = 3 * cells;
  PetscCall(Reserve(problem, n));
  for (PetscInt i = 0; i < cells; i++) {
    const PetscInt x = i % side, y = i / side;
    const PetscInt next[] = {y * side + (x + 1) % side, (i + side) % cells};
    const double band = hypot(cabs(1 + hop * cexp(2 * M_PI * I * (double)x / (double)side)),
                              cabs(1 + hop * cexp(2 * M_PI * I * (double)y / (double)side)));
    for (int axis = 0; axis < 2; axis++) {
      PetscCall(AddLink(problem, i, (axis + 1) * cells + i, 1, 0));
      PetscCall(AddLink(problem, next[axis], (axis + 1) * cells + i, hop, 0));
    }
    for (int k = 0; k < 3; k++) {
      PetscCall(AddEntry(problem, k * cells + i, k * cells + i, shift, 0));
      AddValue(problem, shift + (k - 1) * band, 1, 4 + fabs(shift));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each point of a lattice pencil (K, M) gets several unknowns: (K x C, M x I), where C = I + c 1
   1^T has the eigenvalues 1 and 1 + c components. Translations cost no energy, as in a solid. */
static PetscErrorCode AddComponents(Problem *problem, PetscInt components, PetscBool interleaved)
{
  const PetscInt points = problem->n, count = problem->entryCount;
  const double c = Uniform(problem, 0.1, 2);
  Entry *scalar = problem->entries;

  PetscFunctionBegin;
  problem->entries = NULL;
  problem->entryCount = problem->entryRoom = 0;
  problem->n *= components;
  for (const Entry *e = scalar; e < scalar + count; e++)
    for (PetscInt i = 0; i < components; i++)
      for (PetscInt j = 0; j < components; j++)
        PetscCall(AddEntry(problem, interleaved ? e->row * components + i : i * points + e->row,
                           interleaved ? e->column * components + j : j * points + e->column,
                           e->a * (c + (i == j)), i == j ? e->b : 0));
  PetscCall(PetscFree(scalar));
  const double stiffest = 1 + c * (double)components;
  for (PetscInt k = 0; k < points; k++) {
    const Sensitivity own = problem->sensitivities[k];
    for (PetscInt i = 1; i < components; i++)
      AddValue(problem, problem->values[k], own.condition, stiffest * own.size);
    problem->values[k] *= stiffest;
    problem->sensitivities[k].size *= stiffest;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compact bodies, whose factors are dear enough for multigrid. */
PetscErrorCode DrawSolids(Problem *problem, PetscInt n)
{
  const PetscInt components = Integer(problem, 1, 3);
  const PetscInt side = PetscMax((PetscInt)cbrt((double)n / (double)components), 2);
  const Lattice lattice = {
      3, {side, side, side - Integer(problem, 0, 1)}, {1, 1, 1}, {1, 1, 1}, Chance(problem, 0.4)};

  PetscFunctionBegin;
  Describe(problem, "%d unknowns on each point of a %scube of side %d", (int)components,
           lattice.reflecting ? "free " : "", (int)side);
  PetscCall(Reserve(problem, n));
  PetscCall(AddLatticePencil(problem, &lattice, 1));
  PetscCall(AddComponents(problem, components, Chance(problem, 0.7)));
  problem->questions = ASK(BJD_SMALLEST_REAL);
  PetscFunctionReturn(PETSC_SUCCESS);
}
