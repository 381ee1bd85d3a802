#include "block/bridge.h"
#include "base/tuning.h"

static const double sameProduct = 1e-10; /* trial: two ways to one product, beside its row */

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

static PetscErrorCode TransferRows(BJDBlock block, PetscBool toRows, size_t lead, double *rows)
{
  for (PetscInt begin = 0, end; begin < block.width; begin = end) {
    end = BJDBlockRunEnd(block, begin, block.width);
    const BJDPanel panel = BJDBlockPanel(block, begin, end);
    for (size_t i = 0; i < (size_t)block.space->rows; i++) {
      double *row = rows + (i * lead + (size_t)begin) * BJD_PARTS;
      for (size_t j = 0, k = i * (size_t)panel.stride; j < (size_t)panel.width; j++, k++)
        if (toRows) row[j] = panel.single ? ((float *)panel.data)[k] : ((double *)panel.data)[k];
        else if (panel.single) ((float *)panel.data)[k] = (float)row[j];
        else ((double *)panel.data)[k] = row[j];
    }
  }
  return PETSC_SUCCESS;
}

PetscErrorCode BJDBlockToRows(BJDBlock x, size_t lead, PetscScalar *rows)
{
  return TransferRows(x, PETSC_TRUE, lead, (double *)rows);
}

PetscErrorCode BJDBlockFromRows(const PetscScalar *rows, size_t lead, BJDBlock y)
{
  return TransferRows(y, PETSC_FALSE, lead, (double *)rows);
}

