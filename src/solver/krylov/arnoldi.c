/* Arnoldi's recurrence (Quart. Appl. Math. 9, 1951), a column at a time. */
#include "solver/krylov/krylov_schur.h"

static const double stepsOverSchur = 3; /* trial: the time of the steps between two Schur forms */
static const double boxMargin = 0.05;   /* trial: of the height of the eigenvalues' box */
static const double longGrowth = 1.5;   /* trial: of a basis between two Schur forms */
enum { ONE_COLUMN_LOOKS = 16 }; /* trial: the steps so far, over those between extractions */

static BJDBlock Column(const BJDKrylovSchur *k, PetscInt j)
{
  return BJDColumns(k->V, j, j + 1);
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
  PetscCall(BJDBlockProvide(&k->V, 0, ++k->size + 1));
  const BJDBlock next = Column(k, k->size);
  PetscCall(BJDTransformApply(&k->T, Column(k, k->size - 1), next));
  PetscCall(Project(k, PetscMax(k->size - 2, 0), norms));
  /* At an end the found vectors may grow fastest of all, from their shares in these columns too. So
     they do for a distant shift, where they would pass for huge values. */
  if (k->T.power == 1 || k->ring.inner > 0)
    PetscCall(BJDFoundDeflate(k->T.found, k->T.problem, next));
  const PetscReal noise = PETSC_MACHINE_EPSILON * norms[0] + DBL_MIN;
  for (PetscInt pass = 0; pass < 3 && (!pass || norms[1] < k->leastKept * norms[0]); pass++)
    PetscCall(Project(k, 0, norms));
  k->brokeDown = norms[1] <= 10 * noise;
  BJD_AT(k->H, k->size, k->size - 1) = k->brokeDown ? 0 : norms[1];
  k->logLead -= log(norms[1] + noise);
  if (!k->brokeDown) PetscCall(BJDBlockScale(next, &(BJDComplex){1 / norms[1]}, next));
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

PetscErrorCode BJDArnoldiHandOverImages(BJDKrylovSchur *k, PetscInt count)
{
  BJDContext *context = k->expander->problem->context;
  BJDDense images;

  PetscFunctionBegin;
  PetscCall(BJDDenseMultiply(&context->arena,
                             BJDDensePart(k->H, 0, 0, k->size + !k->brokeDown, k->size),
                             PETSC_FALSE, BJDKrylovSchurLeading(k, count), &images));
  PetscCall(BJDDenseOrthonormalize(context, images));
  PetscCall(Append(k, images));
  PetscFunctionReturn(PETSC_SUCCESS);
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
  PetscReal norm;

  PetscFunctionBegin;
  (void)given;
  if (!k->T.power && BJDGoalIsEnd(k->T.goal) && !expander->problem->B)
    PetscCall(BJDArnoldiEnclose(expander->problem, cabs(k->model.value), &k->box));
  k->model = found->count               ? found->pairs[found->count - 1]
             : expander->ritz->measured ? *expander->ritz->pairs
                                        : (BJDPair){.normBx = 1, .rounding = INFINITY};
  k->leastKept = M_SQRT1_2;
  PetscCall(BJDFoundDeflate(found, expander->problem, k->V));
  PetscCall(BJDBlockNorms(k->V, NULL, &norm));
  PetscCall(BJDBlockScale(k->V, &(BJDComplex){1 / norm}, k->V));
  k->logLead = -log(norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDRecurrence BJDArnoldiRecurrence = {.begin = Begin,
                                            .step = Step,
                                            .isDue = IsDue,
                                            .extract = Extract,
                                            .handOver = HandOver,
                                            .margin = 0.3};
