/* Left eigenvectors are those of the adjoint problem, on the adjoint of the same factor where one
   has served a target. That solve needs no check of its own: Y^H B X = I with small residuals shows
   that it has found the same values. */
#include "block/adjoint.h"
#include "block/lapack.h"
#include "solver/query/query.h"

/* derived: beyond it a residual that is allowed would let the vector of another value pass */
static const double mostCondition = 1e8;
enum { MOST_TIED = 512 }; /* limit: the values that are searched for those of a tie */

typedef struct {
  BJDQuery *query;
  const BJDTask *task;
  BJDOperator *ops[3]; /* the adjoints of A, B and an inverse */
  BJDShifted shifted;
  BJDQuery adjoint;
  BJDBlock BX;
  BJDVectorList starts;
} Left;

static PetscErrorCode Ignore(void *caller)
{
  (void)caller;
  return PETSC_SUCCESS;
}

/* Column i is the vector of pair i, or for a conjugate pair its real and imaginary parts. */
static PetscErrorCode CopyVectors(const BJDQuery *query, BJDBlock *X)
{
  const BJDResult *result = &query->outcome.result;
  const BJDBlock vectors = BJDQueryVectors(query);

  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(X));
  PetscCall(BJDBlockCreate(vectors.space, result->count, PETSC_FALSE, X));
  for (PetscInt i = 0; i < result->count; i++) {
    const BJDEigenpair *pair = &result->pairs[i];
    const PetscInt column = pair->column + (pair->sign < 0);
    PetscCall(BJDBlockScale(BJDColumns(vectors, column, column + 1), &(BJDComplex){pair->factor},
                            BJDColumns(*X, i, i + 1)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y <- B x, unscaled, for one column. */
static PetscErrorCode TimesMass(BJDOperator *B, BJDBlock x, BJDBlock y)
{
  return B ? BJDOperatorStep(B,
                             &(BJDStep){.x = x, .y = y, .ofProduct = &(BJDComplex){1 / B->scale}})
           : BJDBlockCopy(x, y);
}

/* B x has a share of 1 in its left vector, so these also start the search. */
static PetscErrorCode TakeRightVectors(Left *l)
{
  BJDBlock X = {0};

  PetscFunctionBegin;
  PetscCall(CopyVectors(l->query, &X));
  PetscCall(BJDBlockDestroy(&l->BX));
  PetscCall(BJDBlockCreateLike(X, &l->BX));
  for (PetscInt j = 0; j < X.width; j++)
    PetscCall(TimesMass(l->task->B, BJDColumns(X, j, j + 1), BJDColumns(l->BX, j, j + 1)));
  PetscCall(BJDBlockDestroy(&X));
  PetscCall(BJDStartsFromBlock(l->task->userA, PETSC_FALSE, l->BX, &l->starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAdjoint(Left *l, PetscInt count, PetscBool first)
{
  const BJDTask *given = l->task;
  BJDSettings settings = *given->settings;
  BJDTask task = *given;

  PetscFunctionBegin;
  PetscCall(BJDQueryReset(&l->adjoint));
  PetscCall(BJDOperatorDestroy(&l->ops[2]));
  settings.problem = BJD_PROBLEM_GENERAL;
  settings.which = l->query->resources.problem->asked;
  settings.nev = count;
  settings.checkpoint = NULL;
  settings.preconditionerMat = NULL;
  settings.verify = PETSC_FALSE;
  if (first) settings.check = BJD_CHECK_NONE;
  else settings.conv = BJD_CONV_REL, settings.tol = DBL_EPSILON;
  if (settings.pcType && !strcmp(settings.pcType, PCSHELL)) settings.pcType = NULL;
  if (settings.inverse)
    PetscCall(BJDOperatorCreateAdjoint(settings.inverse, PETSC_FALSE, &l->ops[2]));
  else if (first)
    PetscCall(BJDSolverLendAdjointInverse(l->query->solver, &settings.target, &l->ops[2]));
  if (l->ops[2] && !settings.inverse)
    settings.which = BJD_TARGET_MAGNITUDE, settings.byFrequency = PETSC_FALSE;
  if (l->ops[2]) BJDSettingsUseInverse(&settings, l->ops[2]);
  settings.target = PetscConj(settings.target);
  task.settings = &settings;
  task.A = l->ops[0], task.B = l->ops[1];
  task.shifted = &l->shifted;
  task.initial = l->starts;
  task.callbacks.monitor = Ignore;
  PetscCall(BJDShiftedBegin(&l->shifted, task.A->space, settings.maxGigabytes));
  PetscCall(BJDQueryAnswerOnChain(&l->adjoint, &task));
  l->query->products += BJDQueryProducts(&l->adjoint);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsConjugate(const BJDEigenpair *own, BJDComplex value)
{
  return cabs(conj(own->value) - value) <= noDigits * cabs(value) + own->uncertainty;
}

/* With G = Y^H B X = Q R, the columns of Y Q (G^H Q)^-1 are the shortest that are biorthogonal to
   X. The rows of G are as small as the values are ill-conditioned, so they are scaled first. */
static PetscErrorCode Biorthogonalize(Left *l, BJDBlock Y, BJDBlock left)
{
  BJDContext *context = Y.space->context;
  BJDDense G, Q, square, inverse, C;
  PetscReal *sizes;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(Y, l->BX, &G));
  PetscCall(BJDArenaArray(&context->arena, G.rows, &sizes));
  for (PetscInt i = 0; i < G.rows; i++) {
    const BJDEigenpair *own = &l->adjoint.outcome.result.pairs[i];
    /* The row of a value that is not wanted holds only errors. */
    for (PetscInt j = 0; j < G.columns; j++) {
      if (IsConjugate(own, l->query->outcome.result.pairs[j].value) || G.rows == G.columns)
        sizes[i] = fmax(sizes[i], PetscAbsScalar(BJD_AT(G, i, j)));
    }
    for (PetscInt j = 0; j < G.columns; j++) BJD_AT(G, i, j) /= sizes[i] > 0 ? sizes[i] : 1;
  }
  PetscCall(BJDDenseDuplicate(&context->arena, G, &Q));
  PetscCall(BJDDenseOrthonormalize(context, Q));
  PetscCall(BJDDenseMultiply(&context->arena, G, PETSC_TRUE, Q, &square));
  PetscCall(BJDDenseInvert(context, square, &inverse));
  PetscCall(BJDDenseMultiply(&context->arena, Q, PETSC_FALSE, inverse, &C));
  for (PetscInt j = 0; j < C.columns; j++) {
    PetscReal largest = 0;
    for (PetscInt i = 0; i < C.rows; i++) {
      BJD_AT(C, i, j) /=
          (sizes[i] > 0 ? sizes[i] : 1) * (l->query->outcome.result.pairs[j].sign ? 2 : 1);
      largest = fmax(largest, PetscAbsScalar(BJD_AT(C, i, j)));
    }
    /* A mere rounding error's share of a huge value's vector would spoil the residual. */
    for (PetscInt i = 0; i < C.rows; i++)
      if (PetscAbsScalar(BJD_AT(C, i, j)) <= roundingFactor * largest) BJD_AT(C, i, j) = 0;
  }
  PetscCall(BJDBlockCombine(Y, C, left));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the conditions. The errors of the right vectors pass into the left ones times those. */
static PetscErrorCode Test(Left *l, PetscBool *passes)
{
  const BJDProblem *root = BJDProblemRoot(l->adjoint.resources.problem);
  BJDResult *result = &l->query->outcome.result;
  PetscReal worst = 1;
  BJDPair *pairs;
  BJDBlock work;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&root->context->arena, result->count, &pairs));
  PetscCall(BJDBlockCreate(root->space, 4, PETSC_FALSE, &work));
  *passes = PETSC_TRUE;
  for (PetscInt j = 0, end; j < result->count; j = end) {
    PetscReal lengths[2], norms[2];
    end = j + 1 + (result->pairs[j].sign > 0);
    for (PetscInt k = j; k < end; k++)
      pairs[k] = (BJDPair){.value = conj(result->pairs[k].value) / root->unit,
                           .part = end > j + 1 ? k - j + 1 : 0};
    const BJDBlock y = BJDColumns(result->left, j, end), By = BJDColumns(work, 0, y.width);
    const BJDBlock r = BJDColumns(work, 2, 2 + y.width);
    PetscCall(BJDOperatorApply(root->B, y, By));
    PetscCall(BJDTrueResiduals(root, y, By, pairs + j, r));
    PetscCall(BJDMeasureColumns(root, y, By, PETSC_FALSE, pairs + j, lengths));
    PetscCall(BJDJointNorms(r, pairs + j, norms));
    for (PetscInt k = j; k < end; k++) {
      pairs[k].residual = norms[0] / lengths[0];
      result->pairs[k].condition = lengths[0];
      worst = fmax(worst, lengths[0] * result->pairs[k].normBx);
    }
  }
  PetscCall(BJDBlockDestroy(&work));
  const BJDSettings *s = l->task->settings;
  for (const BJDPair *pair = pairs; pair < pairs + result->count; pair++) {
    const PetscReal size = s->conv == BJD_CONV_REL   ? cabs(pair->value) * pair->normBx
                           : s->conv == BJD_CONV_ABS ? root->A->scale
                                                     : root->A->profile.norm;
    if (!(pair->residual <= fmax(s->tol * size, fmin(worst, mostCondition) * pair->rounding)))
      *passes = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(Left *l, PetscInt count, PetscBool first, PetscBool *passes)
{
  BJDResult *result = &l->query->outcome.result;
  BJDBlock Y = {0};

  PetscFunctionBegin;
  *passes = PETSC_FALSE;
  PetscCall(TakeRightVectors(l));
  PetscCall(SolveAdjoint(l, count, first));
  if (l->adjoint.outcome.result.count < result->count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CopyVectors(&l->adjoint, &Y));
  PetscCall(BJDBlockDestroy(&result->left));
  PetscCall(BJDBlockCreateLike(l->BX, &result->left));
  PetscCall(Biorthogonalize(l, Y, result->left));
  PetscCall(BJDBlockDestroy(&Y));
  PetscCall(Test(l, passes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To first order a residual moves its value by the condition times itself. A map has taken out what
   the units add to that, and its link is judged by the estimate. */
static PetscBool PinsValues(BJDQuery *query)
{
  BJDResult *result = &query->outcome.result;
  PetscBool pinned = PETSC_TRUE;
  PetscReal size = 0;

  for (PetscInt j = 0; j < result->count; j++) size = fmax(size, cabs(result->pairs[j].value));
  for (BJDEigenpair *pair = result->pairs;
       pair < result->pairs + result->count && !query->resources.problem->parent; pair++) {
    pair->uncertainty = pair->condition * fmax(pair->residual, 0.01 * pair->rounding);
    if (pair->condition * pair->normBx > sensitiveCondition &&
        pair->uncertainty > noDigits * fmax(cabs(pair->value), 0.1 * size))
      pinned = PETSC_FALSE;
  }
  return pinned;
}

/* Whether the adjoint's solve has converged, but has not come to each of the values. */
static PetscBool HasOtherValues(const Left *l)
{
  const BJDResult *wanted = &l->query->outcome.result, *own = &l->adjoint.outcome.result;

  for (PetscInt j = 0, i; j < wanted->count && l->adjoint.outcome.reason > 0; j++) {
    for (i = 0; i < own->count && !IsConjugate(&own->pairs[i], wanted->pairs[j].value);) i++;
    if (i == own->count) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/* The next tries take more and more values, in case the count cuts through a tie, and go down to
   the rounding level. The last takes the right vectors there too. */
static PetscErrorCode FindLeftVectors(Left *l)
{
  BJDQuery *query = l->query;
  BJDOutcome *outcome = &query->outcome;
  BJDSettings settings = *l->task->settings;
  BJDTask tight = *l->task;
  const PetscInt count = outcome->result.count;
  const PetscInt most = BJDQueryMostValues(query);
  PetscInt more = PetscMin(count + PetscMax(count / 2, NEIGHBOURS), most);
  PetscBool passes;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCreateAdjoint(l->task->A, PETSC_FALSE, &l->ops[0]));
  if (l->task->B) PetscCall(BJDOperatorCreateAdjoint(l->task->B, PETSC_FALSE, &l->ops[1]));
  PetscCall(Try(l, count, PETSC_TRUE, &passes));
  if (!passes && !BJDStoppedEarly(l->adjoint.outcome.reason))
    PetscCall(Try(l, more, PETSC_FALSE, &passes));
  while (!passes && HasOtherValues(l) && more < PetscMin(most, MOST_TIED))
    PetscCall(Try(l, more = PetscMin(4 * more, most), PETSC_FALSE, &passes));
  if (!passes && !BJDStoppedEarly(l->adjoint.outcome.reason)) {
    settings.conv = BJD_CONV_REL, settings.tol = DBL_EPSILON, settings.checkpoint = NULL;
    tight.settings = &settings;
    PetscCall(BJDQueryAnswerOnChain(query, &tight));
    if (outcome->reason > 0) PetscCall(Try(l, more, PETSC_FALSE, &passes));
  }
  if (outcome->reason < 0 || (passes && PinsValues(query))) PetscFunctionReturn(PETSC_SUCCESS);
  outcome->certificate.kind = BJD_CERTIFICATE_NONE;
  outcome->reason = BJDStoppedEarly(l->adjoint.outcome.reason) ? l->adjoint.outcome.reason
                                                               : BJD_DIVERGED_ACCURACY;
  if (!BJDStoppedEarly(l->adjoint.outcome.reason))
    PetscCall(BJDResultReject(
        &outcome->result,
        passes ? "The conditions are so large that errors as small as these "
                 "residuals move the eigenvalues far."
               : "No left vectors are biorthogonal to these right ones, as "
                 "happens where a value is defective, or the order ties it with hundreds.",
        &query->resources.warnings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its left vectors are the right ones, with x^H B x = 1. */
static PetscErrorCode CopyHermitian(BJDQuery *query)
{
  BJDResult *result = &query->outcome.result;
  PetscReal length;

  PetscFunctionBegin;
  PetscCall(CopyVectors(query, &result->left));
  for (PetscInt j = 0; j < result->count; j++) {
    PetscCall(BJDBlockNorms(BJDColumns(result->left, j, j + 1), NULL, &length));
    result->pairs[j].condition = length * length;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryLeftVectors(BJDQuery *query, const BJDTask *task)
{
  Left l = {.query = query, .task = task};

  PetscFunctionBegin;
  if (!query->outcome.result.count) PetscFunctionReturn(PETSC_SUCCESS);
  if (BJDProblemRoot(query->resources.problem)->hermitian)
    PetscFunctionReturn(CopyHermitian(query));
  PetscCheck(!task->deflation.count, task->A->space->context->comm, PETSC_ERR_ARG_INCOMP,
             "Left vectors of a non-Hermitian problem take no deflated vectors");
  if (query->outcome.reason < 0) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscErrorCode error = FindLeftVectors(&l);
  PetscCall(BJDQueryReset(&l.adjoint));
  PetscCall(BJDShiftedReset(&l.shifted));
  for (int k = 0; k < 3; k++) PetscCall(BJDOperatorDestroy(&l.ops[k]));
  PetscCall(BJDBlockDestroy(&l.BX));
  PetscCall(VecDestroyVecs(l.starts.count, &l.starts.vectors));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
