/* The low end of a real stiffness matrix: a Cholesky factor, multigrid, or neither. Each way is
   priced from a look at the graph, and an analysis is paid for only if the factor may win. */
#include "solver/policy/policy.h"

PetscBool BJDPolicyLooksStiff(const BJDPolicy *policy, const BJDRitz *ritz)
{
  const BJDFacts *facts = &policy->facts;
  const PetscReal lowest =
      fmin(ritz->extremes[0], policy->spectrum.known ? policy->spectrum.ritz[0] : 0);

  return facts->hermitian && facts->assembled && BJD_PARTS == 1 &&
         policy->goal.order == BJD_SMALLEST_REAL && facts->A.smallestDiagonal > 0 &&
         lowest > -BJDPlanOffset(&policy->plan, 0) && BJDPolicyMayPrecondition(policy);
}

PetscBool BJDPolicyAimsBelow(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;
  const BJDGoal *goal = &policy->goal;

  return facts->hermitian && facts->assembled && !BJDGoalIsEnd(goal) && !BJDGoalIsRegion(goal) &&
         !policy->wholeSpace && PetscRealPart(goal->target) <= 0 && facts->A.smallestDiagonal > 0 &&
         !(policy->spectrum.known && policy->spectrum.ritz[0] < 0);
}

static double Columns(const BJDPolicy *policy, const BJDStatus *status)
{
  return (double)(PetscMax(policy->goal.count - status->found, 0) + PROBE_AND_GUARD_COLUMNS);
}

/* Of so many products with a column of a full panel in single precision, and so many bytes a row.
 */
static double StreamSeconds(const BJDFacts *facts, double products, double rowBytes)
{
  return (products * (facts->nonzeros / 2 + 16 * facts->rows) + rowBytes * facts->rows) /
         facts->bandwidth;
}

static double MultigridSeconds(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;

  if (policy->multigrids >=
          (status->forecast.knowsModes || status->noFactor ? MAX_MULTIGRIDS : 0) ||
      status->noMultigrid)
    return INFINITY;
  return multigridLatency + coarseningSeconds * facts->nonzeros / facts->threads +
         Columns(policy, status) * StreamSeconds(facts, multigridWork[0], multigridWork[1]);
}

static double FactorSeconds(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFactorCost cost = status->analysed ? status->factor : status->forecast.factor;

  if (status->noFactor) return INFINITY;
  return cost.seconds +
         Columns(policy, status) * (lanczosWork[0] * cost.columnSeconds +
                                    StreamSeconds(&policy->facts, 0, lanczosWork[1]));
}

/* Rows that cancel mark a stiffness matrix that has not been shifted already. */
PetscBool BJDPolicyGuessesLowEnd(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;

  if (!BJDPolicyAimsBelow(policy)) return PETSC_FALSE;
  return facts->userPC ||
         (BJD_PARTS == 1 && facts->hasMass && !facts->singularMass && !policy->goal.exact &&
          BJDPolicyMayPrecondition(policy) && status->K.quality == BJD_PC_IDENTITY &&
          status->hasForecast && status->forecast.knowsModes &&
          FactorSeconds(policy, status) > factorPreference * MultigridSeconds(policy, status));
}

/* With the diagonal alone, the steps are as many as the graph is deep, or far more if it is graded.
 */
static double PlainSeconds(const BJDPolicy *policy, const BJDStatus *status)
{
  const double steps = diagonalWork[0] * (status->forecast.depth + diagonalWork[3]) *
                       (policy->graded ? diagonalWork[2] : 1);
  return Columns(policy, status) * steps * StreamSeconds(&policy->facts, 2, diagonalWork[1]);
}

BJDDecision BJDPolicyStrengthen(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDProgress *progress = &policy->progress;
  const PetscBool opening = !status->ritz->measured, cycles = status->K.quality == BJD_PC_STRONG;

  if (!status->hasForecast) return (BJDDecision){BJD_FORECAST, NULL};
  const double factor = FactorSeconds(policy, status), multigrid = MultigridSeconds(policy, status);
  const double best = fmin(factor, multigrid);
  const double present = opening               ? PlainSeconds(policy, status)
                         : progress->stagnated ? DBL_MAX
                                               : progress->remaining / forecastMargin;
  const char *reason = opening               ? "it is forecast to be fastest"
                       : progress->stagnated ? "the iteration stalled"
                       : cycles              ? "multigrid converges slowly"
                                             : "it is forecast to be faster";
  if (!(best < present) ||
      (!opening && !cycles && !progress->stagnated && status->work < earlyShare * best))
    return (BJDDecision){0};
  /* The forecast for multigrid is that of a body which suits it. */
  if (factor <= (cycles ? forecastMargin : factorPreference) * multigrid)
    return status->analysed ? (BJDDecision){BJD_USE_FACTOR, reason}
                            : (BJDDecision){BJD_ANALYZE, NULL};
  policy->multigrids++;
  return (BJDDecision){cycles ? BJD_ADAPT_MULTIGRID : BJD_USE_MULTIGRID,
                       cycles ? "Ritz vectors may improve its coarse levels" : reason};
}