PetscErrorCode BJDBlockToDevice(BJDBlock x, PetscScalar *columns)
{
  const BJDContext *context = x.space->context;

  PetscCall(Transfer(x, PETSC_TRUE, PETSC_TRUE, columns));
  return BJDCheckKernel(context, context->kernels->synchronize(context->backend));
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
#if defined(BJD_SHARES_PETSC_DEVICE)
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

static PetscErrorCode CreateDense(Mat partner, BJDBlock model, Mat *dense)
{
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatGetVecType(partner, &type));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)partner), dense));
  PetscCall(
      MatSetSizes(*dense, model.space->rows, PETSC_DECIDE, model.space->globalRows, model.width));
  PetscCall(MatSetType(*dense, type && strstr(type, "cuda") ? MATDENSECUDA : MATDENSE));
  PetscCall(MatSetUp(*dense));
  PetscCall(MatAssemblyBegin(*dense, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*dense, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBridgeSend(BJDBridge *bridge, Mat partner, BJDBlock x)
{
  PetscInt width = 0;

  PetscFunctionBegin;
  if (bridge->in) PetscCall(MatGetSize(bridge->in, NULL, &width));
  if (width != x.width) {
    PetscCall(BJDBridgeReset(bridge));
    PetscCall(CreateDense(partner, x, &bridge->in));
  }
  PetscCall(TransferDense(x, PETSC_TRUE, bridge->in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBridgeReceive(const BJDBridge *bridge, BJDBlock y)
{
  return TransferDense(y, PETSC_FALSE, bridge->out);
}

static PetscErrorCode Apply(BJDBridge *bridge, Mat mat, PC pc, PetscReal scale, BJDBlock x,
                            BJDBlock y)
{
  const PetscBool byColumns = bridge->way != BJD_BRIDGE_BLOCKS;
  Vec in, out;

  PetscFunctionBegin;
  PetscCall(BJDBridgeSend(bridge, mat, x));
  if (!bridge->out && (pc || byColumns)) PetscCall(CreateDense(mat, y, &bridge->out));
  if (byColumns)
    for (PetscInt j = 0; j < x.width; j++) {
      PetscCall(MatDenseGetColumnVecRead(bridge->in, j, &in));
      PetscCall(MatDenseGetColumnVecWrite(bridge->out, j, &out));
      PetscCall(pc ? PCApply(pc, in, out) : MatMult(mat, in, out));
      PetscCall(MatDenseRestoreColumnVecWrite(bridge->out, j, &out));
      PetscCall(MatDenseRestoreColumnVecRead(bridge->in, j, &in));
    }
  else if (pc) PetscCall(PCMatApply(pc, bridge->in, bridge->out));
  else
    PetscCall(MatMatMult(mat, bridge->in, bridge->out ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX,
                         PETSC_DEFAULT, &bridge->out));
  if (scale != 1) PetscCall(MatScale(bridge->out, scale));
  PetscCall(BJDBridgeReceive(bridge, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Products may be dear, so the trial waits until it adds few to those that blocks have taken. */
enum { TRIAL_WIDTH = 4, COLUMNS_BEFORE_TRIAL = 20 * TRIAL_WIDTH };

/* The products of samples, on the host. It takes two calls, since the second reuses the matrices.
 */
static PetscErrorCode Try(BJDBridgeWay way, Mat mat, PC pc, BJDSpace *from, BJDSpace *to,
                          PetscScalar products[])
{
  BJDBridge bridge = {.way = way};
  BJDBlock x, y;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateSamples(from, TRIAL_WIDTH, &x));
  PetscCall(BJDBlockCreate(to, TRIAL_WIDTH, PETSC_FALSE, &y));
  for (PetscInt j = 0; j < TRIAL_WIDTH; j += 2)
    PetscCall(Apply(&bridge, mat, pc, 1, BJDColumns(x, j, j + 2), BJDColumns(y, j, j + 2)));
  PetscCall(BJDBlockToHost(y, products));
  PetscCall(BJDBridgeReset(&bridge));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Row by row, so that large rows hide no fault in small ones. A false alarm only costs time. */
static PetscErrorCode ChooseWay(BJDBridge *bridge, Mat mat, PC pc, BJDSpace *from, BJDSpace *to)
{
  const size_t rows = (size_t)to->rows, count = TRIAL_WIDTH * rows;
  PetscScalar *ofBlocks, *ofColumns;
  PetscBool differ = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(count, &ofBlocks, count, &ofColumns));
  PetscCall(Try(BJD_BRIDGE_BLOCKS, mat, pc, from, to, ofBlocks));
  PetscCall(Try(BJD_BRIDGE_COLUMNS, mat, pc, from, to, ofColumns));
  for (size_t i = 0; i < rows; i++) {
    PetscReal size = 0, difference = 0;
    for (size_t k = i; k < count; k += rows) {
      size += PetscAbsScalar(ofColumns[k]);
      difference += PetscAbsScalar(ofBlocks[k] - ofColumns[k]);
    }
    if (!(difference <= sameProduct * size)) differ = PETSC_TRUE;
  }
  PetscCall(PetscFree2(ofBlocks, ofColumns));
  PetscCall(BJDAny(to->context, &differ));
  bridge->way = differ ? BJD_BRIDGE_COLUMNS : BJD_BRIDGE_BLOCKS;
  bridge->trialColumns = 2 * TRIAL_WIDTH;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyOnDevice(BJDDeviceProductFn *product, Mat mat, PetscReal scale,
                                    BJDBlock x, BJDBlock y)
{
  const size_t bytes = (size_t)x.width * sizeof(PetscScalar);
  BJDComplex factors[BJD_PANEL_WIDTH];
  PetscScalar *in, *out;

  PetscFunctionBegin;
  PetscCall(BJDSpaceTake(x.space, bytes, &in));
  PetscCall(BJDSpaceTake(y.space, bytes, &out));
  PetscCall(Transfer(x, PETSC_TRUE, PETSC_TRUE, in));
  PetscCall(product(mat, in, out, x.width));
  PetscCall(Transfer(y, PETSC_FALSE, PETSC_TRUE, out));
  BJDSpaceReturn(x.space, &in);
  BJDSpaceReturn(y.space, &out);
  for (PetscInt j = 0; j < y.width; j++) factors[j] = scale;
  if (scale != 1) PetscCall(BJDBlockScale(y, factors, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBridgeApply(BJDBridge *bridge, Mat mat, PC pc, PetscReal scale, BJDBlock x,
                              BJDBlock y)
{
  BJDDeviceProductFn *product = NULL;

  if (!pc && x.space->context->kernels->onDevice)
    PetscCall(PetscObjectQueryFunction((PetscObject)mat, BJD_DEVICE_PRODUCT, &product));
  bridge->trialColumns = 0;
  if (x.width > 1 && !product) bridge->blockColumns += x.width;
  if (bridge->way == BJD_BRIDGE_UNTRIED && bridge->blockColumns > COLUMNS_BEFORE_TRIAL) {
    PetscCall(BJDBridgeReset(bridge));
    PetscCall(ChooseWay(bridge, mat, pc, x.space, y.space));
  }
  const PetscInt most =
      product ? BJD_PANEL_WIDTH
              : BJDBridgeWidth(x.space->globalRows > y.space->globalRows ? x.space : y.space);
  for (PetscInt j = 0, end; j < x.width; j = end) {
    end = j + PetscMin(x.width - j, most);
    const BJDBlock from = BJDColumns(x, j, end), to = BJDColumns(y, j, end);
    PetscCall(product ? ApplyOnDevice(product, mat, scale, from, to)
                      : Apply(bridge, mat, pc, scale, from, to));
  }
  return PETSC_SUCCESS;
}

PetscErrorCode BJDBridgeReset(BJDBridge *bridge)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&bridge->out));
  PetscCall(MatDestroy(&bridge->in));
  PetscFunctionReturn(PETSC_SUCCESS);
}
