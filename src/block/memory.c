#include "block/memory.h"
#include "base/host_memory.h"

/* This rank's share of its GPU's free memory, or INFINITY if it has no GPU. Collective. */
static PetscErrorCode ShareDevice(BJDContext *context, double *bytes)
{
  const bool onDevice = context->kernels->onDevice;
  BJDDeviceMemory memory = {0};
  MPI_Comm sharers;
  PetscMPIInt count;

  PetscFunctionBegin;
  if (onDevice) PetscCall(BJDKernel(context, deviceMemory, &memory));
  PetscCallMPI(
      MPI_Comm_split(context->node, onDevice ? memory.address : MPI_UNDEFINED, 0, &sharers));
  *bytes = INFINITY;
  if (!onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_size(sharers, &count));
  PetscCallMPI(MPI_Comm_free(&sharers));
  *bytes = (double)memory.freeBytes / count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBudgetMeasure(BJDContext *context, double gigabytes, BJDBudget *budget)
{
  enum { HOST, DEVICE };
  double bytes[2] = {BJDHostMemoryRead("", context->ranksOnNode).available, INFINITY};

  PetscFunctionBegin;
  if (context->device != BJD_DEVICE_CPU) PetscCall(ShareDevice(context, &bytes[DEVICE]));
  bytes[context->kernels->onDevice ? DEVICE : HOST] += (double)context->idleBytes;
  if (gigabytes > 0) {
    bytes[HOST] = 1e9 * gigabytes;
    if (context->kernels->onDevice) bytes[DEVICE] = fmin(bytes[DEVICE], bytes[HOST]);
  }
  PetscCall(BJDReduce(context, bytes, 2, MPI_MIN));
  *budget = (BJDBudget){.host = bytes[HOST], .device = bytes[DEVICE]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

double BJDBudgetForVectors(const BJDContext *context, const BJDBudget *budget)
{
  if (context->device == BJD_DEVICE_CUDA) return budget->device;
  return fmin(budget->host - budget->held, budget->device);
}
