/* A sparse direct factorization, whose cost is known before it is paid. It is MUMPS's where PETSc
   has that; else rank 0 runs PETSc's own, which does not pivot, in METIS's ordering. */
#ifndef BJD_FACTOR_H
#define BJD_FACTOR_H

#include "block/bridge.h"

typedef struct {
  BJDSpace *space;
  Mat matrix, factors;
  PetscBool symmetric; /* real symmetric, so the factors are L D L^T */
  PetscBool distributed;
  Mat *gathered; /* on rank 0, if not distributed */
  IS ordering;
  BJDBridge bridge;

  /* From the analysis: nominal times, and the memory on the fullest rank. */
  double entries, seconds, columnSeconds, bytes;

  /* From the last BJDFactorCompute(). */
  PetscBool sound;         /* no zero pivot, and a test solve was backward stable */
  PetscReal amplification; /* |x| / |b| in that solve */
  PetscInt negatives;      /* the count of negative eigenvalues, or -1 if unknown */
} BJDFactor;

/* Nominal seconds of the analysis of a matrix with so many nonzeros. */
double BJDFactorAnalysisSeconds(double nonzeros);
/* Takes over the caller's reference to the matrix. */
PetscErrorCode BJDFactorAnalyze(BJDSpace *space, Mat matrix, PetscBool hermitian,
                                BJDFactor **factor);
/* Factors new values with the analyzed pattern. Failure is no error: see factor->sound. */
PetscErrorCode BJDFactorCompute(BJDFactor *factor, Mat values);
/* y may be x. */
PetscErrorCode BJDFactorSolve(BJDFactor *factor, BJDBlock x, BJDBlock y);
PetscErrorCode BJDFactorDestroy(BJDFactor **factor);
/* *count <- the negative eigenvalues of a Hermitian matrix, or -1 if no stable factorization fits
   into so many bytes. Takes over the caller's reference. amplification may be NULL; it is 0 for
   lack of memory, and infinite if the factors are unstable. */
PetscErrorCode BJDCountNegative(BJDSpace *space, Mat matrix, double memory, PetscInt *count,
                                PetscReal *amplification);

/* fill.c: a nested dissection of a sequential matrix, and the entries and flops of its Cholesky
   factor in that order. */
PetscErrorCode BJDOrderForFactor(Mat matrix, IS *ordering, double *entries, double *flops);

#endif
