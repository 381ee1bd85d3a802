/* Lanczos steps on (A - shift B)^-1 B. */
#include "solver/expand/table.h"
#include "solver/krylov/krylov_schur.h"

/* trial: times the threshold, a residual that one correction locks */
static const double nearThreshold = 30;
/* trial: a run at an end returns early, since the policy may move its shift */
enum { END_RESTARTS = 3, TARGET_RESTARTS = 24 };

/* In a region: up to the last one there, and one more unless those are known to be all. */
static PetscInt CountWanted(const BJDKrylovSchur *k)
{
  const BJDGoal *goal = k->T.goal;
  const PetscInt pending = k->expander->ritz->pending, most = BJDLanczosBatch(k->expander->plan);
  PetscInt inside = 0, wanted = 0;

  if (!BJDGoalIsRegion(goal)) return PetscMin(pending, most);
  for (PetscInt j = 0; j < k->size && !(BJDGoalIsEnd(goal) && creal(k->form.values[j]) <= 0); j++)
    if (BJDKrylovSchurKey(k, k->form.values[j]) <= goal->reach) inside++, wanted = j + 1;
  return PetscMin(wanted + (!goal->exact || inside < pending), most);
}

/* A pair that has nearly converged needs a correction, which keeps the other vectors too. */
static PetscErrorCode Expand(BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  const BJDPair *best = expander->ritz->pairs;
  const PetscInt pending = expander->ritz->pending;
  const PetscReal level = best->rounding * fmax(1, expander->K->traits.error / roundingFactor);
  const PetscBool nearly =
      best->residual <= PetscMax(nearThreshold * best->threshold, nearRounding * level);

  if (!pending || !BJDLanczosFits(expander) ||
      (nearly &&
       (expander->basis->found.count < expander->promised || pending <= plan->krylovWidth)))
    return BJDDavidson.expand(expander);
  return BJDLanczosRun(expander, CountWanted,
                       BJDGoalIsEnd(&plan->goal) ? END_RESTARTS : TARGET_RESTARTS);
}

const BJDExpansion BJDLanczos = {
    .name = "davidson", .method = "lanczos", .expand = Expand, .lanczos = PETSC_TRUE};
