#include "solver/result.h"
#include "block/lapack.h"

PetscErrorCode BJDResultReset(BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(result->pairs));
  PetscCall(BJDBlockDestroy(&result->vectors));
  *result = (BJDResult){.improvable = -1};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* r <- A x - B x Lambda, where a conjugate pair a +- ib is the block [[a, b], [-b, a]]. */
static PetscErrorCode TrueResiduals(const BJDProblem *problem, BJDBlock x, BJDBlock Bx,
                                    const BJDPair pairs[], BJDBlock r)
{
  BJDComplex shifts[BJD_MAX_WIDTH];
  BJDDense Lambda;

  PetscFunctionBegin;
  if (problem->hermitian && !problem->B) {
    for (PetscInt j = 0; j < x.width; j++) shifts[j] = -pairs[j].value;
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = x, .y = r, .ofX = shifts}));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDDenseCreate(&problem->space->context->arena, x.width, x.width, &Lambda));
  for (PetscInt j = 0; j < x.width; j++) {
    BJD_AT(Lambda, j, j) = BJDScalarFromComplex(pairs[j].value);
    if (pairs[j].part)
      BJD_AT(Lambda, pairs[j].part == 1 ? j + 1 : j - 1, j) = -cimag(pairs[j].value);
  }
  PetscCall(BJDOperatorApply(problem->A, x, r));
  PetscCall(BJDBlockSubtract(Bx, Lambda, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Vectors that are no eigenvectors turn the problem into a constrained one. Its residual lacks the
   constraint forces, which lie in B times those vectors. */
static PetscErrorCode RemoveConstraintForces(BJDSearch *search, BJDBlock r,
                                             const PetscReal lengths[], const BJDPair pairs[],
                                             PetscBool *constrained)
{
  const PetscBool general = (PetscBool)(search->problem.B && !search->problem.hermitian);
  const BJDBlock dual = BJDColumns(general ? search->W : search->V, 0, search->deflated);
  PetscReal norms[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(r, NULL, norms));
  for (PetscInt j = 0; j < r.width; j++)
    if (norms[j] > 1e3 * pairs[j].tolerance * lengths[j]) *constrained = PETSC_TRUE;
  PetscCall(BJDBlockProjectOut(
      general ? dual : BJDColumns(BJDSearchMass(search), 0, search->deflated), dual, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tests up to a panel of eigenvectors. */
static PetscErrorCode TestColumns(BJDSearch *search, BJDBlock x, BJDPair pairs[],
                                  BJDEigenpair out[], PetscBool *constrained)
{
  const BJDProblem *problem = &search->problem;
  PetscReal lengths[BJD_MAX_WIDTH], norms[BJD_MAX_WIDTH], scaled[BJD_MAX_WIDTH],
      inherited[BJD_MAX_WIDTH];
  BJDBlock r, image = {0};

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &r));
  if (problem->B) PetscCall(BJDBlockCreateLike(x, &image));
  if (problem->B) PetscCall(BJDOperatorApply(problem->B, x, image));
  PetscCall(TrueResiduals(problem, x, problem->B ? image : x, pairs, r));
  for (PetscInt j = 0; j < x.width; j++) inherited[j] = problem->hermitian ? 0 : pairs[j].rounding;
  PetscCall(BJDMeasureColumns(problem, x, image, PETSC_FALSE, pairs, lengths));
  if (search->deflated) PetscCall(RemoveConstraintForces(search, r, lengths, pairs, constrained));
  PetscCall(BJDBlockNorms(r, NULL, norms));
  for (PetscInt j = 0; j < x.width; j++)
    PetscCheck(!isnan(norms[j]), search->space->context->comm, PETSC_ERR_FP,
               "The operator gave NaN");
  if (problem->hermitian && problem->massWeights)
    PetscCall(BJDBlockNorms(r, problem->massWeights, scaled));
  for (PetscInt j = 0; j < x.width; j++) {
    BJDPair *pair = &pairs[j];
    const PetscInt other = pair->part == 1 ? j + 1 : j - 1;
    if (inherited[j] > pair->rounding)
      BJDSetTolerance(problem, inherited[j] / BJD_ROUNDING_FACTOR, pair);
    pair->residual = hypot(norms[j], pair->part ? norms[other] : 0) / lengths[j];
    out[j] = (BJDEigenpair){.value = pair->value * problem->unit,
                            .residual = pair->residual / problem->A->scale,
                            .rounding = pair->rounding / problem->A->scale,
                            .errorBound = -1,
                            .converged = (PetscBool)(pair->residual <= pair->tolerance),
                            .column = x.first + j - (pair->part == 2),
                            .sign = pair->part == 2 ? -1 : pair->part,
                            .factor = problem->hermitian && problem->B ? sqrt(problem->B->scale)
                                                                       : 1 / lengths[j]};
    /* An eigenvalue lies within |r|_(B^-1) / |x|_B, plus the error in r itself. */
    const PetscReal noise = 0.1 * pair->rounding / pair->mass;
    if (problem->hermitian && !problem->B)
      out[j].errorBound = (pair->residual + noise) * problem->unit;
    else if (problem->hermitian && problem->massFloor > 0)
      out[j].errorBound =
          ((problem->massWeights ? scaled : norms)[j] / sqrt(problem->massFloor) + noise) *
          problem->unit;
  }
  PetscCall(BJDBlockDestroy(&r));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tests all the vectors, and keeps the result->count that `order` names (NULL: the first ones). */
static PetscErrorCode TestAll(BJDSearch *search, BJDBlock vectors, BJDPair pairs[],
                              const PetscInt order[], BJDResult *result)
{
  PetscBool constrained = PETSC_FALSE;
  BJDEigenpair *all;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&search->space->context->arena, vectors.width, &all));
  for (PetscInt begin = 0, end; begin < vectors.width; begin = end) {
    end = BJDBlockRunEnd(vectors, begin, vectors.width);
    end += pairs[end - 1].part == 1;
    PetscCall(TestColumns(search, BJDColumns(vectors, begin, end), pairs + begin, all + begin,
                          &constrained));
  }
  PetscCall(PetscFree(result->pairs));
  PetscCall(PetscMalloc1(result->count, &result->pairs));
  result->converged = (PetscBool)(result->count >= search->problem.nev);
  result->improvable = -1;
  result->constrained = constrained;
  for (PetscInt i = 0; i < result->count; i++) {
    const PetscInt j = order ? order[i] - vectors.first : i;
    const PetscInt column = order ? order[i] : search->deflated;
    result->pairs[i] = all[j];
    if (all[j].converged) continue;
    result->converged = PETSC_FALSE;
    if (pairs[j].residual > pairs[j].rounding &&
        (result->improvable < 0 || column < result->improvable))
      result->improvable = column;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pair that was locked loosely leaves its error in the residuals of later ones. Rayleigh-Ritz
   over the locked columns takes that out. */
static PetscErrorCode Decouple(BJDSearch *search)
{
  const BJDBlock Q = BJDColumns(search->V, search->deflated, search->locked);
  BJDDense H, rotation;
  PetscReal *values;

  PetscFunctionBegin;
  PetscCall(BJDProjectLocked(search, Q, &H));
  PetscCall(BJDDenseEigenHermitian(search->space->context, H, PETSC_TRUE, &values, &rotation));
  PetscCall(BJDBlockCombine(Q, rotation, Q));
  if (search->problem.B) {
    const BJDBlock BQ = BJDColumns(search->BV, search->deflated, search->locked);
    PetscCall(BJDBlockCombine(BQ, rotation, BQ));
  }
  PetscCall(BJDProjectorReset(&search->method.projector));
  for (PetscInt j = 0; j < Q.width; j++) {
    search->pairs[Q.first + j].value = values[j];
    search->pairs[Q.first + j].rank = BJDProblemFinalRank(&search->problem, values[j]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FromLockedColumns(BJDSearch *search, BJDResult *result)
{
  const BJDBlock Q = BJDColumns(search->V, search->deflated, search->locked);
  PetscInt *order;
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDResultReset(result));
  if (!Q.width) PetscFunctionReturn(PETSC_SUCCESS);
  if (!search->problem.hermitian) {
    PetscCall(BJDEigenvectorsFromSchur(search, &pairs, &result->vectors));
    result->count = result->vectors.width;
    PetscCall(TestAll(search, result->vectors, pairs, NULL, result));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  result->count = PetscMin(Q.width, search->problem.nev);
  for (PetscInt attempt = 0; attempt < 2 && (!attempt || result->improvable >= 0); attempt++) {
    if (attempt) PetscCall(Decouple(search));
    PetscCall(BJDSearchOrderLocked(search, &order));
    PetscCall(TestAll(search, Q, search->pairs + Q.first, order, result));
  }
  /* The test basis no longer matches the rotated columns one by one. */
  if (result->improvable >= 0 && search->petrov) result->improvable = search->deflated;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPenaltyVector(const BJDPenaltyPair *pair, BJDBlock x)
{
  PetscScalar *column;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&x.space->context->arena, x.space->rows, &column));
  if (pair->row >= 0) column[pair->row] = pair->entry;
  PetscCall(BJDBlockFromHost(column, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives x the tiny entries that make its residual vanish on the penalty rows. */
static PetscErrorCode SatisfyPenaltyRows(const BJDProblem *problem, const BJDPair pairs[],
                                         BJDBlock x)
{
  BJDBlock r, Bx;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDOperatorApply(problem->whole->B, x, Bx));
  PetscCall(TrueResiduals(problem->whole, x, Bx, pairs, r));
  PetscCall(BJDBlockMix(1, &(BJDBlockTerm){r, NULL}, problem->penalties.response, r, NULL));
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {r, NULL}}, NULL, x, NULL));
  PetscCall(BJDBlockDestroy(&r));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns the result of the copy without penalties into one of the user's problem. */
static PetscErrorCode RestorePenalties(BJDSearch *search, BJDResult *result)
{
  const BJDProblem *problem = &search->problem, *whole = problem->whole;
  const BJDPenalties *penalties = &problem->penalties;
  const BJDBlock found = result->vectors.panels ? result->vectors : search->V;
  const BJDComplex factor = problem->B ? sqrt(problem->B->scale / whole->B->scale) : 1;
  const PetscInt count = penalties->suffice ? 0 : result->count, improvable = result->improvable;
  BJDSearch onWhole = *search;
  BJDBlock vectors;
  BJDPair *pairs;

  PetscFunctionBegin;
  result->count = count + penalties->returned;
  PetscCall(BJDArenaArray(&search->space->context->arena, result->count, &pairs));
  PetscCall(BJDBlockCreate(search->space, result->count, PETSC_FALSE, &vectors));
  for (PetscInt i = 0; i < penalties->returned; i++) {
    const PetscInt j = i < penalties->leading ? i : i + count;
    pairs[j].value = penalties->pairs[i].value;
    PetscCall(SetPenaltyVector(&penalties->pairs[i], BJDColumns(vectors, j, j + 1)));
  }
  for (PetscInt i = 0, j = penalties->leading; i < count; i++, j++) {
    const BJDEigenpair *pair = &result->pairs[i];
    const PetscInt column = pair->column + (pair->sign < 0), first = j - (pair->sign < 0);
    pairs[j] = (BJDPair){.value = pair->value / whole->unit,
                         .part = pair->sign < 0 ? 2 : pair->sign,
                         .rounding = pair->rounding * whole->A->scale};
    PetscCall(BJDBlockScale(BJDColumns(found, column, column + 1), &factor,
                            BJDColumns(vectors, j, j + 1)));
    if (pair->sign <= 0)
      PetscCall(SatisfyPenaltyRows(problem, pairs + first, BJDColumns(vectors, first, j + 1)));
  }
  PetscCall(BJDBlockDestroy(&result->vectors));
  result->vectors = vectors;
  const PetscBool converged = (PetscBool)(result->converged || penalties->suffice);
  onWhole.problem = *whole;
  PetscCall(TestAll(&onWhole, vectors, pairs, NULL, result));
  result->converged = (PetscBool)(result->converged && converged);
  result->improvable = improvable;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultCompute(BJDSearch *search, BJDResult *result)
{
  PetscFunctionBegin;
  PetscCall(FromLockedColumns(search, result));
  if (search->problem.whole && result->count) PetscCall(RestorePenalties(search, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
