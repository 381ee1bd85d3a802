/* Lanczos steps on (A - shift B)^-1 B (Ericsson and Ruhe, Math. Comp. 35, 1980). */
#include "solver/expand/sequence.h"
#include "solver/expand/table.h"

static PetscReal Value(const BJDExpander *expander, PetscReal theta)
{
  const BJDPlan *plan = expander->plan;
  return PetscRealPart(plan->shift) + BJDGoalSide(&plan->goal, PETSC_TRUE) / theta;
}

/* T y / theta has the residual B (T y - theta y) / theta^2. */
static PetscReal Gain(const BJDExpander *expander, PetscReal theta)
{
  (void)expander;
  return theta * theta;
}

/* In a region: up to the last one there, and one more unless those are known to be all. */
static PetscInt Wanted(BJDExpander *expander, PetscInt size, const PetscReal values[])
{
  const BJDGoal *goal = &expander->plan->goal;
  const PetscInt pending = expander->ritz->pending;
  PetscInt inside = 0, wanted = 0;

  if (!BJDGoalIsRegion(goal)) return pending;
  for (PetscInt j = 0; j < size && !(BJDGoalIsEnd(goal) && values[j] <= 0); j++)
    if (BJDGoalKey(goal, Value(expander, values[j])) <= goal->reach) inside++, wanted = j + 1;
  return wanted + (!goal->exact || inside < pending);
}

/* With a singular B, true solves fill in the massless rows. */
static PetscErrorCode Polish(const BJDExpander *expander, BJDBlock vectors)
{
  const PetscInt width = expander->plan->sequenceWidth;
  BJDBlock image;

  PetscFunctionBegin;
  if (!expander->problem->mass.singular) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreate(vectors.space, width, PETSC_FALSE, &image));
  for (PetscInt j = 0; j < vectors.width; j += width) {
    const BJDBlock x = BJDColumns(vectors, j, PetscMin(j + width, vectors.width));
    PetscCall(BJDOperatorApply(expander->problem->B, x, BJDColumns(image, 0, x.width)));
    PetscCall(BJDPreconditionerApply(expander->K, BJDColumns(image, 0, x.width), x));
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pair that has nearly converged needs a correction, which keeps the other vectors too. */
static PetscErrorCode Expand(BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  const BJDPair *best = expander->ritz->pairs;
  const PetscInt pending = expander->ritz->pending;
  const PetscBool nearly = best->residual <= PetscMax(nearlyLocked[0] * best->threshold,
                                                      nearlyLocked[1] * best->rounding);

  if (!pending || !BJDSequenceFits(expander) ||
      (nearly &&
       (expander->basis->found.count < expander->promised || pending <= plan->sequenceWidth)))
    return BJDDavidson.expand(expander);
  return BJDSequenceRun(expander, &(BJDTransformation){.inverse = expander->K,
                                                       .eitherSign = !BJDGoalIsEnd(&plan->goal),
                                                       .restarts = LANCZOS_RESTARTS,
                                                       .spare = plan->sequenceSpare,
                                                       .value = Value,
                                                       .gain = Gain,
                                                       .wanted = Wanted,
                                                       .polish = Polish});
}

const BJDExpansion BJDLanczos = {
    .name = "davidson", .method = "lanczos", .expand = Expand, .transforms = PETSC_TRUE};
