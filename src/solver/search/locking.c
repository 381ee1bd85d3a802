/* Which pairs are wanted, and which of those are done. */
#include "solver/search/search.h"

/* The goal's count, or that of the values seen in its region and the first one beyond. */
static PetscInt CountWanted(const BJDSearch *search)
{
  const BJDGoal *goal = &search->plan.goal;
  const BJDFound *found = &search->basis.found;
  const BJDBasis *basis = &search->basis;

  if (!BJDGoalIsRegion(goal)) return goal->count;
  PetscInt seen = BJDFoundInside(found, goal) + 1;
  for (PetscInt j = 0; j < search->ritz.count; j++)
    seen += search->ritz.pairs[j].key <= goal->reach;
  return PetscMin(seen, basis->size + BJDBasisRoom(basis) - found->deflated);
}

/* Merges the found and the active values. An active one displaces a found one only if it is better
   by more than the tolerance, or a large eigenspace would be locked in full. Beyond a region any
   value will do. */
static PetscErrorCode CountPending(BJDSearch *search)
{
  const BJDFound *found = &search->basis.found;
  const BJDGoal *goal = &search->plan.goal;
  const PetscInt wanted = CountWanted(search);
  BJDRitz *ritz = &search->ritz;
  PetscInt *order, done = 0, active = 0;
  PetscReal *keys;

  PetscFunctionBegin;
  if (goal->exact) {
    ritz->pending = PetscMax(goal->count - BJDFoundInside(found, goal), 0);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDFoundSort(found, &order));
  /* A Schur form cannot always be sorted exactly. */
  PetscCall(BJDArenaArray(&search->problem->context->arena, ritz->count, &keys));
  for (PetscInt j = 0; j < ritz->count; j++) keys[j] = ritz->pairs[j].key;
  PetscCall(PetscSortReal(ritz->count, keys));
  while (done < found->count && done + active < wanted) {
    const BJDPair *pair = &found->pairs[order[done]];
    if (active < ritz->count && keys[active] < pair->key - BJDResolution(pair) &&
        keys[active] <= goal->reach)
      active++;
    else done++;
  }
  ritz->pending = wanted - done;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt CountConverged(const BJDSearch *search)
{
  PetscInt count = 0;

  while (count < PetscMin(search->ritz.measured, search->ritz.pending)) {
    const BJDPair *pair = &search->ritz.pairs[count];
    /* Below the rounding level, a residual that has stopped falling is as good as it gets. */
    const PetscBool stuck =
        !count && pair->residual > 0.5 * search->lastResidual && pair->residual <= pair->rounding;
    if (!(pair->residual <= pair->threshold || stuck) || isinf(pair->key)) break;
    count += 1 + (pair->part == 1);
  }
  return count;
}

PetscErrorCode BJDSearchLockLeading(BJDSearch *search, PetscInt count)
{
  BJDRitz *ritz = &search->ritz;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < count; j++)
    ritz->pairs[j].key = BJDGoalFoundKey(&search->plan.goal, ritz->pairs[j].value);
  PetscCall(BJDBasisLock(&search->basis, count, ritz->pairs));
  ritz->count -= count;
  ritz->measured = PetscMax(ritz->measured - count, 0);
  PetscCall(PetscArraymove(ritz->pairs, ritz->pairs + count, ritz->count));
  search->lastResidual = INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A counted slice wants all its values, so those nearest to convergence may go first. Else one that
   falls short would hold up the rest, which the spurious Ritz values of its corrections then spoil.
 */
static PetscErrorCode OrderByShortfall(BJDSearch *search)
{
  const BJDGoal *goal = &search->plan.goal;
  BJDArena *arena = &search->problem->context->arena;
  BJDRitz *ritz = &search->ritz;
  PetscInt inside = 0, *order;
  PetscReal *shortfalls;
  BJDDense permutation;
  BJDPair *former;

  PetscFunctionBegin;
  while (inside < ritz->count && ritz->pairs[inside].key <= goal->reach) inside++;
  if (inside < 2) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(arena, inside, &shortfalls));
  PetscCall(BJDArenaArray(arena, inside, &former));
  PetscCall(BJDArenaArray(arena, search->basis.projected, &order));
  PetscCall(BJDSearchShortfalls(search, inside, shortfalls));
  for (PetscInt j = 0; j < search->basis.projected; j++) order[j] = j;
  PetscCall(PetscSortRealWithArrayInt(inside, shortfalls, order));
  PetscCall(PetscArraycpy(former, ritz->pairs, inside));
  for (PetscInt j = 0; j < inside; j++) ritz->pairs[j] = former[order[j]];
  PetscCall(BJDDenseCreate(arena, search->basis.projected, search->basis.projected, &permutation));
  for (PetscInt j = 0; j < permutation.columns; j++) BJD_AT(permutation, order[j], j) = 1;
  PetscCall(BJDBasisRotate(&search->basis, &permutation, permutation));
  PetscCall(BJDSearchMeasure(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LockConverged(BJDSearch *search, PetscBool endsEarly)
{
  const BJDRitz *ritz = &search->ritz;

  PetscFunctionBegin;
  for (PetscInt count; (count = CountConverged(search));) {
    PetscCall(BJDSearchLockLeading(search, count));
    PetscCall(CountPending(search));
    /* At the end the norms of the guards' residuals are all that is needed, and they are known. */
    if (ritz->pending || !ritz->measured || !endsEarly) PetscCall(BJDSearchMeasure(search));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchLock(BJDSearch *search, PetscBool endsEarly)
{
  const BJDPlan *plan = &search->plan;
  const BJDRitz *ritz = &search->ritz;

  PetscFunctionBegin;
  PetscCall(CountPending(search));
  PetscCall(BJDSearchMeasure(search));
  PetscCall(LockConverged(search, endsEarly));
  if (ritz->pending && plan->goal.exact && !BJDGoalIsEnd(&plan->goal) && !plan->extraction.petrov) {
    PetscCall(OrderByShortfall(search));
    PetscCall(LockConverged(search, endsEarly));
  }
  if (ritz->measured) search->lastResidual = ritz->pairs->residual;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchLockBest(BJDSearch *search)
{
  const BJDRitz *ritz = &search->ritz;
  PetscInt count = 0;

  PetscFunctionBegin;
  if (!ritz->count && search->basis.size > search->basis.fixed)
    PetscCall(BJDSearchExtract(search, NULL));
  PetscCall(CountPending(search));
  while (count < PetscMin(ritz->pending, ritz->count) && isfinite(ritz->pairs[count].key))
    count += 1 + (ritz->pairs[count].part == 1);
  if (count) PetscCall(BJDSearchLockLeading(search, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}
