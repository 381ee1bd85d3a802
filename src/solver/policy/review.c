/* Start cheap, watch the rate of convergence, and step up when that promises to save time. A step
   is also put off until a part of its cost has been spent without it, which bounds the loss from a
   wrong forecast. */
#include "solver/policy/candidates.h"

enum { MAX_FILTERS = 6 };               /* limit */
static const double diagonalRatio = 30; /* trial: from which the diagonal is worth a try */
/* trial: of the spectrum's width, which one shift serves */
static const double clusterShare = 0.15;
/* trial: of the forecast of a factor, the analysis of a graph without small separators */
static const double orderingShare = 1e-3;
static const double nearerShift = 0.3;   /* trial: of the distance, to be worth a factorization */
static const double refiningLevel = 1e7; /* derived: eps^-1/2 times the rounding level */
/* trial: iterations since the last */
enum { PURIFY_AFTER_BREAKDOWN = 2, PURIFY_AFTER_STALL = 4, PURIFY_IF_INDEFINITE = 8 };
enum { SHIFT_ITERATIONS = 4, TRIAL_ITERATIONS = 8, LONG_SEARCH = 40 };                /* trial */
enum { MULTIGRID_ITERATIONS = 3, STALL_FOR_NEAR_SHIFT = 8, STALL_FOR_WIDENING = 25 }; /* trial */
enum { STALL_WHILE_POLISHING = 3 };                                                   /* trial */
enum { MAX_NEAR_SHIFT_PHASES = 4, SHIFT_MOVES = 10 };                                 /* limit */

typedef struct {
  BJDPolicy *policy;
  const BJDStatus *status;
  BJDDecision decision;
  char note[BJD_NOTE_LENGTH];
} Review;

static void Decide(Review *review, BJDAction action, const char *note)
{
  review->decision.action = action;
  (void)snprintf(review->note, sizeof review->note, "%s", note);
}

static PetscBool IsExact(const BJDStatus *status)
{
  return status->K.quality == BJD_PC_EXACT;
}

/* Rayleigh-Ritz keeps the null space of B in check only where that raises the Ritz values. */
static void ConsiderPurifying(BJDPolicy *policy, const BJDStatus *status)
{
  const PetscInt age = status->ritz->iteration - policy->purifiedAt;
  const PetscBool due =
      status->feedback.impure || (age > PURIFY_AFTER_BREAKDOWN && status->feedback.brokeDown) ||
      (age > PURIFY_AFTER_STALL && policy->progress.stalled >= 2) ||
      (age > PURIFY_IF_INDEFINITE && policy->facts.hermitian && !status->K.definite);

  policy->plan.purifies =
      due && policy->facts.singularMass && IsExact(status) && status->ritz->count;
  if (policy->plan.purifies) policy->purifiedAt = status->ritz->iteration;
}

static void ConsiderUserPC(Review *review)
{
  BJDPolicy *policy = review->policy;

  review->decision = (policy->pcPending ? BJDPolicyAskedPreconditioner
                                        : BJDPolicyGivenPreconditioner)(policy, review->status);
  if (!BJDActionInforms(review->decision.action)) policy->pcPending = PETSC_FALSE;
}

static void ConsiderWiderFilter(Review *review)
{
  BJDPolicy *policy = review->policy;

  if (policy->plan.expansion->filters && review->status->feedback.blind &&
      ++policy->filters < MAX_FILTERS)
    review->decision = (BJDDecision){BJD_USE_FILTER, "the last window held too few values"};
}

/* An inexact preconditioner is on trial, and goes if the forecast with it is no better. */
static void JudgeTrial(Review *review)
{
  BJDPolicy *policy = review->policy;

  if (IsExact(review->status)) policy->formerRemaining = 0;
  if (policy->formerRemaining == 0 || policy->progress.count < TRIAL_ITERATIONS) return;
  if (policy->progress.remaining > forecastMargin * policy->formerRemaining) {
    review->decision.action =
        policy->graded || policy->facts.hasMass ? BJD_USE_DIAGONAL : BJD_USE_NONE;
    (void)snprintf(review->note, sizeof review->note,
                   "preconditioner %s dropped, since it did not help", review->status->K.name);
  }
  policy->formerRemaining = 0;
}

