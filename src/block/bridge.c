#include "block/bridge.h"

/* Between a block and column-major memory, which is the back end's if inBackend. */
static PetscErrorCode Transfer(BJDBlock block, PetscBool toColumns, PetscBool inBackend,
                               PetscScalar *columns)
{
  BJDSpace *space = block.space;
  BJDContext *context = space->context;
  const int32_t rows = (int32_t)space->rows;
  const PetscBool staged = (PetscBool)(!inBackend && context->kernels->onDevice);
  double *staging = NULL;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_VECTORS));
  if (context->device != BJD_DEVICE_CPU)
    PetscCall(BJDSpaceTake(space, (size_t)PetscMin(block.stride, block.width) * sizeof *columns,
                           &staging));
  for (PetscInt begin = 0, end; rows && begin < block.width; begin = end) {
    end = BJDBlockRunEnd(block, begin, block.width);
    const BJDPanel panel = BJDBlockPanel(block, begin, end);
    const size_t bytes = (size_t)rows * (size_t)(end - begin) * sizeof *columns;
    double *run = (double *)(columns + (size_t)rows * (size_t)begin);
    if (toColumns) {
      PetscCall(BJDKernel(context, toColumns, rows, BJD_PARTS, panel, staged ? staging : run));
      if (staged) PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, bytes, staging, run));
    } else {
      if (staged) PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND, bytes, run, staging));
      PetscCall(BJDKernel(context, fromColumns, rows, BJD_PARTS, staged ? staging : run, panel));
    }
  }
  BJDSpaceReturn(space, &staging);
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockToHost(BJDBlock x, PetscScalar *columns)
{
  return Transfer(x, PETSC_TRUE, PETSC_FALSE, columns);
}

PetscErrorCode BJDBlockFromHost(const PetscScalar *columns, BJDBlock y)
{
  return Transfer(y, PETSC_FALSE, PETSC_FALSE, (PetscScalar *)columns);
}

PetscErrorCode BJDVecCheckRows(const BJDSpace *space, PetscInt localRows, Vec vector)
{
  PetscInt size, rows;

  PetscFunctionBegin;
  PetscCall(VecGetSize(vector, &size));
  PetscCall(VecGetLocalSize(vector, &rows));
  PetscCheck(size == space->globalRows, space->context->comm, PETSC_ERR_ARG_SIZ,
             "A vector has %" PetscInt_FMT " rows, but the matrix has %" PetscInt_FMT, size,
             space->globalRows);
  PetscCheck(rows == localRows, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "A vector is not distributed like the matrix: make it with MatCreateVecs()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockToVec(BJDBlock x, Vec vector)
{
  PetscScalar *array;
  PetscMemType memory;

  PetscFunctionBegin;
  PetscCall(BJDVecCheckRows(x.space, x.space->rows, vector));
  if (x.space->context->sharesPetscDevice) {
    PetscCall(VecGetArrayWriteAndMemType(vector, &array, &memory));
    PetscCall(Transfer(x, PETSC_TRUE, (PetscBool)PetscMemTypeDevice(memory), array));
    PetscCall(VecRestoreArrayWriteAndMemType(vector, &array));
  } else {
    PetscCall(VecGetArrayWrite(vector, &array));
    PetscCall(BJDBlockToHost(x, array));
    PetscCall(VecRestoreArrayWrite(vector, &array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockFromVec(Vec vector, BJDBlock y)
{
  const PetscScalar *array;
  PetscMemType memory;

  PetscFunctionBegin;
  PetscCall(BJDVecCheckRows(y.space, y.space->rows, vector));
  if (y.space->context->sharesPetscDevice) {
    PetscCall(VecGetArrayReadAndMemType(vector, &array, &memory));
    PetscCall(
        Transfer(y, PETSC_FALSE, (PetscBool)PetscMemTypeDevice(memory), (PetscScalar *)array));
    PetscCall(VecRestoreArrayReadAndMemType(vector, &array));
  } else {
    PetscCall(VecGetArrayRead(vector, &array));
    PetscCall(BJDBlockFromHost(array, y));
    PetscCall(VecRestoreArrayRead(vector, &array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferDense(BJDBlock block, PetscBool toColumns, Mat dense)
{
  PetscScalar *array;

  PetscFunctionBegin;
#if defined(PETSC_HAVE_CUDA)
  if (block.space->context->sharesPetscDevice) {
    PetscMemType memory;
    PetscCall(MatDenseGetArrayAndMemType(dense, &array, &memory));
    PetscCall(Transfer(block, toColumns, (PetscBool)PetscMemTypeDevice(memory), array));
    PetscCall(MatDenseRestoreArrayAndMemType(dense, &array));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#endif
  PetscCall(MatDenseGetArray(dense, &array));
  PetscCall(Transfer(block, toColumns, PETSC_FALSE, array));
  PetscCall(MatDenseRestoreArray(dense, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBridgeSend(BJDBridge *bridge, Mat partner, BJDBlock x)
{
  PetscInt width = 0;

  PetscFunctionBegin;
  if (bridge->in) PetscCall(MatGetSize(bridge->in, NULL, &width));
  if (width != x.width) {
    VecType type;
    PetscCall(BJDBridgeReset(bridge));
    PetscCall(MatGetVecType(partner, &type));
    PetscCall(MatCreate(PetscObjectComm((PetscObject)partner), &bridge->in));
    PetscCall(MatSetSizes(bridge->in, x.space->rows, PETSC_DECIDE, x.space->globalRows, x.width));
    PetscCall(MatSetType(bridge->in, type && strstr(type, "cuda") ? MATDENSECUDA : MATDENSE));
    PetscCall(MatSetUp(bridge->in));
    PetscCall(MatAssemblyBegin(bridge->in, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(bridge->in, MAT_FINAL_ASSEMBLY));
  }
  PetscCall(TransferDense(x, PETSC_TRUE, bridge->in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBridgeReceive(const BJDBridge *bridge, BJDBlock y)
{
  return TransferDense(y, PETSC_FALSE, bridge->out);
}

PetscErrorCode BJDBridgeReset(BJDBridge *bridge)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&bridge->out));
  PetscCall(MatDestroy(&bridge->in));
  PetscFunctionReturn(PETSC_SUCCESS);
}
