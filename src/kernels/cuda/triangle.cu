/* Solves with a supernodal factor, level by level of its elimination tree. Supernodes are cut into
   slices of a warp's columns, and a slice's lower rows into tiles. A supernode leaves its updates
   of other rows in spare rows of x, from where their owners collect them in a fixed order. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"

#include <numeric>

namespace bjd
{
namespace
{

constexpr int SLICE = WARP, TILE_ROWS = 64, STRIP = THREADS / SLICE; /* the last: columns of x */

/* Rows count from the slice's own first one. */
struct Slice {
  int64_t values, indices; /* of its corner */
  int32_t lead, rows, columns;
  int32_t inside;      /* rows that are columns of its supernode */
  int32_t firstUpdate; /* the row of x for the update of row `inside` */
  int32_t firstTile;   /* within its level */
  bool opens;          /* it is the first of its supernode */
};

struct Tile {
  int32_t slice, firstRow;
};

struct View {
  const double *values;
  const int32_t *indices, *updateStarts, *updates;
  const Slice *slices;
};

struct Triangle {
  DeviceArray<double> values, partials;
  DeviceArray<int32_t> indices, updateStarts, updates;
  DeviceArray<Slice> slices;
  DeviceArray<Tile> tiles;
  std::vector<int32_t> levelSlices, levelTiles; /* where each level starts */
  int32_t columns, rows;
};

__device__ double Collect(View l, const double *column, size_t stride, int32_t row)
{
  double sum = column[row * stride];
  for (int32_t k = l.updateStarts[row]; k < l.updateStarts[row + 1]; k++)
    sum += column[l.updates[k] * stride];
  return sum;
}

/* A warp has one column of x, and a lane one of the slice's own rows. */
template <bool transposed>
__global__ void CornerKernel(View l, int32_t firstSlice, BJDPanel x, const double *partials)
{
  __shared__ double corner[SLICE][SLICE + 1];
  const Slice s = l.slices[firstSlice + blockIdx.x];
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  const int32_t row = l.indices[s.indices] + lane;
  const bool owns = lane < s.columns;

  for (int c = warp; owns && c <= lane; c += WARPS)
    corner[c][lane] = l.values[s.values + int64_t(c) * s.lead + lane];
  __syncthreads();
  const double inverse = owns ? 1 / corner[lane][lane] : 0;
  for (int j = warp; j < x.width; j += WARPS) {
    double *column = static_cast<double *>(x.data) + j, value = 0;
    if (owns)
      value = transposed ? column[size_t(row) * x.stride] : Collect(l, column, x.stride, row);
    for (size_t t = 0; transposed && owns && t < DivideUp(s.rows - s.columns, TILE_ROWS); t++)
      value -= partials[((s.firstTile + t) * BJD_PANEL_WIDTH + j) * SLICE + lane];
    for (int step = 0; step < s.columns; step++) {
      const int c = transposed ? s.columns - 1 - step : step;
      const double solved = __shfl_sync(ALL_LANES, value * inverse, c);
      if (lane == c) value = solved;
      else if (transposed && lane < c) value -= corner[lane][c] * solved;
      else if (!transposed && owns && lane > c) value -= corner[c][lane] * solved;
    }
    if (owns) column[size_t(row) * x.stride] = value;
  }
}

template <bool transposed>
__global__ void TileKernel(View l, const Tile *tiles, BJDPanel x, double *partials)
{
  __shared__ double entries[SLICE][TILE_ROWS + 1], known[TILE_ROWS][BJD_PANEL_WIDTH];
  const Tile tile = tiles[blockIdx.x];
  const Slice s = l.slices[tile.slice];
  const int rows = min(TILE_ROWS, s.rows - tile.firstRow);
  const int32_t *indices = l.indices + s.indices;
  double *data = static_cast<double *>(x.data);

  for (int k = threadIdx.x; k < s.columns * TILE_ROWS; k += THREADS) {
    const int c = k / TILE_ROWS, i = k % TILE_ROWS;
    if (i < rows) entries[c][i] = l.values[s.values + int64_t(c) * s.lead + tile.firstRow + i];
  }
  for (int k = threadIdx.x; k < (transposed ? rows : s.columns) * x.width; k += THREADS) {
    const int i = k / x.width, j = k % x.width;
    known[i][j] = data[size_t(indices[(transposed ? tile.firstRow : 0) + i]) * x.stride + j];
  }
  __syncthreads();
  if constexpr (transposed) {
    const int c = threadIdx.x % SLICE;
    for (int j = threadIdx.x / SLICE; c < s.columns && j < x.width; j += STRIP) {
      double sum = 0;
      for (int i = 0; i < rows; i++) sum += entries[c][i] * known[i][j];
      partials[(size_t(blockIdx.x) * BJD_PANEL_WIDTH + j) * SLICE + c] = sum;
    }
  } else {
    for (int k = threadIdx.x; k < rows * x.width; k += THREADS) {
      const int i = k / x.width, j = k % x.width, row = tile.firstRow + i;
      const bool outside = row >= s.inside;
      double *to =
          data + size_t(outside ? s.firstUpdate + row - s.inside : indices[row]) * x.stride + j;
      double sum = outside && s.opens ? 0 : *to;
      for (int c = 0; c < s.columns; c++) sum -= entries[c][i] * known[c][j];
      *to = sum;
    }
  }
}

