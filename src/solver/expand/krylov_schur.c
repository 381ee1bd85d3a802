/* Stewart, SIAM J. Matrix Anal. Appl. 23, 2002. The steps need no images of the basis. */
#include "solver/expand/krylov_schur.h"

static PetscInt Power(const BJDKrylovSchur *k)
{
  return k->expander->plan->arnoldiPower;
}

static BJDBlock Column(const BJDKrylovSchur *k, PetscInt j)
{
  return BJDColumns(k->V, j, j + 1);
}

/* A higher power tells only the modulus. */
static BJDComplex Value(const BJDKrylovSchur *k, BJDComplex theta)
{
  if (Power(k) == 1) return k->unit * theta;
  if (Power(k) > 0) return k->unit * pow(cabs(theta), 1 / (double)Power(k));
  return theta != 0 ? k->expander->plan->shift + 1 / theta : INFINITY;
}

PetscReal BJDKrylovSchurKey(const void *context, BJDComplex theta)
{
  const BJDKrylovSchur *k = context;
  const BJDComplex value = Value(k, theta);

  if (creal(value) < k->box.left || creal(value) > k->box.right ||
      fabs(cimag(value)) > k->box.height)
    return INFINITY;
  return BJDGoalKey(&k->expander->plan->goal, value);
}

static PetscErrorCode Deflate(const BJDKrylovSchur *k, BJDBlock x)
{
  const BJDAside *aside = &k->expander->problem->aside;
  const BJDBlock Q = k->expander->basis->found.Q;

  if (aside->rows) PetscCall(BJDBlockWeigh(x, aside->mask, x));
  return BJDBlockProjectOut(Q, Q, x);
}

