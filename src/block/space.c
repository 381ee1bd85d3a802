#include "block/space.h"

PetscErrorCode BJDSpaceCreate(BJDContext *context, PetscLayout layout, BJDSpace **created)
{
  BJDSpace *space;

  PetscFunctionBegin;
  PetscCall(PetscNew(&space));
  *created = space;
  space->context = context;
  PetscCall(PetscLayoutSetUp(layout));
  PetscCall(PetscLayoutGetSize(layout, &space->globalRows));
  PetscCall(PetscLayoutGetLocalSize(layout, &space->rows));
  PetscCall(PetscLayoutGetRange(layout, &space->firstRow, NULL));
  PetscCall(PetscLayoutReference(layout, &space->userLayout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t ArrayBytes(const BJDSpace *space, const BJDPoolEntry *entry)
{
  return entry->rowBytes * (size_t)PetscMax(space->rows, 1);
}

PetscErrorCode BJDSpaceReleaseRows(BJDSpace *space)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->poolSize; i++) {
    if (!space->pool[i].inUse) space->context->idleBytes -= ArrayBytes(space, &space->pool[i]);
    PetscCall(BJDKernel(space->context, release, false, space->pool[i].memory));
  }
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
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GrowPool(BJDSpace *space, size_t rowBytes)
{
  BJDContext *context = space->context;
  BJDPoolEntry entry = {.rowBytes = rowBytes};
  const size_t bytes = ArrayBytes(space, &entry);
  PetscBool failed =
      (PetscBool)(context->kernels->allocate(context->backend, bytes, false, &entry.memory) != 0);
  const PetscBool failedHere = failed;

  PetscFunctionBegin;
  PetscCall(BJDAny(context, &failed));
  if (failed && !failedHere) PetscCall(BJDKernel(context, release, false, entry.memory));
  PetscCheck(!failed, context->comm, PETSC_ERR_MEM,
             "Out of %s memory for the search space: use more ranks or a smaller -bjd_block_size",
             context->device == BJD_DEVICE_CPU ? "host" : "GPU");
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
  if (best) {
    space->context->idleBytes -= ArrayBytes(space, best);
  } else {
    PetscCall(GrowPool(space, rowBytes));
    best = &space->pool[space->poolSize - 1];
  }
  best->inUse = PETSC_TRUE;
  *(void **)pointer = best->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSpaceReturn(BJDSpace *space, void *pointer)
{
  for (PetscInt i = 0; i < space->poolSize; i++) {
    BJDPoolEntry *entry = &space->pool[i];
    if (entry->memory != *(void **)pointer || !entry->inUse) continue;
    entry->inUse = PETSC_FALSE;
    space->context->idleBytes += ArrayBytes(space, entry);
  }
  *(void **)pointer = NULL;
}

PetscErrorCode BJDSpaceTrim(BJDSpace *space)
{
  PetscFunctionBegin;
  for (PetscInt i = space->poolSize - 1; i >= 0; i--) {
    if (space->pool[i].inUse) continue;
    space->context->idleBytes -= ArrayBytes(space, &space->pool[i]);
    PetscCall(BJDKernel(space->context, release, false, space->pool[i].memory));
    space->pool[i] = space->pool[--space->poolSize];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceTakeWeights(BJDSpace *space, const double *host, double **weights)
{
  PetscFunctionBegin;
  PetscCall(BJDSpaceTake(space, sizeof *host, weights));
  if (space->rows)
    PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_BACKEND,
                        (size_t)space->rows * sizeof *host, host, *weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double BJDPassSeconds(const BJDSpace *space, double rowBytes)
{
  const double latency = space->context->device == BJD_DEVICE_CPU ? 2e-6 : 1e-5;
  return latency + rowBytes * (double)space->globalRows / space->context->bandwidth;
}
