#include "base/threads.h"

#include <omp.h>
#include <sched.h>

/* Unbound ranks each see every core of the node, and must share them. */
PetscErrorCode BJDCountThreads(MPI_Comm node, int *threads)
{
  cpu_set_t own, all;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(node, &ranks));
  CPU_ZERO(&own);
  if (sched_getaffinity(0, sizeof own, &own)) CPU_SET(0, &own);
  PetscCallMPI(MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, node));

  *threads = PetscMax(1, PetscMin(CPU_COUNT(&own), CPU_COUNT(&all) / ranks));
  if (getenv("OMP_NUM_THREADS")) *threads = omp_get_max_threads();
  PetscFunctionReturn(PETSC_SUCCESS);
}
