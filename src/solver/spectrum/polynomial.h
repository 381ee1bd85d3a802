/* Chebyshev polynomials that are small on an interval. A step is one fused pass with no reduction.
 */
#ifndef BJD_POLYNOMIAL_H
#define BJD_POLYNOMIAL_H

#include "block/operator.h"

typedef struct {
  PetscReal centre, radius;
  /* P_1(z) = kind z: 1 gives T_k, and 2 gives U_k, which is larger at the ends of the interval but
     smaller in its bulk, where most eigenvalues are. */
  PetscReal kind;
} BJDInterval;

/* Outside the interval T_k grows like exp(k rate) / 2. */
static inline PetscReal BJDGrowthRate(BJDInterval interval, BJDComplex value)
{
  return fabs(creal(cacosh((value - interval.centre) / interval.radius)));
}

PetscReal BJDPolynomial(BJDInterval interval, PetscInt degree, PetscReal value);
/* y <- P_degree((A - centre) / radius) x. Step k but the last writes work[k % 2], and work[1] may
 * be x. */
PetscErrorCode BJDPolynomialSteps(BJDOperator *A, BJDInterval interval, PetscInt degree, BJDBlock x,
                                  const BJDBlock work[2], BJDBlock y);
/* The same in place. The block may be exchanged for another. */
PetscErrorCode BJDPolynomialApply(BJDOperator *A, BJDInterval interval, PetscInt degree,
                                  BJDBlock *x);
void BJDFill(PetscInt count, BJDComplex value, BJDComplex array[]);

#endif
