/* Sums and inner products in which each column stands alone, or with its partner. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduction.cuh"

namespace bjd
{
namespace
{

constexpr int BATCH = 4; /* rows that a lane has in flight */
/* Blocks per multiprocessor. Many short ones even out the load, but each leaves a partial sum. */
constexpr int MANY_BLOCKS = 64, FEW_BLOCKS = 8;

/* Adjacent lanes hold the packs of a row, and a block takes every parts-th run of rows. */
struct Layout {
  uint32_t rows;
  int width, log2Packs, parts;

  Layout(const Backend &backend, int32_t rows, int width, int packEntries, int blocksEach)
      : rows(rows), width(width), log2Packs(Log2Up(DivideUp(width, packEntries))),
        parts(std::min<size_t>(DivideUp(rows, RunRows()), blocksEach * backend.multiprocessors))
  {
  }
  __host__ __device__ uint32_t RunRows() const
  {
    return BATCH * THREADS >> log2Packs;
  }
  /* This lane's row b of the run that begins at `first`. */
  __device__ uint32_t Row(uint32_t first, int b) const
  {
    return first + ((b * THREADS + threadIdx.x) >> log2Packs);
  }
  __device__ int Pack() const
  {
    return threadIdx.x & ((1 << log2Packs) - 1);
  }
};

/* A lane's packs of one run, or zeros where there is no such row or column. */
template <class Stored, class T, int V>
__device__ void LoadRun(Pack<T, V> (&packs)[BATCH], const BJDPanel &x, const Layout &layout,
                        uint32_t first)
{
  const int column = layout.Pack() * V;
  Pack<Stored, V> stored[BATCH] = {};
#pragma unroll
  for (int b = 0; b < BATCH; b++)
    if (column < layout.width && layout.Row(first, b) < layout.rows)
      stored[b] = Load<V>(Entry<Stored>(x, layout.Row(first, b), column));
#pragma unroll
  for (int b = 0; b < BATCH; b++) packs[b] = Convert<T>(stored[b]);
}

/* partials[j * parts] <- the block's sum of column j */
template <int V>
__device__ void SumColumns(Pack<double, V> sums, const Layout &layout, double *partials)
{
  __shared__ double ofWarps[WARPS][BJD_PANEL_WIDTH];
  sums = SumLanes(sums, 1 << layout.log2Packs, WARP);
  __syncthreads();
  if (threadIdx.x % WARP >> layout.log2Packs == 0) {
#pragma unroll
    for (int v = 0; v < V; v++) ofWarps[threadIdx.x / WARP][layout.Pack() * V + v] = sums.at[v];
  }
  __syncthreads();
  if (threadIdx.x < layout.width) {
    double sum = 0;
    for (const auto &ofWarp : ofWarps) sum += ofWarp[threadIdx.x];
    partials[threadIdx.x * layout.parts] = sum;
  }
}

template <class T> struct Terms {
  int count;
  BJDPanel x[BJD_MAX_TERMS];
  bool hasPartner[BJD_MAX_TERMS];
  T coefficients[BJD_MAX_TERMS][2 * BJD_PANEL_WIDTH]; /* own, then partner */
};

template <class T, int V>
__global__ void __launch_bounds__(THREADS, 4)
    MixKernel(Layout layout, const __grid_constant__ Terms<T> terms, const double *weights,
              BJDPanel y, double *partials)
{
  __shared__ __align__(VECTOR_BYTES) T coefficients[BJD_MAX_TERMS][2 * BJD_PANEL_WIDTH];
  const int column = layout.Pack() * V;
  Pack<double, V> squares = {};

  static_assert(2 * BJD_PANEL_WIDTH == WARP);
  for (int t = threadIdx.x / WARP; t < terms.count; t += WARPS)
    coefficients[t][threadIdx.x % WARP] = terms.coefficients[t][threadIdx.x % WARP];
  __syncthreads();

  for (uint32_t first = blockIdx.x * layout.RunRows(); first < layout.rows;
       first += layout.parts * layout.RunRows()) {
    Pack<T, V> sums[BATCH] = {};
#pragma unroll 1
    for (int t = 0; t < terms.count; t++) {
      Pack<T, V> x[BATCH];
      if (sizeof(T) == sizeof(float) || terms.x[t].single)
        LoadRun<float>(x, terms.x[t], layout, first);
      else LoadRun<T>(x, terms.x[t], layout, first);
#pragma unroll
      for (int b = 0; b < BATCH; b++) AddProduct(sums[b], Load<V>(&coefficients[t][column]), x[b]);
      if (!terms.hasPartner[t]) continue;
#pragma unroll
      for (int b = 0; b < BATCH; b++)
        AddProduct(sums[b], Load<V>(&coefficients[t][BJD_PANEL_WIDTH + column]), Partners(x[b]));
    }
    if (weights) {
#pragma unroll
      for (int b = 0; b < BATCH; b++) {
        const double weight = weights[min(layout.Row(first, b), layout.rows - 1)];
#pragma unroll
        for (int v = 0; v < V; v++) sums[b].at[v] *= weight;
      }
    }
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
      const uint32_t row = layout.Row(first, b);
      if (row >= layout.rows) break;
      if (partials) AddProduct(squares, Convert<double>(sums[b]), Convert<double>(sums[b]));
      if (!y.data) continue;
      if (sizeof(T) == sizeof(float) || y.single)
        Store(Entry<float>(y, row, column), Convert<float>(sums[b]), layout.width - column);
      else Store(Entry<T>(y, row, column), sums[b], layout.width - column);
    }
  }
  if (partials) SumColumns(squares, layout, partials + blockIdx.x);
}

