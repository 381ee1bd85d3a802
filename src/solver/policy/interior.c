/* Inside a Hermitian spectrum: a factorization or a polynomial filter, by their forecast times. An
   interval prefers the factorization, since its inertia proves the count. */
#include "solver/policy/candidates.h"

static const double leastFilteredRows = 1000; /* derived: the shortest Lanczos run must fit twice */
static const double provenSeconds = 1;        /* trial: that any solve can spare for a factor */
static const double weighingShare = 0.1;      /* trial: of a method's time, to weigh the other */
static const double sparsestShare = 0.03; /* trial: of an even density, that a target may have */
static const double sliceColumns = 12;    /* derived: long vectors for each value */
enum { LEAST_SLICE_VALUES = 32 };         /* trial */

PetscBool BJDPolicyIsFilterable(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;

  return facts->standardizable && !facts->constrained && facts->rows >= leastFilteredRows &&
         !facts->userPC && !facts->hasPcMatrix && !facts->expansion && !facts->basisSize &&
         !policy->ruledOut[BJD_MEANS_FILTER];
}

static double FactorSeconds(const BJDPolicy *policy, const BJDStatus *status)
{
  const PetscBool region = BJDGoalIsRegion(&policy->goal);
  const double pairs = region ? status->filter.values : (double)policy->goal.count;
  BJDCandidate factor = BJDFactorCandidate(
      &policy->facts, status->analysed ? status->factor : status->forecast.pivoted);

  /* Two counts at the ends, and a shift and a cut for each slice. */
  if (region) factor.setUp *= 3 + 2 * floor(pairs / MOST_LANCZOS_PAIRS);
  return BJDCandidateSeconds(factor, pairs);
}

BJDDecision BJDPolicyWeighInterior(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;
  const BJDFilterForecast *filter = &status->filter;
  const double analysis = BJDPolicyAnalysisSeconds(policy);
  const PetscBool mayFactor =
      BJDPolicyMayPrecondition(policy) && BJDPolicyMayUseFactors(policy) && !status->noFactor;
  /* The rows of a graded matrix stretch its spectrum, which a diagonal preconditioner undoes. */
  const PetscBool mayFilter =
      BJDPolicyIsFilterable(policy) && (!policy->graded || !BJDPolicyMayPrecondition(policy));

  if (mayFactor && policy->goal.exact)
    return BJDPolicyFactor(status, "a slice of the interval lies there");
  if (!mayFilter && !(mayFactor && (BJDGoalIsRegion(&policy->goal) || !facts->singularMass)))
    return (BJDDecision){0};
  if (!mayFactor)
    return filter->known ? (BJDDecision){BJD_USE_FILTER, "there is no factorization"}
                         : (BJDDecision){BJD_MEASURE_DENSITY, NULL};
  if (!status->analysed && !status->hasForecast)
    return (BJDDecision){analysis <= negligibleSeconds ? BJD_ANALYZE : BJD_FORECAST, NULL};
  const double factor = FactorSeconds(policy, status);

  if (!mayFilter)
    return factor <= dearSeconds || (!status->analysed && analysis < weighingShare * dearSeconds)
               ? BJDPolicyFactor(status, "iterations are slow near a target")
               : (BJDDecision){0};

  /* A look at the graph may err severalfold. */
  const double least = status->analysed ? factor : factor / forecastError;
  if (least > provenSeconds && !filter->known && filter->densitySeconds < weighingShare * factor &&
      factor > sparsestShare * filter->seconds)
    return (BJDDecision){BJD_MEASURE_DENSITY, NULL};
  const double margin = BJDGoalIsRegion(&policy->goal) ? forecastMargin : 1;
  if (factor <= provenSeconds || !filter->known || factor <= margin * filter->seconds ||
      (!status->analysed && analysis < weighingShare * filter->seconds &&
       least < margin * filter->seconds))
    return BJDPolicyFactor(status, "iterations are slow near a target");
  return (BJDDecision){BJD_USE_FILTER, "it is forecast to be faster than a factorization"};
}

/* A slice of k values takes two factorizations, and dense work that grows like k^2. */
double BJDPolicySliceValues(const BJDFacts *facts, BJDFactorCost cost, double memory)
{
  const double dense =
      sliceFlops * BJD_PARTS * BJD_PARTS * facts->rows / (supernodalFlops * facts->threads);
  const double column = (double)sizeof(PetscScalar) * facts->rows / facts->ranks;
  const double best = fmin(sqrt(2 * cost.seconds / dense), MOST_LANCZOS_PAIRS);

  return fmax(fmin(fmin(best, memory / (sliceColumns * column)), facts->rows / sliceColumns),
              LEAST_SLICE_VALUES);
}
