/* The rows of an AIJ matrix as plain host arrays. Part 0 is a rank's diagonal block, with columns
   that count from its first one, and part 1 is the rest. */
#ifndef BJD_HOST_ROWS_H
#define BJD_HOST_ROWS_H

#include "petsc_compat.h"

#include <stdbool.h>

#include <petscmat.h>
#include <petscsf.h>

typedef struct {
  const PetscInt *offsets, *columns; /* offsets is NULL if there is no such part */
  const PetscScalar *values;
} BJDHostPart;

static inline PetscInt BJDRowLength(const BJDHostPart *part, PetscInt row)
{
  return part->offsets ? part->offsets[row + 1] - part->offsets[row] : 0;
}

typedef struct {
  PetscInt rows, ghostCount;
  const PetscInt *ghosts; /* the global numbers of the columns of part 1, ascending */
  BJDHostPart parts[2];
} BJDHostRows;

/* Of entry k in part p, if the diagonal block starts at the column `first`. */
static inline PetscInt BJDGlobalColumn(const BJDHostRows *a, PetscInt first, int p, PetscInt k)
{
  const PetscInt j = a->parts[p].columns[k];
  return p ? a->ghosts[j] : first + j;
}

/* The matrix's own arrays, which stay put until its state changes. */
PetscErrorCode BJDMatGetHostRows(Mat aij, BJDHostRows *rows);
/* The graph from its ghosts to their owners. */
PetscErrorCode BJDMatCreateGhostGraph(Mat aij, PetscSF *graph);

#endif
