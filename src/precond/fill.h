#ifndef BJD_FILL_H
#define BJD_FILL_H

#include "block/space.h"

/* A nested dissection of a sequential matrix, and the entries and flops of its Cholesky factor in
   that order. */
PetscErrorCode BJDOrderForFactor(Mat matrix, IS *ordering, double *entries, double *flops);
/* The same order for a distributed matrix with a symmetric pattern and below 2^30 nonzeros: on rank
   0, the place of each row, which the caller frees. A diagonal matrix, or METIS's lack of memory,
   leaves it unordered. */
PetscErrorCode BJDDissectMatrix(const BJDSpace *space, Mat matrix, int32_t **places,
                                PetscBool *ordered);

#endif
