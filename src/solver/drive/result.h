/* The checked eigenpairs that a solve hands back. */
#ifndef BJD_RESULT_H
#define BJD_RESULT_H

#include "solver/basis/basis.h"

/* In the user's units. */
typedef struct {
  BJDComplex value;
  PetscReal residual, rounding, errorBound;
  PetscBool converged;
  /* The eigenvector is factor (x_column + sign i x_(column+1)), where sign is 0, 1 or -1. */
  PetscInt column, sign;
  PetscReal factor;
} BJDEigenpair;

typedef struct {
  PetscInt count;
  BJDEigenpair *pairs; /* best first */
  BJDBlock vectors;    /* unused if the eigenvectors are columns of the basis */
  /* The first found column that failed the test though it is above its rounding level, or -1. */
  PetscInt improvable;
  PetscBool converged;
  PetscBool constrained; /* the deflated vectors exert forces on the eigenvectors */
} BJDResult;

/* Forms the best eigenpairs from the found columns and tests them on residuals computed anew. */
PetscErrorCode BJDResultCompute(BJDBasis *basis, const BJDGoal *goal, BJDResult *result);
PetscErrorCode BJDResultReset(BJDResult *result);

#endif
