/* What this rank may run on: its share of the node's cores, and the GPU that PETSc uses. */
#ifndef BJD_HARDWARE_H
#define BJD_HARDWARE_H

#include "kernels/kernels.h"
#include "petsc_compat.h"

#include <petscmat.h>

/* Collective on the ranks of one node, whose counts may differ. */
PetscErrorCode BJDCountThreads(MPI_Comm node, int *threads);
/* If A lives on a GPU, the settings name the same one and PETSc's stream. */
PetscErrorCode BJDAdoptPetscDevice(Mat A, BJDBackendSettings *settings, PetscBool *adopted);

PetscBool BJDBlasUsesOpenMP(void);
/* Returns the former count. */
int BJDSetBlasThreads(int threads);

#endif
