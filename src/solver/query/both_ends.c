/* Both ends of a real spectrum: two solves, whose vectors are then made orthogonal. */
#include "solver/query/query.h"

static const double negligibleOverlap = 1e-11; /* trial: of the vectors of two solves */

static BJDBlock VectorOf(const BJDQuery *query, PetscInt i)
{
  const PetscInt column = query->outcome.result.pairs[i].column;
  return BJDColumns(BJDQueryVectors(query), column, column + 1);
}

/* Adds the last step's pairs to a result that has room for them. */
static PetscErrorCode Collect(const BJDQuery *query, BJDResult *all)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < query->outcome.result.count; i++, all->count++) {
    const BJDBlock column = BJDColumns(all->vectors, all->count, all->count + 1);
    BJDEigenpair *pair = &all->pairs[all->count];
    *pair = query->outcome.result.pairs[i];
    pair->column = all->count;
    const BJDComplex factor =
        BJDProblemRoot(query->resources.problem)->B ? 1 : pair->factor; /* to the length 1 in B */
    PetscCall(BJDBlockScale(VectorOf(query, i), &factor, column));
    pair->factor /= creal(factor);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The settings' solve again, beside the vectors of the high end. */
static PetscErrorCode SolveBeside(BJDQuery *query, BJDTask task, const BJDResult *high)
{
  const BJDVectorList given = task.deflation;
  BJDVectorList *list = &task.deflation;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(given.count + high->count, &list->vectors));
  PetscCall(PetscArraycpy(list->vectors, given.vectors, given.count));
  for (PetscInt j = 0; j < high->count; j++, list->count++) {
    PetscCall(MatCreateVecs(task.userA, &list->vectors[list->count], NULL));
    PetscCall(BJDBlockToUserVec(BJDColumns(high->vectors, j, j + 1), list->vectors[list->count]));
  }
  const PetscErrorCode error = BJDQueryAnswerOnChain(query, &task);
  while (list->count > given.count) PetscCall(VecDestroy(&list->vectors[--list->count]));
  PetscCall(PetscFree(list->vectors));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vectors of two solves are orthogonal only up to their residuals over their distance. */
static PetscErrorCode MeasureOverlap(const BJDQuery *query, const BJDResult *high,
                                     PetscReal *overlap)
{
  const BJDResult *low = &query->outcome.result;
  BJDBlock Bx;
  BJDDense gram;

  PetscFunctionBegin;
  *overlap = 0;
  PetscCall(BJDBlockCreate(high->vectors.space, 1, PETSC_FALSE, &Bx));
  for (PetscInt j = 0; j < low->count; j++) {
    PetscCall(
        BJDOperatorApply(BJDProblemRoot(query->resources.problem)->B, VectorOf(query, j), Bx));
    PetscCall(BJDBlockGram(BJDColumns(high->vectors, 0, high->count), Bx, &gram));
    for (PetscInt i = 0; i < high->count; i++)
      *overlap = fmax(*overlap, PetscAbsScalar(gram.data[i]));
  }
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- x - u c for the other end's vectors u. With c = u^H r / (mu - value) that is to first order
   the Rayleigh-Ritz step on both, and takes their shares out of the residual r of x. Once u has had
   that step, c is also the overlap u^H B x, which has smaller errors. */
static PetscErrorCode TakeOutShares(const BJDProblem *root, PetscInt first, PetscInt j,
                                    BJDResult *result)
{
  const PetscInt begin = j < first ? first : 0, end = j < first ? result->count : first;
  const BJDBlock x = BJDColumns(result->vectors, j, j + 1),
                 u = BJDColumns(result->vectors, begin, end);
  const BJDComplex value = result->pairs[j].value;
  BJDDense shares;
  BJDBlock Bx, r;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDOperatorApply(root->B, x, Bx));
  if (j < first)
    PetscCall(BJDTrueResiduals(root, x, Bx, &(BJDPair){.value = value / root->unit}, r));
  PetscCall(BJDBlockGram(u, j < first ? r : Bx, &shares));
  for (PetscInt i = 0; i < u.width && j < first; i++)
    shares.data[i] *= root->unit / creal(result->pairs[begin + i].value - value);
  PetscCall(BJDBlockSubtract(u, shares, x));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Remeasure(const BJDProblem *root, BJDResult *result)
{
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&root->context->arena, result->count, &pairs));
  PetscCall(BJDMeasureVectors(root, BJDColumns(result->vectors, 0, result->count), pairs));
  for (PetscInt j = 0; j < result->count; j++) {
    BJDEigenpair *pair = &result->pairs[j];
    const PetscReal residual = pairs[j].residual / root->A->scale;
    if (pair->residual > 0) pair->tested *= residual / pair->residual;
    pair->residual = residual;
    if (!pair->sharpened) pair->value = pairs[j].value * root->unit;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *all gathers the pairs, the high end first, and then changes places with the last result. */
static PetscErrorCode Gather(BJDQuery *query, BJDTask task, BJDSettings *settings, PetscInt count,
                             BJDResult *all)
{
  BJDOutcome *outcome = &query->outcome;
  const PetscInt low = count / 2, high = count - low;
  PetscReal overlap = 0;

  PetscFunctionBegin;
  settings->which = BJD_LARGEST_REAL;
  settings->nev = high;
  PetscCall(BJDQueryAnswerOnChain(query, &task));
  if (outcome->reason != BJD_CONVERGED_TOL && low) outcome->certificate.kind = BJD_CERTIFICATE_NONE;
  if (outcome->reason != BJD_CONVERGED_TOL || !low) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscBool cutsCluster = query->cutsCluster;
  const BJDCertificate certificate = outcome->certificate;
  PetscCall(PetscMalloc1(count, &all->pairs));
  PetscCall(BJDBlockCreate(task.A->space, count, PETSC_FALSE, &all->vectors));
  PetscCall(Collect(query, all));

  settings->which = BJD_SMALLEST_REAL;
  settings->nev = low;
  PetscCall(BJDQueryAnswerOnChain(query, &task));
  PetscBool meet = PETSC_FALSE;
  if (outcome->reason == BJD_CONVERGED_TOL) {
    const BJDEigenpair *upper = &all->pairs[high - 1], *lower = &outcome->result.pairs[low - 1];
    PetscCall(MeasureOverlap(query, all, &overlap));
    /* Where the ends meet in one value, the two solves may even have picked the same vector. */
    meet = creal(lower->value) > creal(upper->value) || overlap > sqrt(negligibleOverlap) ||
           BJDEigenpairsTie(upper, lower, settings);
  }
  if (meet) PetscCall(SolveBeside(query, task, all));
  PetscCall(Collect(query, all));

  const BJDProblem *root = BJDProblemRoot(query->resources.problem);
  for (PetscInt j = 0; j < all->count && !meet && overlap > negligibleOverlap; j++)
    PetscCall(TakeOutShares(root, high, j, all));
  if ((meet || overlap > negligibleOverlap) && !task.deflation.count)
    PetscCall(Remeasure(root, all));
  query->cutsCluster = query->cutsCluster || cutsCluster;
  outcome->certificate = BJDWeakerCertificate(certificate, outcome->certificate);
  const BJDResult lowEnd = outcome->result;
  outcome->result = *all;
  *all = lowEnd;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryBothEnds(BJDQuery *query, BJDTask task, BJDSettings *settings,
                                PetscInt count)
{
  BJDResult other = {0};

  PetscFunctionBegin;
  const PetscErrorCode error = Gather(query, task, settings, count, &other);
  PetscCall(BJDResultReset(&other));
  PetscCall(error);
  BJDResultSort(&query->outcome.result, BJDSignedValue, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}
