#include "base/threads.h"

#include "base/system_files.h"

#include <omp.h>
#include <sched.h>

/* Without a limit, version 1 has the quota -1 and version 2 "max". */
static void RestrictToGroup(const char *folder, bool version2, void *cores)
{
  const double quota = BJDReadNumber(folder, version2 ? "cpu.max" : "cpu.cfs_quota_us", "", 0, 0);
  const double period =
      BJDReadNumber(folder, version2 ? "cpu.max" : "cpu.cfs_period_us", "", version2, 0);

  if (quota > 0 && period > 0) *(double *)cores = fmin(*(double *)cores, quota / period);
}

double BJDCpuQuota(const char *root)
{
  double cores = INFINITY;

  BJDVisitGroups(root, "cpu", RestrictToGroup, &cores);
  return cores;
}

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

  /* Threads that wait for each other stall when one has used up the quota. */
  const int cores = (int)fmin(CPU_COUNT(&all), BJDCpuQuota("") + 0.5);
  *threads = PetscMax(1, PetscMin(CPU_COUNT(&own), cores / ranks));
  if (getenv("OMP_NUM_THREADS")) *threads = omp_get_max_threads();
  PetscFunctionReturn(PETSC_SUCCESS);
}
