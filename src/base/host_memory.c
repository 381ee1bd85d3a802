/* The files are those of proc(5), and of the kernel's guides to cgroup v1 and v2. One that is
   missing or holds no number sets no limit. */
#include "base/host_memory.h"

#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* However much is in use, this part of a limit counts as available, so that small sizes fit. */
static const double leastAvailable = 0.05;

/* The names in one version of control groups. The page cache is listed in memory.stat. */
typedef struct {
  const char *mount, *limit, *usage, *activeCache, *inactiveCache;
} GroupNames;

static const GroupNames version1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                    "memory.usage_in_bytes", "total_active_file ",
                                    "total_inactive_file "};
static const GroupNames version2 = {"/sys/fs/cgroup", "memory.max", "memory.current",
                                    "active_file ", "inactive_file "};

static FILE *Open(const char *folder, const char *name)
{
  char path[PETSC_MAX_PATH_LEN];
  const int length = snprintf(path, sizeof path, "%s/%s", folder, name);

  return length > 0 && (size_t)length < sizeof path ? fopen(path, "r") : NULL;
}

/* The number after `key` on the first line that begins with it. */
static double ReadNumber(const char *folder, const char *name, const char *key, double otherwise)
{
  FILE *file = Open(folder, name);
  char line[256], *end;
  double number = otherwise;

  if (!file) return otherwise;
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, key, strlen(key))) continue;
    number = strtod(line + strlen(key), &end);
    if (end == line + strlen(key)) number = otherwise;
    break;
  }
  (void)fclose(file);
  return number;
}

static void Restrict(BJDHostMemory *memory, double limit, double used)
{
  memory->limit = fmin(memory->limit, limit);
  memory->available = fmin(memory->available, fmax(limit - used, leastAvailable * limit));
}

/* A group is bound by all its ancestors. A container may see only the top, which is its own. */
static void RestrictToGroup(BJDHostMemory *memory, const char *root, const GroupNames *names,
                            const char *group)
{
  char folder[PETSC_MAX_PATH_LEN];
  const int length = snprintf(folder, sizeof folder, "%s%s%s", root, names->mount, group);

  if (length < 0 || (size_t)length >= sizeof folder) return;
  char *path = folder + length - strlen(group);
  for (char *end = folder + length; end; end = strrchr(path, '/')) {
    *end = '\0';
    const double limit = ReadNumber(folder, names->limit, "", INFINITY);
    if (isinf(limit)) continue;
    const double cache = ReadNumber(folder, "memory.stat", names->activeCache, 0) +
                         ReadNumber(folder, "memory.stat", names->inactiveCache, 0);
    Restrict(memory, limit, fmax(ReadNumber(folder, names->usage, "", 0) - cache, 0));
  }
}

static bool ListsMemory(char *controllers)
{
  while (controllers)
    if (!strcmp(strsep(&controllers, ","), "memory")) return true;
  return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and that of version 2 has no controllers. */
static void RestrictToGroups(BJDHostMemory *memory, const char *root)
{
  FILE *file = Open(root, "proc/self/cgroup");
  char line[PETSC_MAX_PATH_LEN];

  if (!file) return;
  while (fgets(line, sizeof line, file)) {
    char *group = line;
    line[strcspn(line, "\n")] = '\0';
    (void)strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (!group) continue;
    if (!*controllers) RestrictToGroup(memory, root, &version2, group);
    else if (ListsMemory(controllers)) RestrictToGroup(memory, root, &version1, group);
  }
  (void)fclose(file);
}

static double ProcessBytes(const char *root, const char *key)
{
  return 1024 * ReadNumber(root, "proc/self/status", key, 0);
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
  BJDHostMemory node = {1024 * ReadNumber(root, "proc/meminfo", "MemTotal:", INFINITY),
                        1024 * ReadNumber(root, "proc/meminfo", "MemAvailable:", INFINITY)};

  if (isinf(node.limit) && physical > 0) node.limit = physical;
  RestrictToGroups(&node, root);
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
