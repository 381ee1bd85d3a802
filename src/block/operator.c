/* An operator's life: its entries, and where the kernels find them. */
#include "block/operator.h"
#include "base/tuning.h"
#include "block/host_rows.h"

PetscErrorCode BJDMatGetAij(Mat mat, Mat *aij)
{
  PetscBool isAij, convertible;
  BJDArray array;

  PetscFunctionBegin;
  *aij = NULL;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)mat, &isAij, MATSEQAIJ, MATMPIAIJ, ""));
  PetscCall(PetscObjectBaseTypeCompareAny(
      (PetscObject)mat, &convertible, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATSEQSELL,
      MATMPISELL, MATSEQDENSE, MATMPIDENSE, MATIS, MATCONSTANTDIAGONAL, ""));
  PetscCall(BJDMatGetArray(mat, &array));
  if (isAij) {
    PetscCall(PetscObjectReference((PetscObject)mat));
    *aij = mat;
  } else if (array.values) {
    PetscCall(BJDArrayToAij(mat, aij));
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
  *known = PETSC_FALSE;
  if (op->mat && !BJDOperatorIsArray(op))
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

PetscErrorCode BJDCheckStorage(BJDSpace *space, int status)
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
  op->onPanels = PETSC_TRUE;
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
  PetscCall(BJDCheckStorage(space, status));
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

static PetscErrorCode CreateOnMat(BJDSpace *from, BJDSpace *to, Mat mat, BJDOperator **op)
{
  PetscFunctionBegin;
  PetscCall(CheckLayouts(from, to, mat));
  PetscCall(CreateEmpty(from, to, op));
  PetscCall(PetscObjectReference((PetscObject)mat));
  (*op)->mat = mat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorAssemble(BJDOperator *op)
{
  PetscCall(BJDMatGetAij(op->mat, &op->aij));
  return op->aij ? PlaceEntries(op) : PETSC_SUCCESS;
}

PetscErrorCode BJDOperatorCreateBetween(BJDSpace *from, BJDSpace *to, Mat mat,
                                        BJDOperator **created)
{
  PetscCall(CreateOnMat(from, to, mat, created));
  return BJDOperatorAssemble(*created);
}

PetscErrorCode BJDOperatorCreateForArray(BJDSpace *from, BJDSpace *to, Mat mat,
                                         BJDOperator **created)
{
  PetscCall(CreateOnMat(from, to, mat, created));
  (*created)->nonzeros = (double)from->globalRows * (double)to->globalRows;
  (*created)->onPanels = PETSC_TRUE;
  return BJDMatGetArray(mat, &(*created)->array);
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
  if (op->callback.destroy) PetscCall(op->callback.destroy(op->callback.data));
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
