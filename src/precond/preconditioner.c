#include "precond/preconditioner.h"

PetscErrorCode BJDPreconditionerReset(BJDPreconditioner *K)
{
  PetscFunctionBegin;
  if (K->destroy) PetscCall(K->destroy(K->data));
  *K =
      (BJDPreconditioner){.traits = {.name = PCNONE, .definite = PETSC_TRUE, .single = PETSC_TRUE}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerApply(const BJDPreconditioner *K, BJDBlock x, BJDBlock y)
{
  const PetscBool inPlace = x.panels == y.panels && x.first == y.first;

  PetscFunctionBegin;
  if (!x.width || (inPlace && !K->apply)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPhaseBegin(x.space->context, BJD_PHASE_PRECONDITIONER));
  if (K->mask || !K->apply) PetscCall(BJDBlockWeigh(x, K->mask, y));
  if (K->apply) PetscCall(K->apply(K->data, K->mask ? y : x, y));
  PetscCall(BJDPhaseEnd(x.space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
