/* What is given up when a search fails, in order. */
#include "solver/policy/policy.h"

enum { STALL_FOR_BLOCKS = 40 }; /* trial */
enum { SINGLE_STEPS = 500 };    /* trial: beyond which single precision has lost its digits */
enum { STALL_FOR_NO_LANCZOS = 3, STALL_FOR_DOUBLE = 4, STALL_FOR_NO_POLYNOMIAL = 6 }; /* trial */
enum { POLISHING_ITERATIONS = 4 };                                                    /* trial */
enum { MAX_WIDENINGS = 2 };                                                           /* limit */

/* A Chebyshev polynomial for a real interval cannot sort values that lie off the axis. */
static PetscBool RitzValuesAreComplex(const BJDRitz *ritz)
{
  const PetscReal gap = ritz->pairs[ritz->measured - 1].key - ritz->pairs->key;

  for (PetscInt j = 0; j < ritz->measured; j++)
    if (fabs(cimag(ritz->pairs[j].value)) > 0.5 * gap + ritz->pairs[j].residual) return PETSC_TRUE;
  return PETSC_FALSE;
}

/* A strong preconditioner reaches values that rounding the matrix to single precision would move.
 */
static PetscBool DrownsInSingle(const BJDStatus *status)
{
  const BJDPair *last = &status->ritz->pairs[status->ritz->measured - 1];

  return status->K.quality == BJD_PC_STRONG &&
         FLT_EPSILON * last->rounding / roundingFactor > cabs(last->value) * last->normBx;
}

static PetscBool BrokeDown(const BJDPolicy *policy, const BJDStatus *status)
{
  return status->feedback.brokeDown && !policy->plan.purifies;
}

static PetscBool FilterFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.expansion->filters && (status->feedback.blind || status->feedback.brokeDown ||
                                             policy->progress.stalled >= STALL_FOR_NO_LANCZOS);
}

/* In single precision, a sequence cannot be the search of a probe. */
static PetscBool FewPairsFail(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.transform == BJD_CHEBYSHEV_POLYNOMIAL &&
         (status->feedback.brokeDown || policy->progress.stalled >= STALL_FOR_NO_LANCZOS ||
          (policy->plan.single &&
           (status->stage || policy->progress.count > POLISHING_ITERATIONS)));
}

static PetscBool SingleFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.single && policy->facts.precision == BJD_PRECISION_AUTO &&
         (policy->progress.stalled >= STALL_FOR_DOUBLE || DrownsInSingle(status) ||
          status->feedback.steps > SINGLE_STEPS);
}

static PetscBool ChebyshevFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.expansion->polynomial && !policy->facts.expansion &&
         (BrokeDown(policy, status) || policy->progress.stalled >= STALL_FOR_NO_POLYNOMIAL ||
          RitzValuesAreComplex(status->ritz));
}

/* The user's choice gets longer to prove itself. */
static PetscBool GivenChebyshevFails(const BJDPolicy *policy, const BJDStatus *status)
{
  const PetscInt stalled = policy->progress.stalled;

  return policy->plan.expansion->polynomial && !policy->facts.hermitian &&
         (BrokeDown(policy, status) || stalled >= STALL_FOR_NO_POLYNOMIAL ||
          (2 * stalled >= STALL_FOR_NO_POLYNOMIAL && RitzValuesAreComplex(status->ritz)));
}

static PetscBool LanczosFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.expansion->lanczos && status->ritz->pending &&
         (status->feedback.brokeDown || policy->progress.stalled >= STALL_FOR_NO_LANCZOS);
}

static PetscBool KrylovSchurFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.expansion->krylovSchur &&
         (BrokeDown(policy, status) || policy->progress.stalled >= STALL_FOR_NO_LANCZOS);
}

static PetscBool OneColumnFails(const BJDPolicy *policy, const BJDStatus *status)
{
  (void)status;
  return policy->plan.oneColumn &&
         (policy->progress.stalled >= STALL_FOR_BLOCKS || policy->progress.stagnated);
}

static PetscBool MinresFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.expansion->needsDefinite && BrokeDown(policy, status) &&
         !policy->facts.expansion;
}

static PetscBool GivenMinresFails(const BJDPolicy *policy, const BJDStatus *status)
{
  return policy->plan.expansion->needsDefinite && BrokeDown(policy, status) &&
         status->K.columnSeconds > 0;
}

static PetscBool ArnoldiFails(const BJDPolicy *policy, const BJDStatus *status)
{
  (void)status;
  return policy->plan.expansion->arnoldi && policy->progress.stagnated &&
         !policy->facts.expansion && !policy->wholeSpace && !BJDPolicyMayWiden(policy);
}

PetscBool BJDPolicyMayWiden(const BJDPolicy *policy)
{
  return !policy->wholeSpace && (!policy->facts.hermitian || policy->plan.extraction.petrov) &&
         policy->widenings < MAX_WIDENINGS && !policy->facts.basisSize &&
         policy->plan.restart.limit;
}

BJDAction BJDPolicyFallBack(BJDPolicy *policy, const BJDStatus *status, const char **note)
{
  static const struct {
    PetscBool (*fails)(const BJDPolicy *policy, const BJDStatus *status);
    BJDMeans means;
    BJDAction action;
    const char *note;
  } fallbacks[] = {
      {FilterFails, BJD_MEANS_FILTER, BJD_USE_NONE,
       "no filter, since Lanczos steps on it have stalled"},
      {FewPairsFail, BJD_MEANS_KRYLOV_SCHUR, BJD_REPLAN,
       "blocks, since a single sequence does not find all the pairs"},
      {SingleFails, BJD_MEANS_SINGLE, BJD_REPLAN,
       "double precision, since the corrections are long or stall"},
      {ChebyshevFails, BJD_MEANS_CHEBYSHEV, BJD_REPLAN,
       "no Chebyshev corrections, since one interval does not fit the spectrum"},
      {GivenChebyshevFails, BJD_MEANS_CHEBYSHEV, BJD_REPLAN,
       "degree 1, or Arnoldi steps, since no interval fits the spectrum"},
      {LanczosFails, BJD_MEANS_LANCZOS, BJD_REPLAN,
       "Davidson steps, since Lanczos steps have stalled"},
      {KrylovSchurFails, BJD_MEANS_KRYLOV_SCHUR, BJD_REPLAN,
       "steps on the problem itself, since those on a function of it fell short"},
      {OneColumnFails, BJD_MEANS_ONE_COLUMN, BJD_REPLAN,
       "blocks, since single columns have stalled"},
      {MinresFails, BJD_MEANS_MINRES, BJD_REPLAN, "GMRES, since the preconditioner is indefinite"},
      {GivenMinresFails, BJD_MEANS_MINRES, BJD_ABANDON_FACTOR,
       "diagonal preconditioner, since MINRES needs a definite one"},
      {ArnoldiFails, BJD_MEANS_ARNOLDI, BJD_REPLAN, "GMRES, since Arnoldi steps stalled"}};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(fallbacks); k++) {
    if (!fallbacks[k].fails(policy, status)) continue;
    policy->ruledOut[fallbacks[k].means] = PETSC_TRUE;
    *note = fallbacks[k].note;
    return fallbacks[k].action;
  }
  return BJD_KEEP;
}
