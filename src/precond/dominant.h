/* The diagonal of a matrix-free Hermitian problem, where it tells much of the eigenvalues, as in
   configuration interaction. All calls are collective. */
#ifndef BJD_DOMINANT_H
#define BJD_DOMINANT_H

#include "precond/preconditioner.h"

typedef struct {
  BJDSpace *space;
  double *a, *b;      /* of the scaled operators, on the host */
  PetscReal coupling; /* the mean 2-norm of a row of A without its diagonal entry */
} BJDDominant;

/* From the stand-in if that is diagonal, or else from the surveyed shell, which need not give it if
   its rows differ widely in size. *dominant is NULL without
   either, and where the shell's tells little and is not `demanded`. B and hasPcMatrix may be NULL.
 */
PetscErrorCode BJDDominantCreate(BJDOperator *A, const BJDOperator *B, Mat hasPcMatrix,
                                 PetscBool demanded, BJDDominant **dominant);
PetscErrorCode BJDDominantDestroy(BJDDominant **dominant);
/* Takes the weights 1 / (a_i - value b_i), with no denominator nearer to 0 than `least`. */
PetscErrorCode BJDDominantInvert(const BJDDominant *dominant, PetscReal value, PetscReal least,
                                 double **weights);
/* Takes weights that are 1 on at least so many rows with the lowest side a_i / b_i, and else 0. */
PetscErrorCode BJDDominantSelect(const BJDDominant *dominant, PetscReal side, PetscInt count,
                                 double **weights);
/* A definite preconditioner of side A - key B; an infinite key stands for the lowest row's. */
PetscErrorCode BJDPreconditionerSetDominant(BJDPreconditioner *K, const BJDDominant *dominant,
                                            PetscReal side, PetscReal key);

#endif
