/* Whether an answer is right. Each check writes the first fault that it finds. */
#include "generator.h"
#include <lapacke.h>

void Require(int holds, char *fault, const char *format, ...)
{
  va_list arguments;

  if (holds || *fault) return;
  va_start(arguments, format);
  (void)vsnprintf(fault, FAULT_SIZE, format, arguments);
  va_end(arguments);
}

static double Norm(PetscInt n, const Complex x[])
{
  return LAPACKE_zlange_work(LAPACK_COL_MAJOR, 'F', (int)n, 1, x, (int)n, NULL);
}

/* The rounding level of x, as docs/accuracy.md defines it. A non-Hermitian eigenvector inherits
   those of Schur vectors that the judge does not see, which may lie anywhere but on the penalties.
 */
static PetscErrorCode RoundingLevel(const Problem *problem, const Answer *answer, PetscInt i,
                                    double *level)
{
  const PetscInt n = problem->n;
  const Complex *x = answer->vectors + i * n, value = answer->values[i];
  Complex *sumsA, *sumsB;
  double least = INFINITY, lightest = INFINITY, heaviest = 0, mass = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n, &sumsA, n, &sumsB));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    sumsA[e->column] += PetscAbsScalar(e->a);
    sumsB[e->column] += PetscAbsScalar(e->b);
  }
  for (PetscInt k = 0; k < n; k++) {
    if (sumsA[k] != 0) least = fmin(least, creal(sumsA[k]));
    lightest = fmin(lightest, creal(sumsB[k]));
    heaviest = fmax(heaviest, creal(sumsB[k]));
    mass = hypot(mass, sqrt(creal(sumsB[k])) * cabs(x[k]));
    sumsA[k] *= x[k];
    sumsB[k] *= x[k];
  }
  if (!answer->hermitian || isinf(least) || IsShell(problem)) least = PencilNorm(problem, value);
  /* In equilibrated units the errors may fall on any row, such as the heaviest. */
  if (heaviest > 1e4 * lightest && problem->penalty == 0)
    least = fmax(least, 4 * cabs(value) * sqrt(heaviest) * mass / Norm(n, x));
  *level =
      Rounding(problem) * fmax(least, (Norm(n, sumsA) + cabs(value) * Norm(n, sumsB)) / Norm(n, x));
  PetscCall(PetscFree2(sumsA, sumsB));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets Bx, and *mass to |Bx| / |x|. */
