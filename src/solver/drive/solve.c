/* One solve, from its question to its result. */
#include "solver/drive/driver.h"

/* Where rounding errors blur a value, neither its residual nor a count shows that it is right. */
static PetscErrorCode RejectBlurredValues(BJDDriver *driver)
{
  const BJDFound *found = &driver->search.basis.found;
  const PetscReal next = driver->probe.runnerUp;
  const char *cause;
  PetscInt *order;

  PetscFunctionBegin;
  if ((driver->reason != BJD_CONVERGED_TOL && driver->reason != BJD_DIVERGED_STAGNATION) ||
      driver->problem->aside.suffice)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDFoundSort(found, &order));
  PetscCall(BJDDriverFindBlur(driver, PetscMin(found->count, driver->policy.goal.count),
                              found->pairs, order, isfinite(next) ? fabs(next) : 0, &cause));
  if (cause) PetscCall(BJDDriverRejectValues(driver, cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Distance(BJDComplex value, PetscReal target)
{
  return cabs(value - target);
}

static PetscErrorCode Search(BJDDriver *driver)
{
  PetscFunctionBegin;
  PetscCall(BJDDriverSearch(driver));
  if (!driver->result.count)
    PetscCall(BJDResultCompute(&driver->search.basis, &driver->policy.goal, &(BJDSurroundings){0},
                               PETSC_TRUE, &driver->result));
  PetscCall(RejectBlurredValues(driver));
  /* A search that has turned to the low end leaves a cluster on the target in ascending order. */
  if (driver->turnedToLowEnd)
    BJDResultSort(&driver->result, Distance,
                  driver->problem->unit * PetscRealPart(driver->problem->goal.target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindBest(BJDDriver *driver)
{
  const BJDSettings *settings = driver->task.settings;

  PetscFunctionBegin;
  PetscCall(BJDDriverStart(driver));
  if (settings->buckling && !driver->positive.count) {
    driver->reason = BJD_CONVERGED_TOL;
    driver->completeness = "proved";
  } else {
    PetscCall(Search(driver));
  }
  if (settings->buckling) PetscCall(BJDDriverKeepLoadFactors(driver));
  if (settings->byFrequency && driver->problem->asked == BJD_TARGET_MAGNITUDE)
    BJDDriverOrderByFrequency(driver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An asymmetry that is small beside the norm may still keep small values from their tolerance. */
static PetscBool SuffersFromAsymmetry(const BJDDriver *driver)
{
  const BJDTask *task = &driver->task;

  return (driver->reason == BJD_DIVERGED_STAGNATION || driver->reason == BJD_DIVERGED_ROUNDING) &&
         (task->A->profile.tolerated || (task->B && task->B->profile.tolerated)) &&
         driver->problem->hermitian && !task->settings->problem && !task->settings->hasInterval &&
         !task->settings->partOf && !task->settings->buckling && !task->settings->checkpoint &&
         task->settings->inner != BJD_INNER_MINRES;
}

static PetscErrorCode SolveAsGeneral(BJDDriver *driver)
{
  const BJDTask given = driver->task;
  const PetscInt64 products = BJDDriverProducts(driver);
  BJDSettings settings = *given.settings;
  BJDTask task = given;

  PetscFunctionBegin;
  settings.problem = BJD_PROBLEM_GENERAL;
  settings.which = driver->problem->asked;
  task.settings = &settings;
  PetscCall(BJDDriverReset(driver));
  const PetscErrorCode error = BJDDriverSolve(driver, &task);
  driver->task = given;
  PetscCall(error);
  driver->problem->A->products += products;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutsShort(void *object, PetscBool *stopped)
{
  BJDDriver *driver = object;

  *stopped = driver->task.isDue(driver->task.caller);
  driver->cutShort = driver->cutShort || *stopped;
  if (*stopped) driver->problem->context->stop.grace = 0; /* for any further try */
  return PETSC_SUCCESS;
}

/* A check may have done without the factor that was stopped. */
static PetscErrorCode AdmitStop(BJDDriver *driver)
{
  BJDContext *context = driver->problem->context;

  PetscFunctionBegin;
  context->stop = (BJDStop){0};
  PetscCall(BJDAny(context, &driver->cutShort));
  if (!driver->cutShort) PetscFunctionReturn(PETSC_SUCCESS);
  driver->completeness = NULL;
  PetscCall(driver->task.checkLimits(driver->task.caller, &driver->reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverSolve(BJDDriver *driver, const BJDTask *task)
{
  const BJDSettings *settings = task->settings;

  PetscFunctionBegin;
  driver->task = *task;
  driver->probe.runnerUp = driver->otherRunnerUp = INFINITY;
  /* The counts that tell the kind of problem must end, or it would be taken for another. */
  task->A->space->context->stop = (BJDStop){0};
  PetscCall(BJDDriverPrepare(driver));
  if (settings->densityBins) PetscFunctionReturn(BJDDriverFillHistogram(driver));
  task->A->space->context->stop = (BJDStop){CutsShort, driver, secondsBeforeStops};
  PetscCall(settings->hasInterval ? BJDDriverSweep(driver) : FindBest(driver));
  PetscCall(AdmitStop(driver));
  PetscCall(SuffersFromAsymmetry(driver) ? SolveAsGeneral(driver) : BJDDriverWarn(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverListPairs(const BJDDriver *driver, PetscInt *converged, PetscInt *count,
                                  BJDPair **pairs)
{
  const BJDArchive *archive = &driver->sweep.archive;
  const BJDFound *found = &driver->search.basis.found;
  const BJDRitz *ritz = &driver->search.ritz;
  const PetscInt archived = archive->vectors.width;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&driver->problem->context->arena,
                          archived + found->count + ritz->measured, pairs));
  *count = 0;
  for (PetscInt j = -archived; j < found->count; j++) {
    const BJDPair *pair = j < 0 ? &archive->pairs[archived + j] : &found->pairs[j];
    if (j < 0 && BJDPairIsIn(pair, archive->lent)) continue;
    if (!driver->task.settings->hasInterval || BJDSweepIncludes(driver, pair))
      (*pairs)[(*count)++] = *pair;
  }
  *converged = *count;
  for (PetscInt j = 0; j < ritz->measured; j++) (*pairs)[(*count)++] = ritz->pairs[j];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverReset(BJDDriver *driver)
{
  PetscFunctionBegin;
  PetscCall(BJDResultReset(&driver->result));
  PetscCall(PetscFree(driver->checkedKeys));
  PetscCall(BJDCheckpointReset(&driver->checkpoint));
  PetscCall(BJDSweepReset(&driver->sweep));
  PetscCall(
      PetscFree3(driver->histogram.edges, driver->histogram.counts, driver->histogram.errors));
  PetscCall(BJDDensityDestroy(&driver->density));
  PetscCall(BJDStandardFormDestroy(&driver->standard));
  PetscCall(BJDSearchDestroy(&driver->search));
  PetscCall(BJDDriverUnequip(driver));
  PetscCall(BJDProblemDestroy(&driver->problem));
  PetscCall(PetscMemzero(driver, sizeof *driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
