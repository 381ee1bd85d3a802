/* Estimates of the ends of a Hermitian spectrum (Lanczos, J. Res. Nat. Bur. Standards 45, 1950). */
#ifndef BJD_LANCZOS_H
#define BJD_LANCZOS_H

#include "block/operator.h"
#include "block/spectrum.h"

/* It stops before `steps` once the Ritz values show that Gershgorin's bound at the end `far` (0 or
   1; else -1) is sharp. */
PetscErrorCode BJDEstimateSpectrum(BJDOperator *op, PetscBool single, PetscInt steps, PetscInt far,
                                   BJDSpectrum *spectrum);
/* Of diag(weights) A diag(weights), without the empty rows where the mask is 0. Both may be NULL.
 */
PetscErrorCode BJDEstimateScaledSpectrum(BJDOperator *op, const double *weights, const double *mask,
                                         PetscInt steps, BJDSpectrum *spectrum);

/* Of an operator that is self-adjoint in the metric, from a start with these weights (or NULL). */
PetscErrorCode BJDEstimateSpectrumIn(BJDOperator *op, BJDOperator *metric, const double *weights,
                                     PetscInt steps, BJDSpectrum *spectrum);

#endif
