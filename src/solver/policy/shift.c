/* Where to shift a preconditioner. */
#include "solver/policy/policy.h"

/* Before any Ritz value is known. end is 0 for the low end and 1 for the high one. */
static PetscReal FromEstimates(const BJDPolicy *policy, PetscInt end)
{
  const BJDFacts *facts = &policy->facts;
  const BJDProfile *profile = &facts->A;
  const BJDSpectrum *spectrum = &policy->spectrum;
  /* In these terms the wanted end is the low one. */
  const PetscReal sign = end ? -1 : 1, offset = BJDPlanOffset(&policy->plan, 0);
  const PetscReal diagonal =
      facts->hasMass ? sign * facts->ratios[end]
                     : sign * (end ? profile->largestDiagonal : profile->smallestDiagonal);
  PetscReal shift = facts->hasMass ? 2 * diagonal : sign * (end ? profile->upper : profile->lower);

  if (spectrum->known)
    shift = PetscMax(shift, sign * spectrum->ritz[end] - spectrum->residual[end]);
  if (!isfinite(shift)) shift = -profile->norm;
  /* With no sign of a negative eigenvalue, the matrix is likely a stiffness matrix or a Laplacian.
   */
  if (diagonal >= 0 && (!spectrum->known || sign * spectrum->ritz[end] > -offset))
    shift = facts->hasMass ? 0 : PetscMax(0, sign * (end ? profile->upper : profile->lower));
  return sign * (shift - BJDPlanOffset(&policy->plan, shift));
}

static PetscScalar FromRitzValues(const BJDPolicy *policy, const BJDRitz *ritz)
{
  const BJDFacts *facts = &policy->facts;
  const BJDPair *pairs = ritz->pairs;
  const BJDComplex value = BJDScalarFromComplex(pairs->value);
  const BJDComplex outward = BJDGoalOutward(&policy->goal, value);
  const PetscReal along = creal(conj(outward) * value);
  PetscReal spread = 0;

  for (PetscInt j = 0; j < PetscMin(ritz->measured, ritz->pending + 1); j++)
    spread = PetscMax(spread, cabs(pairs[j].value - value));
  PetscReal step = PetscMin(2 * BJDUncertainty(pairs) + 0.05 * spread, spread + cabs(value));
  /* A rough Ritz value of a stiff matrix says little more than on which side of 0 it lies. */
  if (along < 0) step = PetscMin(step, -along);
  if (facts->hermitian && !facts->hasMass) {
    const PetscReal bound = creal(outward) > 0 ? facts->A.upper : -facts->A.lower;
    step = PetscMin(step, PetscMax(bound - along, 0));
  }
  const BJDComplex shift = value + outward * step;
  return BJDScalarFromComplex(shift + outward * BJDPlanOffset(&policy->plan, shift));
}

PetscScalar BJDPolicyShift(const BJDPolicy *policy, const BJDRitz *ritz)
{
  const BJDGoal *goal = &policy->goal;

  if (goal->order == BJD_TARGET_MAGNITUDE && BJDGoalIsRegion(goal))
    return goal->target - offCentre * goal->reach;
  if (goal->order == BJD_TARGET_MAGNITUDE)
    return goal->target -
           copysign(BJDPlanOffset(&policy->plan, goal->target) + policy->shiftDistance, goal->side);
  if (ritz->measured) return FromRitzValues(policy, ritz);
  if (BJDPolicyStartsNearZero(&policy->facts, goal))
    return creal(BJDGoalOutward(goal, 0)) * BJDPlanOffset(&policy->plan, 0);
  if (goal->order != BJD_LARGEST_MAGNITUDE)
    return FromEstimates(policy, goal->order == BJD_LARGEST_REAL);
  const PetscReal low = FromEstimates(policy, 0), high = FromEstimates(policy, 1);
  return -low > high ? low : high;
}

/* A shift that is only estimated may lie inside the spectrum, where inexact preconditioners break
   down. For those, the first estimate stands as long as it is beyond all Ritz values. */
PetscScalar BJDPolicyCautiousShift(const BJDPolicy *policy, const BJDStatus *status)
{
  const BJDRitz *ritz = status->ritz;

  if (BJDPolicyAtHermitianEnd(policy) && status->hasShift &&
      (!ritz->measured ||
       creal(BJDGoalOutward(&policy->goal, 0) * (status->shift - ritz->pairs->value)) > 0))
    return status->shift;
  return BJDPolicyShift(policy, ritz);
}
