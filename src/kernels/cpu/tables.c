/* The CPU's tables, one per instruction set, and the choice among them. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

static int Create(const BJDLoops *doubles, const BJDLoops *floats,
                  const BJDBackendSettings *settings, BJDBackend **backend)
{
  BJDCpu *cpu = malloc(sizeof *cpu);
  *backend = cpu;
  if (!cpu) return 1;
  *cpu = (BJDCpu){.loops = {doubles, floats},
                  .threads = settings->threads > 1 ? settings->threads : 1,
                  .error = "no error"};
  return 0;
}

static void Destroy(BJDBackend *backend)
{
  BJDCpu *cpu = backend;
  if (cpu) BJDCpuFree(cpu->scratch);
  free(cpu);
}

static const char *Error(const BJDBackend *backend)
{
  return backend ? ((const BJDCpu *)backend)->error : "out of memory";
}

static int Synchronize(BJDBackend *backend)
{
  (void)backend;
  return 0;
}

static int Allocate(BJDBackend *backend, size_t bytes, bool staging, void **memory)
{
  (void)staging;
  *memory = BJDCpuAllocate(backend, bytes);
  return !*memory;
}

static int Release(BJDBackend *backend, bool staging, void *memory)
{
  (void)backend, (void)staging;
  BJDCpuFree(memory);
  return 0;
}

#define CPU_TABLE(isa, creator)                                                                    \
  {                                                                                                \
    .name = isa, .create = creator, .destroy = Destroy, .error = Error,                            \
    .synchronize = Synchronize, .allocate = Allocate, .release = Release, .copy = BJDCpuCopy,      \
    .createMatrix = BJDCpuCreateMatrix, .prepareMatrix = BJDCpuPrepareMatrix,                      \
    .destroyMatrix = BJDCpuDestroyMatrix, .survey = BJDCpuSurvey, .product = BJDCpuProduct,        \
    .createTriangle = BJDCpuCreateTriangle, .solveTriangle = BJDCpuSolveTriangle,                  \
    .destroyTriangle = BJDCpuDestroyTriangle, .permute = BJDCpuPermute,                            \
    .applyBlocks = BJDCpuApplyBlocks, .gram = BJDCpuGram, .combine = BJDCpuCombine,                \
    .mix = BJDCpuMix, .dots = BJDCpuDots, .random = BJDCpuRandom, .gather = BJDCpuGather,          \
    .toColumns = BJDCpuToColumns, .fromColumns = BJDCpuFromColumns, .stream = BJDCpuStream,        \
    .peak = BJDCpuPeak                                                                             \
  }

static int CreatePortable(const BJDBackendSettings *settings, BJDBackend **backend)
{
  return Create(&BJDLoops_portable_double, &BJDLoops_portable_float, settings, backend);
}
static const BJDKernels portable = CPU_TABLE("portable", CreatePortable);

#ifdef BJD_HAVE_AVX2
static int CreateAvx2(const BJDBackendSettings *settings, BJDBackend **backend)
{
  return Create(&BJDLoops_avx2_double, &BJDLoops_avx2_float, settings, backend);
}
static const BJDKernels avx2 = CPU_TABLE("avx2", CreateAvx2);
#endif

#ifdef BJD_HAVE_AVX512
static int CreateAvx512(const BJDBackendSettings *settings, BJDBackend **backend)
{
  return Create(&BJDLoops_avx512_double, &BJDLoops_avx512_float, settings, backend);
}
static const BJDKernels avx512 = CPU_TABLE("avx512", CreateAvx512);
#endif

static bool Matches(const BJDKernels *table, const char *name)
{
  return !name || !strcmp(name, table->name);
}

const BJDKernels *BJDKernelsCpu(const char *name)
{
#ifdef BJD_HAVE_AVX512
  if (Matches(&avx512, name) && __builtin_cpu_supports("avx512f") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw"))
    return &avx512;
#endif
#ifdef BJD_HAVE_AVX2
  if (Matches(&avx2, name) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return &avx2;
#endif
  if (Matches(&portable, name)) return &portable;
  return Matches(BJDKernelsReference(), name) ? BJDKernelsReference() : NULL;
}

const BJDFrontKernels *BJDKernelsForFronts(const BJDKernels *cpu)
{
#ifdef BJD_HAVE_AVX512
  if (cpu == &avx512) return &BJDFronts_avx512;
#endif
#ifdef BJD_HAVE_AVX2
  if (cpu == &avx2) return &BJDFronts_avx2;
#endif
  (void)cpu;
  return &BJDFronts_portable;
}

const BJDArrayKernels *BJDKernelsForArrays(const BJDKernels *cpu)
{
#ifdef BJD_HAVE_AVX512
  if (cpu == &avx512) return &BJDArrays_avx512;
#endif
#ifdef BJD_HAVE_AVX2
  if (cpu == &avx2) return &BJDArrays_avx2;
#endif
  (void)cpu;
  return &BJDArrays_portable;
}
