/* The GPU's ceilings: memory bandwidth and flop rate. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduction.cuh"

namespace bjd
{
namespace
{

constexpr int CHAINS = 8; /* independent sums per thread, to cover the latency of arithmetic */
constexpr int STEPS = 1 << 14;

/* a <- ofB b + ofC c, without c if that is NULL. */
__global__ void StreamKernel(double *a, double ofB, const double *b, double ofC, const double *c)
{
  const size_t at = 2 * ThreadNumber();
  const Pack<double, 2> fromB = Load<2>(b + at), fromC = c ? Load<2>(c + at) : Pack<double, 2>{};
  Pack<double, 2> sum = {};
  AddProduct(sum, {ofB, ofB}, fromB);
  AddProduct(sum, {ofC, ofC}, fromC);
  Store(a + at, sum);
}

__global__ void LoadKernel(size_t count, const double *b, double *partials)
{
  __shared__ double ofWarps[WARPS];
  double sum = 0;

#pragma unroll 8
  for (size_t at = 2 * ThreadNumber(); at < count; at += 2 * size_t(gridDim.x) * THREADS) {
    const Pack<double, 2> pair = Load<2>(b + at);
    sum += pair.at[0] + pair.at[1];
  }
  sum = SumWarp(sum);
  if (threadIdx.x % WARP == 0) ofWarps[threadIdx.x / WARP] = sum;
  __syncthreads();
  sum = SumWarp(threadIdx.x < WARPS ? ofWarps[threadIdx.x] : 0);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

__global__ void SinglePeakKernel(float factor, double *sink)
{
  float sums[CHAINS], total = 0;
  for (int c = 0; c < CHAINS; c++) sums[c] = threadIdx.x + c;
#pragma unroll 32
  for (int step = 0; step < 4 * STEPS; step++)
    for (float &sum : sums) sum = sum * factor + 1;
  for (const float sum : sums) total += sum;
  sink[ThreadNumber()] = total;
}

/* On the tensor cores, as gram() and combine() compute. */
__global__ void DoublePeakKernel(double factor, double *sink)
{
  double sums[CHAINS][2][2] = {}, total = 0;
  for (int c = 0; c < CHAINS; c++) sums[c][0][0] = sums[c][1][0] = c;
  for (int step = 0; step < STEPS / 8; step++)
    for (auto &sum : sums) MultiplyTile(sum, {factor, factor + threadIdx.x}, factor);
  for (const auto &sum : sums) total += sum[0][0] + sum[0][1] + sum[1][0] + sum[1][1];
  sink[ThreadNumber()] = total;
}

} // namespace

void Stream(Backend &backend, BJDStreamKind kind, size_t count, double *a, const double *b,
            const double *c, double *sum)
{
  if (kind == BJD_STREAM_LOAD) {
    const size_t blocks = ResidentBlocks<LoadKernel>(backend);
    double *partials = backend.scratch.Reserve<double>(blocks);
    Launch<LoadKernel>(backend, {blocks}, count, b, partials);
    *sum = *SumPartials(backend, 1, blocks, partials);
    return;
  }
  const bool readsC = kind == BJD_STREAM_ADD || kind == BJD_STREAM_TRIAD;
  Launch<StreamKernel>(backend, {count / (2 * THREADS)}, a, kind == BJD_STREAM_SCALE ? 3.0 : 1.0, b,
                       kind == BJD_STREAM_TRIAD ? 3.0 : 1.0, readsC ? c : nullptr);
}

void Peak(Backend &backend, bool single, double *flops)
{
  const size_t blocks = 8 * backend.multiprocessors, threads = blocks * THREADS;
  double *sink = backend.scratch.Reserve<double>(threads);

  if (single) {
    Launch<SinglePeakKernel>(backend, {blocks}, 0.3f, sink);
    *flops = 2.0 * threads * CHAINS * 4 * STEPS;
  } else {
    Launch<DoublePeakKernel>(backend, {blocks}, 0.3, sink);
    *flops = 2.0 * 16 * 8 * 4 * (threads / WARP) * CHAINS * (STEPS / 8);
  }
}

} // namespace bjd
