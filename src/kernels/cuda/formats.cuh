/* The formats of a sparse matrix on the GPU. */
#ifndef BJD_CUDA_FORMATS_CUH
#define BJD_CUDA_FORMATS_CUH

#include "kernels/cuda/backend.cuh"

namespace bjd
{

/* Both formats treat a row of more than `limit` entries as empty. It is cut into segments of the
   CSR arrays instead, which many warps share. */
struct Segment {
  int32_t begin, end;
};
struct LongRow {
  int32_t row, firstSegment, segmentCount;
};
struct LongRows {
  int32_t limit = 0, count = 0, segmentCount = 0;
  int64_t nonzeros = 0;
  DeviceArray<LongRow> rows;
  DeviceArray<Segment> segments;
  DeviceArray<double> sums; /* room for BJD_PANEL_WIDTH per segment */
};

/* SELL-C-sigma. Entry j of slot s is at (starts[s / C] + j) C + s % C; padding has index -1. */
struct Sell {
  int chunk = 0;              /* C; 0 if the format is CSR */
  int window = 1;             /* sigma */
  DeviceArray<int32_t> order; /* the row in each slot; NULL if unsorted */
  DeviceArray<int32_t> starts, indices;
  DeviceArray<char> values;
};

/* The matrix times s, in one precision. */
struct Prepared {
  bool ready = false;
  const void *csrValues = nullptr; /* in CSR's order; NULL if only `sell` is read */
  DeviceArray<char> ownValues;
  Sell sell;
};

struct Matrix {
  BJDCsr csr; /* on the device, with indices and values aligned to VECTOR_BYTES */
  DeviceArray<int32_t> ownOffsets, ownIndices, ownTargets;
  DeviceArray<double> ownValues;
  LongRows longRows;
  Prepared prepared[2];          /* double, single */
  mutable unsigned products = 0; /* so far; it steers only the order of work */

  int Parts() const
  {
    return csr.isComplex ? 2 : 1;
  }
  double MeanRowLength() const
  {
    return double(csr.nonzeros - longRows.nonzeros) / std::max(csr.rows, 1);
  }
};

/* The entries of a row that the main format holds. */
__device__ inline int ShortLength(const int32_t *offsets, size_t row, int limit)
{
  const int length = offsets[row + 1] - offsets[row];
  return length > limit ? 0 : length;
}

/* Converts to SELL-C-sigma with the values times s, and returns how many entries it stores.
   A window of 0 leaves the choice to it. */
size_t MakeSell(Backend &backend, const Matrix &a, bool single, double s, int chunk, int window,
                Sell &sell);

constexpr int MAX_SHORT_ROW = 1023; /* the largest limit */

} // namespace bjd

#endif
