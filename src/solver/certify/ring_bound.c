/* The probe of a non-Hermitian problem at an end by the real part. An inverse tells values apart
   only at about their distance from its shift, so the better half-plane is cut into rings of
   growing size, and each gets Arnoldi's bound with a shift of its own. That sees a weakly damped
   oscillation far up the imaginary axis, and keeps clear of infinite values. Better values that
   turn up are converged in the same run. The outer rings go first, since what they find moves the
   edge most. */
#include "solver/certify/certify.h"

static const double ringRatio = 30; /* trial: of a ring's outer side to its inner one */
static const double firstRingMargin = 4, lastRingMargin = 10; /* trial: beyond what is known */
static const double leastRing = 1e-7;     /* limit: of the last one's inner side */
static const double unboundedRatio = 1e3; /* trial: of the last ring's shift to its inner side */
static const double strictShare = 0.01; /* trial: as no shift of the search may suit a correction */
enum { MOST_RINGS = 7, MOST_RING_STEPS = 5000 };              /* limit */
enum { FIRST_LENGTH = 250, CROWDED_SHARE = 6, LONG_RUN = 4 }; /* trial: see Lengthen() */
static const double nearerAim = 0.25; /* trial: of the distance, to be worth a factorization */
enum { MOST_AIMINGS = 5 };            /* limit */
enum { PURIFYING_STEPS = 2 };         /* derived: the chains of infinite values of constraints */

typedef struct {
  BJDProbe *probe;
  BJDSearch *search;
  BJDPair last;
  BJDBox box;
  double budget; /* nominal seconds for the steps in one ring */
  BJDFactor *factor;
  PetscBool seeded; /* the active space */
  PetscInt doubtedCount;
  BJDComplex *doubted; /* the Ritz values in the last ring, which another shift has to confirm */
  PetscBool aims;      /* at a cluster of better values, by this shift in place of the ring's own */
  PetscScalar aim;
  PetscInt aimings;
} Scan;

static PetscReal Key(const Scan *scan)
{
  return scan->last.key - BJDResolution(&scan->last);
}

static BJDComplex RitzValue(const BJDKrylovSchur *k, PetscInt j)
{
  return k->T.type->value(&k->T, k->form.values[j]);
}

/* The last ring lies beyond what the rows suggest, and only a pencil can have values there. */
static BJDRings ChooseRings(const Scan *scan)
{
  const BJDProblem *problem = scan->search->problem;
  const BJDFound *found = &scan->search->basis.found;
  const BJDPair *last = &scan->last;
  const BJDComplex centre = BJDScalarFromComplex(last->value);
  const PetscReal widest = cabs(centre) + (problem->B ? lastRingMargin * problem->mass.largestRatio
                                                      : problem->A->profile.norm);
  PetscReal spread = BJDSearchDistance(scan->search, centre, 1e3 * last->tolerance / last->normBx);

  if (isinf(spread)) spread = 0;
  for (const BJDPair *pair = found->pairs; pair < found->pairs + found->count; pair++)
    if (pair->key <= last->key) spread = fmax(spread, cabs(pair->value - centre));
  const PetscReal first = PetscClipInterval(firstRingMargin * spread, leastRing * widest, widest);
  const double more = fmin(ceil(log(widest / first) / log(ringRatio)), MOST_RINGS - 2);
  const PetscInt count = (PetscInt)more + 1 + (problem->B != NULL);
  return (BJDRings){.centre = centre,
                    .first = first,
                    .ratio = pow(widest / first, 1 / fmax(more, 1)),
                    .count = count,
                    .open = count,
                    .key = last->key,
                    .finite = scan->search->plan.goal.radius};
}

static BJDRing Ring(const Scan *scan, PetscInt j)
{
  const BJDRings *rings = &scan->probe->rings;
  const PetscReal outer = rings->first * pow(rings->ratio, (double)j);
  const PetscBool unbounded = scan->search->problem->B && j == rings->count - 1;

  return (BJDRing){rings->centre, j ? outer / rings->ratio : 0, unbounded ? rings->finite : outer};
}

/* Beyond the edge, by the geometric mean of the ring's sides. */
static PetscScalar Shift(const Scan *scan, BJDRing ring)
{
  const PetscReal outward = creal(BJDGoalOutward(&scan->search->plan.goal, 0));
  const PetscReal distance = ring.inner == 0
                                 ? ring.outer / firstRingMargin / M_LOG2E
                                 : fmin(sqrt(ring.inner * ring.outer), unboundedRatio * ring.inner);

  return BJDScalarFromComplex(
      CMPLX(creal(scan->last.value) + outward * distance / (scan->doubtedCount ? M_E : 1),
            cimag(ring.centre)));
}

