/* The checked eigenpairs that a solve hands back. */
#ifndef BJD_RESULT_H
#define BJD_RESULT_H

#include "solver/basis/basis.h"
#include "solver/notes.h"
#include "solver/result/digits.h"

typedef struct {
  const BJDProblem *link; /* that was searched */
  PetscInt count;
  BJDEigenpair *pairs; /* best first */
  BJDBlock vectors;    /* unused if the eigenvectors are columns of the basis */
  /* Or empty. Column i has y with y^H B x = 1 for pair i; a conjugate pair has its two parts. */
  BJDBlock left;
  /* The first found column that failed the test though it is above its rounding level, or -1. */
  PetscInt improvable;
  PetscBool converged;
  PetscBool constrained; /* the deflated vectors exert forces on the eigenvectors */
  PetscBool undeflated;  /* the eigenvectors have their share of the deflated ones */
  PetscReal shortfall;   /* the largest ratio of a residual to its tolerance */
  PetscReal slack; /* the tolerance over the least residual of a pair that lacks digits, or 0 */
  const char *rejection; /* NULL, or why small residuals do not make it right */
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
/* BJDFindBlurredValue() for its pairs, with the bounds that it has sharpened. */
PetscErrorCode BJDResultFindBlur(const BJDResult *result, const BJDProblem *problem, PetscInt count,
                                 const BJDPair all[], const PetscInt order[], PetscReal next,
                                 const char **cause);
/* For values that cannot be trusted, whatever their residuals. */
PetscErrorCode BJDResultReject(BJDResult *result, const char *cause, BJDNotes *warnings);
PetscErrorCode BJDResultReset(BJDResult *result);

/* By ascending keys; pairs with equal ones keep their order. */
void BJDResultSort(BJDResult *result, PetscReal (*key)(BJDComplex value, BJDComplex parameter),
                   BJDComplex parameter);

static inline PetscReal BJDSignedValue(BJDComplex value, BJDComplex sign)
{
  return creal(sign) * creal(value);
}

static inline PetscReal BJDDistance(BJDComplex value, BJDComplex target)
{
  return cabs(value - target);
}

#endif
