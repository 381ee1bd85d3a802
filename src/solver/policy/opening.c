/* The choices before the first iteration. */
#include "solver/policy/policy.h"

const char *BJDPolicyRefusal(const BJDFacts *facts, const BJDGoal *goal)
{
  if (facts->expansion && facts->expansion->needsDefinite && !facts->hermitian)
    return "MINRES needs a Hermitian problem: use -bjd_inner gmres, or drop -bjd_inner";
  if (!facts->expansion || !facts->expansion->polynomial) return NULL;
  if (facts->hasMass || !BJDGoalIsEnd(goal))
    return "Chebyshev corrections serve only the ends of the spectrum, without a mass matrix: use "
           "-bjd_inner minres or gmres, or drop -bjd_inner";
  return facts->userPC
             ? "Chebyshev corrections take no preconditioner: drop -bjd_pc_type or -bjd_inner"
             : NULL;
}

/* For Arnoldi steps; or for MINRES, which can take no indefinite factors of A - shift B to keep the
   null space of B out. */
PetscBool BJDPolicyWantsMassInverse(const BJDFacts *facts, const BJDGoal *goal)
{
  if (!facts->hermitian) return BJDGoalIsEnd(goal);
  return facts->singularMass && facts->expansion && facts->expansion->needsDefinite &&
         (goal->order != BJD_SMALLEST_REAL || goal->eitherEnd);
}

static PetscBool IsGraded(const BJDProfile *p, const BJDGoal *goal)
{
  switch (goal->order) {
  case BJD_SMALLEST_REAL:
    return p->largestDiagonal > gradedRatio * PetscMax(p->smallestSum, -p->smallestDiagonal) &&
           (p->smallestDiagonal > 0 || p->largestDiagonal > gradedRatio * -p->lower);
  case BJD_LARGEST_REAL:
    return -p->smallestDiagonal > gradedRatio * PetscMax(p->smallestSum, p->largestDiagonal) &&
           (p->largestDiagonal < 0 || -p->smallestDiagonal > gradedRatio * p->upper);
  case BJD_TARGET_MAGNITUDE:
    return p->norm > gradedRatio * PetscMax(p->smallestSum, PetscAbsScalar(goal->target));
  default:
    return PETSC_FALSE;
  }
}

PetscBool BJDPolicyIsDense(const BJDFacts *facts, PetscInt count)
{
  return facts->rows <= fmin(MOST_DENSE_ROWS, denseRowsPerValue * (double)count) &&
         !facts->singularMass && !facts->tinyMass &&
         facts->A.norm <= gradedRatio * facts->A.smallestSum;
}

PetscBool BJDPolicyBegin(BJDPolicy *policy, BJDFacts facts, BJDGoal goal, BJDNotes *notes)
{
  const BJDProfile *A = &facts.A;
  const PetscBool atEnd = BJDGoalIsEnd(&goal), refines = policy->plan.refines;
  const PetscBool single =
      facts.precision == BJD_PRECISION_SINGLE && (!facts.expansion || facts.expansion->iterates);
  BJDPlan *plan = &policy->plan;

  *policy = (BJDPolicy){.facts = facts, .goal = goal, .notes = notes, .plan.refines = refines};
  policy->graded = (facts.assembled || facts.sampledRows) && IsGraded(A, &goal);
  policy->stiff = policy->graded && A->norm > stiffRatio * A->smallestSum;
  /* The errors of a dense solve are relative to the largest rows, unless Jacobi's method mends
     them. A singular B gives the whole space no orthonormal basis. */
  const PetscBool uneven = policy->stiff || (policy->graded && !facts.hermitian);
  policy->wholeSpace = facts.rows <= WHOLE_SPACE_ROWS && !(facts.hermitian && facts.singularMass) &&
                       (!uneven || (facts.hermitian && atEnd));
  if (goal.exact && BJDPolicyIsDense(&facts, goal.count)) policy->wholeSpace = PETSC_TRUE;
  policy->nearlyHermitian =
      facts.hermitian || (facts.assembled && !policy->graded && A->skew <= slightSkew * A->norm);
  policy->spectrum.bound[0] = PetscMax(A->lower, -1.5 * A->norm);
  policy->spectrum.bound[1] = PetscMin(A->upper, 1.5 * A->norm);
  plan->extraction.petrov = (facts.hasMass && !facts.hermitian) || (!atEnd && !policy->wholeSpace);
  plan->strictness = strictness[facts.hermitian                             ? BJDGoalIsRegion(&goal)
                                : policy->nearlyHermitian && !facts.hasMass ? 1
                                                                            : 2];
  plan->offsets[0] = shiftOffsets[single][0];
  plan->offsets[1] = shiftOffsets[single][1] * BJDPolicyScale(policy);
  return !facts.hasMass && policy->nearlyHermitian && !policy->graded && !policy->wholeSpace &&
         (atEnd || !BJDGoalIsRegion(&goal)) && !BJDPolicyIsFrugal(policy, PETSC_FALSE);
}

