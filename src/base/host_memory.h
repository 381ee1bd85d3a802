/* How much of the host's memory a rank may take, in bytes, and in what pages. */
#ifndef BJD_HOST_MEMORY_H
#define BJD_HOST_MEMORY_H

#include "petsc_compat.h"

typedef struct {
  double limit;
  double available; /* of the limit; the page cache counts, since it gives way */
} BJDHostMemory;

/* This rank's share of the node's memory and of its control groups', within its resource limits.
   /proc and /sys are looked for in `root`, which is "" for the running system. */
BJDHostMemory BJDHostMemoryRead(const char *root, int ranksOnNode);

/* The limit on the running system. Collective, but the result is this rank's. `shares` is 1, or 0
   for a rank that will take nothing. */
PetscErrorCode BJDMemoryLimit(MPI_Comm comm, int shares, double *bytes);

/* For a large array that is yet to be written: fresh small pages would take longer than that. */
void BJDAskForHugePages(void *memory, size_t bytes);
/* The system may take back the whole pages of an array whose contents are not needed. */
void BJDReleasePages(void *memory, size_t bytes);

#endif
