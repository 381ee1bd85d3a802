/* The sparse product with its fused terms.

   The lanes of a warp divide three ways. Adjacent lanes hold the packs of one row of x and y;
   several such groups ("ways") may share the entries of a matrix row; the rest are further rows. */
#include "kernels/cuda/formats.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/staging.cuh"

namespace bjd
{
namespace
{

constexpr int STAGE_BYTES = 4352;      /* most shared memory per warp: the rest is L1 cache */
constexpr int STAGE_MASK = 0x7ffffffc; /* rounds down to entries whose indices fill a vector */
constexpr int PREFETCH_BLOCKS = 3;     /* how far ahead, in blocks per multiprocessor */

/* Rows of x that a lane has in flight. Where one lane serves a whole row, shared memory admits
   few warps, and they make up for it with a longer batch. */
constexpr int SHORT_BATCH = 4, LONG_BATCH = 8;

/* The gathers need many warps to hide their latency, so registers are rationed. */
#if __CUDA_ARCH__ >= 800
constexpr int MOST_BLOCKS = 6;
#else
constexpr int MOST_BLOCKS = 4;
#endif

enum Term { OF_PRODUCT, OF_X, OF_PARTNER, OF_Y, OF_Z, TERMS };

template <class T> struct Operands {
  BJDPanel x, y, z;
  const int32_t *targets;
  int log2Packs; /* lanes across the columns */
  bool has[TERMS];
  T coefficients[TERMS * BJD_PANEL_WIDTH];
};

/* PARTS is 2 for a complex matrix. */
template <class T, int PARTS> struct Entries {
  const int32_t *indices;
  const Pack<T, PARTS> *values;

  template <class Count> __device__ Entries From(Count first) const
  {
    return {indices + first, values + first};
  }
};

/* The first column of this lane's pack. Lanes beyond the width repeat column 0 and store nothing.
 */
template <class T, int V> struct Lane {
  int column, stored;

  __device__ explicit Lane(const Operands<T> &p)
  {
    column = (threadIdx.x & ((1 << p.log2Packs) - 1)) * V;
    stored = p.y.width - column;
    if (stored <= 0) column = 0;
  }
};

/* Hides where a value came from. Short of registers, the compiler would else compute it anew for
   every entry, which triples the instructions of the inner loop. */
template <class T> __device__ T Opaque(T value)
{
  if constexpr (sizeof(T) == 8) asm volatile("" : "+l"(value));
  else asm volatile("" : "+r"(value));
  return value;
}

/* Adds value times x for entries 0, step, 2 step, ... before count; sums[1] is for the imaginary
   parts of the values. If `padded`, entries with a negative index are left out. */
template <bool padded, int BATCH = SHORT_BATCH, class T, int V, int PARTS>
__device__ void Accumulate(Pack<T, V> (&sums)[PARTS], Entries<T, PARTS> entries, int count,
                           int step, const BJDPanel &x, int column)
{
  const char *first = Opaque(reinterpret_cast<const char *>(Entry<T>(x, 0, column)));
  const uint32_t rowBytes = x.stride * sizeof(T);

#pragma unroll 1
  for (; count > 0; count -= BATCH * step, entries = entries.From(BATCH * step)) {
    Pack<T, V> gathered[BATCH];
    Pack<T, PARTS> values[BATCH];
    int32_t indices[BATCH];
#pragma unroll
    for (int b = 0; b < BATCH; b++) indices[b] = b * step < count ? entries.indices[b * step] : -1;
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
      gathered[b] = {};
      if (padded ? indices[b] >= 0 : b * step < count)
        gathered[b] = Load<V, Access::REUSED>(
            reinterpret_cast<const T *>(first + size_t(uint32_t(indices[b])) * rowBytes));
    }
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
      values[b] = {};
      if (b * step < count) values[b] = entries.values[b * step];
    }
    /* Last to first, so that no sum waits for a load before all loads are issued. */
#pragma unroll
    for (int b = BATCH - 1; b >= 0; b--)
#pragma unroll
      for (int part = 0; part < PARTS; part++)
#pragma unroll
        for (int v = 0; v < V; v++) sums[part].at[v] += values[b].at[part] * gathered[b].at[v];
  }
}

/* (a + ib)(u + iv) = (au - bv) + i(av + bu). Whole warps call this. */
template <class T, int V, int PARTS> __device__ Pack<T, V> JoinParts(Pack<T, V> (&sums)[PARTS])
{
  if constexpr (PARTS == 2) {
    const Pack<T, V> crossed = Partners(sums[1]);
#pragma unroll
    for (int v = 0; v < V; v++)
      sums[0].at[v] += (V == 1 ? threadIdx.x : v) % 2 ? crossed.at[v] : -crossed.at[v];
  }
  return sums[0];
}

