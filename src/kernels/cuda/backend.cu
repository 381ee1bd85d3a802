#include "kernels/cuda/backend.cuh"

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

void Synchronize(Backend &backend)
{
  Check(cudaStreamSynchronize(backend.stream), "running a kernel");
}

} // namespace bjd
