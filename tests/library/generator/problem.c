/* From a seed to a pencil and a request. */
#include "generator.h"

PetscBool IsHermitian(const Problem *problem)
{
  return (PetscBool)(problem->kind < GENERAL);
}

double Rank(const Problem *problem, Complex value)
{
  switch (problem->which) {
  case BJD_SMALLEST_REAL:
    return creal(value);
  case BJD_LARGEST_REAL:
    return -creal(value);
  case BJD_LARGEST_MAGNITUDE:
    return -cabs(value);
  default:
    return cabs(value - problem->target);
  }
}

static int CompareRanks(const void *x, const void *y, void *problem)
{
  const double a = Rank(problem, *(const Complex *)x), b = Rank(problem, *(const Complex *)y);
  return (a > b) - (a < b);
}

static PetscErrorCode ListEntries(Problem *problem)
{
  PetscFunctionBegin;
  for (int pass = 0; pass < 2; pass++) {
    if (pass) PetscCall(PetscMalloc1(problem->entryCount, &problem->entries));
    problem->entryCount = 0;
    for (PetscInt j = 0; j < problem->n; j++) {
      double sumA = 0, sumB = 0;
      for (PetscInt i = 0; i < problem->n; i++) {
        const Entry entry = {i, j, AT(problem, A, i, j), AT(problem, B, i, j)};
        if (entry.a == 0 && entry.b == 0) continue;
        if (pass) problem->entries[problem->entryCount] = entry;
        problem->entryCount++;
        sumA += entry.a == problem->penalty ? 0 : PetscAbsScalar(entry.a);
        sumB += PetscAbsScalar(entry.b);
      }
      problem->normA = fmax(problem->normA, sumA);
      problem->normB = fmax(problem->normB, sumB);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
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
  if (draw >= 0.9) near[0] += 2 * problem->normA / problem->normB * Phase(problem);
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
  problem->which = (BJDWhich)Integer(problem, BJD_SMALLEST_REAL, BJD_TARGET_MAGNITUDE);
  Describe(problem, "; nev %d %s", (int)problem->nev, whiches[problem->which]);
  if (problem->which == BJD_TARGET_MAGNITUDE) DrawTarget(problem);
  /* Beside penalties the other tests accept every vector, or none. */
  if (problem->penalty == 0 && Chance(problem, 0.3))
    problem->conv = Chance(problem, 0.5) ? BJD_CONV_ABS : BJD_CONV_NORM;
  problem->tol = Chance(problem, 0.7) ? 1e-8 : pow(10, -(double)Integer(problem, 6, 11));
  /* The tolerance must tell the eigenvalues apart. */
  while (problem->tol * problem->condition > 1e-4 && problem->tol > 2e-11) problem->tol /= 10;
  if (problem->conv == BJD_CONV_ABS && problem->normA > 0) problem->tol *= problem->normA;
  Describe(problem, ", %s %.1e", convs[problem->conv], problem->tol);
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
  problem->verify = (PetscBool)(hermitian && Chance(problem, 0.2));
  problem->emptyRank = Chance(problem, 0.1);
  if (problem->type) Describe(problem, ", as general");
  if (problem->inner) Describe(problem, ", %s", inners[problem->inner]);
  if (problem->blockSize) Describe(problem, ", block %d", (int)problem->blockSize);
  if (problem->precision)
    Describe(problem, problem->precision == BJD_PRECISION_SINGLE ? ", single" : ", double");
  if (problem->verify) Describe(problem, ", verify");
}

PetscErrorCode ProblemCreate(uint32_t seed, Problem *problem)
{
  static const char *const names[] = {"Hermitian", "definite pencil", "semidefinite pencil",
                                      "general", "general pencil"};
  static const Kind kinds[] = {HERMITIAN, HERMITIAN, HERMITIAN,     HERMITIAN,
                               DEFINITE,  DEFINITE,  SEMIDEFINITE,  GENERAL,
                               GENERAL,   GENERAL,   GENERAL_PENCIL};

  PetscFunctionBegin;
  *problem = (Problem){.seed = seed, .scaleA = 1, .scaleB = 1};
  problem->kind = kinds[Integer(problem, 0, PETSC_STATIC_ARRAY_LENGTH(kinds) - 1)];
  Describe(problem, "%s: ", names[problem->kind]);
  PetscCall(DrawFamily(problem, seed % 2               ? Integer(problem, 500, 600)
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
  Describe(problem, ", n %d, condition %.2g", (int)problem->n, problem->condition);
  DrawQuestion(problem);
  DrawMethod(problem);
  ProblemAsk(problem, problem->nev, problem->which, problem->target);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreateCube(Kind kind, PetscInt size, Problem *problem)
{
  PetscFunctionBegin;
  *problem = (Problem){.seed = 1, .kind = kind, .scaleA = 1, .scaleB = 1, .tol = 1e-8};
  PetscCall(Cube(problem, size));
  PetscCall(TransformToKind(problem));
  PetscCall(ListEntries(problem));
  ProblemAsk(problem, PetscMin(4, problem->finite), BJD_SMALLEST_REAL, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ProblemAsk(Problem *problem, PetscInt nev, BJDWhich which, PetscScalar target)
{
  problem->nev = nev;
  problem->which = which;
  problem->target = target;
  qsort_r(problem->values, problem->finite, sizeof(Complex), CompareRanks, problem);
}

PetscErrorCode ProblemDestroy(Problem *problem)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(problem->A, problem->B, problem->values));
  PetscCall(PetscFree(problem->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
