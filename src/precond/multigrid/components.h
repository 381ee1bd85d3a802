#ifndef BJD_COMPONENTS_H
#define BJD_COMPONENTS_H

#include "block/operator.h"

/* A consistent mass couples only unknowns of one direction, however they are numbered. If B falls
   into 2 to `most` connected parts that A couples, *count is their number and labels[i] the part of
   this rank's row i, or -1 for a row that stands alone. Else *count is 0. */
PetscErrorCode BJDFindDirections(const BJDOperator *A, const BJDOperator *B, PetscInt most,
                                 PetscInt *count, PetscInt labels[]);

#endif
