/* Start-up, memory, and the last stage of every reduction. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"

namespace bjd
{

void Check(cudaError_t status, const char *action)
{
  if (status == cudaSuccess) return;
  cudaGetLastError(); /* else the caller's next CUDA call would report it again */
  throw std::runtime_error(std::string("CUDA failed ") + action + ": " +
                           cudaGetErrorString(status));
}

void *AllocateBytes(size_t bytes, bool staging)
{
  const size_t slack = 128;
  void *memory = nullptr;
  cudaError_t status = cudaErrorMemoryAllocation;

  if (bytes < SIZE_MAX / 2)
    status = staging ? cudaMallocHost(&memory, bytes + slack) : cudaMalloc(&memory, bytes + slack);
  if (status != cudaErrorMemoryAllocation) {
    Check(status, "allocating memory");
    return memory;
  }
  cudaGetLastError();
  const auto megabytes = [](size_t count) { return std::to_string(count / 1000000) + " MB"; };
  if (staging) throw std::runtime_error("out of memory: cannot pin " + megabytes(bytes));
  size_t available, total;
  Check(cudaMemGetInfo(&available, &total), "allocating memory");
  throw std::runtime_error("out of memory on the GPU: " + megabytes(bytes) + " more are needed, " +
                           "and " + megabytes(available) + " of " + megabytes(total) + " are free");
}

static __global__ void SumPartialsKernel(int results, int parts, const double *partials,
                                         double *sums)
{
  const size_t result = ThreadNumber() / WARP;
  double sum = 0;

  if (result >= results) return;
#pragma unroll 8
  for (int p = threadIdx.x % WARP; p < parts; p += WARP) sum += partials[result * parts + p];
  sum = SumWarp(sum);
  if (threadIdx.x % WARP == 0) sums[result] = sum;
}

const double *SumPartials(Backend &backend, int results, size_t parts, const double *partials)
{
  Launch<SumPartialsKernel>(backend, {DivideUp(results, WARPS)}, results, parts, partials,
                            backend.results.get());
  Synchronize(backend);
  return backend.results.get();
}

void Start(Backend &backend, const BJDBackendSettings *settings)
{
  backend.device = settings->device;
  backend.stream = static_cast<cudaStream_t>(settings->stream);
  Check(cudaSetDevice(backend.device), "selecting the GPU");
  Check(cudaDeviceGetAttribute(&backend.multiprocessors, cudaDevAttrMultiProcessorCount,
                               backend.device),
        "querying the GPU");
  for (const KernelListing *listing = KernelListing::first; listing; listing = listing->next) {
    cudaFuncAttributes attributes;
    Check(cudaFuncGetAttributes(&attributes, listing->kernel),
          "loading the kernels (does configure's --with-cuda-arch name this GPU?)");
  }
  backend.results.reset(static_cast<double *>(AllocateBytes(MAX_RESULTS * sizeof(double), true)));
  backend.scratch.Reserve<char>(8 << 20);

  /* The first copy and the first launch set up the driver's queues. */
  const double zero = 0;
  double *uploads = backend.uploads.Reserve<double>(MAX_RESULTS);
  Copy(backend, BJD_COPY_TO_BACKEND, sizeof zero, &zero, uploads);
  SumPartials(backend, 1, 1, uploads);
}

void Synchronize(Backend &backend)
{
  Check(cudaStreamSynchronize(backend.stream), "running a kernel");
}

void Allocate(Backend &, size_t bytes, bool staging, void **memory)
{
  *memory = nullptr;
  *memory = AllocateBytes(bytes, staging);
}

void Release(Backend &backend, bool staging, void *memory)
{
  if (!memory) return;
  Synchronize(backend);
  Check(staging ? cudaFreeHost(memory) : cudaFree(memory), "releasing memory");
}

void Copy(Backend &backend, BJDCopyDirection direction, size_t bytes, const void *from, void *to)
{
  if (!bytes) return;
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, backend.stream), "copying");
  if (direction != BJD_COPY_WITHIN) Synchronize(backend);
}

/* Device numbers depend on which GPUs a process is shown; the place on the PCI bus does not. */
void DeviceMemory(Backend &backend, BJDDeviceMemory *memory)
{
  const auto query = [&](cudaDeviceAttr attribute) {
    int value;
    Check(cudaDeviceGetAttribute(&value, attribute, backend.device), "querying the GPU");
    return value;
  };
  size_t total;

  Check(cudaMemGetInfo(&memory->freeBytes, &total), "querying the GPU");
  /* PCI has 8 bits for the bus and 5 for the device. */
  memory->address = (query(cudaDevAttrPciDomainId) & 0x3ffff) << 13 |
                    query(cudaDevAttrPciBusId) << 5 | query(cudaDevAttrPciDeviceId);
}

} // namespace bjd
