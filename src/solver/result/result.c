#include "solver/result/result.h"
#include "block/host_rows.h"
#include "block/lapack.h"

PetscErrorCode BJDResultReset(BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(result->pairs));
  PetscCall(BJDBlockDestroy(&result->vectors));
  PetscCall(BJDBlockDestroy(&result->left));
  *result = (BJDResult){.improvable = -1};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Vectors that are no eigenvectors turn the problem into a constrained one. Its residual lacks the
   constraint forces, which lie in B times those vectors. */
static PetscErrorCode RemoveConstraintForces(const BJDFound *found, BJDBlock r,
                                             const PetscReal lengths[], const BJDPair pairs[],
                                             PetscBool *constrained)
{
  PetscReal norms[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(r, NULL, norms));
  for (PetscInt j = 0; j < r.width; j++)
    if (norms[j] > 1e3 * pairs[j].tolerance * lengths[j]) *constrained = PETSC_TRUE;
  PetscCall(BJDBlockProjectOut(BJDColumns(found->range, 0, found->deflated),
                               BJDColumns(found->dual, 0, found->deflated), r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tests up to a panel of eigenvectors. */
static PetscErrorCode TestColumns(const BJDProblem *problem, const BJDFound *found, BJDBlock x,
                                  BJDPair pairs[], BJDEigenpair out[], BJDResult *result)
{
  PetscReal lengths[BJD_MAX_WIDTH], norms[BJD_MAX_WIDTH], scaled[BJD_MAX_WIDTH],
      inherited[BJD_MAX_WIDTH];
  BJDBlock r, image = {0};

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &r));
  if (problem->B) PetscCall(BJDBlockCreateLike(x, &image));
  if (problem->B) PetscCall(BJDOperatorApply(problem->B, x, image));
  PetscCall(BJDTrueResiduals(problem, x, problem->B ? image : x, pairs, r));
  for (PetscInt j = 0; j < x.width; j++)
    inherited[j] = problem->hermitian && problem == result->link ? 0 : pairs[j].rounding;
  PetscCall(BJDMeasureColumns(problem, x, image, PETSC_FALSE, pairs, lengths));
  if (found->deflated && !result->undeflated)
    PetscCall(RemoveConstraintForces(found, r, lengths, pairs, &result->constrained));
  PetscCall(BJDBlockNorms(r, NULL, norms));
  for (PetscInt j = 0; j < x.width; j++)
    PetscCheck(!isnan(norms[j]), problem->context->comm, PETSC_ERR_FP, "The operator gave NaN");
  if (problem->hermitian && problem->mass.weights)
    PetscCall(BJDBlockNorms(r, problem->mass.weights, scaled));
  for (PetscInt j = 0; j < x.width; j++) {
    BJDPair *pair = &pairs[j];
    const PetscInt other = pair->part == 1 ? j + 1 : j - 1;
    pair->residual = hypot(norms[j], pair->part ? norms[other] : 0) / lengths[j];
    BJDInheritRounding(problem, inherited[j], pair);
    out[j] = (BJDEigenpair){.value = pair->value * problem->unit,
                            .residual = pair->residual / problem->A->scale,
                            .rounding = pair->rounding / problem->A->scale,
                            .normBx = pair->normBx / (problem->B ? problem->B->scale : 1),
                            .errorBound = -1,
                            .converged = BJDPairPasses(pair),
                            .column = x.first + j - (pair->part == 2),
                            .sign = pair->part == 2 ? -1 : pair->part,
                            .factor = problem->hermitian && problem->B ? sqrt(problem->B->scale)
                                                                       : 1 / lengths[j]};
    /* An eigenvalue lies within |r|_(B^-1) / |x|_B, plus the error in r itself. */
    const PetscReal noise = 0.1 * pair->rounding / pair->normBx;
    out[j].uncertainty = (BJDUncertainty(pair) + noise) * problem->unit;
    out[j].tested = BJDTestedResidual(problem, pair, &out[j].atRoundingLevel);
    if (problem->hermitian && !problem->B)
      out[j].errorBound = (pair->residual + noise) * problem->unit;
    else if (problem->hermitian && problem->mass.floor > 0)
      out[j].errorBound =
          ((problem->mass.weights ? scaled : norms)[j] / sqrt(problem->mass.floor) + noise) *
          problem->unit;
  }
  PetscCall(BJDBlockDestroy(&r));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tests all the vectors, and keeps the result->count that `order` names (NULL: the first ones). */
static PetscErrorCode TestAll(const BJDProblem *problem, const BJDFound *found, BJDBlock vectors,
                              BJDPair pairs[], const PetscInt order[], BJDResult *result)
{
  BJDEigenpair *all;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->context->arena, vectors.width, &all));
  result->constrained = PETSC_FALSE;
  for (PetscInt begin = 0, end; begin < vectors.width; begin = end) {
    end = BJDBlockRunEnd(vectors, begin, vectors.width);
    end += pairs[end - 1].part == 1;
    PetscCall(TestColumns(problem, found, BJDColumns(vectors, begin, end), pairs + begin,
                          all + begin, result));
  }
  PetscCall(PetscFree(result->pairs));
  PetscCall(PetscMalloc1(result->count, &result->pairs));
  result->converged = PETSC_TRUE;
  result->improvable = -1;
  result->shortfall = 0;
  for (PetscInt i = 0; i < result->count; i++) {
    const PetscInt j = order ? order[i] : i;
    const PetscInt column = found->deflated + (order ? j : 0);
    result->pairs[i] = all[j];
    if (all[j].converged) continue;
    result->shortfall = PetscMax(result->shortfall, pairs[j].residual / pairs[j].tolerance);
    result->converged = PETSC_FALSE;
    if (pairs[j].residual > pairs[j].rounding &&
        (result->improvable < 0 || column < result->improvable))
      result->improvable = column;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pair that was locked loosely leaves its error in the residuals of later ones. Rayleigh-Ritz
   over the found columns takes that out. */
static PetscErrorCode Decouple(BJDBasis *basis, const BJDGoal *goal)
{
  const BJDFound *found = &basis->found;
  BJDDense H, rotation;
  PetscReal *values;

  PetscFunctionBegin;
  PetscCall(BJDFoundProject(found, basis->problem->A, &H));
  PetscCall(BJDDenseEigenHermitian(basis->problem->context, H, PETSC_TRUE, &values, &rotation));
  PetscCall(BJDBasisRotateFound(basis, rotation));
  for (PetscInt j = 0; j < found->count; j++) {
    found->pairs[j].value = values[j];
    found->pairs[j].key = BJDGoalFoundKey(goal, values[j]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the vectors of right values that fail the test on the user's problem. */
static PetscErrorCode Recover(const BJDProblem *root, const BJDFound *found, BJDPairList list,
                              BJDResult *result)
{
  PetscFunctionBegin;
  if (!found->deflated && !root->eliminated.rows) {
    PetscCall(BJDSmoothVectors(root, list));
    PetscCall(TestAll(root, found, list.vectors, list.pairs, NULL, result));
  }
  for (int copies = 1; copies >= 0 && !result->converged; copies--) {
    PetscCall(BJDRecomputeVectors(root, copies, list));
    PetscCall(TestAll(root, found, list.vectors, list.pairs, NULL, result));
  }
  result->improvable = -1;
  if (!result->converged && result->shortfall > 100)
    result->rejection = found->deflated
                            ? "The deflated vectors are too far from eigenvectors for the new "
                              "eigenvectors to converge. Compute them with a smaller -bjd_tol."
                            : "The eigenvalues have converged, but not their eigenvectors, whose "
                              "entries differ too "
                              "widely in size. A factorization might mend them: allow more memory.";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SeparateCopies(const BJDProblem *problem, const BJDFound *found,
                                     BJDPairList list, BJDResult *result)
{
  PetscBool spread = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(BJDSeparateCopies(problem, list, &spread));
  for (PetscInt j = 0; j + 1 < result->count; j++)
    PetscCall(
        BJDSpreadCopies(problem, list.pairs + j, BJDColumns(list.vectors, j, j + 2), &spread));
  if (spread) PetscCall(TestAll(problem, found, list.vectors, list.pairs, NULL, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestGeneral(const BJDBasis *basis, const BJDGoal *goal, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  const BJDFound *found = &basis->found;
  PetscBool polished = PETSC_FALSE;
  BJDPairList list;

  PetscFunctionBegin;
  PetscCall(BJDFoundEigenvectors(found, problem, goal, &list));
  result->vectors = list.vectors;
  result->count = list.vectors.width;
  PetscCall(TestAll(problem, found, list.vectors, list.pairs, NULL, result));
  if (result->converged && !found->deflated) PetscCall(BJDPolishPairs(problem, list, &polished));
  if (polished) PetscCall(TestAll(problem, found, list.vectors, list.pairs, NULL, result));
  PetscCall(BJDArenaArray(&problem->context->arena, result->count, &result->schurPairs));
  PetscCall(PetscArraycpy(result->schurPairs, list.pairs, result->schurCount = result->count));
  if (result->converged && problem->units && !problem->map->similar)
    PetscCall(SeparateCopies(problem, found, list, result));
  if (!found->deflated) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscBool converged = result->converged;
  PetscCall(BJDFoundUndeflate(found, problem, &list, &result->undeflated));
  if (result->undeflated)
    PetscCall(TestAll(problem, found, list.vectors, list.pairs, NULL, result));
  /* No search mends the errors of the deflated vectors. */
  if (converged && !result->converged && !problem->parent)
    PetscCall(Recover(problem, found, list, result));

  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Values that lie within each other's residuals may be mixtures, which together are further from
   the true ones than each residual says. That matters where inexact products keep those large. */
static PetscBool MayBeMixed(const BJDProblem *problem, const BJDResult *result)
{
  if (problem->A->productError == 0 && !(problem->B && problem->B->productError > 0))
    return PETSC_FALSE;
  for (const BJDEigenpair *a = result->pairs; a < result->pairs + result->count; a++)
    for (const BJDEigenpair *b = result->pairs; b < a; b++)
      if ((a->atRoundingLevel || b->atRoundingLevel) &&
          cabs(a->value - b->value) < a->residual / a->normBx + b->residual / b->normBx)
        return PETSC_TRUE;
  return PETSC_FALSE;
}

static PetscErrorCode TestHermitian(BJDBasis *basis, const BJDGoal *goal, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  const BJDFound *found = &basis->found;
  PetscInt *order;

  PetscFunctionBegin;
  result->count = PetscMin(found->count, goal->count);
  for (PetscInt attempt = 0; attempt < 2; attempt++) {
    if (attempt && result->improvable < 0 && !MayBeMixed(problem, result)) break;
    if (attempt) PetscCall(Decouple(basis, goal));
    PetscCall(BJDFoundSort(found, &order));
    PetscCall(
        TestAll(problem, found, BJDFoundColumns(found, found->Q), found->pairs, order, result));
  }
  /* The test basis no longer matches the rotated columns one by one. */
  if (result->improvable >= 0 && basis->extraction.petrov) result->improvable = found->deflated;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The deflated columns of a Hermitian link as the root has them. */
static PetscErrorCode RestoreConstraints(const BJDBasis *basis, BJDFound *found)
{
  const BJDProblem *root = BJDProblemRoot(basis->problem);

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(root->space, found->deflated, PETSC_FALSE, &found->dual));
  PetscCall(BJDBlockCreate(root->space, found->deflated, PETSC_FALSE, &found->range));
  for (PetscInt j = 0; j < found->deflated; j++) {
    const BJDBlock q = BJDColumns(found->dual, j, j + 1), Bq = BJDColumns(found->range, j, j + 1);
    BJDComplex mass;
    PetscCall(BJDBlockCopy(BJDColumns(basis->found.Q, j, j + 1), q));
    PetscCall(BJDProblemLeave(basis->problem, q));
    PetscCall(root->B ? BJDOperatorApply(root->B, q, Bq) : BJDBlockCopy(q, Bq));
    PetscCall(BJDBlockDots(1, &q, Bq, &mass));
    PetscCall(BJDBlockScale(Bq, &(BJDComplex){1 / mass}, Bq));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sum of k terms may err by k eps / 2 of their moduli, and a shell's rows may be full. The bounds
   so far allow for as much as the usual random errors reach. */
static PetscErrorCode AllowForLongRows(const BJDProblem *problem, BJDResult *result)
{
  const BJDOperator *const ops[] = {problem->A, problem->B};
  double terms = 0;
  BJDHostRows a;

  PetscFunctionBegin;
  if (!problem->hermitian || problem->A->productError > 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 2 && ops[k]; k++) {
    if (!ops[k]->aij) terms = (double)problem->space->globalRows;
    if (!ops[k]->aij) break;
    PetscCall(BJDMatGetHostRows(ops[k]->aij, &a));
    for (PetscInt i = 0; i < a.rows; i++)
      terms = fmax(terms, (double)(BJDRowLength(a.parts, i) + BJDRowLength(a.parts + 1, i)));
  }
  PetscCall(BJDReduce(problem->context, &terms, 1, MPI_MAX));
  const PetscReal share = fmax(terms * DBL_EPSILON / 2 - 0.1 * roundingFactor, 0);
  for (BJDEigenpair *pair = result->pairs; pair < result->pairs + result->count; pair++)
    if (pair->errorBound >= 0 && !pair->sharpened)
      pair->errorBound += share * pair->rounding / roundingFactor / pair->normBx;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The result takes the list's vectors. */
static PetscErrorCode TestOnAncestor(const BJDBasis *basis, const BJDProblem *link,
                                     const BJDProblem *ancestor, BJDPairList *list,
                                     BJDResult *result)
{
  BJDFound found = basis->found;
  const PetscBool constraints = found.deflated && link->hermitian;

  PetscFunctionBegin;
  result->vectors = (BJDBlock){0};
  PetscCall(BJDProblemRestore(link, ancestor, list));
  result->vectors = list->vectors;
  result->count = list->vectors.width;
  if (constraints) PetscCall(RestoreConstraints(basis, &found));
  PetscCall(TestAll(ancestor, &found, list->vectors, list->pairs, NULL, result));
  if (constraints) PetscCall(BJDBlockDestroy(&found.dual));
  if (constraints) PetscCall(BJDBlockDestroy(&found.range));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a heavy row of B, digits of a value matter that the search could not see, as those of a zero.
 */
static PetscErrorCode FitValues(const BJDProblem *problem, const BJDFound *found,
                                BJDEigenpair tested[], BJDPairList list, BJDResult *result)
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < result->count; j++) {
    const BJDComplex former = list.pairs[j].value;
    if (result->pairs[j].converged || list.pairs[j].part) continue;
    /* A Rayleigh quotient is far better than its residual, but for its own rounding errors. */
    const PetscReal margin =
        problem->hermitian ? 0.1 * tested[j].rounding / tested[j].normBx : tested[j].uncertainty;
    PetscCall(BJDFitValue(problem, BJDColumns(list.vectors, j, j + 1), margin / problem->unit,
                          &list.pairs[j]));
    if (tested[j].errorBound >= 0)
      tested[j].errorBound += cabs(list.pairs[j].value - former) * problem->unit;
  }
  PetscCall(TestAll(problem, found, list.vectors, list.pairs, NULL, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the result back along the chain, and tests it on the user's problem. */
static PetscErrorCode TestOnRoot(const BJDBasis *basis, PetscBool mayImprove, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  const BJDBlock columns = result->vectors.panels ? result->vectors : basis->V;
  PetscBool converged = result->converged || problem->eliminated.suffice;
  PetscInt improvable = result->improvable;
  PetscBool inherits = PETSC_FALSE;
  BJDEigenpair *tested;
  BJDPairList list;

  PetscFunctionBegin;
  const BJDProblem *root = problem;
  do inherits = inherits || root->map->boundsHold;
  while ((root = root->parent)->parent);
  PetscCall(BJDArenaArray(&problem->context->arena, result->count, &tested));
  PetscCall(PetscArraycpy(tested, result->pairs, result->count));
  PetscCall(BJDArenaArray(&problem->context->arena, result->count, &list.pairs));
  PetscCall(BJDBlockCreate(problem->space, result->count, PETSC_FALSE, &list.vectors));
  for (PetscInt i = 0; i < result->count; i++) {
    const BJDEigenpair *pair = &result->pairs[i];
    const PetscInt column = pair->column + (pair->sign < 0);
    list.pairs[i] = (BJDPair){.value = pair->value / problem->unit,
                              .part = pair->sign < 0 ? 2 : pair->sign,
                              .residual = pair->residual * problem->A->scale,
                              .rounding = pair->rounding * problem->A->scale};
    PetscCall(
        BJDBlockCopy(BJDColumns(columns, column, column + 1), BJDColumns(list.vectors, i, i + 1)));
  }
  PetscCall(BJDBlockDestroy(&result->vectors));
  /* Beside heavy or eliminated rows the test would overlook what the similarity has done to the
   * others. */
  const BJDProblem *first = problem->map->similar ? problem->parent : root;
  PetscCall(TestOnAncestor(basis, problem, first, &list, result));
  if (converged && !result->converged && problem->units && !problem->eliminated.returned)
    PetscCall(FitValues(first, &basis->found, tested, list, result));
  const PetscBool recovers = converged && !result->converged && !root->hermitian &&
                             !result->rejection && !result->constrained &&
                             !(mayImprove && (result->shortfall < repairableShortfall ||
                                              (problem->units && !first->units)));
  if (recovers) PetscCall(Recover(first, &basis->found, list, result));
  /* Inverse iteration may have turned the vectors of a multiple value into one. */
  if (result->converged && (problem->map->similar || recovers))
    PetscCall(SeparateCopies(first, &basis->found, list, result));
  converged = converged && result->converged;
  if (improvable < 0) improvable = result->improvable;
  if (first != root) PetscCall(TestOnAncestor(basis, first, root, &list, result));
  result->converged = result->converged && converged;
  if (improvable >= 0) result->improvable = improvable;
  PetscCall(AllowForLongRows(root, result));
  for (PetscInt i = 0; i < result->count && !problem->eliminated.returned; i++) {
    if (!inherits && !tested[i].sharpened) continue;
    if (tested[i].errorBound >= 0 && root->hermitian)
      result->pairs[i].errorBound = tested[i].errorBound;
    result->pairs[i].sharpened = tested[i].sharpened;
    result->pairs[i].entryError = tested[i].entryError;
    result->pairs[i].uncertainty = tested[i].uncertainty;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the test on the link. A slice leaves it to the whole interval to reject a value. */
static PetscErrorCode Conclude(const BJDBasis *basis, const BJDSurroundings *around,
                               PetscBool rejects, PetscBool mayImprove, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  BJDDigits digits = {.largestZero = -1};

  PetscFunctionBegin;
  if (!problem->eliminated.suffice)
    PetscCall(BJDJudgeDigits(problem, around, result->vectors.panels ? result->vectors : basis->V,
                             result->count, result->pairs, &digits));
  PetscCall(AllowForLongRows(problem, result));
  if (result->converged && digits.lacking && digits.improvable >= 0) {
    result->converged = PETSC_FALSE;
    result->shortfall = digits.shortfall;
    result->slack = digits.slack;
    result->improvable =
        problem->hermitian && !basis->extraction.petrov ? digits.improvable : basis->found.deflated;
  } else if (result->converged && digits.lacking && rejects) {
    result->rejection =
        "A value has no digit by its error bound, and is no zero that stands clear of "
        "the next one: rounding errors drown it. Coarsen the mesh, or lower the "
        "largest entries.";
  }
  if (problem->parent) PetscCall(TestOnRoot(basis, mayImprove, result));
  for (BJDEigenpair *pair = result->pairs; pair < result->pairs + result->count; pair++)
    pair->zero = cabs(pair->value) <= digits.largestZero;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultCompute(BJDBasis *basis, const BJDGoal *goal, const BJDSurroundings *around,
                                PetscBool mayImprove, BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(BJDResultReset(result));
  result->link = basis->problem;
  if (!basis->found.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(basis->problem->hermitian ? TestHermitian(basis, goal, result)
                                      : TestGeneral(basis, goal, result));
  if (result->count < goal->count) result->converged = PETSC_FALSE;
  PetscCall(Conclude(basis, around, !BJDGoalIsRegion(goal), mayImprove, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultOfPairs(const BJDBasis *basis, const BJDSurroundings *around,
                                BJDBlock *vectors, BJDPair pairs[], PetscInt count,
                                const PetscInt order[], BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(BJDResultReset(result));
  result->link = basis->problem;
  result->count = count;
  result->vectors = *vectors;
  result->converged = PETSC_TRUE;
  *vectors = (BJDBlock){0};
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestAll(basis->problem, &basis->found, result->vectors, pairs, order, result));
  PetscCall(Conclude(basis, around, PETSC_TRUE, PETSC_FALSE, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultFindBlur(const BJDResult *result, const BJDProblem *problem, PetscInt count,
                                 const BJDPair all[], const PetscInt order[], PetscReal next,
                                 const char **cause)
{
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->context->arena, count, &pairs));
  for (PetscInt j = 0; j < count; j++) {
    pairs[j] = all[order[j]];
    if (count == result->count && !problem->eliminated.returned && result->pairs[j].sharpened)
      pairs[j].rounding = fmin(pairs[j].rounding,
                               10 * result->pairs[j].errorBound / problem->unit * pairs[j].normBx);
  }
  PetscCall(BJDFindBlurredValue(problem, count, pairs, next, cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultReject(BJDResult *result, const char *cause, BJDNotes *warnings)
{
  for (PetscInt i = 0; i < result->count; i++) result->pairs[i].converged = PETSC_FALSE;
  return BJDNote(warnings, "%s", cause);
}

/* By insertion, which keeps a conjugate pair together. */
void BJDResultSort(BJDResult *result, PetscReal (*key)(BJDComplex value, BJDComplex parameter),
                   BJDComplex parameter)
{
  BJDEigenpair *pairs = result->pairs;

  for (PetscInt i = 1, j; i < result->count; i++) {
    const BJDEigenpair pair = pairs[i];
    const PetscReal own = key(pair.value, parameter);
    for (j = i; j && own < key(pairs[j - 1].value, parameter); j--) pairs[j] = pairs[j - 1];
    pairs[j] = pair;
  }
}
