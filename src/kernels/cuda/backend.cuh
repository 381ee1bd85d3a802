/* The CUDA back end's state, and the host's helpers for errors, memory and launches.

   Inside this folder a failure is an exception. guard.cuh turns it into the contract's code. */
#ifndef BJD_CUDA_BACKEND_CUH
#define BJD_CUDA_BACKEND_CUH

#include "kernels/kernels.h"

#include <algorithm>
#include <cuda_runtime.h>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace bjd
{

constexpr int WARP = 32;
constexpr int THREADS = 256; /* per block */
constexpr int WARPS = THREADS / WARP;
constexpr int VECTOR_BYTES = 16;       /* the widest load of one thread */
constexpr int MAX_RESULTS = 256 * 256; /* of one reduction */

/* Throws, naming the action, unless the status is success. */
void Check(cudaError_t status, const char *action);

/* Memory as the contract's allocate() describes it. */
void *AllocateBytes(size_t bytes, bool staging);

struct FreeOnDevice {
  void operator()(void *memory) const
  {
    cudaFree(memory);
  }
};
struct FreeOnHost {
  void operator()(void *memory) const
  {
    cudaFreeHost(memory);
  }
};
template <class T> using DeviceArray = std::unique_ptr<T, FreeOnDevice>;

template <class T> DeviceArray<T> NewArray(size_t count)
{
  return DeviceArray<T>(static_cast<T *>(AllocateBytes(count * sizeof(T), false)));
}

/* Device memory that is reused from call to call. Growing it discards its contents. */
class Workspace
{
public:
  template <class T> T *Reserve(size_t count)
  {
    if (count * sizeof(T) > bytes) {
      memory.reset();
      bytes = 0;
      memory = NewArray<char>(count * sizeof(T));
      bytes = count * sizeof(T);
    }
    return reinterpret_cast<T *>(memory.get());
  }

private:
  DeviceArray<char> memory;
  size_t bytes = 0;
};

struct Libraries;

struct Backend {
  int device = 0, multiprocessors = 0;
  cudaStream_t stream = nullptr;
  Workspace scratch;                           /* partial sums, or a slab of results */
  Workspace uploads;                           /* host data too large for kernel parameters */
  std::unique_ptr<double, FreeOnHost> results; /* MAX_RESULTS, pinned, written by kernels */
  std::shared_ptr<Libraries> libraries;        /* made on first use: no solve needs them */
  char error[256] = "";
};

void Synchronize(Backend &backend);

/* CUDA loads a kernel at its first launch. This list lets create() load them all instead. */
struct KernelListing {
  explicit KernelListing(const void *function) : kernel(function), next(first)
  {
    first = this;
  }
  const void *kernel;
  const KernelListing *next;
  static inline const KernelListing *first = nullptr;
};
template <auto kernel> struct Listed {
  static inline const KernelListing listing{reinterpret_cast<const void *>(kernel)};
};

struct Grid {
  size_t blocks;
  int threads = THREADS;
  size_t sharedBytes = 0;
};

template <auto kernel, class... Arguments>
void Launch(Backend &backend, Grid grid, const Arguments &...arguments)
{
  if (!grid.blocks) return;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(grid.blocks);
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.sharedBytes;
  config.stream = backend.stream;
  (void)&Listed<kernel>::listing;
  Check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

/* How many blocks of the kernel the GPU runs at once. */
template <auto kernel> size_t ResidentBlocks(const Backend &backend)
{
  int blocks;
  Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, THREADS, 0),
        "sizing a kernel");
  return size_t(blocks) * backend.multiprocessors;
}

__host__ __device__ constexpr size_t DivideUp(size_t count, size_t by)
{
  return (count + by - 1) / by;
}

/* The exponent of the smallest power of two that is at least count. */
inline int Log2Up(size_t count)
{
  int exponent = 0;
  while (size_t(1) << exponent < count) exponent++;
  return exponent;
}

inline size_t EntryBytes(const BJDPanel &x)
{
  return x.single ? sizeof(float) : sizeof(double);
}

/* Whether every row of the panel can be read in aligned packs of this many entries. */
inline bool IsPacked(const BJDPanel &x, int entries)
{
  return x.stride % entries == 0 && uintptr_t(x.data) % (entries * EntryBytes(x)) == 0;
}

inline int Columns(int count, const BJDPanel *panels)
{
  int columns = 0;
  for (int p = 0; p < count; p++) columns += panels[p].width;
  return columns;
}

} // namespace bjd

#endif
