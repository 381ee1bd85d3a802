#ifndef BJD_FILL_H
#define BJD_FILL_H

#include "petsc_compat.h"
#include <petscmat.h>

/* A nested dissection of a sequential matrix, and the entries and flops of its Cholesky factor in
   that order. */
PetscErrorCode BJDOrderForFactor(Mat matrix, IS *ordering, double *entries, double *flops);

#endif
