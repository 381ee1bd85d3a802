#include "python/operators.h"
#include "block/adjoint.h"
#include "python/visit.h"

bool CallIsSortedCsr(int64_t rows, int64_t width, int64_t entries, const void *offsets,
                     const void *columns)
{
  const PetscInt *start = offsets, *column = columns;
  bool sound = start[0] == 0 && start[rows] <= entries;

  for (int64_t i = 0; i < rows; i++) sound &= start[i] <= start[i + 1];
  for (int64_t i = 0; i < rows && sound; i++) {
    if (start[i] == start[i + 1]) continue;
    sound = column[start[i]] >= 0 && column[start[i + 1] - 1] < width;
    for (PetscInt k = start[i] + 1; k < start[i + 1]; k++) sound &= column[k - 1] < column[k];
  }
  return sound;
}

static PetscErrorCode Apply(Mat shell, const PetscScalar *x, PetscScalar *y, PetscInt columns)
{
  const CallOperator *op;
  CallVisit *visit;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, (void *)&op));
  PetscCall(MatGetSize(shell, &rows, NULL));
  PetscCall(CallPause(&visit));
  const bool done = op->product(op->context, x, y, columns);
  PetscCall(CallResume(visit));
  /* The solver stops at a NaN. An error from here would leave PETSc's objects locked. */
  if (!done)
    for (int64_t k = 0; k < (int64_t)rows * columns; k++) y[k] = NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The function itself leaves NaN if it fails. */
static PetscErrorCode ApplyOnDevice(Mat shell, const PetscScalar *x, PetscScalar *y,
                                    PetscInt columns)
{
  const CallOperator *op;
  CallVisit *visit;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, (void *)&op));
  PetscCall(CallPause(&visit));
  (void)op->deviceProduct(op->context, x, y, columns);
  PetscCall(CallResume(visit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat shell, Vec x, Vec y)
{
  const PetscScalar *in;
  PetscScalar *out;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(x, &in));
  PetscCall(VecGetArrayWrite(y, &out));
  PetscCall(Apply(shell, in, out, 1));
  PetscCall(VecRestoreArrayWrite(y, &out));
  PetscCall(VecRestoreArrayRead(x, &in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyBlock(Mat shell, Mat X, Mat Y, void *unused)
{
  PetscInt rows, imageRows, columns, strides[2];
  const PetscScalar *in;
  PetscScalar *out;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(MatGetSize(X, &rows, &columns));
  PetscCall(MatGetSize(Y, &imageRows, NULL));
  PetscCall(MatDenseGetLDA(X, &strides[0]));
  PetscCall(MatDenseGetLDA(Y, &strides[1]));
  PetscCheck(strides[0] == rows && strides[1] == imageRows, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "A block has gaps between its columns");
  PetscCall(MatDenseGetArrayRead(X, &in));
  PetscCall(MatDenseGetArrayWrite(Y, &out));
  PetscCall(Apply(shell, in, out, columns));
  PetscCall(MatDenseRestoreArrayWrite(Y, &out));
  PetscCall(MatDenseRestoreArrayRead(X, &in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetDiagonal(Mat shell, Vec diagonal)
{
  const CallOperator *op;
  PetscScalar *entries;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, (void *)&op));
  PetscCall(VecGetSize(diagonal, &rows));
  PetscCall(VecGetArrayWrite(diagonal, &entries));
  PetscCall(PetscArraycpy(entries, (const PetscScalar *)op->diagonal, rows));
  PetscCall(VecRestoreArrayWrite(diagonal, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CallCreateMatrix(const CallOperator *op, Mat *matrix)
{
  const PetscInt rows = (PetscInt)op->rows, width = (PetscInt)op->width;
  const CallArray *a = &op->array;
  Mat adjoint;

  PetscFunctionBegin;
  *matrix = NULL;
  if (op->offsets)
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, rows, width, (PetscInt *)op->offsets,
                                        (PetscInt *)op->columns, (PetscScalar *)op->values,
                                        matrix));
  if (a->values)
    PetscCall(BJDMatCreateArray(
        PETSC_COMM_SELF,
        (BJDArray){a->values, rows, width, (size_t)a->lead, a->byRows, a->single, a->isComplex},
        width, matrix));
  if (!op->product) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateShell(PETSC_COMM_SELF, rows, width, rows, width, (void *)op, matrix));
  PetscCall(MatShellSetOperation(*matrix, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(MatShellSetMatProductOperation(*matrix, MATPRODUCT_AB, NULL, MultiplyBlock, NULL,
                                           MATSEQDENSE, MATSEQDENSE));
  if (op->deviceProduct)
    PetscCall(PetscObjectComposeFunction((PetscObject)*matrix, BJD_DEVICE_PRODUCT, ApplyOnDevice));
  if (op->diagonal)
    PetscCall(MatShellSetOperation(*matrix, MATOP_GET_DIAGONAL, (void (*)(void))GetDiagonal));
  if (!op->adjoint) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CallCreateMatrix(op->adjoint, &adjoint));
  PetscCall(PetscObjectCompose((PetscObject)*matrix, BJD_ADJOINT, (PetscObject)adjoint));
  PetscCall(MatDestroy(&adjoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}
