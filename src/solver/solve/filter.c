/* Sizes a polynomial filter by the density of the spectrum. */
#include "solver/solve/state.h"

static const double windowBlocks = 4;      /* trial: values in a window, beside the wanted ones */
static const double steepestFilter = 0.25; /* limit: a filter's degree over the rows */
static const double filterColumns = 6;     /* trial: filtered for each value in the window */
static const double filterWidening = 2.5;  /* trial: of a window that has shown too few values */

/* The window holds the goal's region, and enough values to keep a block busy. A value with very
   many copies would shrink it without end, though it counts only once for Lanczos steps. */
static PetscReal HalfWidth(const BJDSolver *solver, const BJDGoal *goal)
{
  const BJDDensity *density = &solver->resources->density;
  const PetscReal target = PetscRealPart(goal->target);
  const PetscBool region = BJDGoalIsRegion(goal);
  const double values = windowBlocks * BJD_DENSITY_COLUMNS +
                        (region ? 0 : (double)PetscMin(goal->count, MOST_LANCZOS_PAIRS));
  PetscReal halfWidth = BJDDensityReach(density, target, 1, values);

  while (BJDFilterDegree(density->range, target, halfWidth) >
         steepestFilter * (double)solver->problem->space->globalRows)
    halfWidth *= 1.2;
  return region ? fmax(halfWidth, goal->reach) : halfWidth;
}

BJDFilterForecast BJDSolverForecastFilter(const BJDSolver *solver)
{
  const BJDDensity *density = &solver->resources->density;
  BJDGoal goal = solver->policy.goal;
  BJDFilterForecast forecast = {.known = density->degree > 0, .values = (double)goal.count};

  if (!solver->policy.facts.standardizable || BJDGoalIsEnd(&goal)) return (BJDFilterForecast){0};
  const double step = BJDResourcesStepSeconds(solver->resources);
  forecast.densitySeconds = 2 * FIRST_DENSITY_DEGREE * step;
  forecast.seconds =
      filterColumns * (double)solver->problem->space->globalRows / BJD_DENSITY_COLUMNS * step;
  if (!forecast.known || solver->search.ritz.measured) return forecast;
  if (BJDGoalIsRegion(&goal)) {
    const PetscReal bounds[] = {density->range.centre - density->range.radius,
                                density->range.centre + density->range.radius};
    const PetscReal low =
        PetscClipInterval(PetscRealPart(goal.target) - goal.reach, bounds[0], bounds[1]);
    const PetscReal high =
        PetscClipInterval(PetscRealPart(goal.target) + goal.reach, low, bounds[1]);
    forecast.values = BJDDensityCount(density, low, high);
    goal.target = (low + high) / 2;
    goal.reach = (high - low) / 2;
  }
  /* A search takes as many products whatever its window, since the degree falls as that widens. */
  const PetscReal target = PetscRealPart(goal.target), halfWidth = HalfWidth(solver, &goal);
  const double window = BJDDensityCount(density, target - halfWidth, target + halfWidth);
  forecast.seconds = ceil(fmax(forecast.values, 1) / MOST_LANCZOS_PAIRS) * filterColumns * window /
                     BJD_DENSITY_COLUMNS * BJDFilterDegree(density->range, target, halfWidth) *
                     step;
  return forecast;
}

PetscErrorCode BJDSolverUseFilter(BJDSolver *solver)
{
  const BJDGoal *goal = &solver->policy.goal;
  const PetscReal target = PetscRealPart(goal->target);
  BJDFilter *filter = &solver->pc.filter;
  const PetscReal least = filter->degree ? filterWidening * filter->halfWidth : 0;
  PetscBool stopped = PETSC_FALSE;
  PetscReal halfWidth;

  PetscFunctionBegin;
  /* The density must see a gap that is not much wider than the window. */
  for (;;) {
    halfWidth = fmax(HalfWidth(solver, goal), least);
    const double needed = BJDFilterDegree(solver->resources->density.range, target, halfWidth) / 2;
    PetscCall(BJDIsStopped(solver->search.expander.stop, &stopped));
    if (stopped || 1.5 * (double)solver->resources->density.degree >= needed) break;
    PetscCall(BJDResourcesMeasureDensity(
        solver->resources,
        (PetscInt)fmin(needed, 16.0 * (double)solver->resources->density.degree)));
  }
  if (solver->policy.graded && !filter->degree && !solver->search.ritz.iteration &&
      BJDFilterDegree(solver->resources->density.range, target, halfWidth) >
          steepestFilter / 2 * (double)solver->problem->space->globalRows)
    PetscCall(BJDNote(&solver->resources->warnings,
                      "The largest rows stretch the spectrum so far that a filter can hardly part "
                      "the wanted values. %s",
                      BJDNeverFactors(solver->settings) ? "Drop -bjd_pc_type none."
                                                        : "Give a matrix to precondition with."));
  PetscCall(BJDFilterDestroy(filter));
  PetscCall(BJDFilterCreate(&solver->resources->standard, target, halfWidth,
                            solver->search.expander.stop, filter));
  PetscFunctionReturn(PETSC_SUCCESS);
}
