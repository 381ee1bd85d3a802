/* Moves ranges of a matrix towards the multiprocessor, past its registers where the GPU can.
   The matrix is marked to leave the L2 cache first, which keeps that for the gathered rows of x. */
#ifndef BJD_CUDA_STAGING_CUH
#define BJD_CUDA_STAGING_CUH

#include "kernels/cuda/device.cuh"

namespace bjd
{

#if __CUDA_ARCH__ >= 800
__device__ inline uint64_t EvictFirst()
{
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}
#endif

/* A warp starts to copy from global to shared memory. Both addresses are aligned to VECTOR_BYTES,
   and the destination has room for a last whole vector. */
template <class T> __device__ void StartStaging(T *to, const T *from, int count)
{
#if __CUDA_ARCH__ >= 800
  const int bytes = count * sizeof(T);
#pragma unroll 1
  for (int at = threadIdx.x % WARP * VECTOR_BYTES; at < bytes; at += WARP * VECTOR_BYTES)
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;"
                 :
                 : "r"(unsigned(__cvta_generic_to_shared(to)) + at),
                   "l"(reinterpret_cast<const char *>(from) + at),
                   "r"(min(bytes - at, VECTOR_BYTES)), "l"(EvictFirst())
                 : "memory");
#else
  for (int at = threadIdx.x % WARP; at < count; at += WARP) to[at] = from[at];
#endif
}

__device__ inline void FinishStaging()
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

/* One thread asks for a range in the L2 cache. The address is aligned to VECTOR_BYTES. */
template <class T>
__device__ void Prefetch([[maybe_unused]] const T *from, [[maybe_unused]] int count)
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
  const int bytes = count * sizeof(T) / VECTOR_BYTES * VECTOR_BYTES;
  if (bytes)
    asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;"
                 :
                 : "l"(from), "r"(bytes), "l"(EvictFirst()));
#endif
}

} // namespace bjd

#endif
