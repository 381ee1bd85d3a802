#include "kernels/cuda/device.cuh"
#include "kernels/cuda/reduction.cuh"

namespace bjd
{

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

} // namespace bjd