static void ConsiderNewShift(Review *review)
{
  BJDPolicy *policy = review->policy;
  const BJDStatus *status = review->status;
  const BJDProgress *progress = &policy->progress;
  const BJDComplex value = status->ritz->pairs->value;

  if (!IsExact(status) || !BJDGoalIsEnd(&policy->goal) ||
      progress->count < (policy->plan.expansion->lanczos ? 2 : SHIFT_ITERATIONS) ||
      cabs(BJDPolicyShift(policy, status->ritz) - value) >
          nearerShift * cabs(status->shift - value))
    return;
  /* Past a found value the factors need pivots, and the check a count: that pays for whole runs. */
  if (status->K.cholesky && status->found && !progress->stagnated &&
      (policy->facts.singularMass || status->ritz->pending < MOST_LANCZOS_PAIRS / 2))
    return;
  const double iteration = (status->work - progress->startWork) / (double)progress->count;
  if (!progress->stagnated &&
      progress->remaining < forecastMargin * status->factor.seconds +
                                (policy->plan.expansion->lanczos ? 1 : 10) * iteration)
    return;
  if (policy->shiftMoves++ <= SHIFT_MOVES + 2 * (status->deflated + status->found))
    review->decision =
        (BJDDecision){BJD_USE_FACTOR, "the wanted values lie far from the last shift"};
}

/* At the distance d, a defective value of index k makes the inverse as large as 1 / d^k. A pair
   that is only being polished does not drown, and the far Ritz values of its corrections are no
   measure for the move. */
static void ConsiderLeavingTarget(Review *review)
{
  BJDPolicy *policy = review->policy;
  const BJDStatus *status = review->status;
  const BJDRitz *ritz = status->ritz;
  PetscReal next = INFINITY;

  if (!IsExact(status) || policy->facts.hermitian || BJDGoalIsEnd(&policy->goal) ||
      policy->facts.userInverse || policy->shiftDistance > 0 || !ritz->pending ||
      !(status->feedback.brokeDown || policy->progress.stalled))
    return;
  if (ritz->pairs->residual <= drowningRange * ritz->pairs->threshold &&
      policy->progress.stalled < STALL_WHILE_POLISHING)
    return;
  const PetscReal nearest =
      fmax(fmin(status->bestKey, ritz->pairs->key), BJDPlanOffset(&policy->plan, status->shift));
  for (const BJDPair *pair = ritz->pairs; pair < ritz->pairs + ritz->count; pair++)
    if (pair->key > drowningRange * nearest) next = fmin(next, pair->key);
  if (isinf(next)) return;
  policy->shiftDistance = offTarget * next;
  review->decision = (BJDDecision){BJD_USE_FACTOR, "values on the target drown the others"};
}

/* One shift serves only values that lie close together, compared with the whole spectrum. */
static PetscBool WantedValuesCluster(const BJDPolicy *policy, const BJDRitz *ritz)
{
  const PetscScalar best = BJDScalarFromComplex(ritz->pairs->value);

  if (!BJDGoalIsEnd(&policy->goal) || policy->facts.hermitian || policy->stiff) return PETSC_TRUE;
  for (PetscInt j = 0; j < PetscMin(ritz->measured, PetscMax(ritz->pending, 1)); j++)
    if (cabs(ritz->pairs[j].value - best) > clusterShare * (ritz->extremes[1] - ritz->extremes[0]))
      return PETSC_FALSE;
  return PETSC_TRUE;
}

static PetscBool Pays(const Review *review, double seconds)
{
  const BJDProgress *progress = &review->policy->progress;
  return progress->stagnated ||
         (progress->remaining > forecastMargin * seconds + negligibleSeconds &&
          review->status->work > spentShare * seconds);
}