/* Lanes that read different kernel parameters take turns; in shared memory they do not. */
template <class T> __device__ const T *ShareCoefficients(const Operands<T> &p)
{
  __shared__ __align__(VECTOR_BYTES) T shared[TERMS * BJD_PANEL_WIDTH];
  if (threadIdx.x < TERMS * BJD_PANEL_WIDTH) shared[threadIdx.x] = p.coefficients[threadIdx.x];
  __syncthreads();
  return shared;
}

/* Adds the other terms to a row of the product, and stores it. */
template <class T, int V>
__device__ void FinishRow(const Operands<T> &p, const T *coefficients, uint32_t row,
                          Lane<T, V> lane, Pack<T, V> product)
{
  const auto of = [&](Term term) {
    return Load<V>(coefficients + term * BJD_PANEL_WIDTH + lane.column);
  };
  T *target = Entry<T>(p.y, p.targets ? p.targets[row] : row, lane.column);
  Pack<T, V> x = {}, y = {}, z = {}, sum = {};

  if (p.has[OF_Y]) y = Load<V, Access::STREAMED>(target);
  if (p.has[OF_Z]) z = Load<V, Access::STREAMED>(Entry<T>(p.z, row, lane.column));
  if (p.has[OF_X] || p.has[OF_PARTNER])
    x = Load<V, Access::REUSED>(Entry<T>(p.x, row, lane.column));
  AddProduct(sum, of(OF_PRODUCT), product);
  if (p.has[OF_X]) AddProduct(sum, of(OF_X), x);
  if (p.has[OF_PARTNER]) {
    if constexpr (V == 1) x = Load<1>(Entry<T>(p.x, row, lane.column ^ 1));
    else x = Partners(x);
    AddProduct(sum, of(OF_PARTNER), x);
  }
  AddProduct(sum, of(OF_Y), y);
  AddProduct(sum, of(OF_Z), z);
  Store<Access::STREAMED>(target, sum, lane.stored);
}

struct CsrShape {
  const int32_t *offsets;
  uint32_t rows;
  int limit;        /* of a row's length */
  int log2RowLanes; /* packs times ways */
  int capacity;     /* entries that a warp stages at a time */
  int lookAhead;    /* rows; negative if the blocks run from the last row to the first */
};

/* A warp copies the entries of its rows, which are contiguous, to shared memory. So the matrix is
   read in full cache lines and without padding, however the row lengths vary. */
