/* The Jacobi-Davidson correction equations of a block (Sleijpen and van der Vorst, SIAM J. Matrix
   Anal. Appl. 17, 1996). Each column has its own shift and recurrence; all share the sparse product
   and the reductions. */
#ifndef BJD_CORRECTION_H
#define BJD_CORRECTION_H

#include "solver/expand/expander.h"

/* M (A - shifts[j] B) t_j = M r_j, with M the projected preconditioner. */
typedef struct {
  BJDOperator *A, *B;
  BJDProjector *projector;
  BJDComplex shifts[BJD_MAX_WIDTH];
  PetscReal reductions[BJD_MAX_WIDTH]; /* of the residual that each column asks for; 1 = none */
  PetscInt maxSteps;

  PetscInt steps; /* taken */
  PetscBool reached, indefinite;
} BJDCorrection;

/* y_j <- ofProduct[j] (A - shifts[j] B) x_j + ofY[j] y_j. ofY may be NULL. */
PetscErrorCode BJDCorrectionApply(const BJDCorrection *equation, BJDBlock x,
                                  const BJDComplex ofProduct[], const BJDComplex ofY[], BJDBlock y);

/* May overwrite r. t has its shape, in any precision. */
typedef PetscErrorCode BJDCorrectionSolverFn(BJDCorrection *equation, BJDBlock r, BJDBlock t);
/* Sets the equations up, has them solved, and appends the corrections. */
PetscErrorCode BJDCorrect(BJDExpander *expander, BJDCorrectionSolverFn *solver);

#endif
