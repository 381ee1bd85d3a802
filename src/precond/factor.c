#include "precond/factor.h"
#include "precond/fill.h"

static MatFactorType FactorType(const BJDFactor *factor)
{
  return factor->symmetric ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU;
}

static PetscErrorCode FactorSymbolic(BJDFactor *factor, Mat matrix)
{
  MatFactorInfo info;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 5;
  if (factor->symmetric)
    PetscCall(MatCholeskyFactorSymbolic(factor->factors, matrix, factor->ordering, &info));
  else
    PetscCall(
        MatLUFactorSymbolic(factor->factors, matrix, factor->ordering, factor->ordering, &info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorNumeric(BJDFactor *factor, Mat matrix, PetscBool *failed)
{
  MatFactorInfo info;
  MatFactorError error;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatFactorClearError(factor->factors));
  if (factor->symmetric) PetscCall(MatCholeskyFactorNumeric(factor->factors, matrix, &info));
  else PetscCall(MatLUFactorNumeric(factor->factors, matrix, &info));
  PetscCall(MatFactorGetError(factor->factors, &error));
  *failed = error != MAT_FACTOR_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if defined(PETSC_HAVE_MUMPS)
static PetscErrorCode AnalyzeDistributed(BJDFactor *factor, double *flops)
{
  PetscInt status, entries, megabytes;

  PetscFunctionBegin;
  PetscCall(MatGetFactor(factor->matrix, MATSOLVERMUMPS, FactorType(factor), &factor->factors));
  PetscCall(MatMumpsSetIcntl(factor->factors, 13, 1));  /* the inertia needs the root's pivots */
  PetscCall(MatMumpsSetIcntl(factor->factors, 14, 50)); /* percent of extra room for pivoting */
  PetscCall(MatMumpsSetIcntl(factor->factors, 20, 0));  /* gather right-hand sides on rank 0 */
  PetscCall(FactorSymbolic(factor, factor->matrix));
  PetscCall(MatMumpsGetInfog(factor->factors, 1, &status));
  PetscCall(MatMumpsGetInfog(factor->factors, 16, &megabytes));
  PetscCall(MatMumpsGetInfog(factor->factors, 20, &entries)); /* negative counts are millions */
  PetscCall(MatMumpsGetRinfog(factor->factors, 1, flops));
  factor->entries = entries < 0 ? -1e6 * (double)entries : (double)entries;
  factor->cost.bytes = status < 0 ? INFINITY : 1e6 * (double)megabytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeAgain(BJDFactor *factor, PetscBool relaxed)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&factor->factors));
  PetscCall(AnalyzeDistributed(factor, &(double){0}));
  if (relaxed) PetscCall(MatMumpsSetCntl(factor->factors, 1, relaxedPivots));
  factor->relaxed = relaxed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Delayed pivots can outgrow the estimated workspace. Near an eigenvalue with many local vectors,
   a flat band, each of them delays a pivot to the very end, and the factors become dense. After any
   failure PETSc factors again only from a new analysis. */
static PetscErrorCode ComputeDistributed(BJDFactor *factor, PetscBool *failed)
{
  PetscInt status, room;

  PetscFunctionBegin;
  if (factor->relaxed && !factor->mayRelax) PetscCall(AnalyzeAgain(factor, PETSC_FALSE));
  for (PetscInt attempt = 0; attempt < 5; attempt++) {
    if (factor->strict) PetscCall(MatMumpsSetCntl(factor->factors, 1, strictPivots));
    if (factor->strict) PetscCall(MatMumpsSetIcntl(factor->factors, 10, -2)); /* refinements */
    PetscCall(FactorNumeric(factor, factor->matrix, failed));
    PetscCall(MatMumpsGetInfog(factor->factors, 1, &status));
    if (status >= 0) break;
    const PetscBool cramped = status == -8 || status == -9 || status == -17 || status == -20;
    PetscCall(MatMumpsGetIcntl(factor->factors, 14, &room));
    PetscCall(AnalyzeAgain(factor, factor->mayRelax && cramped && attempt));
    PetscCall(MatMumpsSetIcntl(factor->factors, 14, cramped ? 3 * room : room));
    if (!cramped) break;
  }
  if (!*failed && factor->symmetric)
    PetscCall(MatMumpsGetInfog(factor->factors, 12, &factor->negatives));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

static PetscErrorCode Gather(BJDFactor *factor)
{
  BJDSpace *space = factor->space;
  IS all;

  PetscFunctionBegin;
  if (factor->gathered) PetscCall(MatDestroySubMatrices(1, &factor->gathered));
  PetscCall(
      ISCreateStride(PETSC_COMM_SELF, space->context->rank ? 0 : space->globalRows, 0, 1, &all));
  PetscCall(
      MatCreateSubMatrices(factor->matrix, 1, &all, &all, MAT_INITIAL_MATRIX, &factor->gathered));
  PetscCall(ISDestroy(&all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeGathered(BJDFactor *factor, double *flops)
{
  double counts[2] = {0, 0};

  PetscFunctionBegin;
  PetscCall(Gather(factor));
  if (factor->space->context->rank == 0)
    PetscCall(BJDOrderForFactor(*factor->gathered, &factor->ordering, &counts[0], &counts[1]));
  PetscCall(BJDReduce(factor->space->context, counts, 2, MPI_MAX));
  factor->entries = counts[0] * (factor->symmetric ? 1 : 2);
  factor->cost.bytes = 2 * factor->entries * (double)(sizeof(PetscScalar) + sizeof(PetscInt));
  *flops = counts[1] * (factor->symmetric ? 1 : 2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeGathered(BJDFactor *factor, PetscBool *failed)
{
  double negatives = -1;

  PetscFunctionBegin;
  PetscCall(Gather(factor));
  if (factor->space->context->rank == 0) {
    PetscCall(MatDestroy(&factor->factors));
    PetscCall(
        MatGetFactor(*factor->gathered, MATSOLVERPETSC, FactorType(factor), &factor->factors));
    PetscCall(FactorSymbolic(factor, *factor->gathered));
    PetscCall(FactorNumeric(factor, *factor->gathered, failed));
    if (!*failed && factor->symmetric) {
      PetscCall(MatGetInertia(factor->factors, &factor->negatives, NULL, NULL));
      negatives = (double)factor->negatives;
    }
  }
  PetscCall(BJDReduce(factor->space->context, &negatives, 1, MPI_MAX));
  factor->negatives = (PetscInt)negatives;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In place on the column-major host array of a distributed block. */
static PetscErrorCode SolveGathered(BJDFactor *factor, PetscInt width, PetscScalar *columns)
{
  BJDSpace *space = factor->space;
  const PetscInt *ranges;
  PetscMPIInt *counts, *offsets;
  PetscScalar *array;
  Vec b, x;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRanges(factor->matrix, &ranges));
  PetscCall(PetscMalloc2(space->context->ranks, &counts, space->context->ranks, &offsets));
  for (PetscMPIInt r = 0; r < space->context->ranks; r++) {
    offsets[r] = (PetscMPIInt)ranges[r];
    counts[r] = (PetscMPIInt)(ranges[r + 1] - ranges[r]);
  }
  PetscCall(MatCreateVecs(*factor->gathered, &x, &b));
  for (PetscInt j = 0; j < width; j++, columns += space->rows) {
    PetscCall(VecGetArray(b, &array));
    PetscCallMPI(MPI_Gatherv(columns, counts[space->context->rank], MPIU_SCALAR, array, counts,
                             offsets, MPIU_SCALAR, 0, space->context->comm));
    PetscCall(VecRestoreArray(b, &array));
    if (space->context->rank == 0) PetscCall(MatSolve(factor->factors, b, x));
    PetscCall(VecGetArray(x, &array));
    PetscCallMPI(MPI_Scatterv(array, counts, offsets, MPIU_SCALAR, columns,
                              counts[space->context->rank], MPIU_SCALAR, 0, space->context->comm));
    PetscCall(VecRestoreArray(x, &array));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(PetscFree2(counts, offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorAnalyze(BJDSpace *space, Mat matrix, PetscBool symmetric,
                                BJDFactor **created)
{
  BJDFactor *factor;
  double flops = 0;
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(PetscNew(&factor));
  *created = factor;
  *factor = (BJDFactor){.space = space, .matrix = matrix, .symmetric = symmetric};
  if (factor->symmetric) PetscCall(MatSetOption(matrix, MAT_SYMMETRIC, PETSC_TRUE));
#if defined(PETSC_HAVE_MUMPS)
  /* Complex MUMPS counts no negative pivots. */
  if (!symmetric || BJD_PARTS == 1)
    PetscCall(
        MatGetFactorAvailable(matrix, MATSOLVERMUMPS, FactorType(factor), &factor->distributed));
  if (factor->distributed) PetscCall(AnalyzeDistributed(factor, &flops));
#endif
  if (!factor->distributed) PetscCall(AnalyzeGathered(factor, &flops));

  const double rows = (double)space->globalRows, parts = BJD_PARTS;
  const double cores = factor->distributed ? pow(space->context->totalThreads, factorScaling) : 1;
  const double rate = factor->distributed ? supernodalFlops : scalarFlops;
  factor->cost.seconds =
      factorSeconds[0] + (parts * parts * flops / rate + factorSeconds[1] * factor->entries +
                          factorSeconds[2] * rows) /
                             cores;
  factor->cost.columnSeconds =
      solveSeconds[0] +
      (solveSeconds[1] * parts * factor->entries + solveSeconds[2] * rows) / cores;
  PetscCall(MatGetInfo(matrix, MAT_GLOBAL_SUM, &info));
  factor->nonzeros = info.nz_used;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorRenew(BJDFactor *factor, BJDSpace *space, Mat *values)
{
  factor->space = space;
  factor->sound = PETSC_FALSE;
  PetscCall(MatCopy(*values, factor->matrix, SAME_NONZERO_PATTERN));
  return MatDestroy(values);
}

static PetscErrorCode Solve(void *data, BJDBlock x, BJDBlock y)
{
  BJDFactor *factor = data;
  BJDBridge *bridge = &factor->bridge;

  PetscFunctionBegin;
  PetscCall(BJDBridgeSend(bridge, factor->matrix, x));
  if (!bridge->out) PetscCall(MatDuplicate(bridge->in, MAT_DO_NOT_COPY_VALUES, &bridge->out));
  if (factor->distributed) {
    PetscCall(MatMatSolve(factor->factors, bridge->in, bridge->out));
  } else {
    PetscScalar *columns;
    PetscCall(MatCopy(bridge->in, bridge->out, SAME_NONZERO_PATTERN));
    PetscCall(MatDenseGetArray(bridge->out, &columns));
    PetscCall(SolveGathered(factor, x.width, columns));
    PetscCall(MatDenseRestoreArray(bridge->out, &columns));
  }
  PetscCall(BJDBridgeReceive(bridge, y));
  factor->space->context->account.work += factor->cost.columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for a random right-hand side, and measures the backward error. Near an eigenvalue that
   solution is huge and hides what small pivots have done, so relaxed factors get a random solution.
 */
static PetscErrorCode TestSolve(BJDFactor *factor)
{
  PetscReal norm, given, solution, residual;
  BJDBlock block;
  Vec x, b, product;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(factor->matrix, &x, &b));
  PetscCall(VecDuplicate(b, &product));
  PetscCall(BJDBlockCreate(factor->space, 1, PETSC_FALSE, &block));
  PetscCall(BJDBlockRandom(block));
  PetscCall(BJDBlockToVec(block, factor->relaxed ? x : b));
  if (factor->relaxed) PetscCall(MatMult(factor->matrix, x, b));
  if (factor->relaxed) PetscCall(BJDBlockFromVec(b, block));
  PetscCall(Solve(factor, block, block));
  PetscCall(BJDBlockToVec(block, x));
  PetscCall(MatMult(factor->matrix, x, product));
  PetscCall(VecAXPY(product, -1, b));
  PetscCall(MatNorm(factor->matrix, NORM_INFINITY, &norm));
  PetscCall(VecNorm(b, NORM_2, &given));
  PetscCall(VecNorm(x, NORM_2, &solution));
  PetscCall(VecNorm(product, NORM_2, &residual));
  factor->amplification = solution / given;
  factor->backwardError = residual / solution;
  factor->sound =
      solution < 1e140 && residual <= (factor->relaxed ? relaxedSolve * given
                                                       : stableSolve * (norm * solution + given));
  PetscCall(BJDBlockDestroy(&block));
  PetscCall(VecDestroy(&product));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorCompute(BJDFactor *factor)
{
  BJDSpace *space = factor->space;
  PetscBool failed = PETSC_FALSE;

  PetscFunctionBegin;
  factor->computed = PETSC_TRUE;
  factor->sound = PETSC_FALSE;
  factor->negatives = -1;
  const int threads = BJDSetBlasThreads(space->context->threads);
#if defined(PETSC_HAVE_MUMPS)
  if (factor->distributed) PetscCall(ComputeDistributed(factor, &failed));
#endif
  if (!factor->distributed) PetscCall(ComputeGathered(factor, &failed));
  BJDSetBlasThreads(threads);
  PetscCall(BJDAny(space->context, &failed));
  if (!failed) PetscCall(TestSolve(factor));
  space->context->account.work += factor->cost.seconds;
  if (factor->relaxed && !factor->sound) {
    factor->mayRelax = PETSC_FALSE;
    PetscCall(BJDFactorCompute(factor));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetFactor(BJDPreconditioner *K, BJDFactor *factor,
                                          PetscBool definite)
{
  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(K));
  *K = (BJDPreconditioner){.apply = Solve, .data = factor};
  K->traits = (BJDPreconditionerTraits){.name = factor->symmetric ? PCCHOLESKY : PCLU,
                                        .quality = BJD_PC_EXACT,
                                        .definite = definite,
                                        .columnSeconds = factor->cost.columnSeconds};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorDestroy(BJDFactor **destroyed)
{
  BJDFactor *factor = *destroyed;

  PetscFunctionBegin;
  if (!factor) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBridgeReset(&factor->bridge));
  PetscCall(MatDestroy(&factor->factors));
  if (factor->gathered) PetscCall(MatDestroySubMatrices(1, &factor->gathered));
  PetscCall(ISDestroy(&factor->ordering));
  PetscCall(MatDestroy(&factor->matrix));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
