/* A small residual is not enough: a value must have a digit, or be a zero that stands clear of the
   next value. */
#ifndef BJD_DIGITS_H
#define BJD_DIGITS_H

#include "solver/problem/problem.h"
#include "solver/result/eigenpair.h"

/* What the search knows beside the pairs that it returns. All may be empty. */
typedef struct {
  PetscInt foundCount;
  const BJDPair *found; /* converged ones */
  const BJDRitz *ritz;
  BJDBlock guards; /* its vectors */
  /* Applies the inverse of A - shift B, up to its sign. */
  const BJDPreconditioner *inverse;
  PetscScalar shift;
  PetscBool mayFactor;
} BJDSurroundings;

typedef struct {
  PetscReal largestZero; /* the modulus, in the user's units; negative without zeros */
  PetscInt lacking;      /* the pairs without a digit, which are marked as not converged */
  PetscInt improvable;   /* the first column among them whose residual can still fall, or -1 */
  PetscReal shortfall;   /* by which factor it should */
  PetscReal slack; /* the tolerance over the least residual of a pair that lacks digits, or 0 */
} BJDDigits;

/* For tested pairs of this problem, whose columns are those of `vectors`. It may lower their error
   bounds. */
PetscErrorCode BJDJudgeDigits(const BJDProblem *problem, const BJDSurroundings *around,
                              BJDBlock vectors, PetscInt count, BJDEigenpair pairs[],
                              BJDDigits *digits);

#endif
