/* A symmetric permutation of a distributed matrix, in one exchange and without MatSetValues(). */
#ifndef BJD_PERMUTE_H
#define BJD_PERMUTE_H

#include "block/host_rows.h"
#include "block/operator.h"

/* The matrix with row and column i renumbered to numbers[i], distributed as `layout` says. */
PetscErrorCode BJDOperatorPermute(const BJDOperator *op, const PetscInt numbers[],
                                  PetscLayout layout, Mat *permuted);

#endif
