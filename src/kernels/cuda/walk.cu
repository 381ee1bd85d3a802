/* The random walks on a GPU: many threads share the chains of a row, and one harvests it. */
#include "kernels/cuda/device.cuh"
#include "kernels/walk.h"

#include <cstdio>

namespace bjd
{

static __global__ void ChainsKernel(const BJDWalk walk, size_t lanes)
{
  const size_t row = ThreadNumber() / lanes;

  if (row >= size_t(walk.rowCount)) return;
  BJDWalkChains(&walk, walk.rows + row, row * walk.slots, ThreadNumber() % lanes, lanes);
}

static __global__ void HarvestKernel(const BJDWalk walk)
{
  const size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;

  if (row >= size_t(walk.rowCount)) return;
  BJDWalkHarvest(&walk, walk.rows + row, row * walk.slots, walk.entries + row * walk.keep);
}

static void Walk(Backend &backend, const BJDWalk &walk)
{
  const size_t rows = walk.rowCount, slots = rows * walk.slots;

  if (!rows) return;
  Check(cudaSetDevice(backend.device), "selecting the GPU");
  /* Enough threads to fill the GPU several times over, in whole warps for each row. */
  const size_t wanted = DivideUp(8 * THREADS * ResidentBlocks<ChainsKernel>(backend), rows);
  const size_t lanes = WARP * DivideUp(std::min(wanted, size_t(walk.chains)), WARP);
  Check(cudaMemsetAsync(walk.sums, 0, slots * walk.parts * sizeof *walk.sums, backend.stream),
        "clearing the sums");
  if (walk.hashBits)
    Check(cudaMemsetAsync(walk.keys, 0, slots * sizeof *walk.keys, backend.stream),
          "clearing the sums");
  Launch<ChainsKernel>(backend, {DivideUp(rows * lanes, THREADS)}, walk, lanes);
  Launch<HarvestKernel>(backend, {DivideUp(rows, WARP), WARP}, walk);
}

} // namespace bjd

int BJDWalkOnCuda(BJDBackend *state, const BJDWalk *walk)
{
  bjd::Backend &backend = *static_cast<bjd::Backend *>(state);
  try {
    bjd::Walk(backend, *walk);
    return 0;
  } catch (const std::exception &failure) {
    snprintf(backend.error, sizeof backend.error, "%s", failure.what());
    return 1;
  }
}
