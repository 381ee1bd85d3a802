/* Solves with a supernodal factor in one launch (after Hogg, SIAM J. Sci. Comput. 35, 2013). A
   block of threads has a band of a supernode's rows, or with the transpose of its columns. It sums
   that band's products as their unknowns appear, and then solves with its corner. The blocks take
   their bands in an order in which each waits only for earlier ones. A supernode leaves its updates
   of other rows in spare rows of x, from where their owners collect them in a fixed order. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"

#include <cuda/atomic>
#include <numeric>

namespace bjd
{
namespace
{

constexpr int BAND = WARP;
constexpr int OWN_REALS = 4; /* of a row of x, that a warp has in a corner */
constexpr int SOLVERS = BJD_PANEL_WIDTH / OWN_REALS; /* warps of a block */
constexpr int CHUNK = 16;                            /* terms that a warp sums at a time */
constexpr size_t BATCH_REALS = 1 << 17;              /* of small supernodes, in one copy */

/* One that has columns. */
struct Node {
  int64_t values, indices;
  int32_t rows, columns, firstColumn;
  int32_t firstUpdate; /* the row of x for its first lower row */
  int32_t parent;      /* or -1 */
  int32_t awaited;     /* bands of its children */
};

struct Band {
  int32_t node, first;
};

/* Zero at the start of a solve. */
struct Progress {
  int32_t arrived, solved; /* bands of the children, and own corners */
};

struct View {
  const double *values;
  const int32_t *indices, *updateStarts, *updates;
  const Node *nodes;
  Progress *progress; /* before the first node's lies the count of the bands that are taken */
};

struct Triangle {
  DeviceArray<double> values;
  DeviceArray<int32_t> indices, updateStarts, updates;
  DeviceArray<Node> nodes;
  DeviceArray<Progress> progress;
  DeviceArray<Band> bands[2]; /* for L and its transpose */
  size_t nodeCount, bandCounts[2];
  int32_t columns, rows;
  bool isComplex;
};

using Counter = cuda::atomic_ref<int32_t, cuda::thread_scope_device>;

/* Returns the count that it has seen. */
__device__ int32_t Await(int32_t &counter, int32_t least)
{
  int32_t seen;
  while ((seen = Counter(counter).load(cuda::memory_order_acquire)) < least) __nanosleep(20);
  return seen;
}

/* A row of x, with its updates if asked. Other blocks write x, so it is read past the first cache.
 */
template <int V>
__device__ Pack<double, V> Collect(View l, BJDPanel x, int32_t row, int column, bool updated)
{
  const int32_t first = l.updateStarts[row] - 1,
                end = updated ? l.updateStarts[row + 1] : first + 1;
  Pack<double, V> sum = {};

#pragma unroll 4
  for (int32_t k = first; k < end; k++) {
    const double *from = Entry<double>(x, k == first ? row : l.updates[k], column);
#pragma unroll
    for (int v = 0; v < V; v++) sum.at[v] += __ldcg(from + v);
  }
  return sum;
}

template <int parts>
__device__ Pack<double, parts> Read(View l, const Node &s, int32_t i, int32_t j)
{
  return Load<parts, Access::REUSED>(
      l.values + s.values +
      parts * BJDSlicePlace(s.rows, s.columns, BJD_SLICE_REALS / parts, i, j));
}

/* sums <- this warp's share of the band's products with the unknowns before it. With the transpose
   those come from the bottom up, first of the lower rows and then of the supernode's own. */
