#include "precond/preconditioner.h"
#include "precond/montecarlo.h"

/* sum <- sum + factor term */
static PetscErrorCode AddTerm(Mat sum, PetscScalar factor, Mat term)
{
  Mat host;

  PetscFunctionBegin;
  PetscCall(MatConvert(term, MATAIJ, MAT_INITIAL_MATRIX, &host));
  PetscCall(MatAXPY(sum, factor, host, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPencilAssemble(BJDPencil pencil, Mat *matrix)
{
  const Mat model = pencil.A ? pencil.A : pencil.B;
  const PetscScalar shift = (pencil.A ? 0 : pencil.ofA) + (pencil.B ? 0 : pencil.ofB);
  PetscInt first, end, blockSize;
  MatNullSpace modes;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(model, &first, &end));
  PetscCall(MatGetBlockSize(model, &blockSize));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)model), matrix));
  PetscCall(MatSetSizes(*matrix, end - first, end - first, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(*matrix, blockSize));
  PetscCall(MatSetType(*matrix, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(*matrix, 1, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*matrix, 1, NULL, 0, NULL));
  for (PetscInt row = first; row < end; row++)
    PetscCall(MatSetValue(*matrix, row, row, shift, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  if (pencil.A) PetscCall(AddTerm(*matrix, pencil.ofA, pencil.A));
  if (pencil.B) PetscCall(AddTerm(*matrix, pencil.ofB, pencil.B));
  PetscCall(MatGetNearNullSpace(model, &modes)); /* for multigrid */
  PetscCall(MatSetNearNullSpace(*matrix, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerReset(BJDPreconditioner *K)
{
  PetscFunctionBegin;
  if (K->weights) BJDSpaceReturn(K->space, &K->weights);
  PetscCall(PCDestroy(&K->pc));
  PetscCall(BJDOperatorDestroy(&K->inverse));
  PetscCall(BJDBridgeReset(&K->bridge));
  *K = (BJDPreconditioner){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* diagonal += factor a_ii, and rest += |factor| (the other moduli of row i) */
static PetscErrorCode AddRowData(BJDSpace *space, Mat term, PetscScalar factor,
                                 PetscScalar diagonal[], double rest[])
{
  PetscScalar *own;
  double *sums;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(space->rows, &own, space->rows, &sums));
  if (term) PetscCall(BJDMatGetRowData(term, own, sums));
  for (PetscInt i = 0; i < space->rows; i++) {
    const double modulus = term ? PetscAbsScalar(own[i]) : 1, others = term ? sums[i] - modulus : 0;
    diagonal[i] += term ? factor * own[i] : factor;
    rest[i] += PetscAbsScalar(factor) * (others + 1e-3 * modulus);
  }
  PetscCall(PetscFree2(own, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetDiagonal(BJDPreconditioner *K, BJDSpace *space, BJDPencil pencil)
{
  double *pivots, smallest = INFINITY;
  PetscScalar *diagonal;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_PRECONDITIONER));
  PetscCall(BJDPreconditionerReset(K));
  PetscCall(PetscCalloc2(space->rows, &diagonal, space->rows, &pivots));
  PetscCall(AddRowData(space, pencil.A, pencil.ofA, diagonal, pivots));
  PetscCall(AddRowData(space, pencil.B, pencil.ofB, diagonal, pivots));
  /* A pivot far below the rest of its row would only magnify that row. Empty rows take the
     smallest pivot of the others. */
  for (PetscInt i = 0; i < space->rows; i++) {
    pivots[i] = PetscMax(PetscAbsScalar(diagonal[i]), 0.1 * pivots[i]);
    if (pivots[i] > 0) smallest = PetscMin(smallest, pivots[i]);
  }
  PetscCall(BJDReduce(space->context, &smallest, 1, MPI_MIN));
  for (PetscInt i = 0; i < space->rows; i++) pivots[i] = pivots[i] > 0 ? smallest / pivots[i] : 1;
  K->space = space;
  PetscCall(BJDSpaceTakeWeights(space, pivots, &K->weights));
  PetscCall(PetscFree2(diagonal, pivots));
  PetscCall(BJDPhaseEnd(space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpPC(BJDPreconditioner *K, Mat matrix)
{
  PetscBool monteCarlo;
  Mat inverse;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)K->pc, BJD_PCMCINVERSE, &monteCarlo));
  if (monteCarlo) {
    PetscCall(BJDMcInverseBuild(K->pc, K->space, matrix, &inverse));
    PetscCall(BJDOperatorCreate(K->space, inverse, &K->inverse));
    PetscCall(MatDestroy(&inverse));
  } else {
    PetscCall(PCSetUp(K->pc));
    PetscCall(PCSetUpOnBlocks(K->pc));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetPC(BJDPreconditioner *K, BJDSpace *space, PC pc, Mat matrix,
                                      double columnSeconds, const char **failure)
{
  PCFailedReason reason;
  PetscReal norm = 0;
  BJDBlock trial;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_PRECONDITIONER));
  PetscCall(PetscObjectReference((PetscObject)pc));
  PetscCall(BJDPreconditionerReset(K));
  *K = (BJDPreconditioner){.space = space, .pc = pc, .columnSeconds = columnSeconds};
  PetscCall(PCSetOperators(pc, matrix, matrix));
  PetscCall(SetUpPC(K, matrix));
  PetscCall(PCGetFailedReason(pc, &reason));
  PetscBool failed = (PetscBool)(reason != PC_NOERROR);
  PetscCall(BJDAny(space->context, &failed));
  if (!failed) {
    PetscCall(BJDBlockCreate(space, 1, PETSC_FALSE, &trial));
    PetscCall(BJDBlockRandom(trial));
    PetscCall(BJDPreconditionerApply(K, trial, trial));
    PetscCall(BJDBlockNorms(trial, NULL, &norm));
    PetscCall(BJDBlockDestroy(&trial));
  }
  *failure = failed            ? "could not be set up, as after a zero pivot"
             : !isfinite(norm) ? "returned NaN or infinity"
                               : NULL;
  if (*failure) PetscCall(BJDPreconditionerReset(K));
  PetscCall(BJDPhaseEnd(space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetFactor(BJDPreconditioner *K, BJDFactor *factor)
{
  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(K));
  *K = (BJDPreconditioner){.space = factor->space, .factor = factor};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyPC(BJDPreconditioner *K, BJDBlock x, BJDBlock y)
{
  BJDBridge *bridge = &K->bridge;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(K->pc, NULL, &matrix));
  PetscCall(BJDBridgeSend(bridge, matrix, x));
  if (!bridge->out) PetscCall(MatDuplicate(bridge->in, MAT_DO_NOT_COPY_VALUES, &bridge->out));
  PetscCall(PCMatApply(K->pc, bridge->in, bridge->out));
  PetscCall(BJDBridgeReceive(bridge, y));
  K->space->context->account.work += K->columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product needs two separate blocks of one precision. */
static PetscErrorCode ApplyInverse(BJDPreconditioner *K, BJDBlock x, BJDBlock y)
{
  BJDBlock copy;

  PetscFunctionBegin;
  if (x.panels != y.panels && x.single == y.single) {
    PetscCall(BJDOperatorApply(K->inverse, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDBlockCreateLike(y, &copy));
  PetscCall(BJDBlockCopy(x, copy));
  PetscCall(BJDOperatorApply(K->inverse, copy, y));
  PetscCall(BJDBlockDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerApply(BJDPreconditioner *K, BJDBlock x, BJDBlock y)
{
  const PetscBool inPlace = (PetscBool)(x.panels == y.panels && x.first == y.first);

  PetscFunctionBegin;
  if (!x.width || (inPlace && BJDPreconditionerIsIdentity(K))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPhaseBegin(x.space->context, BJD_PHASE_PRECONDITIONER));
  if (K->mask) PetscCall(BJDBlockMix(1, &(BJDBlockTerm){x, NULL}, K->mask, y, NULL));
  if (K->factor) PetscCall(BJDFactorSolve(K->factor, K->mask ? y : x, y));
  else if (K->inverse) PetscCall(ApplyInverse(K, x, y));
  else if (K->pc) PetscCall(ApplyPC(K, x, y));
  else PetscCall(BJDBlockMix(1, &(BJDBlockTerm){x, NULL}, K->weights, y, NULL));
  PetscCall(BJDPhaseEnd(x.space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *BJDPreconditionerName(const BJDPreconditioner *K)
{
  PCType type = PCNONE;

  if (K->factor) return K->factor->symmetric ? PCCHOLESKY : PCLU;
  if (K->weights) return PCJACOBI;
  return K->pc && PCGetType(K->pc, &type) ? "unknown" : type;
}
