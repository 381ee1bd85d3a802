/* A factor, and the ways to make one. Each way is a file that fills in the table; all calls are
 * collective. */
#ifndef BJD_FACTOR_METHOD_H
#define BJD_FACTOR_METHOD_H

#include "direct/cost.h"
#include "precond/preconditioner.h"

/* A strict factor is a general one on one rank, for inverse iteration. Its errors must be near the
   rounding level, so it takes large pivots and refines, and a singular matrix gives huge solutions.
   A symmetric or definite matrix is Hermitian. One that is not definite as promised may be reported
   as unsound. */
typedef enum {
  BJD_FACTOR_GENERAL,
  BJD_FACTOR_STRICT,
  BJD_FACTOR_SYMMETRIC,
  BJD_FACTOR_DEFINITE
} BJDFactorKind;

typedef struct {
  BJDSpace *space;
  Mat matrix;
  PetscBool strict, symmetric, definite; /* by its kind */
  const struct BJDFactorMethod *method;
  void *data;
  struct BJDDirectTree *tree; /* or NULL: an analysis that factors of one pattern share */
  PetscBool onKernels;        /* a panel costs little more than a column */
  PetscBool cholesky; /* it takes no pivots, so it is unsound if the matrix is not definite */

  double nonzeros; /* of the matrix */
  BJDFactorCost cost;
  BJDCombination holds; /* what the matrix was last assembled from */
  /* It only preconditions, so it may take small pivots where delaying them would fill it in. */
  PetscBool mayRelax;
  PetscBool relaxed;
  PetscBool adjoint;   /* solves are with the adjoint meanwhile, if the method has those */
  double allowedBytes; /* on each rank, if pivots make it outgrow its cost */

  /* From the last BJDFactorCompute(). */
  PetscBool computed;
  PetscBool sound;                /* no zero pivot, and a test solve was backward stable */
  PetscBool lacksMemory, stopped; /* which is why it is not sound */
  PetscReal amplification;        /* |x| / |b| in that solve */
  PetscReal backwardError;        /* and |r| / |x| */
  PetscInt negatives;             /* the count of negative eigenvalues, or -1 if unknown */
} BJDFactor;

typedef struct BJDFactorMethod {
  /* Sets factor->data, the cost and the two flags, unless the matrix is not for this method. */
  PetscErrorCode (*analyze)(BJDFactor *factor, PetscBool *accepted);
  /* *failed comes in false, and may be set on one rank only. */
  PetscErrorCode (*compute)(BJDFactor *factor, PetscBool *failed);
  PetscErrorCode (*solve)(BJDFactor *factor, BJDBlock x, BJDBlock y);
  /* Frees the values, and all that belongs to the context. May be NULL. */
  PetscErrorCode (*release)(BJDFactor *factor);
  PetscErrorCode (*destroy)(BJDFactor *factor);
  PetscBool hasAdjoint;
} BJDFactorMethod;

/* By src/direct: a real definite matrix on several ranks; any matrix on one rank, or
   gathered there if that beats MUMPS; and any at all, if need be at an infinite cost. */
extern const BJDFactorMethod BJDFactorCholesky, BJDFactorDirect, BJDFactorGathered;
extern const BJDFactorMethod BJDFactorMumps;

/* Of a factor by src/direct on one host, with so many flops and reals in each of its triangles. */
static inline BJDFactorCost BJDDirectCost(int triangles, double flops, double reals, double rows,
                                          BJDDirectMachine machine)
{
  return (BJDFactorCost){.seconds =
                             BJDFrontalSeconds(triangles * flops, triangles * reals, rows, machine),
                         .columnSeconds = BJD_PARTS * BJDSweepSeconds(reals, rows, machine)};
}

/* Whether rank 0 alone, on the cores of so many ranks, is faster than MUMPS on all of them. */
static inline PetscBool BJDGatheringWins(int ranks, int lenders)
{
  return ranks <= MOST_GATHERING_RANKS * lenders;
}

/* Of a factor by MUMPS with so many reals, on ranks of so many threads. Those serve only the BLAS
   calls on its largest fronts. */
static inline BJDFactorCost BJDPivotedCost(double arithmetic, double reals, double rows,
                                           double ranks, double threads)
{
  const double gain = pow(ranks, factorScaling);
  const double seconds = arithmetic + factorSeconds[1] * reals + factorSeconds[2] * rows;

  return (BJDFactorCost){
      .seconds = factorSeconds[0] + seconds / (gain * pow(threads, blasScaling)),
      .columnSeconds = solveSeconds[0] + (solveSeconds[1] * reals + solveSeconds[2] * rows) / gain};
}

#endif
