/* The choices before the first iteration. */
#include "solver/policy/policy.h"

static const double denseRowsPerValue = 6; /* trial: up to which a dense solve is faster */
static const double deepMargin = 0.05;     /* trial: of the spectrum's width, from its ends */
/* derived: about eps^1/2; relative and absolute, in double and in single precision */
static const double shiftOffsets[][2] = {{1e-7, 1e-11}, {1e-4, 1e-7}};
/* trial: of the tolerance, as a value errs by its residual times a condition */
static const double hermitianStrictness = 0.8, nearlyHermitianStrictness = 0.2,
                    generalStrictness = 0.01;

static PetscBool SuitsMultigrid(const BJDFacts *facts, const BJDGoal *goal)
{
  return facts->hermitian && facts->assembled && facts->factorable &&
         facts->A.smallestDiagonal > 0 && !goal->eitherEnd &&
         (goal->order == BJD_SMALLEST_REAL ||
          (goal->order == BJD_TARGET_MAGNITUDE && PetscRealPart(goal->target) <= 0));
}

static const char *RefuseKrylov(const BJDFacts *facts, const BJDGoal *goal)
{
  if (facts->expansion || facts->basisSize || (facts->userPC && !facts->userInverse) ||
      facts->wantsMultigrid)
    return "-bjd_method krylov takes no correction solver, basis size or inexact preconditioner: "
           "drop it, or -bjd_inner, -bjd_ncv and -bjd_pc_type";
  const PetscBool inverts =
      facts->userInverse || (facts->assembled && facts->factorable && !facts->fixedPC);
  const PetscBool polynomial = BJDGoalIsEnd(goal)
                                   ? !facts->hasMass || (!facts->hermitian && facts->factorable)
                                   : facts->standardizable;
  return inverts || polynomial ? NULL
                               : "-bjd_method krylov needs a factorization for this question: give "
                                 "matrices and no -bjd_pc_type none, or drop it";
}

const char *BJDPolicyRefusal(const BJDFacts *facts, const BJDGoal *goal)
{
  if (facts->method == BJD_METHOD_KRYLOV) return RefuseKrylov(facts, goal);
  if (facts->wantsMultigrid && !SuitsMultigrid(facts, goal))
    return "-bjd_pc_type multigrid serves the lowest values of a Hermitian matrix with a "
           "positive diagonal: drop it, or try gamg";
  if (facts->expansion && facts->expansion->needsDefinite && !facts->hermitian)
    return "MINRES needs a Hermitian problem: use -bjd_inner gmres, or drop -bjd_inner";
  if (!facts->expansion || !facts->expansion->polynomial) return NULL;
  if (facts->hasMass || !BJDGoalIsEnd(goal))
    return "Chebyshev corrections serve only the ends of the spectrum, without a mass matrix: use "
           "-bjd_inner minres or gmres, or drop -bjd_inner";
  return facts->userPC || facts->wantsFactor || facts->wantsMultigrid
             ? "Chebyshev corrections take no preconditioner: drop -bjd_pc_type or -bjd_inner"
             : NULL;
}

/* For Arnoldi steps; or for MINRES, which can take no indefinite factors of A - shift B to keep the
   null space of B out. */
PetscBool BJDPolicyWantsMassInverse(const BJDFacts *facts, const BJDGoal *goal)
{
  if (!facts->hermitian) return BJDGoalIsEnd(goal) && !BJDPolicyStartsNearZero(facts, goal);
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
         !facts->method && !facts->singularMass && !facts->tinyMass &&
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
  policy->ruledOut[BJD_MEANS_FILTER] = policy->ruledOut[BJD_MEANS_LANCZOS] =
      policy->ruledOut[BJD_MEANS_KRYLOV_SCHUR] = policy->ruledOut[BJD_MEANS_ARNOLDI] =
          facts.method == BJD_METHOD_JD;
  policy->ruledOut[BJD_MEANS_CHEBYSHEV] = facts.method == BJD_METHOD_KRYLOV;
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
  plan->strictness = policy->nearlyHermitian && (facts.hermitian || !facts.hasMass)
                         ? nearlyHermitianStrictness
                         : generalStrictness;
  if (facts.hermitian && !BJDGoalIsRegion(&goal)) plan->strictness = hermitianStrictness;
  plan->offsets[0] = shiftOffsets[single][0];
  plan->offsets[1] = shiftOffsets[single][1] * BJDPolicyScale(policy);
  return !facts.hasMass && policy->nearlyHermitian && !policy->graded && !policy->wholeSpace &&
         (atEnd || !BJDGoalIsRegion(&goal)) && !BJDPolicyTakesOneColumn(policy, PETSC_FALSE);
}

