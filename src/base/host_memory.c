/* A file that is missing or holds no number sets no limit. */
#include "base/host_memory.h"

#include "base/system_files.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* However much is in use, this part of a limit counts as available, so that small sizes fit. */
static const double leastAvailable = 0.05;

/* The names in one version of control groups. The page cache is listed in memory.stat. Beyond the
   throttle nothing is killed, but a process without swap all but stands still. */
typedef struct {
  const char *limit, *throttle, *usage, *activeCache, *inactiveCache;
} GroupNames;

static const GroupNames version1 = {"memory.limit_in_bytes", NULL, "memory.usage_in_bytes",
                                    "total_active_file ", "total_inactive_file "};
static const GroupNames version2 = {"memory.max", "memory.high", "memory.current", "active_file ",
                                    "inactive_file "};

static void Restrict(BJDHostMemory *memory, double limit, double used)
{
  memory->limit = fmin(memory->limit, limit);
  memory->available = fmin(memory->available, fmax(limit - used, leastAvailable * limit));
}

static void RestrictToGroup(const char *folder, bool isVersion2, void *memory)
{
  const GroupNames *names = isVersion2 ? &version2 : &version1;
  double limit = BJDReadNumber(folder, names->limit, "", 0, INFINITY);

  if (names->throttle) limit = fmin(limit, BJDReadNumber(folder, names->throttle, "", 0, INFINITY));
  if (isinf(limit)) return;
  const double cache = BJDReadNumber(folder, "memory.stat", names->activeCache, 0, 0) +
                       BJDReadNumber(folder, "memory.stat", names->inactiveCache, 0, 0);
  Restrict(memory, limit, fmax(BJDReadNumber(folder, names->usage, "", 0, 0) - cache, 0));
}

static double ProcessBytes(const char *root, const char *key)
{
  return 1024 * BJDReadNumber(root, "proc/self/status", key, 0, 0);
}

static double ResourceLimit(int resource)
{
  struct rlimit limit;

  if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return (double)limit.rlim_cur;
}

BJDHostMemory BJDHostMemoryRead(const char *root, int ranksOnNode)
{
  const double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  BJDHostMemory node = {1024 * BJDReadNumber(root, "proc/meminfo", "MemTotal:", 0, INFINITY),
                        1024 * BJDReadNumber(root, "proc/meminfo", "MemAvailable:", 0, INFINITY)};

  if (isinf(node.limit) && physical > 0) node.limit = physical;
  BJDVisitGroups(root, "memory", RestrictToGroup, &node);
  BJDHostMemory own = {INFINITY, node.available / ranksOnNode};
  Restrict(&own, node.limit / ranksOnNode, ProcessBytes(root, "VmRSS:"));
  Restrict(&own, ResourceLimit(RLIMIT_AS), ProcessBytes(root, "VmSize:"));
  Restrict(&own, ResourceLimit(RLIMIT_DATA), ProcessBytes(root, "VmData:"));
  return own;
}

PetscErrorCode BJDMemoryLimit(MPI_Comm comm, int shares, double *bytes)
{
  MPI_Comm node;
  PetscMPIInt ranksOnNode;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Allreduce(&shares, &ranksOnNode, 1, MPI_INT, MPI_SUM, node));
  PetscCallMPI(MPI_Comm_free(&node));
  *bytes = shares ? BJDHostMemoryRead("", ranksOnNode).limit : INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is only advice. It covers whole pages, since realloc() cannot move a mapping in parts. */
void BJDAskForHugePages(void *memory, size_t bytes)
{
#ifdef MADV_HUGEPAGE
  const size_t lead = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE), least = (size_t)4 << 20;
  if (bytes >= least) (void)madvise((char *)memory - lead, lead + bytes, MADV_HUGEPAGE);
#endif
}

void BJDReleasePages(void *memory, size_t bytes)
{
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)memory % page;

  if (bytes >= lead + page)
    (void)madvise((char *)memory + lead, (bytes - lead) / page * page, MADV_DONTNEED);
}
