/* What follows each outer iteration, and how a search ends. */
#include "solver/drive/driver.h"

/* Sends the search back to the probe if the inertia shows a missed eigenvalue. Unless the count is
   `needed`, the probe stands where there is none. */
static PetscErrorCode Verify(BJDDriver *driver, PetscBool needed)
{
  const BJDFound *found = &driver->search.basis.found;
  const char *obstacle = "nothing may be factored";
  PetscInt missing = 0;

  PetscFunctionBegin;
  if (driver->task.settings->verify || !BJDDriverNeverFactors(driver) ||
      BJDGoalIsEnd(&driver->problem->goal))
    PetscCall(BJDInertiaTest(driver->problem, &driver->policy.goal, found, &missing, &obstacle));
  driver->verified = !missing;
  if (obstacle && !needed) PetscFunctionReturn(PETSC_SUCCESS);
  if (obstacle) {
    driver->completeness = NULL;
    driver->gaveUp = obstacle;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  driver->gaveUp = NULL;
  driver->completeness = "proved";
  if (!missing) PetscFunctionReturn(PETSC_SUCCESS);
  BJDDriverCheckAgain(driver);
  driver->probe.refuted = PETSC_TRUE;
  if (found->count == driver->foundAtVerify && ++driver->fruitlessProbes >= MAX_FRUITLESS_PROBES) {
    PetscCall(BJDNote(&driver->warnings,
                      "The inertia shows %" PetscInt_FMT " wanted eigenvalues that were not found.",
                      missing));
    driver->reason = BJD_DIVERGED_UNCHECKED;
  }
  driver->foundAtVerify = found->count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The other end is searched as a probe, in which better values displace the found ones. */
static PetscErrorCode TurnToOtherEnd(BJDDriver *driver, PetscBool *resumed)
{
  BJDPolicy *policy = &driver->policy;

  PetscFunctionBegin;
  driver->atSecondEnd = PETSC_TRUE;
  driver->otherRunnerUp = driver->probe.runnerUp;
  driver->probe.stage = BJD_PROBE_WAITING;
  policy->goal.order =
      policy->goal.order == BJD_SMALLEST_REAL ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
  policy->plan.goal = policy->goal;
  PetscCall(BJDSearchAdopt(&driver->search, &policy->plan, PETSC_FALSE));
  *resumed = BJDBasisRoom(&driver->search.basis) <= 0;
  if (*resumed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDDriverAim(driver, policy->goal));
  PetscCall(BJDProbeAdvance(&driver->probe, &driver->search, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The count that turned a target into the low end was taken a little below it, if at all. Values in
   between are not in the order of their distances. */
static PetscErrorCode ReturnToTarget(BJDDriver *driver, PetscBool *moved, PetscBool *resumed)
{
  const BJDFound *found = &driver->search.basis.found;
  const PetscReal target = PetscRealPart(driver->problem->goal.target);

  PetscFunctionBegin;
  *moved = PETSC_FALSE;
  for (PetscInt j = 0; j < found->count && driver->turnedToLowEnd; j++)
    if (creal(found->pairs[j].value) < target - BJDResolution(&found->pairs[j]))
      *moved = PETSC_TRUE;
  if (!*moved) PetscFunctionReturn(PETSC_SUCCESS);
  driver->turnedToLowEnd = PETSC_FALSE;
  PetscCall(BJDDriverRetarget(driver, target, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDSurroundings Surroundings(const BJDDriver *driver)
{
  const BJDBasis *basis = &driver->search.basis;
  const BJDEquipment *own = &driver->equipment;
  const PetscBool exact = own->K.traits.quality == BJD_PC_EXACT && !own->K.traits.relaxed &&
                          !driver->task.settings->preconditionerMat;

  return (BJDSurroundings){.foundCount = basis->found.count,
                           .found = basis->found.pairs,
                           .ritz = &driver->search.ritz,
                           .guards = BJDBasisActive(basis, basis->V),
                           .inverse = exact ? &own->K : NULL,
                           .shift = own->shift,
                           .mayFactor = !BJDDriverNeverFactors(driver)};
}

/* Ends the search if its pairs pass the final test, or cannot. A slice keeps all that it has found.
 */
static PetscErrorCode TestPairs(BJDDriver *driver, PetscBool *resumed)
{
  BJDResult *result = &driver->result;
  BJDGoal goal = driver->policy.goal;

  PetscFunctionBegin;
  if (BJDGoalIsRegion(&goal)) goal.count = driver->search.basis.found.count;
  const BJDSurroundings around = Surroundings(driver);
  PetscCall(BJDResultCompute(&driver->search.basis, &goal, &around, driver->repairs < 2, result));
  PetscCall(BJDDriverJudgeSensitivity(driver));
  if (result->doubt) {
    PetscCall(BJDDriverRejectValues(driver, result->doubt));
  } else if (result->converged && (driver->gaveUp || driver->window.uncovered)) {
    driver->reason = BJD_DIVERGED_UNCHECKED;
    driver->completeness = NULL;
  } else if (result->converged) {
    driver->reason = BJD_CONVERGED_TOL;
  } else if (result->improvable < 0 || driver->repairs++ == MAX_REPAIRS) {
    driver->reason = result->improvable < 0 ? BJD_DIVERGED_ROUNDING : BJD_DIVERGED_STAGNATION;
  } else {
    *resumed = PETSC_TRUE;
    PetscCall(BJDDriverRepair(driver, result->improvable));
    PetscCall(BJDResultReset(result));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RememberChecked(BJDDriver *driver)
{
  const BJDFound *found = &driver->search.basis.found;
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(found, &order));
  driver->checkedCount = PetscMin(found->count, driver->policy.goal.count);
  PetscCall(PetscFree(driver->checkedKeys));
  PetscCall(PetscMalloc1(driver->checkedCount, &driver->checkedKeys));
  for (PetscInt j = 0; j < driver->checkedCount; j++)
    driver->checkedKeys[j] = found->pairs[order[j]].key;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A repair unlocks pairs, and the search may not have found them all again. */
static PetscErrorCode CompareWithChecked(BJDDriver *driver)
{
  const BJDFound *found = &driver->search.basis.found;
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(found, &order));
  for (PetscInt j = 0; j < PetscMin(found->count, driver->checkedCount); j++) {
    const BJDPair *pair = &found->pairs[order[j]];
    if (pair->key > driver->checkedKeys[j] + 10 * BJDResolution(pair)) BJDDriverCheckAgain(driver);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All wanted pairs are found. Ends the solve if none is missing and all pass the final test.
 *resumed says that the active space was replaced, and needs no expansion. */
static PetscErrorCode TryToEnd(BJDDriver *driver, PetscBool *resumed)
{
  BJDProbe *probe = &driver->probe;
  BJDPair last;
  PetscBool moved;
  const PetscBool checks = driver->task.settings->check != BJD_CHECK_NONE;

  PetscFunctionBegin;
  if (driver->policy.goal.exact && !driver->search.basis.found.count)
    driver->reason = BJD_CONVERGED_TOL;
  if (driver->policy.goal.exact)
    PetscFunctionReturn(driver->reason ? PETSC_SUCCESS : TestPairs(driver, resumed));
  /* No probe follows in the whole space, so its values must be extracted in the true order. */
  const PetscBool unsorted = driver->policy.detourCount && BJDBasisRoom(&driver->search.basis) <= 0;
  PetscCall(BJDDriverEndDetour(driver));
  if (unsorted) *resumed = PETSC_TRUE;
  if (unsorted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReturnToTarget(driver, &moved, resumed));
  if (moved && probe->stage != BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDDriverCoverWindow(driver, &moved, resumed));
  if (moved && probe->stage != BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(&driver->search, &last));
  if (driver->repairs && probe->stage == BJD_PROBE_PASSED) PetscCall(CompareWithChecked(driver));
  /* At a second end or target, after a detour, beside another slice, or for a value known to be
     missing, the probe is the search. */
  if (!checks && !driver->atSecondEnd && !driver->retargeted && !driver->policy.detours &&
      !probe->refuted && (!driver->sweep.slice.given || driver->search.plan.expansion->filters))
    probe->stage = BJD_PROBE_PASSED;
  if (BJDDriverHasAllLoadFactors(driver, &last)) {
    *probe = (BJDProbe){.stage = BJD_PROBE_PASSED, .runnerUp = INFINITY};
    driver->verified = PETSC_TRUE;
    driver->completeness = "proved";
  }
  PetscCall(BJDProbeAdvance(probe, &driver->search, resumed));
  if (probe->stage == BJD_PROBE_PASSED && (probe->stalled || probe->local) &&
      isfinite(driver->search.plan.denseSeconds)) {
    BJDDriverCheckAgain(driver);
    PetscCall(BJDDriverAskLimits(driver));
    *resumed = !driver->reason;
    PetscFunctionReturn(*resumed ? BJDDriverTakeWholeSpace(driver) : PETSC_SUCCESS);
  }
  if (probe->stage == BJD_PROBE_PASSED) PetscCall(BJDProbeInsist(probe, &driver->search, resumed));
  if (probe->stage == BJD_PROBE_PASSED && driver->policy.goal.eitherEnd && !driver->atSecondEnd)
    PetscCall(TurnToOtherEnd(driver, resumed));
  if (probe->stage != BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);

  const PetscBool unsettled = probe->stalled || probe->local;
  if (checks && !driver->completeness && !unsettled) driver->completeness = "probed";
  const PetscBool needsCount = driver->task.settings->verify || unsettled;
  const PetscBool unfair = probe->iterated && BJDMassHidesLightParts(driver->problem);
  if ((needsCount || unfair) && !driver->verified) PetscCall(Verify(driver, needsCount));

  if (driver->reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (probe->stage != BJD_PROBE_PASSED)
    PetscFunctionReturn(BJDProbeAdvance(probe, &driver->search, resumed));
  PetscCall(RememberChecked(driver));
  PetscCall(TestPairs(driver, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The policy has nothing left to try. A probe that stalls leaves the question to other checks, and
   a counted slice may yet be cut anew. */
static PetscErrorCode GiveUp(BJDDriver *driver, PetscBool *resumed)
{
  if (driver->policy.goal.exact && driver->sweep.vainSlices < MAX_VAIN_SLICES / 4)
    return TryToEnd(driver, resumed);
  if (driver->search.ritz.pending) {
    driver->reason = BJD_DIVERGED_STAGNATION;
    return PETSC_SUCCESS;
  }
  driver->probe.stage = BJD_PROBE_PASSED;
  /* Inside a cluster the residual may stop at the tolerance, like those of the wanted pairs. */
  driver->probe.stalled =
      !driver->search.ritz.measured || !BJDPairPasses(driver->search.ritz.pairs);
  driver->probe.iterated = PETSC_TRUE;
  return TryToEnd(driver, resumed);
}

static PetscErrorCode Supervise(void *context, BJDNext *next)
{
  BJDDriver *driver = context;
  const BJDTask *task = &driver->task;
  const PetscBool sweeps = task->settings->hasInterval;
  PetscBool ripe = !driver->search.ritz.pending, resumed = PETSC_FALSE, stagnated = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(task->monitor(task->caller));
  if (sweeps) PetscCall(BJDSliceWatch(driver, &ripe, &resumed));
  if (ripe) PetscCall(TryToEnd(driver, &resumed));
  if (!driver->reason) PetscCall(BJDDriverAskLimits(driver));
  if (!driver->reason && !resumed) PetscCall(BJDDriverReview(driver, &stagnated));
  if (stagnated) PetscCall(GiveUp(driver, &resumed));
  if (sweeps && !driver->reason) PetscCall(BJDSweepSave(driver, PETSC_FALSE));
  if (!sweeps)
    PetscCall(BJDCheckpointSave(&driver->checkpoint, &driver->search, &driver->probe,
                                driver->reason != 0, &driver->warnings));
  driver->endsEarly = driver->probe.stage == BJD_PROBE_WAITING;
  *next = driver->reason ? BJD_NEXT_STOP : resumed ? BJD_NEXT_AGAIN : BJD_NEXT_EXPAND;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverSearch(BJDDriver *driver)
{
  PetscFunctionBegin;
  driver->endsEarly = driver->probe.stage == BJD_PROBE_WAITING;
  PetscCall(BJDSearchRun(&driver->search, &driver->endsEarly, Supervise, driver));
  if (driver->result.count || driver->reason > 0) PetscFunctionReturn(PETSC_SUCCESS);
  /* After an early end the best Ritz pairs stand in for the rest. */
  PetscCall(BJDSearchLockBest(&driver->search));
  PetscCall(BJDDriverEndDetour(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverRejectValues(BJDDriver *driver, const char *cause)
{
  driver->reason = BJD_DIVERGED_ACCURACY;
  driver->completeness = NULL;
  for (PetscInt i = 0; i < driver->result.count; i++)
    driver->result.pairs[i].converged = PETSC_FALSE;
  return BJDNote(&driver->warnings, "%s", cause);
}

PetscErrorCode BJDDriverFindBlur(const BJDDriver *driver, PetscInt count, const BJDPair all[],
                                 const PetscInt order[], PetscReal next, const char **cause)
{
  const BJDProblem *problem = driver->problem;
  const BJDResult *result = &driver->result;
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->context->arena, count, &pairs));
  for (PetscInt j = 0; j < count; j++) {
    pairs[j] = all[order[j]];
    if (count == result->count && !problem->aside.returned && result->pairs[j].sharpened)
      pairs[j].rounding =
          fmin(pairs[j].rounding, 10 * result->pairs[j].errorBound / problem->unit * pairs[j].mass);
  }
  PetscCall(BJDFindBlurredValue(problem, count, pairs, next, cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}
