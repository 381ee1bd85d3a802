#include "precond/dense_inverse.h"
#include "base/host_memory.h"
#include "block/lapack.h"

#include <lapacke.h>

/* LAPACK reads an array by rows as its transpose. */
typedef struct {
  const BJDOperator *A;
  PetscScalar *factors;
  lapack_int *pivots;
  PetscBool cholesky;
} Factors;

static void Conjugate(size_t count, PetscScalar x[])
{
  for (size_t k = 0; k < count && BJD_PARTS == 2; k++) x[k] = PetscConj(x[k]);
}

static lapack_int Solve(const Factors *own, lapack_int n, lapack_int width, PetscScalar columns[])
{
  const PetscBool turned = own->A->array.byRows;

  if (!own->cholesky)
    return BJD_LAPACK(dgetrs_work, zgetrs_work)(LAPACK_COL_MAJOR, turned ? 'T' : 'N', n, width,
                                                own->factors, n, own->pivots, columns, n);
  if (turned) Conjugate((size_t)n * (size_t)width, columns);
  const lapack_int info = BJD_LAPACK(dpotrs_work, zpotrs_work)(LAPACK_COL_MAJOR, 'L', n, width,
                                                               own->factors, n, columns, n);
  if (turned) Conjugate((size_t)n * (size_t)width, columns);
  return info;
}

static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  const Factors *own = data;
  PetscScalar *columns;

  PetscFunctionBegin;
  PetscCall(BJDSpaceTake(x.space, (size_t)x.width * sizeof *columns, &columns));
  PetscCall(BJDBlockToHost(x, columns));
  const lapack_int info = Solve(own, (lapack_int)x.space->rows, (lapack_int)x.width, columns);
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's solve has the status %d", (int)info);
  PetscCall(BJDBlockFromHost(columns, y));
  BJDSpaceReturn(x.space, &columns);
  x.space->context->account.work += BJDOperatorSeconds(own->A, x.width, PETSC_FALSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *data)
{
  Factors *own = data;

  PetscCall(PetscFree2(own->factors, own->pivots));
  return PetscFree(own);
}

static lapack_int Factor(Factors *own, PetscScalar shift)
{
  const BJDContext *context = own->A->space->context;
  const lapack_int n = (lapack_int)own->A->space->rows;

#pragma omp parallel for num_threads(context->threads)
  for (lapack_int j = 0; j < n; j++) {
    BJDArrayCopyLines(own->A->array, j, 1, own->factors + (size_t)j * (size_t)n);
    own->factors[(size_t)j * (size_t)(n + 1)] -= shift;
  }
  const int threads = BJDSetBlasThreads(context->threads);
  const lapack_int info =
      own->cholesky
          ? BJD_LAPACK(dpotrf_work, zpotrf_work)(LAPACK_COL_MAJOR, 'L', n, own->factors, n)
          : BJD_LAPACK(dgetrf_work, zgetrf_work)(LAPACK_COL_MAJOR, n, n, own->factors, n,
                                                 own->pivots);
  BJDSetBlasThreads(threads);
  return info;
}

PetscErrorCode BJDDenseInverseCreate(const BJDOperator *A, PetscScalar shift, BJDOperator **inverse)
{
  const size_t n = (size_t)A->space->rows;
  Factors *own;

  PetscFunctionBegin;
  *inverse = NULL;
  PetscCall(PetscNew(&own));
  own->A = A;
  /* The spare column is for the reads of OpenBLAS's zgemv past the end. */
  PetscCall(PetscMalloc2(n * (n + 1), &own->factors, n, &own->pivots));
  BJDAskForHugePages(own->factors, n * n * sizeof *own->factors);
  /* Below a semidefinite matrix Cholesky's method takes half the time. */
  own->cholesky = A->profile.hermitian && PetscImaginaryPart(shift) == 0 &&
                  PetscRealPart(shift) <= 0 && A->profile.smallestDiagonal > 0;
  lapack_int info = Factor(own, shift);
  if (info && own->cholesky) own->cholesky = PETSC_FALSE, info = Factor(own, shift);
  A->space->context->account.work += BJDDenseFactorSeconds(A);
  if (info) PetscFunctionReturn(Destroy(own));
  PetscCall(BJDOperatorCreateCallback(A->space, Apply, own, PETSC_FALSE, inverse));
  (*inverse)->callback.destroy = Destroy;
  (*inverse)->nonzeros = A->nonzeros;
  (*inverse)->onPanels = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
