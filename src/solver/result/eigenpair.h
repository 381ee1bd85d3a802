/* A tested eigenpair, in the user's units. */
#ifndef BJD_EIGENPAIR_H
#define BJD_EIGENPAIR_H

#include "block/dense.h"
#include "solver/settings.h"

typedef struct {
  BJDComplex value;
  PetscReal residual, rounding;
  PetscReal normBx;      /* |Bx| / |x| */
  PetscReal errorBound;  /* negative if there is none */
  PetscReal uncertainty; /* of the value, if the problem is well conditioned */
  PetscReal entryError;  /* how far the rounding of the entries may have moved it */
  PetscReal tested;      /* the residual on the scale of the tolerance */
  PetscReal condition;   /* |x| |y| / |y^H B x|, if there is a left vector y */
  PetscBool converged, atRoundingLevel;
  PetscBool sharpened; /* its errors are measured, where those of others are foreseen */
  PetscBool zero;      /* but for errors, and clear of the next value */
  /* The eigenvector is factor (x_column + sign i x_(column+1)), where sign is 0, 1 or -1. */
  PetscInt column, sign;
  PetscReal factor;
} BJDEigenpair;

/* Whether the test cannot tell their values apart. */
static inline PetscBool BJDEigenpairsTie(const BJDEigenpair *a, const BJDEigenpair *b,
                                         const BJDSettings *settings)
{
  const PetscReal resolution =
      settings->conv == BJD_CONV_ABS ? settings->tol / a->normBx : settings->tol * cabs(a->value);
  return cabs(a->value - b->value) <= 10 * fmax(resolution, a->uncertainty + b->uncertainty);
}

#endif
