/* The density of a solve's spectrum, and the filters that it sizes. */
#include "solver/drive/driver.h"

PetscBool BJDDriverIsStandardizable(const BJDProblem *problem)
{
  const BJDMass *mass = &problem->mass;

  return problem->hermitian &&
         (!problem->B ||
          (!mass->singular &&
           mass->floor > leastMassFloor * (mass->weights ? 1 : problem->B->profile.norm)));
}

PetscErrorCode BJDDriverStandardize(BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;

  if (driver->standard.S) return PETSC_SUCCESS;
  return BJDStandardFormCreate(problem->A, problem->B, problem->mass.weights, problem->mass.floor,
                               fmax(massAccuracy * fmin(problem->tol, 1e-8), roundingFactor / 10),
                               &driver->standard);
}

PetscErrorCode BJDDriverSurvey(BJDDriver *driver, PetscInt degree)
{
  PetscCall(BJDDriverStandardize(driver));
  return BJDDensityMeasure(&driver->standard, degree, driver->search.expander.stop,
                           &driver->density);
}

double BJDDriverStepSeconds(const BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  const PetscBool diagonal =
      !problem->B || problem->B->nonzeros <= (double)problem->space->globalRows;
  const double solve = driver->standard.S ? (double)driver->standard.degree - 1
                       : diagonal         ? 0
                                          : USUAL_MASS_DEGREE;

  return BJDOperatorSeconds(problem->A, BJD_DENSITY_COLUMNS, PETSC_FALSE) +
         (solve > 0 ? solve * BJDOperatorSeconds(problem->B, BJD_DENSITY_COLUMNS, PETSC_FALSE) : 0);
}

/* The window holds the goal's region, and enough values to keep a block busy. A value with very
   many copies would shrink it without end, though it counts only once for Lanczos steps. */
static PetscReal HalfWidth(const BJDDriver *driver, const BJDGoal *goal)
{
  const BJDDensity *density = &driver->density;
  const PetscReal target = PetscRealPart(goal->target);
  const PetscBool region = BJDGoalIsRegion(goal);
  const double values = windowBlocks * BJD_DENSITY_COLUMNS +
                        (region ? 0 : (double)PetscMin(goal->count, MOST_LANCZOS_PAIRS));
  PetscReal halfWidth = BJDDensityReach(density, target, 1, values);

  while (BJDFilterDegree(density->range, target, halfWidth) >
         steepestFilter * (double)driver->problem->space->globalRows)
    halfWidth *= 1.2;
  return region ? fmax(halfWidth, goal->reach) : halfWidth;
}

BJDFilterForecast BJDDriverForecastFilter(const BJDDriver *driver)
{
  const BJDDensity *density = &driver->density;
  BJDGoal goal = driver->policy.goal;
  BJDFilterForecast forecast = {.known = density->degree > 0, .values = (double)goal.count};

  if (!driver->policy.facts.standardizable || BJDGoalIsEnd(&goal)) return (BJDFilterForecast){0};
  const double step = BJDDriverStepSeconds(driver);
  forecast.surveySeconds = 2 * SURVEY_DEGREE * step;
  forecast.seconds =
      filterColumns * (double)driver->problem->space->globalRows / BJD_DENSITY_COLUMNS * step;
  if (!forecast.known || driver->search.ritz.measured) return forecast;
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
  const PetscReal target = PetscRealPart(goal.target), halfWidth = HalfWidth(driver, &goal);
  const double window = BJDDensityCount(density, target - halfWidth, target + halfWidth);
  forecast.seconds = ceil(fmax(forecast.values, 1) / MOST_LANCZOS_PAIRS) * filterColumns * window /
                     BJD_DENSITY_COLUMNS * BJDFilterDegree(density->range, target, halfWidth) *
                     step;
  return forecast;
}

PetscErrorCode BJDDriverUseFilter(BJDDriver *driver)
{
  const BJDGoal *goal = &driver->policy.goal;
  const PetscReal target = PetscRealPart(goal->target);
  BJDFilter *filter = &driver->equipment.filter;
  const PetscReal least = filter->degree ? filterWidening * filter->halfWidth : 0;
  PetscBool stopped = PETSC_FALSE;
  PetscReal halfWidth;

  PetscFunctionBegin;
  /* The density must see a gap that is not much wider than the window. */
  for (;;) {
    halfWidth = fmax(HalfWidth(driver, goal), least);
    const double needed = BJDFilterDegree(driver->density.range, target, halfWidth) / 2;
    PetscCall(BJDIsStopped(driver->search.expander.stop, &stopped));
    if (stopped || 1.5 * (double)driver->density.degree >= needed) break;
    PetscCall(
        BJDDriverSurvey(driver, (PetscInt)fmin(needed, 16.0 * (double)driver->density.degree)));
  }
  if (driver->policy.graded && !filter->degree && !driver->search.ritz.iteration &&
      BJDFilterDegree(driver->density.range, target, halfWidth) >
          steepestFilter / 2 * (double)driver->problem->space->globalRows)
    PetscCall(BJDNote(&driver->warnings,
                      "The largest rows stretch the spectrum so far that a filter can hardly part "
                      "the wanted values. %s",
                      BJDDriverNeverFactors(driver) ? "Drop -bjd_pc_type none."
                                                    : "Give a matrix to precondition with."));
  PetscCall(BJDFilterDestroy(filter));
  PetscCall(
      BJDFilterCreate(&driver->standard, target, halfWidth, driver->search.expander.stop, filter));
  PetscFunctionReturn(PETSC_SUCCESS);
}
