#include "block/space.h"

#include "block/segment.h"

/* A kernel may read past its array, and arrays that began alike in a page would share cache sets.
 */
enum { SEGMENT_SLACK = 8192, SEGMENT_STAGGER = 11 * 128 };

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

static PetscErrorCode Release(BJDContext *context, BJDPoolEntry *entry)
{
  return entry->segment ? BJDSegmentDestroy(&entry->segment)
                        : BJDKernel(context, release, false, entry->memory);
}

PetscErrorCode BJDSpaceReleaseRows(BJDSpace *space)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->poolSize; i++) {
    if (!space->pool[i].inUse) space->context->idleBytes -= ArrayBytes(space, &space->pool[i]);
    PetscCall(Release(space->context, &space->pool[i]));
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

PetscErrorCode BJDSpaceNodeRows(const BJDSpace *space, PetscInt *before, PetscInt *all)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(&space->rows, before, 1, MPIU_INT, MPI_SUM, space->context->node));
  PetscCallMPI(MPI_Allreduce(&space->rows, all, 1, MPIU_INT, MPI_SUM, space->context->node));
  *before -= space->rows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GrowPool(BJDSpace *space, size_t rowBytes, PetscBool shared)
{
  BJDContext *context = space->context;
  BJDPoolEntry entry = {.rowBytes = rowBytes};
  PetscInt before, all;

  PetscFunctionBegin;
  if (shared) {
    PetscCall(BJDSpaceNodeRows(space, &before, &all));
    PetscCall(BJDSegmentCreate(context, rowBytes * (size_t)all + SEGMENT_SLACK, &entry.segment));
  } else if (context->kernels->allocate(context->backend, ArrayBytes(space, &entry), false,
                                        &entry.memory)) {
    entry.memory = NULL;
  }
  PetscBool failed = !entry.segment && !entry.memory;
  PetscCall(BJDAny(context, &failed));
  if (failed) PetscCall(Release(context, &entry));
  PetscCheck(!failed, context->comm, PETSC_ERR_MEM,
             "Out of %s for the search space: %s, or a smaller -bjd_block_size",
             context->device == BJD_DEVICE_CPU ? "memory" : "GPU memory", BJDMemoryAdvice(context));
  PetscCall(PetscRealloc((size_t)(space->poolSize + 1) * sizeof entry, &space->pool));
  space->pool[space->poolSize++] = entry;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Take(BJDSpace *space, size_t rowBytes, PetscBool shared, BJDPoolEntry **taken)
{
  BJDPoolEntry *best = NULL;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->poolSize; i++) {
    BJDPoolEntry *entry = &space->pool[i];
    const PetscBool fits =
        entry->rowBytes >= rowBytes &&
        (shared ? entry->segment != NULL : !entry->segment && entry->rowBytes <= 4 * rowBytes);
    if (!entry->inUse && fits && (!best || entry->rowBytes < best->rowBytes)) best = entry;
  }
  if (best) {
    space->context->idleBytes -= ArrayBytes(space, best);
  } else {
    PetscCall(GrowPool(space, rowBytes, shared));
    best = &space->pool[space->poolSize - 1];
  }
  best->inUse = PETSC_TRUE;
  *taken = best;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceTake(BJDSpace *space, size_t rowBytes, void *pointer)
{
  BJDPoolEntry *entry;

  PetscFunctionBegin;
  PetscCall(Take(space, rowBytes, PETSC_FALSE, &entry));
  *(void **)pointer = entry->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceTakeShared(BJDSpace *space, size_t rowBytes, void *pointer)
{
  BJDPoolEntry *entry;
  PetscInt before, all;

  PetscFunctionBegin;
  PetscCall(Take(space, rowBytes, PETSC_TRUE, &entry));
  if (entry->usedBytes != rowBytes) {
    /* This rank's rows move to where another may still be at work. */
    PetscCall(BJDSegmentBarrier(space->context));
    PetscCall(BJDSpaceNodeRows(space, &before, &all));
    const size_t lead = (size_t)(entry - space->pool) * SEGMENT_STAGGER % (SEGMENT_SLACK / 2);
    entry->memory = (char *)entry->segment + lead + (size_t)before * rowBytes;
    entry->usedBytes = rowBytes;
  }
  *(void **)pointer = entry->memory;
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
    PetscCall(Release(space->context, &space->pool[i]));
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
