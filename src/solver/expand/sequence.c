/* Block Lanczos with thick restart (Grimes, Lewis and Simon, SIAM J.
   Matrix Anal. Appl. 15, 1994; Wu and Simon, SIAM J. Matrix Anal. Appl. 22, 2000). Its steps need
   neither A nor images of the basis. It leaves its Ritz vectors as
   the active space, for the outer loop to test. */
#include "solver/expand/sequence.h"
#include "block/lapack.h"
#include "solver/problem/singular.h"

/* T V = V H + next coupling E^H, where V has `size` columns, E picks its last block, and the block
   `next` follows it. */
typedef struct {
  BJDExpander *expander;
  const BJDTransformation *T;
  PetscInt width, limit, size;
  PetscInt purged;  /* leading columns that are orthogonal to rounding; at most one block follows */
  PetscInt coupled; /* the first column that H couples to the next block */
  BJDBlock V;       /* a panel for each block, so that passes over one are contiguous */
  BJDBlock images;  /* B times the block before the next one, and B next */
  BJDBlock image, work; /* the first is a view of B next */
  BJDDense H;           /* with the coupling below and beside it */
  BJDOrthogonality orthogonality;
  BJDPair model; /* stands in for the mass and the rounding level of all pairs */
  PetscBool calibrated;
  PetscReal usualNorm;
  PetscBool brokeDown, stopped;
} Sequence;

typedef struct {
  PetscReal *values;
  BJDDense vectors, tails; /* T V vectors = V vectors values + next tails */
  PetscInt wanted, converged;
} Ritz;

static BJDBlock Next(const Sequence *s)
{
  return BJDColumns(s->V, s->size, s->size + s->width);
}

/* T does not see the massless rows, where rounding errors would grow unchecked. */
static PetscErrorCode Deflate(const Sequence *s, BJDBlock x)
{
  const BJDProblem *problem = s->expander->problem;
  const BJDFound *found = &s->expander->basis->found;

  if (problem->aside.rows) PetscCall(BJDBlockWeigh(x, problem->aside.mask, x));
  if (problem->mass.mask) PetscCall(BJDBlockWeigh(x, problem->mass.mask, x));
  return BJDBlockProjectOut(found->Q, found->inner, x);
}

/* Makes the next block orthonormal in itself. If it `purges`, that block and the one before it
   become orthogonal to all others too. It comes with so many columns, which are free of the found
   vectors; random ones replace those that are missing or dependent. */
