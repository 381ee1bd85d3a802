/* This rank's share of its node's cores. */
#ifndef BJD_THREADS_H
#define BJD_THREADS_H

#include "petsc_compat.h"

/* The cores' worth of time that the control groups allow, or infinity. `root` is "" but in tests.
 */
double BJDCpuQuota(const char *root);
/* Collective on the ranks of a node, but the ranks' counts may differ. */
PetscErrorCode BJDCountThreads(MPI_Comm node, int *threads);

#endif
