/* Both ends of a real spectrum: two solves, whose vectors are then made orthogonal. */
#include "solver/query/query.h"

static const double negligibleOverlap = 1e-11; /* trial: of the vectors of two solves */

static BJDBlock VectorOf(const BJDQuery *query, PetscInt i)
{
  const PetscInt column = query->outcome.result.pairs[i].column;
  return BJDColumns(BJDQueryVectors(query), column, column + 1);
}

/* Adds the last step's pairs to a result that has room for them. All get the length 1 in the
   present B, as a shell's scale may differ from one solve to the next. */
static PetscErrorCode Collect(const BJDQuery *query, BJDResult *all)
{
  const BJDOperator *B = BJDProblemRoot(query->resources.problem)->B;
  const PetscReal factor = B ? sqrt(B->scale) : 1;
  const PetscInt former = all->count;

  PetscFunctionBegin;
  all->count += query->outcome.result.count;
  for (PetscInt j = 0; j < all->count; j++) {
    const BJDBlock column = BJDColumns(all->vectors, j, j + 1);
    BJDEigenpair *pair = &all->pairs[j];
    if (j >= former) *pair = query->outcome.result.pairs[j - former];
    PetscCall(BJDBlockScale(j < former ? column : VectorOf(query, j - former),
                            &(BJDComplex){pair->factor / factor}, column));
    pair->column = j;
    pair->factor = factor;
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
   that step, c is also the overlap u^H B x, which has smaller errors. Values that tie take no such
   step. */
static PetscErrorCode TakeOutShares(const BJDProblem *root, const BJDSettings *settings,
                                    PetscInt first, PetscInt j, BJDResult *result)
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
  for (PetscInt i = 0; i < u.width && j < first; i++) {
    const BJDEigenpair *other = &result->pairs[begin + i];
    const PetscReal gap = creal(other->value - value) / root->unit;
    const PetscBool apart = !BJDEigenpairsTie(other, &result->pairs[j], settings) &&
                            PetscAbsScalar(shares.data[i]) < sqrt(negligibleOverlap) * fabs(gap);
    shares.data[i] = apart ? shares.data[i] / gap : 0;
  }
  PetscCall(BJDBlockSubtract(u, shares, x));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pair may have passed at a rounding level that it has inherited, which its tested residual
 * keeps. */
static PetscErrorCode TestAgain(const BJDProblem *root, BJDResult *result)
{
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&root->context->arena, result->count, &pairs));
  PetscCall(BJDMeasureVectors(root, BJDColumns(result->vectors, 0, result->count), pairs));
  for (PetscInt j = 0; j < result->count; j++) {
    BJDEigenpair *pair = &result->pairs[j];
    const PetscReal residual = pairs[j].residual / root->A->scale;
    if (pair->residual > 0) pair->tested *= residual / pair->residual;
    if (BJDPairPasses(&pairs[j]))
      pair->tested = BJDTestedResidual(root, &pairs[j], &pair->atRoundingLevel);
    else if (pair->tested > root->tol || pair->residual == 0)
      result->converged = pair->converged = PETSC_FALSE;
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
  const PetscBool mends = meet || overlap > negligibleOverlap;
  all->converged = outcome->result.converged;
  for (PetscInt j = 0; j < all->count && mends && outcome->reason > 0; j++)
    PetscCall(TakeOutShares(root, settings, high, j, all));
  if (mends && !task.deflation.count) PetscCall(TestAgain(root, all));
  if (!all->converged && outcome->reason > 0) outcome->reason = BJD_DIVERGED_ROUNDING;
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
