/* The damped modes nearest to a target: the largest values of the inverted first-order form, with
   its check for missed ones. That vouches for a disc about the shift. The shift leaves the target
   only if values there drown the others, and then its disc must hold the target's. */
#include "solver/query/query.h"
#include "solver/result/damped_modes.h"

static const double firstNudge =
    1e-5; /* derived: of the typical value; its square is far above eps */
static const double onTarget = 1e-6; /* trial: of the target, or in squares of the typical value */
static const double roughTolerance = 1e-4, loosestTolerance = 1e-6; /* trial: of a solve with T */
static const double clearGap = 10; /* derived: from a zero to the next value, as 100 in squares */
enum { MOST_SOLVES = 12, MOST_NUDGES = 3 }; /* limit */

typedef struct {
  BJDQuery *query;
  const BJDTask *task;
  BJDQuadratic *q;
  BJDComplex target;
  PetscInt wanted, count; /* the second is sought about the shift */
  PetscReal tol, productError;
  PetscBool rough;            /* the solve only shows where the values lie */
  PetscBool tightened, moved; /* the tolerance, and the shift */
} Damped;

static PetscErrorCode RefuseRivals(const BJDTask *task)
{
  const BJDSettings *s = task->settings;
  const PetscBool nearest = s->which == BJD_WHICH_AUTO || s->which == BJD_TARGET_MAGNITUDE ||
                            s->which == BJD_SMALLEST_MAGNITUDE;
  const char *rival = s->hasInterval                        ? "the interval or band"
                      : s->densityBins                      ? "the density"
                      : s->buckling                         ? "buckling"
                      : !nearest                            ? "-bjd_which"
                      : s->problem == BJD_PROBLEM_HERMITIAN ? "-bjd_problem hermitian"
                      : s->leftVectors                      ? "the left vectors"
                      : s->checkpoint                       ? "the checkpoint"
                      : task->deflation.count               ? "the deflated vectors"
                      : s->pcType || s->wantsMultigrid || s->preconditionerMat
                          ? "the preconditioner"
                          : NULL;
  const MPI_Comm comm = task->A->space->context->comm;

  PetscFunctionBegin;
  PetscCheck(!rival, comm, PETSC_ERR_ARG_INCOMP,
             "Damping asks for the values nearest to a target, by a factorization: drop it or %s",
             rival);
  PetscCheck(BJD_PARTS == 2 || !s->byFrequency || s->target == 0, comm, PETSC_ERR_SUP,
             "Damped modes near a frequency need complex scalars: use bjd-complex or "
             "libbjd_complex");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AskIfDue(void *task, PetscBool *stopped)
{
  const BJDCallbacks *callbacks = &((const BJDTask *)task)->callbacks;

  *stopped = callbacks->isDue(callbacks->caller);
  return PETSC_SUCCESS;
}

/* At this distance from the target, towards growing motion, where a structure has no values. Where
   Q is singular it goes further. *stopped leaves T without a factor. */
static PetscErrorCode PlaceShift(Damped *d, PetscReal distance, PetscBool *stopped)
{
  BJDQuadratic *q = d->q;
  BJDContext *context = q->space->context;
  const PetscReal nudge = firstNudge * fmax(q->typical, 10 * cabs(d->target));
  PetscReal nearest = 0;

  PetscFunctionBegin;
  for (int nudges = 0;; nudges++, distance = fmax(30 * distance, nudge), d->rough = PETSC_TRUE) {
    PetscCheck(
        nudges <= MOST_NUDGES, context->comm, PETSC_ERR_ARG_INCOMP,
        "K + lambda C + lambda^2 M is singular for every lambda that was tried: some unknown "
        "may have neither stiffness nor damping nor mass");
    context->stop = (BJDStop){AskIfDue, (void *)d->task, secondsBeforeStops};
    PetscCall(BJDQuadraticFactor(q, BJDScalarFromComplex(d->target + distance)));
    context->stop = (BJDStop){0};
    *stopped = !q->factor->sound && d->task->callbacks.isDue(d->task->callbacks.caller);
    PetscCall(BJDAny(context, stopped));
    if (*stopped) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCheck(q->factor->computed && !q->factor->lacksMemory, context->comm,
               PETSC_ERR_ARG_OUTOFRANGE,
               "A damped problem needs a factorization, of %.3g GB per rank, and %.3g GB are free",
               1e-9 * q->factor->cost.bytes, 1e-9 * q->shifted->budget.host);
    if (!q->factor->sound) continue;
    PetscCall(BJDQuadraticSample(q, &nearest, &d->productError));
    if (distance > 0 ||
        nearest > fmax(onTarget * cabs(d->target), sqrt(q->entryErrors[0]) * q->typical))
      break;
  }
  if (!d->moved) q->speed = 3 * nearest;
  q->ofT.budget = q->shifted->budget;
  q->ofT.budget.host -= q->ofT.budget.held;
  q->ofT.budget.held = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDTask TaskOfT(const Damped *d, BJDSettings *settings)
{
  *settings = *d->task->settings;
  settings->problem = BJD_PROBLEM_GENERAL;
  settings->which = BJD_LARGEST_MAGNITUDE;
  settings->hasTarget = settings->byFrequency = settings->wantsFactor = PETSC_FALSE;
  settings->nev = d->count;
  settings->conv = BJD_CONV_REL;
  settings->tol = d->rough ? roughTolerance : d->tol;
  settings->productError = d->productError > DBL_EPSILON ? d->productError : 0;
  settings->precision = BJD_PRECISION_DOUBLE;
  if (d->rough) settings->check = BJD_CHECK_NONE;
  return (BJDTask){
      .settings = settings, .A = d->q->T, .shifted = &d->q->ofT, .callbacks = d->task->callbacks};
}

/* The others only show how far the check has reached, for which their test with T is enough. */
static void JudgeWanted(const Damped *d)
{
  BJDResult *result = &d->query->outcome.result;

  result->converged = result->count > 0;
  result->shortfall = 1;
  for (PetscInt i = 0; i < PetscMin(result->count, d->wanted); i++) {
    result->converged = result->converged && result->pairs[i].converged;
    result->shortfall = fmax(result->shortfall, result->pairs[i].tested / d->task->settings->tol);
  }
}

/* The result comes with the values nearest to the target first. */
static PetscErrorCode Solve(Damped *d, PetscBool stopped)
{
  BJDQuery *query = d->query;
  BJDSettings settings;
  const BJDTask task = TaskOfT(d, &settings);

  PetscFunctionBegin;
  if (stopped) {
    PetscCall(BJDQueryReset(query));
    PetscCall(BJDQueryPrepare(query, &task));
    PetscFunctionReturn(BJDQueryAskLimits(query));
  }
  PetscCall(BJDQueryAnswerOnChain(query, &task));
  PetscCall(BJDResultOfDampedModes(d->q, d->task->settings, BJDQueryVectors(query),
                                   &query->outcome.result));
  BJDResultSort(&query->outcome.result, BJDDistance, d->target);
  JudgeWanted(d);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Distances of the result's values. */
typedef struct {
  PetscReal nearest, farthest; /* from the shift */
  PetscReal lastWanted;        /* from the target */
  PetscReal blurred, clear;    /* the largest modulus without a digit, and the least with one */
} Spread;

static Spread Measure(const Damped *d)
{
  const BJDResult *result = &d->query->outcome.result;
  Spread spread = {.nearest = INFINITY, .blurred = -1, .clear = INFINITY};

  for (PetscInt i = 0; i < result->count; i++) {
    const BJDComplex value = result->pairs[i].value;
    spread.nearest = fmin(spread.nearest, cabs(value - d->q->shift));
    spread.farthest = fmax(spread.farthest, cabs(value - d->q->shift));
    if (i < d->wanted) spread.lastWanted = cabs(value - d->target);
    if (!result->pairs[i].zero) spread.clear = fmin(spread.clear, cabs(value));
    else if (i < d->wanted) spread.blurred = fmax(spread.blurred, cabs(value));
  }
  return spread;
}

/* Returns whether there are more. */
static PetscBool SeekMore(Damped *d, PetscInt more)
{
  const PetscInt former = d->count;

  d->count = PetscMin(d->count + PetscMax(more, 2), 2 * d->q->moving);
  return d->count > former;
}

/* Off the target, by a share of the distance to the last wanted value or to the first one beyond
   those that lie on the target. */
static PetscErrorCode MoveShift(Damped *d, Spread spread, PetscBool *stopped)
{
  const BJDResult *result = &d->query->outcome.result;
  PetscReal reach = spread.farthest;

  PetscFunctionBegin;
  for (PetscInt i = result->count - 1; i + 1 >= d->wanted; i--) {
    const PetscReal distance = cabs(result->pairs[i].value - d->target);
    if (distance > clearGap * spread.nearest) reach = distance;
  }
  d->count = 0;
  for (PetscInt i = 0; i < result->count; i++)
    d->count += cabs(result->pairs[i].value - d->target) <= (1 + 2 * offTarget) * reach;
  d->count = PetscMax(d->count, d->wanted);
  (void)SeekMore(d, d->count / 4);
  d->moved = PETSC_TRUE;
  d->rough = PETSC_FALSE;
  d->q->speed = reach / 2;
  PetscCall(PlaceShift(d, offTarget * reach, stopped));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsCovered(const Damped *d, Spread spread)
{
  return d->q->shift == d->target || d->count == 2 * d->q->moving ||
         spread.lastWanted + cabs(d->q->shift - d->target) <= spread.farthest;
}

/* Prepares another solve, if that may help. */
static PetscErrorCode Review(Damped *d, PetscBool *again, PetscBool *stopped)
{
  const BJDOutcome *outcome = &d->query->outcome;
  const Spread spread = Measure(d);
  const PetscBool failed = outcome->reason < 0 || !outcome->result.converged;

  PetscFunctionBegin;
  *again = !BJDStoppedEarly(outcome->reason) && outcome->result.count;
  if (!*again) PetscFunctionReturn(PETSC_SUCCESS);
  if (d->rough && spread.farthest <= clearGap * spread.nearest && SeekMore(d, d->count + 12))
    PetscFunctionReturn(PETSC_SUCCESS);
  /* Off the target the factor is better conditioned, and amplifies the nearest modes less. */
  const PetscBool drowns =
      spread.farthest > drowningRange * spread.nearest || (outcome->reason > 0 && d->tightened);
  if (d->rough || (failed && !d->moved && drowns))
    PetscFunctionReturn(MoveShift(d, spread, stopped));
  if (outcome->reason < 0) {
    *again = PETSC_FALSE;
  } else if (failed) {
    *again = d->tol > DBL_EPSILON;
    d->tightened = PETSC_TRUE;
    d->tol /= 100 * fmin(outcome->result.shortfall, 1 / DBL_EPSILON);
  } else {
    const PetscBool seesNoGap = spread.blurred >= 0 && isinf(spread.clear);
    *again = (seesNoGap || !IsCovered(d, spread)) && SeekMore(d, d->count / (seesNoGap ? 1 : 3));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JudgeOutcome(Damped *d, Spread spread, PetscBool hasZeros)
{
  BJDOutcome *outcome = &d->query->outcome;
  BJDNotes *warnings = &d->query->resources.warnings;

  PetscFunctionBegin;
  if (outcome->reason > 0 && !outcome->result.converged) {
    outcome->reason = BJD_DIVERGED_ROUNDING;
  } else if (outcome->reason > 0 && (d->rough || !IsCovered(d, spread))) {
    outcome->reason = BJD_DIVERGED_UNCHECKED;
  } else if (outcome->reason > 0 && spread.blurred >= 0 && !hasZeros) {
    outcome->reason = BJD_DIVERGED_ACCURACY;
    PetscCall(BJDResultReject(&outcome->result,
                              "A value has no digit, and is no zero that stands clear of the next "
                              "one. If the mass is singular it may be infinite: lower -bjd_nev.",
                              warnings));
  }
  if (outcome->reason < 0) outcome->certificate.kind = BJD_CERTIFICATE_NONE;
  if (d->task->initial.count)
    PetscCall(BJDNote(warnings, "Start vectors are not used for damped modes."));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conclude(Damped *d)
{
  BJDQuery *query = d->query;
  BJDResult *result = &query->outcome.result;
  const Spread spread = Measure(d);
  const PetscBool hasZeros = isfinite(spread.clear) && clearGap * spread.blurred <= spread.clear;

  PetscFunctionBegin;
  PetscCall(JudgeOutcome(d, spread, hasZeros));
  for (PetscInt i = 0; i < result->count; i++)
    result->pairs[i].zero = result->pairs[i].zero && hasZeros;
  query->requested = d->wanted;
  BJDQueryKeepRequested(query, d->task->settings);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDComplex Target(const BJDSettings *settings)
{
  if (settings->which == BJD_SMALLEST_MAGNITUDE) return 0;
  return settings->byFrequency ? I * sqrt(PetscRealPart(settings->target)) : settings->target;
}

PetscErrorCode BJDQueryDamped(BJDQuery *query, const BJDTask *task)
{
  const BJDSettings *settings = task->settings;
  BJDContext *context = task->A->space->context;
  PetscBool stopped;

  PetscFunctionBegin;
  PetscCall(RefuseRivals(task));
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SETUP));
  PetscCall(
      BJDQuadraticCreate(task->A, task->C, task->B, task->shifted, settings, task->quadratic));
  PetscCall(BJDPhaseEnd(context));
  Damped d = {query, task, *task->quadratic, Target(settings),
              .tol = fmin(settings->tol, loosestTolerance)};
  d.count = d.wanted =
      settings->nev ? settings->nev : PetscClipInterval(2 * d.q->moving, 1, BJD_DEFAULT_NEV);
  PetscCheck(d.wanted <= 2 * d.q->moving, context->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_nev is %" PetscInt_FMT ", but the damped problem has at most %" PetscInt_FMT
             " eigenvalues",
             d.wanted, 2 * d.q->moving);
  PetscCall(PlaceShift(&d, 0, &stopped));
  PetscBool again = PETSC_TRUE;
  for (int solves = 1; again; solves++) {
    PetscCall(Solve(&d, stopped));
    if (solves == MOST_SOLVES) break;
    PetscCall(Review(&d, &again, &stopped));
  }
  PetscCall(Conclude(&d));
  PetscCall(BJDShiftedReturn(task->shifted, &d.q->factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
