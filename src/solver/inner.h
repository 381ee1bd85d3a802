/* The correction equations of a block, and the Krylov solvers for them. Each column has its own
   shift and recurrence; all share the sparse product and the reductions. */
#ifndef BJD_INNER_H
#define BJD_INNER_H

#include "solver/problem.h"

/* M (A - shifts[j] B) t_j = M r_j, with M the projected preconditioner. */
typedef struct {
  BJDOperator *A, *B;
  BJDProjector *projector;
  BJDComplex shifts[BJD_MAX_WIDTH];
  PetscReal
      reductions[BJD_MAX_WIDTH]; /* of the residual norm that each column asks for; 1 = none */
  PetscInt maxSteps;

  PetscInt steps; /* taken */
  PetscBool reached, indefinite;
} BJDCorrection;

/* y_j <- ofProduct[j] (A - shifts[j] B) x_j + ofY[j] y_j. ofY may be NULL. */
PetscErrorCode BJDCorrectionApply(const BJDCorrection *equation, BJDBlock x,
                                  const BJDComplex ofProduct[], const BJDComplex ofY[], BJDBlock y);

/* Both overwrite r. t has its shape, in any precision. */
PetscErrorCode BJDMinres(BJDCorrection *equation, BJDBlock r, BJDBlock t);
PetscErrorCode BJDGmres(BJDCorrection *equation, BJDBlock r, BJDBlock t);

#endif
