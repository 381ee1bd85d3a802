/* The cross product A^H A of a matrix whose one side is short. */
#ifndef BJD_CROSS_H
#define BJD_CROSS_H

#include "block/operator.h"

/* *pairs <- the products of two entries that A^H A takes, for a sparse matrix. */
PetscErrorCode BJDOperatorCountPairs(const BJDOperator *op, double *pairs);
/* A^H A - c c^H, scaled, for a matrix on CPUs; or of an array on one rank, if `outer`, A A^H. It is
   dense, and each rank forms all of it. c is a column, or empty. */
PetscErrorCode BJDOperatorCrossProduct(const BJDOperator *op, PetscBool outer, BJDBlock c,
                                       Mat *product);
/* y <- A^H A x, scaled, in one pass over a sparse matrix on the CPU of one rank. Each thread holds
   sums for all rows of y. */
PetscErrorCode BJDOperatorApplyCross(BJDOperator *op, BJDBlock x, BJDBlock y);

#endif