/* Some problems are known to be hard. Returns what a factorization may cost for them, else 0. */
static double AffordableAtOnce(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;
  const BJDSpectrum *spectrum = &policy->spectrum;
  const PetscReal margin = deepMargin * (spectrum->ritz[1] - spectrum->ritz[0]);
  const PetscReal target = PetscRealPart(policy->goal.target);

  if (BJDPolicyStartsNearZero(facts, &policy->goal)) return dearSeconds;
  if (BJDGoalIsEnd(&policy->goal))
    return facts->singularMass && (policy->graded || !facts->invertsMass) ? dearSeconds : 0;
  const PetscBool deep =
      spectrum->known && target > spectrum->ritz[0] + margin && target < spectrum->ritz[1] - margin;
  return deep || facts->singularMass ? dearSeconds : cheapSeconds;
}

BJDDecision BJDPolicyAskedPreconditioner(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;

  if (facts->userPC) return (BJDDecision){BJD_USE_USER_PC, NULL};
  if (facts->wantsFactor && facts->factorable && !status->noFactor)
    return BJDPolicyFactor(status, "it was asked for");
  if (!facts->wantsMultigrid || status->noMultigrid || policy->goal.order != BJD_SMALLEST_REAL)
    return (BJDDecision){0};
  if (!status->hasForecast) return (BJDDecision){BJD_FORECAST, NULL};
  policy->multigrids++;
  return (BJDDecision){BJD_USE_MULTIGRID, "it was asked for"};
}

BJDDecision BJDPolicyRestrict(const BJDPolicy *policy, const BJDStatus *status,
                              BJDDecision decision)
{
  const BJDAction action = decision.action;

  if (policy->facts.method != BJD_METHOD_KRYLOV ||
      !(action == BJD_USE_DIAGONAL || action == BJD_USE_INCOMPLETE || action == BJD_USE_MULTIGRID ||
        action == BJD_USE_MASS_FACTOR))
    return decision;
  if (!BJDPolicyMayPrecondition(policy) || status->noFactor) return (BJDDecision){0};
  return BJDPolicyFactor(status, "the Krylov-Schur method needs an inverse");
}

static BJDDecision Open(BJDPolicy *policy, const BJDStatus *status)
{
  const BJDFacts *facts = &policy->facts;
  const double affordable = AffordableAtOnce(policy);

  if (status->K.quality != BJD_PC_IDENTITY) return (BJDDecision){0};
  if (facts->userInverse) return (BJDDecision){BJD_USE_USER_PC, NULL};
  if (status->hasFilter || policy->wholeSpace) return (BJDDecision){0};
  /* A non-Hermitian spectrum is known too little to place a shift before the first iteration. */
  policy->pcPending = (facts->userPC || facts->wantsFactor) && !status->hasShift;
  if (status->hasShift) {
    BJDDecision given = BJDPolicyAskedPreconditioner(policy, status);
    if (!given.action) given = BJDPolicyGivenPreconditioner(policy, status);
    if (given.action) return given;
  }
  if (facts->hermitian && !BJDGoalIsEnd(&policy->goal)) {
    const BJDDecision interior = BJDPolicyWeighInterior(policy, status);
    if (interior.action) return interior;
  }
  if (!BJDPolicyMayPrecondition(policy)) return (BJDDecision){0};
  /* No shift is known to lie beyond the end, but B itself is a good one at infinity. */
  if (facts->stiffMass && !status->noFactor && !facts->hasPcMatrix)
    return status->analysed ? (BJDDecision){BJD_USE_MASS_FACTOR, "B is a stiffness matrix"}
                            : (BJDDecision){BJD_ANALYZE, NULL};
  if ((facts->hasMass || policy->graded) && BJDPolicyLooksStiff(policy, status->ritz)) {
    const BJDDecision stronger = BJDPolicyStrengthen(policy, status);
    if (stronger.action) return stronger;
  }
  if (BJDPolicyMayUseFactors(policy) && !status->noFactor &&
      BJDPolicyAnalysisSeconds(policy) <= affordable) {
    if (!status->analysed) return (BJDDecision){BJD_ANALYZE, NULL};
    if (status->factor.seconds <= affordable)
      return (BJDDecision){BJD_USE_FACTOR, BJDGoalIsEnd(&policy->goal)
                                               ? "B is singular"
                                               : "iterations are slow near a target"};
  }
  if (policy->graded || (facts->method == BJD_METHOD_KRYLOV && !BJDGoalIsEnd(&policy->goal)) ||
      (facts->hasMass && (facts->hermitian || !facts->invertsMass)))
    return (BJDDecision){BJD_USE_DIAGONAL, facts->hasMass ? "there is a mass matrix"
                                                          : "the rows differ widely in size"};
  return (BJDDecision){0};
}

BJDDecision BJDPolicyOpen(BJDPolicy *policy, const BJDStatus *status)
{
  return BJDPolicyRestrict(policy, status, Open(policy, status));
}
