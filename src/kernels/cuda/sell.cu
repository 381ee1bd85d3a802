/* Converts CSR to SELL-C-sigma on the GPU. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/formats.cuh"
#include "kernels/cuda/operations.cuh"

namespace bjd
{
namespace
{

constexpr int DEFAULT_WINDOW = 256;

/* The sum of the values in this lane and those below it. */
__device__ int ScanWarp(int value)
{
  for (int distance = 1; distance < WARP; distance *= 2) {
    const int below = __shfl_up_sync(ALL_LANES, value, distance);
    if (threadIdx.x % WARP >= distance) value += below;
  }
  return value;
}

/* A block of one warp orders one window's rows, longest first, by a stable counting sort. */
__global__ void SortWindowsKernel(BJDCsr a, int limit, int window, int32_t *order)
{
  __shared__ int places[MAX_SHORT_ROW + 1]; /* by key, which is limit - length */
  const int lane = threadIdx.x;
  const size_t begin = size_t(blockIdx.x) * window, end = min(begin + window, size_t(a.rows));

  for (int key = lane; key <= limit; key += WARP) places[key] = 0;
  __syncwarp();
  for (size_t row = begin + lane; row < end; row += WARP)
    atomicAdd(&places[limit - ShortLength(a.offsets, row, limit)], 1);
  __syncwarp();
  for (int first = 0, before = 0; first <= limit; first += WARP) {
    const int key = first + lane, count = key <= limit ? places[key] : 0;
    const int through = before + ScanWarp(count);
    if (key <= limit) places[key] = through - count;
    before = __shfl_sync(ALL_LANES, through, WARP - 1);
  }
  __syncwarp();
  for (size_t first = begin; first < end; first += WARP) {
    const size_t row = first + lane;
    const int key = row < end ? limit - ShortLength(a.offsets, row, limit) : -1;
    const unsigned equals = __match_any_sync(ALL_LANES, key);
    const int rank = __popc(equals & ((1u << lane) - 1));
    if (key >= 0) order[begin + places[key] + rank] = row;
    __syncwarp();
    if (key >= 0 && rank == 0) places[key] += __popc(equals);
    __syncwarp();
  }
}

__global__ void ChunkLengthsKernel(BJDCsr a, int limit, int chunk, const int32_t *order,
                                   int32_t *lengths)
{
  const size_t slot = ThreadNumber();
  if (slot < a.rows)
    atomicMax(&lengths[slot / chunk], ShortLength(a.offsets, order ? order[slot] : slot, limit));
}

/* Running sums in place, by one block of WARP warps. */
__global__ void ScanKernel(size_t count, int32_t *values)
{
  __shared__ int warpSums[WARP];
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  int before = 0;

  for (size_t first = 0; first < count; first += WARP * WARP) {
    const size_t at = first + threadIdx.x;
    const int inWarp = ScanWarp(at < count ? values[at] : 0);
    if (lane == WARP - 1) warpSums[warp] = inWarp;
    __syncthreads();
    const int through = ScanWarp(warpSums[lane]);
    const int warpsBefore = __shfl_sync(ALL_LANES, through - warpSums[lane], warp);
    if (at < count) values[at] = before + warpsBefore + inWarp;
    before += __shfl_sync(ALL_LANES, through, WARP - 1);
    __syncthreads();
  }
}

template <class T>
__global__ void FillKernel(BJDCsr a, int limit, double s, int chunk, const int32_t *order,
                           const int32_t *starts, int32_t *indices, T *values)
{
  const size_t slot = ThreadNumber();
  if (slot >= a.rows) return;
  const size_t row = order ? order[slot] : slot, begin = a.offsets[row];
  const int length = ShortLength(a.offsets, row, limit), parts = a.isComplex ? 2 : 1;
  const int start = starts[slot / chunk], padded = starts[slot / chunk + 1] - start;

  for (int j = 0; j < padded; j++) {
    const size_t at = size_t(start + j) * chunk + slot % chunk;
    indices[at] = j < length ? a.indices[begin + j] : -1;
    for (int part = 0; part < parts; part++)
      values[at * parts + part] = j < length ? T(s * a.values[(begin + j) * parts + part]) : 0;
  }
}

template <class T> void Fill(Backend &backend, const Matrix &a, double s, size_t stored, Sell &sell)
{
  sell.indices = NewArray<int32_t>(stored);
  sell.values = NewArray<char>(stored * a.Parts() * sizeof(T));
  Launch<FillKernel<T>>(backend, {DivideUp(a.csr.rows, THREADS)}, a.csr, a.longRows.limit, s,
                        sell.chunk, sell.order.get(), sell.starts.get(), sell.indices.get(),
                        reinterpret_cast<T *>(sell.values.get()));
}

/* Orders the rows and places the chunks. Returns how many entries those hold. */
size_t LayOut(Backend &backend, const Matrix &a, int chunk, int window, Sell &sell)
{
  const size_t rows = a.csr.rows, chunks = DivideUp(rows, chunk);
  const int limit = a.longRows.limit;

  sell.chunk = chunk;
  sell.window = window;
  if (window > 1) {
    sell.order = NewArray<int32_t>(rows);
    Launch<SortWindowsKernel>(backend, {DivideUp(rows, window), WARP}, a.csr, limit, window,
                              sell.order.get());
  }
  sell.starts = NewArray<int32_t>(chunks + 1);
  int32_t *starts = sell.starts.get(), length;
  Check(cudaMemsetAsync(starts, 0, (chunks + 1) * sizeof *starts, backend.stream),
        "clearing memory");
  Launch<ChunkLengthsKernel>(backend, {DivideUp(rows, THREADS)}, a.csr, limit, chunk,
                             sell.order.get(), starts + 1);
  Launch<ScanKernel>(backend, {1, WARP * WARP}, chunks, starts + 1);
  Copy(backend, BJD_COPY_TO_HOST, sizeof length, starts + chunks, &length);
  return size_t(length) * chunk;
}

} // namespace

size_t MakeSell(Backend &backend, const Matrix &a, bool single, double s, int chunk, int window,
                Sell &sell)
{
  size_t stored = LayOut(backend, a, chunk, std::max(window, 1), sell);
  /* Sorting parts the rows that share cached rows of x, which costs more than moderate padding. */
  if (!window && stored > 2 * size_t(a.csr.nonzeros))
    stored = LayOut(backend, a, chunk, DEFAULT_WINDOW, sell);
  if (single) Fill<float>(backend, a, s, stored, sell);
  else Fill<double>(backend, a, s, stored, sell);
  return stored;
}

} // namespace bjd
