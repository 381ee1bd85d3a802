/* An operator's products: on the kernels, on the BLAS, through PETSc, or by a callback. */
#include "base/tuning.h"
#include "block/operator.h"
#include "block/segment.h"

enum { STEPS_IN_PLACE = 128 }; /* nominal: products that pay for a copy in fresh memory */

/* The part that a product multiplies at once, and the one that waits for a halo. */
typedef struct {
  BJDSparse *first, *second;
  BJDHalo *halo;
} Stages;

static Stages StagesOf(const BJDOperator *op)
{
  const BJDNeighbours *n = op->neighbours;
  return n ? (Stages){n->nearSparse, n->farSparse, n->halo}
           : (Stages){op->local.sparse, op->remote.sparse, op->halo};
}

void BJDOperatorWant(BJDOperator *op, BJDStorage storage)
{
  if (!op) return;
  op->wanted = storage;
  if (!op->prepared[0] || op->stepsInPlace) op->stepsInPlace = STEPS_IN_PLACE;
}

static PetscErrorCode Prepare(BJDOperator *op, PetscBool single)
{
  BJDSpace *space = op->space;
  BJDContext *context = space->context;
  BJDStorage remote = {.format = BJD_STORAGE_CSR};
  int status = 0;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SETUP));
  op->storage[single] = op->wanted;
  op->storage[single].narrow = op->narrow[single];
  if (op->wanted.format || op->wanted.chunk || op->wanted.window ||
      context->device != BJD_DEVICE_CPU)
    op->stepsInPlace = 0;
  if (!single && op->stepsInPlace) op->storage[single].format = BJD_STORAGE_CSR;
  if (op->neighbours && !op->neighbours->nearSparse)
    PetscCall(BJDNeighboursJoin(op->neighbours, op->aij, &op->local.csr, &op->remote.csr,
                                op->ghosts, &status));
  const Stages stages = StagesOf(op);
  if (!status)
    status = context->kernels->prepareMatrix(context->backend, stages.first, single, op->scale,
                                             &op->storage[single]);
  if (!status && stages.second)
    status = context->kernels->prepareMatrix(context->backend, stages.second, single, op->scale,
                                             &remote);
  PetscCall(BJDCheckStorage(space, status));
  op->prepared[single] = PETSC_TRUE;
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorTryNarrow(BJDOperator *op, PetscBool single)
{
  BJDContext *context = op->space->context;
  const BJDStorage *wanted = &op->wanted;

  PetscFunctionBegin;
  if (!op->aij || op->narrow[single] || context->device != BJD_DEVICE_CPU || wanted->chunk ||
      wanted->window || (wanted->format && wanted->format != BJD_STORAGE_DIAGONALS))
    PetscFunctionReturn(PETSC_SUCCESS);
  op->narrow[single] = PETSC_TRUE;
  PetscCall(Prepare(op, single));
  PetscBool gathers = op->storage[single].format != BJD_STORAGE_DIAGONALS && op->space->rows;
  PetscCall(BJDAny(context, &gathers));
  op->narrow[single] = !gathers;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDOperatorWiden(BJDOperator *op)
{
  for (int single = 0; single < 2; single++) {
    if (op->narrow[single]) op->prepared[single] = PETSC_FALSE;
    op->narrow[single] = PETSC_FALSE;
  }
}

/* The halo travels while the first part is multiplied. */
static PetscErrorCode Multiply(const BJDOperator *op, BJDProduct product)
{
  BJDContext *context = op->space->context;
  const Stages stages = StagesOf(op);

  PetscFunctionBegin;
  if (stages.halo) PetscCall(BJDHaloBegin(stages.halo, product.x));
  if (op->neighbours) PetscCall(BJDSegmentBarrier(context));
  PetscCall(BJDKernel(context, product, stages.first, &product));
  if (stages.halo) PetscCall(BJDHaloEnd(stages.halo, &product.x));
  if (stages.second) PetscCall(BJDKernel(context, product, stages.second, &product));
  if (op->neighbours) PetscCall(BJDSegmentBarrier(context));
  context->account.haloExchanges += op->halo != NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The copy is no part of the nominal work, which must not depend on what a node can share. */
static PetscErrorCode MultiplySharedCopy(const BJDOperator *op, BJDBlock x, BJDProduct product)
{
  BJDAccount *account = &op->space->context->account;
  const double work = account->work;
  BJDBlock copy;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateShared(x, &copy));
  PetscCall(BJDBlockCopy(x, copy));
  account->work = work;
  product.x = BJDBlockPanel(copy, 0, copy.width);
  PetscCall(Multiply(op, product));
  PetscCall(BJDBlockDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Columns [begin, end) of a step. */
static PetscErrorCode StepOnPanel(BJDOperator *op, const BJDStep *step, PetscInt begin,
                                  PetscInt end)
{
  BJDRealFactors ofProduct, ofX, ofY, ofZ;

  PetscFunctionBegin;
  BJDBlockRealFactors(step->y, step->ofProduct, begin, end, &ofProduct);
  BJDBlockRealFactors(step->y, step->ofX, begin, end, &ofX);
  BJDBlockRealFactors(step->y, step->ofY, begin, end, &ofY);
  BJDBlockRealFactors(step->y, step->ofZ, begin, end, &ofZ);
  BJDProduct product = {.x = BJDBlockPanel(step->x, begin, end),
                        .y = BJDBlockPanel(step->y, begin, end),
                        .ofProduct = ofProduct.own,
                        .ofX = step->ofX ? ofX.own : NULL,
                        .ofPartner = ofX.hasPartner ? ofX.partner : NULL,
                        .ofY = step->ofY ? ofY.own : NULL,
                        .ofZ = step->ofZ ? ofZ.own : NULL};
  if (step->ofZ) product.z = BJDBlockPanel(step->z, begin, end);
  if (op->neighbours && !step->x.panels->shared)
    PetscCall(MultiplySharedCopy(op, BJDColumns(step->x, begin, end), product));
  else PetscCall(Multiply(op, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepOnKernels(BJDOperator *op, const BJDStep *step)
{
  const PetscInt width = step->y.width;

  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < width; begin = end) {
    end = BJDBlockRunEnd(step->x, begin, BJDBlockRunEnd(step->y, begin, width));
    if (step->ofZ) end = BJDBlockRunEnd(step->z, begin, end);
    PetscCall(StepOnPanel(op, step, begin, end));
  }
  PetscCall(PetscLogFlops(2.0 * BJD_PARTS * BJD_PARTS * (double)width *
                          (double)(op->local.csr.nonzeros + op->remote.csr.nonzeros)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y <- the product, plus the other terms of the step. */
static PetscErrorCode AddTerms(const BJDStep *step, BJDBlockTerm product)
{
  BJDBlockTerm terms[4] = {product};
  PetscInt count = 1;

  if (step->ofX) terms[count++] = (BJDBlockTerm){step->x, step->ofX};
  if (step->ofY) terms[count++] = (BJDBlockTerm){step->y, step->ofY};
  if (step->ofZ) terms[count++] = (BJDBlockTerm){step->z, step->ofZ};
  return BJDBlockMix(count, terms, NULL, step->y, NULL);
}

static PetscErrorCode StepByMat(BJDOperator *op, const BJDStep *step)
{
  BJDBlock product;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(step->y, &product));
  PetscErrorCode error =
      op->array.values ? BJDArrayMultiply(op->array, PETSC_FALSE, op->scale, step->x, product)
                       : BJDBridgeApply(&op->bridge, op->mat, NULL, op->scale, step->x, product);
  op->products += op->bridge.trialColumns;
  if (!error) error = AddTerms(step, (BJDBlockTerm){product, step->ofProduct});
  PetscCall(BJDBlockDestroy(&product));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The callback writes into y, unless that is a term itself. A plain product takes no other pass. */
static PetscErrorCode StepByCallback(BJDOperator *op, const BJDStep *step)
{
  BJDContext *context = op->space->context;
  const double workBefore = context->account.work;
  const PetscInt width = step->y.width;
  BJDBlock product = step->y;

  PetscFunctionBegin;
  if (step->ofY) PetscCall(BJDBlockCreateLike(step->y, &product));
  PetscCall(op->callback.apply(op->callback.data, step->x, product));
  if (op->scale != 1 || step->ofProduct || step->ofX || step->ofY || step->ofZ) {
    const BJDArena mark = context->arena;
    BJDComplex *factors;
    PetscCall(BJDArenaArray(&context->arena, width, &factors));
    for (PetscInt j = 0; j < width; j++)
      factors[j] = op->scale * (step->ofProduct ? step->ofProduct[j] : 1);
    PetscCall(AddTerms(step, (BJDBlockTerm){product, factors}));
    PetscCall(BJDArenaRewind(&context->arena, mark));
  }
  if (step->ofY) PetscCall(BJDBlockDestroy(&product));
  op->callback.columnSeconds[step->y.single] = (context->account.work - workBefore) / (double)width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStep(const BJDOperator *op, const BJDStep *step)
{
  PetscFunctionBegin;
  if (step->ofX) PetscCall(BJDOperatorCheckOneSpace(op, "shift: x cannot be added to its image"));
  PetscCheck(step->x.space == op->from && step->y.space == op->space &&
                 (!step->ofZ || step->z.space == op->space),
             op->space->context->comm, PETSC_ERR_ARG_INCOMP,
             "A block is not of the space that the operator takes or gives");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorStep(BJDOperator *op, const BJDStep *step)
{
  BJDContext *context = op->space->context;
  const PetscInt width = step->y.width;

  PetscFunctionBegin;
  if (!width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckStep(op, step));
  if (op->aij && !step->y.single && !op->narrow[0] && op->stepsInPlace && !--op->stepsInPlace)
    op->prepared[0] = PETSC_FALSE;
  if (op->aij && !op->prepared[step->y.single]) PetscCall(Prepare(op, step->y.single));
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_PRODUCTS));
  if (op->aij) PetscCall(StepOnKernels(op, step));
  else if (op->mat) PetscCall(StepByMat(op, step));
  else PetscCall(StepByCallback(op, step));
  PetscCall(BJDPhaseEnd(context));
  op->products += width;
  if (op->mat) context->account.work += BJDOperatorSeconds(op, width, step->y.single);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorCreateOperand(const BJDOperator *op, BJDBlock model, BJDBlock *x)
{
  return (op->neighbours ? BJDBlockCreateShared : BJDBlockCreateLike)(model, x);
}

PetscErrorCode BJDOperatorApply(BJDOperator *op, BJDBlock x, BJDBlock y)
{
  return op ? BJDOperatorStep(op, &(BJDStep){.x = x, .y = y}) : BJDBlockCopy(x, y);
}

double BJDOperatorSeconds(const BJDOperator *op, PetscInt width, PetscBool single)
{
  if (op->callback.columnSeconds[single] > 0)
    return (double)width * op->callback.columnSeconds[single];
  const double scalar = (double)(BJD_PARTS * BJDRealBytes(single));
  const double passes =
      op->onPanels ? ceil((double)width * BJD_PARTS / BJD_PANEL_WIDTH) : (double)width;
  const double perRow = op->nonzeros / (double)op->space->globalRows;
  /* x is read, y is read and written, and z is read. */
  const double blocks = (double)op->from->globalRows / (double)op->space->globalRows + 3;
  /* By diagonals, an entry costs about half a pass over its columns of x. */
  const double entry = op->narrow[single] ? (double)width * scalar / 2 : passes * (scalar + 4);
  return BJDPassSeconds(op->space, perRow * entry + blocks * (double)width * scalar);
}
