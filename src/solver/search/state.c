/* The changes of a search that keep its Ritz pairs in step with its basis and its plan. */
#include "solver/search/search.h"

PetscErrorCode BJDSearchCreate(const BJDProblem *problem, const BJDPreconditioner *K,
                               const BJDSpectrum *spectrum, const BJDFilter *filter, BJDStop stop,
                               BJDSearch *search)
{
  *search = (BJDSearch){.problem = problem,
                        .ritz.extremes = {INFINITY, -INFINITY},
                        .lastResidual = INFINITY,
                        .expander = {.problem = problem,
                                     .plan = &search->plan,
                                     .K = K,
                                     .spectrum = spectrum,
                                     .filter = filter,
                                     .ritz = &search->ritz,
                                     .R = &search->R,
                                     .basis = &search->basis,
                                     .stop = stop}};
  return BJDBasisCreate(problem, &search->basis);
}

PetscErrorCode BJDSearchDestroy(BJDSearch *search)
{
  PetscFunctionBegin;
  PetscCall(BJDProjectorReset(&search->expander.projector));
  PetscCall(BJDBlockDestroy(&search->expander.guards.vectors));
  PetscCall(BJDBasisDestroy(&search->basis));
  PetscCall(BJDBlockDestroy(&search->R));
  PetscCall(PetscFree(search->ritz.pairs));
  *search = (BJDSearch){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void SetKeys(const BJDGoal *goal, PetscInt count, BJDPair pairs[])
{
  for (PetscInt j = 0; j < count; j++) pairs[j].key = BJDGoalKey(goal, pairs[j].value);
}

PetscErrorCode BJDSearchAdopt(BJDSearch *search, const BJDPlan *plan, PetscBool afresh)
{
  BJDFound *found = &search->basis.found;

  PetscFunctionBegin;
  if (!search->plan.expansion || (afresh && search->basis.size == found->deflated))
    search->ritz.pending = PetscMax(plan->goal.count, 1);
  if (plan->expansion && plan->expansion->krylovSchur && plan->shift != search->plan.shift)
    search->expander.promised = 0;
  search->plan = *plan;
  if (!afresh) PetscFunctionReturn(PETSC_SUCCESS);
  search->expander.feedback = (BJDFeedback){.steps = plan->firstSteps};
  PetscCall(BJDProjectorReset(&search->expander.projector));
  PetscCall(BJDBlockDestroy(&search->expander.guards.vectors));
  PetscCall(BJDBasisSetPanel(&search->basis, plan->panel));
  if (plan->extraction.petrov && !search->basis.extraction.petrov && search->basis.fixed)
    search->lastResidual = INFINITY;
  PetscCall(BJDBasisSetExtraction(&search->basis, plan->extraction));
  if (search->problem->hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  SetKeys(&plan->goal, found->count, found->pairs);
  SetKeys(&plan->goal, search->ritz.count, search->ritz.pairs);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSearchReorder(BJDSearch *search)
{
  BJDFound *found = &search->basis.found;

  for (PetscInt j = 0; j < found->count; j++)
    found->pairs[j].key = BJDGoalFoundKey(&search->plan.goal, found->pairs[j].value);
  search->ritz.count = search->ritz.measured = 0;
}

void BJDSearchResume(BJDSearch *search, PetscInt iteration)
{
  search->keepAll = PETSC_TRUE;
  search->ritz.iteration = iteration;
}

void BJDSearchDropActive(BJDSearch *search)
{
  BJDBasisTruncate(&search->basis, search->basis.fixed);
  search->ritz.count = search->ritz.measured = 0;
  search->lastResidual = INFINITY;
}

void BJDSearchForget(BJDSearch *search)
{
  BJDBasisTruncate(&search->basis, search->basis.found.deflated);
  BJDSearchDropActive(search);
  search->ritz.extremes[0] = INFINITY;
  search->ritz.extremes[1] = -INFINITY;
  search->expander.promised = 0;
}

PetscErrorCode BJDSearchRefresh(BJDSearch *search, PetscInt first, PetscInt end)
{
  if (first < search->basis.fixed) search->keepAll = PETSC_TRUE;
  BJDBasisTruncate(&search->basis, first);
  search->ritz.count = search->ritz.measured = 0;
  return BJDBasisAppend(&search->basis, end - first);
}

PetscReal BJDSearchDistance(const BJDSearch *search, BJDComplex point, PetscReal ignored)
{
  const BJDFound *found = &search->basis.found;
  PetscReal least = INFINITY;

  for (PetscInt j = -found->count; j < search->ritz.count; j++) {
    const PetscReal distance =
        cabs((j < 0 ? found->pairs[-1 - j] : search->ritz.pairs[j]).value - point);
    if (distance > ignored) least = PetscMin(least, distance);
  }
  return least;
}
