/* Singular triplets from the eigenpairs of the short side's cross product, with its check for
   missed values. That gives a value sigma the residual eps |T|^2 / sigma, so it serves a range of
   values only. The largest go on range by range, with those before them deflated. The smallest go
   on with a polynomial, and then with the augmented form. */
#include "solver/query/query.h"
#include "solver/result/triplets.h"

static const double resolvedRange = 1e-4; /* derived: of a cross product's largest sigma; eps^1/4 */
static const double polishedRange = 30;   /* derived: whose residuals are at the rounding level */
/* derived: below it a relative test would stop at its rounding level, short of what sigma needs */
static const double tightTolerance = 1e-11;
static const double fourDigits = 1e-4;
enum { MOST_ROUNDS = 16, MOST_POLISHING_STEPS = 2000 }; /* limit */

typedef struct {
  BJDQuery *query;
  const BJDTask *task;
  BJDRectangular *r;
  BJDTriplets t;
  PetscInt count;
  BJDConvergedReason reason; /* of the last solve */
  BJDCertificate certificate;
  PetscInt solves;
  BJDVectorList starts; /* of the solves after the first */
} Svd;

static PetscErrorCode RefuseRivals(const BJDTask *task)
{
  const BJDSettings *s = task->settings;
  const PetscBool atEnd = s->which < BJD_TARGET_MAGNITUDE && (s->which || !s->hasTarget);
  const char *rival = task->B                               ? "the mass matrix"
                      : task->C                             ? "the damping"
                      : s->hasInterval || s->densityBins    ? "the interval or density"
                      : !atEnd                              ? "the target or order"
                      : s->problem == BJD_PROBLEM_HERMITIAN ? "-bjd_problem hermitian"
                      : s->verify                           ? "-bjd_verify"
                      : task->deflation.count               ? "the deflated vectors"
                      : s->preconditionerMat || s->inverse || (s->pcType && !BJDNeverFactors(s))
                          ? "the preconditioner"
                          : NULL;

  PetscFunctionBegin;
  PetscCheck(!rival, task->A->space->context->comm, PETSC_ERR_ARG_INCOMP,
             "An SVD finds the largest or the smallest singular values of one matrix: drop %s",
             rival);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Passes(const Svd *s, PetscInt j)
{
  return BJDTripletsJudge(s->r, &s->t, s->task->settings, j).converged;
}

/* From the first triplet that fails on. */
static PetscInt CountOpen(const Svd *s)
{
  PetscInt open = s->count;

  while (open && Passes(s, s->count - open)) open--;
  return open;
}

/* For the problem that is posed. If `tight`, down to the errors of its products. Only the first
   solve takes the checkpoint. */
static PetscErrorCode TaskOfPosed(Svd *s, PetscInt count, PetscBool tight, PetscReal productError,
                                  BJDSettings *settings, BJDTask *task)
{
  BJDRectangular *r = s->r;

  PetscFunctionBegin;
  *settings = *s->task->settings;
  settings->problem = BJD_PROBLEM_HERMITIAN;
  settings->which = r->both         ? BJD_SMALLEST_MAGNITUDE
                    : s->t.smallest ? BJD_SMALLEST_REAL
                                    : BJD_LARGEST_REAL;
  settings->nev = count;
  settings->fixed = BJD_FIXED_KEEP;
  settings->leftVectors = PETSC_FALSE;
  settings->productError = productError;
  if (tight || settings->conv != BJD_CONV_REL) {
    settings->conv = BJD_CONV_NORM;
    settings->tol =
        fmax(s->t.smallest || BJDOperatorIsArray(r->A) ? DBL_EPSILON : 0.1 * roundingFactor,
             productError);
  }
  if (s->solves) settings->checkpoint = NULL;
  *task = (BJDTask){.settings = settings,
                    .A = r->A,
                    .B = r->B,
                    .userA = r->A->mat,
                    .shifted = &r->shifted,
                    .callbacks = s->task->callbacks};
  task->initial = s->solves ? s->starts : s->task->initial;
  BJDOperatorWant(r->A, settings->storage);
  PetscCall(BJDShiftedBegin(&r->shifted, r->A->space, settings->maxGigabytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts the vectors in the last columns. A tight solve that ends at its rounding level
   has done what it can. */
static PetscErrorCode Solve(Svd *s, PetscInt count, PetscBool tight, PetscReal productError)
{
  const BJDOutcome *outcome = &s->query->outcome;
  BJDRectangular *r = s->r;
  BJDSettings settings;
  BJDTask task;

  PetscFunctionBegin;
  PetscCall(TaskOfPosed(s, count, tight, productError, &settings, &task));
  PetscCall(BJDQueryAnswerOnChain(s->query, &task));
  s->reason = outcome->reason == BJD_DIVERGED_ROUNDING ? BJD_CONVERGED_TOL : outcome->reason;
  if (s->reason > 0)
    s->certificate = s->certificate.method
                         ? BJDWeakerCertificate(s->certificate, outcome->certificate)
                         : outcome->certificate;
  s->solves++;
  for (PetscInt j = 0; j < count; j++) {
    const PetscInt place = s->t.smallest ? s->count - 1 - j : s->count - count + j;
    BJDBlock parts[2];
    for (int k = 0; k < 2; k++) parts[k] = BJDColumns(s->t.vectors[k], place, place + 1);
    if (j >= outcome->result.count) {
      PetscCall(BJDBlockRandom(parts[r->side]));
      continue;
    }
    const PetscInt column = outcome->result.pairs[j].column;
    const BJDBlock x = BJDColumns(BJDQueryVectors(s->query), column, column + 1);
    if (r->side == BJD_LONG) parts[BJD_SHORT].width = 0;
    PetscCall(r->both ? BJDRectangularSplit(r, x, parts) : BJDBlockCopy(x, parts[r->side]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PoseCross(Svd *s, BJDCrossForm form)
{
  PetscCall(BJDQueryRetire(s->query));
  return BJDRectangularPoseCross(s->r, form);
}

/* *size <- a bound on the largest sigma of the posed cross product. */
static PetscErrorCode MeasureCross(const Svd *s, PetscReal *size)
{
  BJDOperator *cross = s->r->A;

  PetscFunctionBegin;
  if (!s->query->solver) PetscCall(BJDOperatorSurvey(cross));
  *size = sqrt(cross->profile.norm / cross->scale);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where no search has run, the query must still tell of a problem. */
static PetscErrorCode Describe(Svd *s)
{
  BJDSettings settings;
  BJDTask task;

  PetscFunctionBegin;
  if (s->query->solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TaskOfPosed(s, s->count, PETSC_TRUE, 0, &settings, &task));
  settings.which = BJD_LARGEST_REAL;
  PetscCall(BJDQueryPrepare(s->query, &task));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the open triplets that have half their digits. */
static PetscErrorCode StartFromNearMisses(Svd *s, PetscInt done)
{
  const BJDTriplets *t = &s->t;
  PetscInt end = done;

  while (end < s->count && t->residuals[end][BJD_SHORT] < sqrt(DBL_EPSILON) * t->values[end]) end++;
  return BJDStartsFromBlock(s->task->userA, s->r->wide,
                            BJDColumns(t->vectors[BJD_SHORT], done, end), &s->starts);
}

/* Where T has no more than the rounding level left, any vectors complete the triplets. */
static PetscErrorCode FindLargest(Svd *s)
{
  const BJDSettings *settings = s->task->settings;
  BJDTriplets *t = &s->t;
  PetscBool tight = settings->tol < tightTolerance;
  PetscInt done = 0;

  PetscFunctionBegin;
  for (int round = 0; done < s->count && round < MOST_ROUNDS; round++) {
    const PetscInt former = done;
    PetscReal size = INFINITY, error = t->productError;
    for (int k = 0; k < 2; k++) s->r->deflated[k] = BJDColumns(t->vectors[k], 0, done);
    PetscCall(PoseCross(s, round ? BJD_CROSS_BY_PRODUCTS : BJD_CROSS_FOR_LARGEST));
    if (round || s->r->ones.width) {
      PetscCall(MeasureCross(s, &size));
      error = fmax(error, DBL_EPSILON) * fmax(t->norm / size, 1);
    }
    const PetscBool exhausted = size <= 0.3 * BJDTripletsRounding(s->r, t);
    if (round) PetscCall(StartFromNearMisses(s, done));
    if (exhausted) PetscCall(BJDBlockRandom(BJDColumns(t->vectors[BJD_SHORT], done, s->count)));
    else PetscCall(Solve(s, s->count - done, tight, error > 4 * DBL_EPSILON ? error : 0));
    PetscCall(BJDTripletsExtract(s->r, 0, s->count, t));
    if (exhausted && !s->solves && settings->check != BJD_CHECK_NONE)
      s->certificate = (BJDCertificate){.kind = BJD_CERTIFICATE_BOUND, .method = "exhaustion"};
    if (BJDStoppedEarly(s->reason) || exhausted) break;
    while (s->reason > 0 && done < s->count && Passes(s, done) &&
           t->values[done] >= resolvedRange * t->values[former])
      done++;
    if (done > former) continue;
    if (tight && (round || !(s->r->formsCross || s->r->inOnePass))) break;
    tight = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The errors of u = T v / sigma lie all over the spectrum. This damps those at large values, which
   make up its residual. */
static PetscErrorCode Polish(Svd *s)
{
  BJDTriplets *t = &s->t;
  const PetscReal top = 1.2 * t->norm;
  const PetscReal cut = fmin(polishedRange * t->values[0], top / 2);
  const double degree = ceil(top / (2 * cut) * log(20 * top / t->values[s->count - 1]));
  const BJDInterval interval = {(top * top + cut * cut) / 2, (top * top - cut * cut) / 2, 1};

  PetscFunctionBegin;
  if (!(degree <= MOST_POLISHING_STEPS)) PetscFunctionReturn(PETSC_SUCCESS);
  for (int side = BJD_LONG; side >= BJD_SHORT; side--) {
    BJDOperator *cross;
    PetscCall(BJDRectangularCreateCross(s->r, side, &cross));
    for (PetscInt j = 0, end; j < s->count; j = end) {
      BJDBlock x;
      end = BJDBlockRunEnd(t->vectors[side], j, s->count);
      const BJDBlock own = BJDColumns(t->vectors[side], j, end);
      PetscCall(BJDBlockCreateLike(own, &x));
      PetscCall(BJDBlockCopy(own, x));
      PetscCall(BJDPolynomialApply(cross, interval, (PetscInt)degree, &x));
      PetscCall(BJDBlockCopy(x, own));
      PetscCall(BJDBlockDestroy(&x));
    }
    PetscCall(BJDOperatorDestroy(&cross));
  }
  PetscCall(BJDTripletsExtract(s->r, s->count, s->count, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* |T v| */
static PetscReal Reach(const Svd *s, PetscInt j)
{
  return hypot(s->t.values[j], s->t.residuals[j][BJD_LONG]);
}

static PetscErrorCode SolveAugmented(Svd *s, int side, PetscReal alpha, PetscInt count)
{
  PetscCall(BJDQueryRetire(s->query));
  PetscCall(BJDRectangularPoseAugmented(s->r, side, alpha));
  return Solve(s, count, PETSC_TRUE, 0);
}

/* The long vectors of zeros are null vectors of the other side's form. An extraction without them
   spoils those of the next values, so these are kept from before it. */
static PetscErrorCode AugmentBothSides(Svd *s, PetscReal alpha, PetscInt open, BJDBlock kept)
{
  const PetscReal rounding = BJDTripletsRounding(s->r, &s->t);
  PetscInt zeros = 0;

  PetscFunctionBegin;
  PetscCall(SolveAugmented(s, BJD_SHORT, alpha, open));
  PetscCall(BJDBlockCopy(s->t.vectors[BJD_LONG], kept));
  PetscCall(BJDTripletsExtract(s->r, s->count, s->count, &s->t));
  while (zeros < open && Reach(s, s->count - 1 - zeros) <= rounding) zeros++;
  if (s->reason < 0 || !zeros || !CountOpen(s)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCopy(kept, s->t.vectors[BJD_LONG]));
  PetscCall(SolveAugmented(s, BJD_LONG, alpha, zeros));
  PetscCall(BJDTripletsExtract(s->r, s->count, s->count, &s->t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each round takes alpha from the largest value that fails, and leaves the larger ones alone. */
static PetscErrorCode FindSmallestByAugmenting(Svd *s)
{
  const PetscReal rounding = BJDTripletsRounding(s->r, &s->t);
  PetscInt open = s->reason > 0 ? CountOpen(s) : s->count;
  PetscReal alpha = INFINITY;

  PetscFunctionBegin;
  for (int round = 0; open && round < MOST_ROUNDS; round++) {
    const PetscReal size = Reach(s, s->count - open);
    const PetscReal next = size > rounding ? size : fmin(alpha, sqrt(DBL_EPSILON) * s->t.norm);
    BJDBlock kept;
    if (next > alpha / 2 && round) break;
    for (alpha = next; open < s->count && s->t.values[s->count - open - 1] <= 2 * alpha;) open++;
    PetscCall(BJDBlockCreateLike(s->t.vectors[BJD_LONG], &kept));
    const PetscErrorCode error = AugmentBothSides(s, alpha, open, kept);
    PetscCall(BJDBlockDestroy(&kept));
    PetscCall(error);
    open = s->reason > 0 ? CountOpen(s) : 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In so many nominal seconds. */
static PetscBool WholeSideFits(const Svd *s, double seconds)
{
  const BJDContext *context = s->r->spaces[0]->context;
  const double n = (double)s->r->spaces[BJD_SHORT]->globalRows;
  const double m = (double)s->r->spaces[BJD_LONG]->globalRows;
  const double flops = PetscSqr(BJD_PARTS) * n * n * (14 * m / context->totalThreads + 60 * n);

  return n <= MOST_DENSE_ROWS && flops <= seconds * supernodalFlops &&
         (m + 8 * n) * n * sizeof(PetscScalar) / context->ranks <=
             BJDBudgetForVectors(context, &s->task->shifted->budget);
}

static PetscErrorCode TakeWholeSide(Svd *s)
{
  const BJDSpace *space = s->r->spaces[BJD_SHORT];
  BJDBlock *vectors = s->t.vectors;
  PetscScalar *unit;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    s->r->deflated[k].width = 0;
    PetscCall(BJDBlockDestroy(&vectors[k]));
    PetscCall(BJDBlockCreate(s->r->spaces[k], space->globalRows, PETSC_FALSE, &vectors[k]));
  }
  PetscCall(PetscMalloc1(space->rows, &unit));
  for (PetscInt j = 0; j < space->globalRows; j++) {
    for (PetscInt i = 0; i < space->rows; i++) unit[i] = space->firstRow + i == j;
    PetscCall(BJDBlockFromHost(unit, BJDColumns(vectors[BJD_SHORT], j, j + 1)));
  }
  PetscCall(PetscFree(unit));
  /* Cholesky QR spans the columns of T to the rounding level only once they are near orthogonal. */
  PetscCall(BJDTripletsExtract(s->r, 0, 0, &s->t));
  PetscCall(BJDTripletsExtract(s->r, 0, s->count, &s->t));
  s->r->whole = PETSC_TRUE;
  s->reason = BJD_CONVERGED_TOL;
  s->certificate = (BJDCertificate){.kind = BJD_CERTIFICATE_COUNT, .method = "dense"};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindSmallest(Svd *s)
{
  const BJDSettings *settings = s->task->settings;
  PetscReal size = 0;

  PetscFunctionBegin;
  PetscCall(PoseCross(s, BJD_CROSS_FOR_SMALLEST));
  if (s->r->ones.width) PetscCall(MeasureCross(s, &size));
  const PetscReal loss = s->r->meanNorm > largeMeans * size ? s->r->meanNorm / size : 0;
  PetscCall(Solve(s, s->count, settings->tol < tightTolerance,
                  fmax(s->t.productError, fmin(loss * DBL_EPSILON, fourDigits))));
  PetscCall(MeasureCross(s, &size));
  s->t.largest = size;
  s->t.norm = hypot(size, s->r->meanNorm);
  PetscCall(BJDTripletsExtract(s->r, 0, s->count, &s->t));
  if (s->reason > 0 && CountOpen(s)) PetscCall(Polish(s));
  if (BJDStoppedEarly(s->reason) || (s->reason > 0 && !CountOpen(s)))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (s->r->ops[0]->onPanels && !s->r->ones.width && !BJDNeverFactors(settings) &&
      !WholeSideFits(s, leastProbeSeconds))
    PetscCall(FindSmallestByAugmenting(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExplainShortfall(Svd *s)
{
  BJDOutcome *outcome = &s->query->outcome;
  BJDNotes *warnings = &s->query->resources.warnings;
  const PetscReal allowed = fmax(s->task->settings->tol, fourDigits) * s->t.largest;

  PetscFunctionBegin;
  if (BJDStoppedEarly(s->reason)) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->r->meanNorm > largeMeans * s->t.largest && BJDTripletsRounding(s->r, &s->t) > allowed) {
    outcome->reason = BJD_DIVERGED_ACCURACY;
    outcome->certificate = (BJDCertificate){0};
    outcome->result.converged = PETSC_FALSE;
    PetscCall(BJDResultReject(
        &outcome->result,
        "The columns' means are so large that their rounding errors hide the "
        "singular values. Give the entries, or take the means off before the products.",
        warnings));
  } else if (outcome->reason < 0 && s->t.smallest &&
             (!s->r->ops[0]->onPanels || s->r->ones.width)) {
    PetscCall(BJDNote(warnings, "Singular values far below the largest need a factorization: give "
                                "the entries, without centring."));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conclude(Svd *s)
{
  BJDQuery *query = s->query;
  BJDResult *result = &query->outcome.result;
  const BJDConvergedReason last = query->outcome.reason;

  PetscFunctionBegin;
  PetscCall(Describe(s));
  PetscCall(BJDResultReset(result));
  PetscCall(PetscMalloc1(s->count, &result->pairs));
  result->count = query->requested = s->count;
  result->converged = !CountOpen(s);
  for (PetscInt j = 0; j < s->count; j++)
    result->pairs[s->t.smallest ? s->count - 1 - j : j] =
        BJDTripletsJudge(s->r, &s->t, s->task->settings, j);
  result->vectors = s->t.vectors[s->r->wide];
  result->left = s->t.vectors[!s->r->wide];
  s->t.vectors[0] = s->t.vectors[1] = (BJDBlock){0};
  query->outcome.reason = s->reason < 0 || result->converged ? s->reason : BJD_DIVERGED_ROUNDING;
  query->outcome.certificate = query->outcome.reason > 0 ? s->certificate : (BJDCertificate){0};
  query->cutsCluster =
      query->cutsCluster && query->outcome.reason > 0 && !s->r->whole && s->r->side == BJD_SHORT;
  /* A solve that fell short has warned of what a later step has mended, or of a tolerance that is
   * not the user's. */
  if (last == BJD_DIVERGED_ROUNDING || (query->outcome.reason > 0 && (s->r->whole || last < 0)))
    query->resources.warnings.count = 0;
  PetscCall(ExplainShortfall(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Answer(Svd *s)
{
  const BJDSettings *settings = s->task->settings;

  PetscFunctionBegin;
  s->t.norm = s->r->meanNorm;
  if (WholeSideFits(s, negligibleSeconds / 10) && !settings->method && !settings->checkpoint) {
    PetscCall(PoseCross(s, BJD_CROSS_BY_PRODUCTS));
    PetscCall(TakeWholeSide(s));
  } else {
    for (int k = 0; k < 2; k++)
      PetscCall(BJDBlockCreate(s->r->spaces[k], s->count, PETSC_FALSE, &s->t.vectors[k]));
    PetscCall((s->t.smallest ? FindSmallest : FindLargest)(s));
    if (!BJDStoppedEarly(s->reason) && (s->reason < 0 || CountOpen(s)) &&
        WholeSideFits(s, massSeconds))
      PetscCall(TakeWholeSide(s));
  }
  PetscCall(Conclude(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQuerySingularValues(BJDQuery *query, const BJDTask *task)
{
  const BJDSettings *settings = task->settings;
  BJDOperator *A = task->A;
  const PetscInt side = PetscMin(A->space->globalRows, A->from->globalRows);
  Svd s = {query, task, .count = settings->nev ? settings->nev : PetscMin(BJD_DEFAULT_NEV, side),
           .reason = BJD_CONVERGED_TOL};

  PetscFunctionBegin;
  PetscCall(RefuseRivals(task));
  PetscCall(BJDPhaseBegin(A->space->context, BJD_PHASE_SETUP));
  s.t.smallest = settings->which == BJD_SMALLEST_MAGNITUDE || settings->which == BJD_SMALLEST_REAL;
  PetscCall(BJDRectangularCreate(A, settings->centers, s.count, !s.t.smallest, task->rectangular));
  PetscCall(BJDPhaseEnd(A->space->context));
  s.r = *task->rectangular;
  s.t.productError = A->onPanels ? 0 : settings->productError;
  PetscCall(PetscMalloc2(s.count, &s.t.values, s.count, &s.t.residuals));
  const PetscErrorCode error = Answer(&s);
  for (int k = 0; k < 2; k++) PetscCall(BJDBlockDestroy(&s.t.vectors[k]));
  PetscCall(PetscFree2(s.t.values, s.t.residuals));
  PetscCall(VecDestroyVecs(s.starts.count, &s.starts.vectors));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
