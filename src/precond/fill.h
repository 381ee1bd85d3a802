#ifndef BJD_FILL_H
#define BJD_FILL_H

#include "petsc_compat.h"
#include <petscmat.h>

/* An order of a sequential matrix, and the entries and flops of its Cholesky factor in
   that order. A finite mostFlops asks for a quick order, whose counts are infinite if they exceed
   that. */
PetscErrorCode BJDOrderForFactor(Mat matrix, double mostFlops, IS *ordering, double *entries,
                                 double *flops);

#endif
