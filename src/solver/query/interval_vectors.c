/* The vectors that an interval is given, and those that it saves. A checkpoint's settled columns
   are all the eigenvectors up to the last of them; the others are only start vectors. */
#include "solver/query/query.h"

static const PetscReal everywhere[2] = {-INFINITY, INFINITY};

/* A tighter tolerance than the checkpoint's unsettles them all. */
static PetscErrorCode Adopt(BJDQuery *query, BJDBlock vectors, PetscBool settled)
{
  BJDSlicing *slicing = &query->slicing;
  PetscReal last = -INFINITY;
  BJDPair *pairs;

  PetscFunctionBegin;
  if (!vectors.width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&query->resources.problem->context->arena, vectors.width, &pairs));
  PetscCall(BJDMeasureVectors(query->resources.problem, vectors, pairs));
  for (BJDPair *pair = pairs; pair < pairs + vectors.width; pair++) {
    settled = settled && BJDPairPasses(pair);
    last = fmax(last, creal(pair->value));
    /* A rough vector belongs to no slice in particular. */
    if (!(BJDUncertainty(pair) < slicing->ends[1] - slicing->ends[0])) pair->value = -INFINITY;
  }
  /* A slice locks the converged ones that lead its start vectors. */
  for (int rough = 0; rough < 2; rough++)
    for (PetscInt j = 0; j < vectors.width; j++)
      if (BJDPairPasses(&pairs[j]) != (PetscBool)rough)
        PetscCall(BJDEigensetAdd(settled ? &slicing->pairs : &slicing->starts,
                                 BJDColumns(vectors, j, j + 1), &pairs[j], everywhere));
  if (settled) slicing->front = fmax(slicing->front, last);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDIntervalLoad(BJDQuery *query, BJDVectorList initial)
{
  BJDCheckpoint *checkpoint = &query->resources.checkpoint;
  const BJDBlock saved = checkpoint->loaded;
  BJDBlock given;

  PetscFunctionBegin;
  if (saved.width)
    PetscCall(BJDNote(&query->resources.choices,
                      "resumed from %" PetscInt_FMT " vectors of iteration %" PetscInt_FMT,
                      saved.width, checkpoint->resumedAt));
  PetscCall(Adopt(query, BJDColumns(saved, 0, checkpoint->settled), PETSC_TRUE));
  PetscCall(Adopt(query, BJDColumns(saved, checkpoint->settled, saved.width), PETSC_FALSE));
  PetscCall(BJDCheckpointReset(checkpoint));
  if (saved.width || !initial.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreate(query->resources.problem->space, initial.count, PETSC_FALSE, &given));
  for (PetscInt j = 0; j < initial.count; j++)
    PetscCall(
        BJDEnterVector(query->resources.problem, initial.vectors[j], BJDColumns(given, j, j + 1)));
  PetscCall(Adopt(query, given, PETSC_FALSE));
  PetscCall(BJDBlockDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDIntervalSave(BJDQuery *query, PetscBool last)
{
  const BJDSlicing *slicing = &query->slicing;
  const BJDEigenset *set = &slicing->pairs;
  const BJDBasis *basis = &BJDQuerySearch(query)->basis;
  const PetscBool checked = slicing->counted || query->resources.settings->check != BJD_CHECK_NONE;
  const PetscInt count = set->vectors.width;
  const PetscInt unchanged = set->version == basis->found.version ? set->lockedCount : 0;
  PetscInt settled = 0, parts = 0;
  BJDBlock *columns;
  PetscBool due;

  PetscFunctionBegin;
  PetscCall(BJDCheckpointIsDue(&query->resources.checkpoint, query->resources.problem->context,
                               last, &due));
  if (!due) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&query->resources.problem->context->arena, count + 2, &columns));
  for (int pass = 0; pass < 2; pass++) {
    settled = parts;
    for (PetscInt j = 0; j < count; j++) {
      const BJDPair *pair = &set->pairs[j];
      if ((checked && creal(pair->value) <= slicing->front && BJDPairPasses(pair)) != pass)
        columns[parts++] = BJDColumns(set->vectors, j, j + 1);
    }
  }
  columns[parts++] = BJDColumns(basis->V, basis->found.deflated + unchanged, basis->size);
  columns[parts++] = slicing->starts.vectors;
  PetscCall(BJDCheckpointWrite(&query->resources.checkpoint, BJDQuerySearch(query), parts, columns,
                               settled, last, &query->resources.warnings));
  PetscFunctionReturn(PETSC_SUCCESS);
}
