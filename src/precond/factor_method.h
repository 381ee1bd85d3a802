/* A factor, and the ways to make one. Each way is a file that fills in the table; all calls are
 * collective. */
#ifndef BJD_FACTOR_METHOD_H
#define BJD_FACTOR_METHOD_H

#include "precond/preconditioner.h"

/* A strict factor is a general one whose errors must be near the rounding level, so it takes large
   pivots and refines. A symmetric matrix may be complex Hermitian if BJD_COUNTS_COMPLEX; a definite
   one has real entries. One that is not definite as promised may be reported as unsound. */
typedef enum {
  BJD_FACTOR_GENERAL,
  BJD_FACTOR_STRICT,
  BJD_FACTOR_SYMMETRIC,
  BJD_FACTOR_DEFINITE
} BJDFactorKind;

#ifdef BJD_HAVE_MUMPS
enum { BJD_COUNTS_COMPLEX = 1 };
#else
enum { BJD_COUNTS_COMPLEX = 0 };
#endif

typedef struct {
  BJDSpace *space;
  Mat matrix;
  PetscBool strict, symmetric, definite; /* by its kind */
  const struct BJDFactorMethod *method;
  void *data;
  PetscBool onKernels; /* it is Cholesky's, and a panel costs little more than a column */

  double nonzeros; /* of the matrix */
  BJDFactorCost cost;
  BJDCombination holds; /* what the matrix was last assembled from */
  /* It only preconditions, so it may take small pivots where delaying them would fill it in. */
  PetscBool mayRelax;
  PetscBool relaxed;

  /* From the last BJDFactorCompute(). */
  PetscBool computed;
  PetscBool sound;         /* no zero pivot, and a test solve was backward stable */
  PetscReal amplification; /* |x| / |b| in that solve */
  PetscReal backwardError; /* and |r| / |x| */
  PetscInt negatives;      /* the count of negative eigenvalues, or -1 if unknown */
} BJDFactor;

typedef struct BJDFactorMethod {
  PetscBool onKernels; /* it solves on them, and takes only positive definite matrices */
  /* Sets factor->data and the cost, unless the matrix is not for this method. */
  PetscErrorCode (*analyze)(BJDFactor *factor, PetscBool *accepted);
  /* *failed comes in false, and may be set on one rank only. */
  PetscErrorCode (*compute)(BJDFactor *factor, PetscBool *failed);
  PetscErrorCode (*solve)(BJDFactor *factor, BJDBlock x, BJDBlock y);
  /* Frees the values, and all that belongs to the context. May be NULL. */
  PetscErrorCode (*release)(BJDFactor *factor);
  PetscErrorCode (*destroy)(BJDFactor *factor);
} BJDFactorMethod;

extern const BJDFactorMethod BJDFactorCholesky, BJDFactorMumps, BJDFactorPetscMumps,
    BJDFactorGathered;

/* Nominal seconds of a factorization whose arithmetic takes so long on one core. */
static inline double BJDFactorSeconds(double arithmetic, double entries, double rows, double cores)
{
  return factorSeconds[0] +
         (arithmetic + factorSeconds[1] * entries + factorSeconds[2] * rows) / cores;
}

/* Of a factor with so many reals that solves on the host, on ranks of so many threads. Those serve
   only the BLAS calls on its largest fronts. */
static inline BJDFactorCost BJDPivotedCost(double arithmetic, double reals, double rows,
                                           double ranks, double threads)
{
  const double gain = pow(ranks, factorScaling);

  return (BJDFactorCost){
      .seconds = BJDFactorSeconds(arithmetic, reals, rows, gain * pow(threads, blasScaling)),
      .columnSeconds = solveSeconds[0] + (solveSeconds[1] * reals + solveSeconds[2] * rows) / gain};
}

/* Of a solve on the kernels, for one column of a full panel. */
static inline double BJDSweepSeconds(PetscBool onDevice, double entries, double rows, double cores)
{
  return (sweepSeconds[0] * entries + sweepSeconds[1] * rows) /
         (onDevice ? deviceSweepGain : cores);
}

#endif
