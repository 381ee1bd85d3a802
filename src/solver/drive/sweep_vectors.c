/* The vectors that a sweep is given, and those that it saves. A checkpoint's settled columns are
   all the eigenvectors up to the last of them; the others are only start vectors. */
#include "solver/drive/driver.h"

static const PetscReal everywhere[2] = {-INFINITY, INFINITY};

/* A tighter tolerance than the checkpoint's unsettles them all. */
static PetscErrorCode Adopt(BJDDriver *driver, BJDBlock vectors, PetscBool settled)
{
  BJDSweep *sweep = &driver->sweep;
  PetscReal last = -INFINITY;
  BJDPair *pairs;

  PetscFunctionBegin;
  if (!vectors.width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&driver->problem->context->arena, vectors.width, &pairs));
  PetscCall(BJDMeasureVectors(driver->problem, vectors, pairs));
  for (BJDPair *pair = pairs; pair < pairs + vectors.width; pair++) {
    settled = settled && BJDPairPasses(pair);
    last = fmax(last, creal(pair->value));
    /* A rough vector belongs to no slice in particular. */
    if (!(BJDUncertainty(pair) < sweep->ends[1] - sweep->ends[0])) pair->value = -INFINITY;
  }
  /* A slice locks the converged ones that lead its start vectors. */
  for (int rough = 0; rough < 2; rough++)
    for (PetscInt j = 0; j < vectors.width; j++)
      if (BJDPairPasses(&pairs[j]) != (PetscBool)rough)
        PetscCall(BJDArchiveAdd(settled ? &sweep->archive : &sweep->starts,
                                BJDColumns(vectors, j, j + 1), &pairs[j], everywhere));
  if (settled) sweep->front = fmax(sweep->front, last);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSweepLoad(BJDDriver *driver)
{
  BJDCheckpoint *checkpoint = &driver->checkpoint;
  const BJDVectorList initial = driver->task.initial;
  const BJDBlock saved = checkpoint->held;
  BJDBlock given;

  PetscFunctionBegin;
  if (saved.width)
    PetscCall(BJDNote(&driver->choices,
                      "resumed from %" PetscInt_FMT " vectors of iteration %" PetscInt_FMT,
                      saved.width, checkpoint->resumedAt));
  driver->search.ritz.iteration = checkpoint->resumedAt;
  PetscCall(Adopt(driver, BJDColumns(saved, 0, checkpoint->settled), PETSC_TRUE));
  PetscCall(Adopt(driver, BJDColumns(saved, checkpoint->settled, saved.width), PETSC_FALSE));
  PetscCall(BJDCheckpointReset(checkpoint));
  if (saved.width || !initial.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreate(driver->problem->space, initial.count, PETSC_FALSE, &given));
  for (PetscInt j = 0; j < initial.count; j++)
    PetscCall(BJDDriverEnter(driver->problem, initial.vectors[j], BJDColumns(given, j, j + 1)));
  PetscCall(Adopt(driver, given, PETSC_FALSE));
  PetscCall(BJDBlockDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSweepSave(BJDDriver *driver, PetscBool last)
{
  const BJDSweep *sweep = &driver->sweep;
  const BJDArchive *archive = &sweep->archive;
  const BJDBasis *basis = &driver->search.basis;
  const PetscBool checked = sweep->counted || driver->task.settings->check != BJD_CHECK_NONE;
  const PetscInt count = archive->vectors.width;
  const PetscInt unchanged = archive->version == basis->found.version ? archive->lentCount : 0;
  PetscInt settled = 0, parts = 0;
  BJDBlock *columns;
  PetscBool due;

  PetscFunctionBegin;
  PetscCall(BJDCheckpointIsDue(&driver->checkpoint, driver->problem->context, last, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&driver->problem->context->arena, count + 2, &columns));
  for (int pass = 0; pass < 2; pass++) {
    settled = parts;
    for (PetscInt j = 0; j < count; j++) {
      const BJDPair *pair = &archive->pairs[j];
      if ((checked && creal(pair->value) <= sweep->front && BJDPairPasses(pair)) != pass)
        columns[parts++] = BJDColumns(archive->vectors, j, j + 1);
    }
  }
  columns[parts++] = BJDColumns(basis->V, basis->found.deflated + unchanged, basis->size);
  columns[parts++] = sweep->starts.vectors;
  PetscCall(BJDCheckpointWrite(&driver->checkpoint, &driver->search, parts, columns, settled, last,
                               &driver->warnings));
  PetscFunctionReturn(PETSC_SUCCESS);
}
