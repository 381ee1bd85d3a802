#ifndef BJD_LARGE_MEANS_H
#define BJD_LARGE_MEANS_H

#include "block/operator.h"

/* A copy, in which the columns that lack no entry have the mean 0. */
PetscErrorCode BJDMatCentreFullColumns(BJDContext *context, Mat aij, Mat *centred);

#endif
