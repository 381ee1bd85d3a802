/* From a seed to a pencil and a request. */
#include "sparse.h"

PetscBool IsHermitian(const Problem *problem)
{
  return (PetscBool)(problem->kind < GENERAL);
}

PetscBool IsPenalty(const Problem *problem, PetscScalar entry)
{
  return (PetscBool)(problem->penalty > 0 && entry == problem->penalty);
}

double PencilNorm(const Problem *problem, Complex value)
{
  return problem->normA + cabs(value) * problem->normB;
}

double Lead(const Problem *problem, Complex a, Complex b)
{
  switch (problem->which) {
  case BJD_SMALLEST_REAL:
    return creal(b - a);
  case BJD_LARGEST_REAL:
    return creal(a - b);
  case BJD_SMALLEST_MAGNITUDE:
    return cabs(b) - cabs(a);
  case BJD_LARGEST_MAGNITUDE:
    return cabs(a) - cabs(b);
  default:
    return cabs(b - problem->target) - cabs(a - problem->target);
  }
}

double Tolerated(const Problem *problem, Complex value, double mass)
{
  if (problem->conv == BJD_CONV_ABS) return problem->tol;
  return problem->tol *
         (problem->conv == BJD_CONV_NORM ? PencilNorm(problem, value) : cabs(value) * mass);
}

