/* BJDSolve(): hands the object's problem to a driver. */
#include "solver/api/bjdimpl.h"

static PetscErrorCode CheckLimits(void *object, BJDConvergedReason *reason)
{
  const BJD bjd = object;
  const BJDSettings *settings = &bjd->settings;
  double flags[2] = {bjd->interrupted, settings->maxSeconds > 0 &&
                                           MPI_Wtime() - bjd->startTime >= settings->maxSeconds};

  PetscFunctionBegin;
  PetscCall(BJDReduce(bjd->context, flags, 2, MPI_MAX));
  if (settings->maxIterations &&
      bjd->driver.search.ritz.iteration - bjd->driver.checkpoint.resumedAt >=
          settings->maxIterations)
    *reason = BJD_DIVERGED_ITS;
  if (flags[1] > 0) *reason = BJD_DIVERGED_TIME;
  if (flags[0] > 0) *reason = BJD_DIVERGED_INTERRUPTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJD bjd)
{
  BJDSettings *settings = &bjd->settings;

  PetscFunctionBegin;
  settings->pcType = NULL;
  if (settings->pc) PetscCall(PCGetType(settings->pc, &settings->pcType));
  bjd->context->seed = (uint32_t)settings->seed;
  bjd->context->stream = 0;
  bjd->operatorA->wanted = settings->storage;
  if (bjd->B) bjd->operatorB->wanted = settings->storage;
  PetscCall(BJDShiftedBegin(&bjd->shifted, bjd->space, settings->maxGigabytes));
  PetscCall(BJDDriverSolve(&bjd->driver, &(BJDTask){settings, bjd->operatorA, bjd->operatorB,
                                                    &bjd->shifted, bjd->initial, bjd->deflation,
                                                    BJDCallMonitors, CheckLimits, bjd}));
  PetscCall(BJDWarnOfFixedRows(bjd));
  PetscCall(BJDUpdateSummary(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolve(BJD bjd)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  bjd->startTime = MPI_Wtime();
  PetscCall(PetscLogEventBegin(BJD_Solve, bjd, 0, 0, 0));
  PetscCall(BJDSetUp(bjd));
  PetscCall(BJDForgetSolve(bjd));
  PetscCall(BJDDistribute(bjd));
  PetscCall(BJDAccountReset(bjd->context));
  bjd->context->account.seconds[BJD_PHASE_SETUP] = MPI_Wtime() - bjd->startTime;
  const int threads = BJDQuietBlasThreads(bjd->context);
  const PetscErrorCode error = Solve(bjd);
  BJDSetBlasThreads(threads);
  bjd->interrupted = 0;
  PetscCall(BJDVectorListSet(&bjd->initial, 0, NULL));
  PetscCall(BJDVectorListSet(&bjd->deflation, 0, NULL));
  if (error) {
    bjd->driver.reason = BJD_CONVERGED_ITERATING;
    bjd->isSetUp = PETSC_FALSE;
  }
  PetscCall(PetscLogEventEnd(BJD_Solve, bjd, 0, 0, 0));
  PetscCall(error);
  PetscCall(PetscObjectViewFromOptions((PetscObject)bjd, NULL, "-bjd_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
