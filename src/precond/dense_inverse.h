/* (A - shift)^-1 by LAPACK, for an array on one rank. */
#ifndef BJD_DENSE_INVERSE_H
#define BJD_DENSE_INVERSE_H

#include "base/tuning.h"
#include "block/operator.h"

static inline double BJDDenseFactorSeconds(const BJDOperator *A)
{
  return PetscSqr(BJD_PARTS) * pow((double)A->space->globalRows, 3) / 3 / frontalFlops /
         pow(A->space->context->totalThreads, factorScaling);
}

/* A must be surveyed. *inverse is NULL if a pivot is 0. The shift is unscaled, as is the result. */
PetscErrorCode BJDDenseInverseCreate(const BJDOperator *A, PetscScalar shift,
                                     BJDOperator **inverse);

#endif
