/* The factor of a solve, lent to the adjoint problem. */
#include "solver/solve/state.h"

typedef struct {
  BJDSolver *solver;
  double *weights[2]; /* L and R, or NULL */
} Adjoint;

/* The factor is of s L (A - shift B) R, so the inverse of (A - shift B)^H is s L F^-H R. */
static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  const Adjoint *own = data;
  BJDPreconditioning *pc = &own->solver->pc;
  BJDComplex scales[BJD_PANEL_WIDTH];

  PetscFunctionBegin;
  PetscCall(BJDBlockWeigh(x, own->weights[1], y));
  pc->factor->adjoint = PETSC_TRUE;
  const PetscErrorCode error = BJDPreconditionerApply(&pc->K, y, y);
  pc->factor->adjoint = PETSC_FALSE;
  PetscCall(error);
  BJDFill(BJD_PANEL_WIDTH, own->solver->problem->A->scale, scales);
  for (PetscInt j = 0, end; j < y.width; j = end) {
    end = BJDBlockRunEnd(y, j, y.width);
    const BJDBlockTerm term = {BJDColumns(y, j, end), scales};
    PetscCall(BJDBlockMix(1, &term, own->weights[0], term.x, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *data)
{
  Adjoint *own = data;

  for (int k = 0; k < 2; k++) BJDSpaceReturn(own->solver->problem->space, &own->weights[k]);
  return PetscFree(own);
}

PetscErrorCode BJDSolverLendAdjointInverse(BJDSolver *solver, PetscScalar *shift,
                                           BJDOperator **inverse)
{
  const BJDProblem *problem = solver->problem, *parent = problem->parent;
  const BJDFactor *factor = solver->pc.factor;
  Adjoint *own;

  PetscFunctionBegin;
  *inverse = NULL;
  if (solver->pc.K.traits.quality != BJD_PC_EXACT || !factor || !factor->computed ||
      !factor->method->hasAdjoint || factor->relaxed || factor->strict ||
      BJDGoalIsEnd(&solver->policy.goal) || solver->settings->preconditionerMat ||
      (parent && (parent->parent || !problem->units)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&own));
  own->solver = solver;
  PetscCall(BJDOperatorCreateCallback(problem->space, Apply, own, PETSC_FALSE, inverse));
  (*inverse)->callback.destroy = Destroy;
  (*inverse)->onPanels = factor->onKernels;
  (*inverse)->callback.columnSeconds[0] = factor->cost.columnSeconds;
  for (int k = 0; k < 2 && problem->units; k++)
    PetscCall(BJDSpaceTakeWeights(problem->space, problem->units->scales[k], &own->weights[k]));
  *shift = solver->pc.shift * problem->unit;
  PetscFunctionReturn(PETSC_SUCCESS);
}