template <int parts, bool transposed>
__device__ void SumProducts(View l, const Node &s, Band band, int size, BJDPanel x,
                            double (&sums)[2][2][2][2])
{
  const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
  const int32_t corners = DivideUp(s.columns, BAND);
  const int32_t begin = transposed ? band.first + size : 0;
  const int32_t end = transposed ? s.rows : min(band.first, s.columns);
  const int32_t chunks = DivideUp(end - begin, CHUNK);

  for (int32_t step = threadIdx.x / WARP, seen = 0; step < chunks; step += SOLVERS) {
    const int32_t first = begin + CHUNK * (transposed ? chunks - 1 - step : step);
    Pack<double, parts> entries[CHUNK / 4][4];
    int32_t rows[CHUNK / 4];
#pragma unroll
    for (int q = 0; q < CHUNK / 4; q++) {
      const int32_t k = first + 4 * q + t;
      rows[q] = k >= end ? -1 : transposed ? l.indices[s.indices + k] : s.firstColumn + k;
#pragma unroll
      for (int m = 0; m < 4; m++) {
        const int32_t own = band.first + 8 * m + g;
        entries[q][m] = k < end && 8 * m + g < size
                            ? Read<parts>(l, s, transposed ? k : own, transposed ? own : k)
                            : Pack<double, parts>{};
      }
    }
    const int32_t needed = !transposed         ? first / BAND + 1
                           : first < s.columns ? corners - first / BAND
                                               : 0;
    if (seen < needed) seen = Await(l.progress[band.node].solved, needed);
#pragma unroll
    for (int k = 0; k < 2 * CHUNK / 4; k++) {
      const int q = k / 2, n = k % 2;
      if (8 * n >= x.width) continue;
      double known = rows[q] < 0 ? 0 : __ldcg(Entry<double>(x, rows[q], 8 * n + g));
#pragma unroll
      for (int part = 0; part < parts; part++) {
        if (part) known = (g % 2 ? 1 : -1) * __shfl_xor_sync(ALL_LANES, known, 4);
#pragma unroll
        for (int m = 0; m < 2; m++)
          MultiplyTile(sums[m][n], {entries[q][2 * m].at[part], entries[q][2 * m + 1].at[part]},
                       known);
      }
    }
  }
}

/* A lane has one row. corner[c][i] multiplies unknown c in equation i. */
template <int parts, bool transposed>
__device__ void Substitute(const Pack<double, parts> (*corner)[BAND + 1], int size,
                           Pack<double, OWN_REALS> &own)
{
  const int lane = threadIdx.x % WARP;
  const double inverse = lane < size ? corner[lane][lane].at[0] : 0;

#pragma unroll 4
  for (int step = 0; step < size; step++) {
    const int c = transposed ? size - 1 - step : step;
    const bool later = transposed ? lane < c : lane > c && lane < size;
    const Pack<double, parts> entry = corner[c][lane];
    double solved[OWN_REALS];
#pragma unroll
    for (int v = 0; v < OWN_REALS; v++) solved[v] = __shfl_sync(ALL_LANES, own.at[v] * inverse, c);
#pragma unroll
    for (int v = 0; v < OWN_REALS && later; v++) {
      own.at[v] -= entry.at[0] * solved[v];
      if constexpr (parts == 2) own.at[v] -= (v % 2 ? 1 : -1) * entry.at[1] * solved[v ^ 1];
    }
  }
#pragma unroll
  for (int v = 0; v < OWN_REALS; v++) own.at[v] *= inverse;
}

template <int parts, bool transposed>
__global__ void __launch_bounds__(SOLVERS *WARP) SolveKernel(View l, const Band *bands, BJDPanel x)
{
  __shared__ Pack<double, parts> corner[BAND][BAND + 1];
  __shared__ double shares[SOLVERS][BAND][BJD_PANEL_WIDTH + 1];
  __shared__ Band taken;
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, column = OWN_REALS * warp;

  if (!threadIdx.x) taken = bands[atomicAdd(&l.progress[-1].arrived, 1)];
  __syncthreads();
  const Band band = taken;
  const Node s = l.nodes[band.node];
  const bool diagonal = band.first < s.columns;
  const int size = min(BAND, (diagonal ? s.columns : s.rows) - band.first);
  const bool owns = lane < size && column < x.width;
  const int32_t row = band.first + lane + (diagonal ? s.firstColumn : s.firstUpdate - s.columns);
  Pack<double, OWN_REALS> own = {};
  double sums[2][2][2][2] = {};

  for (int i = warp; diagonal && i < size; i += SOLVERS)
    if (lane <= i)
      (transposed ? corner[i][lane] : corner[lane][i]) =
          Read<parts>(l, s, band.first + i, band.first + lane);
  if (transposed && s.parent >= 0)
    Await(l.progress[s.parent].solved, DivideUp(l.nodes[s.parent].columns, BAND));
  if (!transposed && diagonal) Await(l.progress[band.node].arrived, s.awaited);
  if (owns && diagonal) own = Collect<OWN_REALS>(l, x, row, column, !transposed);
  SumProducts<parts, transposed>(l, s, band, size, x, sums);
#pragma unroll
  for (int k = 0; k < 16; k++)
    shares[warp][k / 4 * 8 + lane / 4][k / 2 % 2 * 8 + lane % 4 * 2 + k % 2] =
        sums[k / 8][k / 2 % 2][k / 4 % 2][k % 2];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < SOLVERS * OWN_REALS; k++)
    own.at[k % OWN_REALS] -= shares[k / OWN_REALS][lane][column + k % OWN_REALS];
  if (diagonal && column < x.width) Substitute<parts, transposed>(corner, size, own);
