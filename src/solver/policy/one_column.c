/* An end of a matrix-free Hermitian problem. Nothing is known of what a product costs, and no fused
   kernel makes a block cheap, so the search takes as few as it can: one column at a time, in a wide
   basis. The same serves a dense matrix, with a panel for the column. */
#include "kernels/kernels.h"
#include "solver/expand/table.h"
#include "solver/policy/policy.h"

/* trial: columns */
enum { ONE_COLUMN_SPARE = 12, ONE_COLUMN_STEPS = 28, LEAST_ONE_COLUMN_BASIS = 8 };
/* trial: entries, from which a product outweighs the passes over such a basis */
static const double dearRow = 150;

static PetscBool HasDearProducts(const BJDFacts *facts)
{
  return !facts->assembled && (!facts->onPanels || facts->nonzeros > dearRow * facts->rows);
}

static PetscInt ChooseBlock(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;

  if (facts->blockSize) return facts->blockSize;
  if (facts->assembled || !facts->onPanels || facts->basisSize) return 1;
  return (policy->goal.count <= BJD_PANEL_WIDTH ? BJD_PANEL_WIDTH / 2 : BJD_PANEL_WIDTH) /
         BJD_PARTS;
}

PetscBool BJDPolicyTakesOneColumn(const BJDPolicy *policy, PetscBool preconditioned)
{
  const BJDFacts *facts = &policy->facts;

  return (HasDearProducts(facts) || (facts->method == BJD_METHOD_KRYLOV && !preconditioned)) &&
         BJDPolicyAtHermitianEnd(policy) && !policy->wholeSpace &&
         !policy->ruledOut[BJD_MEANS_ONE_COLUMN] && !facts->singularMass && !facts->tinyMass &&
         (preconditioned || !facts->hasMass) && facts->A.norm > 0 &&
         (!facts->expansion || facts->expansion == &BJDDavidson) &&
         facts->precision != BJD_PRECISION_SINGLE &&
         (!facts->basisSize ||
          facts->basisSize >= PetscMax(LEAST_ONE_COLUMN_BASIS, 4 * facts->blockSize));
}

void BJDPolicyPlanOneColumn(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;
  const BJDPreconditionerTraits *K = &status->K;
  const PetscInt count = policy->goal.count, block = ChooseBlock(policy);
  const PetscBool plain = K->quality == BJD_PC_IDENTITY;
  const PetscBool lanczos =
      plain && !facts->expansion && block == 1 && !policy->ruledOut[BJD_MEANS_KRYLOV_SCHUR];
  const double column = (double)sizeof(PetscScalar) * facts->rows / facts->ranks;
  const double fitting =
      fmin(status->memory / column / (2 + facts->hasMass) - (double)count - 8, facts->rows / 2);
  const PetscInt most =
      facts->basisSize
          ? facts->basisSize
          : (PetscInt)fmax(fitting, (double)PetscMax(LEAST_ONE_COLUMN_BASIS, 4 * block));
  const PetscInt some = PetscMin(count, MOST_ARNOLDI_PAIRS);
  BJDPlan *plan = &policy->plan;

  plan->expansion = lanczos                                              ? &BJDPlainLanczos
                    : facts->dominant && !plain && K->columnSeconds == 0 ? &BJDOlsen
                                                                         : &BJDDavidson;
  plan->blockSize = block;
  plan->guards = block - 1;
  plan->transform = lanczos ? BJD_POWER : BJD_NO_TRANSFORM;
  plan->power = 1;
  plan->krylovLength = lanczos ? PetscMin(2 * some + ARNOLDI_STEPS, most) : 0;
  plan->restart.limit =
      PetscMin(some + ONE_COLUMN_SPARE + PetscMax(ONE_COLUMN_STEPS, 4 * block), most);
  plan->restart.keep =
      PetscMin(some + ONE_COLUMN_SPARE, PetscMax(2 * plan->restart.limit / 3 - block, block));
  plan->restart.previous = block;
  plan->single = plan->roomy = plan->filtersStart = PETSC_FALSE;
  plan->smoothsStart = !plain;
  /* The probe takes the diagonal if there is one, and an indefinite K could hide a missed value. */
  plan->cgBound = plain || facts->dominant || K->proven;
}

BJDDecision BJDPolicyGivenPreconditioner(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;
  const PetscBool graded = facts->sampledRows && policy->graded && !facts->hasPcMatrix;

  if (policy->triedPcMatrix || status->K.quality != BJD_PC_IDENTITY || facts->fixedPC ||
      policy->wholeSpace || (facts->expansion && facts->expansion->polynomial) ||
      !(facts->dominant || graded || (facts->hasPcMatrix && facts->factorable)))
    return (BJDDecision){0};
  const PetscBool factors =
      !facts->dominant && !graded && BJDPolicyMayUseFactors(policy) && !status->noFactor;
  if (factors && !status->analysed) return (BJDDecision){BJD_ANALYZE, NULL};
  policy->triedPcMatrix = PETSC_TRUE;
  if (graded) return (BJDDecision){BJD_USE_DIAGONAL, "the rows differ widely in size"};
  if (facts->dominant)
    return (BJDDecision){BJD_USE_DIAGONAL, facts->hasPcMatrix ? "that is the given matrix"
                                                              : "the diagonal dominates"};
  if (factors && status->factor.seconds <= massSeconds)
    return (BJDDecision){BJD_USE_FACTOR, "a matrix is given for it"};
  policy->triedIncomplete = PETSC_TRUE;
  return (BJDDecision){BJDPolicyMayUseFactors(policy) ? BJD_USE_INCOMPLETE : BJD_USE_DIAGONAL,
                       "a matrix is given for it"};
}
