/* Factorizations through PETSc: MUMPS's, and PETSc's own on rank 0, which does not pivot. */
#include "precond/factor_method.h"
#include "precond/fill.h"

typedef struct {
  Mat factors;
  Mat *gathered; /* NULL with MUMPS */
  IS ordering;
  BJDBridge bridge;
} Package;

static MatFactorType FactorType(const BJDFactor *factor)
{
  return factor->symmetric ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU;
}

static PetscErrorCode FactorSymbolic(BJDFactor *factor, Mat matrix)
{
  Package *own = factor->data;
  MatFactorInfo info;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 5;
  if (factor->symmetric)
    PetscCall(MatCholeskyFactorSymbolic(own->factors, matrix, own->ordering, &info));
  else PetscCall(MatLUFactorSymbolic(own->factors, matrix, own->ordering, own->ordering, &info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorNumeric(BJDFactor *factor, Mat matrix, PetscBool *failed)
{
  Package *own = factor->data;
  MatFactorInfo info;
  MatFactorError error;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatFactorClearError(own->factors));
  if (factor->symmetric) PetscCall(MatCholeskyFactorNumeric(own->factors, matrix, &info));
  else PetscCall(MatLUFactorNumeric(own->factors, matrix, &info));
  PetscCall(MatFactorGetError(own->factors, &error));
  *failed = error != MAT_FACTOR_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void SetCost(BJDFactor *factor, double arithmetic, double entries, PetscBool parallel)
{
  const BJDContext *context = factor->space->context;
  const double ranks = context->ranks;

  factor->cost = BJDPivotedCost(BJD_PARTS * BJD_PARTS * arithmetic, BJD_PARTS * entries,
                                (double)factor->space->globalRows, parallel ? ranks : 1,
                                parallel ? context->totalThreads / ranks : 1);
}

static PetscErrorCode Create(BJDFactor *factor)
{
  Package *own;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  factor->data = own;
  if (factor->symmetric) PetscCall(MatSetOption(factor->matrix, MAT_SYMMETRIC, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDFactor *factor)
{
  Package *own = factor->data;

  PetscFunctionBegin;
  PetscCall(BJDBridgeReset(&own->bridge));
  PetscCall(MatDestroy(&own->factors));
  if (own->gathered) PetscCall(MatDestroySubMatrices(1, &own->gathered));
  PetscCall(ISDestroy(&own->ordering));
  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(BJDFactor *factor)
{
  Package *own = factor->data;
  BJDSpace *space = factor->space;
  IS all;

  PetscFunctionBegin;
  if (own->gathered) PetscCall(MatDestroySubMatrices(1, &own->gathered));
  PetscCall(
      ISCreateStride(PETSC_COMM_SELF, space->context->rank ? 0 : space->globalRows, 0, 1, &all));
  PetscCall(
      MatCreateSubMatrices(factor->matrix, 1, &all, &all, MAT_INITIAL_MATRIX, &own->gathered));
  PetscCall(ISDestroy(&all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeGathered(BJDFactor *factor, PetscBool *accepted)
{
  double counts[2] = {0, 0};

  PetscFunctionBegin;
  *accepted = PETSC_TRUE;
  PetscCall(Create(factor));
  Package *own = factor->data;
  PetscCall(Gather(factor));
  if (factor->space->context->rank == 0)
    PetscCall(BJDOrderForFactor(*own->gathered, &own->ordering, &counts[0], &counts[1]));
  PetscCall(BJDReduce(factor->space->context, counts, 2, MPI_MAX));
  const double triangles = factor->symmetric ? 1 : 2, entries = triangles * counts[0];
  SetCost(factor, triangles * counts[1] / scalarFlops, entries, PETSC_FALSE);
  factor->cost.bytes = 2 * entries * (double)(sizeof(PetscScalar) + sizeof(PetscInt));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeGathered(BJDFactor *factor, PetscBool *failed)
{
  Package *own = factor->data;
  double negatives = -1;

  PetscFunctionBegin;
  PetscCall(Gather(factor));
  if (factor->space->context->rank == 0) {
    PetscCall(MatDestroy(&own->factors));
    PetscCall(MatGetFactor(*own->gathered, MATSOLVERPETSC, FactorType(factor), &own->factors));
    PetscCall(FactorSymbolic(factor, *own->gathered));
    PetscCall(FactorNumeric(factor, *own->gathered, failed));
    if (!*failed && factor->symmetric) {
      PetscCall(MatGetInertia(own->factors, &factor->negatives, NULL, NULL));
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
  Package *own = factor->data;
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
  PetscCall(MatCreateVecs(*own->gathered, &x, &b));
  for (PetscInt j = 0; j < width; j++, columns += space->rows) {
    PetscCall(VecGetArray(b, &array));
    PetscCallMPI(MPI_Gatherv(columns, counts[space->context->rank], MPIU_SCALAR, array, counts,
                             offsets, MPIU_SCALAR, 0, space->context->comm));
    PetscCall(VecRestoreArray(b, &array));
    if (space->context->rank == 0) PetscCall(MatSolve(own->factors, b, x));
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

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  Package *own = factor->data;
  BJDBridge *bridge = &own->bridge;

  PetscFunctionBegin;
  PetscCall(BJDBridgeSend(bridge, factor->matrix, x));
  if (!bridge->out) PetscCall(MatDuplicate(bridge->in, MAT_DO_NOT_COPY_VALUES, &bridge->out));
  if (own->gathered) {
    PetscScalar *columns;
    PetscCall(MatCopy(bridge->in, bridge->out, SAME_NONZERO_PATTERN));
    PetscCall(MatDenseGetArray(bridge->out, &columns));
    PetscCall(SolveGathered(factor, x.width, columns));
    PetscCall(MatDenseRestoreArray(bridge->out, &columns));
  } else {
    PetscCall(MatMatSolve(own->factors, bridge->in, bridge->out));
  }
  PetscCall(BJDBridgeReceive(bridge, y));
  factor->space->context->account.work += factor->cost.columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDFactorMethod BJDFactorGathered = {
    .analyze = AnalyzeGathered, .compute = ComputeGathered, .solve = Solve, .destroy = Destroy};

#if defined(PETSC_HAVE_MUMPS)
static PetscErrorCode AnalyzeDistributed(BJDFactor *factor)
{
  Package *own = factor->data;
  PetscInt status, entries, megabytes;
  PetscReal flops;

  PetscFunctionBegin;
  PetscCall(MatGetFactor(factor->matrix, MATSOLVERMUMPS, FactorType(factor), &own->factors));
  PetscCall(MatMumpsSetIcntl(own->factors, 13, 1));  /* the inertia needs the root's pivots */
  PetscCall(MatMumpsSetIcntl(own->factors, 14, 50)); /* percent of extra room for pivoting */
  PetscCall(MatMumpsSetIcntl(own->factors, 20, 0));  /* gather right-hand sides on rank 0 */
  PetscCall(FactorSymbolic(factor, factor->matrix));
  PetscCall(MatMumpsGetInfog(own->factors, 1, &status));
  PetscCall(MatMumpsGetInfog(own->factors, 16, &megabytes));
  PetscCall(MatMumpsGetInfog(own->factors, 20, &entries)); /* negative counts are millions */
  PetscCall(MatMumpsGetRinfog(own->factors, 1, &flops));
  SetCost(factor, flops / supernodalFlops, entries < 0 ? -1e6 * (double)entries : (double)entries,
          PETSC_TRUE);
  factor->cost.bytes = status < 0 ? INFINITY : 1e6 * (double)megabytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeAgain(BJDFactor *factor, PetscBool relaxed)
{
  Package *own = factor->data;
  PetscFunctionBegin;
  PetscCall(MatDestroy(&own->factors));
  PetscCall(AnalyzeDistributed(factor));
  if (relaxed) PetscCall(MatMumpsSetCntl(own->factors, 1, relaxedPivots));
  factor->relaxed = relaxed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Delayed pivots can outgrow the estimated workspace. Near an eigenvalue with many local vectors,
   a flat band, each of them delays a pivot to the very end, and the factors become dense. After any
   failure PETSc factors again only from a new analysis. */
static PetscErrorCode ComputeDistributed(BJDFactor *factor, PetscBool *failed)
{
  Package *own = factor->data;
  PetscInt status, room;

  PetscFunctionBegin;
  if (factor->relaxed && !factor->mayRelax) PetscCall(AnalyzeAgain(factor, PETSC_FALSE));
  for (PetscInt attempt = 0; attempt < WORKSPACE_TRIES; attempt++) {
    if (factor->strict) PetscCall(MatMumpsSetCntl(own->factors, 1, strictPivots));
    if (factor->strict) PetscCall(MatMumpsSetIcntl(own->factors, 10, -2)); /* refinements */
    PetscCall(FactorNumeric(factor, factor->matrix, failed));
    PetscCall(MatMumpsGetInfog(own->factors, 1, &status));
    if (status >= 0) break;
    const PetscBool cramped = status == -8 || status == -9 || status == -17 || status == -20;
    PetscCall(MatMumpsGetIcntl(own->factors, 14, &room));
    PetscCall(AnalyzeAgain(factor, factor->mayRelax && cramped && attempt));
    PetscCall(MatMumpsSetIcntl(own->factors, 14, cramped ? 3 * room : room));
    if (!cramped) break;
  }
  if (!*failed && factor->symmetric)
    PetscCall(MatMumpsGetInfog(own->factors, 12, &factor->negatives));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeByMumps(BJDFactor *factor, PetscBool *accepted)
{
  PetscFunctionBegin;
  *accepted = PETSC_FALSE;
  /* Complex MUMPS counts no negative pivots. */
  if (!factor->symmetric || BJD_PARTS == 1)
    PetscCall(MatGetFactorAvailable(factor->matrix, MATSOLVERMUMPS, FactorType(factor), accepted));
  if (!*accepted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Create(factor));
  PetscCall(AnalyzeDistributed(factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDFactorMethod BJDFactorPetscMumps = {
    .analyze = AnalyzeByMumps, .compute = ComputeDistributed, .solve = Solve, .destroy = Destroy};
#endif
