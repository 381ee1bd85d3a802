/* Sums the updates of a front on the tensor cores. The sums keep the front's own packed layout,
   which cuBLAS cannot address, so that they go to the host as they lie. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"

namespace bjd
{
namespace
{

/* A warp has 32 reals of 32 columns, and a block's warps lie 4 by 2. */
constexpr int BLOCK_REALS = 4 * WARP, BLOCK_COLUMNS = WARPS / 4 * WARP;

/* Where real 0 of column j would be. */
template <int parts> __host__ __device__ size_t ColumnOrigin(int32_t rows, int32_t j)
{
  constexpr int group = BJD_FRONT_STEP / parts;
  return parts * (BJDTriangleEntries(rows, group, j) - j / group * group);
}

/* A complex product is a real one of twice the depth, with each column of `left` and i times it. */
template <int parts>
__global__ void __launch_bounds__(THREADS, 2)
    UpdateKernel(int32_t rows, int rowBlocks, BJDDeviceUpdate u, double *sums)
{
  constexpr int group = BJD_FRONT_STEP / parts;
  const int warp = threadIdx.x / WARP, g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
  const int32_t start = u.begin / group * group, reals = parts * rows;
  const int32_t top = parts * start + blockIdx.x % rowBlocks * BLOCK_REALS + warp % 4 * WARP;
  const int32_t column = start + blockIdx.x / rowBlocks * BLOCK_COLUMNS + warp / 4 * WARP;
  const double *left = u.left - parts * BJDTriangleEntries(rows, group, u.first);
  const bool turned = parts == 2 && t % 2;
  double d[2][4][2][2] = {};

  if (top >= reals || column >= rows || top + WARP <= parts * column) return;
#pragma unroll 2
  for (int k = t; k - t < parts * u.depth; k += 4) {
    const bool used = k < parts * u.depth;
    const double *from = left + ColumnOrigin<parts>(rows, u.first + k / parts) + top + (g ^ turned);
    const double sign = turned && g % 2 == 0 ? 1 : -1;
    double a[2][2], b[4];
#pragma unroll
    for (int m = 0; m < 4; m++) {
      const int32_t j = column + 8 * m + g - start;
      a[m / 2][m % 2] = used && top + 8 * m < reals ? sign * __ldg(from + 8 * m) : 0;
      b[m] = used && start + j < rows
                 ? __ldg(u.right +
                         ((size_t(j / group) * u.depth + k / parts) * group + j % group) * parts +
                         k % parts)
                 : 0;
    }
#pragma unroll
    for (int n = 0; n < 8; n++) MultiplyTile(d[n / 4][n % 4], a[n / 4], b[n % 4]);
  }
#pragma unroll
  for (int n = 0; n < 8; n++) {
    const int32_t j = column + 8 * (n / 2) + 2 * t + n % 2;
    double *to = sums + ColumnOrigin<parts>(rows, j);
#pragma unroll
    for (int m = 0; m < 4; m++) {
      const int32_t i = top + 8 * m + g;
      if (j >= u.begin && j < rows && i < reals && i >= parts * (j / group * group))
        to[i] += d[m / 2][n / 2][m % 2][n % 2];
    }
  }
}

template <int parts> void Update(Lane &lane, double *sums, BJDDeviceUpdate u)
{
  constexpr int group = BJD_FRONT_STEP / parts;
  const int32_t rows = lane.rows, changed = rows - u.begin / group * group;
  const size_t leftReals = parts * (BJDTriangleEntries(rows, group, u.first + u.depth) -
                                    BJDTriangleEntries(rows, group, u.first));
  const size_t rightReals = size_t(parts) * changed * u.depth;
  double *left = lane.uploads.Reserve<double>(leftReals + rightReals), *right = left + leftReals;
  const int rowBlocks = DivideUp(parts * changed, BLOCK_REALS);

  Check(cudaMemcpyAsync(left, u.left, leftReals * sizeof *left, cudaMemcpyDefault, lane.stream),
        "copying");
  Copy(lane, BJD_COPY_TO_BACKEND, rightReals * sizeof *right, u.right, right);
  u.left = left, u.right = right;
  Launch<UpdateKernel<parts>>(lane, {rowBlocks * DivideUp(changed, BLOCK_COLUMNS)}, rows, rowBlocks,
                              u, sums);
}

} // namespace

Lane::~Lane()
{
  if (stream) cudaStreamDestroy(stream);
}

void StartLane(Lane &lane, int device)
{
  Check(cudaSetDevice(lane.device = device), "selecting the GPU");
  Check(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking), "creating a stream");
  lane.fetched.reset(
      static_cast<double *>(AllocateBytes(BJD_FETCHED_REALS * sizeof(double), true)));
}

void OpenFront(Backend &backend, int sides, int32_t rows, bool isComplex)
{
  Lane &lane = static_cast<Lane &>(backend);
  const int parts = 1 + isComplex;

  lane.rows = rows, lane.isComplex = isComplex;
  lane.sideReals = parts * BJDTriangleEntries(rows, BJD_FRONT_STEP / parts, rows);
  lane.uploads.Reserve<double>(2 * size_t(parts) * rows * BJD_UPDATE_DEPTH);
  Check(cudaMemsetAsync(lane.sums.Reserve<double>(sides * lane.sideReals), 0,
                        sides * lane.sideReals * sizeof(double), lane.stream),
        "clearing a front");
}

void UpdateFront(Backend &backend, int side, const BJDDeviceUpdate *update)
{
  Lane &lane = static_cast<Lane &>(backend);
  double *sums = lane.sums.Reserve<double>(0) + side * lane.sideReals;

  if (lane.isComplex) Update<2>(lane, sums, *update);
  else Update<1>(lane, sums, *update);
}

void FetchFront(Backend &backend, int side, size_t first, size_t count, const double **sums)
{
  Lane &lane = static_cast<Lane &>(backend);

  *sums = lane.fetched.get();
  Copy(lane, BJD_COPY_TO_HOST, count * sizeof(double),
       lane.sums.Reserve<double>(0) + side * lane.sideReals + first, lane.fetched.get());
}

} // namespace bjd
