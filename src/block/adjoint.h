/* The adjoint of an operator, and the cross product of a matrix whose one side is short. */
#ifndef BJD_ADJOINT_H
#define BJD_ADJOINT_H

#include "block/operator.h"

/* A shell may compose its adjoint, as another Mat, under this name. */
#define BJD_ADJOINT "BJDAdjoint"

/* A copy of the entries, or else a shell on MatMultHermitianTranspose(). */
PetscErrorCode BJDMatCreateAdjoint(const BJDContext *context, Mat mat, Mat *adjoint);
/* It borrows op, and has its scale. If `inPlace`, a sparse matrix on CPUs is not copied, and each
   thread sums all rows of a product: that is for few products, or few columns. */
PetscErrorCode BJDOperatorCreateAdjoint(BJDOperator *op, PetscBool inPlace, BJDOperator **adjoint);

/* *pairs <- the products of two entries that A^H A takes, for a sparse matrix. */
PetscErrorCode BJDOperatorCountPairs(const BJDOperator *op, double *pairs);
/* A^H A - c c^H, scaled, for a matrix on CPUs; or of an array on one rank, if `outer`, A A^H. It is
   dense, and each rank forms all of it. c is a column, or empty. */
PetscErrorCode BJDOperatorCrossProduct(const BJDOperator *op, PetscBool outer, BJDBlock c,
                                       Mat *product);

#endif
