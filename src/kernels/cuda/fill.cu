/* Fills a panel from random numbers, listed rows or PETSc's columns, and those from a panel. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/entries.h"

namespace bjd
{
namespace
{

__device__ double Get(const BJDPanel &x, uint32_t row, int column)
{
  return x.single ? *Entry<float>(x, row, column) : *Entry<double>(x, row, column);
}

__device__ size_t PlaceInColumns(uint32_t rows, int parts, uint32_t row, int column)
{
  return parts == 1 ? size_t(column) * rows + row
                    : (size_t(column / 2) * rows + row) * 2 + column % 2;
}

/* A source gives two adjacent entries of a row at a time, the second only if `both`. */
using Pair = Pack<double, 2>;

struct RandomSource {
  BJDRandomKey key;

  __device__ Pair operator()(uint32_t i, int j, bool) const
  {
    const int64_t row = key.rowNumbers ? key.rowNumbers[i] : key.firstRow + i;
    const uint32_t column = key.firstColumn + j;
    if (column % 2)
      return {BJDRandomEntry(key.seed, key.stream, row, column),
              BJDRandomEntry(key.seed, key.stream, row, column + 1)};
    const philox4x32_ctr_t words = BJDRandomWords(key.seed, key.stream, row, column / 4);
    return {BJDRandomFromWord(column % 4 ? words.v[2] : words.v[0]),
            BJDRandomFromWord(column % 4 ? words.v[3] : words.v[1])};
  }
};

struct ListedRows {
  const int32_t *list;
  BJDPanel x;

  __device__ Pair operator()(uint32_t i, int j, bool both) const
  {
    return {Get(x, list[i], j), both ? Get(x, list[i], j + 1) : 0};
  }
};

struct ColumnSource {
  uint32_t rows;
  int parts;
  const double *columns;

  __device__ Pair operator()(uint32_t i, int j, bool both) const
  {
    return {columns[PlaceInColumns(rows, parts, i, j)],
            both ? columns[PlaceInColumns(rows, parts, i, j + 1)] : 0};
  }
};

template <class T> __device__ void StorePair(T *to, Pair pair, bool both, bool packed)
{
  if (both && packed) return Store(to, Convert<T>(pair));
  to[0] = pair.at[0];
  if (both) to[1] = pair.at[1];
}

template <class Source>
__global__ void FillKernel(uint32_t rows, int log2Pairs, Source source, BJDPanel y, bool packed)
{
  const uint32_t row = ThreadNumber() >> log2Pairs;
  const int column = 2 * (threadIdx.x & ((1 << log2Pairs) - 1));
  if (row >= rows || column >= y.width) return;
  const bool both = column + 1 < y.width;
  const Pair pair = source(row, column, both);
  if (y.single) StorePair(Entry<float>(y, row, column), pair, both, packed);
  else StorePair(Entry<double>(y, row, column), pair, both, packed);
}

template <class Source> void Fill(Backend &backend, int32_t rows, Source source, BJDPanel y)
{
  const int log2Pairs = Log2Up(DivideUp(y.width, 2));
  Launch<FillKernel<Source>>(backend, {DivideUp(rows, THREADS >> log2Pairs)}, rows, log2Pairs,
                             source, y, IsPacked(y, 2));
}

/* A thread per row, so that the writes are contiguous; the L1 cache joins the reads. */
__global__ void ToColumnsKernel(uint32_t rows, int parts, BJDPanel x, double *columns)
{
  const uint32_t row = ThreadNumber();
  double entries[BJD_PANEL_WIDTH];

  if (row >= rows) return;
#pragma unroll
  for (int j = 0; j < BJD_PANEL_WIDTH; j++) entries[j] = j < x.width ? Get(x, row, j) : 0;
#pragma unroll
  for (int j = 0; j < BJD_PANEL_WIDTH; j++)
    if (j < x.width) columns[PlaceInColumns(rows, parts, row, j)] = entries[j];
}

} // namespace

void Random(Backend &backend, int32_t rows, const BJDRandomKey *key, BJDPanel y)
{
  Fill(backend, rows, RandomSource{*key}, y);
}

void Gather(Backend &backend, int32_t rows, const int32_t *list, BJDPanel x, BJDPanel y)
{
  Fill(backend, rows, ListedRows{list, x}, y);
}

void FromColumns(Backend &backend, int32_t rows, int parts, const double *columns, BJDPanel y)
{
  Fill(backend, rows, ColumnSource{uint32_t(rows), parts, columns}, y);
}

void ToColumns(Backend &backend, int32_t rows, int parts, BJDPanel x, double *columns)
{
  Launch<ToColumnsKernel>(backend, {DivideUp(rows, THREADS)}, rows, parts, x, columns);
}

} // namespace bjd
