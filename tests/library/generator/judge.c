/* Whether an answer is right. Each check writes the first fault that it finds. */
#include "generator.h"
#include <lapacke.h>

__attribute__((format(printf, 3, 4))) static void Require(int holds, char *fault,
                                                          const char *format, ...)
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

static double PencilNorm(const Problem *problem, Complex value)
{
  return problem->normA + cabs(value) * problem->normB;
}

/* How far rounding in the construction, or in LAPACK, may have moved a known eigenvalue. */
static double Uncertainty(const Problem *problem, Complex value)
{
  return 50 * DBL_EPSILON * problem->condition * PencilNorm(problem, value);
}

/* Looks for an augmenting path that gives value i a known eigenvalue of its own. */
static PetscBool Assign(const Problem *problem, const Complex values[], const double radii[],
                        PetscInt i, PetscInt owner[], PetscBool visited[])
{
  for (int displace = 0; displace < 2; displace++)
    for (PetscInt j = 0; j < problem->finite; j++) {
      if (visited[j] || (owner[j] >= 0 && !displace)) continue;
      if (!(cabs(values[i] - problem->values[j]) <= radii[i])) continue;
      visited[j] = PETSC_TRUE;
      if (owner[j] >= 0 && !Assign(problem, values, radii, owner[j], owner, visited)) continue;
      owner[j] = i;
      return PETSC_TRUE;
    }
  return PETSC_FALSE;
}

static PetscErrorCode Match(const Problem *problem, PetscInt count, const Complex values[],
                            const double radii[], char *fault)
{
  PetscBool *visited;
  PetscInt *owner;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(problem->finite, &owner, problem->finite, &visited));
  for (PetscInt j = 0; j < problem->finite; j++) owner[j] = -1;
  for (PetscInt i = 0; i < count && !*fault; i++) {
    PetscCall(PetscArrayzero(visited, problem->finite));
    Require(Assign(problem, values, radii, i, owner, visited), fault,
            "value %d, %.12g%+.6gi, is no eigenvalue, or a copy too many", (int)i, creal(values[i]),
            cimag(values[i]));
  }
  PetscCall(PetscFree2(owner, visited));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareModuli(const void *x, const void *y)
{
  const double a = fmin(cabs(*(const Complex *)x), DBL_MAX),
               b = fmin(cabs(*(const Complex *)y), DBL_MAX);
  return (a > b) - (a < b);
}