static PetscErrorCode CompleteNext(Sequence *s, PetscBool purges, PetscInt given)
{
  const BJDProblem *problem = s->expander->problem;
  const PetscInt end = s->size + s->width, both = 2 * s->width;
  PetscBool known = PETSC_FALSE;
  PetscInt done = given;

  PetscFunctionBegin;
  if (s->purged < s->size && problem->B)
    PetscCall(BJDBlockCopy(s->image, BJDColumns(s->images, 0, s->width)));
  if (given == s->width && (problem->B || !purges))
    PetscCall(BJDBlockOrthonormalizeWithImage(Next(s), 0, problem->B, s->image, &known,
                                              &s->orthogonality, &done));
  done += s->size;
  for (PetscInt attempt = 0; (purges || done < end) && attempt < 3; attempt++) {
    if (done < end) {
      known = PETSC_FALSE;
      PetscCall(BJDBlockRandom(BJDColumns(s->V, done, end)));
      PetscCall(Deflate(s, BJDColumns(s->V, done, end)));
    }
    PetscCall(BJDBlockOrthonormalizeWithImage(BJDColumns(s->V, 0, end), s->purged, problem->B,
                                              BJDColumns(s->images, both - (end - s->purged), both),
                                              &known, &s->orthogonality, &done));
    purges = PETSC_FALSE;
    if (done == end) s->purged = end;
  }
  s->brokeDown = done < end;
  if (!known) PetscCall(BJDOperatorApply(problem->B, Next(s), s->image));
  PetscCall(BJDSingularWatch(problem, Next(s), &s->usualNorm, &s->brokeDown));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Enters the coefficients that couple the next block to the columns from `first` on. */
static void Couple(Sequence *s, PetscInt first, BJDDense coupling)
{
  s->coupled = first;
  for (PetscInt j = 0; j < coupling.columns; j++)
    for (PetscInt i = 0; i < s->width; i++) {
      BJD_AT(s->H, s->size + i, first + j) = BJD_AT(coupling, i, j);
      BJD_AT(s->H, first + j, s->size + i) = PetscConj(BJD_AT(coupling, i, j));
    }
}

/* The recurrence leaves only rounding errors for the orthogonalization. They grow by at most the
   range of the values in a step, so one pass over V serves two blocks. */
static PetscErrorCode Step(Sequence *s)
{
  const PetscInt first = s->size, end = first + s->width;
  BJDDense block;

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerApply(s->T->inverse, s->image, s->work));
  PetscCall(BJDIsStopped(s->expander->stop, &s->stopped));
  if (s->stopped && first) PetscFunctionReturn(PETSC_SUCCESS); /* it may have been cut short */
  PetscCall(BJDBlockGram(s->image, s->work, &block));
  for (PetscInt j = 0; j < s->width; j++)
    for (PetscInt i = 0; i < s->width; i++)
      BJD_AT(s->H, first + i, first + j) =
          (BJD_AT(block, i, j) + PetscConj(BJD_AT(block, j, i))) / 2;
  PetscCall(BJDBlockSubtract(BJDColumns(s->V, s->coupled, end),
                             BJDDensePart(s->H, s->coupled, first, end - s->coupled, s->width),
                             s->work));
  PetscCall(Deflate(s, s->work));
  s->size = end;
  PetscCall(BJDBlockProvide(&s->V, 0, end + s->width));
  PetscCall(BJDBlockCopy(s->work, Next(s)));
  PetscCall(CompleteNext(s, s->purged < end || !s->coupled, s->width));
  PetscCall(BJDBlockGram(s->image, s->work, &block));
  Couple(s, first, block);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasConverged(const Sequence *s, const Ritz *ritz, PetscInt j)
{
  const BJDExpander *expander = s->expander;
  const BJDPlan *plan = expander->plan;
  const PetscReal theta = ritz->values[j];
  BJDPair pair = s->model;
  PetscReal tail = 0;

  for (PetscInt i = 0; i < s->width; i++)
    tail = hypot(tail, PetscAbsScalar(BJD_AT(ritz->tails, i, j)));
  pair.value = s->T->value(expander, theta);
  BJDSetTolerance(expander->problem, pair.rounding / roundingFactor, &pair);
  return tail * pair.mass <= lanczosMargin * s->T->gain(expander, theta) *
                                 BJDPlanThreshold(plan, expander->problem->conv, &pair);
}

/* The start vectors are rough, and have a higher rounding level than an eigenvector. */
static PetscErrorCode Calibrate(Sequence *s, const Ritz *ritz, PetscInt j)
{
  const BJDProblem *problem = s->expander->problem;
  BJDBlock x, Bx;

  PetscFunctionBegin;
  s->calibrated = PETSC_TRUE;
  s->model.value = s->T->value(s->expander, ritz->values[j]);
  PetscCall(BJDBlockCreate(problem->space, 1, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDBlockCombine(BJDColumns(s->V, 0, s->size),
                            BJDDensePart(ritz->vectors, 0, j, s->size, 1), x));
  PetscCall(BJDOperatorApply(problem->B, x, Bx));
  PetscCall(BJDMeasureColumns(problem, x, Bx, PETSC_FALSE, &s->model, &(PetscReal){0}));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt MostWanted(const Sequence *s)
{
  return s->expander->plan->restart.keep - s->T->spare;
}

/* Values far below the largest drown in its rounding errors, and wait until that one is locked. */
static PetscErrorCode Extract(Sequence *s, Ritz *ritz)
{
  BJDContext *context = s->expander->problem->context;

  const PetscInt size = s->size;
  PetscReal *ascending;
  BJDDense vectors;

  PetscFunctionBegin;
  PetscCall(BJDDenseEigenHermitian(context, BJDDensePart(s->H, 0, 0, size, size), PETSC_FALSE,
                                   &ascending, &vectors));
  PetscCall(BJDArenaArray(&context->arena, size, &ritz->values));
  PetscCall(BJDDenseCreate(&context->arena, size, size, &ritz->vectors));
  for (PetscInt j = 0, low = 0, high = size - 1; j < size; j++) {
    const PetscInt from = s->T->eitherSign && -ascending[low] > ascending[high] ? low++ : high--;
    ritz->values[j] = ascending[from];
    BJDDenseCopy(BJDDensePart(vectors, 0, from, size, 1),
                 BJDDensePart(ritz->vectors, 0, j, size, 1));
  }
  PetscCall(BJDDenseMultiply(
      &context->arena, BJDDensePart(s->H, size, s->coupled, s->width, size - s->coupled),
      PETSC_FALSE, BJDDensePart(ritz->vectors, s->coupled, 0, size - s->coupled, size),
      &ritz->tails));
  if (!s->calibrated && HasConverged(s, ritz, 0)) PetscCall(Calibrate(s, ritz, 0));
  const PetscInt wanted = PetscMin(s->T->wanted(s->expander, size, ritz->values), MostWanted(s));
  ritz->wanted = wanted;
  for (ritz->converged = 0; ritz->converged < PetscMin(wanted, size); ritz->converged++) {
    const PetscInt j = ritz->converged;
    if (j && lanczosRange * fabs(ritz->values[j]) < fabs(ritz->values[0])) ritz->wanted = j;
    if (ritz->wanted == j || !HasConverged(s, ritz, j)) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Restart(Sequence *s, const Ritz *ritz)
{
  const PetscInt keep = (ritz->wanted + (s->limit - ritz->wanted) / 3) / s->width * s->width;
  const BJDBlock next = Next(s);

  PetscFunctionBegin;
  PetscCall(BJDBlockCombine(BJDColumns(s->V, 0, s->size),
                            BJDDensePart(ritz->vectors, 0, 0, s->size, keep),
                            BJDColumns(s->V, 0, keep)));
  s->purged = s->size = keep;
  PetscCall(BJDBlockCopy(next, Next(s)));
  BJDDenseScale(s->H, 0);
  for (PetscInt j = 0; j < keep; j++) BJD_AT(s->H, j, j) = ritz->values[j];
  Couple(s, 0, BJDDensePart(ritz->tails, 0, 0, s->width, keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The active space becomes T times the best Ritz vectors. */
static PetscErrorCode Finish(Sequence *s, const Ritz *ritz)
{
  const BJDProblem *problem = s->expander->problem;
  const PetscInt count = PetscMin(ritz->wanted + s->T->spare, s->size);
  BJDDense coefficients;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&problem->context->arena, s->size + s->width, count, &coefficients));
  BJDDenseCopy(BJDDensePart(ritz->vectors, 0, 0, s->size, count), coefficients);
  for (PetscInt j = 0; j < count; j++)
    for (PetscInt i = 0; i < s->width && ritz->values[j] != 0; i++)
      BJD_AT(coefficients, s->size + i, j) = BJD_AT(ritz->tails, i, j) / ritz->values[j];
  /* In place, so that the outer loop's arrays can take the memory of the other columns. */
  PetscCall(BJDBlockCombine(BJDColumns(s->V, 0, s->size + s->width), coefficients,
                            BJDColumns(s->V, 0, count)));
  BJDBlockShrink(&s->V, count);
  PetscCall(BJDBlockDestroy(&s->images));
  PetscCall(BJDBlockDestroy(&s->work));
  const PetscBool trims = s->V.stride != s->expander->basis->V.stride;
  if (trims) PetscCall(BJDSpaceTrim(problem->space));
  PetscCall(BJDBasisReserve(s->expander->basis, count, &room));
  PetscCall(BJDBlockCopy(s->V, room));
  PetscCall(BJDBlockDestroy(&s->V));
  if (trims) PetscCall(BJDSpaceTrim(problem->space));
  PetscCall(s->T->polish(s->expander, room));
  PetscCall(BJDBasisAppend(s->expander->basis, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first block has a share of each of the best active vectors. */
static PetscErrorCode Begin(BJDExpander *expander, PetscInt wanted, Sequence *s)
{
  BJDBasis *basis = expander->basis;
  BJDArena *arena = &expander->problem->context->arena;
  const PetscInt width = s->width, count = PetscMin(expander->ritz->count, PetscMax(wanted, width));
  BJDDense sums;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, s->limit + width, s->limit + width, &s->H));
  PetscCall(BJDBlockDestroy(expander->R));
  PetscCall(BJDBlockCreate(basis->V.space, width, PETSC_FALSE, &s->V));
  PetscCall(BJDDenseCreate(arena, count, width, &sums));
  for (PetscInt i = 0; i < count; i++) BJD_AT(sums, i, i % width) = 1;
  PetscCall(
      BJDBlockCombine(BJDColumns(basis->V, basis->fixed, basis->fixed + count), sums, Next(s)));
  PetscCall(Deflate(s, Next(s)));
  BJDBasisShrink(basis);
  if (s->V.stride != basis->V.stride) PetscCall(BJDSpaceTrim(basis->V.space));
  PetscCall(BJDBlockCreateLike(s->V, &s->images));
  PetscCall(BJDBlockProvide(&s->images, 0, 2 * width));
  s->image = BJDColumns(s->images, width, 2 * width);
  PetscCall(BJDBlockCreateLike(s->V, &s->work));
  PetscCall(CompleteNext(s, PETSC_TRUE, PetscMin(count, width)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No more pairs converge in a step than it has columns, and values that drown the rest do so at
   once. The steps between two extractions also take at least as long as one of those. */
static PetscErrorCode Advance(Sequence *s, const Ritz *ritz)
{
  const double *work = &s->expander->problem->context->account.work;
  const PetscBool early = s->size < 2 * s->width;
  const PetscInt due = s->size + (early ? 1 : ritz->wanted - ritz->converged);
  const double until =
      *work + (early ? 0 : ritzFlops * PetscSqr(BJD_PARTS) * pow((double)due, 3) / supernodalFlops);

  while ((s->size < due || *work < until) && s->size + s->width <= s->limit && !s->brokeDown &&
         !s->stopped)
    PetscCall(Step(s));
  return PETSC_SUCCESS;
}

PetscErrorCode BJDSequenceRun(BJDExpander *expander, const BJDTransformation *T)
{
  const BJDPlan *plan = expander->plan;
  const PetscInt found = expander->basis->found.count;
  BJDArena *arena = &expander->problem->context->arena;
  Sequence s = {.expander = expander,
                .T = T,
                .width = plan->sequenceWidth,
                .limit = plan->sequenceLength,
                .model = *expander->ritz->pairs,
                .orthogonality.allowed = lanczosOrthogonality};
  Ritz ritz = {.wanted = PetscClipInterval(expander->ritz->pending, 1, MostWanted(&s))};

  PetscFunctionBegin;
  PetscCall(Begin(expander, ritz.wanted, &s));
  const BJDArena mark = *arena;
  for (PetscInt restarts = 0; !s.brokeDown && !s.stopped && ritz.converged < ritz.wanted;) {
    /* If a first sequence brings nothing at an end, the policy may want to move the shift. */
    const PetscBool fruitless =
        !found && !ritz.converged && BJDGoalIsEnd(&plan->goal) && expander->ritz->iteration == 1;
    if (s.size + s.width > s.limit && (fruitless || restarts++ == T->restarts)) break;
    if (s.size + s.width > s.limit) PetscCall(Restart(&s, &ritz));
    PetscCall(Advance(&s, &ritz));
    PetscCall(BJDArenaRewind(arena, mark));
    PetscCall(Extract(&s, &ritz));
  }
  expander->feedback.brokeDown = s.brokeDown;
  expander->promised = found + ritz.converged;
  if (s.size) PetscCall(Finish(&s, &ritz));
  PetscCall(BJDBlockDestroy(&s.V));
  PetscCall(BJDBlockDestroy(&s.images));
  PetscCall(BJDBlockDestroy(&s.work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
