/* Arnoldi's recurrence (Quart. Appl. Math. 9, 1951). */
#include "solver/krylov/krylov_schur.h"

static const double stepsOverSchur = 3; /* trial: the time of the steps between two Schur forms */
static const double boxMargin = 0.05;   /* trial: of the height of the eigenvalues' box */
static const double longGrowth = 1.5;   /* trial: of a basis between two Schur forms */
enum { ONE_COLUMN_LOOKS = 16 }; /* trial: the steps so far, over those between extractions */

static PetscErrorCode Step(BJDKrylovSchur *k)
{
  const BJDBlock last = BJDKrylovNext(k);

  PetscFunctionBegin;
  k->size += k->width;
  PetscCall(BJDBlockProvide(&k->V, 0, k->size + k->width));
  PetscCall(BJDTransformApply(&k->T, last, BJDKrylovNext(k)));
  PetscCall(BJDKrylovOrthonormalize(k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The steps between two Schur forms take some times as long as one. Where products are dear, few
   must instead be spent after the pairs have converged. A basis that is long enough to need no
   restart grows by at most a share. */
static PetscBool IsDue(const BJDKrylovSchur *k, BJDKrylovMark last)
{
  if (k->size <= k->wanted) return PETSC_FALSE;
  if (k->expander->plan->oneColumn) return k->steps > last.steps + last.steps / ONE_COLUMN_LOOKS;
  if (k->seldomRestarts && !k->restarts && k->size > longGrowth * (double)last.size + NEIGHBOURS)
    return PETSC_TRUE;
  return k->expander->problem->context->account.work - last.work >=
         stepsOverSchur * BJDSchurSeconds((double)k->size, PETSC_FALSE);
}

static PetscErrorCode Extract(BJDKrylovSchur *k, PetscInt sorted)
{
  PetscCall(BJDIsStopped(k->expander->stop, &k->stopped));
  return BJDDenseSchur(k->expander->problem->context, BJDDensePart(k->H, 0, 0, k->size, k->size),
                       NULL, (BJDOrdering){BJDKrylovSchurKey, k}, sorted, &k->form);
}

/* In place, so that the outer loop's arrays can take the memory of the other columns. */
static PetscErrorCode Combine(BJDKrylovSchur *k, BJDDense coefficients)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockCombine(BJDColumns(k->V, 0, coefficients.rows), coefficients,
                            BJDColumns(k->V, 0, coefficients.columns)));
  BJDBlockShrink(&k->V, coefficients.columns);
  if (k->V.single && k->width == 1) PetscCall(BJDSpaceTrim(k->V.space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Append(BJDKrylovSchur *k, BJDDense coefficients)
{
  PetscCall(Combine(k, coefficients));
  return BJDBasisAppendCopy(k->expander->basis, k->V);
}

PetscErrorCode BJDArnoldiIsSensitive(const BJDKrylovSchur *k, PetscInt count, PetscBool *sensitive)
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

PetscErrorCode BJDArnoldiFormImages(BJDKrylovSchur *k, PetscInt count)
{
  BJDContext *context = k->expander->problem->context;
  BJDDense images;

  PetscFunctionBegin;
  PetscCall(BJDDenseMultiply(&context->arena,
                             BJDDensePart(k->H, 0, 0, k->size + !k->brokeDown * k->width, k->size),
                             PETSC_FALSE, BJDKrylovSchurLeading(k, count), &images));
  PetscCall(BJDDenseOrthonormalize(context, images));
  PetscCall(Combine(k, images));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArnoldiHandOverImages(BJDKrylovSchur *k, PetscInt count)
{
  PetscCall(BJDArnoldiFormImages(k, count));
  return BJDBasisAppendCopy(k->expander->basis, k->V);
}

/* The images are better than the vectors, unless T is A. The outer loop judges a sensitive value by
   its projection, which then needs all of them. */
static PetscErrorCode HandOver(BJDKrylovSchur *k)
{
  const PetscInt wanted = k->wanted;
  PetscBool sensitive = PETSC_FALSE;

  PetscFunctionBegin;
  if (k->T.power == 1)
    PetscFunctionReturn(Append(k, BJDKrylovSchurLeading(k, wanted + PetscMin(wanted, NEIGHBOURS))));
  PetscCall(BJDArnoldiIsSensitive(k, PetscMin(wanted, k->size), &sensitive));
  PetscCall(BJDArnoldiHandOverImages(k, sensitive ? k->size : wanted + NEIGHBOURS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArnoldiHandOverSum(BJDKrylovSchur *k)
{
  const BJDDense Y = BJDKrylovSchurLeading(k, k->wanted);
  BJDDense sum;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&k->expander->problem->context->arena, Y.rows, 1, &sum));
  for (PetscInt j = 0; j < Y.columns; j++)
    for (PetscInt i = 0; i < Y.rows; i++) sum.data[i] += BJD_AT(Y, i, j);
  PetscCall(Append(k, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Eigenvalues may lie on its edge, and their Ritz values just beyond. */
PetscErrorCode BJDArnoldiEnclose(const BJDProblem *problem, PetscReal size, BJDBox *box)
{
  PetscFunctionBegin;
  PetscCall(BJDOperatorEnclose(problem->A, box));
  const PetscReal margin = boxMargin * (box->height + size);
  *box = (BJDBox){box->left - margin, box->right + margin, box->height + margin};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Begin(BJDKrylovSchur *k, PetscInt given)
{
  const BJDExpander *expander = k->expander;
  const BJDFound *found = k->T.found;

  PetscFunctionBegin;
  if (!k->T.power && BJDGoalIsEnd(k->T.goal) && !expander->problem->B)
    PetscCall(BJDArnoldiEnclose(expander->problem, cabs(k->model.value), &k->box));
  k->model = found->count               ? found->pairs[found->count - 1]
             : expander->ritz->measured ? *expander->ritz->pairs
                                        : (BJDPair){.normBx = 1, .rounding = INFINITY};
  k->leastKept = M_SQRT1_2;
  if (!k->V.single) PetscCall(BJDFoundDeflate(found, expander->problem, k->V));
  for (int j = 0; j < 2 && expander->problem->hermitian && !k->V.single &&
                  !expander->problem->A->profile.tolerated;
       j++)
    PetscCall(BJDArenaArray(&expander->problem->context->arena, k->limit + 2, &k->losses[j]));
  if (given < k->width) PetscCall(BJDBlockRandom(BJDColumns(k->V, given, k->width)));
  PetscCall(BJDKrylovOrthonormalize(k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDRecurrence BJDArnoldiRecurrence = {.begin = Begin,
                                            .step = Step,
                                            .isDue = IsDue,
                                            .extract = Extract,
                                            .handOver = HandOver,
                                            .margin = 0.3};