PetscErrorCode CompareWithLapack(const Problem *problem, char fault[FAULT_SIZE])
{
  Complex *values;
  double *radii;

  PetscFunctionBegin;
  /* LAPACK's errors are relative to the norm, which penalties dominate. */
  if (problem->penalty > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(problem->n, &values, problem->n, &radii));
  PetscCall(DenseEigenvalues(problem, problem->hasMass, values));
  qsort(values, problem->n, sizeof *values, CompareModuli);
  for (PetscInt i = 0; i < problem->finite; i++) radii[i] = 10 * Uncertainty(problem, values[i]);
  PetscCall(Match(problem, problem->finite, values, radii, fault));
  PetscCall(PetscFree2(values, radii));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets Bx, and *allowed to the largest residual that the convergence test may accept. */
static PetscErrorCode CheckResidual(const Problem *problem, const Answer *answer, PetscInt i,
                                    Complex Bx[], double *allowed, char *fault)
{
  const PetscInt n = problem->n;
  const Complex *x = answer->vectors + i * n, value = answer->values[i];
  const double length = Norm(n, x), norm = PencilNorm(problem, value);
  Complex *r, *magnitudes;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n, &r, n, &magnitudes));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    r[e->row] += (e->a - value * e->b) * x[e->column];
    Bx[e->row] += e->b * x[e->column];
    if (e->a == problem->penalty) magnitudes[e->row] += e->a * x[e->column];
  }
  /* Penalties count only as far as the vector lies on them. */
  const double rounding = 100 * DBL_EPSILON * (norm + Norm(n, magnitudes) / length);
  const double residual = Norm(n, r) / length;
  if (problem->conv == BJD_CONV_ABS) *allowed = problem->tol;
  else if (problem->conv == BJD_CONV_NORM) *allowed = problem->tol * norm;
  else *allowed = fmax(problem->tol * cabs(value) * Norm(n, Bx) / length, rounding);
  const double noise = 0.05 * rounding;
  Require(residual <= *allowed + noise, fault, "residual %d is %.3g, above %.3g", (int)i, residual,
          *allowed);
  Require(fabs(residual - answer->residuals[i]) <= 1e-3 * residual + noise, fault,
          "residual %d is %.3g, but reported as %.3g", (int)i, residual, answer->residuals[i]);
  PetscCall(PetscFree2(r, magnitudes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CheckValue(const Problem *problem, const Answer *answer, PetscInt i, double radius,
                       char *fault)
{
  const Complex value = answer->values[i], wanted = problem->values[i];
  const double rank = Rank(problem, value), fuzz = 8 * DBL_EPSILON * (cabs(value) + fabs(rank));
  double distance = INFINITY;

  Require(fabs(rank - Rank(problem, wanted)) <= radius + fuzz, fault,
          "value %d is %.12g%+.6gi instead of %.12g%+.6gi (%.2g times the margin)", (int)i,
          creal(value), cimag(value), creal(wanted), cimag(wanted),
          fabs(rank - Rank(problem, wanted)) / radius);
  Require(!i || Rank(problem, answer->values[i - 1]) <= rank + fuzz + Uncertainty(problem, value),
          fault, "value %d is better than the one before it", (int)i);
  Require(!answer->hermitian || cimag(value) == 0, fault, "value %d is not real", (int)i);
  if (!PetscDefined(USE_COMPLEX) && cimag(value) != 0) {
    const PetscInt other = cimag(value) > 0 ? i + 1 : i - 1;
    Require(other >= 0 && other < answer->count && answer->values[other] == conj(value), fault,
            "value %d lacks its conjugate", (int)i);
  }
  for (PetscInt j = 0; j < problem->finite; j++)
    distance = fmin(distance, cabs(value - problem->values[j]));
  Require(answer->bounds[i] >= 0 || !answer->hermitian || problem->hasMass, fault,
          "value %d has no error bound", (int)i);
  Require(answer->bounds[i] < 0 || distance <= answer->bounds[i] + Uncertainty(problem, value),
          fault, "value %d is off by %.3g, beyond its bound %.3g", (int)i, distance,
          answer->bounds[i]);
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
  Require(largestPositive >= (1 - 1e-12) * largest, fault,
          "the largest entry of vector %d is not real and positive", (int)i);
  Require(answer->hermitian || fabs(Norm(n, x) - 1) <= 1e-12, fault, "vector %d has length %.15g",
          (int)i, Norm(n, x));
  for (PetscInt j = 0; answer->hermitian && j <= i; j++) {
    Complex product = 0;
    for (PetscInt k = 0; k < n; k++) product += conj(answer->vectors[j * n + k]) * Bx[k];
    Require(cabs(product - (i == j)) <= 1e-10, fault,
            "vectors %d and %d miss orthonormality by %.3g", (int)j, (int)i,
            cabs(product - (i == j)));
  }
}

static PetscErrorCode CheckIndependence(const Problem *problem, const Answer *answer, char *fault)
{
  const int n = (int)problem->n, count = (int)answer->count;
  double *singular;
  Complex *copy;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n * count, &copy, count, &singular));
  PetscCall(PetscArraycpy(copy, answer->vectors, n * count));
  const int info =
      LAPACKE_zgesdd(LAPACK_COL_MAJOR, 'N', n, count, copy, n, singular, NULL, 1, NULL, 1);
  /* The unknowns of a pencil are scaled by up to 30. */
  const double least = 1e-3 / problem->condition / (problem->hasMass ? 30 : 1);
  Require(!info && singular[count - 1] >= least, fault,
          "the vectors are dependent, with a singular value of %.3g", singular[count - 1]);
  PetscCall(PetscFree2(copy, singular));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Judge(const Problem *problem, const Answer *answer, char fault[FAULT_SIZE])
{
  const PetscInt count = answer->count, nev = problem->nev;
  double *radii;
  Complex *Bx;

  PetscFunctionBegin;
  const PetscBool split =
      (PetscBool)(!PetscDefined(USE_COMPLEX) && count >= nev && cimag(answer->values[nev - 1]) > 0);
  Require(count == nev + (PetscInt)split && count <= problem->finite, fault, "%d pairs came back",
          (int)count);
  Require(answer->hermitian || problem->kind > DEFINITE || problem->type, fault,
          "the problem was not seen as Hermitian");
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(count, &radii, problem->n, &Bx));
  for (PetscInt i = 0; i < count; i++) {
    double allowed = 0;
    PetscCall(PetscArrayzero(Bx, problem->n));
    PetscCall(CheckResidual(problem, answer, i, Bx, &allowed, fault));
    /* Residuals of a cluster add up in squares, and values as close as that are ties. */
    radii[i] = 2 * sqrt((double)count) * problem->condition * allowed +
               Uncertainty(problem, answer->values[i]);
    CheckValue(problem, answer, i, radii[i], fault);
    CheckNormalization(problem, answer, i, Bx, fault);
  }
  PetscCall(Match(problem, count, answer->values, radii, fault));
  if (!answer->hermitian && !*fault) PetscCall(CheckIndependence(problem, answer, fault));
  PetscCall(PetscFree2(radii, Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}
