/* How far an operator is from Hermitian. No answer depends on the seed or on the ranks. */
#ifndef BJD_SYMMETRY_H
#define BJD_SYMMETRY_H

#include "block/operator.h"

/* |a_ij - conj(a_ji)|, unscaled, and i <= j in the user's numbering, from 0. */
typedef struct {
  PetscReal size;
  PetscInt row, column;
} BJDAsymmetry;

/* Of an operator with entries. Differences at the rounding level of their row rank last. */
PetscErrorCode BJDOperatorLargestAsymmetry(BJDOperator *op, BJDAsymmetry *largest);

/* By a few products: whether |A - A^H| <= share |A| in Frobenius' norm. `evenly` also asks
   that the small rows be nearly Hermitian by their own measure. */
PetscErrorCode BJDOperatorLooksHermitian(BJDOperator *op, PetscReal share, PetscBool evenly,
                                         PetscBool *hermitian);

/* Of a surveyed operator: whether it is Hermitian but for the rounding of its entries to a few
   digits, in its small rows as in its large ones. */
PetscErrorCode BJDOperatorIsNearlyHermitian(BJDOperator *op, PetscBool *nearly);

#endif
