/* One pass over a matrix for its bounds, row sums and symmetry. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/formats.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/entries.h"

#include <cmath>

namespace bjd
{
namespace
{

constexpr int ROW_LANES = 4; /* threads per row, unless it is long and takes the whole block */
constexpr int BLOCK_ROWS = THREADS / ROW_LANES;
constexpr int LONG_ROW = 1024;

using RowSums = Pack<double, 2>; /* of the moduli, and of the diagonal's real parts */

__host__ __device__ BJDSurvey EmptySurvey()
{
  return {INFINITY, -INFINITY, INFINITY, -INFINITY, INFINITY, -INFINITY, 0, 0, 0};
}

__host__ __device__ void Merge(BJDSurvey &survey, const BJDSurvey &other)
{
  survey.lower = fmin(survey.lower, other.lower);
  survey.upper = fmax(survey.upper, other.upper);
  survey.smallestDiagonal = fmin(survey.smallestDiagonal, other.smallestDiagonal);
  survey.largestDiagonal = fmax(survey.largestDiagonal, other.largestDiagonal);
  survey.smallestRowSum = fmin(survey.smallestRowSum, other.smallestRowSum);
  survey.largestRowSum = fmax(survey.largestRowSum, other.largestRowSum);
  survey.emptyRows += other.emptyRows;
  survey.nonFiniteRows += other.nonFiniteRows;
  survey.asymmetry += other.asymmetry;
}

__device__ BJDSurvey OfRow(double sum, double diagonal)
{
  const double radius = sum - fabs(diagonal);
  return {diagonal - radius, diagonal + radius, diagonal, diagonal, sum == 0 ? INFINITY : sum, sum,
          sum == 0,          !isfinite(sum),    0};
}

/* Visits every step-th entry of a row from its entry `first` on. */
template <bool isComplex>
__device__ RowSums Visit(const BJDCsr &a, int32_t row, int first, int step, uint64_t &asymmetry)
{
  RowSums sums = {};
  const uint32_t end = a.offsets[row + 1];
#pragma unroll 4
  for (uint32_t k = uint32_t(a.offsets[row]) + first; k < end; k += step) {
    const int32_t column = a.indices[k];
    const double re = a.values[isComplex ? 2 * size_t(k) : k];
    const double im = isComplex ? a.values[2 * size_t(k) + 1] : 0;
    sums.at[0] += isComplex ? hypot(re, im) : fabs(re);
    if (column == row) sums.at[1] += re;
    asymmetry += BJDEntryAsymmetry(row, column, re, im);
  }
  return sums;
}

template <bool isComplex>
__global__ void __launch_bounds__(THREADS, 4)
    SurveyKernel(BJDCsr a, bool hasOutside, double *rowSums, BJDSurvey *surveys)
{
  __shared__ RowSums ofWarps[WARPS];
  __shared__ BJDSurvey ofThreads[THREADS];
  BJDSurvey &survey = ofThreads[threadIdx.x];
  uint64_t asymmetry = 0;

  survey = EmptySurvey();
  for (uint32_t first = blockIdx.x * BLOCK_ROWS; first < a.rows; first += gridDim.x * BLOCK_ROWS) {
    const auto isLong = [&](uint32_t i) { return a.offsets[i + 1] - a.offsets[i] > LONG_ROW; };
    const uint32_t row = first + threadIdx.x / ROW_LANES, end = min(first + BLOCK_ROWS, a.rows);
    RowSums sums = {};

    if (row < end && !isLong(row))
      sums = Visit<isComplex>(a, row, threadIdx.x % ROW_LANES, ROW_LANES, asymmetry);
    sums = SumLanes(sums, 1, ROW_LANES);
    if (__syncthreads_or(row < end && isLong(row)))
      for (uint32_t i = first; i < end; i++) {
        if (!isLong(i)) continue;
        const RowSums ofWarp =
            SumLanes(Visit<isComplex>(a, i, threadIdx.x, THREADS, asymmetry), 1, WARP);
        if (threadIdx.x % WARP == 0) ofWarps[threadIdx.x / WARP] = ofWarp;
        __syncthreads();
        if (i == row)
          for (const RowSums &part : ofWarps) AddProduct(sums, part, {1, 1});
        __syncthreads();
      }
    if (row < end && threadIdx.x % ROW_LANES == 0) {
      const double sum = sums.at[0] + (hasOutside ? rowSums[row] : 0);
      rowSums[row] = sum;
      Merge(survey, OfRow(sum, sums.at[1]));
    }
  }
  survey.asymmetry = asymmetry;
  for (int half = THREADS / 2; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) Merge(survey, ofThreads[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) surveys[blockIdx.x] = survey;
}

template <bool isComplex>
BJDSurvey SurveyOf(Backend &backend, const BJDCsr &a, bool hasOutside, double *rowSums)
{
  constexpr auto kernel = SurveyKernel<isComplex>;
  const size_t blocks = std::min({DivideUp(a.rows, BLOCK_ROWS), ResidentBlocks<kernel>(backend),
                                  MAX_RESULTS * sizeof(double) / sizeof(BJDSurvey)});
  BJDSurvey survey = EmptySurvey(),
            *ofBlocks = reinterpret_cast<BJDSurvey *>(backend.results.get());

  Launch<kernel>(backend, {blocks}, a, hasOutside, rowSums, ofBlocks);
  Synchronize(backend);
  for (size_t b = 0; b < blocks; b++) Merge(survey, ofBlocks[b]);
  return survey;
}

} // namespace

void Survey(Backend &backend, const BJDSparse *matrix, bool hasOutside, double *rowSums,
            BJDSurvey *survey)
{
  const BJDCsr &a = static_cast<const Matrix *>(matrix)->csr;
  *survey = a.isComplex ? SurveyOf<true>(backend, a, hasOutside, rowSums)
                        : SurveyOf<false>(backend, a, hasOutside, rowSums);
}

} // namespace bjd
