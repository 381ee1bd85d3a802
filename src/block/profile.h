/* What BJDOperatorSurvey() found, over all ranks and times the operator's scale. */
#ifndef BJD_PROFILE_H
#define BJD_PROFILE_H

#include "petsc_compat.h"

typedef struct {
  PetscBool hermitian;    /* to rounding */
  PetscBool tolerated;    /* or only to the operator's allowedSkew */
  PetscBool marked;       /* it has no entries, and its maker says whether it is Hermitian */
  PetscBool plausible;    /* and a few products agree that it is */
  PetscReal norm;         /* the 1-norm, or an estimate of the 2-norm without entries */
  PetscReal smallestSum;  /* the smallest column sum that is not 0 */
  PetscReal skew;         /* an estimate of |A - A^H| / 2 */
  PetscReal lower, upper; /* bounds on the real parts of the eigenvalues; may be infinite */
  PetscReal smallestDiagonal, largestDiagonal;
  PetscBool hasEmptyRows;
} BJDProfile;

/* The points with left <= real part <= right and |imaginary part| <= height. */
typedef struct {
  PetscReal left, right, height;
} BJDBox;

#endif
