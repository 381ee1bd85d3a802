/* A sparse direct factorization, whose cost is known before it is paid. It is MUMPS's where PETSc
   has that; else rank 0 runs PETSc's own, which does not pivot, in METIS's ordering. */
#ifndef BJD_FACTOR_H
#define BJD_FACTOR_H

#include "precond/preconditioner.h"

typedef struct {
  BJDSpace *space;
  Mat matrix, factors;
  PetscBool symmetric; /* real symmetric, so the factors are L D L^T */
  PetscBool distributed;
  Mat *gathered; /* on rank 0, if not distributed */
  IS ordering;
  BJDBridge bridge;

  double nonzeros, entries; /* of the matrix and of its factors */
  BJDFactorCost cost;
  BJDCombination holds; /* what the matrix was last assembled from */
  /* It only preconditions, so it may take small pivots where delaying them would fill it in. */
  PetscBool mayRelax;
  PetscBool relaxed;
  PetscBool
      strict; /* its errors must be near the rounding level, so it takes large pivots and refines */

  /* From the last BJDFactorCompute(). */
  PetscBool computed;
  PetscBool sound;         /* no zero pivot, and a test solve was backward stable */
  PetscReal amplification; /* |x| / |b| in that solve */
  PetscReal backwardError; /* and |r| / |x| */
  PetscInt negatives;      /* the count of negative eigenvalues, or -1 if unknown */
} BJDFactor;

/* Takes over the caller's reference to the matrix. */
PetscErrorCode BJDFactorAnalyze(BJDSpace *space, Mat matrix, PetscBool symmetric,
                                BJDFactor **factor);
/* Takes the values of a matrix of the same pattern and layout, and destroys that. */
PetscErrorCode BJDFactorRenew(BJDFactor *factor, BJDSpace *space, Mat *values);
/* Factors the present values of factor->matrix. Failure is no error: see factor->sound. */
PetscErrorCode BJDFactorCompute(BJDFactor *factor);
PetscErrorCode BJDFactorDestroy(BJDFactor **factor);
/* K borrows the factor. */
PetscErrorCode BJDPreconditionerSetFactor(BJDPreconditioner *K, BJDFactor *factor,
                                          PetscBool definite);

#endif
