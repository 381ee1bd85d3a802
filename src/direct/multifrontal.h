/* The multifrontal factorization (Duff and Reid, ACM Trans. Math. Softw. 9, 1983, and SIAM J. Sci.
   Stat. Comput. 5, 1984), of any kind on one tree. The bits of its result do not depend on the
   threads. */
#ifndef BJD_DIRECT_MULTIFRONTAL_H
#define BJD_DIRECT_MULTIFRONTAL_H

#include "direct/factors.h"

typedef struct {
  BJDDirectKind kind; /* definite, if the tree has a border */
  /* The least share of its column that a pivot may have: up to 1/4, or with two sides 1. */
  double threshold;
  /* A column that is zero to rounding, and far beyond, gets a pivot at the rounding level. */
  bool regularizes;
  double addedFlops;         /* by delayed pivots: the most, as the tree counts them */
  double bytes;              /* the most */
  const BJDKernels *kernels; /* from BJDKernelsCpu() */
  int threads;
  BJDDirectDevice device;
  BJDStop stop;
} BJDDirectSettings;

/* With the usual limits; none unless the kernels have fronts. */
BJDDirectDevice BJDDirectDeviceOf(const BJDKernels *kernels, BJDBackend *backend);

/* The forecast of the most that a factorization and its solver hold. */
double BJDDirectBytes(const BJDDirectTree *tree, BJDDirectKind kind, double nonzeros, int threads);

/* The matrix lies within the tree's pattern. Of a definite one, only the entries from a row to
   itself and to later steps are read; they may come in any order, and add up. The factors are
   zeroed unless the status is BJD_DIRECT_DONE. Only the stop and the device can cause an error. */
PetscErrorCode BJDDirectFactor(const BJDDirectTree *tree, BJDDirectMatrix a,
                               BJDDirectSettings settings, BJDDirectFactors *factors,
                               BJDDirectStatus *status);

#endif
