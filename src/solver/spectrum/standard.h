/* S = B^-1 A of a Hermitian pencil, from products alone, and an interval that holds its spectrum.
   S is self-adjoint in B. */
#ifndef BJD_STANDARD_H
#define BJD_STANDARD_H

#include "base/tuning.h"
#include "solver/spectrum/polynomial.h"

/* It stays where it was created. */
typedef struct {
  BJDOperator *A, *B; /* borrowed; B may be NULL */
  BJDOperator *S;     /* NULL until it is created */
  BJDInterval range;

  const double *weights; /* borrowed: diag(B)^-1/2, or NULL */
  double *squares;       /* of those */
  BJDOperator *scaledB;  /* diag(B)^-1 B, or NULL without weights */
  BJDInterval ofB;       /* holds the spectrum of that, or of B */
  PetscInt degree;       /* of the polynomial that stands for B^-1 */
} BJDStandardForm;

/* `floor` is a positive bound below the spectrum of B, with the weights on both sides. B^-1 gets
   the relative accuracy that is asked. */
PetscErrorCode BJDStandardFormCreate(BJDOperator *A, BJDOperator *B, const double *weights,
                                     PetscReal floor, PetscReal accuracy, BJDStandardForm *form);
PetscErrorCode BJDStandardFormDestroy(BJDStandardForm *form);
/* y <- B^-1 x; they do not overlap. */
PetscErrorCode BJDStandardFormSolve(const BJDStandardForm *form, BJDBlock x, BJDBlock y);
/* y <- factor (S - centre) x / radius + ofY y + ofZ z, for at most a panel. A 0 drops its term. */
PetscErrorCode BJDStandardFormStep(const BJDStandardForm *form, PetscReal factor, BJDBlock x,
                                   PetscReal ofY, BJDBlock y, PetscReal ofZ, BJDBlock z);

/* Whether it is time to ask for a stop, after so many steps. */
static inline PetscBool BJDStandardFormPauses(const BJDStandardForm *form, PetscInt steps)
{
  return steps % (1 + STEPS_BETWEEN_STOPS / (1 + form->degree)) == 0;
}

/* From pi at the low end of the range to 0 at its high end. */
static inline PetscReal BJDAngle(BJDInterval range, PetscReal value)
{
  return acos(PetscClipInterval((value - range.centre) / range.radius, -1, 1));
}

#endif
