/* The space that long vectors live in: a layout of rows over the ranks, and a pool of arrays of
   that length. Several spaces may share a context. */
#ifndef BJD_SPACE_H
#define BJD_SPACE_H

#include "block/context.h"

#include <petscsf.h>

typedef struct {
  void *memory;
  size_t rowBytes;
  PetscBool inUse;
  void *segment;    /* NULL, or the memory of the whole node, in which `memory` lies */
  size_t usedBytes; /* of a row, at the last use of that */
} BJDPoolEntry;

typedef struct {
  BJDContext *context; /* borrowed */
  PetscInt rows, firstRow, globalRows;
  PetscLayout userLayout;
  /* NULL until rows are moved (rows.h): the user's number of each, on the host and for the back
     end's random vectors, and the graph from them to the user's layout. */
  PetscInt *userNumbers;
  int64_t *randomRows;
  PetscSF toUser;

  BJDPoolEntry *pool;
  PetscInt poolSize;
} BJDSpace;

/* The layout must be on the ranks of the context, which outlives the space. */
PetscErrorCode BJDSpaceCreate(BJDContext *context, PetscLayout layout, BJDSpace **space);
PetscErrorCode BJDSpaceDestroy(BJDSpace **space);
/* Frees all that depends on which rows this rank has. */
PetscErrorCode BJDSpaceReleaseRows(BJDSpace *space);

/* An array of rowBytes per row in the back end's memory. Collective: if one rank lacks the
   memory, all fail. Returned arrays are kept for reuse, since fresh pages are slow. */
PetscErrorCode BJDSpaceTake(BJDSpace *space, size_t rowBytes, void *pointer);
/* The same on the host, with the rows of the node's other ranks before and after this one's. Its
   pages are small and slow to get. */
PetscErrorCode BJDSpaceTakeShared(BJDSpace *space, size_t rowBytes, void *pointer);
void BJDSpaceReturn(BJDSpace *space, void *pointer);
/* The rows of the node's lower ranks, and of all its ranks. Collective. */
PetscErrorCode BJDSpaceNodeRows(const BJDSpace *space, PetscInt *before, PetscInt *all);
/* Frees the returned arrays, where those to come are of another size. */
PetscErrorCode BJDSpaceTrim(BJDSpace *space);
/* Takes an array of one double per row, filled from the host. */
PetscErrorCode BJDSpaceTakeWeights(BJDSpace *space, const double *host, double **weights);

/* Nominal seconds of one pass that moves so many bytes per row. */
double BJDPassSeconds(const BJDSpace *space, double rowBytes);

#endif
