/* This rank's share of its node's cores. */
#ifndef BJD_THREADS_H
#define BJD_THREADS_H

#include "petsc_compat.h"

/* Collective, but the ranks' counts may differ. */
PetscErrorCode BJDCountThreads(MPI_Comm comm, int *threads);

#endif
