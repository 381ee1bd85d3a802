/* Eigenpairs of a Hermitian problem that outlast the search that found them. A later search
 * deflates only those near its region, so its work does not grow with their number. */
#ifndef BJD_EIGENSET_H
#define BJD_EIGENSET_H

#include "solver/basis/basis.h"

typedef struct {
  BJDBlock vectors;
  BJDPair *pairs; /* pair j belongs to column j */
  /* All that lie between these two values are locked in the present search. A search can have found
     another pair again only outside them. */
  PetscReal locked[2];
  PetscInt lockedCount, version; /* the latter is that of the found pairs just after that */
} BJDEigenset;

static inline PetscBool BJDPairIsIn(const BJDPair *pair, const PetscReal range[2])
{
  return creal(pair->value) >= range[0] && creal(pair->value) <= range[1];
}

PetscInt BJDCountPairsIn(PetscInt count, const BJDPair pairs[], const PetscReal range[2]);

PetscErrorCode BJDEigensetCreate(BJDSpace *space, BJDEigenset *set);
PetscErrorCode BJDEigensetDestroy(BJDEigenset *set);
/* Adds the columns whose pairs lie in the range. */
PetscErrorCode BJDEigensetAdd(BJDEigenset *set, BJDBlock vectors, const BJDPair pairs[],
                              const PetscReal range[2]);
/* Moves those into reserved columns of the basis, and counts them. */
PetscErrorCode BJDEigensetHandOver(BJDEigenset *set, const PetscReal range[2], BJDBasis *basis,
                                   PetscInt *count);
/* The indices of those in the range, by ascending value, in the context's arena. */
PetscErrorCode BJDEigensetSort(const BJDEigenset *set, const PetscReal range[2], PetscInt *count,
                               PetscInt **order);

/* Makes the pairs in and around the region the found ones of a basis that has none. */
PetscErrorCode BJDEigensetLockNear(BJDEigenset *set, const PetscReal region[2], const BJDGoal *goal,
                                   BJDBasis *basis);
/* Takes the found pairs in their place. If the search has lost some that lie outside the
   region, the set keeps its own there. */
PetscErrorCode BJDEigensetUpdate(BJDEigenset *set, const PetscReal region[2],
                                 const BJDFound *found);

#endif