/* Some problems are known to be hard. Returns what a factorization may cost for them, else 0. */
static double AffordableAtOnce(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;
  const BJDSpectrum *spectrum = &policy->spectrum;
  const PetscReal margin = deepMargin * (spectrum->ritz[1] - spectrum->ritz[0]);
  const PetscReal target = PetscRealPart(policy->goal.target);

  if (BJDGoalIsEnd(&policy->goal))
    return facts->singularMass && (policy->graded || !facts->invertsMass) ? dearSeconds : 0;
  const PetscBool deep =
      spectrum->known && target > spectrum->ritz[0] + margin && target < spectrum->ritz[1] - margin;
  return deep || facts->singularMass ? dearSeconds : cheapSeconds;
}

BJDDecision BJDPolicyOpen(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;
  const double affordable = AffordableAtOnce(policy);

  if (status->K.quality != BJD_PC_IDENTITY || status->hasFilter || policy->wholeSpace)
    return (BJDDecision){0};
  /* A non-Hermitian spectrum is known too little to place a shift before the first iteration. */
  policy->userPCPending = facts->userPC && !status->hasShift;
  if (facts->userPC && status->hasShift) return (BJDDecision){BJD_USE_USER_PC, NULL};
  if (status->hasShift) {
    const BJDDecision offer = BJDPolicyTakeOffer(policy, status);
    if (offer.action) return offer;
  }
  if (facts->hermitian && !BJDGoalIsEnd(&policy->goal)) {
    const BJDDecision interior = BJDPolicyWeighInterior(policy, status);
    if (interior.action) return interior;
  }
  if (!BJDPolicyMayPrecondition(policy)) return (BJDDecision){0};
  /* No shift is known to lie beyond the end, but B itself is a good one at infinity. */
  if (facts->stiffMass && !status->noFactor && !facts->standIn)
    return status->analysed ? (BJDDecision){BJD_USE_MASS_FACTOR, "B is a stiffness matrix"}
                            : (BJDDecision){BJD_ANALYZE, NULL};
  if ((facts->hasMass || policy->graded) && BJDPolicyLooksStiff(policy, status->ritz)) {
    const BJDDecision stronger = BJDPolicyStrengthen(policy, status);
    if (stronger.action) return stronger;
  }
  if (BJDPolicyMayUseFactors(policy) && !status->noFactor &&
      BJDAnalysisSeconds(facts->nonzeros) <= affordable) {
    if (!status->analysed) return (BJDDecision){BJD_ANALYZE, NULL};
    if (status->factor.seconds <= affordable)
      return (BJDDecision){BJD_USE_FACTOR, BJDGoalIsEnd(&policy->goal)
                                               ? "B is singular"
                                               : "iterations are slow near a target"};
  }
  if (policy->graded || (facts->hasMass && (facts->hermitian || !facts->invertsMass)))
    return (BJDDecision){BJD_USE_DIAGONAL, facts->hasMass ? "there is a mass matrix"
                                                          : "the rows differ widely in size"};
  return (BJDDecision){0};
}
