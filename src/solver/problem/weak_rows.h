/* Heavy rows that are hardly coupled to the others, such as those with a penalty in both A and B.
   In the user's units they magnify what a search has left in them, so their entries of each
   eigenvector are computed anew. All calls are collective. */
#ifndef BJD_WEAK_ROWS_H
#define BJD_WEAK_ROWS_H

#include "solver/problem/problem.h"

/* This rank's rows of the pencil as it was given, scaled. */
typedef struct {
  const BJDProblem *problem;
  const BJDUnits *units;
  PetscScalar *a, *b; /* the diagonals */
  /* The rest of a row, weighted as in the equilibrated pencil; negative unless the row is weak. */
  double *restOfA, *restOfB;
} BJDWeakRows;

/* For the link that has equilibrated its parent. *weak is NULL if there are none. */
PetscErrorCode BJDWeakRowsCreate(const BJDProblem *link, BJDWeakRows **weak);
PetscErrorCode BJDWeakRowsDestroy(BJDWeakRows **weak);
/* For eigenpairs of the parent. */
PetscErrorCode BJDWeakRowsSolve(const BJDWeakRows *weak, PetscBool hermitian, BJDPairList *list);

static inline PetscBool BJDIsWeakRow(const BJDWeakRows *weak, PetscInt i)
{
  return weak && weak->restOfA[i] >= 0;
}

#endif