#pragma unroll
  for (int v = 0; v < OWN_REALS && owns; v++) *Entry<double>(x, row, column + v) = own.at[v];
  __syncthreads();
  if (threadIdx.x) return;
  if (diagonal) Counter(l.progress[band.node].solved).fetch_add(1, cuda::memory_order_release);
  if (!transposed && s.parent >= 0)
    Counter(l.progress[s.parent].arrived).fetch_add(1, cuda::memory_order_release);
}

/* For the rows below the last column. */
__global__ void CollectKernel(View l, int32_t first, int32_t end, BJDPanel x)
{
  const size_t row = first + ThreadNumber() / x.width;
  const int column = ThreadNumber() % x.width;
  if (row < end) *Entry<double>(x, row, column) = Collect<1>(l, x, row, column, true).at[0];
}

template <class T> DeviceArray<T> Upload(Backend &backend, const T *from, size_t count)
{
  DeviceArray<T> array = NewArray<T>(count);
  Copy(backend, BJD_COPY_TO_BACKEND, count * sizeof(T), from, array.get());
  return array;
}

/* And the slices of each, and an end for their values and spare rows. */
std::vector<Node> ListNodes(const BJDSupernodes &l, std::vector<const double *> &slices)
{
  const int parts = 1 + l.isComplex;
  std::vector<int32_t> numbers(
      l.count); /* of itself, or else of the nearest ancestor in the list */
  std::vector<Node> nodes;
  Node next = {};

  if (l.indexStarts[l.count] + l.rows > INT32_MAX) throw std::bad_alloc();
  next.firstUpdate = l.rows;
  for (int32_t s = 0; s < l.count; s++) {
    next.indices = l.indexStarts[s];
    next.rows = int32_t(l.indexStarts[s + 1] - next.indices);
    next.firstColumn = l.firstColumns[s];
    next.columns = l.firstColumns[s + 1] - next.firstColumn;
    numbers[s] = next.columns ? int32_t(nodes.size()) : -1;
    if (!next.columns) continue;
    nodes.push_back(next);
    slices.push_back(l.slices[s]);
    next.values += parts * BJDTriangleEntries(next.rows, BJD_SLICE_REALS / parts, next.columns);
    next.firstUpdate += next.rows - next.columns;
  }
  for (int32_t s = l.count - 1; s >= 0; s--) {
    const int32_t parent = l.parents[s] < 0 ? -1 : numbers[l.parents[s]];
    (numbers[s] < 0 ? numbers[s] : nodes[numbers[s]].parent) = parent;
  }
  nodes.push_back(next);
  return nodes;
}

DeviceArray<double> UploadValues(Backend &backend, const std::vector<Node> &nodes,
                                 const std::vector<const double *> &slices)
{
  DeviceArray<double> values = NewArray<double>(nodes.back().values);
  std::vector<double> batch;

  for (size_t s = 0, end; s < slices.size(); s = end) {
    for (end = s + 1;
         end < slices.size() && size_t(nodes[end + 1].values - nodes[s].values) <= BATCH_REALS;)
      end++;
    batch.clear();
    for (size_t k = s; k < end && end > s + 1; k++)
      batch.insert(batch.end(), slices[k], slices[k] + (nodes[k + 1].values - nodes[k].values));
    Copy(backend, BJD_COPY_TO_BACKEND, (nodes[end].values - nodes[s].values) * sizeof(double),
         end > s + 1 ? batch.data() : slices[s], values.get() + nodes[s].values);
  }
  return values;
}

