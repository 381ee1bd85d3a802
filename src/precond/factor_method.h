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
  /* The method does not pivot, and another takes over if it fails; and that has happened. */
  PetscBool tentative, needsPivots;
  double allowedBytes; /* on each rank, if pivots make it outgrow its cost */

  /* From the last BJDFactorCompute(). */
  PetscBool computed;
  PetscBool sound;         /* no zero pivot, and a test solve was backward stable */
  PetscBool lacksMemory;   /* which is why it is not sound */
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

extern const BJDFactorMethod BJDFactorCholesky, BJDFactorMumps, BJDFactorPetscMumps;
/* On one rank alone: an LU with so little fill that it beats MUMPS, and any matrix. */
extern const BJDFactorMethod BJDFactorLight, BJDFactorUnpivoted;
/* By those on rank 0: a matrix too small to share, and any that fits there. */
extern const BJDFactorMethod BJDFactorSmall, BJDFactorGathered;

/* Has the first of the methods that accepts the matrix analyse it. The list ends in NULL. */
static inline PetscErrorCode
BJDFactorChoose(BJDFactor *factor, const BJDFactorMethod *const methods[], PetscBool *accepted)
{
  for (*accepted = PETSC_FALSE; *methods && !*accepted; methods++) {
    factor->method = *methods;
    PetscCall(factor->method->analyze(factor, accepted));
  }
  factor->onKernels = factor->method->onKernels;
  return PETSC_SUCCESS;
}

/* MUMPS's statuses, from its manual: its workspace is too small, and it cannot allocate. */
static inline PetscBool BJDMumpsIsCramped(PetscInt status)
{
  return status == -8 || status == -9 || status == -17 || status == -20;
}

static inline PetscBool BJDMumpsLacksMemory(PetscInt status)
{
  return status == -5 || status == -7 || status == -13 || status == -19;
}

/* The next percentage of spare workspace for delayed pivots; the same if memory allows no more. */
static inline PetscInt BJDMumpsMoreRoom(const BJDFactor *factor, PetscInt room)
{
  const double most = (100 + FIRST_ROOM) * factor->allowedBytes / fmax(factor->cost.bytes, 1) - 100;
  return (PetscInt)fmax((double)room, fmin(3 * (double)room, most));
}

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
