/* The result of a factorization: R A C = L D U once rows and columns are in the order of the steps,
   for diagonal R and C. Index 0 is for L and the rows, and 1 for U^T and the columns; with one side
   both have the same arrays, and U^T is L or its conjugate. A definite matrix has L L^H alone. */
#ifndef BJD_DIRECT_FACTORS_H
#define BJD_DIRECT_FACTORS_H

#include "direct/front.h"

typedef struct {
  BJDDirectKind kind;
  int32_t rows;
  BJDSupernodes triangles[2];   /* in slices. The border's rows keep their numbers. */
  int32_t *order[2], *steps[2]; /* the line of each step, and the other way */
  double *scales[2];            /* of each line */
  BJDPivot *inverse;            /* of D */
  PetscScalar *complement;      /* the border's Schur complement: whole, and by columns */
  int32_t negatives;            /* eigenvalues of D, if that is Hermitian */
  double flops;                 /* as the tree counts them, with the delayed pivots */
  BJDPool pool;                 /* of the slices */
  BJDScratch memory;
} BJDDirectFactors;

/* For the factorization: fills in the factors from its finished fronts, and the slices of each side
   in turn. False for lack of memory. */
bool BJDDirectFactorsCollect(const BJDDirectTree *tree, const BJDFront fronts[],
                             double *const slices[], BJDDirectFactors *factors);
/* Also of a zeroed struct, or after a failure. */
void BJDDirectFactorsDestroy(BJDDirectFactors *factors);

#endif
