/* This rank's share of its node's cores. */
#ifndef BJD_THREADS_H
#define BJD_THREADS_H

#include "petsc_compat.h"

/* Collective on the ranks of a node, but the ranks' counts may differ. */
PetscErrorCode BJDCountThreads(MPI_Comm node, int *threads);

#endif