static PetscErrorCode CheckResidual(const Problem *problem, const Answer *answer, PetscInt i,
                                    Complex Bx[], double *mass, char *fault)
{
  const PetscInt n = problem->n;
  const Complex *x = answer->vectors + i * n, value = answer->values[i];
  double rounding = 0;
  Complex *r;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n, &r));
  PetscCall(PetscArrayzero(Bx, n));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    r[e->row] += (e->a - value * e->b) * x[e->column];
    Bx[e->row] += e->b * x[e->column];
  }
  /* In other units a penalty in both matrices may be an ordinary row. */
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    if (problem->units[0] && IsPenalty(problem, e->b)) r[e->row] /= sqrt(problem->penalty);
  PetscCall(RoundingLevel(problem, answer, i, &rounding));
  *mass = Norm(n, Bx) / Norm(n, x);
  const double residual = Norm(n, r) / Norm(n, x),
               noise = (problem->productError > 0 ? 0.2 : 0.05) * rounding;
  /* The solver's own units need not be the plain ones, whose rows differ too. */
  const double allowed =
      (problem->units[0] ? 1e3 : 1) *
      fmax(Tolerated(problem, value, *mass), problem->conv == BJD_CONV_REL ? rounding : 0);
  Require(residual <= allowed + noise, fault, "residual %d is %.3g, above %.3g", (int)i, residual,
          allowed);
  Require(problem->units[0] || fabs(residual - answer->residuals[i]) <= 1e-3 * residual + noise,
          fault, "residual %d is %.3g, but reported as %.3g", (int)i, residual,
          answer->residuals[i]);
  PetscCall(PetscFree(r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CheckForm(const Problem *problem, const Answer *answer, PetscInt i, char *fault)
{
  const Complex value = answer->values[i];

  Require(!answer->hermitian || cimag(value) == 0, fault, "value %d is not real", (int)i);
  if (!PetscDefined(USE_COMPLEX) && cimag(value) != 0) {
    const PetscInt other = cimag(value) > 0 ? i + 1 : i - 1;
    Require(other >= 0 && other < answer->count && answer->values[other] == conj(value), fault,
            "value %d lacks its conjugate", (int)i);
  }
  Require(answer->bounds[i] >= 0 || !answer->hermitian || IsPosedWithMass(problem), fault,
          "value %d has no error bound", (int)i);
}

/* The rounding error of y^H B x, which shows where large entries of a definite B cancel to a tiny
   mass. A singular B gets no such allowance, as it would excuse a vector for being mostly null. */
static double ProductNoise(const Problem *problem, const Complex y[], const Complex x[])
{
  double sum = 0;

  if (problem->kind != DEFINITE) return 0;
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    sum += cabs(y[e->row] * e->b * x[e->column]);
  return 4 * DBL_EPSILON * sum;
}

static void CheckNormalization(const Problem *problem, const Answer *answer, PetscInt i,
                               const Complex Bx[], char *fault)
{
  const PetscInt n = problem->n;
  const Complex *x = answer->vectors + i * n;
  double largest = 0, largestPositive = 0;

  for (PetscInt k = 0; k < n; k++) {
    largest = fmax(largest, cabs(x[k]));
    if (fabs(cimag(x[k])) <= 1e-12 * creal(x[k]))
      largestPositive = fmax(largestPositive, creal(x[k]));
  }
  Require(answer->keepsSigns || largestPositive >= (1 - 1e-12) * largest, fault,
          "the largest entry of vector %d is not real and positive", (int)i);
  Require(answer->hermitian || fabs(Norm(n, x) - 1) <= 1e-12, fault, "vector %d has length %.15g",
          (int)i, Norm(n, x));
  /* A pencil with other units on either side may still be Hermitian, in a metric of its own. */
  for (PetscInt k = 0; problem->units[0] && k < n; k++)
    if (problem->units[0][k] != problem->units[1][k]) return;
  for (PetscInt j = 0; answer->hermitian && j <= i; j++) {
    Complex product = 0;
    for (PetscInt k = 0; k < n; k++) product += conj(answer->vectors[j * n + k]) * Bx[k];
    const double miss = cabs(product - (i == j));
    /* Distant slices of a large problem's interval are not deflated. */
    const PetscBool apart =
        problem->hasInterval && n > 1000 && answer->count > 32 &&
        cabs(answer->values[i] - answer->values[j]) > 1e-3 * cabs(answer->values[i]);
    Require(miss <= (apart ? fmax(problem->tol, 1e-10) : 1e-10) +
                        (problem->hidden == HIDDEN_BOTH) * problem->inexactness ||
                miss <= ProductNoise(problem, answer->vectors + j * n, x),
            fault, "vectors %d and %d miss orthonormality by %.3g", (int)j, (int)i, miss);
  }
}

PetscErrorCode JudgeNormalization(const Problem *problem, const Answer *answer,
                                  char fault[FAULT_SIZE])
{
  Complex *Bx;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(problem->n, &Bx));
  for (PetscInt i = 0; i < answer->count; i++) {
    PetscCall(PetscArrayzero(Bx, problem->n));
    for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
      Bx[e->row] += e->b * answer->vectors[i * problem->n + e->column];
    CheckNormalization(problem, answer, i, Bx, fault);
  }
  PetscCall(PetscFree(Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the vectors with the length 1, in the plain units or in others; with `value`, only of those
   that belong to it. */
static PetscErrorCode LeastSingularValue(PetscInt rows, const Answer *answer, const Complex *value,
                                         const double units[], double *least)
{
  const int n = (int)rows;
  double *singular;
  Complex *copy;
  int count = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n * answer->count, &copy, answer->count, &singular));
  for (PetscInt j = 0; j < answer->count; j++) {
    if (value && cabs(answer->values[j] - *value) > 1e-6 * cabs(*value)) continue;
    Complex *x = copy + (size_t)n * count++;
    for (int i = 0; i < n; i++) x[i] = answer->vectors[j * n + i] / (units ? units[i] : 1);
    const double length = Norm(n, x);
    for (int i = 0; i < n; i++) x[i] /= length;
  }
  const int info =
      LAPACKE_zgesdd(LAPACK_COL_MAJOR, 'N', n, count, copy, n, singular, NULL, 1, NULL, 1);
  *least = info ? 0 : singular[count - 1];
  PetscCall(PetscFree2(copy, singular));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In other units, the copies of a value may be independent only as posed, and the vectors of
   different values only in the plain units. So each value is then judged by itself. */
static PetscErrorCode CheckIndependence(const Problem *problem, const Answer *answer, char *fault)
{
  const double *units = problem->units[1];

  PetscFunctionBegin;
  for (PetscInt j = 0; j < (units ? answer->count : 1); j++) {
    const Complex *value = units ? &answer->values[j] : NULL;
    double plain = 0, posed = 0;
    PetscCall(LeastSingularValue(problem->n, answer, value, NULL, &plain));
    if (units) PetscCall(LeastSingularValue(problem->n, answer, value, units, &posed));
    /* The unknowns of a pencil are scaled by up to 30. */
    Require(fmax(plain, posed) >= 1e-3 / problem->condition / (problem->hasMass ? 30 : 1), fault,
            "the vectors are dependent, with a singular value of %.3g", fmax(plain, posed));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Judge(const Problem *problem, const Answer *answer, char fault[FAULT_SIZE])
{
  const PetscInt count = answer->count, nev = problem->nev;
  double *masses;
  Complex *Bx;

  PetscFunctionBegin;
  const PetscBool split =
      (PetscBool)(!PetscDefined(USE_COMPLEX) && count >= nev && cimag(answer->values[nev - 1]) > 0);
  Require(count == nev + (PetscInt)split && count <= problem->finite, fault, "%d pairs came back",
          (int)count);
  Require(answer->hermitian || problem->kind > DEFINITE || problem->type, fault,
          "the problem was not seen as Hermitian");
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(count, &masses, problem->n, &Bx));
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(CheckResidual(problem, answer, i, Bx, &masses[i], fault));
    CheckForm(problem, answer, i, fault);
  }
  PetscCall(JudgeNormalization(problem, answer, fault));
  PetscCall(JudgeValues(problem, answer, masses, fault));
  if (!answer->hermitian && !problem->mayBeParallel && !*fault)
    PetscCall(CheckIndependence(problem, answer, fault));
  PetscCall(PetscFree2(masses, Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}
