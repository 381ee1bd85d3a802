#include "block/context.h"

PetscErrorCode BJDContextCreate(Mat A, BJDDevice device, BJDContext **created)
{
  BJDContext *context;

  PetscFunctionBegin;
  PetscCall(PetscNew(&context));
  *created = context;
  PetscCallMPI(MPI_Comm_dup(PetscObjectComm((PetscObject)A), &context->comm));
  PetscCallMPI(MPI_Comm_rank(context->comm, &context->rank));
  PetscCallMPI(MPI_Comm_size(context->comm, &context->ranks));
  PetscCall(BJDStartBackend(context, A, device));
  PetscCall(BJDAccountReset(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDContextDestroy(BJDContext **destroyed)
{
  BJDContext *context = *destroyed;

  PetscFunctionBegin;
  if (!context) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaRewind(&context->arena, NULL));
  if (context->kernels) context->kernels->destroy(context->backend);
  PetscCallMPI(MPI_Comm_free(&context->comm));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDReduce(BJDContext *context, double *values, PetscInt count, MPI_Op operation)
{
  PetscFunctionBegin;
  context->account.reductions++;
  if (context->ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_COMMUNICATION));
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, operation, context->comm));
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDAny(BJDContext *context, PetscBool *flag)
{
  double value = *flag;

  PetscFunctionBegin;
  PetscCall(BJDReduce(context, &value, 1, MPI_MAX));
  *flag = (PetscBool)(value > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
