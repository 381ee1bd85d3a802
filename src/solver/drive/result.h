/* The checked eigenpairs that a solve hands back. */
#ifndef BJD_RESULT_H
#define BJD_RESULT_H

#include "solver/basis/basis.h"

/* In the user's units. */
typedef struct {
  BJDComplex value;
  PetscReal residual, rounding, errorBound;
  PetscReal uncertainty; /* of the value, if the problem is well conditioned */
  PetscReal tested;      /* the residual on the scale of the tolerance */
  PetscBool converged, atRoundingLevel;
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
  PetscBool undeflated;  /* the eigenvectors have their share of the deflated ones */
  PetscReal shortfall;   /* the largest ratio of a residual to its tolerance */
  const char *doubt;     /* NULL, or why small residuals do not make it right */
  /* Of a non-Hermitian search: its own pairs before any map, in the arena. */
  PetscInt schurCount;
  BJDPair *schurPairs;
} BJDResult;

/* Forms the best eigenpairs from the found columns and tests them on residuals computed anew.
   Unless it `mayImprove` by a tighter search, vectors that a map has spoilt are computed anew. */
PetscErrorCode BJDResultCompute(BJDBasis *basis, const BJDGoal *goal, PetscBool mayImprove,
                                BJDResult *result);
/* The same test for so many pairs of a Hermitian problem, in that order, beside a basis without
   found ones. It takes the vectors over. */
PetscErrorCode BJDResultOfPairs(const BJDBasis *basis, BJDBlock *vectors, BJDPair pairs[],
                                PetscInt count, const PetscInt order[], BJDResult *result);
PetscErrorCode BJDResultReset(BJDResult *result);

#endif
