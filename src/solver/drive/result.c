#include "solver/drive/result.h"
#include "block/lapack.h"

PetscErrorCode BJDResultReset(BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(result->pairs));
  PetscCall(BJDBlockDestroy(&result->vectors));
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
  for (PetscInt j = 0; j < x.width; j++) inherited[j] = problem->hermitian ? 0 : pairs[j].rounding;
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
    if (inherited[j] > pair->rounding)
      BJDSetTolerance(problem, inherited[j] / roundingFactor, pair);
    pair->residual = hypot(norms[j], pair->part ? norms[other] : 0) / lengths[j];
    out[j] = (BJDEigenpair){.value = pair->value * problem->unit,
                            .residual = pair->residual / problem->A->scale,
                            .rounding = pair->rounding / problem->A->scale,
                            .errorBound = -1,
                            .converged = BJDPairPasses(pair),
                            .column = x.first + j - (pair->part == 2),
                            .sign = pair->part == 2 ? -1 : pair->part,
                            .factor = problem->hermitian && problem->B ? sqrt(problem->B->scale)
                                                                       : 1 / lengths[j]};
    /* An eigenvalue lies within |r|_(B^-1) / |x|_B, plus the error in r itself. */
    const PetscReal noise = 0.1 * pair->rounding / pair->mass;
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
  for (int copies = 1; copies >= 0 && !result->converged; copies--) {
    PetscCall(BJDRecomputeVectors(root, copies, list));
    PetscCall(TestAll(root, found, list.vectors, list.pairs, NULL, result));
  }
  result->improvable = -1;
  if (!result->converged && result->shortfall > 100)
    result->doubt = found->deflated
                        ? "The deflated vectors are too far from eigenvectors for the new "
                          "eigenvectors to converge. Compute them with a smaller -bjd_tol."
                        : "The eigenvalues have converged, but not their eigenvectors, whose "
                          "entries differ too "
                          "widely in size. A factorization might mend them: allow more memory.";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestGeneral(const BJDBasis *basis, const BJDGoal *goal, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  const BJDFound *found = &basis->found;
  BJDPairList list;

  PetscFunctionBegin;
  PetscCall(BJDFoundEigenvectors(found, problem, goal, &list));
  result->vectors = list.vectors;
  result->count = list.vectors.width;
  PetscCall(TestAll(problem, found, list.vectors, list.pairs, NULL, result));
  PetscCall(BJDArenaArray(&problem->context->arena, result->count, &result->schurPairs));
  PetscCall(PetscArraycpy(result->schurPairs, list.pairs, result->schurCount = result->count));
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

static PetscErrorCode TestHermitian(BJDBasis *basis, const BJDGoal *goal, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  const BJDFound *found = &basis->found;
  PetscInt *order;

  PetscFunctionBegin;
  result->count = PetscMin(found->count, goal->count);
  for (PetscInt attempt = 0; attempt < 2 && (!attempt || result->improvable >= 0); attempt++) {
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

/* Takes the result back along the chain, and tests it on the user's problem. */
static PetscErrorCode TestOnRoot(const BJDBasis *basis, PetscBool mayImprove, BJDResult *result)
{
  const BJDProblem *problem = basis->problem;
  const BJDBlock columns = result->vectors.panels ? result->vectors : basis->V;
  const PetscBool converged = result->converged || problem->aside.suffice;
  const PetscInt improvable = result->improvable;
  PetscInt lent = 0;
  PetscReal *bounds;
  BJDPairList list;

  PetscFunctionBegin;
  for (const BJDProblem *link = problem; link->parent; link = link->parent)
    if (link->map->lendsBounds && !problem->aside.returned) lent = result->count;
  PetscCall(BJDArenaArray(&problem->context->arena, result->count, &bounds));
  PetscCall(BJDArenaArray(&problem->context->arena, result->count, &list.pairs));
  PetscCall(BJDBlockCreate(problem->space, result->count, PETSC_FALSE, &list.vectors));
  for (PetscInt i = 0; i < result->count; i++) {
    const BJDEigenpair *pair = &result->pairs[i];
    const PetscInt column = pair->column + (pair->sign < 0);
    bounds[i] = pair->errorBound;
    list.pairs[i] = (BJDPair){.value = pair->value / problem->unit,
                              .part = pair->sign < 0 ? 2 : pair->sign,
                              .rounding = pair->rounding * problem->A->scale};
    PetscCall(
        BJDBlockCopy(BJDColumns(columns, column, column + 1), BJDColumns(list.vectors, i, i + 1)));
  }
  PetscCall(BJDBlockDestroy(&result->vectors));
  PetscCall(BJDProblemRestore(problem, &list));
  result->vectors = list.vectors;
  result->count = list.vectors.width;
  const BJDProblem *root = BJDProblemRoot(problem);
  BJDFound found = basis->found;
  const PetscBool constraints = found.deflated && problem->hermitian;
  if (constraints) PetscCall(RestoreConstraints(basis, &found));
  PetscCall(TestAll(root, &found, list.vectors, list.pairs, NULL, result));
  if (constraints) PetscCall(BJDBlockDestroy(&found.dual));
  if (constraints) PetscCall(BJDBlockDestroy(&found.range));
  if (converged && !result->converged && !root->hermitian && !result->doubt &&
      !result->constrained && !(mayImprove && result->shortfall < repairableShortfall))
    PetscCall(Recover(root, &basis->found, list, result));
  PetscBool spread = PETSC_FALSE;
  if (result->converged && problem->map->similar) PetscCall(BJDSeparateCopies(root, list, &spread));
  for (PetscInt j = 0; j + 1 < result->count && result->converged && problem->map->similar; j++)
    PetscCall(BJDSpreadCopies(root, list.pairs + j, BJDColumns(list.vectors, j, j + 2), &spread));
  if (spread) PetscCall(TestAll(root, &basis->found, list.vectors, list.pairs, NULL, result));
  result->converged = result->converged && converged;
  if (improvable >= 0) result->improvable = improvable;
  for (PetscInt i = 0; i < lent; i++)
    if (bounds[i] >= 0) result->pairs[i].errorBound = bounds[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultCompute(BJDBasis *basis, const BJDGoal *goal, PetscBool mayImprove,
                                BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(BJDResultReset(result));
  if (!basis->found.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(basis->problem->hermitian ? TestHermitian(basis, goal, result)
                                      : TestGeneral(basis, goal, result));
  if (result->count < goal->count) result->converged = PETSC_FALSE;
  if (basis->problem->parent) PetscCall(TestOnRoot(basis, mayImprove, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultOfPairs(const BJDBasis *basis, BJDBlock *vectors, BJDPair pairs[],
                                PetscInt count, const PetscInt order[], BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(BJDResultReset(result));
  result->count = count;
  result->vectors = *vectors;
  result->converged = PETSC_TRUE;
  *vectors = (BJDBlock){0};
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestAll(basis->problem, &basis->found, result->vectors, pairs, order, result));
  if (basis->problem->parent) PetscCall(TestOnRoot(basis, PETSC_FALSE, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
