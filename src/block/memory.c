/* How much host memory a rank may take. */
#include "block/space.h"

#include <sys/resource.h>
#include <unistd.h>

static double ControlGroupLimit(void)
{
  char text[32] = "";
  FILE *file = fopen("/sys/fs/cgroup/memory.max", "r");
  if (!file) return HUGE_VAL;
  const double bytes = fgets(text, sizeof text, file) ? strtod(text, NULL) : 0;
  (void)fclose(file);
  return bytes > 0 ? bytes : HUGE_VAL;
}

PetscErrorCode BJDMemoryLimit(MPI_Comm comm, double *bytes)
{
  static const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
  MPI_Comm node;
  PetscMPIInt neighbours;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, &neighbours));
  PetscCallMPI(MPI_Comm_free(&node));
  const double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  *bytes = fmin(physical > 0 ? physical : HUGE_VAL, ControlGroupLimit()) / neighbours;
  for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
    struct rlimit limit;
    if (!getrlimit(resources[i], &limit)) *bytes = fmin(*bytes, (double)limit.rlim_cur);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSpaceFreeMemory(BJDSpace *space, double *bytes)
{
  BJDContext *context = space->context;
  /* Unlike sysconf(), this counts the page cache as free. */
  FILE *file = fopen("/proc/meminfo", "r");
  const char key[] = "MemAvailable:";
  PetscLogDouble used;
  char line[128];

  PetscFunctionBegin;
  PetscCall(BJDMemoryLimit(context->comm, bytes));
  PetscCall(PetscMemoryGetCurrentUsage(&used));
  *bytes = PetscMax(*bytes - used, 0.05 * *bytes);
  while (file && fgets(line, sizeof line, file))
    if (!strncmp(line, key, strlen(key)))
      *bytes = fmin(*bytes, 1024 * strtod(line + strlen(key), NULL) / context->ranksOnNode);
  PetscCheck(!file || !fclose(file), PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot close /proc/meminfo");
  PetscCall(BJDReduce(context, bytes, 1, MPI_MIN));
  PetscFunctionReturn(PETSC_SUCCESS);
}
