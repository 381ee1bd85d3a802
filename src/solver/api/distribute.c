/* The public object's side of partitioning and reordering. */
#include "solver/api/bjdimpl.h"

/* A PC or a preconditioner matrix of the user's, like a shell or a damping, is tied to the user's
 * rows. */
static PetscErrorCode AreRowsMovable(BJD bjd, PetscBool *movable)
{
  PCType type = NULL;

  PetscFunctionBegin;
  if (bjd->settings.pc) PetscCall(PCGetType(bjd->settings.pc, &type));
  *movable = bjd->operatorA->aij && (!bjd->B || bjd->operatorB->aij) && !bjd->C &&
             !bjd->settings.preconditionerMat && !bjd->settings.userInverse && !bjd->settings.svd &&
             !bjd->operatorA->array.values && (!type || !strcmp(type, PCNONE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDistribute(BJD bjd)
{
  PetscBool movable = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(AreRowsMovable(bjd, &movable));
  if (bjd->arrangement.partition && movable != bjd->wasMovable) {
    PetscCall(BJDForgetSetUp(bjd));
    PetscCall(BJDSetUp(bjd));
  }
  if (bjd->arrangement.partition) PetscFunctionReturn(PETSC_SUCCESS);
  bjd->wasMovable = movable;
  bjd->isSetUp = PETSC_FALSE; /* a failure may leave it without operators */
  PetscCall(BJDArrange(&bjd->settings.arrange, movable, bjd->settings.maxGigabytes, &bjd->operatorA,
                       &bjd->operatorB, &bjd->arrangement));
  bjd->isSetUp = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWarnOfUnmovedRows(BJD bjd)
{
  const BJDArrangeSettings *asked = &bjd->settings.arrange;

  PetscFunctionBegin;
  if (!bjd->wasMovable &&
      (asked->partition > BJD_PARTITION_NONE || asked->reorder > BJD_REORDER_NONE ||
       asked->weightCount || bjd->context->device == BJD_DEVICE_HYBRID))
    PetscCall(
        BJDNote(&bjd->query.resources.warnings,
                "The rows were not shared out anew or reordered, since a matrix-free "
                "operator, a damping, an SVD or a preconditioner of your choice is tied to them."));
  PetscFunctionReturn(PETSC_SUCCESS);
}
