/* Distributed sparse matrices whose columns come in dense groups, one for each aggregate, and
   products with them. PETSc's products would look up each column by itself, on one thread. */
#ifndef BJD_GROUPED_H
#define BJD_GROUPED_H

#include "block/context.h"

typedef struct {
  PetscInt rows, width;           /* the latter of a group */
  PetscInt firstGroup, ownGroups; /* this rank's share of the columns */
  PetscInt *offsets, *groups;     /* global, and ascending in each row */
  PetscScalar *values;            /* `width` for each of those */
} BJDGrouped;

/* product <- ofProduct left right + ofRight right, for an AIJ matrix. Unless ofRight is 0, that
   is square and has a full diagonal. */
PetscErrorCode BJDGroupedMultiply(BJDContext *context, Mat left, const BJDGrouped *right,
                                  double ofProduct, double ofRight, BJDGrouped *product);
/* The same matrix as an AIJ one. */
PetscErrorCode BJDGroupedToMat(MPI_Comm comm, const BJDGrouped *grouped, Mat *matrix);
PetscErrorCode BJDGroupedDestroy(BJDGrouped *grouped);

#endif
