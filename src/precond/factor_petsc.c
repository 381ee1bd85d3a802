/* MUMPS through PETSc, for a complex L U and where it is not linked directly. */
#include "base/process_state.h"
#include "precond/factor_method.h"

#if defined(PETSC_HAVE_MUMPS)

typedef struct {
  Mat factors;

  BJDBridge bridge;
} Package;

static MatFactorType FactorType(const BJDFactor *factor)
{
  return factor->symmetric ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU;
}

static PetscErrorCode FactorSymbolic(BJDFactor *factor)
{
  Package *own = factor->data;
  BJDProcessState state;
  MatFactorInfo info;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  BJDProcessStateSave(&state);
  const PetscErrorCode error =
      factor->symmetric ? MatCholeskyFactorSymbolic(own->factors, factor->matrix, NULL, &info)
                        : MatLUFactorSymbolic(own->factors, factor->matrix, NULL, NULL, &info);
  BJDProcessStateRestore(&state);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorNumeric(BJDFactor *factor, PetscBool *failed)
{
  Package *own = factor->data;
  MatFactorInfo info;
  MatFactorError error;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatFactorClearError(own->factors));
  if (factor->symmetric) PetscCall(MatCholeskyFactorNumeric(own->factors, factor->matrix, &info));
  else PetscCall(MatLUFactorNumeric(own->factors, factor->matrix, &info));
  PetscCall(MatFactorGetError(own->factors, &error));
  *failed = error != MAT_FACTOR_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void SetCost(BJDFactor *factor, double arithmetic, double entries)
{
  const BJDContext *context = factor->space->context;
  const double ranks = context->ranks;

  factor->cost =
      BJDPivotedCost(BJD_PARTS * BJD_PARTS * arithmetic, BJD_PARTS * entries,
                     (double)factor->space->globalRows, ranks, context->totalThreads / ranks);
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

  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  Package *own = factor->data;
  BJDBridge *bridge = &own->bridge;

  PetscFunctionBegin;
  for (PetscInt j = 0, end; j < x.width; j = end) {
    end = j + PetscMin(x.width - j, BJDBridgeWidth(x.space));
    PetscCall(BJDBridgeSend(bridge, factor->matrix, BJDColumns(x, j, end)));
    if (!bridge->out) PetscCall(MatDuplicate(bridge->in, MAT_DO_NOT_COPY_VALUES, &bridge->out));
    PetscCall(MatMatSolve(own->factors, bridge->in, bridge->out));
    PetscCall(BJDBridgeReceive(bridge, BJDColumns(y, j, end)));
  }
  factor->space->context->account.work += factor->cost.columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeDistributed(BJDFactor *factor)
{
  Package *own = factor->data;
  PetscInt status, entries, megabytes;
  PetscReal flops;

  PetscFunctionBegin;
  PetscCall(MatGetFactor(factor->matrix, MATSOLVERMUMPS, FactorType(factor), &own->factors));
  PetscCall(MatMumpsSetIcntl(own->factors, 13, 1)); /* the inertia needs the root's pivots */
  PetscCall(MatMumpsSetIcntl(own->factors, 14, FIRST_ROOM));
  PetscCall(MatMumpsSetIcntl(own->factors, 20, 0)); /* gather right-hand sides on rank 0 */
  PetscCall(FactorSymbolic(factor));
  PetscCall(MatMumpsGetInfog(own->factors, 1, &status));
  PetscCall(MatMumpsGetInfog(own->factors, 16, &megabytes));
  PetscCall(MatMumpsGetInfog(own->factors, 20, &entries)); /* negative counts are millions */
  PetscCall(MatMumpsGetRinfog(own->factors, 1, &flops));
  SetCost(factor, flops / supernodalFlops, entries < 0 ? -1e6 * (double)entries : (double)entries);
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
    PetscCall(FactorNumeric(factor, failed));
    PetscCall(MatMumpsGetInfog(own->factors, 1, &status));
    if (status >= 0) break;
    const PetscBool cramped = BJDMumpsIsCramped(status), relaxed = factor->relaxed;
    PetscCall(MatMumpsGetIcntl(own->factors, 14, &room));
    const PetscInt more = cramped ? BJDMumpsMoreRoom(factor, room) : room;
    factor->lacksMemory = BJDMumpsLacksMemory(status) || (cramped && more == room);
    PetscCall(AnalyzeAgain(factor, factor->mayRelax && cramped && attempt));
    PetscCall(MatMumpsSetIcntl(own->factors, 14, more));
    if (!cramped || (more == room && (!factor->mayRelax || relaxed))) break;
  }
  if (!*failed) factor->lacksMemory = PETSC_FALSE;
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
