#include "solver/krylov/krylov_schur.h"

static const double valueRange = 1e5; /* derived: of values; eps times it is below 1e-10 */
enum { SPARE_BLOCKS = 3 };            /* trial: beyond the length of a sequence of columns */
static const double singleNoise = FLT_EPSILON; /* derived: of the norm, a rounded residual */

/* Whole blocks: the wanted vectors, and a third of the others; half of them, where they will serve
 * as guards. */
static PetscInt Keep(const BJDKrylovSchur *k)
{
  const PetscInt parts = k->width > 1 && !k->recurrence->diagonal ? 2 : 3;
  return (k->wanted + (k->limit - k->wanted) / parts) / k->width * k->width;
}

PetscReal BJDKrylovSchurKey(const void *context, BJDComplex theta)
{
  const BJDKrylovSchur *k = context;
  const BJDComplex value = k->T.type->value(&k->T, theta), offset = value - k->ring.centre;
  const PetscReal halfSide = fmax(fabs(creal(offset)), fabs(cimag(offset)));

  if (creal(value) < k->box.left || creal(value) > k->box.right ||
      fabs(cimag(value)) > k->box.height || halfSide < k->ring.inner || halfSide > k->ring.outer)
    return INFINITY;
  return BJDGoalKey(&k->expander->plan->goal, value);
}

BJDDense BJDKrylovSchurLeading(const BJDKrylovSchur *k, PetscInt count)
{
  count = PetscMin(count, k->size);
  return BJDDensePart(k->form.right, 0, 0, k->size, count + k->form.coupled[count - 1]);
}

/* A block has no room for the second of a conjugate pair, so a column of zeros replaces the first.
 */
