/* Counts by Sylvester's law: the eigenvalues of a definite pencil below s are as many as the
   negative pivots of A - s B (Grimes, Lewis and Simon, SIAM J. Matrix Anal. Appl. 15, 1994). They
   are seen from the low (side 1) or the high end (-1), and are -1 if they cannot be had. */
#ifndef BJD_INERTIA_H
#define BJD_INERTIA_H

#include "solver/basis/found.h"

/* From the negative pivots of side (A - point B), less those of eliminated rows and so many
   massless ones. */
PetscInt BJDInertiaValues(const BJDProblem *problem, PetscReal point, PetscReal side,
                          PetscInt pivots, PetscInt massless);
/* The same with a factorization. A difference of two counts may do without the massless pivots. */
PetscErrorCode BJDInertiaCount(const BJDProblem *problem, PetscReal point, PetscReal side,
                               PetscInt massless, PetscInt *count);
/* The negative pivots that no shift turns, as B is singular. */
PetscErrorCode BJDInertiaMassless(const BJDProblem *problem, PetscReal side, PetscInt *massless);

/* *missing is how many wanted eigenvalues there are beyond the found ones.
 *obstacle is NULL, or says why that cannot be told. */
PetscErrorCode BJDInertiaMissing(const BJDProblem *problem, const BJDGoal *goal,
                                 const BJDFound *found, PetscInt *missing, const char **obstacle);

#endif
