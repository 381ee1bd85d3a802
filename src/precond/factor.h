/* A sparse direct factorization, whose cost is known before it is paid. factor_method.h lists the
 * ways. */
#ifndef BJD_FACTOR_H
#define BJD_FACTOR_H

#include "precond/factor_method.h"

extern PetscLogEvent BJD_Factor;

/* Takes over the caller's reference to the matrix. A rank may hold so many bytes. `like` is NULL,
   or a factor of the same pattern and layout, whose analysis may serve. */
PetscErrorCode BJDFactorAnalyze(BJDSpace *space, Mat matrix, BJDFactorKind kind, double bytes,
                                const BJDFactor *like, BJDFactor **factor);
/* Takes the values of a matrix of the same pattern and layout, and destroys that. */
PetscErrorCode BJDFactorRenew(BJDFactor *factor, BJDSpace *space, Mat *values);
/* Factors the present values of factor->matrix. Failure is no error: see factor->sound. */
PetscErrorCode BJDFactorCompute(BJDFactor *factor);
/* Frees values that the kernels hold, since their context may end before the analysis does. */
PetscErrorCode BJDFactorRelease(BJDFactor *factor);
PetscErrorCode BJDFactorDestroy(BJDFactor **factor);
/* Estimates the smallest singular value of a matrix of so many rows; -1 if it was not factored.
   Unless it is *clear, the factor's own errors may hide a larger one. */
PetscReal BJDFactorDistance(const BJDFactor *factor, PetscInt rows, PetscBool *clear);
/* K borrows the factor. */
PetscErrorCode BJDPreconditionerSetFactor(BJDPreconditioner *K, BJDFactor *factor,
                                          PetscBool definite);

#endif
