/* An AIJ matrix from arrays, without a copy. Part 0 is a rank's diagonal block, with columns that
   count from its first one, and part 1 is the rest. */
#ifndef BJD_NEW_ROWS_H
#define BJD_NEW_ROWS_H

#include "petsc_compat.h"

#include <petscmat.h>

/* Columns ascend, and those of part 1 are global. */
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
