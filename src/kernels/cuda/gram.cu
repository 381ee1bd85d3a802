/* left^T right on the FP64 tensor cores, for floats too: memory bounds it either way.

   In the tile product the long dimension is the inner one, so each lane reads one fixed column of
   each tile. That serves any mixture of strides, widths and offsets at the same speed. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduction.cuh"

namespace bjd
{
namespace
{

constexpr int MAX_PANELS = 16; /* on each side of one launch */
static_assert(MAX_PANELS * BJD_PANEL_WIDTH * MAX_PANELS * BJD_PANEL_WIDTH <= MAX_RESULTS);

struct PanelList {
  BJDPanel panels[MAX_PANELS];
  int columns;
};

template <class T> struct Column {
  const char *data;
  uint32_t rowBytes;

  /* A column past the end repeats the last one; its results are dropped. */
  __device__ void Find(const PanelList &list, int column)
  {
    const BJDPanel *panel = list.panels;
    for (column = min(column, list.columns - 1); column >= panel->width; panel++)
      column -= panel->width;
    data = reinterpret_cast<const char *>(Entry<T>(*panel, 0, column));
    rowBytes = panel->stride * sizeof(T);
  }
  __device__ T operator[](uint32_t row) const
  {
    return __ldg(reinterpret_cast<const T *>(data + size_t(row) * rowBytes));
  }
};

/* Rows that a warp loads before it multiplies: as many as its registers hold. */
template <class T, int M, int N> constexpr int STEP_ROWS = (M * N > 4 ? 32 : 64) / sizeof(T);

/* A block sums 16 M by 8 N results over its share of the rows. Blocks with the same rows are
   neighbours, so that they meet in the L2 cache. */
template <class T, int M, int N>
__global__ void __launch_bounds__(THREADS, M *N > 4 ? 2 : 3)
    GramKernel(uint32_t rows, const __grid_constant__ PanelList left,
               const __grid_constant__ PanelList right, int parts, double *partials)
{
  constexpr int STEPS = STEP_ROWS<T, M, N> / 4;
  const int warp = threadIdx.x / WARP, g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
  const int leftBlocks = DivideUp(left.columns, 16 * M), blocksPerPart = gridDim.x / parts;
  const int part = blockIdx.x / blocksPerPart, block = blockIdx.x % blocksPerPart;
  const int firstLeft = block % leftBlocks * 16 * M, firstRight = block / leftBlocks * 8 * N;
  Column<T> columns[2 * M + N];
  double sums[M][N][2][2] = {};

#pragma unroll
  for (int c = 0; c < 2 * M; c++) columns[c].Find(left, firstLeft + 8 * c + g);
#pragma unroll
  for (int n = 0; n < N; n++) columns[2 * M + n].Find(right, firstRight + 8 * n + g);

#pragma unroll 1
  for (uint32_t first = (part * WARPS + warp) * 4 * STEPS; first < rows;
       first += parts * WARPS * 4 * STEPS) {
    T loaded[STEPS][2 * M + N];
#pragma unroll
    for (int s = 0; s < STEPS; s++) {
      const uint32_t row = first + 4 * s + t;
#pragma unroll
      for (int c = 0; c < 2 * M + N; c++) loaded[s][c] = row < rows ? columns[c][row] : 0;
    }
#pragma unroll
    for (int s = 0; s < STEPS; s++)
#pragma unroll
      for (int m = 0; m < M; m++)
#pragma unroll
        for (int n = 0; n < N; n++)
          MultiplyTile(sums[m][n], {loaded[s][2 * m], loaded[s][2 * m + 1]}, loaded[s][2 * M + n]);
  }

  __shared__ double ofWarps[WARPS][8][16];
#pragma unroll
  for (int m = 0; m < M; m++)
#pragma unroll
    for (int n = 0; n < N; n++) {
#pragma unroll
      for (int i = 0; i < 4; i++)
        ofWarps[warp][2 * t + i % 2][g + i / 2 * 8] = sums[m][n][i / 2][i % 2];
      __syncthreads();
      const int i = threadIdx.x % 16, l = firstLeft + 16 * m + i;
      const int j = threadIdx.x / 16, r = firstRight + 8 * n + j;
      if (j < 8 && l < left.columns && r < right.columns) {
        double sum = 0;
        for (const auto &tile : ofWarps) sum += tile[j][i];
        partials[size_t(r * left.columns + l) * parts + part] = sum;
      }
      __syncthreads();
    }
}

template <class T, int M, int N>
const double *GramInBlocks(Backend &backend, int32_t rows, const PanelList &left,
                           const PanelList &right)
{
  constexpr auto kernel = GramKernel<T, M, N>;
  const size_t blocks = DivideUp(left.columns, 16 * M) * DivideUp(right.columns, 8 * N);
  const size_t parts = std::max<size_t>(1, std::min(ResidentBlocks<kernel>(backend) / blocks,
                                                    DivideUp(rows, WARPS * STEP_ROWS<T, M, N>)));
  const int results = left.columns * right.columns;
  double *partials = backend.scratch.Reserve<double>(results * parts);

  Launch<kernel>(backend, {blocks * parts}, rows, left, right, parts, partials);
  return SumPartials(backend, results, parts, partials);
}

template <class T, int N>
const double *GramByLeft(Backend &backend, int32_t rows, const PanelList &left,
                         const PanelList &right)
{
  const size_t tiles = DivideUp(left.columns, 16);
  if (tiles == 1) return GramInBlocks<T, 1, N>(backend, rows, left, right);
  if (tiles == 2 || tiles == 4) return GramInBlocks<T, 2, N>(backend, rows, left, right);
  return GramInBlocks<T, 3, N>(backend, rows, left, right);
}

/* The right list is the narrower. */
template <class T>
const double *GramIn(Backend &backend, int32_t rows, const PanelList &left, const PanelList &right)
{
  if (right.columns <= 8) return GramByLeft<T, 1>(backend, rows, left, right);
  if (right.columns <= 16 || DivideUp(right.columns, 16) == 3)
    return GramByLeft<T, 2>(backend, rows, left, right);
  return GramInBlocks<T, 2, 4>(backend, rows, left, right);
}

/* As many of the panels as one launch takes. */
PanelList FirstPanels(int count, const BJDPanel *panels)
{
  PanelList list = {};
  count = std::min(count, MAX_PANELS);
  std::copy_n(panels, count, list.panels);
  list.columns = Columns(count, panels);
  return list;
}

} // namespace

void Gram(Backend &backend, int32_t rows, int leftCount, const BJDPanel *left, int rightCount,
          const BJDPanel *right, double *result)
{
  const size_t height = Columns(leftCount, left);

  for (int r = 0; r < rightCount; r += MAX_PANELS)
    for (int l = 0; l < leftCount; l += MAX_PANELS) {
      const PanelList a = FirstPanels(leftCount - l, left + l);
      const PanelList b = FirstPanels(rightCount - r, right + r);
      const bool swapped = a.columns < b.columns;
      const double *sums =
          (left->single ? GramIn<float> : GramIn<double>)(backend, rows, swapped ? b : a,
                                                          swapped ? a : b);
      double *corner = result + Columns(r, right) * height + Columns(l, left);
      for (int j = 0; j < b.columns; j++)
        for (int i = 0; i < a.columns; i++)
          corner[j * height + i] = sums[swapped ? i * b.columns + j : j * a.columns + i];
    }
}

} // namespace bjd