static PetscErrorCode Restart(BJDKrylovSchur *k)
{
  const PetscInt whole = Keep(k);
  const PetscBool splits = k->width > 1 && k->form.coupled[whole - 1];
  const BJDDense Y =
      splits ? BJDDensePart(k->form.right, 0, 0, k->size, whole) : BJDKrylovSchurLeading(k, whole);
  const PetscInt keep = Y.columns, dropped = k->size - keep;
  const BJDBlock next = BJDKrylovNext(k);
  BJDDense S = {0};

  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(k->droppedCount + dropped) * sizeof *k->dropped, &k->dropped));
  PetscCall(PetscArraycpy(k->dropped + k->droppedCount, k->form.values + keep, dropped));
  k->droppedCount += dropped;
  if (splits) BJDDenseScale(BJDDensePart(Y, 0, keep - 1, k->size, 1), 0);
  if (splits) BJDDenseScale(BJDDensePart(k->tails, 0, keep - 1, k->width, 1), 0);
  PetscCall(BJDBlockCombine(BJDColumns(k->V, 0, k->size), Y, BJDColumns(k->V, 0, keep)));
  if (!k->recurrence->diagonal)
    PetscCall(BJDDenseProject(&k->expander->problem->context->arena, Y,
                              BJDDensePart(k->H, 0, 0, k->size, k->size), Y, &S));
  k->lanczos.purged = k->size = keep;
  k->coupled = 0;
  k->restarts++;
  k->fullPasses = 3;
  PetscCall(BJDBlockCopy(next, BJDKrylovNext(k)));
  PetscCall(PetscArrayzero(k->H.data, (size_t)k->H.rows * (size_t)k->H.columns));
  BJDDenseCopy(S, k->H);
  for (PetscInt j = 0; j < keep && k->recurrence->diagonal; j++)
    BJD_AT(k->H, j, j) = creal(k->form.values[j]);
  BJDDenseCopy(BJDDensePart(k->tails, 0, 0, k->width, keep),
               BJDDensePart(k->H, keep, 0, k->width, keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurSetTails(BJDKrylovSchur *k)
{
  const PetscInt columns = k->size - k->coupled;

  return BJDDenseMultiply(&k->V.space->context->arena,
                          BJDDensePart(k->H, k->size, k->coupled, k->width, columns), PETSC_FALSE,
                          BJDDensePart(k->form.right, k->coupled, 0, columns, k->size), &k->tails);
}

PetscErrorCode BJDKrylovSchurAdvance(BJDKrylovSchur *k)
{
  BJDContext *context = k->expander->problem->context;
  BJDKrylovMark last = {.steps = k->steps, .work = context->account.work};

  PetscFunctionBegin;
  if (BJDKrylovIsFull(k)) PetscCall(Restart(k));
  last.size = k->size;
  do {
    k->steps++;
    PetscCall(k->recurrence->step(k));
    PetscCall(BJDArenaRewind(&context->arena, k->mark));
  } while (!BJDKrylovIsFull(k) && !k->brokeDown && !k->stopped && !k->recurrence->isDue(k, last));
  PetscCall(k->recurrence->extract(k, BJDKrylovIsFull(k) ? Keep(k) : k->wanted + NEIGHBOURS));
  PetscCall(BJDKrylovSchurSetTails(k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal BJDKrylovTail(const BJDKrylovSchur *k, PetscInt j)
{
  const PetscInt partner = k->form.coupled[j] ? j + 1 : j && k->form.coupled[j - 1] ? j - 1 : j;
  PetscReal tail = 0;

  for (PetscInt i = 0; i < k->width; i++) {
    tail = hypot(tail, PetscAbsScalar(BJD_AT(k->tails, i, j)));
    if (!k->recurrence->diagonal) tail = hypot(tail, PetscAbsScalar(BJD_AT(k->tails, i, partner)));
  }
  return tail;
}

PetscReal BJDKrylovSchurShortfall(const BJDKrylovSchur *k, PetscInt j, PetscReal *level)
{
  const BJDProblem *problem = k->expander->problem;
  const BJDComplex theta = k->form.values[j];
  BJDPair pair = k->model;

  pair.value = k->T.type->value(&k->T, theta);
  BJDSetTolerance(problem, k->model.rounding / roundingFactor, &pair);
  *level =
      fmin(k->recurrence->diagonal ? INFINITY : *level, BJDPlanLevel(k->expander->plan, &pair));
  return BJDKrylovTail(k, j) * k->T.type->residual(&k->T, theta, &pair) /
         (k->recurrence->margin *
          fmax(fmax(*level, k->noise), BJDRoundingFloor(problem->conv, &pair)));
}

/* Values far below the largest drown in its rounding errors, and wait until that one is locked. */
void BJDKrylovSchurJudge(BJDKrylovSchur *k, PetscInt wanted)
{
  const BJDComplex *values = k->form.values;
  const PetscBool diagonal = k->recurrence->diagonal;
  PetscReal level = INFINITY;
  PetscInt clear = 1;

  k->wanted = k->brokeDown && !diagonal ? PetscMin(wanted, k->size) : wanted;
  const PetscInt seen = PetscMin(k->wanted, k->size);
  while (clear < seen && (k->T.power == 1 || valueRange * cabs(values[clear]) >= cabs(values[0])))
    clear++;
  k->converged = PetscMin(clear, seen);
  k->digits = 0;
  for (PetscInt j = k->converged - 1; j >= 0; j--) {
    const PetscReal shortfall = BJDKrylovSchurShortfall(k, j, &level);
    if (shortfall <= 1 && (diagonal || isfinite(BJDKrylovSchurKey(k, values[j])))) continue;
    k->converged = j;
    k->digits += shortfall > 1 ? fmin(log10(shortfall), unseenDigits) : unseenDigits;
  }
  if (clear < seen && (k->converged == clear || !diagonal)) k->wanted = clear;
}

PetscErrorCode BJDKrylovSchurConverge(BJDKrylovSchur *k, PetscInt (*count)(const BJDKrylovSchur *k),
                                      BJDKrylovLimits limits)
{
  const PetscInt wanted = k->wanted;
  PetscReal markedDigits = INFINITY, firstDigits = 0;
  PetscInt markedAt = 0;

  PetscFunctionBegin;
  while (k->converged < k->wanted && !k->brokeDown && !k->stopped &&
         k->restarts - markedAt <= limits.stalledRestarts) {
    if (BJDKrylovIsFull(k) && (k->restarts == limits.restarts || (limits.atOnce && !k->converged)))
      break;
    if (BJDKrylovIsFull(k) && !k->restarts) firstDigits = k->digits;
    if (BJDKrylovIsFull(k) && limits.forecasts && k->restarts > 1 && !k->converged &&
        !k->T.found->count &&
        firstDigits * (double)k->restarts > (double)limits.restarts * (firstDigits - k->digits))
      break;
    if (!count) k->wanted = wanted;
    PetscCall(BJDKrylovSchurAdvance(k));
    if (k->recurrence->calibrate) PetscCall(k->recurrence->calibrate(k));
    BJDKrylovSchurJudge(k, count ? count(k) : wanted);
    if (k->digits < markedDigits - 1) markedDigits = k->digits, markedAt = k->restarts;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovTransform(BJDExpander *expander, PetscReal size, BJDBlock shape,
                                  BJDTransform *T)
{
  const BJDProblem *problem = expander->problem;
  const BJDPlan *plan = expander->plan;
  const PetscReal norm = problem->A->profile.norm;

  PetscFunctionBegin;
  *T = (BJDTransform){.problem = problem, .found = &expander->basis->found, .goal = &plan->goal};
  if (plan->transform == BJD_POLYNOMIAL) {
    BJDTransformSetFilter(T, expander->filter, expander->stop);
  } else if (plan->transform == BJD_POWER) {
    PetscCall(BJDTransformSetPower(
        T, plan->power, size > 0 ? fmax(size, PETSC_SQRT_MACHINE_EPSILON * norm) : norm, shape));
  } else if (plan->transform == BJD_CHEBYSHEV_POLYNOMIAL) {
    PetscCall(BJDChebyshevTransform(expander, shape, T));
  } else if (problem->hermitian) {
    BJDTransformSetInverse(T, plan->shift, expander->K, NULL);
  } else {
    PetscCall(BJDExpanderDeflate(expander, expander->K, 0, PETSC_FALSE));
    BJDTransformSetInverse(T, plan->shift, expander->K, &expander->projector);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumActive(const BJDBasis *basis, PetscInt active, BJDBlock start)
{
  BJDBlock exact = start;
  BJDDense sums;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&start.space->context->arena, active, start.width, &sums));
  for (PetscInt i = 0; i < active; i++) BJD_AT(sums, i, i % start.width) = 1;
  if (start.single) PetscCall(BJDBlockCreate(start.space, start.width, PETSC_FALSE, &exact));
  PetscCall(
      BJDBlockCombine(BJDColumns(basis->V, basis->fixed, basis->fixed + active), sums, exact));
  if (!start.single) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCopy(exact, start));
  PetscCall(BJDBlockDestroy(&exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurCreate(BJDExpander *expander, const BJDRecurrence *recurrence,
                                    BJDBlock shape, PetscInt active, PetscReal size,
                                    BJDKrylovSchur *k)
{
  const BJDBasis *basis = expander->basis;
  const PetscInt width = shape.width;
  const PetscInt length = expander->plan->krylovLength;
  const PetscInt limit =
      recurrence->diagonal || width == 1 ? length : (length / width + SPARE_BLOCKS) * width;
  BJDArena *arena = &expander->problem->context->arena;

  PetscFunctionBegin;
  *k =
      (BJDKrylovSchur){.expander = expander,
                       .recurrence = recurrence,
                       .width = width,
                       .limit = limit,
                       .model.value = size,
                       .noise = shape.single ? singleNoise * expander->problem->A->profile.norm : 0,
                       .box = {-INFINITY, INFINITY, INFINITY},
                       .ring.outer = INFINITY};
  PetscCall(BJDBlockCreateLike(shape, &k->V));
  PetscCall(BJDKrylovTransform(expander, size, shape, &k->T));
  PetscCall(BJDDenseCreate(arena, limit + width, limit + width, &k->H));
  PetscCall(active ? SumActive(basis, active, k->V) : BJDBlockRandom(k->V));
  PetscCall(recurrence->begin(k, active ? PetscMin(active, width) : width));
  k->mark = *arena;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurLengthen(BJDKrylovSchur *k, PetscInt limit)
{
  BJDArena *arena = &k->expander->problem->context->arena;
  const BJDDense former = k->H;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, limit + k->width, limit + k->width, &k->H));
  BJDDenseCopy(former, k->H);
  k->limit = limit;
  k->mark = *arena;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurDestroy(BJDKrylovSchur *k)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&k->V));
  PetscCall(BJDBlockDestroy(&k->lanczos.images));
  PetscCall(BJDBlockDestroy(&k->lanczos.work));
  PetscCall(BJDTransformReset(&k->T));
  PetscCall(PetscFree(k->dropped));
  PetscFunctionReturn(PETSC_SUCCESS);
}
