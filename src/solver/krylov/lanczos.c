/* The block Lanczos recurrence in the inner product of B (Grimes, Lewis and Simon, SIAM J. Matrix
   Anal. Appl. 15, 1994). */
#include "solver/krylov/krylov_schur.h"
#include "solver/problem/singular.h"

/* nominal: per cube of the order, of a large Hermitian eigenproblem */
static const double ritzFlops = 4;
static const double lanczosOrthogonality = 1e-13; /* derived: allows a condition of 20 in a pass */

/* B next */
static BJDBlock Image(const BJDKrylovSchur *k)
{
  return BJDColumns(k->lanczos.images, k->width, 2 * k->width);
}

/* T does not see the massless rows, where rounding errors would grow unchecked. */
static PetscErrorCode Deflate(const BJDKrylovSchur *k, BJDBlock x)
{
  const BJDProblem *problem = k->expander->problem;

  if (problem->mass.mask) PetscCall(BJDBlockWeigh(x, problem->mass.mask, x));
  return BJDFoundDeflate(k->T.found, problem, x);
}

/* Makes the next block orthonormal in itself. If it `purges`, that block and the one before it
   become orthogonal to all others too. It comes with so many columns, which are free of the found
   vectors; random ones replace those that are missing or dependent. */
static PetscErrorCode CompleteNext(BJDKrylovSchur *k, PetscBool purges, PetscInt given)
{
  const BJDProblem *problem = k->expander->problem;
  const PetscInt end = k->size + k->width, both = 2 * k->width;
  PetscBool known = PETSC_FALSE;
  PetscInt done = given;

  PetscFunctionBegin;
  if (k->lanczos.purged < k->size && problem->B)
    PetscCall(BJDBlockCopy(Image(k), BJDColumns(k->lanczos.images, 0, k->width)));
  if (given == k->width && (problem->B || !purges))
    PetscCall(BJDBlockOrthonormalizeWithImage(BJDKrylovNext(k), 0, problem->B, Image(k), &known,
                                              &k->lanczos.orthogonality, &done));
  done += k->size;
  for (PetscInt attempt = 0; (purges || done < end) && attempt < 3; attempt++) {
    if (done < end) {
      known = PETSC_FALSE;
      PetscCall(BJDBlockRandom(BJDColumns(k->V, done, end)));
      PetscCall(Deflate(k, BJDColumns(k->V, done, end)));
    }
    PetscCall(BJDBlockOrthonormalizeWithImage(
        BJDColumns(k->V, 0, end), k->lanczos.purged, problem->B,
        BJDColumns(k->lanczos.images, both - (end - k->lanczos.purged), both), &known,
        &k->lanczos.orthogonality, &done));
    purges = PETSC_FALSE;
    if (done == end) k->lanczos.purged = end;
  }
  k->brokeDown = done < end;
  if (!known) PetscCall(BJDOperatorApply(problem->B, BJDKrylovNext(k), Image(k)));
  PetscCall(BJDSingularWatch(problem, BJDKrylovNext(k), &k->lanczos.usualNorm, &k->brokeDown));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The recurrence leaves only rounding errors for the orthogonalization. They grow by at most the
   range of the values in a step, so one pass over V serves two blocks. */
static PetscErrorCode Step(BJDKrylovSchur *k)
{
  const PetscInt first = k->size, end = first + k->width;
  BJDDense block;

  PetscFunctionBegin;
  PetscCall(k->T.type->apply(&k->T, BJDKrylovNext(k), Image(k), k->lanczos.work));
  PetscCall(BJDIsStopped(k->expander->stop, &k->stopped));
  if (k->stopped && first) PetscFunctionReturn(PETSC_SUCCESS); /* it may have been cut short */
  PetscCall(BJDBlockGram(Image(k), k->lanczos.work, &block));
  for (PetscInt j = 0; j < k->width; j++) {
    for (PetscInt i = k->coupled; i < first; i++)
      BJD_AT(k->H, i, first + j) = PetscConj(BJD_AT(k->H, first + j, i));
    for (PetscInt i = 0; i < k->width; i++)
      BJD_AT(k->H, first + i, first + j) =
          (BJD_AT(block, i, j) + PetscConj(BJD_AT(block, j, i))) / 2;
  }
  PetscCall(BJDBlockSubtract(BJDColumns(k->V, k->coupled, end),
                             BJDDensePart(k->H, k->coupled, first, end - k->coupled, k->width),
                             k->lanczos.work));
  PetscCall(Deflate(k, k->lanczos.work));
  k->size = end;
  PetscCall(BJDBlockProvide(&k->V, 0, end + k->width));
  PetscCall(BJDBlockCopy(k->lanczos.work, BJDKrylovNext(k)));
  PetscCall(CompleteNext(k, k->lanczos.purged < end || !k->coupled, k->width));
  PetscCall(BJDBlockGram(Image(k), k->lanczos.work, &block));
  k->coupled = first;
  BJDDenseCopy(block, BJDDensePart(k->H, end, first, k->width, k->width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No more pairs converge in a step than it has columns, and values that drown the rest do so at
   once. The steps between two extractions also take at least as long as one of those. */
static PetscBool IsDue(const BJDKrylovSchur *k, BJDKrylovMark last)
{
  const PetscInt due = last.size + k->wanted - k->converged;
  const double seconds = ritzFlops * PetscSqr(BJD_PARTS) * pow((double)due, 3) / supernodalFlops;

  return last.size < 2 * k->width ||
         (k->size >= due && k->expander->problem->context->account.work >= last.work + seconds);
}

static PetscErrorCode Extract(BJDKrylovSchur *k, PetscInt sorted)
{
  BJDContext *context = k->expander->problem->context;
  BJDSchurForm *form = &k->form;
  const PetscInt size = k->size;
  PetscReal *ascending;
  BJDDense vectors;

  PetscFunctionBegin;
  (void)sorted;
  PetscCall(BJDDenseEigenHermitian(context, BJDDensePart(k->H, 0, 0, size, size), PETSC_FALSE,
                                   &ascending, &vectors));
  PetscCall(BJDArenaArray(&context->arena, size, &form->values));
  PetscCall(BJDArenaArray(&context->arena, size, &form->coupled));
  PetscCall(BJDDenseCreate(&context->arena, size, size, &form->right));
  for (PetscInt j = 0, low = 0, high = size - 1; j < size; j++) {
    const PetscBool lowest = k->T.eitherSign ? -ascending[low] > ascending[high] : k->T.negative;
    const PetscInt from = lowest ? low++ : high--;
    form->values[j] = ascending[from];
    BJDDenseCopy(BJDDensePart(vectors, 0, from, size, 1), BJDDensePart(form->right, 0, j, size, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The start vectors are rough, and have a higher rounding level than an eigenvector. */
static PetscErrorCode Calibrate(BJDKrylovSchur *k)
{
  const BJDProblem *problem = k->expander->problem;
  BJDBlock x, Bx;

  PetscFunctionBegin;
  if (k->lanczos.calibrated || !(BJDKrylovSchurShortfall(k, 0, &(PetscReal){0}) <= 1))
    PetscFunctionReturn(PETSC_SUCCESS);
  k->lanczos.calibrated = PETSC_TRUE;
  k->model.value = k->T.type->value(&k->T, k->form.values[0]);
  PetscCall(BJDBlockCreate(problem->space, 1, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDBlockCombine(BJDColumns(k->V, 0, k->size), BJDKrylovSchurLeading(k, 1), x));
  PetscCall(BJDOperatorApply(problem->B, x, Bx));
  PetscCall(BJDMeasureColumns(problem, x, Bx, PETSC_FALSE, &k->model, &(PetscReal){0}));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* T times the best Ritz vectors, formed in place, so that the outer loop's arrays can take the
   memory of the other columns. */
static PetscErrorCode HandOver(BJDKrylovSchur *k)
{
  BJDBasis *basis = k->expander->basis;
  BJDSpace *space = basis->V.space;
  const BJDDense Y = BJDKrylovSchurLeading(k, k->wanted + k->expander->plan->krylovSpare);
  const PetscInt count = Y.columns;
  const PetscBool trims = k->V.stride != basis->V.stride;
  BJDDense coefficients;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&space->context->arena, k->size + k->width, count, &coefficients));
  BJDDenseCopy(Y, coefficients);
  for (PetscInt j = 0; j < count; j++)
    for (PetscInt i = 0; i < k->width && k->form.values[j] != 0; i++)
      BJD_AT(coefficients, k->size + i, j) = BJD_AT(k->tails, i, j) / creal(k->form.values[j]);
  PetscCall(BJDBlockCombine(BJDColumns(k->V, 0, k->size + k->width), coefficients,
                            BJDColumns(k->V, 0, count)));
  BJDBlockShrink(&k->V, count);
  PetscCall(BJDBlockDestroy(&k->lanczos.images));
  PetscCall(BJDBlockDestroy(&k->lanczos.work));
  if (trims) PetscCall(BJDSpaceTrim(space));
  PetscCall(BJDBasisReserve(basis, count, &room));
  PetscCall(BJDBlockCopy(k->V, room));
  PetscCall(BJDBlockDestroy(&k->V));
  if (trims) PetscCall(BJDSpaceTrim(space));
  PetscCall(k->T.type->polish(&k->T, k->width, room));
  PetscCall(BJDBasisAppend(basis, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The active space gives up its memory. */
static PetscErrorCode Begin(BJDKrylovSchur *k, PetscInt given)
{
  BJDBasis *basis = k->expander->basis;

  PetscFunctionBegin;
  k->model = *k->expander->ritz->pairs;
  k->lanczos.orthogonality.allowed = lanczosOrthogonality;
  PetscCall(Deflate(k, k->V));
  BJDBasisShrink(basis);
  if (k->V.stride != basis->V.stride) PetscCall(BJDSpaceTrim(basis->V.space));
  PetscCall(BJDBlockCreateLike(k->V, &k->lanczos.images));
  PetscCall(BJDBlockProvide(&k->lanczos.images, 0, 2 * k->width));
  PetscCall(BJDBlockCreateLike(k->V, &k->lanczos.work));
  PetscCall(CompleteNext(k, PETSC_TRUE, given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDLanczosRun(BJDExpander *expander, PetscInt (*count)(const BJDKrylovSchur *k),
                             PetscInt restarts)
{
  static const BJDRecurrence recurrence = {
      Begin, Step, IsDue, Extract, Calibrate, HandOver, .diagonal = PETSC_TRUE, .margin = 0.5};
  const BJDPlan *plan = expander->plan;
  const BJDRitz *ritz = expander->ritz;
  const PetscInt found = expander->basis->found.count;
  const PetscInt wanted = PetscClipInterval(ritz->pending, 1, BJDLanczosBatch(plan));
  /* If a first run brings nothing at an end, the policy may want to move the shift. */
  const BJDKrylovLimits limits = {restarts, plan->expansion->filters ? restarts : STALLED_RESTARTS,
                                  .atOnce =
                                      !found && BJDGoalIsEnd(&plan->goal) && ritz->iteration == 1};
  BJDKrylovSchur k;

  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(expander->R));
  PetscCall(BJDKrylovSchurCreate(expander, &recurrence, BJDKrylovShape(expander),
                                 PetscMin(ritz->count, PetscMax(wanted, plan->krylovWidth)), 0,
                                 &k));
  k.wanted = wanted;
  PetscErrorCode error = BJDKrylovSchurConverge(&k, count, limits);
  expander->feedback.brokeDown = k.brokeDown;
  expander->promised = found + k.converged;
  if (!error && k.size) error = HandOver(&k);
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
