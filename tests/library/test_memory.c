/* The host's limits, read from made-up /proc and /sys folders, and the budget. */
#include "base/host_memory.h"
#include "base/threads.h"
#include "block/memory.h"
#include "block/space.h"
#include "trial.h"

#include <sys/resource.h>
#include <sys/stat.h>

typedef struct {
  const char *path, *text;
} File;

static PetscErrorCode Write(const char *root, File file)
{
  char path[PETSC_MAX_PATH_LEN];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/%s", root, file.path));
  for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    (void)mkdir(path, 0700); /* it may be there already */
    *slash = '/';
  }
  FILE *stream = fopen(path, "w");
  PetscCheck(stream, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Cannot create %s", path);
  const int status = fputs(file.text, stream);
  PetscCheck(!fclose(stream) && status >= 0, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE,
             "Cannot write %s", path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a node with 1,024,000 bytes, half of them available, unless the files say otherwise. */
static PetscErrorCode ExpectMemory(const char *what, const File files[], int ranksOnNode,
                                   double limit, double available)
{
  char root[] = "memory-XXXXXX";

  PetscFunctionBegin;
  PetscCheck(mkdtemp(root), PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Cannot create a folder");
  PetscCall(Write(
      root, (File){"proc/meminfo", "MemTotal: 1000 kB\nMemFree: 1 kB\nMemAvailable: 500 kB\n"}));
  for (const File *file = files; file->path; file++) PetscCall(Write(root, *file));
  const BJDHostMemory memory = BJDHostMemoryRead(root, ranksOnNode);
  Expect(memory.limit == limit && memory.available == available, "%s: %g of %g, not %g of %g", what,
         memory.available, memory.limit, available, limit);
  PetscCall(PetscRMTree(root));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Node(void)
{
  static const File large[] = {{"proc/self/status", "VmHWM:\t 490 kB\nVmRSS:\t 400 kB\n"}, {0}};

  PetscFunctionBegin;
  PetscCall(ExpectMemory("alone", (File[]){{0}}, 1, 1024000, 512000));
  PetscCall(ExpectMemory("shared", (File[]){{0}}, 4, 256000, 128000));
  PetscCall(ExpectMemory("most of the share in use", large, 2, 512000, 102400));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GroupsOfVersion2(void)
{
  /* The step has the lowest limit, but the job has the least left. */
  static const File job[] = {
      {"proc/self/cgroup", "0::/job:7/step/task\n"},
      {"sys/fs/cgroup/job:7/memory.max", "9000\n"},
      {"sys/fs/cgroup/job:7/memory.current", "8000\n"},
      {"sys/fs/cgroup/job:7/memory.stat",
       "anon 5000\nfile 3000\nshmem 1800\ninactive_file 1000\nactive_file 200\n"},
      {"sys/fs/cgroup/job:7/step/memory.max", "6000\n"},
      {"sys/fs/cgroup/job:7/step/memory.current", "100\n"},
      {"sys/fs/cgroup/job:7/step/task/memory.max", "max\n"},
      {"sys/fs/cgroup/other/memory.max", "10\n"},
      {0}};
  static const File full[] = {{"proc/self/cgroup", "0::/\n"},
                              {"sys/fs/cgroup/memory.max", "4000\n"},
                              {"sys/fs/cgroup/memory.current", "4100\n"},
                              {0}};
  static const File throttled[] = {{"proc/self/cgroup", "0::/user/app\n"},
                                   {"sys/fs/cgroup/user/memory.max", "9000\n"},
                                   {"sys/fs/cgroup/user/memory.high", "max\n"},
                                   {"sys/fs/cgroup/user/app/memory.max", "max\n"},
                                   {"sys/fs/cgroup/user/app/memory.high", "5000\n"},
                                   {"sys/fs/cgroup/user/app/memory.current", "1000\n"},
                                   {0}};
  static const File garbled[] = {{"proc/self/cgroup", "\nnonsense\n0:\n0::/a"},
                                 {"sys/fs/cgroup/memory.max", ""},
                                 {"sys/fs/cgroup/a/memory.max", "much\n"},
                                 {0}};

  PetscFunctionBegin;
  PetscCall(ExpectMemory("a job", job, 2, 3000, 1100));
  PetscCall(ExpectMemory("a full container", full, 1, 4000, 200));
  PetscCall(ExpectMemory("a throttled group", throttled, 1, 5000, 4000));
  PetscCall(ExpectMemory("garbled files", garbled, 1, 1024000, 512000));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GroupsOfVersion1(void)
{
  static const File job[] = {
      {"proc/self/cgroup",
       "5:cpu,cpuacct:/other\n4:blkio,memory:/job/task\n1:name=memory:/other\n0::/\n"},
      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
      {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8000\n"},
      {"sys/fs/cgroup/memory/job/memory.usage_in_bytes", "7000\n"},
      {"sys/fs/cgroup/memory/job/memory.stat",
       "inactive_file 1\nactive_file 2\ntotal_inactive_file 2000\ntotal_active_file 500\n"},
      {"sys/fs/cgroup/memory/job/task/memory.limit_in_bytes", "9223372036854771712\n"},
      {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10\n"},
      {0}};
  static const File container[] = {{"proc/self/cgroup", "4:memory:/docker/1f2e\n"},
                                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"},
                                   {"sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"},
                                   {0}};

  PetscFunctionBegin;
  PetscCall(ExpectMemory("a job", job, 1, 8000, 3500));
  PetscCall(ExpectMemory("a container that sees only its own group", container, 1, 4000, 3000));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectQuota(const File files[], double cores)
{
  char root[] = "quota-XXXXXX";

  PetscFunctionBegin;
  PetscCheck(mkdtemp(root), PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Cannot create a folder");
  for (const File *file = files; file->path; file++) PetscCall(Write(root, *file));
  Expect(BJDCpuQuota(root) == cores, "%g cores, not %g", BJDCpuQuota(root), cores);
  PetscCall(PetscRMTree(root));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CpuQuotas(void)
{
  static const File pod[] = {{"proc/self/cgroup", "0::/pod/task\n"},
                             {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                             {"sys/fs/cgroup/pod/task/cpu.max", "max 100000\n"},
                             {0}};
  static const File old[] = {{"proc/self/cgroup", "5:cpu,cpuacct:/job\n"},
                             {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                             {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                             {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n"},
                             {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "50000\n"},
                             {0}};

  PetscFunctionBegin;
  PetscCall(ExpectQuota(pod, 2.5));
  PetscCall(ExpectQuota(old, 4));
  PetscCall(ExpectQuota((File[]){{0}}, INFINITY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These are a rank's own, so the others on the node take no share. The figures are large enough
   not to hinder this process, even under a sanitizer. */
static PetscErrorCode ResourceLimits(void)
{
  static const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
  static const double limit = 0x1p50, used[] = {1024 * 3e9, 1024 * 2e9};
  static const File files[] = {
      {"proc/meminfo", "MemTotal: 100000000000000 kB\n"},
      {"proc/self/status", "VmSize:\t3000000000 kB\nVmRSS:\t1 kB\nVmData:\t2000000000 kB\n"},
      {0}};
  struct rlimit former[2];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    Expect(!getrlimit(resources[i], &former[i]), "cannot read a limit");
    if (former[i].rlim_cur != RLIM_INFINITY) PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (int i = 0; i < 2; i++) {
    Expect(!setrlimit(resources[i], &(struct rlimit){(rlim_t)limit, former[i].rlim_max}),
           "cannot set a limit");
    PetscCall(ExpectMemory("a resource limit", files, 4, limit, limit - used[i]));
    Expect(!setrlimit(resources[i], &former[i]), "cannot restore a limit");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSameOnAllRanks(BJDContext *context, double value)
{
  double extremes[2] = {value, -value};

  PetscFunctionBegin;
  PetscCall(BJDReduce(context, extremes, 2, MPI_MAX));
  Expect(extremes[0] == -extremes[1], "the ranks hold %g to %g", -extremes[1], extremes[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateContext(Trial *trial, BJDContext **context)
{
  static const char *const devices[] = {"auto", "cpu", "cuda", "hybrid"};
  PetscInt device = BJD_DEVICE_AUTO;

  PetscFunctionBegin;
  PetscCall(TrialBegin(GENERAL, 3, "", trial));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-bjd_device", devices, 4, &device, NULL));
  PetscCall(BJDContextCreate(trial->A, (BJDDevice)device, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Budget(void)
{
  BJDContext *context;
  BJDBudget budget;
  double limit;
  Trial trial;

  PetscFunctionBegin;
  PetscCall(CreateContext(&trial, &context));
  const bool hostOnly = context->device == BJD_DEVICE_CPU;
  PetscCall(BJDMemoryLimit(context->comm, 1, &limit));
  PetscCall(BJDBudgetMeasure(context, 0, &budget));
  Expect(budget.host > 0 && budget.host < limit && budget.held == 0, "%g of %g bytes", budget.host,
         limit);
  Expect(budget.device > 0 && isfinite(budget.device) != hostOnly, "%g bytes on the device",
         budget.device);
  PetscCall(ExpectSameOnAllRanks(context, budget.host));
  PetscCall(ExpectSameOnAllRanks(context, budget.device));

  PetscCall(BJDBudgetMeasure(context, 0.0625, &budget));
  Expect(budget.host == 6.25e7 && budget.device == (hostOnly ? INFINITY : 6.25e7),
         "a small figure is not kept");
  PetscCall(BJDBudgetMeasure(context, 1e6, &budget));
  Expect(budget.host == 1e15 && (hostOnly || budget.device < 1e15),
         "a large figure is not the host's alone");
  PetscCall(BJDContextDestroy(&context));
  PetscCall(TrialEnd(&trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Stands in for a GPU. Rank 0 has one to itself, and the others share one. */
static int PretendDeviceMemory(PETSC_UNUSED BJDBackend *backend, BJDDeviceMemory *memory)
{
  *memory = (BJDDeviceMemory){.freeBytes = 6000, .address = PetscGlobalRank > 0};
  return 0;
}

static PetscErrorCode SharedDevice(void)
{
  BJDContext *context;
  BJDSpace *space;
  PetscLayout layout;
  BJDBudget budget;
  Trial trial;
  void *array;

  PetscFunctionBegin;
  PetscCall(CreateContext(&trial, &context));
  const double share = 6000.0 / PetscMax(context->ranks - 1, 1);
  const BJDKernels *real = context->kernels;
  BJDKernels pretended = *real;
  pretended.onDevice = true;
  pretended.deviceMemory = PretendDeviceMemory;
  context->kernels = &pretended;
  context->device = BJD_DEVICE_CUDA;
  PetscCall(PetscLayoutCreateFromSizes(PETSC_COMM_WORLD, 10, PETSC_DECIDE, 1, &layout));
  PetscCall(BJDSpaceCreate(context, layout, &space));
  PetscCall(PetscLayoutDestroy(&layout));
  for (int round = 0; round < 2; round++) {
    PetscCall(BJDSpaceTake(space, 8, &array));
    PetscCall(BJDBudgetMeasure(context, 0, &budget));
    Expect(budget.device == share, "%g bytes beside an array in use", budget.device);
    BJDSpaceReturn(space, &array);
    PetscCall(BJDBudgetMeasure(context, 0, &budget));
    Expect(budget.device == share + 80, "%g bytes with an idle array", budget.device);
  }
  PetscCall(BJDSpaceDestroy(&space));
  PetscCall(BJDBudgetMeasure(context, 1, &budget));
  Expect(budget.device == share && budget.host == 1e9, "%g bytes below the user's figure",
         budget.device);

  /* In a hybrid run only rank 0 has a GPU. */
  context->device = BJD_DEVICE_HYBRID;
  pretended.onDevice = context->rank == 0;
  PetscCall(BJDBudgetMeasure(context, 0, &budget));
  Expect(budget.device == 6000, "%g bytes in a hybrid run", budget.device);
  context->kernels = real;
  PetscCall(BJDContextDestroy(&context));
  PetscCall(TrialEnd(&trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForVectors(void)
{
  static const struct {
    BJDDevice device;
    BJDBudget budget;
    double bytes;
  } cases[] = {{BJD_DEVICE_CPU, {10, INFINITY, 3}, 7},
               {BJD_DEVICE_CUDA, {10, 9, 3}, 9},
               {BJD_DEVICE_HYBRID, {10, 9, 3}, 7},
               {BJD_DEVICE_HYBRID, {10, 5, 3}, 5}};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++)
    Expect(BJDBudgetForVectors(&(BJDContext){.device = cases[i].device}, &cases[i].budget) ==
               cases[i].bytes,
           "case %zu", i);
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"node", Node},
                           {"cgroup-v2", GroupsOfVersion2},
                           {"cgroup-v1", GroupsOfVersion1},
                           {"cpu-quotas", CpuQuotas},
                           {"rlimits", ResourceLimits},
                           {"budget", Budget},
                           {"shared-device", SharedDevice},
                           {"vectors", ForVectors},
                           {0}});
}
