/* Sparse non-Hermitian matrices. The conditions are those after the best diagonal similarity. */
#include "sparse.h"

/* Appends a diagonal block; in a real build a complex value brings its conjugate. */
static PetscErrorCode AppendNormal(Problem *problem, Complex value, double size)
{
  const PetscInt i = problem->n++;

  PetscFunctionBegin;
  AddValue(problem, value, 1, size);
  PetscCall(AddEntry(problem, i, i, (PetscScalar)value, 0));
  if (PetscDefined(USE_COMPLEX) || cimag(value) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  problem->n++;
  AddValue(problem, conj(value), 1, size);
  PetscCall(AddEntry(problem, i + 1, i + 1, creal(value), 0));
  PetscCall(AddEntry(problem, i, i + 1, cimag(value), 0));
  PetscCall(AddEntry(problem, i + 1, i, -cimag(value), 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends [a, t (b - a); 0, b], whose values both have the condition sqrt(1 + t^2). */
static PetscErrorCode AppendSheared(Problem *problem, double a, double b, double t, double size)
{
  const PetscInt i = problem->n;

  PetscFunctionBegin;
  problem->n += 2;
  AddValue(problem, a, hypot(1, t), size);
  AddValue(problem, b, hypot(1, t), size);
  PetscCall(AddEntry(problem, i, i, a, 0));
  PetscCall(AddEntry(problem, i, i + 1, t * (b - a), 0));
  PetscCall(AddEntry(problem, i + 1, i + 1, b, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The unit disc is full, and about 30 values lie up to twice as far out. */
PetscErrorCode DrawOutliers(Problem *problem, PetscInt n)
{
  const double shear = Chance(problem, 0.5) ? LogUniform(problem, 0.1, 3) : 0;
  const double size = 4 * (1 + shear);

  PetscFunctionBegin;
  Describe(problem, "disc with outliers, shear %.2g", shear);
  problem->kind = GENERAL;
  problem->condition = pow((shear + hypot(shear, 2)) / 2, 2);
  problem->questions = n > 1000 ? ASK(BJD_LARGEST_MAGNITUDE) | ASK(BJD_TARGET_MAGNITUDE) : ASK_ANY;
  PetscCall(Reserve(problem, n));
  while (problem->n + 1 < n) {
    const PetscBool outlier = Chance(problem, fmin(0.3, 30 / (double)n));
    const double radius = outlier ? Uniform(problem, 1, 2) : sqrt(Uniform(problem, 0, 1));
    const Complex value = radius * cexp(I * Uniform(problem, 0, 2 * M_PI));
    if (Chance(problem, 0.3))
      PetscCall(AppendSheared(problem, creal(value), cimag(value), shear, size));
    else PetscCall(AppendNormal(problem, value, size));
  }
  PetscCall(RotateNeighbours(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unknowns in units of their own: each at random, or a few fields of one unit each. */
PetscErrorCode DrawScaled(Problem *problem, PetscInt n)
{
  const double orders = LogUniform(problem, 3, 40);
  const PetscInt fields = Chance(problem, 0.5) ? Integer(problem, 2, 4) : 0;

  PetscFunctionBegin;
  PetscCall(DrawOutliers(problem, n));
  Describe(problem, ", scaled over %.0f orders in %d fields", orders, (int)fields);
  problem->mayBeParallel = PETSC_TRUE;
  for (PetscInt i = 0; i < problem->n; i++)
    problem->logScales[i] =
        M_LN10 * orders *
        (fields ? (double)(i % fields) / (double)(fields - 1) : Uniform(problem, 0, 1));
  for (Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    e->a *= exp(problem->logScales[e->row] - problem->logScales[e->column]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the roots of z^2 + c z + k, the eigenvalues of [0, s; -k / s, -c]. Their right vectors
   are (s, z) and their left ones (z + c, s). A double root moves by sqrt(s r) under a residual r,
   which at the rounding level is as good as a condition. */
static void AddMode(Problem *problem, double k, double c, double s, double size)
{
  const Complex root = csqrt(c * c - 4 * k);

  for (int sign = -1; sign <= 1; sign += 2) {
    const Complex z = (sign * root - c) / 2;
    const double simple = hypot(s, cabs(z)) * hypot(s, cabs(z + c)) / s;
    AddValue(problem, z, root == 0 ? sqrt(s / (ROUNDING * size)) : simple / cabs(root), size);
  }
}

/* u'' + (alpha + beta K) u' + K u = 0 as [0, I; -K, -C]. A free body without alpha has a defective
   eigenvalue 0. Powers of two keep its row sums exactly 0. */
PetscErrorCode DrawDamped(Problem *problem, PetscInt n)
{
  const double stiffness = ldexp(1, (int)Integer(problem, 10, 50));
  Lattice lattice;
  double *modes;

  PetscFunctionBegin;
  PetscCall(DrawLattice(problem, n / 2, &lattice));
  lattice.reflecting = Chance(problem, 0.3);
  PetscCall(AddLattice(problem, &lattice));
  const PetscInt half = problem->n, count = problem->entryCount;
  const double s = sqrt(stiffness * LatticeNorm(&lattice));
  const double beta = ldexp(1, -ilogb(s) - (int)Integer(problem, 1, 8));
  const double alpha = Chance(problem, 0.5) ? 0 : ldexp(1, ilogb(s / (double)half) - 2);
  Describe(problem, "%s, stiffness %.0e, damping %.0e + %.0e K", lattice.reflecting ? ", free" : "",
           stiffness, alpha, beta);
  problem->kind = GENERAL;
  problem->mayBeParallel = PETSC_TRUE;
  problem->questions = ASK(BJD_SMALLEST_MAGNITUDE);
  problem->n = 2 * half;
  for (PetscInt k = 0; k < count; k++) {
    const Entry e = problem->entries[k];
    problem->entries[k] = (Entry){half + e.row, e.column, -stiffness * e.a, 0};
    PetscCall(AddEntry(problem, half + e.row, half + e.column, -beta * stiffness * e.a, 0));
  }
  PetscCall(PetscMalloc1(half, &modes));
  for (PetscInt i = 0; i < half; i++) modes[i] = stiffness * creal(problem->values[i]);
  problem->finite = 0;
  for (PetscInt i = 0; i < half; i++) {
    PetscCall(AddEntry(problem, i, half + i, 1, 0));
    PetscCall(AddEntry(problem, half + i, half + i, -alpha, 0));
    problem->logScales[half + i] = log(s);
    AddMode(problem, modes[i], alpha + beta * modes[i], s, s + alpha + beta * s * s);
  }
  PetscCall(PetscFree(modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An upwind scheme, or the generator of independent queues, by rows or by columns. */
PetscErrorCode DrawSimilar(Problem *problem, PetscInt n)
{
  const PetscBool chain = Chance(problem, 0.5), transposed = Chance(problem, 0.5);
  double orders = 0;
  Lattice lattice;

  PetscFunctionBegin;
  PetscCall(DrawLattice(problem, n, &lattice));
  lattice.reflecting = chain;
  for (PetscInt axis = 0; axis < lattice.axes; axis++) {
    const double ratio = 1 + LogUniform(problem, 0.1, 100);
    (Chance(problem, 0.5) ? lattice.back : lattice.forth)[axis] = ratio;
    orders += (double)(lattice.points[axis] - 1) * log10(ratio) / 2;
  }
  PetscCall(AddLattice(problem, &lattice));
  Describe(problem, ", %s%s, symmetric after %.0f orders", chain ? "reversible chain" : "upwind",
           transposed ? " transposed" : "", orders);
  problem->kind = GENERAL;
  problem->mayBeParallel = PETSC_TRUE;
  problem->questions = ASK_ANY;
  for (Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    if (transposed) *e = (Entry){e->column, e->row, e->a, 0};
    if (chain) e->a = -e->a;
  }
  for (PetscInt i = 0; i < problem->n; i++) {
    if (transposed) problem->logScales[i] *= -1;
    if (chain) problem->values[i] *= -1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends shift I + weight P for a cyclic permutation P. */
static PetscErrorCode AppendCycle(Problem *problem, PetscInt length, double shift, double weight,
                                  double size)
{
  const PetscInt first = problem->n;

  PetscFunctionBegin;
  problem->n += length;
  for (PetscInt k = 0; k < length; k++) {
    PetscCall(AddEntry(problem, first + k, first + k, shift, 0));
    PetscCall(AddEntry(problem, first + k, first + (k + 1) % length, weight, 0));
    AddValue(problem, shift + weight * cexp(2 * M_PI * I * (double)k / (double)length), 1, size);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Block triangular, with single rows and cycles as blocks. A diagonal similarity makes the entries
   between the blocks as small as one likes. */
PetscErrorCode DrawReducible(Problem *problem, PetscInt n)
{
  const PetscInt edges = Integer(problem, 1, 5), reach = (PetscInt)LogUniform(problem, 2, 100);
  const PetscBool graph = Chance(problem, 0.5);
  const double expectedCycles = Chance(problem, 0.25) ? 0 : LogUniform(problem, 1, 30);
  const double size = 3 + (double)edges;
  PetscInt cycles = 0;

  PetscFunctionBegin;
  problem->kind = GENERAL;
  problem->mayBeParallel = PETSC_TRUE;
  problem->questions = ASK_ANY;
  PetscCall(Reserve(problem, n));
  while (problem->n < n) {
    const PetscInt first = problem->n, length = Integer(problem, 2, 12);
    const double shift = graph ? 0 : Uniform(problem, -1, 1);
    if (first + length <= n && Chance(problem, expectedCycles / (double)n)) {
      PetscCall(AppendCycle(problem, length, shift, graph ? 1 : Uniform(problem, 0.2, 2), size));
      cycles++;
    } else PetscCall(AppendNormal(problem, shift, size));
    for (PetscInt i = first; i < problem->n; i++) {
      problem->logScales[i] = -80 * (double)first;
      for (PetscInt k = 0; first && k < edges; k++) {
        const PetscInt j = Integer(problem, PetscMax(0, first - reach), first - 1);
        PetscCall(AddEntry(problem, j, i, graph ? 1 : Uniform(problem, -1, 1), 0));
      }
    }
  }
  Describe(problem, "%s with %d cycles, %d edges a row within %d",
           graph ? "directed graph" : "triangular", (int)cycles, (int)edges, (int)reach);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A normal matrix with its values in a thin ring. */
PetscErrorCode DrawCircle(Problem *problem, PetscInt n)
{
  const double width = LogUniform(problem, 1e-3, 1e-1);

  PetscFunctionBegin;
  Describe(problem, "ring of width %.0e", width);
  problem->kind = GENERAL;
  problem->questions = ASK(BJD_LARGEST_MAGNITUDE);
  PetscCall(Reserve(problem, n));
  while (problem->n + 1 < n) {
    const double radius = 1 - Uniform(problem, 0, width);
    PetscCall(AppendNormal(problem, radius * cexp(I * Uniform(problem, 0, 2 * M_PI)), 2));
  }
  if (Chance(problem, 0.8)) PetscCall(RotateNeighbours(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}