static void ConsiderWholeSpace(Review *review)
{
  const double seconds = review->policy->plan.denseSeconds;

  if (isfinite(seconds) && (review->status->work > seconds ||
                            (review->policy->progress.count > 2 && Pays(review, seconds))))
    review->decision.action = BJD_WHOLE_SPACE;
}

static void ConsiderStrengthening(Review *review)
{
  BJDPolicy *policy = review->policy;
  const BJDStatus *status = review->status;

  if (!IsExact(status) && BJDPolicyLooksStiff(policy, status->ritz) &&
      policy->progress.count >= (status->K.quality == BJD_PC_STRONG ? MULTIGRID_ITERATIONS : 2) &&
      Pays(review, earlyShare * BJDPolicyAnalysisSeconds(policy)))
    review->decision = BJDPolicyStrengthen(policy, status);
}

static void ConsiderPreconditioner(Review *review)
{
  BJDPolicy *policy = review->policy;
  const BJDFacts *facts = &policy->facts;
  const BJDStatus *status = review->status;
  const double pairs = (double)status->ritz->pending;
  const double incomplete = BJDCandidateSeconds(BJDIncompleteCandidate(facts), pairs);
  const double direct = BJDCandidateSeconds(BJDFactorCandidate(facts, status->factor), pairs);
  const PetscBool directIsClose =
      status->analysed &&
      (direct < directPreference * incomplete + cheapSeconds || policy->triedIncomplete);
  BJDDecision *decision = &review->decision;

  if (IsExact(status) || status->hasFilter || !BJDPolicyMayPrecondition(policy) ||
      policy->progress.count <= 1 ||
      !(policy->progress.stagnated || WantedValuesCluster(policy, status->ritz)) ||
      (status->K.quality == BJD_PC_STRONG && !policy->progress.stagnated &&
       policy->progress.count < (facts->stiffMass ? TRIAL_ITERATIONS : LONG_SEARCH)))
    return;
  const PetscBool factors = !BJDPolicyLooksStiff(policy, status->ritz);
  if (factors && BJDPolicyMayUseFactors(policy) && !status->noFactor && !status->analysed &&
      Pays(review, 2 * BJDPolicyAnalysisSeconds(policy))) {
    if (facts->assembled && !status->hasForecast) decision->action = BJD_FORECAST;
    else if (!facts->assembled || Pays(review, orderingShare * status->forecast.pivoted.seconds))
      decision->action = BJD_ANALYZE;
    if (decision->action) return;
  }
  if (factors && directIsClose && Pays(review, direct)) {
    *decision =
        (BJDDecision){BJD_USE_FACTOR, policy->progress.stagnated ? "the iteration stalled"
                                                                 : "it is forecast to be faster"};
  } else if (policy->formerRemaining > 0 || policy->goal.order == BJD_LARGEST_MAGNITUDE ||
             directIsClose || (status->K.quality == BJD_PC_STRONG && !policy->progress.stagnated)) {
    return;
  } else if (!policy->triedDiagonal && status->K.quality < BJD_PC_STRONG &&
             facts->A.norm > diagonalRatio * facts->A.smallestSum &&
             Pays(review, 2 * incomplete / 3)) {
    *decision = (BJDDecision){BJD_USE_DIAGONAL, "convergence is slow"};
  } else if (!policy->triedIncomplete && (status->noFactor || status->analysed) &&
             BJDPolicyMayUseFactors(policy) && Pays(review, incomplete)) {
    policy->triedIncomplete = PETSC_TRUE;
    *decision = (BJDDecision){BJD_USE_INCOMPLETE, "convergence is slow"};
  }
  if (decision->action) policy->formerRemaining = policy->progress.remaining;
}

/* Rough Ritz values of a non-normal matrix lie far beyond its spectrum, and always lead the search.
   Harmonic ones near the shift are reliable. So some of those are found first, and the probe tells
   whether they are the wanted ones. */
