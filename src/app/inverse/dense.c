/* The dense steps, each O(n^3): refinement, and taking the shift out of (B + Delta)^-1. */
#include "app/common/progress.h"
#include "app/inverse/inverse.h"

#include <petscblaslapack.h>

enum { MOST_REFINEMENTS = 30 };

static PetscErrorCode Expand(const InverseRun *run, BJDDense B, BJDDense C)
{
  const PetscScalar *values;
  const PetscInt *columns;
  PetscInt length;
  size_t entry = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < B.rows; i++) {
    PetscCall(MatGetRow(run->B, i, &length, &columns, &values));
    for (PetscInt k = 0; k < length; k++) BJD_AT(B, i, columns[k]) = values[k];
    PetscCall(MatRestoreRow(run->B, i, &length, &columns, &values));
    for (PetscInt k = 0; k < run->C.lengths[i]; k++, entry++)
      BJD_AT(C, i, run->C.columns[entry]) = run->C.values[entry];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of square matrices, whose size DENSE_ROW_LIMIT keeps within BLAS's integers. */
static PetscErrorCode Multiply(BJDArena *arena, BJDDense left, BJDDense right, BJDDense *product)
{
  const PetscBLASInt size = (PetscBLASInt)left.rows;
  const PetscScalar one = 1, zero = 0;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, size, size, product));
  BLASgemm_("N", "N", &size, &size, &size, &one, left.data, &size, right.data, &size, &zero,
            product->data, &size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R <- I - C (B + diag(shift)), and its maximum norm. shift may be NULL. */
static PetscErrorCode Residual(BJDArena *arena, BJDDense B, const PetscScalar shift[], BJDDense C,
                               BJDDense *R, double *norm)
{
  double *sums;

  PetscFunctionBegin;
  PetscCall(Multiply(arena, C, B, R));
  PetscCall(BJDArenaArray(arena, C.rows, &sums));
  for (PetscInt j = 0; j < C.rows; j++)
    for (PetscInt i = 0; i < C.rows; i++) {
      BJD_AT(*R, i, j) = (i == j) - BJD_AT(*R, i, j) - (shift ? BJD_AT(C, i, j) * shift[j] : 0);
      sums[i] += PetscAbsScalar(BJD_AT(*R, i, j));
    }
  *norm = 0;
  for (PetscInt i = 0; i < C.rows; i++)
    *norm = isnan(sums[i]) ? INFINITY : PetscMax(*norm, sums[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* C <- C (2I - BC) = C + RC, which squares R, until rounding stops it. A norm above 1 may still
   fall, as long as the spectral radius of R is below 1. */
static PetscErrorCode Refine(InverseRun *run, BJDDense B, const PetscScalar shift[], BJDDense C)
{
  const double hopeless = 1e6;
  double norm = INFINITY;
  bool done = false;

  PetscFunctionBegin;
  for (int step = 0; step < MOST_REFINEMENTS && !done; step++) {
    const double former = norm;
    BJDArena arena = NULL;
    BJDDense R, update;
    PetscCall(Residual(&arena, B, shift, C, &R, &norm));
    ProgressShow("Refining: residual %.1e", norm);
    done = norm > hopeless || (former < 0.25 && norm > 0.5 * former);
    if (!done) {
      PetscCall(Multiply(&arena, R, C, &update));
      for (PetscInt j = 0; j < C.rows; j++)
        for (PetscInt i = 0; i < C.rows; i++) BJD_AT(C, i, j) += BJD_AT(update, i, j);
      run->refinements++;
      done = norm * norm < PETSC_MACHINE_EPSILON;
    }
    PetscCall(BJDArenaRewind(&arena, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* C <- (I - C Delta)^-1 C, by LU with row pivoting. */
static PetscErrorCode Unshift(InverseRun *run, BJDDense C)
{
  PetscBLASInt size, info, *pivots;
  BJDArena arena = NULL;
  BJDDense M;

  PetscFunctionBegin;
  ProgressShow("Taking the shift out");
  PetscCall(PetscBLASIntCast(C.rows, &size));
  PetscCall(BJDDenseCreate(&arena, size, size, &M));
  PetscCall(BJDArenaArray(&arena, size, &pivots));
  for (PetscInt j = 0; j < size; j++)
    for (PetscInt i = 0; i < size; i++)
      BJD_AT(M, i, j) = (i == j) - BJD_AT(C, i, j) * run->transitions.shift[j];
  LAPACKgetrf_(&size, &size, M.data, &size, pivots, &info);
  if (!info) LAPACKgetrs_("N", &size, &size, M.data, &size, pivots, C.data, &size, &info);
  PetscCheck(info >= 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's LU failed with status %d",
             (int)info);
  if (info) run->failure = run->refine ? "singular" : "inaccurate";
  PetscCall(BJDArenaRewind(&arena, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compress(InverseRun *run, BJDDense C)
{
  BJDRowList *list = &run->C;

  PetscFunctionBegin;
  for (PetscInt r = 0; r < run->rowCount; r++) {
    const size_t first = list->entries;
    PetscCall(BJDRowListReserve(list, 1, (size_t)C.rows));
    for (PetscInt j = 0; j < C.rows; j++) {
      const PetscScalar value = BJD_AT(C, run->rows[r], j);
      if (value == 0 || PetscAbsScalar(value * run->transitions.diagonal[j]) < run->drop) continue;
      list->columns[list->entries] = j;
      list->values[list->entries++] = value;
    }
    list->lengths[list->count++] = (PetscInt)(list->entries - first);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FinishDensely(InverseRun *run)
{
  const double start = MPI_Wtime();
  const PetscInt size = run->matrix.rows;
  BJDArena arena = NULL;
  BJDDense B, C;

  PetscFunctionBegin;
  (void)BJDSetBlasThreads(run->context->threads);
  PetscCall(BJDDenseCreate(&arena, size, size, &B));
  PetscCall(BJDDenseCreate(&arena, size, size, &C));
  PetscCall(Expand(run, B, C));
  PetscCall(BJDRowListDestroy(&run->C));
  if (run->transitions.shiftedRows) {
    /* Taking the shift out magnifies the sampling error, often beyond the reach of refinement. */
    if (run->refine) PetscCall(Refine(run, B, run->transitions.shift, C));
    PetscCall(Unshift(run, C));
  }
  if (run->refine && !run->failure) PetscCall(Refine(run, B, NULL, C));
  if (!run->failure) PetscCall(Compress(run, C));
  PetscCall(BJDArenaRewind(&arena, NULL));
  ProgressClear();
  run->denseSeconds = MPI_Wtime() - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}