/* The spare rows that hold the updates of each row. */
void ListUpdates(Backend &backend, const BJDSupernodes &l, const std::vector<Node> &nodes,
                 Triangle &t)
{
  std::vector<int32_t> starts(size_t(l.rows) + 2);
  const auto forEach = [&](auto visit) {
    for (size_t s = 0; s < t.nodeCount; s++)
      for (int32_t i = nodes[s].columns; i < nodes[s].rows; i++)
        visit(l.indices[nodes[s].indices + i]);
  };

  forEach([&](int32_t row) { starts[row + 2]++; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> updates(starts.back());
  int32_t spare = l.rows;
  forEach([&](int32_t row) { updates[starts[row + 1]++] = spare++; });
  t.updateStarts = Upload(backend, starts.data(), starts.size());
  t.updates = Upload(backend, updates.data(), updates.size());
}

/* The nodes go by the longest chain of corners below them, so that few blocks wait for long. */
void Schedule(Backend &backend, std::vector<Node> &nodes, Triangle &t)
{
  std::vector<int32_t> chains(t.nodeCount), order(t.nodeCount);
  std::vector<Band> bands[2];

  for (size_t s = 0; s < t.nodeCount; s++) {
    const Node &node = nodes[s];
    const int32_t corners = DivideUp(node.columns, BAND);
    if (node.parent < 0) continue;
    chains[node.parent] = std::max(chains[node.parent], chains[s] + corners);
    nodes[node.parent].awaited += corners + DivideUp(node.rows - node.columns, BAND);
  }
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return chains[a] < chains[b]; });
  for (const int32_t s : order) {
    for (int32_t i = 0; i < nodes[s].columns; i += BAND)
      for (std::vector<Band> &list : bands) list.push_back({s, i});
    for (int32_t i = nodes[s].columns; i < nodes[s].rows; i += BAND) bands[0].push_back({s, i});
  }
  std::reverse(bands[1].begin(), bands[1].end());
  for (int k = 0; k < 2; k++)
    t.bands[k] = Upload(backend, bands[k].data(), t.bandCounts[k] = bands[k].size());
}

template <int parts>
void Solve(Backend &backend, const Triangle &t, View l, bool transposed, BJDPanel x)
{
  const Grid grid = {t.bandCounts[transposed], SOLVERS * WARP};

  if (transposed) Launch<SolveKernel<parts, true>>(backend, grid, l, t.bands[1].get(), x);
  else Launch<SolveKernel<parts, false>>(backend, grid, l, t.bands[0].get(), x);
}

} // namespace

void CreateTriangle(Backend &backend, const BJDSupernodes *l, int32_t *spareRows,
                    BJDTriangle **triangle)
{
  *triangle = nullptr;
  auto t = std::make_unique<Triangle>();
  std::vector<const double *> slices;
  std::vector<Node> nodes = ListNodes(*l, slices);
  t->nodeCount = slices.size();
  t->columns = l->firstColumns[l->count];
  t->rows = l->rows;
  t->isComplex = l->isComplex;
  t->values = UploadValues(backend, nodes, slices);
  t->indices = Upload(backend, l->indices, l->indexStarts[l->count]);
  ListUpdates(backend, *l, nodes, *t);
  Schedule(backend, nodes, *t);
  t->nodes = Upload(backend, nodes.data(), t->nodeCount);
  t->progress = NewArray<Progress>(t->nodeCount + 1);
  *spareRows = nodes.back().firstUpdate - l->rows;
  *triangle = t.release();
}

void DestroyTriangle(Backend &backend, BJDTriangle *triangle)
{
  const std::unique_ptr<Triangle> owner(static_cast<Triangle *>(triangle));
  Synchronize(backend);
}

void SolveTriangle(Backend &backend, const BJDTriangle *triangle, bool transposed, BJDPanel x)
{
  const Triangle &t = *static_cast<const Triangle *>(triangle);
  const View l = {t.values.get(),  t.indices.get(), t.updateStarts.get(),
                  t.updates.get(), t.nodes.get(),   t.progress.get() + 1};

  Check(cudaMemsetAsync(t.progress.get(), 0, (t.nodeCount + 1) * sizeof(Progress), backend.stream),
        "starting a solve");
  if (t.isComplex) Solve<2>(backend, t, l, transposed, x);
  else Solve<1>(backend, t, l, transposed, x);
  if (!transposed)
    Launch<CollectKernel>(backend, {DivideUp(size_t(t.rows - t.columns) * x.width, THREADS)}, l,
                          t.columns, t.rows, x);
}

} // namespace bjd