static PetscErrorCode ListEntries(Problem *problem)
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < problem->n; j++)
    for (PetscInt i = 0; i < problem->n; i++)
      PetscCall(AddEntry(problem, i, j, AT(problem, A, i, j), AT(problem, B, i, j)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FindNorms(Problem *problem)
{
  double sumA = 0, sumB = 0;

  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    if (e > problem->entries && e->column != e[-1].column) sumA = sumB = 0;
    sumA += IsPenalty(problem, e->a) ? 0 : PetscAbsScalar(e->a);
    sumB += IsPenalty(problem, e->b) ? 0 : PetscAbsScalar(e->b);
    problem->normA = fmax(problem->normA, sumA);
    problem->normB = fmax(problem->normB, sumB);
  }
}

/* On an eigenvalue, between two of them, or outside the spectrum. */
static void DrawTarget(Problem *problem)
{
  const double draw = Uniform(problem, 0, 1);
  Complex near[2];

  for (int i = 0; i < 2; i++) do
      near[i] = problem->values[Integer(problem, 0, problem->finite - 1)];
    while (problem->penalty > 0 && near[i] == problem->penalty);
  if (draw >= 0.35) near[0] += Uniform(problem, 0, 0.3) * (near[1] - near[0]);
  /* The norm of a sparse family may be that of bad units, and far from the spectrum. */
  if (draw >= 0.9 && !problem->questions)
    near[0] += 2 * problem->normA / problem->normB * Phase(problem);
  problem->target = (PetscScalar)near[0];
  Describe(problem, " %.17g%+.3gi%s", creal(problem->target), cimag(problem->target),
           draw < 0.35 && problem->target == near[0] ? " (an eigenvalue)" : "");
}

static void DrawQuestion(Problem *problem)
{
  static const char *const whiches[] = {
      "", "smallest_real", "largest_real", "smallest_magnitude", "largest_magnitude", "target"};
  static const char *const convs[] = {"rel", "abs", "norm"};
  const PetscInt most = problem->n <= 20 ? problem->n : Chance(problem, 0.1) ? 40 : 10;

  problem->nev = Integer(problem, 1, PetscMin(most, problem->finite));
  do problem->which = (BJDWhich)Integer(problem, BJD_SMALLEST_REAL, BJD_TARGET_MAGNITUDE);
  while (problem->questions && !(problem->questions & ASK(problem->which)));
  Describe(problem, "; nev %d %s", (int)problem->nev, whiches[problem->which]);
  if (problem->which == BJD_TARGET_MAGNITUDE) DrawTarget(problem);
  /* Beside penalties, and in bad units, the other tests accept every vector, or none. */
  if (problem->penalty == 0 && !problem->questions && Chance(problem, 0.3))
    problem->conv = Chance(problem, 0.5) ? BJD_CONV_ABS : BJD_CONV_NORM;
  problem->tol = Chance(problem, 0.7) ? 1e-8 : pow(10, -(double)Integer(problem, 6, 11));
  /* The tolerance must tell the eigenvalues apart. */
  while (problem->tol * problem->condition > 1e-4 && problem->tol > 2e-11) problem->tol /= 10;
  if (problem->conv == BJD_CONV_ABS && problem->normA > 0) problem->tol *= problem->normA;
  Describe(problem, ", %s %.1e", convs[problem->conv], problem->tol);
}

/* The solver must then go far beyond the test, which an ill-suited method cannot. */
static PetscBool AsksLessThanADigit(const Problem *problem)
{
  const double residual = problem->tol * (problem->conv == BJD_CONV_NORM ? problem->normA : 1);

  for (PetscInt j = 0; j < problem->finite && problem->conv != BJD_CONV_REL; j++)
    if (problem->values[j] != 0 && cabs(problem->values[j]) * problem->normB < residual)
      return PETSC_TRUE;
  return PETSC_FALSE;
}

static void DrawMethod(Problem *problem)
{
  static const char *const inners[] = {"auto", "minres", "gmres", "chebyshev", "davidson"};
  const PetscBool end = (PetscBool)(problem->which != BJD_TARGET_MAGNITUDE &&
                                    problem->which != BJD_SMALLEST_MAGNITUDE);

  if (IsHermitian(problem) && Chance(problem, 0.04)) problem->type = BJD_PROBLEM_GENERAL;
  const PetscBool hermitian = (PetscBool)(IsHermitian(problem) && !problem->type);
  if (Chance(problem, 0.35))
    problem->inner = (BJDInner)Integer(problem, BJD_INNER_MINRES, BJD_INNER_DAVIDSON);
  if ((problem->inner == BJD_INNER_MINRES && !hermitian) ||
      (problem->inner == BJD_INNER_CHEBYSHEV && (problem->hasMass || !end)))
    problem->inner = BJD_INNER_AUTO;
  if (Chance(problem, 0.4)) problem->blockSize = (PetscInt)LogUniform(problem, 1, 13);
  if (Chance(problem, 0.1))
    problem->precision = Chance(problem, 0.5) ? BJD_PRECISION_SINGLE : BJD_PRECISION_DOUBLE;
  if (AsksLessThanADigit(problem)) problem->inner = BJD_INNER_AUTO;
  problem->verify = (PetscBool)(hermitian && Chance(problem, 0.2));
  problem->emptyRank = Chance(problem, 0.1);
  if (problem->type) Describe(problem, ", as general");
  if (problem->inner) Describe(problem, ", %s", inners[problem->inner]);
  if (problem->blockSize) Describe(problem, ", block %d", (int)problem->blockSize);
  if (problem->precision)
    Describe(problem, problem->precision == BJD_PRECISION_SINGLE ? ", single" : ", double");
  if (problem->verify) Describe(problem, ", verify");
}

/* The sparse families try the solver's own choices. */
static void DrawVerification(Problem *problem)
{
  problem->verify = (PetscBool)(IsHermitian(problem) && Chance(problem, 0.2) && problem->n <= 5000);
  problem->emptyRank = Chance(problem, 0.1);
  if (problem->verify) Describe(problem, ", verify");
}

static PetscErrorCode DrawDense(Problem *problem)
{
  static const char *const names[] = {"Hermitian", "definite pencil", "semidefinite pencil",
                                      "general", "general pencil"};
  static const Kind kinds[] = {HERMITIAN, HERMITIAN, HERMITIAN,     HERMITIAN,
                               DEFINITE,  DEFINITE,  SEMIDEFINITE,  GENERAL,
                               GENERAL,   GENERAL,   GENERAL_PENCIL};

  PetscFunctionBegin;
  problem->kind = kinds[Integer(problem, 0, PETSC_STATIC_ARRAY_LENGTH(kinds) - 1)];
  Describe(problem, "%s: ", names[problem->kind]);
  PetscCall(DrawFamily(problem, problem->seed % 2      ? Integer(problem, 500, 600)
                                : Chance(problem, 0.3) ? Integer(problem, 1, 12)
                                                       : (PetscInt)LogUniform(problem, 13, 300)));
  PetscCall(TransformToKind(problem));
  if (Chance(problem, 0.08)) AppendPenalties(problem);
  if (Chance(problem, 0.15)) {
    problem->scaleA = ldexp(1, (int)Integer(problem, -600, 600));
    if (problem->hasMass) problem->scaleB = ldexp(1, 2 * (int)Integer(problem, -100, 100));
    Describe(problem, ", scales %.0e and %.0e", problem->scaleA, problem->scaleB);
  }
  PetscCall(ListEntries(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreate(uint32_t seed, Problem *problem)
{
  const PetscBool dense = (PetscBool)(seed < FAMILY_SEEDS);

  PetscFunctionBegin;
  *problem = (Problem){.seed = seed, .scaleA = 1, .scaleB = 1};
  PetscCall(dense ? DrawDense(problem) : DrawSparse(problem));
  FindNorms(problem);
  Describe(problem, ", n %d", (int)problem->n);
  if (dense) Describe(problem, ", condition %.2g", problem->condition);
  DrawQuestion(problem);
  if (dense) DrawMethod(problem);
  else DrawVerification(problem);
  PetscCall(ProblemAsk(problem, problem->nev, problem->which, problem->target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreateCube(Kind kind, PetscInt size, Problem *problem)
{
  PetscFunctionBegin;
  *problem = (Problem){.seed = 1, .kind = kind, .scaleA = 1, .scaleB = 1, .tol = 1e-8};
  PetscCall(Cube(problem, size));
  PetscCall(TransformToKind(problem));
  PetscCall(ListEntries(problem));
  FindNorms(problem);
  PetscCall(ProblemAsk(problem, PetscMin(4, problem->finite), BJD_SMALLEST_REAL, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Complex value;
  Sensitivity sensitivity;
} Known;

static int CompareKnown(const void *x, const void *y, void *problem)
{
  const double lead = Lead(problem, ((const Known *)x)->value, ((const Known *)y)->value);
  return (lead < 0) - (lead > 0);
}

PetscErrorCode ProblemAsk(Problem *problem, PetscInt nev, BJDWhich which, PetscScalar target)
{
  Known *known;

  PetscFunctionBegin;
  problem->nev = nev;
  problem->which = which;
  problem->target = target;
  PetscCall(PetscCalloc1(problem->finite, &known));
  for (PetscInt j = 0; j < problem->finite; j++) {
    known[j].value = problem->values[j];
    if (problem->sensitivities) known[j].sensitivity = problem->sensitivities[j];
  }
  qsort_r(known, problem->finite, sizeof *known, CompareKnown, problem);
  for (PetscInt j = 0; j < problem->finite; j++) {
    problem->values[j] = known[j].value;
    if (problem->sensitivities) problem->sensitivities[j] = known[j].sensitivity;
  }
  PetscCall(PetscFree(known));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemDestroy(Problem *problem)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(problem->A, problem->B));
  PetscCall(PetscFree(problem->values));
  PetscCall(PetscFree(problem->sensitivities));
  PetscCall(PetscFree(problem->logScales));
  PetscCall(PetscFree2(problem->units[0], problem->units[1]));
  PetscCall(PetscFree(problem->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
