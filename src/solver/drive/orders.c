/* Both ends of a real spectrum, and one side of a target. Each is put together from whole solves
   for plain orders, whose checks for missed values thereby hold for it too. */
#include "solver/drive/driver.h"

enum { MOST_TARGETS = 64, TARGETS_BEFORE_END = 5 };

typedef struct {
  BJDDriver *driver;
  BJDTask task;
  BJDSettings settings; /* of the present step */
  PetscInt wanted, available;
  PetscInt iterations;
  PetscInt64 products;
} Steps;

static PetscErrorCode Step(Steps *s, BJDWhich which, PetscReal target, PetscInt count)
{
  BJDDriver *driver = s->driver;

  PetscFunctionBegin;
  if (driver->problem) {
    s->iterations += driver->search.ritz.iteration;
    s->products += BJDDriverProducts(driver);
  }
  PetscCall(BJDDriverReset(driver));
  s->settings.which = which;
  s->settings.target = target;
  s->settings.nev = count;
  PetscCall(BJDDriverSolve(driver, &s->task));
  s->available = s->task.A->space->globalRows - driver->problem->aside.fixed -
                 driver->search.basis.found.deflated;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDBlock VectorOf(const BJDDriver *driver, PetscInt i)
{
  const PetscInt column = driver->result.pairs[i].column;
  return BJDColumns(BJDDriverVectors(driver), column, column + 1);
}

/* Adds the last step's pairs to a result that has room for them. */
static PetscErrorCode Collect(const BJDDriver *driver, BJDResult *all)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < driver->result.count; i++, all->count++) {
    const BJDBlock column = BJDColumns(all->vectors, all->count, all->count + 1);
    BJDEigenpair *pair = &all->pairs[all->count];
    *pair = driver->result.pairs[i];
    pair->column = all->count;
    const BJDComplex factor = driver->task.B ? 1 : pair->factor; /* to the length 1 in B */
    PetscCall(BJDBlockScale(VectorOf(driver, i), &factor, column));
    pair->factor /= creal(factor);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal ValueOf(const BJDResult *result, PetscInt i)
{
  return creal(result->pairs[i].value);
}

static PetscBool Tie(const BJDEigenpair *a, const BJDEigenpair *b, const BJDSettings *settings)
{
  const PetscReal resolution =
      settings->conv == BJD_CONV_ABS ? settings->tol / a->mass : settings->tol * cabs(a->value);
  return cabs(a->value - b->value) <= 10 * fmax(resolution, a->uncertainty + b->uncertainty);
}

static PetscReal SignedValue(BJDComplex value, PetscReal sign)
{
  return sign * creal(value);
}

/* The low end again, beside the vectors of the high one. */
static PetscErrorCode StepBeside(Steps *s, const BJDResult *high, PetscInt count)
{
  const BJDVectorList given = s->task.deflation;
  BJDVectorList *list = &s->task.deflation;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(given.count + high->count, &list->vectors));
  PetscCall(PetscArraycpy(list->vectors, given.vectors, given.count));
  for (PetscInt j = 0; j < high->count; j++, list->count++) {
    PetscCall(MatCreateVecs(s->task.userA, &list->vectors[list->count], NULL));
    PetscCall(BJDBlockToUserVec(BJDColumns(high->vectors, j, j + 1), list->vectors[list->count]));
  }
  const PetscErrorCode error = Step(s, BJD_SMALLEST_REAL, 0, count);
  while (list->count > given.count) PetscCall(VecDestroy(&list->vectors[--list->count]));
  PetscCall(PetscFree(list->vectors));
  *list = given;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vectors of two solves are orthogonal only up to their residuals over their distance. */
static PetscErrorCode MeasureOverlap(const BJDDriver *driver, const BJDResult *high,
                                     PetscReal *overlap)
{
  const BJDResult *low = &driver->result;
  BJDBlock Bx;
  BJDDense gram;

  PetscFunctionBegin;
  *overlap = 0;
  PetscCall(BJDBlockCreate(high->vectors.space, 1, PETSC_FALSE, &Bx));
  for (PetscInt j = 0; j < low->count; j++) {
    PetscCall(BJDOperatorApply(driver->task.B, VectorOf(driver, j), Bx));
    PetscCall(BJDBlockGram(BJDColumns(high->vectors, 0, high->count), Bx, &gram));
    for (PetscInt i = 0; i < high->count; i++)
      *overlap = fmax(*overlap, PetscAbsScalar(gram.data[i]));
  }
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherBothEnds(Steps *s, BJDResult *all)
{
  BJDDriver *driver = s->driver;
  const BJDResult *last = &driver->result;
  const PetscInt low = s->wanted / 2;

  PetscFunctionBegin;
  PetscCall(Step(s, BJD_LARGEST_REAL, 0, s->wanted - low));
  if (driver->reason != BJD_CONVERGED_TOL || !low) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscBool cut = driver->cutsCluster;
  PetscCall(PetscMalloc1(s->wanted, &all->pairs));
  PetscCall(BJDBlockCreate(s->task.A->space, s->wanted, PETSC_FALSE, &all->vectors));
  PetscCall(Collect(driver, all));
  PetscCall(Step(s, BJD_SMALLEST_REAL, 0, low));
  PetscReal overlap = 0;
  if (driver->reason == BJD_CONVERGED_TOL) PetscCall(MeasureOverlap(driver, all, &overlap));
  /* Where the ends meet in one value, the two solves may even have picked the same vector. */
  const BJDEigenpair *inner = &all->pairs[all->count - 1];
  const PetscBool meet =
      driver->reason == BJD_CONVERGED_TOL &&
      (ValueOf(last, low - 1) > creal(inner->value) || overlap > sqrt(negligibleOverlap) ||
       Tie(inner, &last->pairs[low - 1], &s->settings));
  if (meet) PetscCall(StepBeside(s, all, low));
  PetscCall(Collect(driver, all));
  const BJDProblem *root = BJDProblemRoot(driver->problem);
  if (!meet && overlap > negligibleOverlap)
    PetscCall(BJDResultPartEnds(root, s->wanted - low, all));
  if ((meet || overlap > negligibleOverlap) && !s->task.deflation.count)
    PetscCall(BJDResultRemeasure(root, all));
  driver->cutsCluster = driver->cutsCluster || cut;
  const BJDResult lowEnd = driver->result;
  driver->result = *all;
  *all = lowEnd;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BothEnds(Steps *s)
{
  BJDResult other = {0};

  PetscFunctionBegin;
  const PetscErrorCode error = GatherBothEnds(s, &other);
  PetscCall(BJDResultReset(&other));
  PetscCall(error);
  BJDResultSort(&s->driver->result, SignedValue, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the values from the point on in the sign's direction, nearest first. One that cannot be
   told from the point counts for either side. */
static void KeepSide(BJDResult *result, PetscReal point, PetscReal sign)
{
  PetscInt count = 0;

  for (PetscInt i = 0; i < result->count; i++)
    if (sign * (ValueOf(result, i) - point) >= -result->pairs[i].uncertainty)
      result->pairs[count++] = result->pairs[i];
  result->count = count;
  BJDResultSort(result, SignedValue, sign);
}

/* The values nearest to a target fill a disc. The target moves until that disc reaches back to the
   point and holds enough values beyond it. Places are distances from the point. */
static PetscErrorCode OneSide(Steps *s, PetscReal point, PetscReal sign)
{
  BJDDriver *driver = s->driver;
  BJDResult *result = &driver->result;
  const PetscInt k = s->wanted;
  PetscReal place = 0, enough = INFINITY; /* k values are known to lie up to there */
  PetscInt count = k, tries = 0;

  PetscFunctionBegin;
  for (; tries < MOST_TARGETS; tries++) {
    const PetscBool atEnd = tries == TARGETS_BEFORE_END && enough == INFINITY;
    const PetscReal target = point + sign * place;
    PetscCall(Step(s,
                   !atEnd     ? BJD_TARGET_MAGNITUDE
                   : sign > 0 ? BJD_LARGEST_REAL
                              : BJD_SMALLEST_REAL,
                   target, atEnd ? k : count));
    const PetscInt found = result->count;
    const PetscReal radius = found ? fabs(ValueOf(result, found - 1) - target) : 0;
    KeepSide(result, point, sign);
    if (driver->reason != BJD_CONVERGED_TOL) break;
    const PetscReal last = result->count >= k ? sign * (ValueOf(result, k - 1) - point) : INFINITY;
    const PetscBool whole = found == s->available || (atEnd && result->count < k);
    if (whole || (!atEnd && last < INFINITY && radius >= place)) break;
    enough = fmin(enough, last);
    if (enough == INFINITY) place = (place + radius) * (result->count ? 0.5 : 2);
    else place = enough / 2;
    count = PetscMin(PetscMax(2 * k + 2, tries > TARGETS_BEFORE_END ? count + k : 0), s->available);
  }
  if (tries == MOST_TARGETS) driver->reason = BJD_DIVERGED_UNCHECKED, driver->completeness = NULL;
  driver->cutsCluster = result->count > k
                            ? Tie(&result->pairs[k - 1], &result->pairs[k], &s->settings)
                            : driver->cutsCluster && result->count == k;
  result->count = PetscMin(result->count, k);
  if (driver->reason != BJD_CONVERGED_TOL || result->count == k) PetscFunctionReturn(PETSC_SUCCESS);
  driver->reason = BJD_DIVERGED_TOO_FEW;
  PetscCall(BJDNote(&driver->warnings, "Only %" PetscInt_FMT " eigenvalues lie %s the target.",
                    result->count, sign > 0 ? "above" : "below"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverSolveInSteps(BJDDriver *driver, const BJDTask *task)
{
  const BJDSettings *settings = task->settings;
  const BJDWhich which = settings->which;
  Steps s = {.driver = driver, .task = *task, .settings = *settings};

  PetscFunctionBegin;
  if (which < BJD_BOTH_ENDS || which > BJD_BELOW_TARGET || settings->densityBins ||
      settings->buckling)
    PetscFunctionReturn(BJDDriverSolve(driver, task));
  PetscCheck(!settings->checkpoint && !settings->byFrequency, task->A->space->context->comm,
             PETSC_ERR_SUP,
             "Both ends, and one side of a target, take neither a checkpoint nor a frequency: use "
             "an interval");
  s.task.settings = &s.settings;
  s.settings.partOf = which;
  s.wanted =
      settings->nev
          ? settings->nev
          : PetscMax(PetscMin(BJD_DEFAULT_NEV, task->A->space->globalRows - task->deflation.count),
                     1);
  const PetscErrorCode error = which == BJD_BOTH_ENDS ? BothEnds(&s)
                                                      : OneSide(&s, PetscRealPart(settings->target),
                                                                which == BJD_ABOVE_TARGET ? 1 : -1);
  driver->task = *task;
  PetscCall(error);
  driver->requested = s.wanted;
  driver->search.ritz.iteration += s.iterations;
  driver->problem->A->products += s.products;
  if (driver->cutsCluster && driver->reason == BJD_CONVERGED_TOL)
    PetscCall(BJDDriverWarnOfCluster(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
