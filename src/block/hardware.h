/* What this rank may run on: the threads of its BLAS, and the GPU that PETSc uses. */
#ifndef BJD_HARDWARE_H
#define BJD_HARDWARE_H

#include "kernels/kernels.h"
#include "petsc_compat.h"

#include <petscmat.h>

/* If A lives on a GPU, the settings name the same one and PETSc's stream. */
PetscErrorCode BJDAdoptPetscDevice(Mat A, BJDBackendSettings *settings, PetscBool *adopted);

#define BJD_NO_ROOM_FOR_BLAS                                                                       \
  "Out of memory for OpenBLAS, which takes 128 MB of addresses for each thread: raise ulimit -v, " \
  "or set OPENBLAS_NUM_THREADS=1"

PetscBool BJDBlasUsesOpenMP(void);
/* Collective. Has the BLAS take its workspace, and fails if there is no room for it. */
PetscErrorCode BJDRequireBlasMemory(MPI_Comm comm);
/* Returns the former count. */
int BJDSetBlasThreads(int threads);

#endif
