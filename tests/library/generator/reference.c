/* Eigenvalues and their conditions by dense LAPACK. */
#include "generator.h"
#include <lapacke.h>

#if defined(PETSC_USE_COMPLEX)
#define HermitianValues LAPACKE_zheev
#define DefiniteValues LAPACKE_zhegv
#else
#define HermitianValues LAPACKE_dsyev
#define DefiniteValues LAPACKE_dsygv
#endif

/* The eigenvalues are (alpha + i imaginary) / beta; b may be NULL. */
static int GeneralValues(int n, PetscScalar *a, PetscScalar *b, int stride, PetscScalar *alpha,
                         PETSC_UNUSED double *imaginary, PetscScalar *beta)
{
  const int layout = LAPACK_COL_MAJOR;
#if defined(PETSC_USE_COMPLEX)
  return b ? LAPACKE_zggev(layout, 'N', 'N', n, a, stride, b, stride, alpha, beta, NULL, 1, NULL, 1)
           : LAPACKE_zgeev(layout, 'N', 'N', n, a, stride, alpha, NULL, 1, NULL, 1);
#else
  return b ? LAPACKE_dggev(layout, 'N', 'N', n, a, stride, b, stride, alpha, imaginary, beta, NULL,
                           1, NULL, 1)
           : LAPACKE_dgeev(layout, 'N', 'N', n, a, stride, alpha, imaginary, NULL, 1, NULL, 1);
#endif
}

PetscErrorCode DenseEigenvalues(const Problem *problem, PetscBool pencil, Complex values[])
{
  const int n = (int)problem->n, stride = (int)problem->capacity;
  const PetscBool hermitian =
      pencil ? (PetscBool)(problem->kind == DEFINITE) : IsHermitian(problem);
  PetscScalar *a, *b, *alpha, *beta;
  double *real;
  int info;

  PetscFunctionBegin;
  PetscCall(
      PetscCalloc5(n * stride, &a, pencil ? n * stride : 0, &b, n, &alpha, n, &beta, n, &real));
  PetscCall(PetscArraycpy(a, problem->A, n * stride));
  if (pencil) PetscCall(PetscArraycpy(b, problem->B, n * stride));
  if (!hermitian) info = GeneralValues(n, a, pencil ? b : NULL, stride, alpha, real, beta);
  else if (pencil)
    info = DefiniteValues(LAPACK_COL_MAJOR, 1, 'N', 'L', n, a, stride, b, stride, real);
  else info = HermitianValues(LAPACK_COL_MAJOR, 'N', 'L', n, a, stride, real);
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK failed with code %d", info);
  for (int i = 0; i < n; i++)
    values[i] = hermitian ? real[i] : (alpha[i] + I * real[i]) / (pencil ? beta[i] : 1);
  PetscCall(PetscFree5(a, b, alpha, beta, real));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Problem *problem, *dense;
  const Complex *values; /* LAPACK's */
} Comparison;

/* LAPACK's errors are relative to the norms, so it may take a value of a tiny mass for infinite. */
static PetscBool Agrees(const void *context, PetscInt j, PetscInt k)
{
  const Comparison *comparison = context;
  const Problem *problem = comparison->problem;
  const Complex known = problem->values[j], found = comparison->values[k];
  const double condition =
      problem->sensitivities ? problem->sensitivities[j].condition : problem->condition;
  const double error = 5 * ROUNDING * condition;

  if (!isfinite(cabs(found))) return (PetscBool)(error * comparison->dense->normB >= 1);
  return (PetscBool)(cabs(known - found) <= error * PencilNorm(comparison->dense, known));
}

