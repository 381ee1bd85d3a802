/* The pairs that have converged, and the vectors that the user has deflated. */
#ifndef BJD_FOUND_H
#define BJD_FOUND_H

#include "solver/problem/problem.h"

typedef struct {
  PetscInt deflated, count;
  BJDPair *pairs;   /* pair j belongs to column deflated + j */
  PetscInt version; /* changes whenever a column changes or goes */
  /* Views of the deflated and then the found columns, which the active ones follow: the vectors,
     their images under B and in the inner product, and the two sides of I - range dual^H, which
     deflates a residual. */
  BJDBlock Q, BQ, inner, range, dual;
} BJDFound;

/* The indices of the pairs, best first, in the context's arena. */
PetscErrorCode BJDFoundSort(const BJDFound *found, PetscInt **order);
/* How many lie in the goal's region. */
PetscInt BJDFoundInside(const BJDFound *found, const BJDGoal *goal);
/* How many of the best are wanted, once none is pending. */
PetscInt BJDFoundWanted(const BJDFound *found, const BJDGoal *goal);
/* The count-th best pair. */
PetscErrorCode BJDFoundLast(const BJDFound *found, PetscInt count, BJDPair *pair);
/* dual^H A Q over the found columns. */
PetscErrorCode BJDFoundProject(const BJDFound *found, BJDOperator *A, BJDDense *projection);
/* Makes the projector that of K with the found columns and `active` more deflated. */
PetscErrorCode BJDFoundProjector(const BJDFound *found, const BJDPreconditioner *K, PetscInt active,
                                 PetscBool single, BJDProjector *projector);

/* Takes the found vectors out of x, and keeps it off the eliminated rows. */
PetscErrorCode BJDFoundDeflate(const BJDFound *found, const BJDProblem *problem, BJDBlock x);
/* The products with A / radius after which the found vectors, which come back from their own
   errors, must be deflated again. Constraints come back with each product. */
PetscInt BJDFoundUndeflatedSteps(const BJDFound *found, PetscReal radius);

/* One of the views, without the deflated columns. */
static inline BJDBlock BJDFoundColumns(const BJDFound *found, BJDBlock view)
{
  return BJDColumns(view, found->deflated, view.width);
}

/* eigenvectors.c: the best eigenpairs of a non-Hermitian problem, from its Schur vectors: as many
   as the goal asks for, or one more to complete a conjugate pair. */
PetscErrorCode BJDFoundEigenvectors(const BJDFound *found, const BJDProblem *problem,
                                    const BJDGoal *goal, BJDPairList *list);

/* deflated.c: whether so many of the first columns span an invariant subspace. */
PetscErrorCode BJDFoundIsInvariant(const BJDFound *found, const BJDProblem *problem, PetscInt count,
                                   PetscBool *invariant);
/* Adds the share of the deflated vectors to those eigenvectors, if these span an
   invariant subspace. Else they are constraints. */
PetscErrorCode BJDFoundUndeflate(const BJDFound *found, const BJDProblem *problem,
                                 BJDPairList *list, PetscBool *invariant);

#endif
