#include "solver/policy/candidates.h"

/* All trial. The work of a pair: solves with a factor; single products; bytes per row. */
static const double lanczosSolves = 6, correctionSolves = 12;
static const double multigridProducts = 270;
static const double lanczosBytes = 4000, multigridBytes = 20000;
/* Spare pairs, which a block on the kernels has more of. */
static const double blockSpare = 8, narrowSpare = 4;
/* With the diagonal alone: steps for each level of the graph and for so many more; their factor if
   it is graded; and the bytes per row of one. */
static const double stepsPerLevel = 40, addedLevels = 10, gradedSteps = 10, stepBytes = 200;
/* Nominal seconds per nonzero. */
static const double incompleteSetUp = 6e-7, incompletePair = 2.4e-7;
static const double multigridLatency = 2e-2; /* nominal */

/* Of so many products with a column of a full panel in single precision, and so many bytes a row.
   Complex entries are twice as long, and a panel has half as many columns. */
static double StreamSeconds(const BJDFacts *facts, double products, double rowBytes)
{
  const double product = BJD_PARTS * facts->nonzeros / 2 + 16 * facts->rows;
  return BJD_PARTS * (products * product + rowBytes * facts->rows) / facts->bandwidth;
}

BJDCandidate BJDFactorCandidate(const BJDFacts *facts, BJDFactorCost cost)
{
  return facts->hermitian
             ? (BJDCandidate){cost.seconds, lanczosSolves * cost.columnSeconds, blockSpare}
             : (BJDCandidate){cost.seconds, correctionSolves * cost.columnSeconds, narrowSpare};
}

BJDCandidate BJDIncompleteCandidate(const BJDFacts *facts)
{
  const double nonzeros = facts->nonzeros / facts->ranks;
  return (BJDCandidate){incompleteSetUp * nonzeros, incompletePair * nonzeros, narrowSpare};
}

BJDCandidate BJDCholeskyCandidate(const BJDFacts *facts, BJDFactorCost cost)
{
  BJDCandidate candidate = BJDFactorCandidate(facts, cost);

  candidate.perPair += StreamSeconds(facts, 0, lanczosBytes);
  return candidate;
}

BJDCandidate BJDMultigridCandidate(const BJDFacts *facts)
{
  const double products = PetscSqr(BJD_PARTS) * facts->nonzeros;
  return (BJDCandidate){multigridLatency + coarseningSeconds * products / facts->threads,
                        StreamSeconds(facts, multigridProducts, multigridBytes), blockSpare};
}

BJDCandidate BJDDiagonalCandidate(const BJDPolicy *policy, const BJDForecast *forecast)
{
  const double steps =
      stepsPerLevel * (forecast->depth + addedLevels) * (policy->graded ? gradedSteps : 1);
  return (BJDCandidate){0, steps * StreamSeconds(&policy->facts, 2, stepBytes), blockSpare};
}
