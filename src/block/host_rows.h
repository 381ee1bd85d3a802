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

/* The matrix's own arrays, which stay put until its state changes. */
PetscErrorCode BJDMatGetHostRows(Mat aij, BJDHostRows *rows);
/* The graph from its ghosts to their owners. */
PetscErrorCode BJDMatCreateGhostGraph(Mat aij, PetscSF *graph);

/* Rows in the making. Columns ascend, and those of part 1 are global. */
typedef struct {
  PetscInt *offsets[2], *columns[2];
  PetscScalar *values[2];
} BJDNewRows;

/* With room for so many entries in each part, and zero offsets. */
PetscErrorCode BJDNewRowsCreate(PetscInt rows, const size_t room[2], BJDNewRows **made);
/* The matrix takes the arrays over. The sizes are this rank's. */
PetscErrorCode BJDNewRowsFinish(MPI_Comm comm, PetscInt rows, PetscInt columns, BJDNewRows **made,
                                Mat *matrix);

#endif