template <class T>
void MixIn(Backend &backend, int32_t rows, int count, const BJDTerm *given, const double *weights,
           BJDPanel y, double *squares)
{
  constexpr int V = FULL_PACK<T>;
  bool packed = !y.data || IsPacked(y, V);
  Terms<T> terms = {};

  terms.count = count;
  for (int t = 0; t < count; t++) {
    packed = packed && IsPacked(given[t].x, V);
    terms.x[t] = given[t].x;
    terms.hasPartner[t] = given[t].partner;
    std::copy_n(given[t].own, y.width, terms.coefficients[t]);
    if (given[t].partner)
      std::copy_n(given[t].partner, y.width, terms.coefficients[t] + BJD_PANEL_WIDTH);
  }

  const Layout layout(backend, rows, y.width, packed ? V : 1, squares ? FEW_BLOCKS : MANY_BLOCKS);
  const Grid grid = {size_t(layout.parts)};
  double *partials = squares ? backend.scratch.Reserve<double>(y.width * layout.parts) : nullptr;
  if (packed) Launch<MixKernel<T, V>>(backend, grid, layout, terms, weights, y, partials);
  else Launch<MixKernel<T, 1>>(backend, grid, layout, terms, weights, y, partials);
  if (squares) std::copy_n(SumPartials(backend, y.width, layout.parts, partials), y.width, squares);
}

struct Factors {
  int count;
  bool withPartners;
  BJDPanel x[BJD_MAX_TERMS];
};

/* A block takes one panel of x. Those with the same rows are neighbours, and share y in L2. */
template <class T, int V>
__global__ void __launch_bounds__(THREADS, 4)
    DotsKernel(Layout layout, const __grid_constant__ Factors factors, BJDPanel y, double *partials)
{
  const int t = blockIdx.x % factors.count, part = blockIdx.x / factors.count;
  Pack<double, V> own = {}, partner = {};

  for (uint32_t first = part * layout.RunRows(); first < layout.rows;
       first += layout.parts * layout.RunRows()) {
    Pack<T, V> xs[BATCH], ys[BATCH];
    LoadRun<T>(xs, factors.x[t], layout, first);
    LoadRun<T>(ys, y, layout, first);
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
      const Pack<double, V> wideX = Convert<double>(xs[b]), wideY = Convert<double>(ys[b]);
      AddProduct(own, wideX, wideY);
      if (factors.withPartners) AddProduct(partner, Partners(wideX), wideY);
    }
  }
  const int panelPartials = layout.width * layout.parts;
  SumColumns(own, layout, partials + t * panelPartials + part);
  if (factors.withPartners)
    SumColumns(partner, layout, partials + (factors.count + t) * panelPartials + part);
}

template <class T>
void DotsIn(Backend &backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y, double *own,
            double *partner)
{
  constexpr int V = FULL_PACK<T>;
  const bool packed =
      IsPacked(y, V) && std::all_of(x, x + count, [](auto &panel) { return IsPacked(panel, V); });
  const Layout layout(backend, rows, y.width, packed ? V : 1, FEW_BLOCKS);
  const int each = count * y.width, results = partner ? 2 * each : each;
  const Grid grid = {size_t(count) * layout.parts};
  double *partials = backend.scratch.Reserve<double>(size_t(results) * layout.parts);
  Factors factors = {count, partner != nullptr, {}};

  std::copy_n(x, count, factors.x);
  if (packed) Launch<DotsKernel<T, V>>(backend, grid, layout, factors, y, partials);
  else Launch<DotsKernel<T, 1>>(backend, grid, layout, factors, y, partials);
  const double *sums = SumPartials(backend, results, layout.parts, partials);
  std::copy_n(sums, each, own);
  if (partner) std::copy_n(sums + each, each, partner);
}

void CheckTerms(int count)
{
  if (count > BJD_MAX_TERMS) throw std::runtime_error("too many terms for one kernel");
}

} // namespace

void Mix(Backend &backend, int32_t rows, int count, const BJDTerm *terms, const double *weights,
         BJDPanel y, double *squares)
{
  CheckTerms(count);
  const bool single =
      y.single && std::all_of(terms, terms + count, [](auto &term) { return term.x.single; });
  (single ? MixIn<float> : MixIn<double>)(backend, rows, count, terms, weights, y, squares);
}

void Dots(Backend &backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y, double *own,
          double *partner)
{
  CheckTerms(count);
  (y.single ? DotsIn<float> : DotsIn<double>)(backend, rows, count, x, y, own, partner);
}

} // namespace bjd
