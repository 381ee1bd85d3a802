/* The checked eigenpairs that a solve hands back. */
#ifndef BJD_RESULT_H
#define BJD_RESULT_H

#include "solver/basis/basis.h"
#include "solver/drive/digits.h"

typedef struct {
  const BJDProblem *link; /* that was searched */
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
PetscErrorCode BJDResultCompute(BJDBasis *basis, const BJDGoal *goal, const BJDSurroundings *around,
                                PetscBool mayImprove, BJDResult *result);
/* The same test for so many pairs of a Hermitian problem, in that order, beside a basis without
   found ones. It takes the vectors over. */
PetscErrorCode BJDResultOfPairs(const BJDBasis *basis, const BJDSurroundings *around,
                                BJDBlock *vectors, BJDPair pairs[], PetscInt count,
                                const PetscInt order[], BJDResult *result);
/* Makes the first vectors of a Hermitian result orthogonal to the others, which have distant values
   and come from another solve. Pair j must have column j. */
PetscErrorCode BJDResultPartEnds(const BJDProblem *root, PetscInt first, BJDResult *result);
/* The residuals anew, for Hermitian pairs in the order of their columns. */
PetscErrorCode BJDResultRemeasure(const BJDProblem *root, BJDResult *result);
PetscErrorCode BJDResultReset(BJDResult *result);

/* By ascending keys; pairs with equal ones keep their order. */
void BJDResultSort(BJDResult *result, PetscReal (*key)(BJDComplex value, PetscReal parameter),
                   PetscReal parameter);

#endif