template <class T, int V, int PARTS, bool oneWay, int BATCH>
__global__ void __launch_bounds__(THREADS, PARTS == 1 && BATCH == SHORT_BATCH ? MOST_BLOCKS : 4)
    CsrKernel(CsrShape a, Entries<T, PARTS> entries, const __grid_constant__ Operands<T> p)
{
  extern __shared__ __align__(VECTOR_BYTES) char stages[];
  const uint32_t blockRows = THREADS >> a.log2RowLanes,
                 firstRow = (a.lookAhead < 0 ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * blockRows;
  const uint32_t row = firstRow + (threadIdx.x >> a.log2RowLanes);
  uint32_t next = __ldg(a.offsets + min(row, a.rows)),
           end = __ldg(a.offsets + min(row + 1, a.rows));
  const T *coefficients = ShareCoefficients(p);

  if (const uint32_t ahead = firstRow + a.lookAhead;
      !threadIdx.x && size_t(ahead) + blockRows <= a.rows) {
    const uint32_t first = a.offsets[ahead] & STAGE_MASK;
    const int count = min(a.offsets[ahead + blockRows] - first, 2 * WARPS * a.capacity);
    Prefetch(entries.indices + first, count);
    Prefetch(entries.values + first, count);
  }

  const int stageBytes = a.capacity * (sizeof(int32_t) + sizeof *entries.values);
  int32_t *indices = reinterpret_cast<int32_t *>(stages + Opaque(threadIdx.x / WARP * stageBytes));
  auto *values = reinterpret_cast<Pack<T, PARTS> *>(indices + a.capacity);
  const uint32_t warpEnd = __shfl_sync(ALL_LANES, end, WARP - 1);
  const int rowLanes = 1 << a.log2RowLanes, ways = oneWay ? 1 : rowLanes >> p.log2Packs;
  const int way = oneWay ? 0 : (threadIdx.x & (rowLanes - 1)) >> p.log2Packs;
  Pack<T, V> sums[PARTS] = {};

  if (end - next > a.limit) end = next;
  while (const unsigned unfinished = __ballot_sync(ALL_LANES, next < end)) {
    const uint32_t first = __shfl_sync(ALL_LANES, next, __ffs(unfinished) - 1) & STAGE_MASK;
    const uint32_t staged = min(warpEnd - first, a.capacity);
    StartStaging(indices, entries.indices + first, staged);
    StartStaging(values, entries.values + first, staged);
    const int count = int(min(end, first + staged) - next) - way;
    const auto mine = Entries<T, PARTS>{indices, values}.From(int(next - first) + way);
    next = max(next, first + staged);
    FinishStaging();
    Accumulate<false, BATCH>(sums, mine, count, ways, p.x, Lane<T, V>(p).column);
    __syncwarp();
  }
  Pack<T, V> product = JoinParts(sums);
  if (!oneWay) product = SumLanes(product, 1 << p.log2Packs, rowLanes);
  if (row < a.rows && way == 0) FinishRow(p, coefficients, row, Lane<T, V>(p), product);
}

struct SellShape {
  const int32_t *starts, *order;
  uint32_t rows;
  int chunk;
};

template <class T, int V, int PARTS>
__global__ void __launch_bounds__(THREADS, 4)
    SellKernel(SellShape a, Entries<T, PARTS> entries, const __grid_constant__ Operands<T> p)
{
  const T *coefficients = ShareCoefficients(p);
  const uint32_t slot = ThreadNumber() >> p.log2Packs;
  const Lane<T, V> lane(p);
  Pack<T, V> sums[PARTS] = {};
  uint32_t row = slot;

  if (slot < a.rows) {
    const int32_t *start = a.starts + slot / a.chunk;
    if (a.order) row = a.order[slot];
    Accumulate<true>(sums, entries.From(size_t(start[0]) * a.chunk + slot % a.chunk),
                     (start[1] - start[0]) * a.chunk, a.chunk, p.x, lane.column);
  }
  const Pack<T, V> product = JoinParts(sums);
  if (slot < a.rows) FinishRow(p, coefficients, row, lane, product);
}

/* A warp sums one segment of a long row. */
template <class T, int V, int PARTS>
__global__ void SegmentKernel(int count, const Segment *segments, Entries<T, PARTS> entries,
                              const __grid_constant__ Operands<T> p, T *segmentSums)
{
  const size_t s = ThreadNumber() / WARP;
  if (s >= count) return;
  const Lane<T, V> lane(p);
  const int way = threadIdx.x % WARP >> p.log2Packs;
  Pack<T, V> sums[PARTS] = {};

  Accumulate<false>(sums, entries.From(size_t(segments[s].begin) + way),
                    segments[s].end - segments[s].begin - way, WARP >> p.log2Packs, p.x,
                    lane.column);
  const Pack<T, V> sum = SumLanes(JoinParts(sums), 1 << p.log2Packs, WARP);
  if (way == 0) Store(segmentSums + s * BJD_PANEL_WIDTH + lane.column, sum, lane.stored);
}

/* A warp adds the segments of one long row to one column of y. */
template <class T>
__global__ void LongRowKernel(int count, const LongRow *rows, const T *segmentSums,
                              const __grid_constant__ Operands<T> p)
{
  const size_t warp = ThreadNumber() / WARP;
  if (warp >= size_t(count) * p.y.width) return;
  const LongRow row = rows[warp / p.y.width];
  const int column = warp % p.y.width;
  double sum = 0;

#pragma unroll 8
  for (int s = threadIdx.x % WARP; s < row.segmentCount; s += WARP)
    sum += segmentSums[size_t(row.firstSegment + s) * BJD_PANEL_WIDTH + column];
  sum = SumWarp(sum);
  if (threadIdx.x % WARP == 0)
    *Entry<T>(p.y, p.targets ? p.targets[row.row] : row.row, column) +=
        p.coefficients[OF_PRODUCT * BJD_PANEL_WIDTH + column] * sum;
}

template <class T, int V, int PARTS>
void MultiplyCsr(Backend &backend, const Matrix &a, Entries<T, PARTS> entries, const Operands<T> &p)
{
  constexpr int entryBytes = sizeof(int32_t) + PARTS * sizeof(T);
  constexpr int mostEntries = STAGE_BYTES / entryBytes & STAGE_MASK;
  const size_t rows = a.csr.rows, fullGpu = size_t(backend.multiprocessors) * 4 * THREADS;
  const double length = a.MeanRowLength();
  int log2Lanes = p.log2Packs;

  /* More ways, until a warp's rows usually fit its stage and a small matrix fills the GPU. */
  const auto warpEntries = [&] { return length * (WARP >> log2Lanes); };
  const auto starves = [&] {
    return rows << log2Lanes < fullGpu && SHORT_BATCH << (log2Lanes - p.log2Packs) < length;
  };
  while (1 << log2Lanes < WARP && (1.2 * warpEntries() > mostEntries || starves())) log2Lanes++;

  const int capacity = std::min(int(1.5 * warpEntries() + 16) & STAGE_MASK, mostEntries);
  const int blockRows = THREADS >> log2Lanes;
  const int lookAhead = PREFETCH_BLOCKS * backend.multiprocessors * blockRows;
  /* A product starts where the last one ended, whose final rows are still in the L2 cache. */
  const bool backwards = a.products++ % 2;
  const CsrShape shape = {a.csr.offsets, uint32_t(rows), a.longRows.limit,
                          log2Lanes,     capacity,       backwards ? -lookAhead : lookAhead};
  const Grid grid = {DivideUp(rows, blockRows), THREADS, size_t(WARPS) * capacity * entryBytes};
  constexpr int loneBatch = PARTS == 1 ? LONG_BATCH : SHORT_BATCH;
  if (log2Lanes == 0)
    Launch<CsrKernel<T, V, PARTS, true, loneBatch>>(backend, grid, shape, entries, p);
  else if (log2Lanes == p.log2Packs)
    Launch<CsrKernel<T, V, PARTS, true, SHORT_BATCH>>(backend, grid, shape, entries, p);
  else Launch<CsrKernel<T, V, PARTS, false, SHORT_BATCH>>(backend, grid, shape, entries, p);
}

template <class T, int V, int PARTS>
void Multiply(Backend &backend, const Matrix &a, Operands<T> &p)
{
  using Value = Pack<T, PARTS>;
  const Prepared &prepared = a.prepared[p.y.single];
  const Entries<T, PARTS> csr = {a.csr.indices, static_cast<const Value *>(prepared.csrValues)};

  p.log2Packs = Log2Up(DivideUp(p.y.width, V));
  if (const Sell &sell = prepared.sell; sell.chunk) {
    const SellShape shape = {sell.starts.get(), sell.order.get(), uint32_t(a.csr.rows), sell.chunk};
    const Entries<T, PARTS> entries = {sell.indices.get(),
                                       reinterpret_cast<const Value *>(sell.values.get())};
    Launch<SellKernel<T, V, PARTS>>(backend, {DivideUp(a.csr.rows, THREADS >> p.log2Packs)}, shape,
                                    entries, p);
  } else {
    MultiplyCsr<T, V>(backend, a, csr, p);
  }

  const LongRows &longRows = a.longRows;
  T *sums = reinterpret_cast<T *>(longRows.sums.get());
  Launch<SegmentKernel<T, V, PARTS>>(backend, {DivideUp(longRows.segmentCount, WARPS)},
                                     longRows.segmentCount, longRows.segments.get(), csr, p, sums);
  Launch<LongRowKernel<T>>(backend, {DivideUp(size_t(longRows.count) * p.y.width, WARPS)},
                           longRows.count, longRows.rows.get(), sums, p);
}

template <class T> void ProductIn(Backend &backend, const Matrix &a, const BJDProduct &product)
{
  Operands<T> p = {product.x, product.y, product.z, a.csr.targets, 0, {}, {}};
  const double *given[TERMS] = {product.ofProduct, product.ofX, product.ofPartner, product.ofY,
                                product.ofZ};

  for (int term = 0; term < (p.targets ? OF_PRODUCT + 1 : TERMS); term++) {
    p.has[term] = given[term];
    if (given[term]) std::copy_n(given[term], p.y.width, p.coefficients + term * BJD_PANEL_WIDTH);
  }
  if (p.targets) {
    p.has[OF_Y] = true;
    std::fill_n(p.coefficients + OF_Y * BJD_PANEL_WIDTH, p.y.width, 1);
  }

  constexpr int V = FULL_PACK<T>;
  const bool packed = IsPacked(p.x, V) && IsPacked(p.y, V) && (!p.has[OF_Z] || IsPacked(p.z, V));
  if (a.csr.isComplex) (packed ? Multiply<T, V, 2> : Multiply<T, 1, 2>)(backend, a, p);
  else (packed ? Multiply<T, V, 1> : Multiply<T, 1, 1>)(backend, a, p);
}

} // namespace

void Product(Backend &backend, const BJDSparse *matrix, const BJDProduct *product)
{
  const Matrix &a = *static_cast<const Matrix *>(matrix);
  if (!a.prepared[product->y.single].ready)
    throw std::runtime_error("the matrix is not prepared in this precision");
  (product->y.single ? ProductIn<float> : ProductIn<double>)(backend, a, *product);
}

} // namespace bjd
