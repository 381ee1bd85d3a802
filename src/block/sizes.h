/* How large the rows of an operator are, and how many digits its entries have. All collective. */
#ifndef BJD_SIZES_H
#define BJD_SIZES_H

#include "block/operator.h"

/* *quantile <- the power of two at or just below the positive values of all ranks that leave this
   share of them before; 0 without any. */
PetscErrorCode BJDQuantile(BJDContext *context, PetscInt count, const double values[], double share,
                           double *quantile);

/* Estimates the 2-norms of this rank's rows of A diag(weights), scaled, from a few products that
   are the same at each call. The weights, in the back end's memory, may be NULL. So may the last
   two, which get a row's real diagonal entry, to a third of the rest of the row, and that rest. */
PetscErrorCode BJDOperatorSampleRows(BJDOperator *op, const double *weights, double sizes[],
                                     double diagonal[], double rests[]);

/* *error <- the most that rounding has changed an entry, relative to it, if a sample shows that
   they were all written with the same few decimal digits; else 0. */
PetscErrorCode BJDOperatorEntryError(const BJDOperator *op, PetscReal *error);

/* matrix <- L^power matrix R^power, for the diagonals L and R on the host and the power 1 or -1. */
PetscErrorCode BJDMatScaleSides(Mat matrix, const double *const weights[2], int power);

#endif
