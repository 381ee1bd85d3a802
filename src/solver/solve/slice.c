/* The search of one slice of an interval. */
#include "solver/solve/state.h"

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
static PetscErrorCode TakeStartVectors(BJDSolver *solver, PetscInt *count)
{
  const PetscReal *edges = solver->request->slice.edges, width = edges[1] - edges[0];
  BJDBasis *basis = &solver->search.basis;

  PetscFunctionBegin;
  PetscCall(BJDEigensetHandOver(
      solver->request->slice.starts,
      (PetscReal[]){-INFINITY, edges[1] + (isfinite(width) ? width / 8 : 0)}, basis, count));
  if (*count) PetscCall(BJDBasisAppend(basis, *count));
  if (*count) PetscCall(LockConvergedStarts(basis, &solver->policy.goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSliceBegin(BJDSolver *solver)
{
  const BJDSlice *asked = &solver->request->slice;
  const PetscInt resumedAt = solver->resources->checkpoint.resumedAt;
  BJDSearch *search = &solver->search;
  const BJDGoal *goal = &solver->policy.goal;
  const BJDFound *found = &search->basis.found;
  BJDSliceProgress *slice = &solver->slice;
  PetscInt given = 0;

  PetscFunctionBegin;
  BJDSolverCheckAgain(solver);
  solver->probe = (BJDProbe){.runnerUp = INFINITY};
  solver->repairs = solver->fruitlessProbes = solver->foundAtCount = 0;
  PetscCall(BJDEigensetLockNear(asked->pairs, asked->edges, goal, &search->basis));
  if (!solver->policy.wholeSpace) PetscCall(TakeStartVectors(solver, &given));
  slice->given = found->count;
  solver->inheritsPairs = found->count && !search->plan.expansion->filters;
  slice->inside = BJDFoundInside(found, goal);
  slice->outside = found->count - slice->inside;
  slice->freshStarts = 0;
  slice->firstIteration = slice->gainedAt = search->ritz.iteration + 1;
  PetscCall(BJDSolverFillBasis(solver));
  if (!given && search->ritz.iteration > resumedAt) PetscFunctionReturn(PETSC_SUCCESS);
  /* So that even a resumed run of one iteration makes progress. */
  BJDSearchResume(search, search->ritz.iteration);
  if (!resumedAt || solver->policy.wholeSpace) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchExtract(search, NULL));
  PetscCall(BJDSearchLock(search, PETSC_FALSE));
  if (search->ritz.pending) PetscCall(BJDSearchExpand(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lanczos steps that bring no value in two runs have their shift too far from them. */
static PetscBool IsSlow(const BJDSolver *solver)
{
  const BJDSearch *search = &solver->search;
  const BJDPair *best = search->ritz.pairs;

  return search->plan.expansion->lanczos && !BJDGoalIsEnd(&search->plan.goal) &&
         search->ritz.iteration >= solver->slice.gainedAt + 2 && search->ritz.measured &&
         best->residual > nearRounding * best->threshold &&
         solver->request->slice.failures < MAX_FAILED_SLICES / 2;
}

PetscErrorCode BJDSliceWatch(BJDSolver *solver, PetscBool *ready, PetscBool *restarted)
{
  BJDSearch *search = &solver->search;
  const BJDFound *found = &search->basis.found;
  const BJDGoal *goal = &search->plan.goal;
  const BJDRitz *ritz = &search->ritz;
  const PetscReal *edges = solver->request->slice.edges;
  BJDSliceProgress *slice = &solver->slice;
  const PetscInt inside = BJDFoundInside(found, goal), outside = found->count - inside;
  const PetscBool passedOver = outside > slice->outside;

  PetscFunctionBegin;
  if (inside > slice->inside) slice->gainedAt = ritz->iteration, slice->freshStarts = 0;
  slice->inside = inside;
  slice->outside = outside;
  /* A deflated neighbour may pose as the first value beyond, before any step has been taken. */
  *ready = !ritz->pending &&
           (goal->exact || found->count > slice->given || ritz->iteration > slice->firstIteration);
  if (*ready || !goal->exact) PetscFunctionReturn(PETSC_SUCCESS);
  *ready = IsSlow(solver) || slice->freshStarts > MAX_FRUITLESS_PROBES ||
           BJDCountMarginAt(found->count, found->pairs, edges[0]) > 0 ||
           BJDCountMarginAt(found->count, found->pairs, edges[1]) > 0;
  if (*ready || !passedOver || (ritz->count && ritz->pairs->key <= goal->reach))
    PetscFunctionReturn(PETSC_SUCCESS);
  /* A value beyond has converged first, so the search space is blind to the missing copies. */
  slice->freshStarts++;
  BJDSearchDropActive(search);
  PetscCall(BJDExpandRandom(&search->expander, BJDSearchWidth(search, ritz->pending)));
  *restarted = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSliceEnd(BJDSolver *solver)
{
  const BJDSlice *slice = &solver->request->slice;

  PetscFunctionBegin;
  PetscCall(BJDEigensetUpdate(slice->pairs, slice->edges, &solver->search.basis.found));
  PetscCall(BJDResultReset(&solver->outcome->result));
  BJDSearchForget(&solver->search);
  solver->started = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
