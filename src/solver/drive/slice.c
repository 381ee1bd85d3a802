/* The search of one slice of an interval. */
#include "solver/drive/driver.h"

BJDGoal BJDSliceGoal(BJDDriver *driver, BJDWhich order, PetscReal low, PetscReal high)
{
  BJDGoal goal = {.order = order, .radius = driver->problem->goal.radius, .count = 1};

  driver->sweep.slice.edges[0] = order == BJD_SMALLEST_REAL ? -INFINITY : low;
  driver->sweep.slice.edges[1] = order == BJD_LARGEST_REAL ? INFINITY : high;
  if (order == BJD_TARGET_MAGNITUDE) goal.target = low / 2 + high / 2;
  goal.reach = fmin(order == BJD_SMALLEST_REAL  ? high
                    : order == BJD_LARGEST_REAL ? -low
                                                : high / 2 - low / 2,
                    DBL_MAX);
  return goal;
}

/* Those of an unfinished slice would else wait for better ones, and be lost in a restart. */
static PetscErrorCode LockConvergedStarts(BJDBasis *basis, const BJDGoal *goal)
{
  const BJDBlock starts = BJDBasisActive(basis, basis->V);
  PetscInt count = 0;
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&basis->problem->context->arena, starts.width, &pairs));
  PetscCall(BJDMeasureVectors(basis->problem, starts, pairs));
  for (; count < starts.width && BJDPairPasses(&pairs[count]); count++)
    pairs[count].key = BJDGoalKey(goal, pairs[count].value);
  PetscCall(BJDBasisLock(basis, count, pairs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The start vectors for the slice and those around it; and any that an earlier slice has left. */
static PetscErrorCode TakeStartVectors(BJDDriver *driver, PetscInt *count)
{
  const PetscReal *edges = driver->sweep.slice.edges, width = edges[1] - edges[0];
  BJDBasis *basis = &driver->search.basis;

  PetscFunctionBegin;
  PetscCall(BJDArchiveHandOver(
      &driver->sweep.starts, (PetscReal[]){-INFINITY, edges[1] + (isfinite(width) ? width / 8 : 0)},
      basis, count));
  if (*count) PetscCall(BJDBasisAppend(basis, *count));
  if (*count) PetscCall(LockConvergedStarts(basis, &driver->policy.goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSliceBegin(BJDDriver *driver)
{
  BJDSweep *sweep = &driver->sweep;
  BJDSearch *search = &driver->search;
  const BJDGoal *goal = &driver->policy.goal;
  const BJDFound *found = &search->basis.found;
  BJDSlice *slice = &sweep->slice;
  PetscInt given = 0;

  PetscFunctionBegin;
  BJDDriverCheckAgain(driver);
  driver->probe = (BJDProbe){.runnerUp = INFINITY};
  driver->repairs = driver->fruitlessProbes = driver->foundAtVerify = 0;
  PetscCall(BJDArchiveLend(&sweep->archive, slice->edges, goal, &search->basis));
  if (!driver->policy.wholeSpace) PetscCall(TakeStartVectors(driver, &given));
  slice->given = found->count;
  slice->inside = BJDFoundInside(found, goal);
  slice->outside = found->count - slice->inside;
  slice->freshStarts = 0;
  slice->firstIteration = slice->gainedAt = search->ritz.iteration + 1;
  PetscCall(BJDDriverFillBasis(driver));
  if (!given && search->ritz.iteration > driver->checkpoint.resumedAt)
    PetscFunctionReturn(PETSC_SUCCESS);
  /* So that even a resumed run of one iteration makes progress. */
  BJDSearchResume(search, search->ritz.iteration);
  if (!driver->checkpoint.resumedAt || driver->policy.wholeSpace)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchExtract(search, NULL));
  PetscCall(BJDSearchLock(search, PETSC_FALSE));
  if (search->ritz.pending) PetscCall(BJDSearchExpand(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lanczos steps that bring no value in two runs have their shift too far from them. */
static PetscBool IsSlow(const BJDDriver *driver)
{
  const BJDSearch *search = &driver->search;
  const BJDPair *best = search->ritz.pairs;

  return search->plan.expansion->transforms && !BJDGoalIsEnd(&search->plan.goal) &&
         search->ritz.iteration >= driver->sweep.slice.gainedAt + 2 && search->ritz.measured &&
         best->residual > nearlyLocked[1] * best->threshold &&
         driver->sweep.vainSlices < MAX_VAIN_SLICES / 2;
}

PetscErrorCode BJDSliceWatch(BJDDriver *driver, PetscBool *ripe, PetscBool *resumed)
{
  BJDSearch *search = &driver->search;
  const BJDFound *found = &search->basis.found;
  const BJDGoal *goal = &search->plan.goal;
  const BJDRitz *ritz = &search->ritz;
  BJDSlice *slice = &driver->sweep.slice;
  const PetscInt inside = BJDFoundInside(found, goal), outside = found->count - inside;
  const PetscBool passedOver = outside > slice->outside;

  PetscFunctionBegin;
  if (inside > slice->inside) slice->gainedAt = ritz->iteration, slice->freshStarts = 0;
  slice->inside = inside;
  slice->outside = outside;
  /* A borrowed neighbour may pose as the first value beyond, before any step has been taken. */
  *ripe = !ritz->pending &&
          (goal->exact || found->count > slice->given || ritz->iteration > slice->firstIteration);
  if (*ripe || !goal->exact) PetscFunctionReturn(PETSC_SUCCESS);
  *ripe = IsSlow(driver) || slice->freshStarts > MAX_FRUITLESS_PROBES ||
          BJDDoubtAt(found->count, found->pairs, slice->edges[0]) > 0 ||
          BJDDoubtAt(found->count, found->pairs, slice->edges[1]) > 0;
  if (*ripe || !passedOver || (ritz->count && ritz->pairs->key <= goal->reach))
    PetscFunctionReturn(PETSC_SUCCESS);
  /* A value beyond has converged first, so the search space is blind to the missing copies. */
  slice->freshStarts++;
  BJDSearchDropActive(search);
  PetscCall(BJDExpandRandom(&search->expander, BJDSearchWidth(search, ritz->pending)));
  *resumed = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSliceEnd(BJDDriver *driver)
{
  BJDSweep *sweep = &driver->sweep;
  BJDArchive *archive = &sweep->archive;
  const PetscReal *edges = sweep->slice.edges;
  const PetscInt before = BJDCountPairsIn(archive->vectors.width, archive->pairs, edges);

  PetscFunctionBegin;
  PetscCall(BJDArchiveTakeBack(archive, edges, &driver->search.basis.found));
  const PetscBool gained = BJDCountPairsIn(archive->vectors.width, archive->pairs, edges) > before;
  sweep->vainSlices = gained ? 0 : sweep->vainSlices + 1;
  if (gained) sweep->census.wasted = 0;
  if (!sweep->counted && driver->reason > 0) sweep->front = edges[1];
  PetscCall(BJDResultReset(&driver->result));
  BJDSearchForget(&driver->search);
  PetscFunctionReturn(PETSC_SUCCESS);
}
