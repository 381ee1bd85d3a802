#include "block/space.h"

PetscErrorCode BJDSpaceCheckKernel(const BJDSpace *space, int status)
{
  PetscFunctionBegin;
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s kernels: %s", space->kernels->name,
             space->kernels->error(space->backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceCreate(Mat A, BJDDevice device, BJDSpace **created)
{
  BJDSpace *space;
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCall(PetscNew(&space));
  *created = space;
  PetscCallMPI(MPI_Comm_dup(PetscObjectComm((PetscObject)A), &space->comm));
  PetscCallMPI(MPI_Comm_rank(space->comm, &space->rank));
  PetscCallMPI(MPI_Comm_size(space->comm, &space->ranks));
  PetscCall(MatGetSize(A, &space->globalRows, NULL));
  PetscCall(MatGetLocalSize(A, &space->rows, NULL));
  PetscCall(MatGetOwnershipRange(A, &space->firstRow, NULL));
  PetscCall(MatGetLayouts(A, &layout, NULL));
  PetscCall(PetscLayoutReference(layout, &space->userLayout));
  PetscCall(BJDSpaceStartBackend(space, A, device));
  PetscCall(BJDAccountReset(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceReleaseRows(BJDSpace *space)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->poolSize; i++)
    PetscCall(BJDKernel(space, release, false, space->pool[i].memory));
  PetscCall(PetscFree(space->pool));
  space->poolSize = 0;
  space->randomRows = NULL;
  PetscCall(PetscFree(space->userNumbers));
  PetscCall(PetscSFDestroy(&space->toUser));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceDestroy(BJDSpace **destroyed)
{
  BJDSpace *space = *destroyed;

  PetscFunctionBegin;
  if (!space) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSpaceReleaseRows(space));
  PetscCall(PetscLayoutDestroy(&space->userLayout));
  PetscCall(BJDArenaRewind(&space->arena, NULL));
  if (space->kernels) space->kernels->destroy(space->backend);
  PetscCallMPI(MPI_Comm_free(&space->comm));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GrowPool(BJDSpace *space, size_t rowBytes)
{
  BJDPoolEntry entry = {.rowBytes = rowBytes};
  const size_t bytes = rowBytes * (size_t)PetscMax(space->rows, 1);
  PetscBool failed =
      (PetscBool)(space->kernels->allocate(space->backend, bytes, false, &entry.memory) != 0);
  const PetscBool failedHere = failed;

  PetscFunctionBegin;
  PetscCall(BJDSpaceAny(space, &failed));
  if (failed && !failedHere) PetscCall(BJDKernel(space, release, false, entry.memory));
  PetscCheck(!failed, space->comm, PETSC_ERR_MEM,
             "Out of %s memory for the search space: use more ranks or a smaller -bjd_block_size",
             space->device == BJD_DEVICE_CPU ? "host" : "GPU");
  PetscCall(PetscRealloc((size_t)(space->poolSize + 1) * sizeof entry, &space->pool));
  space->pool[space->poolSize++] = entry;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceTake(BJDSpace *space, size_t rowBytes, void *pointer)
{
  BJDPoolEntry *best = NULL;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->poolSize; i++) {
    BJDPoolEntry *entry = &space->pool[i];
    const PetscBool fits =
        (PetscBool)(entry->rowBytes >= rowBytes && entry->rowBytes <= 4 * rowBytes);
    if (!entry->inUse && fits && (!best || entry->rowBytes < best->rowBytes)) best = entry;
  }
  if (!best) {
    PetscCall(GrowPool(space, rowBytes));
    best = &space->pool[space->poolSize - 1];
  }
  best->inUse = PETSC_TRUE;
  *(void **)pointer = best->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSpaceReturn(BJDSpace *space, void *pointer)
{
  for (PetscInt i = 0; i < space->poolSize; i++)
    if (space->pool[i].memory == *(void **)pointer) space->pool[i].inUse = PETSC_FALSE;
  *(void **)pointer = NULL;
}

PetscErrorCode BJDSpaceTakeWeights(BJDSpace *space, const double *host, double **weights)
{
  PetscFunctionBegin;
  PetscCall(BJDSpaceTake(space, sizeof *host, weights));
  if (space->rows)
    PetscCall(BJDKernel(space, copy, BJD_COPY_TO_BACKEND, (size_t)space->rows * sizeof *host, host,
                        *weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceReduce(BJDSpace *space, double *values, PetscInt count, MPI_Op operation)
{
  PetscFunctionBegin;
  space->account.reductions++;
  if (space->ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPhaseBegin(space, BJD_PHASE_COMMUNICATION));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, operation, space->comm));
  PetscCall(BJDPhaseEnd(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceAny(BJDSpace *space, PetscBool *flag)
{
  double value = *flag;

  PetscFunctionBegin;
  PetscCall(BJDSpaceReduce(space, &value, 1, MPI_MAX));
  *flag = (PetscBool)(value > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