/* Each product with T gives the polynomial a zero at 0, where the infinite values lie. */
static PetscErrorCode Purify(BJDKrylovSchur *k)
{
  BJDBlock image;
  PetscReal norm;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(PURIFYING_STEPS, &k->dropped));
  PetscCall(BJDBlockCreateLike(k->V, &image));
  for (; k->droppedCount < PURIFYING_STEPS; k->droppedCount++) {
    PetscCall(BJDTransformApply(&k->T, k->V, image));
    PetscCall(BJDBlockNorms(image, NULL, &norm));
    if (!(norm > DBL_MIN)) break;
    PetscCall(BJDBlockScale(image, &(BJDComplex){1 / norm}, k->V));
    k->logLead -= log(norm);
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A short basis is faster, until its restarts come near to dropping a better value, or take long.
 */
static PetscErrorCode Lengthen(BJDKrylovSchur *k, PetscInt better)
{
  const PetscInt limit = PetscMin(2 * k->limit, k->expander->plan->unrestartedLength);

  return BJDKrylovIsFull(k) && limit > k->limit &&
                 (CROWDED_SHARE * better > k->limit || k->steps > LONG_RUN * k->limit)
             ? BJDKrylovSchurLengthen(k, limit)
             : PETSC_SUCCESS;
}

/* Whether so many best values and the next lie far closer together than to the shift, as at the
   end of a real spectrum. The aim is then set just beyond them. */
static PetscBool TakesAim(Scan *scan, const BJDKrylovSchur *k, PetscInt count)
{
  const BJDComplex best = BJDScalarFromComplex(RitzValue(k, 0));
  PetscReal spread = 0;

  for (PetscInt j = 0; j <= count; j++) spread = fmax(spread, cabs(RitzValue(k, j) - best));
  if (scan->aimings >= MOST_AIMINGS || spread == 0 || spread > nearerAim * cabs(best - k->T.shift))
    return PETSC_FALSE;
  scan->aim = BJDScalarFromComplex(best + spread * BJDGoalOutward(k->T.goal, best));
  scan->aimings++;
  return scan->aims = PETSC_TRUE;
}

typedef enum { RING_UNDECIDED, RING_EMPTY, RING_HAS_VALUES, RING_UNSEEN, RING_AGAIN } Finding;

static PetscErrorCode Iterate(Scan *scan, BJDKrylovSchur *k, Finding *finding)
{
  const double *work = &scan->search->problem->context->account.work;
  const double deadline = *work + scan->budget;
  const PetscInt count = scan->search->plan.goal.count;
  PetscInt better = 0;
  PetscBool holds;

  PetscFunctionBegin;
  k->seldomRestarts = PETSC_TRUE;
  if (scan->search->problem->mass.singular) PetscCall(Purify(k));
  *finding = RING_UNDECIDED;
  while (!*finding && better >= 0 && !k->brokeDown && *work <= deadline &&
         k->droppedCount + k->size < MOST_RING_STEPS) {
    const PetscInt most = k->wanted = PetscMin(count, k->limit / 3 + 1);
    PetscCall(BJDKrylovSchurAdvance(k));
    PetscCall(BJDArnoldiRulesOut(k, Key(scan), &better, &holds));
    BJDKrylovSchurJudge(k, PetscClipInterval(better, 0, most));
    PetscCall(Lengthen(k, better));
    if (holds) *finding = RING_EMPTY;
    else if (k->stopped) *finding = RING_UNSEEN;
    else if (k->converged && (k->converged == k->wanted || BJDKrylovIsFull(k))) break;
    else if (better > most && k->size >= ARNOLDI_STEPS && TakesAim(scan, k, most))
      *finding = RING_AGAIN;
    else if (scan->aims && k->restarts) break;
  }
  if (!*finding && k->converged) *finding = RING_HAS_VALUES;
  if (!*finding && scan->aims) {
    *finding = RING_AGAIN;
    scan->aims = PETSC_FALSE;
    scan->aimings = MOST_AIMINGS;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where nothing has converged, the best vectors join those of other such rings, if the search can
   go on from there. */
static PetscErrorCode HandOver(Scan *scan, BJDKrylovSchur *k)
{
  PetscFunctionBegin;
  if (!k->converged && scan->search->plan.startsNearZero) PetscFunctionReturn(PETSC_SUCCESS);
  if (k->converged || !scan->seeded) BJDSearchDropActive(scan->search);
  scan->seeded = PETSC_TRUE;
  if (k->converged) PetscCall(BJDArnoldiIsSensitive(k, k->converged, &scan->probe->sawSensitive));
  PetscCall(BJDArnoldiHandOverImages(k, k->converged ? k->converged : k->wanted + NEIGHBOURS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Scan *scan;
  const BJDKrylovSchur *k;
} Comparison;

/* Infinite unless the former run had the value too. */
static PetscReal ConfirmedKey(const void *context, BJDComplex theta)
{
  const Comparison *c = context;
  const BJDComplex value = c->k->T.type->value(&c->k->T, theta);

  for (PetscInt j = 0; j < c->scan->doubtedCount; j++)
    if (cabs(value - c->scan->doubted[j]) < noDigits * cabs(value - c->k->ring.centre))
      return BJDKrylovSchurKey(c->k, theta);
  return INFINITY;
}

static PetscErrorCode Doubt(Scan *scan, const BJDKrylovSchur *k)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)k->size * sizeof *scan->doubted, &scan->doubted));
  for (PetscInt j = 0; j < k->size; j++) scan->doubted[j] = RitzValue(k, j);
  scan->doubtedCount = k->size;
  scan->aims = PETSC_FALSE;
  scan->aimings = MOST_AIMINGS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounding splits a chain of j infinite values, as a linkage has with j = 3, into finite ones about
   eps^(-1/j) times as large as the others. Those change with the shift, so only values that recur
   are handed over. If none does, the last ring ends before them. */
static PetscErrorCode Confirm(Scan *scan, BJDKrylovSchur *k, Finding *finding)
{
  const Comparison comparison = {scan, k};
  const BJDComplex best = RitzValue(k, 0);
  const PetscReal finite =
      fmin(cabs(best - k->ring.centre), cabs(*scan->doubted - k->ring.centre)) / lastRingMargin;
  PetscInt confirmed = 0;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < k->size; j++)
    confirmed += ConfirmedKey(&comparison, k->form.values[j]) <= Key(scan);
  k->converged = PetscMin(confirmed, k->converged);
  if (confirmed) {
    PetscCall(BJDDenseSchur(scan->search->problem->context,
                            BJDDensePart(k->H, 0, 0, k->size, k->size), NULL,
                            (BJDOrdering){ConfirmedKey, &comparison}, k->converged, &k->form));
  } else if (finite > lastRingMargin * k->ring.inner) {
    scan->probe->rings.finite = finite;
    *finding = RING_AGAIN;
  } else {
    *finding = RING_UNDECIDED;
  }
  scan->doubtedCount = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conclude(Scan *scan, BJDKrylovSchur *k, Finding *finding)
{
  BJDProbe *probe = scan->probe;

  PetscFunctionBegin;
  if (*finding == RING_HAS_VALUES && scan->search->problem->mass.singular &&
      k->ring.outer == probe->rings.finite) {
    if (!scan->doubtedCount) *finding = RING_AGAIN;
    PetscCall(scan->doubtedCount ? Confirm(scan, k, finding) : Doubt(scan, k));
  }
  probe->rings.length = *finding == RING_HAS_VALUES ? k->limit : 0;
  if (*finding == RING_EMPTY)
    probe->runnerUp = fmin(probe->runnerUp, BJDKrylovSchurKey(k, k->form.values[0]));
  if (*finding == RING_HAS_VALUES || *finding == RING_UNDECIDED) PetscCall(HandOver(scan, k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunArnoldi(Scan *scan, BJDRing ring, BJDExpander *expander, Finding *finding)
{
  BJDKrylovSchur k;

  PetscFunctionBegin;
  PetscCall(BJDKrylovSchurCreate(expander, &BJDArnoldiRecurrence, BJDKrylovColumn(expander), 0,
                                 cabs(scan->last.value), &k));
  k.ring = ring;
  PetscErrorCode error = Iterate(scan, &k, finding);
  if (!error) error = Conclude(scan, &k, finding);
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The search lends its basis to a run with another plan and another inverse. */
static PetscErrorCode Examine(Scan *scan, BJDRing ring, Finding *finding)
{
  BJDSearch *search = scan->search;
  const BJDProblem *problem = search->problem;
  BJDPlan plan = search->plan;
  BJDPreconditioner K = {0};
  BJDExpander expander = search->expander;

  PetscFunctionBegin;
  *finding = RING_EMPTY;
  if (!BJDHasBetterPoints(&plan.goal, scan->box, ring, Key(scan)))
    PetscFunctionReturn(PETSC_SUCCESS);
  plan.transform = BJD_SHIFT_INVERT;
  plan.shift = scan->aims ? scan->aim : Shift(scan, ring);
  plan.krylovLength = PetscMin(plan.unrestartedLength, PetscMax(FIRST_LENGTH + 2 * plan.goal.count,
                                                                scan->probe->rings.length));
  plan.strictness *= strictShare;
  PetscCall(BJDShiftedFactor(problem->shifted, scan->factor,
                             BJDProblemShift(problem, problem->A->aij, plan.shift, 1)));
  *finding = RING_UNSEEN;
  if (!scan->factor->sound) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPreconditionerSetFactor(&K, scan->factor, PETSC_FALSE));
  expander.plan = &plan;
  expander.K = &K;
  expander.projector = (BJDProjector){0};
  const PetscErrorCode error = RunArnoldi(scan, ring, &expander, finding);
  PetscCall(BJDProjectorReset(&expander.projector));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Descend(Scan *scan, BJDBoundOutcome *outcome)
{
  BJDRings *rings = &scan->probe->rings;
  Finding finding = RING_EMPTY;

  PetscFunctionBegin;
  rings->key = scan->last.key;
  for (PetscInt j = rings->open - 1; j >= 0 && finding != RING_HAS_VALUES && finding != RING_UNSEEN;
       j--) {
    do PetscCall(Examine(scan, Ring(scan, j), &finding));
    while (finding == RING_AGAIN);
    scan->doubtedCount = 0;
    scan->aims = PETSC_FALSE;
    if (finding == RING_EMPTY && rings->open == j + 1) rings->open = j;
  }
  if (!rings->open) *outcome = BJD_BOUND_HOLDS;
  else if (finding == RING_HAS_VALUES) *outcome = BJD_BOUND_SUSPECT;
  else if (scan->search->plan.startsNearZero) *outcome = BJD_BOUND_GIVES_UP;
  else if (finding != RING_UNSEEN) *outcome = BJD_BOUND_SEEDED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rings serve while the edge is nearer to their centre than the next one to be examined. And a
   repair may have lost a pair that was deflated when the others were. */
static PetscBool NeedsNewRings(const Scan *scan)
{
  const BJDRings *rings = &scan->probe->rings;

  return !rings->count || scan->last.key > rings->key ||
         fabs(creal(scan->last.value - rings->centre)) >
             fmax(Ring(scan, rings->open - 1).inner, rings->first / firstRingMargin);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  Scan scan = {probe, search, .box = {-INFINITY, INFINITY, INFINITY},
               .budget = search->plan.startsNearZero ? INFINITY : BJDSamplesBudget(probe, search)};
  /* Arnoldi steps are a fair probe by themselves; corrections near a shift are not. */
  const double affordable = (search->plan.expansion->arnoldi ? 1 : 8) * scan.budget;

  PetscFunctionBegin;
  if (4 * BJDOperatorAnalysisSeconds(problem->A) > affordable) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &scan.last));
  if (!problem->B) PetscCall(BJDArnoldiEnclose(problem, cabs(scan.last.value), &scan.box));
  if (NeedsNewRings(&scan)) probe->rings = ChooseRings(&scan);
  PetscCall(BJDShiftedAnalyze(problem->shifted,
                              BJDProblemShift(problem, problem->A->aij, probe->rings.first, 1),
                              PETSC_FALSE, &scan.factor));
  if (BJDShiftedFits(problem->shifted, scan.factor) &&
      (double)probe->rings.open * scan.factor->cost.seconds <= affordable)
    PetscCall(Descend(&scan, outcome));
  PetscCall(PetscFree(scan.doubted));
  PetscCall(BJDShiftedReturn(problem->shifted, &scan.factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  const BJDWhich order = search->plan.goal.order;

  return (order == BJD_SMALLEST_REAL || order == BJD_LARGEST_REAL) && search->problem->A->aij &&
         BJDProblemHasEntries(search->problem) && BJDSamplesBudget(probe, search) > 0;
}

const BJDBound BJDRingBound = {"rings", Applies, Run};
