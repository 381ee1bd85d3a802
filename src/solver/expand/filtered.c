/* Lanczos steps on a polynomial filter (Fang and Saad, SIAM J. Sci. Comput. 34, 2012). It maps
   values on both sides of the target to one, and the outer loop's extraction parts them again. */
#include "solver/expand/sequence.h"
#include "solver/expand/table.h"

static PetscReal Value(const BJDExpander *expander, PetscReal theta)
{
  const PetscReal target = PetscAbsScalar(expander->plan->goal.target);
  PetscReal distances[2];

  BJDFilterDistances(expander->filter, theta, distances);
  return fmax(fmax(target - distances[1], distances[0] - target), 0);
}

/* An error at the distance d is multiplied by d p / (theta - p), and p falls faster than 1 / d. */
static PetscReal Gain(const BJDExpander *expander, PetscReal theta)
{
  return fmax(theta, 0) / (filterResidual * expander->filter->halfWidth);
}

static PetscInt CountAbove(PetscInt size, const PetscReal values[], PetscReal bar)
{
  PetscInt count = 0;

  while (count < size && values[count] >= bar) count++;
  return count;
}

/* The filter is not quite symmetric, so all that may be as near as the last wanted one count. */
static PetscInt Wanted(BJDExpander *expander, PetscInt size, const PetscReal values[])
{
  const BJDFilter *filter = expander->filter;
  const BJDPlan *plan = expander->plan;
  const PetscBool region = BJDGoalIsRegion(&plan->goal);
  PetscInt wanted = PetscMax(expander->ritz->pending, 1);
  PetscReal distances[2] = {0, plan->goal.reach};

  if (!region) BJDFilterDistances(filter, values[PetscMin(wanted, size) - 1], distances);
  const PetscReal bar = BJDFilterLeast(filter, distances[1]);
  const PetscInt above = CountAbove(size, values, fmax(bar, faintestFilter));
  wanted = region ? above + 1 : PetscMax(wanted, above);
  /* Values in the side lobes could be anywhere. */
  const PetscInt visible = CountAbove(size, values, faintestFilter);
  expander->feedback.blind =
      visible < wanted && visible + BLIND_BLOCKS * plan->sequenceWidth <= size;
  return expander->feedback.blind ? visible : wanted;
}

/* A long recurrence leaves rounding errors all over the spectrum, where they raise the residual. */
static PetscErrorCode Polish(const BJDExpander *expander, BJDBlock vectors)
{
  PetscBool stopped;

  PetscCall(BJDIsStopped(expander->stop, &stopped));
  return stopped ? PETSC_SUCCESS
                 : BJDFilterPolish(expander->filter, PetscRealPart(expander->plan->goal.target),
                                   vectors);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  if (!BJDSequenceFits(expander)) return BJDMinres.expand(expander);
  return BJDSequenceRun(expander, &(BJDTransformation){.inverse = &expander->filter->inverse,
                                                       .restarts = FILTER_RESTARTS,
                                                       .spare = expander->plan->sequenceSpare,
                                                       .value = Value,
                                                       .gain = Gain,
                                                       .wanted = Wanted,
                                                       .polish = Polish});
}

const BJDExpansion BJDFiltered = {
    .name = "filter", .expand = Expand, .transforms = PETSC_TRUE, .filters = PETSC_TRUE};
