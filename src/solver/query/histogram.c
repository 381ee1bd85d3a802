/* The eigenvalues in equal bins: estimated from products or, where those would take far longer or
   B has no inverse by them, counted by the inertia. */
#include "solver/certify/inertia.h"
#include "solver/query/query.h"

static const double binResolution = 4; /* trial: of a bin, over what a density resolves */
enum { USUAL_DENSITY_DEGREE = 20000 }; /* limit */

static void SetEdges(BJDHistogram *histogram, PetscReal low, PetscReal high)
{
  for (PetscInt i = 0; i <= histogram->bins; i++) {
    const PetscReal share = (PetscReal)i / (PetscReal)histogram->bins;
    histogram->edges[i] = (1 - share) * low + share * high;
  }
}

/* That resolves a share of the narrowest bin. Far beyond the rows it would only part single values.
 */
static PetscInt Degree(const BJDQuery *query)
{
  const BJDHistogram *histogram = &query->histogram;
  const BJDInterval range = query->resources.standard.range;
  double degree = FIRST_DENSITY_DEGREE;

  for (const PetscReal *edge = histogram->edges; edge < histogram->edges + histogram->bins; edge++)
    if (fabs(edge[0] + edge[1] - 2 * range.centre) < 2 * range.radius)
      degree = fmax(degree,
                    binResolution * M_PI / (BJDAngle(range, edge[0]) - BJDAngle(range, edge[1])));
  return (PetscInt)fmin(
      degree, fmax((double)query->resources.problem->space->globalRows, USUAL_DENSITY_DEGREE));
}

static PetscErrorCode Estimate(BJDQuery *query)
{
  const BJDEliminated *eliminated = &query->resources.problem->eliminated;
  BJDHistogram *histogram = &query->histogram;

  PetscFunctionBegin;
  PetscCall(BJDResourcesMeasureDensity(&query->resources, Degree(query)));
  for (PetscInt i = 0; i < histogram->bins; i++) {
    const PetscReal low = histogram->edges[i], high = histogram->edges[i + 1];
    const PetscInt unseen =
        low <= eliminated->value && eliminated->value < high ? eliminated->finite : 0;
    histogram->counts[i] =
        fmax(BJDDensityCount(&query->resources.density, low, high) - (double)unseen, 0);
    histogram->errors[i] = BJDDensityError(&query->resources.density, low, high);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each count lies a little below its edge, and the last one above, so a value on an edge belongs
   to the bin that starts there. */
static PetscErrorCode Count(BJDQuery *query, PetscBool *counted)
{
  const BJDProblem *problem = query->resources.problem;
  BJDHistogram *histogram = &query->histogram;
  BJDPolicy policy = {0};

  PetscFunctionBegin;
  (void)BJDPolicyBegin(&policy, BJDProblemFacts(problem, query->resources.settings), problem->goal,
                       NULL);
  *counted = PETSC_TRUE;
  for (PetscInt i = 0, before = 0, below; i <= histogram->bins && *counted; i++, before = below) {
    const PetscReal edge = histogram->edges[i];
    const PetscReal point =
        edge + (i < histogram->bins ? -1 : 1) * BJDPlanOffset(&policy.plan, edge);
    PetscCall(BJDInertiaCount(problem, point, 1, 0, &below));
    *counted = below >= 0;
    if (i) histogram->counts[i - 1] = (PetscReal)(below - before);
    PetscCall(BJDQueryAskLimits(query));
    if (query->outcome.reason) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MayCount(BJDQuery *query, double estimating, PetscBool *counts)
{
  const BJDProblem *problem = query->resources.problem;
  const double factors = (double)query->histogram.bins + 1;
  BJDFactor *factor;

  PetscFunctionBegin;
  *counts = problem->A->aij && BJDProblemHasEntries(problem) &&
            !BJDNeverFactors(query->resources.settings) &&
            estimating > cheapSeconds + directPreference * BJDOperatorAnalysisSeconds(problem->A);
  if (!*counts) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDShiftedAnalyze(problem->shifted, BJDProblemShift(problem, problem->A->aij, 0, 1),
                              PETSC_TRUE, &factor));
  *counts = factors * factor->cost.seconds < estimating;
  PetscCall(BJDShiftedReturn(problem->shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryFillHistogram(BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;
  const MPI_Comm comm = problem->context->comm;
  const PetscInt bins = query->resources.settings->densityBins;
  const PetscBool estimates = BJDProblemIsStandardizable(problem);
  BJDHistogram *histogram = &query->histogram;
  PetscReal low = problem->interval[0], high = problem->interval[1];
  PetscBool counted;

  PetscFunctionBegin;
  PetscCheck(estimates || isfinite(high - low), comm, PETSC_ERR_ARG_INCOMP,
             "The mass matrix is singular or ill-conditioned, so the spectrum has no useful ends: "
             "give -density an interval with two finite ones");
  PetscCall(PetscCalloc3(bins + 1, &histogram->edges, bins, &histogram->counts, bins,
                         &histogram->errors));
  histogram->bins = bins;
  if (estimates) PetscCall(BJDResourcesStandardize(&query->resources));
  const BJDInterval range = query->resources.standard.range;
  if (isinf(low)) low = fmin(range.centre - range.radius, high - range.radius / 2);
  if (isinf(high)) high = fmax(range.centre + range.radius, low + range.radius / 2);
  SetEdges(histogram, low, high);
  PetscCall(MayCount(query,
                     estimates ? (double)Degree(query) * BJDResourcesStepSeconds(&query->resources)
                               : INFINITY,
                     &counted));
  if (counted) PetscCall(Count(query, &counted));
  PetscCheck(counted || estimates, comm, PETSC_ERR_ARG_INCOMP,
             "The mass matrix is singular or ill-conditioned, so -density must count by "
             "factorizations, and %s",
             BJDNeverFactors(query->resources.settings) ? "-bjd_pc_type none forbids those"
                                                        : "no stable one fits into memory");
  if (!counted) PetscCall(Estimate(query));
  if (!counted && query->resources.density.degree < Degree(query))
    PetscCall(BJDQueryAskLimits(query));
  PetscCall(counted ? BJDNote(&query->resources.choices, "the inertia counts each bin")
                    : BJDNote(&query->resources.choices,
                              "Chebyshev moments up to the degree %" PetscInt_FMT,
                              query->resources.density.degree));
  for (PetscInt i = 0; i <= bins; i++) histogram->edges[i] *= problem->unit;
  if (counted && query->outcome.reason) histogram->bins = 0;
  if (!query->outcome.reason) query->outcome.reason = BJD_CONVERGED_TOL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
