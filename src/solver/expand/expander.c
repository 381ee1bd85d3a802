#include "solver/expand/expander.h"
#include "solver/problem/singular.h"

PetscErrorCode BJDExpanderDeflate(BJDExpander *expander, const BJDPreconditioner *K,
                                  PetscInt active, PetscBool single)
{
  const BJDFound *found = &expander->basis->found;

  PetscFunctionBegin;
  if (expander->foundVersion != found->version) PetscCall(BJDProjectorReset(&expander->projector));
  expander->foundVersion = found->version;
  PetscCall(BJDFoundProjector(found, K, active, single, &expander->projector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDExpanderTransform(BJDExpander *expander, PetscReal size, BJDBlock shape,
                                    BJDTransform *T)
{
  const BJDProblem *problem = expander->problem;
  const BJDPlan *plan = expander->plan;
  const PetscReal norm = problem->A->profile.norm;

  PetscFunctionBegin;
  *T = (BJDTransform){.problem = problem, .found = &expander->basis->found, .goal = &plan->goal};
  if (plan->transform == BJD_POLYNOMIAL) {
    BJDTransformSetFilter(T, expander->filter, expander->stop);
  } else if (plan->transform == BJD_POWER) {
    PetscCall(BJDTransformSetPower(
        T, plan->power, size > 0 ? fmax(size, PETSC_SQRT_MACHINE_EPSILON * norm) : norm, shape));
  } else if (plan->transform == BJD_CHEBYSHEV_POLYNOMIAL) {
    PetscCall(BJDChebyshevTransform(expander, shape, T));
  } else if (problem->hermitian) {
    BJDTransformSetInverse(T, plan->shift, expander->K, NULL);
  } else {
    PetscCall(BJDExpanderDeflate(expander, expander->K, 0, PETSC_FALSE));
    BJDTransformSetInverse(T, plan->shift, expander->K, &expander->projector);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDExpanderKeepFinite(const BJDExpander *expander, BJDBlock x)
{
  const BJDBasis *basis = expander->basis;

  return BJDSingularKeepFinite(expander->problem, BJDColumns(basis->V, 0, basis->size),
                               BJDColumns(basis->found.inner, 0, basis->size), x);
}

PetscErrorCode BJDExpanderTakeResiduals(BJDExpander *expander, BJDBlock *r)
{
  BJDBlock *R = expander->R;

  PetscFunctionBegin;
  *r = *R;
  if (R->single != expander->plan->single) {
    PetscCall(BJDBlockCreate(R->space, R->width, expander->plan->single, r));
    PetscCall(BJDBlockCopy(*R, *r));
    PetscCall(BJDBlockDestroy(R));
  }
  *R = (BJDBlock){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDExpanderDraw(const BJDExpander *expander, BJDBlock x)
{
  const double *weights = expander->probes ? expander->problem->balance.weights : NULL;

  PetscCall(BJDBlockRandom(x));
  return weights ? BJDBlockWeigh(x, weights, x) : PETSC_SUCCESS;
}
