/* The eigenvalues in equal bins: estimated from products or, where those would take far longer or
   B has no inverse by them, counted by the inertia. */
#include "solver/drive/driver.h"

static void SetEdges(BJDHistogram *histogram, PetscReal low, PetscReal high)
{
  for (PetscInt i = 0; i <= histogram->bins; i++) {
    const PetscReal share = (PetscReal)i / (PetscReal)histogram->bins;
    histogram->edges[i] = (1 - share) * low + share * high;
  }
}

/* That resolves a share of the narrowest bin. Far beyond the rows it would only part single values.
 */
static PetscInt Degree(const BJDDriver *driver)
{
  const BJDHistogram *histogram = &driver->histogram;
  const BJDInterval range = driver->standard.range;
  double degree = SURVEY_DEGREE;

  for (const PetscReal *edge = histogram->edges; edge < histogram->edges + histogram->bins; edge++)
    if (fabs(edge[0] + edge[1] - 2 * range.centre) < 2 * range.radius)
      degree = fmax(degree,
                    binResolution * M_PI / (BJDAngle(range, edge[0]) - BJDAngle(range, edge[1])));
  return (PetscInt)fmin(degree,
                        fmax((double)driver->problem->space->globalRows, USUAL_DENSITY_DEGREE));
}

static PetscErrorCode Estimate(BJDDriver *driver)
{
  const BJDAside *aside = &driver->problem->aside;
  BJDHistogram *histogram = &driver->histogram;

  PetscFunctionBegin;
  PetscCall(BJDDriverSurvey(driver, Degree(driver)));
  for (PetscInt i = 0; i < histogram->bins; i++) {
    const PetscReal low = histogram->edges[i], high = histogram->edges[i + 1];
    const PetscInt cutLoose = low <= aside->value && aside->value < high ? aside->finite : 0;
    histogram->counts[i] = fmax(BJDDensityCount(&driver->density, low, high) - (double)cutLoose, 0);
    histogram->errors[i] = BJDDensityError(&driver->density, low, high);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each count lies a little below its edge, and the last one above, so a value on an edge belongs
   to the bin that starts there. */
static PetscErrorCode Count(BJDDriver *driver, PetscBool *counted)
{
  const BJDProblem *problem = driver->problem;
  BJDHistogram *histogram = &driver->histogram;

  PetscFunctionBegin;
  PetscCall(BJDDriverUnequip(driver));
  *counted = PETSC_TRUE;
  for (PetscInt i = 0, before = 0, below; i <= histogram->bins && *counted; i++, before = below) {
    const PetscReal edge = histogram->edges[i];
    const PetscReal point =
        edge + (i < histogram->bins ? -1 : 1) * BJDPlanOffset(&driver->policy.plan, edge);
    PetscCall(BJDShiftedCountNegative(
        problem->shifted, BJDProblemShift(problem, problem->A->aij, point, 1), &below, NULL));
    *counted = below >= 0;
    if (problem->aside.value < point) below -= problem->aside.finite;
    if (i) histogram->counts[i - 1] = (PetscReal)(below - before);
    PetscCall(BJDDriverAskLimits(driver));
    if (driver->reason) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MayCount(BJDDriver *driver, double estimating, PetscBool *counts)
{
  const BJDProblem *problem = driver->problem;
  const double factors = (double)driver->histogram.bins + 1;

  PetscFunctionBegin;
  *counts = problem->A->aij && BJDProblemHasEntries(problem) && !BJDDriverNeverFactors(driver) &&
            estimating > cheapSeconds + directPreference * BJDAnalysisSeconds(problem->A->nonzeros);
  if (!*counts) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDShiftedAnalyze(problem->shifted, BJDProblemShift(problem, problem->A->aij, 0, 1),
                              PETSC_TRUE, &driver->equipment.factor));
  *counts = factors * driver->equipment.factor->cost.seconds < estimating;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverFillHistogram(BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  const MPI_Comm comm = problem->context->comm;
  const PetscInt bins = driver->task.settings->densityBins;
  const PetscBool estimates = BJDDriverIsStandardizable(problem);
  BJDHistogram *histogram = &driver->histogram;
  PetscReal low = problem->interval[0], high = problem->interval[1];
  PetscBool counted;

  PetscFunctionBegin;
  PetscCheck(estimates || isfinite(high - low), comm, PETSC_ERR_ARG_INCOMP,
             "The mass matrix is singular or ill-conditioned, so the spectrum has no useful ends: "
             "give -density an interval with two finite ones");
  (void)BJDPolicyBegin(&driver->policy, BJDDriverFacts(driver), problem->goal, &driver->choices);
  PetscCall(PetscCalloc3(bins + 1, &histogram->edges, bins, &histogram->counts, bins,
                         &histogram->errors));
  histogram->bins = bins;
  if (estimates) PetscCall(BJDDriverStandardize(driver));
  const BJDInterval range = driver->standard.range;
  if (isinf(low)) low = fmin(range.centre - range.radius, high - range.radius / 2);
  if (isinf(high)) high = fmax(range.centre + range.radius, low + range.radius / 2);
  SetEdges(histogram, low, high);
  PetscCall(MayCount(driver,
                     estimates ? (double)Degree(driver) * BJDDriverStepSeconds(driver) : INFINITY,
                     &counted));
  if (counted) PetscCall(Count(driver, &counted));
  PetscCheck(counted || estimates, comm, PETSC_ERR_ARG_INCOMP,
             "The mass matrix is singular or ill-conditioned, so -density must count by "
             "factorizations, and %s",
             BJDDriverNeverFactors(driver) ? "-bjd_pc_type none forbids those"
                                           : "no stable one fits into memory");
  if (!counted) PetscCall(Estimate(driver));
  if (!counted && driver->density.degree < Degree(driver)) PetscCall(BJDDriverAskLimits(driver));
  PetscCall(counted ? BJDNote(&driver->choices, "the inertia counts each bin")
                    : BJDNote(&driver->choices, "Chebyshev moments up to the degree %" PetscInt_FMT,
                              driver->density.degree));
  for (PetscInt i = 0; i <= bins; i++) histogram->edges[i] *= problem->unit;
  if (counted && driver->reason) histogram->bins = 0;
  if (!driver->reason) driver->reason = BJD_CONVERGED_TOL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