/* y <- T x */
static PetscErrorCode Transform(BJDKrylovSchur *k, BJDBlock x, BJDBlock y)
{
  const BJDProblem *problem = k->expander->problem;

  PetscFunctionBegin;
  if (Power(k) < 0) {
    PetscCall(BJDOperatorApply(problem->B, x, y));
    PetscCall(BJDProjectorApply(&k->expander->projector, y, y));
    if (problem->aside.rows) PetscCall(BJDBlockWeigh(y, problem->aside.mask, y));
  }
  for (PetscInt left = Power(k) - 1; left >= 0; left--) {
    const BJDBlock image = left ? k->work[left % 2] : y;
    PetscCall(BJDOperatorStep(
        problem->A, &(BJDStep){.x = x, .y = image, .ofProduct = &(BJDComplex){1 / k->unit}}));
    if (left % k->period == 0 && Power(k) > 1) PetscCall(Deflate(k, image));
    x = image;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One pass of classical Gram-Schmidt: takes the columns from `first` on out of the last one, and
   adds their shares to H. norms <- its length before and after. */
static PetscErrorCode Project(BJDKrylovSchur *k, PetscInt first, PetscReal norms[2])
{
  BJDArena *arena = &k->expander->problem->context->arena;
  const PetscInt count = k->size - first;
  const BJDBlock y = Column(k, k->size);
  BJDBlockTerm *terms;
  BJDBlock *columns;
  BJDComplex *dots;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, count + 1, &columns));
  PetscCall(BJDArenaArray(arena, count + 1, &terms));
  PetscCall(BJDArenaArray(arena, count + 1, &dots));
  for (PetscInt i = 0; i <= count; i++) columns[i] = Column(k, first + i);
  PetscCall(BJDBlockDots(count + 1, columns, y, dots));
  norms[0] = sqrt(creal(dots[count]));
  PetscCheck(isfinite(norms[0]), y.space->context->comm, PETSC_ERR_FP,
             "The operator or the preconditioner returned NaN or infinity");
  terms[0] = (BJDBlockTerm){y, NULL};
  for (PetscInt i = 0; i < count; i++) {
    BJD_AT(k->H, first + i, k->size - 1) += BJDScalarFromComplex(dots[i]);
    dots[i] = -dots[i];
    terms[i + 1] = (BJDBlockTerm){columns[i], &dots[i]};
  }
  PetscCall(BJDBlockMix(count + 1, terms, NULL, y, &norms[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last two columns take most of the new one if T is nearly Hermitian, and a single pass over
   all then often keeps enough of the rest (Daniel, Gragg, Kaufman and Stewart, Math. Comp. 30,
   1976). */
static PetscErrorCode Step(BJDKrylovSchur *k)
{
  PetscReal norms[2];

  PetscFunctionBegin;
  k->steps++;
  PetscCall(BJDBlockProvide(&k->V, 0, ++k->size + 1));
  const BJDBlock next = Column(k, k->size);
  PetscCall(Transform(k, Column(k, k->size - 1), next));
  PetscCall(Project(k, PetscMax(k->size - 2, 0), norms));
  /* At an end the found vectors may grow fastest of all, from their shares in these columns too. */
  if (Power(k) == 1) PetscCall(Deflate(k, next));
  const PetscReal noise = PETSC_MACHINE_EPSILON * norms[0] + DBL_MIN;
  for (PetscInt pass = 0; pass < 3 && (!pass || norms[1] < k->leastKept * norms[0]); pass++)
    PetscCall(Project(k, 0, norms));
  k->exhausted = norms[1] <= 10 * noise;
  BJD_AT(k->H, k->size, k->size - 1) = k->exhausted ? 0 : norms[1];
  k->logLead -= log(norms[1] + noise);
  if (!k->exhausted) PetscCall(BJDBlockScale(next, &(BJDComplex){1 / norms[1]}, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Keep(const BJDKrylovSchur *k, PetscInt wanted)
{
  return wanted + (k->expander->plan->sequenceLength - wanted) / 3;
}

/* So many of the best Schur vectors, or one more for a conjugate pair. */
static BJDDense Leading(const BJDKrylovSchur *k, PetscInt count)
{
  count = PetscMin(count, k->size);
  return BJDDensePart(k->form.right, 0, 0, k->size, count + k->form.coupled[count - 1]);
}

static PetscErrorCode Restart(BJDKrylovSchur *k, PetscInt wanted)
{
  const BJDDense Y = Leading(k, Keep(k, wanted));
  const PetscInt keep = Y.columns, dropped = k->size - keep;
  BJDDense S;

  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(k->droppedCount + dropped) * sizeof *k->dropped, &k->dropped));
  PetscCall(PetscArraycpy(k->dropped + k->droppedCount, k->form.values + keep, dropped));
  k->droppedCount += dropped;
  PetscCall(BJDBlockCombine(BJDColumns(k->V, 0, k->size), Y, BJDColumns(k->V, 0, keep)));
  PetscCall(BJDBlockCopy(Column(k, k->size), Column(k, keep)));
  PetscCall(BJDDenseProject(&k->expander->problem->context->arena, Y,
                            BJDDensePart(k->H, 0, 0, k->size, k->size), Y, &S));
  PetscCall(PetscArrayzero(k->H.data, (size_t)k->H.rows * (size_t)k->H.columns));
  BJDDenseCopy(S, k->H);
  for (PetscInt j = 0; j < keep; j++) BJD_AT(k->H, keep, j) = BJD_AT(k->tails, 0, j);
  k->size = keep;
  k->restarts++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurAdvance(BJDKrylovSchur *k, PetscInt wanted)
{
  BJDContext *context = k->expander->problem->context;
  const PetscInt limit = k->expander->plan->sequenceLength;
  const double start = context->account.work;
  /* Where products are dear, few must be spent after the pairs have converged. */
  const PetscInt due =
      k->expander->plan->frugal ? k->steps + 1 + k->steps / FRUGAL_LOOKS : PETSC_MAX_INT;

  PetscFunctionBegin;
  if (k->size == limit) PetscCall(Restart(k, wanted));
  do {
    PetscCall(Step(k));
    PetscCall(BJDArenaRewind(&context->arena, k->mark));
  } while (
      k->size < limit && !k->exhausted &&
      (k->size <= wanted ||
       (k->steps < due && (k->expander->plan->frugal ||
                           context->account.work - start <
                               stepsOverSchur * BJDSchurSeconds((double)k->size, PETSC_FALSE)))));
  PetscCall(BJDIsStopped(k->expander->stop, &k->stopped));
  PetscCall(BJDDenseSchur(context, BJDDensePart(k->H, 0, 0, k->size, k->size), NULL,
                          (BJDOrdering){BJDKrylovSchurKey, k},
                          k->size == limit ? Keep(k, wanted) : wanted + NEIGHBOURS, &k->form));
  PetscCall(BJDDenseMultiply(&context->arena, BJDDensePart(k->H, k->size, 0, 1, k->size),
                             PETSC_FALSE, k->form.right, &k->tails));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* T y / theta has the residual B next tail / theta^2 with an inverse, and about
   |value| tail / theta with a power. A Schur vector must meet the tolerance of all after it. */
BJDKrylovProgress BJDKrylovSchurJudge(const BJDKrylovSchur *k, PetscInt wanted)
{
  const BJDExpander *expander = k->expander;
  const BJDProblem *problem = expander->problem;
  const BJDFound *found = &expander->basis->found;
  const BJDPair model = found->count               ? found->pairs[found->count - 1]
                        : expander->ritz->measured ? *expander->ritz->pairs
                                                   : (BJDPair){.mass = 1, .rounding = INFINITY};
  BJDKrylovProgress progress = {.wanted = k->exhausted ? PetscMin(wanted, k->size) : wanted};
  PetscReal level = INFINITY;

  for (PetscInt j = PetscMin(progress.wanted, k->size) - 1; j > 0 && Power(k) != 1; j--)
    if (lanczosRange * cabs(k->form.values[j]) < cabs(k->form.values[0])) progress.wanted = j;
  progress.converged = PetscMin(progress.wanted, k->size);
  for (PetscInt j = progress.converged - 1; j >= 0; j--) {
    const PetscInt partner = k->form.coupled[j] ? j + 1 : j && k->form.coupled[j - 1] ? j - 1 : j;
    const PetscReal theta = cabs(k->form.values[j]);
    const PetscReal tail =
        hypot(PetscAbsScalar(BJD_AT(k->tails, 0, j)), PetscAbsScalar(BJD_AT(k->tails, 0, partner)));
    BJDPair pair = model;
    pair.value = Value(k, k->form.values[j]);
    BJDSetTolerance(problem, model.rounding / roundingFactor, &pair);
    level = fmin(level, BJDPlanLevel(expander->plan, &pair));
    const PetscReal residual =
        Power(k) == 1 ? tail * k->unit
                      : tail / theta * (Power(k) > 0 ? cabs(pair.value) : pair.mass / theta);
    const PetscReal shortfall =
        residual / (arnoldiMargin * fmax(level, BJDRoundingFloor(problem->conv, &pair)));
    if (shortfall <= 1 && isfinite(BJDKrylovSchurKey(k, k->form.values[j]))) continue;
    progress.converged = j;
    progress.digits += shortfall > 1 ? fmin(log10(shortfall), unseenDigits) : unseenDigits;
  }
  return progress;
}

static PetscErrorCode Append(BJDKrylovSchur *k, BJDDense coefficients)
{
  BJDBasis *basis = k->expander->basis;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDBasisReserve(basis, coefficients.columns, &room));
  PetscCall(BJDBlockCombine(BJDColumns(k->V, 0, coefficients.rows), coefficients, room));
  PetscCall(BJDBasisAppend(basis, coefficients.columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets *sensitive if the Schur form shows that one of so many values is so. */
static PetscErrorCode IsSensitive(const BJDKrylovSchur *k, PetscInt count, PetscBool *sensitive)
{
  BJDContext *context = k->expander->problem->context;
  PetscReal *distances;
  BJDComplex *points;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, count, &points));
  PetscCall(BJDArenaArray(&context->arena, count, &distances));
  for (PetscInt j = 0; j < count; j++) points[j] = k->form.values[j] * CMPLX(1, noDigits);
  PetscCall(BJDDenseDistances(context, k->form.S, k->form.T, count, points, distances));
  for (PetscInt j = 0; j < count; j++)
    if (sensitiveCondition * distances[j] < 2 * noDigits * cabs(k->form.values[j]))
      *sensitive = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* T times the vectors is at hand, and better unless T is A. The outer loop judges a sensitive value
   by its projection, which then needs all of them. */
PetscErrorCode BJDKrylovSchurHandOver(BJDKrylovSchur *k, PetscInt wanted)
{
  BJDContext *context = k->expander->problem->context;
  PetscBool sensitive = PETSC_FALSE;
  BJDDense images;

  PetscFunctionBegin;
  if (Power(k) == 1)
    PetscFunctionReturn(Append(k, Leading(k, wanted + PetscMin(wanted, NEIGHBOURS))));
  PetscCall(IsSensitive(k, PetscMin(wanted, k->size), &sensitive));
  PetscCall(BJDDenseMultiply(
      &context->arena, BJDDensePart(k->H, 0, 0, k->size + !k->exhausted, k->size), PETSC_FALSE,
      Leading(k, sensitive ? k->size : wanted + NEIGHBOURS), &images));
  PetscCall(BJDDenseOrthonormalize(context, images));
  PetscCall(Append(k, images));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOnes(BJDArena *arena, PetscInt count, BJDDense *ones)
{
  PetscCall(BJDDenseCreate(arena, count, 1, ones));
  for (PetscInt i = 0; i < count; i++) BJD_AT(*ones, i, 0) = 1;
  return PETSC_SUCCESS;
}

PetscErrorCode BJDKrylovSchurHandOverSum(BJDKrylovSchur *k, PetscInt wanted)
{
  BJDArena *arena = &k->expander->problem->context->arena;
  const BJDDense Y = Leading(k, wanted);
  BJDDense ones, sum;

  PetscFunctionBegin;
  PetscCall(CreateOnes(arena, Y.columns, &ones));
  PetscCall(BJDDenseMultiply(arena, Y, PETSC_FALSE, ones, &sum));
  PetscCall(Append(k, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prepare(BJDKrylovSchur *k, PetscReal size)
{
  BJDExpander *expander = k->expander;
  BJDOperator *A = expander->problem->A;

  PetscFunctionBegin;
  k->box = (BJDBox){-INFINITY, INFINITY, INFINITY};
  if (Power(k) > 0) {
    k->unit = size > 0 ? fmax(size, PETSC_SQRT_MACHINE_EPSILON * A->profile.norm) : A->profile.norm;
    k->period = BJDFoundUndeflatedSteps(&expander->basis->found, k->unit);
    for (int j = 0; j < 2; j++) PetscCall(BJDOperatorCreateOperand(A, k->V, &k->work[j]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDExpanderDeflate(expander, expander->K, 0, PETSC_FALSE));
  if (!BJDGoalIsEnd(&expander->plan->goal)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDOperatorEnclose(A, &k->box));
  /* Eigenvalues may lie on its edge, and their Ritz values just beyond. */
  const PetscReal margin = boxMargin * (k->box.height + size);
  k->box = (BJDBox){k->box.left - margin, k->box.right + margin, k->box.height + margin};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurCreate(BJDExpander *expander, PetscInt active, PetscReal size,
                                    BJDKrylovSchur *k)
{
  const BJDBasis *basis = expander->basis;
  const PetscInt limit = expander->plan->sequenceLength;
  BJDArena *arena = &expander->problem->context->arena;
  PetscReal norm;
  BJDDense ones;

  PetscFunctionBegin;
  *k = (BJDKrylovSchur){.expander = expander, .leastKept = M_SQRT1_2};
  PetscCall(BJDBlockCreate(basis->V.space, 1, PETSC_FALSE, &k->V));
  PetscCall(Prepare(k, size));
  PetscCall(BJDDenseCreate(arena, limit + 1, limit, &k->H));
  PetscCall(CreateOnes(arena, active, &ones));
  PetscCall(active ? BJDBlockCombine(BJDColumns(basis->V, basis->fixed, basis->fixed + active),
                                     ones, k->V)
                   : BJDBlockRandom(k->V));
  PetscCall(Deflate(k, k->V));
  PetscCall(BJDBlockNorms(k->V, NULL, &norm));
  PetscCall(BJDBlockScale(k->V, &(BJDComplex){1 / norm}, k->V));
  k->logLead = -log(norm);
  k->mark = *arena;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovSchurDestroy(BJDKrylovSchur *k)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&k->V));
  for (int j = 0; j < 2; j++) PetscCall(BJDBlockDestroy(&k->work[j]));
  PetscCall(PetscFree(k->dropped));
  PetscFunctionReturn(PETSC_SUCCESS);
}
