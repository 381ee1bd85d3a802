/* Linear combinations of the two matrices of a pencil. */
#ifndef BJD_COMBINATION_H
#define BJD_COMBINATION_H

#include "block/context.h"

#include <petscmat.h>

/* ofA A + ofB B, for AIJ matrices. A NULL matrix is the identity. */
typedef struct {
  Mat A, B;
  PetscScalar ofA, ofB;
  /* Each diagonal entry gains this times its modulus or, if it is 0, times its row's sum. An empty
     row then gets a 1. */
  PetscReal lift;
} BJDCombination;

/* A host AIJ matrix, with a full diagonal and a pattern that does not depend on the factors. */
PetscErrorCode BJDCombinationAssemble(const BJDContext *context, BJDCombination sum, Mat *matrix);

#endif
