/* A few pairs at an end of a matrix, by products alone. The Krylov-Schur method needs the fewest of
   those with a single column, and that is fastest where the matrix is stored by diagonals. Where a
   product gathers, a panel costs little more. */
#include "solver/expand/table.h"
#include "solver/policy/policy.h"

enum { MOST_FEW_PAIRS = 20, LANCZOS_SPARE = 20, LEAST_GUARDS = 2 }; /* trial */
enum { LEAST_DEGREE = 3, HIGHEST_DEGREE = 15, HIGHEST_POWER = 9 };  /* trial */
enum { PANEL_COLUMNS = 8 };                                         /* trial */
static const double uncachedRows = 3e4; /* nominal: from which a gather leaves the fastest caches */
static const double leastNonzeros =
    2e4; /* nominal: from which a step takes longer than a Schur form */
static const double productsOverPasses = 3; /* trial: in time, of a step */
/* derived: of the norm, the least tolerance that one correction reaches from single precision */
static const double leastSingleTolerance = 1e-10;

/* The memory must hold a sequence beside the outer basis and its images. */
PetscBool BJDPolicyWantsFewPairs(const BJDPolicy *policy, double memory)
{
  const BJDFacts *facts = &policy->facts;
  const double columns = 4 * (double)policy->goal.count + 2 * LANCZOS_SPARE;

  return facts->assembled && BJDGoalIsEnd(&policy->goal) && !BJDGoalIsRegion(&policy->goal) &&
         !facts->hasMass && !policy->graded && !facts->expansion && !facts->method &&
         !facts->blockSize && !(facts->hermitian && facts->precision == BJD_PRECISION_SINGLE) &&
         !facts->basisSize && !facts->userPC && !facts->wantsFactor && !facts->wantsMultigrid &&
         !facts->hasPcMatrix && !facts->restricted && !policy->ruledOut[BJD_MEANS_KRYLOV_SCHUR] &&
         policy->goal.count <= MOST_FEW_PAIRS &&
         facts->rows > WHOLE_SPACE_ROWS + 3 * (double)(policy->goal.count + LANCZOS_SPARE) &&
         facts->hermitian == (policy->goal.order != BJD_LARGEST_MAGNITUDE) && facts->A.norm > 0 &&
         (!facts->hermitian || facts->nonzeros >= leastNonzeros || facts->wantsDiagonals) &&
         columns * sizeof(PetscScalar) * facts->rows / facts->ranks <= memory;
}

static PetscBool MayUseSingle(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;

  return facts->precision != BJD_PRECISION_DOUBLE && !policy->ruledOut[BJD_MEANS_SINGLE] &&
         facts->A.norm < stiffRatio * facts->A.smallestSum;
}

/* Polishing a pair costs about as much as single precision saves in a whole sequence. */
PetscBool BJDPolicyFewPairsInSingle(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;

  return facts->hermitian && MayUseSingle(policy) && policy->goal.count == 1 &&
         facts->tolerances[policy->goal.order == BJD_LARGEST_REAL] >=
             leastSingleTolerance * facts->A.norm;
}

/* A step reads the basis twice, and a restart reads it once more for each half that is new. */
void BJDPolicyPlanFewPairs(BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;
  const PetscInt count = policy->goal.count, guards = PetscMax(count / 2, LEAST_GUARDS);
  const double length = (double)(count + LANCZOS_SPARE);
  const double product = facts->nonzeros / facts->rows / 2 + 3; /* in passes over a column */
  BJDPlan *plan = &policy->plan;

  plan->transform = BJD_CHEBYSHEV_POLYNOMIAL;
  plan->single = BJDPolicyFewPairsInSingle(policy);
  plan->krylovWidth = 1;
  plan->krylovLength = (PetscInt)length;
  plan->power = PetscClipInterval((PetscInt)(productsOverPasses * 2 * length / product),
                                  LEAST_DEGREE, HIGHEST_DEGREE);
  plan->guards = guards;
  plan->blockSize = count + guards;
  plan->restart = (BJDRestart){.keep = plan->blockSize};
  plan->roomy = PETSC_FALSE;
  plan->filtersStart = PETSC_FALSE;
  /* Only then are the products in double precision no faster with single columns. */
  plan->panel = plan->single ? plan->blockSize + count : 1;
}

/* The power is odd, to keep a value apart from its negative. */
void BJDPolicyPlanPanels(BJDPolicy *policy, double memory)
{
  const BJDFacts *facts = &policy->facts;
  const double product = 1.5 * facts->nonzeros / facts->rows + 4; /* in passes over a panel */
  BJDPlan *plan = &policy->plan;

  const PetscBool pays =
      !policy->narrow && 2 * policy->goal.count >= PANEL_COLUMNS && facts->rows >= uncachedRows;
  if (!(pays || facts->precision == BJD_PRECISION_SINGLE) ||
      !BJDPolicyWantsFewPairs(policy, memory) || !MayUseSingle(policy))
    return;
  plan->krylovWidth = PANEL_COLUMNS;
  plan->power =
      PetscClipInterval((PetscInt)(productsOverPasses * (double)plan->krylovLength / product),
                        LEAST_DEGREE, HIGHEST_POWER) |
      1;
}