static void ConsiderNearShift(Review *review)
{
  BJDPolicy *policy = review->policy;
  const BJDStatus *status = review->status;
  const BJDPair *first = status->ritz->pairs;
  const PetscInt found = status->found, nev = policy->goal.count;

  if (policy->facts.hermitian || !BJDGoalIsEnd(&policy->plan.goal) || !IsExact(status) ||
      policy->progress.stalled < STALL_FOR_NEAR_SHIFT ||
      policy->nearShiftPhases == MAX_NEAR_SHIFT_PHASES ||
      BJDUncertainty(first) < 1e-3 * cabs(first->value - status->shift))
    return;
  policy->nearShiftPhases++;
  policy->nearShiftCount =
      PetscMax(PetscMin(PetscMax(found, nev) + 2 + found / 2, found + status->room), nev);
  policy->plan.extraction.petrov = PETSC_TRUE;
  Decide(review, BJD_NEAR_SHIFT, "the values near the shift first, since the Ritz values stray");
}

static void ConsiderFallback(Review *review)
{
  const char *note;
  const BJDAction action = BJDPolicyFallBack(review->policy, review->status, &note);

  if (action) Decide(review, action, note);
}

/* Restarts lose most where no minimum principle holds. */
static void ConsiderWidening(Review *review)
{
  BJDPolicy *policy = review->policy;
  const BJDProgress *progress = &policy->progress;
  const PetscBool slow = progress->stagnated || progress->stalled >= STALL_FOR_WIDENING ||
                         ((policy->plan.expansion->arnoldi || IsExact(review->status)) &&
                          progress->count >= LONG_SEARCH);

  if (!slow || !BJDPolicyMayWiden(policy)) return;
  policy->widenings++;
  Decide(review, BJD_REPLAN, "a larger basis, since convergence is slow");
}

PetscErrorCode BJDPolicyReview(BJDPolicy *policy, const BJDStatus *status, BJDDecision *decision)
{
  /* The first that decides anything has its way. */
  static void (*const rules[])(Review *) = {
      ConsiderUserPC,    ConsiderWholeSpace,    ConsiderWiderFilter,   JudgeTrial,
      ConsiderNewShift,  ConsiderLeavingTarget, ConsiderStrengthening, ConsiderPreconditioner,
      ConsiderNearShift, ConsiderFallback,      ConsiderWidening};
  const BJDRitz *ritz = status->ritz;
  Review review = {.policy = policy, .status = status};

  PetscFunctionBegin;
  ConsiderPurifying(policy, status);
  if (status->K.quality != BJD_PC_IDENTITY && status->K.columnSeconds == 0)
    policy->triedDiagonal = PETSC_TRUE;
  if (policy->progress.stalled && ritz->measured &&
      ritz->pairs->residual < PetscMax(refiningLevel * ritz->pairs->rounding,
                                       policy->facts.hermitian && policy->plan.extraction.petrov
                                           ? roundingFactor * policy->facts.A.norm
                                           : 0))
    policy->plan.refines = PETSC_TRUE;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(rules) && !review.decision.action; i++) {
    /* Each sequence starts afresh, so the recent rate forecasts nothing. */
    const PetscBool applies =
        policy->plan.transform != BJD_CHEBYSHEV_POLYNOMIAL || rules[i] == ConsiderFallback;
    if (ritz->measured && status->room > 0 && applies) rules[i](&review);
    review.decision = BJDPolicyRestrict(policy, status, review.decision);
  }
  if (!review.decision.action && policy->progress.stagnated) {
    review.decision.action = policy->nearShiftCount ? BJD_REPLAN : BJD_GIVE_UP;
    policy->nearShiftCount = 0;
  }
  if (*review.note)
    PetscCall(
        BJDNote(policy->notes, "iteration %" PetscInt_FMT ": %s", ritz->iteration, review.note));
  *decision = review.decision;
  PetscFunctionReturn(PETSC_SUCCESS);
}
