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
