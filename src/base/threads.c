#include "base/threads.h"

#include "base/address_space.h"
#include "base/system_files.h"

#include <ctype.h>
#include <omp.h>
#include <pthread.h>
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

/* OMP_STACKSIZE counts kilobytes, unless a letter follows. */
static double StackBytes(void)
{
  static const char units[] = "BKMG";
  const char *given = getenv("OMP_STACKSIZE");
  pthread_attr_t attributes;
  size_t usual = 0;
  char *end;

  if (!pthread_attr_init(&attributes)) {
    (void)pthread_attr_getstacksize(&attributes, &usual); /* neither call fails on Linux */
    (void)pthread_attr_destroy(&attributes);
  }
  if (!given) return (double)usual;
  const double count = strtod(given, &end);
  const char letter = end[strspn(end, " ")];
  const char *unit = strchr(units, letter ? toupper((unsigned char)letter) : 'K');
  return unit && count > 0 ? count * pow(1024, (double)(unit - units)) : (double)usual;
}

/* OpenMP ends the process if it cannot start a thread. So under a cap on addresses the team starts
   at once, with no more threads than take half of the room. Returns their count. */
static int StartTeam(int threads)
{
  int started = 1;

  while (threads > 1 && !BJDHasRoomFor((size_t)fmin(2 * (threads - 1) * StackBytes(), 1e18)))
    threads /= 2;
#pragma omp parallel num_threads(threads)
#pragma omp single
  started = omp_get_num_threads();
  return started;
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
  /* The caller may have lowered the count, with omp_set_num_threads() or threadpoolctl. */
  if (getenv("OMP_NUM_THREADS") || omp_get_max_threads() < *threads)
    *threads = omp_get_max_threads();
  if (BJDAddressesAreCapped()) *threads = StartTeam(*threads);
  PetscFunctionReturn(PETSC_SUCCESS);
}
