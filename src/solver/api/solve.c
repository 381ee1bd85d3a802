/* BJDSolve(): hands the object's problem to a query. */
#include "block/fingerprint.h"
#include "solver/api/bjdimpl.h"

#include <fenv.h>

static PetscBool IsLate(BJD bjd)
{
  return bjd->settings.maxSeconds > 0 && MPI_Wtime() - bjd->startTime >= bjd->settings.maxSeconds;
}

static PetscBool IsDue(void *bjd)
{
  BJDBeat(bjd);
  return ((BJD)bjd)->interrupted || IsLate(bjd);
}

static PetscErrorCode CheckLimits(void *object, BJDConvergedReason *reason)
{
  const BJD bjd = object;
  const BJDSettings *settings = &bjd->settings;
  double flags[2] = {bjd->interrupted, IsLate(bjd)};

  PetscFunctionBegin;
  BJDBeat(bjd);
  PetscCall(BJDReduce(bjd->context, flags, 2, MPI_MAX));
  if (settings->maxIterations && BJDQueryOwnIterations(&bjd->query) >= settings->maxIterations)
    *reason = BJD_DIVERGED_ITS;
  if (!*reason && bjd->workLimit > 0 && bjd->context->account.work > bjd->workLimit)
    *reason = BJD_DIVERGED_STAGNATION;
  if (flags[1] > 0) *reason = BJD_DIVERGED_TIME;
  if (flags[0] > 0) *reason = BJD_DIVERGED_INTERRUPTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Given vectors may stem from a solve with the same seed. The random vector that one came from has
   no share of the other copies of its value, and a probe that drew it again would overlook those.
 */
static PetscErrorCode Seed(BJD bjd, BJDVectorList initial)
{
  const BJDVectorList lists[] = {initial, bjd->deflation};
  uint64_t seed = (uint64_t)bjd->settings.seed;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(lists); k++)
    for (PetscInt j = 0; j < lists[k].count; j++)
      PetscCall(BJDVecChecksum(lists[k].vectors[j], &seed));
  bjd->context->seed = (uint32_t)seed;
  bjd->context->stream = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJD bjd)
{
  BJDSettings *settings = &bjd->settings;
  BJDVectorList initial;

  PetscFunctionBegin;
  PetscCall(BJDInterpretPC(bjd));
  BJDOperatorWant(bjd->operatorA, settings->storage);
  BJDOperatorWant(bjd->B ? bjd->operatorB : NULL, settings->storage);
  PetscCall(BJDShiftedBegin(&bjd->kept.shifted, bjd->space, settings->maxGigabytes));
  PetscCall(BJDChooseInitial(bjd, &initial));
  PetscCall(Seed(bjd, initial));
  bjd->asked = *settings;
  const BJDTask task = {.settings = settings,
                        .A = bjd->operatorA,
                        .B = bjd->operatorB,
                        .userA = bjd->A,
                        .shifted = &bjd->kept.shifted,
                        .initial = initial,
                        .deflation = bjd->deflation,
                        .callbacks = {BJDCallMonitors, CheckLimits, IsDue, bjd},
                        .C = bjd->C,
                        .quadratic = &bjd->quadratic,
                        .rectangular = &bjd->rectangular};
  if (bjd->turnedA) PetscCall(BJDSolveTurned(bjd, &task));
  else if (BJDOperatorIsArray(task.A) && !settings->svd) PetscCall(BJDSolveArray(bjd, &task));
  else PetscCall(BJDQueryAnswer(&bjd->query, &task));
  PetscCall(BJDWarnOfUnmovedRows(bjd));
  if (*bjd->context->gpuObstacle)
    PetscCall(BJDNote(&bjd->query.resources.warnings, "The CPU was used instead of the GPU: %s.",
                      bjd->context->gpuObstacle));
  PetscCall(BJDUpdateSummary(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A caller who is told that the solve is worth resuming would rely on its checkpoint. */
static PetscErrorCode RequireAllWritten(BJD bjd)
{
  const MPI_Comm comm = bjd->context->comm;
  const BJDFile *saved = &bjd->query.resources.checkpoint.outcome;
  const BJDConvergedReason reason = bjd->query.outcome.reason;

  PetscFunctionBegin;
  PetscCheck(!saved->error || !BJDStoppedEarly(reason), comm, PETSC_ERR_FILE_WRITE,
             "The solve was stopped, but its checkpoint %s could not be written: %s",
             bjd->settings.checkpoint, saved->cause);
  PetscCallMPI(MPI_Bcast(bjd->viewerFailure, sizeof bjd->viewerFailure, MPI_CHAR, 0, comm));
  PetscCheck(!*bjd->viewerFailure, comm, PETSC_ERR_FILE_WRITE, "%s", bjd->viewerFailure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Before any long work. The query checks again, with the rows that it has set aside. */
static PetscErrorCode CheckCount(BJD bjd)
{
  const BJDSettings *settings = &bjd->settings;
  PetscInt rows = PETSC_MAX_INT, columns = PETSC_MAX_INT;

  PetscFunctionBegin;
  if (bjd->A && !bjd->C && !settings->densityBins && !settings->hasInterval)
    PetscCall(MatGetSize(bjd->A, &rows, &columns));
  rows = PetscMin(rows, columns);
  PetscCheck(settings->nev <= rows, PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_nev is %" PetscInt_FMT ", but the problem has only %" PetscInt_FMT " %s",
             settings->nev, rows, settings->svd ? "singular values" : "eigenvalues");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAndView(BJD bjd)
{
  PetscFunctionBegin;
  PetscCall(BJDCheckInterval(bjd));
  PetscCall(CheckCount(bjd));
  PetscCall(BJDCheckShapes(bjd, bjd->A, NULL, bjd->C));
  bjd->startTime = bjd->lastHeard = MPI_Wtime();
  *bjd->viewerFailure = '\0';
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
    bjd->query.outcome.reason = BJD_CONVERGED_ITERATING;
    bjd->isSetUp = PETSC_FALSE;
  }
  PetscCall(PetscLogEventEnd(BJD_Solve, bjd, 0, 0, 0));
  PetscCall(error);
  PetscCall(BJDViewIfAsked(bjd));
  PetscCall(RequireAllWritten(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solver computes with infinities and tests for NaN, which must not trap or raise flags. */
PetscErrorCode BJDSolve(BJD bjd)
{
  fenv_t callers;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  const int failed = feholdexcept(&callers);
  const PetscErrorCode error = SolveAndView(bjd);
  if (!failed) (void)fesetenv(&callers); /* it takes what the former call has stored */
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
