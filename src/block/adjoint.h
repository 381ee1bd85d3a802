/* The adjoint of an operator. */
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

#endif
