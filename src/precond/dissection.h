#ifndef BJD_DISSECTION_H
#define BJD_DISSECTION_H

#include "block/space.h"

/* METIS's nested dissection of a matrix with a symmetric pattern and below 2^30 nonzeros, by all
   ranks. If it is *ordered, rank 0 gets the place of each row, for PetscFree(). Otherwise *places
   is NULL. */
PetscErrorCode BJDDissectMatrix(const BJDSpace *space, Mat matrix, int32_t **places,
                                PetscBool *ordered);

#endif
