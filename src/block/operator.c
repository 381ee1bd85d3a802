#include "block/operator.h"
#include "base/tuning.h"
#include "block/host_rows.h"
#include "block/segment.h"

enum { STEPS_IN_PLACE = 128 }; /* nominal: products that pay for a copy in fresh memory */

PetscErrorCode BJDMatGetAij(Mat mat, Mat *aij)
{
  PetscBool isAij, convertible;

  PetscFunctionBegin;
  *aij = NULL;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)mat, &isAij, MATSEQAIJ, MATMPIAIJ, ""));
  PetscCall(PetscObjectBaseTypeCompareAny(
      (PetscObject)mat, &convertible, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATSEQSELL,
      MATMPISELL, MATSEQDENSE, MATMPIDENSE, MATIS, MATCONSTANTDIAGONAL, ""));
  if (isAij) {
    PetscCall(PetscObjectReference((PetscObject)mat));
    *aij = mat;
  } else if (convertible) {
    PetscCall(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatGetRowData(Mat aij, PetscScalar diagonal[], double sums[])
{
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(aij, &a));
  for (PetscInt i = 0; i < a.rows; i++) {
    double sum = 0;
    diagonal[i] = 0;
    for (const BJDHostPart *part = a.parts; part < a.parts + 2 && part->offsets; part++)
      for (PetscInt k = part->offsets[i]; k < part->offsets[i + 1]; k++) {
        sum += PetscAbsScalar(part->values[k]);
        if (part == a.parts && part->columns[k] == i) diagonal[i] = part->values[k];
      }
    sums[i] = sum;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shell in Python claims every operation, and fails when one is missing. */
PetscErrorCode BJDOperatorGetDiagonal(const BJDOperator *op, double diagonal[], PetscBool *known)
{
  const PetscScalar *entries;
  Vec vector;

  PetscFunctionBegin;
  PetscCall(MatHasOperation(op->mat, MATOP_GET_DIAGONAL, known));
  if (!*known) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(op->mat, NULL, &vector));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode error = MatGetDiagonal(op->mat, vector);
  PetscCall(PetscPopErrorHandler());
  if (error != PETSC_ERR_SUP) PetscCall(error);
  PetscBool unusable = error != PETSC_SUCCESS;
  if (!error) {
    PetscCall(VecGetArrayRead(vector, &entries));
    for (PetscInt i = 0; i < op->space->rows; i++) {
      diagonal[i] = op->scale * PetscRealPart(entries[i]);
      if (!isfinite(diagonal[i])) unusable = PETSC_TRUE;
    }
    PetscCall(VecRestoreArrayRead(vector, &entries));
  }
  PetscCall(VecDestroy(&vector));
  PetscCall(BJDAny(op->space->context, &unusable));
  *known = !unusable;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Views a sequential AIJ matrix's host arrays. Empty rows are left out if `compress`. */
static PetscErrorCode DescribeOnHost(BJDOperatorPart *part, PetscBool compress)
{
  const PetscInt *offsets, *indices;
  const PetscScalar *values;
  PetscInt rows, columns;
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(MatGetSize(part->mat, NULL, &columns));
  PetscCall(MatGetRowIJ(part->mat, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &indices, &done));
  PetscCall(MatSeqAIJGetArrayRead(part->mat, &values));
  PetscCheck(done && offsets[rows] <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "One rank holds more than 2^31 nonzeros: use more ranks");
  part->csr = (BJDCsr){.rows = (int32_t)rows,
                       .columns = (int32_t)columns,
                       .nonzeros = offsets[rows],
                       .offsets = (const int32_t *)offsets,
                       .indices = (const int32_t *)indices,
                       .values = (const double *)values,
                       .isComplex = BJD_PARTS == 2};
  if (sizeof(PetscInt) != sizeof(int32_t)) {
    int32_t *narrow;
    PetscCall(BJDArenaArray(&part->copies, offsets[rows], &narrow));
    for (PetscInt k = 0; k < offsets[rows]; k++) narrow[k] = (int32_t)indices[k];
    part->csr.indices = narrow;
  }
  if (compress || sizeof(PetscInt) != sizeof(int32_t)) {
    int32_t *starts, *targets, kept = 0;
    PetscCall(BJDArenaArray(&part->copies, rows + 1, &starts));
    PetscCall(BJDArenaArray(&part->copies, rows, &targets));
    for (PetscInt i = 0; i < rows; i++) {
      if (compress && offsets[i] == offsets[i + 1]) continue;
      targets[kept] = (int32_t)i;
      starts[++kept] = (int32_t)offsets[i + 1];
    }
    part->csr.rows = kept;
    part->csr.offsets = starts;
    part->csr.targets = compress ? targets : NULL;
  }
  /* These are the matrix's own arrays, which stay put until its state changes. */
  PetscCall(MatSeqAIJRestoreArrayRead(part->mat, &values));
  PetscCall(
      MatRestoreRowIJ(part->mat, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &indices, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Views the device arrays of a cuSPARSE matrix, if the part is one. */
static PetscErrorCode DescribeOnDevice(BJDOperatorPart *part)
{
  PetscFunctionBegin;
#if defined(BJD_SHARES_PETSC_DEVICE) && !defined(PETSC_USE_64BIT_INDICES)
  const int *offsets, *indices;
  const PetscScalar *values;
  PetscInt rows, columns;
  PetscBool isCusparse;
  MatInfo info;

  PetscCall(PetscObjectTypeCompare((PetscObject)part->mat, MATSEQAIJCUSPARSE, &isCusparse));
  PetscCall(MatGetInfo(part->mat, MAT_LOCAL, &info));
  if (!isCusparse || info.nz_used == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(part->mat, &rows, &columns));
  PetscCall(MatSeqAIJCUSPARSEGetIJ(part->mat, PETSC_FALSE, &offsets, &indices));
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(part->mat, &values));
  part->csr = (BJDCsr){.rows = rows,
                       .columns = columns,
                       .nonzeros = (int64_t)info.nz_used,
                       .offsets = offsets,
                       .indices = indices,
                       .values = (const double *)values,
                       .isComplex = BJD_PARTS == 2,
                       .onDevice = true};
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(part->mat, &values));
  PetscCall(MatSeqAIJCUSPARSERestoreIJ(part->mat, PETSC_FALSE, &offsets, &indices));
#else
  (void)part;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns a failure of this rank's kernels, mostly a lack of memory, into an error on all ranks. */
static PetscErrorCode CheckTogether(BJDSpace *space, int status)
{
  BJDContext *context = space->context;
  PetscBool failed = (PetscBool)(status != 0);

  PetscFunctionBegin;
  PetscCall(BJDAny(context, &failed));
  PetscCheck(!failed, context->comm, PETSC_ERR_MEM,
             "Cannot store the matrix for the kernels: %s; %s",
             status ? context->kernels->error(context->backend) : "another rank lacks the memory",
             BJDMemoryAdvice(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceEntries(BJDOperator *op)
{
  BJDSpace *space = op->space;
  BJDContext *context = space->context;
  PetscBool distributed;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)op->aij, MATMPIAIJ, &distributed));
  op->local.mat = op->aij;
  if (distributed)
    PetscCall(MatMPIAIJGetSeqAIJ(op->aij, &op->local.mat, &op->remote.mat, &op->ghosts));
  if (context->sharesPetscDevice) PetscCall(DescribeOnDevice(&op->local));
  if (!op->local.csr.onDevice) PetscCall(DescribeOnHost(&op->local, PETSC_FALSE));
  int status = context->kernels->createMatrix(context->backend, &op->local.csr, &op->local.sparse);
  if (context->ranks > 1) {
    PetscCall(DescribeOnHost(&op->remote, PETSC_TRUE));
    PetscCall(BJDHaloCreate(context, op->aij, op->remote.csr.columns, op->ghosts, &op->halo));
    PetscCall(BJDNeighboursCreate(op->from, op->remote.csr.columns, op->ghosts, &op->neighbours));
    if (!status && op->remote.csr.rows)
      status =
          context->kernels->createMatrix(context->backend, &op->remote.csr, &op->remote.sparse);
  }
  PetscCall(CheckTogether(space, status));
  op->nonzeros = (double)(op->local.csr.nonzeros + op->remote.csr.nonzeros);
  PetscCall(BJDReduce(context, &op->nonzeros, 1, MPI_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckLayouts(const BJDSpace *from, const BJDSpace *to, Mat mat)
{
  PetscInt rows, columns;

  PetscFunctionBegin;
  PetscCheck(from->context == to->context, to->context->comm, PETSC_ERR_ARG_INCOMP,
             "The two spaces of an operator must share their context");
  PetscCall(MatGetLocalSize(mat, &rows, &columns));
  PetscBool differ = (PetscBool)(rows != to->rows || columns != from->rows);
  PetscCall(BJDAny(to->context, &differ));
  PetscCheck(!differ, to->context->comm, PETSC_ERR_ARG_SIZ,
             "The rows and columns of a matrix are not laid out like the vectors that it maps");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEmpty(BJDSpace *from, BJDSpace *to, BJDOperator **op)
{
  /* A guess at a matrix-free operator's cost. */
  const double nonzeros = 20.0 * (double)PetscMax(from->globalRows, to->globalRows);

  PetscFunctionBegin;
  PetscCall(PetscNew(op));
  **op = (BJDOperator){.space = to, .from = from, .scale = 1, .nonzeros = nonzeros};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorCreateBetween(BJDSpace *from, BJDSpace *to, Mat mat,
                                        BJDOperator **created)
{
  PetscFunctionBegin;
  PetscCall(CheckLayouts(from, to, mat));
  PetscCall(CreateEmpty(from, to, created));
  BJDOperator *op = *created;
  PetscCall(PetscObjectReference((PetscObject)mat));
  op->mat = mat;
  PetscCall(BJDMatGetAij(mat, &op->aij));
  if (op->aij) PetscCall(PlaceEntries(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorCreate(BJDSpace *space, Mat mat, BJDOperator **created)
{
  return BJDOperatorCreateBetween(space, space, mat, created);
}

PetscErrorCode BJDOperatorCreateCallback(BJDSpace *space, BJDApplyFn *apply, void *data,
                                         PetscBool hermitian, BJDOperator **created)
{
  PetscFunctionBegin;
  PetscCall(CreateEmpty(space, space, created));
  (*created)->callback = (BJDCallback){.apply = apply, .data = data, .hermitian = hermitian};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorCheckOneSpace(const BJDOperator *op, const char *property)
{
  PetscFunctionBegin;
  PetscCheck(op->from == op->space, op->space->context->comm, PETSC_ERR_ARG_WRONG,
             "An operator between two spaces has no %s", property);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyPart(BJDSpace *space, BJDOperatorPart *part)
{
  PetscFunctionBegin;
  if (part->sparse) PetscCall(BJDKernel(space->context, destroyMatrix, part->sparse));
  PetscCall(BJDArenaRewind(&part->copies, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorDestroy(BJDOperator **destroyed)
{
  BJDOperator *op = *destroyed;

  PetscFunctionBegin;
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DestroyPart(op->space, &op->local));
  PetscCall(DestroyPart(op->space, &op->remote));
  PetscCall(BJDHaloDestroy(&op->halo));
  PetscCall(BJDNeighboursDestroy(&op->neighbours));
  PetscCall(BJDBridgeReset(&op->bridge));
  PetscCall(BJDBlockDestroy(&op->sample));
  BJDSpaceReturn(op->space, &op->columnSums);
  PetscCall(MatDestroy(&op->aij));
  PetscCall(MatDestroy(&op->mat));

  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(CheckTogether(space, status));
  op->prepared[single] = PETSC_TRUE;
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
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

static PetscErrorCode StepThroughPetsc(BJDOperator *op, const BJDStep *step)
{
  BJDBlock product;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(step->y, &product));
  PetscCall(BJDBridgeApply(&op->bridge, op->mat, NULL, op->scale, step->x, product));
  op->products += op->bridge.trialColumns;
  PetscCall(AddTerms(step, (BJDBlockTerm){product, step->ofProduct}));
  PetscCall(BJDBlockDestroy(&product));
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
  if (op->aij && !step->y.single && op->stepsInPlace && !--op->stepsInPlace)
    op->prepared[0] = PETSC_FALSE;
  if (op->aij && !op->prepared[step->y.single]) PetscCall(Prepare(op, step->y.single));
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_PRODUCTS));
  if (op->aij) PetscCall(StepOnKernels(op, step));
  else if (op->mat) PetscCall(StepThroughPetsc(op, step));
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
  const double passes = op->aij ? ceil((double)width * BJD_PARTS / BJD_PANEL_WIDTH) : (double)width;
  const double perRow = op->nonzeros / (double)op->space->globalRows;
  /* x is read, y is read and written, and z is read. */
  const double blocks = (double)op->from->globalRows / (double)op->space->globalRows + 3;
  return BJDPassSeconds(op->space,
                        passes * perRow * (scalar + 4) + blocks * (double)width * scalar);
}
