/* The low end of a stiffness matrix: a Cholesky factor, multigrid, or neither. Each way is
   priced from a look at the graph, and an analysis is paid for only if the factor may win. */
#include "solver/policy/candidates.h"

/* trial: by which a factor may be dearer than multigrid */
static const double factorPreference = 1.3;
enum { MAX_MULTIGRIDS = 2 }; /* limit */

PetscBool BJDPolicyLooksStiff(const BJDPolicy *policy, const BJDRitz *ritz)
{
  const BJDFacts *facts = &policy->facts;
  const PetscReal lowest =
      fmin(ritz->extremes[0], policy->spectrum.known ? policy->spectrum.ritz[0] : 0);

  return facts->hermitian && facts->assembled && policy->goal.order == BJD_SMALLEST_REAL &&
         facts->A.smallestDiagonal > 0 && lowest > -BJDPlanOffset(&policy->plan, 0) &&
         BJDPolicyMayPrecondition(policy);
}

PetscBool BJDPolicyAimsBelow(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;
  const BJDGoal *goal = &policy->goal;

  return facts->hermitian && facts->assembled && !BJDGoalIsEnd(goal) && !BJDGoalIsRegion(goal) &&
         !policy->wholeSpace && PetscRealPart(goal->target) <= 0 && facts->A.smallestDiagonal > 0 &&
         !(policy->spectrum.known && policy->spectrum.ritz[0] < 0);
}

static double Seconds(const BJDPolicy *policy, const BJDStatus *status, BJDCandidate candidate)
{
  return BJDCandidateSeconds(candidate, (double)PetscMax(policy->goal.count - status->found, 0));
}

static double MultigridSeconds(const BJDPolicy *policy, const BJDStatus *status)
{
  if (policy->multigrids >=
          (status->forecast.knowsModes || status->noFactor ? MAX_MULTIGRIDS : 0) ||
      status->noMultigrid)
    return INFINITY;
  return Seconds(policy, status, BJDMultigridCandidate(&policy->facts));
}

static double FactorSeconds(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFactorCost cost = status->analysed ? status->factor : status->forecast.factor;
  return status->noFactor ? INFINITY
                          : Seconds(policy, status, BJDCholeskyCandidate(&policy->facts, cost));
}

/* Rows that cancel mark a stiffness matrix that has not been shifted already. */
PetscBool BJDPolicyGuessesLowEnd(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;

  if (!BJDPolicyAimsBelow(policy) || facts->userInverse) return PETSC_FALSE;
  return facts->userPC || facts->wantsMultigrid ||
         (facts->hasMass && !facts->singularMass && !policy->goal.exact && !facts->wantsFactor &&
          facts->method != BJD_METHOD_KRYLOV && BJDPolicyMayPrecondition(policy) &&
          status->K.quality == BJD_PC_IDENTITY && status->hasForecast &&
          status->forecast.knowsModes &&
          FactorSeconds(policy, status) > factorPreference * MultigridSeconds(policy, status));
}

/* The look at the graph overrates the factor of a slender or holed body severalfold. An analysis is
   due if the factor may yet beat a rival of so many seconds, or if multigrid falls behind its
   forecast. */
static PetscBool NeedsAnalysis(const BJDPolicy *policy, const BJDStatus *status, double rival)
{
  if (status->analysed || status->noFactor || BJDPolicyAnalysisSeconds(policy) > spentShare * rival)
    return PETSC_FALSE;
  if (status->K.quality == BJD_PC_STRONG)
    return rival > Seconds(policy, status, BJDMultigridCandidate(&policy->facts));
  return !status->ritz->measured && FactorSeconds(policy, status) < forecastError * rival;
}

BJDDecision BJDPolicyStrengthen(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDProgress *progress = &policy->progress;
  const PetscBool opening = !status->ritz->measured, cycles = status->K.quality == BJD_PC_STRONG;

  if (!status->hasForecast) return (BJDDecision){BJD_FORECAST, NULL};
  const double factor = FactorSeconds(policy, status), multigrid = MultigridSeconds(policy, status);
  const double best = fmin(factor, multigrid);
  const double present =
      opening ? Seconds(policy, status, BJDDiagonalCandidate(policy, &status->forecast))
      : progress->stagnated ? DBL_MAX
                            : progress->remaining / forecastMargin;
  const char *reason = opening               ? "it is forecast to be fastest"
                       : progress->stagnated ? "the iteration stalled"
                       : cycles              ? "multigrid converges slowly"
                                             : "it is forecast to be faster";
  if (NeedsAnalysis(policy, status,
                    opening ? fmin(present, factorPreference * multigrid) : present))
    return (BJDDecision){BJD_ANALYZE, NULL};
  if (!(best < present) ||
      (!opening && !cycles && !progress->stagnated && status->work < earlyShare * best))
    return (BJDDecision){0};
  /* The forecast for multigrid is that of a body which suits it. */
  if (factor <= (cycles ? forecastError : factorPreference) * multigrid)
    return BJDPolicyFactor(status, reason);
  policy->multigrids++;
  return (BJDDecision){cycles ? BJD_ADAPT_MULTIGRID : BJD_USE_MULTIGRID,
                       cycles ? "Ritz vectors may improve its coarse levels" : reason};
}
