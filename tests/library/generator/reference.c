/* Eigenvalues by dense LAPACK. */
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
