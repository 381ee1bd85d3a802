/* A dense matrix stays an array where products or one factorization by LAPACK answer the question.
   All else takes the maps and the counts of a sparse matrix, and so does a solve that fails or
   crawls without them. */
#include "precond/dense_inverse.h"
#include "solver/api/bjdimpl.h"

enum { LEAST_ARRAY_SIDE = 2 * WHOLE_SPACE_ROWS }; /* trial */
enum { PASSES_TO_ASSEMBLE = 100 };    /* nominal: a copy, its surveys and its analysis */
static const double sparseCopies = 4; /* derived: that copy and its factor, in arrays */

PetscErrorCode BJDMayKeepArray(BJD bjd, PetscBool *may)
{
  const BJDSettings *s = &bjd->settings;
  PCType type = NULL;
  PetscInt rows, columns;
  BJDArray array;

  PetscFunctionBegin;
  if (s->pc) PetscCall(PCGetType(s->pc, &type));
  PetscCall(BJDMatGetArray(bjd->A, &array));
  PetscCall(MatGetSize(bjd->A, &rows, &columns));
  *may = array.values && PetscMax(rows, columns) >= LEAST_ARRAY_SIDE && !bjd->B && !bjd->C &&
         s->device <= BJD_DEVICE_CPU && !s->hasInterval && !s->densityBins && !s->verify &&
         s->which < BJD_BOTH_ENDS && !s->byFrequency && !s->checkpoint && !type &&
         !s->preconditionerMat && !s->method && !s->inner && !s->precision && !s->storage.format &&
         s->arrange.partition <= BJD_PARTITION_NONE && s->arrange.reorder <= BJD_REORDER_NONE &&
         !s->arrange.weightCount;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsNearTarget(const BJDSettings *s)
{
  return s->which == BJD_TARGET_MAGNITUDE || s->which == BJD_SMALLEST_MAGNITUDE ||
         (s->which == BJD_WHICH_AUTO && s->hasTarget);
}

/* One norm must stand for all rows. A nearly Hermitian matrix is judged by its entries, and only
   they bound the real parts of a general one. */
static PetscErrorCode SuitsQuestion(BJDOperator *A, const BJDSettings *s, PetscBool *suits)
{
  const PetscBool outer = s->which == BJD_LARGEST_MAGNITUDE || s->which == BJD_LARGEST_REAL;

  PetscFunctionBegin;
  A->allowedSkew = A->array.single && s->conv != BJD_CONV_ABS ? fmin(s->tol, printedAsymmetry) : 0;
  A->surveyed = PETSC_FALSE;
  PetscCall(BJDOperatorSurvey(A));
  const BJDProfile *p = &A->profile;
  const PetscBool hermitian = p->hermitian && s->problem != BJD_PROBLEM_GENERAL;
  *suits = p->norm <= (outer && hermitian ? unevenUnits : gradedRatio) * p->smallestSum &&
           !p->hasEmptyRows && (hermitian || s->problem != BJD_PROBLEM_HERMITIAN) &&
           (IsNearTarget(s) ? s->inverse || (A->space->context->ranks == 1 && !s->leftVectors)
                            : hermitian || s->which == BJD_LARGEST_MAGNITUDE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryArray(BJD bjd, BJDTask task, PetscBool *answered)
{
  BJDOperator *A = task.A;
  BJDSettings settings = *task.settings;
  const double bytes = A->nonzeros * sizeof(PetscScalar) / bjd->context->ranks;

  PetscFunctionBegin;
  if (IsNearTarget(&settings) && !settings.inverse) {
    if (bytes > task.shifted->budget.host) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(BJDPhaseBegin(bjd->context, BJD_PHASE_PRECONDITIONER));
    const PetscScalar target = settings.which == BJD_SMALLEST_MAGNITUDE ? 0 : settings.target;
    const PetscBool real = A->profile.hermitian && settings.problem != BJD_PROBLEM_GENERAL;
    PetscCall(BJDDenseInverseCreate(A, real ? PetscRealPart(target) : target, &bjd->inverse));
    PetscCall(BJDPhaseEnd(bjd->context));
    if (!bjd->inverse) PetscFunctionReturn(PETSC_SUCCESS);
    BJDSettingsUseInverse(&settings, bjd->inverse);
  }
  if (sparseCopies * bytes < task.shifted->budget.host && !settings.leftVectors)
    bjd->workLimit = bjd->context->account.work + negligibleSeconds +
                     forecastMargin * BJDDenseFactorSeconds(A) +
                     (double)(PASSES_TO_ASSEMBLE + settings.nev) *
                         BJDOperatorSeconds(A, BJD_PANEL_WIDTH / BJD_PARTS, PETSC_FALSE);
  task.settings = &settings;
  PetscCall(BJDQueryAnswer(&bjd->query, &task));
  *answered = bjd->query.outcome.reason >= BJD_DIVERGED_INTERRUPTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolveArray(BJD bjd, const BJDTask *task)
{
  PetscBool suits = PETSC_FALSE, answered = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(SuitsQuestion(task->A, task->settings, &suits));
  const PetscErrorCode error = suits ? TryArray(bjd, *task, &answered) : PETSC_SUCCESS;
  bjd->workLimit = 0;
  PetscCall(error);
  if (answered) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDQueryRetire(&bjd->query));
  if (!task->settings->inverse) PetscCall(BJDOperatorDestroy(&bjd->inverse));
  PetscCall(BJDOperatorAssemble(task->A));
  PetscCall(BJDQueryAnswer(&bjd->query, task));
  PetscFunctionReturn(PETSC_SUCCESS);
}