/* A dense copy, without the diagonal similarity, and with penalties in B scaled to 1. */
static PetscErrorCode CopyInPlainUnits(const Problem *problem, Problem *dense)
{
  const PetscInt n = problem->n;
  double *units;

  PetscFunctionBegin;
  *dense = (Problem){.kind = problem->kind, .n = n, .capacity = n};
  PetscCall(PetscCalloc2(n * n, &dense->A, n * n, &dense->B));
  PetscCall(PetscMalloc1(n, &units));
  for (PetscInt i = 0; i < n; i++) units[i] = 1;
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    if (IsPenalty(problem, e->b)) units[e->row] = 1 / sqrt(problem->penalty);
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    double factor = units[e->row] * units[e->column];
    if (problem->logScales)
      factor *= exp(problem->logScales[e->column] - problem->logScales[e->row]);
    AT(dense, A, e->row, e->column) = factor * e->a;
    AT(dense, B, e->row, e->column) = factor * e->b;
  }
  for (PetscInt j = 0; j < n; j++) {
    double sumA = 0, sumB = 0;
    for (PetscInt i = 0; i < n; i++) sumA += PetscAbsScalar(AT(dense, A, i, j));
    for (PetscInt i = 0; i < n; i++) sumB += PetscAbsScalar(AT(dense, B, i, j));
    dense->normA = fmax(dense->normA, sumA);
    dense->normB = fmax(dense->normB, sumB);
  }
  PetscCall(PetscFree(units));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* QZ cannot be trusted with a singular pencil. Adding |A| z z^H to A for each null vector z of B
   turns 0 / 0 into infinity, and keeps the other values only if A z = 0. */
static PetscErrorCode StiffenNullVectors(Problem *dense)
{
  const int n = (int)dense->n;
  PetscScalar *z;
  double *masses;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n * n, &z, n, &masses));
  PetscCall(PetscArraycpy(z, dense->B, n * n));
  const int info = HermitianValues(LAPACK_COL_MAJOR, 'V', 'L', n, z, n, masses);
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK failed with code %d", info);
  for (int k = 0; k < n && masses[k] < ROUNDING * dense->normB; k++)
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++)
        AT(dense, A, i, j) += dense->normA * z[i + k * n] * PetscConj(z[j + k * n]);
  PetscCall(PetscFree2(z, masses));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompareWithLapack(const Problem *problem, char fault[FAULT_SIZE])
{
  Complex *values;
  Problem dense;
  PetscInt lone;

  PetscFunctionBegin;
  /* No scaling takes a penalty out of A alone. */
  if (problem->penalty > 0 && !problem->sensitivities) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CopyInPlainUnits(problem, &dense));
  if (problem->sensitivities && problem->kind == SEMIDEFINITE)
    PetscCall(StiffenNullVectors(&dense));
  /* The solver of definite pencils inverts B, which tiny masses do not bear. */
  if (problem->sensitivities && problem->hasMass) dense.kind = GENERAL_PENCIL;
  PetscCall(PetscMalloc1(problem->n, &values));
  PetscCall(DenseEigenvalues(&dense, problem->hasMass, values));
  PetscCall(Match(problem->finite, NULL, problem->n, Agrees, &(Comparison){problem, &dense, values},
                  &lone));
  if (lone >= 0)
    Require(0, fault, "it does not find %.12g%+.6gi", creal(problem->values[lone]),
            cimag(problem->values[lone]));
  PetscCall(PetscFree(values));
  PetscCall(PetscFree2(dense.A, dense.B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Near a value with the vectors x and y, (A - zB)^-1 is about x y^H / ((value - z) y^H B x). So its
   norm times |value - z| is the condition, also of a cluster. The power method finds that norm. */
PetscErrorCode MeasureCondition(const Problem *problem, Complex value, double radius,
                                double *condition)
{
  const int n = (int)problem->n;
  const Complex z = value + radius * cexp(I);
  Problem stream = {.seed = problem->seed};
  Complex *factors, *x;
  double growth = 0;
  int *pivots;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n * n, &factors, n, &x, n, &pivots));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    factors[e->row + e->column * n] = e->a - z * e->b;
  for (int i = 0; i < n; i++) x[i] = Uniform(&stream, -1, 1);
  int info = LAPACKE_zgetrf(LAPACK_COL_MAJOR, n, n, factors, n, pivots);
  for (int step = 0; step < 12 && !info; step++) {
    info = LAPACKE_zgetrs(LAPACK_COL_MAJOR, step % 2 ? 'C' : 'N', n, 1, factors, n, pivots, x, n);
    growth = LAPACKE_zlange(LAPACK_COL_MAJOR, 'F', n, 1, x, n);
    for (int i = 0; i < n; i++) x[i] /= growth;
  }
  *condition = info ? INFINITY : radius * growth;
  PetscCall(PetscFree3(factors, x, pivots));
  PetscFunctionReturn(PETSC_SUCCESS);
}