/* For the rows below the last column. */
__global__ void CollectKernel(View l, int32_t first, int32_t end, BJDPanel x)
{
  const size_t row = first + ThreadNumber() / x.width;
  double *column = static_cast<double *>(x.data) + ThreadNumber() % x.width;
  if (row < end) column[row * x.stride] = Collect(l, column, x.stride, row);
}

template <class T> DeviceArray<T> Upload(Backend &backend, const T *from, size_t count)
{
  DeviceArray<T> array = NewArray<T>(count);
  Copy(backend, BJD_COPY_TO_BACKEND, count * sizeof(T), from, array.get());
  return array;
}

/* Lists the spare rows that hold the updates of each row, and returns their number. */
int32_t ListUpdates(Backend &backend, const BJDSupernodes &l, Triangle &t)
{
  std::vector<int32_t> starts(size_t(l.rows) + 2);
  const auto forEach = [&](auto visit) {
    for (int32_t s = 0; s < l.count; s++)
      for (int64_t k = l.indexStarts[s] + l.firstColumns[s + 1] - l.firstColumns[s];
           k < l.indexStarts[s + 1]; k++)
        visit(l.indices[k]);
  };

  if (l.indexStarts[l.count] + l.rows > INT32_MAX) throw std::bad_alloc();
  forEach([&](int32_t row) { starts[row + 2]++; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> updates(starts.back());
  int32_t spare = l.rows;
  forEach([&](int32_t row) { updates[starts[row + 1]++] = spare++; });
  t.updateStarts = Upload(backend, starts.data(), starts.size());
  t.updates = Upload(backend, updates.data(), updates.size());
  return spare - l.rows;
}

std::vector<std::vector<Slice>> CutIntoLevels(const BJDSupernodes &l)
{
  std::vector<std::vector<Slice>> levels;
  std::vector<size_t> firstLevel(l.count);

  for (int32_t s = 0, spare = l.rows; s < l.count; s++) {
    const int32_t columns = l.firstColumns[s + 1] - l.firstColumns[s];
    const int32_t rows = int32_t(l.indexStarts[s + 1] - l.indexStarts[s]);
    size_t level = firstLevel[s];
    for (int32_t j = 0; j < columns; j += SLICE, level++) {
      if (level == levels.size()) levels.emplace_back();
      levels[level].push_back({l.valueStarts[s] + int64_t(j) * rows + j, l.indexStarts[s] + j, rows,
                               rows - j, std::min(SLICE, columns - j), columns - j, spare, 0,
                               j == 0});
    }
    spare += rows - columns;
    if (l.parents[s] >= 0) firstLevel[l.parents[s]] = std::max(firstLevel[l.parents[s]], level);
  }
  return levels;
}

void Schedule(Backend &backend, const BJDSupernodes &l, Triangle &t)
{
  std::vector<Slice> slices;
  std::vector<Tile> tiles;
  size_t mostTiles = 0;

  t.levelSlices = t.levelTiles = {0};
  for (const std::vector<Slice> &level : CutIntoLevels(l)) {
    for (Slice slice : level) {
      slice.firstTile = int32_t(tiles.size()) - t.levelTiles.back();
      for (int32_t row = slice.columns; row < slice.rows; row += TILE_ROWS)
        tiles.push_back({int32_t(slices.size()), row});
      slices.push_back(slice);
    }
    mostTiles = std::max(mostTiles, tiles.size() - t.levelTiles.back());
    t.levelSlices.push_back(int32_t(slices.size()));
    t.levelTiles.push_back(int32_t(tiles.size()));
  }
  t.slices = Upload(backend, slices.data(), slices.size());
  t.tiles = Upload(backend, tiles.data(), tiles.size());
  t.partials = NewArray<double>(mostTiles * BJD_PANEL_WIDTH * SLICE);
}

} // namespace

void CreateTriangle(Backend &backend, const BJDSupernodes *l, int32_t *spareRows,
                    BJDTriangle **triangle)
{
  *triangle = nullptr;
  auto t = std::make_unique<Triangle>();
  t->columns = l->firstColumns[l->count];
  t->rows = l->rows;
  t->values = Upload(backend, l->values, l->valueStarts[l->count]);
  t->indices = Upload(backend, l->indices, l->indexStarts[l->count]);
  *spareRows = ListUpdates(backend, *l, *t);
  Schedule(backend, *l, *t);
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
  const View l = {t.values.get(), t.indices.get(), t.updateStarts.get(), t.updates.get(),
                  t.slices.get()};
  const size_t levels = t.levelSlices.size() - 1;

  for (size_t step = 0; step < levels; step++) {
    const size_t level = transposed ? levels - 1 - step : step;
    const Grid corners = {size_t(t.levelSlices[level + 1] - t.levelSlices[level])};
    const Grid tiles = {size_t(t.levelTiles[level + 1] - t.levelTiles[level])};
    const Tile *firstTile = t.tiles.get() + t.levelTiles[level];
    if (transposed) {
      Launch<TileKernel<true>>(backend, tiles, l, firstTile, x, t.partials.get());
      Launch<CornerKernel<true>>(backend, corners, l, t.levelSlices[level], x, t.partials.get());
    } else {
      Launch<CornerKernel<false>>(backend, corners, l, t.levelSlices[level], x, t.partials.get());
      Launch<TileKernel<false>>(backend, tiles, l, firstTile, x, t.partials.get());
    }
  }
  if (!transposed)
    Launch<CollectKernel>(backend, {DivideUp(size_t(t.rows - t.columns) * x.width, THREADS)}, l,
                          t.columns, t.rows, x);
}

} // namespace bjd
