/* The outer loop of block Jacobi-Davidson, and how it ends. */
#include "solver/object.h"

enum { MAX_REPAIRS = 4, MAX_FRUITLESS_PROBES = 5 };

/* What the end of a solve remembers from one attempt to the next. */
typedef struct {
  PetscInt repairs, fruitlessProbes, lockedAtVerify;
  PetscBool verified;
} Ending;

static PetscErrorCode CheckLimits(BJD bjd)
{
  const BJDSettings *settings = &bjd->settings;
  double flags[2] = {bjd->interrupted, settings->maxSeconds > 0 &&
                                           MPI_Wtime() - bjd->startTime >= settings->maxSeconds};

  PetscFunctionBegin;
  PetscCall(BJDReduce(bjd->context, flags, 2, MPI_MAX));
  if (settings->maxIterations &&
      bjd->search.iteration - bjd->checkpoint.resumedAt >= settings->maxIterations)
    bjd->reason = BJD_DIVERGED_ITS;
  if (flags[1] > 0) bjd->reason = BJD_DIVERGED_TIME;
  if (flags[0] > 0) bjd->reason = BJD_DIVERGED_INTERRUPTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sends the search back to the probe if the inertia shows a missed eigenvalue. */
static PetscErrorCode Verify(BJD bjd, Ending *ending)
{
  BJDSearch *search = &bjd->search;
  PetscInt missing;

  PetscFunctionBegin;
  PetscCall(BJDSearchVerify(search, bjd->policy.memory, &missing));
  ending->verified = (PetscBool)(missing <= 0);
  if (missing == 0) bjd->completeness = "proved";
  if (missing <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  bjd->completeness = NULL;
  search->probe = BJD_PROBE_WAITING;
  search->missing = missing;
  search->problem.atSecondEnd = PETSC_FALSE;
  if (search->locked == ending->lockedAtVerify &&
      ++ending->fruitlessProbes >= MAX_FRUITLESS_PROBES) {
    PetscCall(BJDNote(&search->warnings,
                      "The inertia shows %" PetscInt_FMT " wanted eigenvalues that were not found.",
                      missing));
    bjd->reason = BJD_DIVERGED_STAGNATION;
  }
  ending->lockedAtVerify = search->locked;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The other end is searched as a probe, in which better values displace the locked ones. */
static PetscErrorCode TurnToOtherEnd(BJD bjd, PetscBool *resumed)
{
  BJDSearch *search = &bjd->search;
  BJDProblem *problem = &search->problem;

  PetscFunctionBegin;
  problem->atSecondEnd = PETSC_TRUE;
  problem->which = problem->which == BJD_SMALLEST_REAL ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
  search->probe = BJD_PROBE_WAITING;
  *resumed = BJDSearchSpansAll(search);
  search->ritz = search->window = 0;
  if (*resumed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPolicyReset(&bjd->policy));
  PetscCall(BJDPolicyStart(&bjd->policy, search, &bjd->settings));
  PetscCall(BJDSearchProbe(search, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All wanted pairs are locked. Ends the solve if none is missing and all pass the final test.
 *resumed says that the active space was replaced, and needs no expansion. */
static PetscErrorCode TryToEnd(BJD bjd, Ending *ending, PetscBool *resumed)
{
  BJDSearch *search = &bjd->search;

  PetscFunctionBegin;
  PetscCall(BJDPolicyLeavePole(&bjd->policy));
  PetscCall(BJDSearchProbe(search, resumed));
  if (search->probe != BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  if (search->problem.bothEnds && !search->problem.atSecondEnd) {
    PetscCall(TurnToOtherEnd(bjd, resumed));
    if (search->probe != BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!bjd->completeness && !search->probeStalled && !search->probeIsLocal)
    bjd->completeness = "probed";
  if (bjd->settings.verify && !ending->verified) PetscCall(Verify(bjd, ending));
  if (search->probe != BJD_PROBE_PASSED) {
    if (!bjd->reason) PetscCall(BJDSearchProbe(search, resumed));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDResultCompute(search, &bjd->result));
  if (bjd->result.converged) {
    bjd->reason = BJD_CONVERGED_TOL;
  } else if (bjd->result.improvable < 0 || ending->repairs++ == MAX_REPAIRS) {
    bjd->reason = bjd->result.improvable < 0 ? BJD_DIVERGED_ROUNDING : BJD_DIVERGED_STAGNATION;
  } else {
    search->strictness /= 5;
    search->keepAll = *resumed = PETSC_TRUE;
    PetscCall(BJDSearchRefresh(search, bjd->result.improvable));
    PetscCall(BJDResultReset(&bjd->result));
    BJDProgressRestart(&bjd->policy.progress, search);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The policy has nothing left to try. A probe that stalls has found no sign of a missed value. */
static PetscErrorCode GiveUp(BJD bjd, Ending *ending, PetscBool *resumed)
{
  BJDSearch *search = &bjd->search;

  PetscFunctionBegin;
  if (search->pending) {
    bjd->reason = BJD_DIVERGED_STAGNATION;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  search->probe = BJD_PROBE_PASSED;
  search->probeStalled = PETSC_TRUE;
  PetscCall(TryToEnd(bjd, ending, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(BJD bjd)
{
  BJDSearch *search = &bjd->search;
  Ending ending = {0};

  PetscFunctionBegin;
  while (!bjd->reason) {
    PetscBool resumed = PETSC_FALSE, stagnated = PETSC_FALSE;
    PetscCall(BJDArenaRewind(&search->space->context->arena, NULL));
    search->iteration++;
    PetscCall(BJDSearchExtract(search)); /* Rayleigh-Ritz and restart */
    PetscCall(BJDSearchLock(search));    /* residuals, and the convergence test */
    PetscCall(BJDCallMonitors(bjd));
    if (!search->pending) PetscCall(TryToEnd(bjd, &ending, &resumed));
    if (!bjd->reason) PetscCall(CheckLimits(bjd));
    if (!bjd->reason && !resumed) PetscCall(BJDPolicyReview(&bjd->policy, &stagnated));
    if (stagnated) PetscCall(GiveUp(bjd, &ending, &resumed));
    PetscCall(BJDCheckpointSave(&bjd->checkpoint, search, (PetscBool)(bjd->reason != 0)));
    if (!bjd->reason && !resumed) PetscCall(BJDSearchExpand(search)); /* the correction equation */
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After an early end the best Ritz pairs stand in for those that are not locked. */
static PetscErrorCode TakeBestSoFar(BJD bjd)
{
  BJDSearch *search = &bjd->search;
  PetscInt count = 0;

  PetscFunctionBegin;
  if (!search->ritz && search->size > search->locked) PetscCall(BJDSearchExtract(search));
  PetscCall(BJDSearchCountPending(search));
  const BJDPair *pairs = search->pairs + search->locked;
  while (count < PetscMin(search->pending, search->ritz) && isfinite(pairs[count].rank))
    count += 1 + (pairs[count].part == 1);
  PetscCall(BJDSearchLockColumns(search, count));
  PetscCall(BJDPolicyLeavePole(&bjd->policy));
  PetscCall(BJDResultCompute(search, &bjd->result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJD bjd)
{
  PetscFunctionBegin;
  PetscCall(BJDStartSearch(bjd));
  PetscCall(Iterate(bjd));
  if (!bjd->result.count) PetscCall(TakeBestSoFar(bjd));
  PetscCall(BJDWarn(bjd));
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
    bjd->reason = BJD_CONVERGED_ITERATING;
    bjd->isSetUp = PETSC_FALSE;
  }
  PetscCall(PetscLogEventEnd(BJD_Solve, bjd, 0, 0, 0));
  PetscCall(error);
  PetscCall(PetscObjectViewFromOptions((PetscObject)bjd, NULL, "-bjd_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
