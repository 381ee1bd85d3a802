/* The passes around the triangles of a factor. A thread has two adjacent entries of a row. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/entries.h"

namespace bjd
{
namespace
{

__global__ void PermuteKernel(uint32_t rows, int pairs, BJDPermutation p, BJDPanel x, BJDPanel y)
{
  const size_t row = ThreadNumber() / pairs;
  const int first = 2 * (ThreadNumber() % pairs);

  if (row >= rows) return;
  const int32_t source = p.list[row];
  const double scale = p.scales[p.scalesSource ? source : row];
  for (int j = first; j < min(first + 2, y.width); j++)
    *Entry<double>(y, row, j) =
        j < x.width ? (p.conjugates && j % 2 ? -scale : scale) * *Entry<double>(x, source, j) : 0;
}

__global__ void BlocksKernel(uint32_t rows, BJDBlockDiagonal d, BJDPanel x)
{
  const size_t row = ThreadNumber() / (x.width / 2);
  const int first = 2 * (ThreadNumber() % (x.width / 2));

  if (row < rows)
    BJDApplyBlock(d, row, Entry<double>(x, row, first), Entry<double>(x, row + 1, first), 2);
}

} // namespace

void Permute(Backend &backend, int32_t rows, const BJDPermutation *p, BJDPanel x, BJDPanel y)
{
  const int pairs = DivideUp(y.width, 2);
  Launch<PermuteKernel>(backend, {DivideUp(size_t(rows) * pairs, THREADS)}, rows, pairs, *p, x, y);
}

void ApplyBlocks(Backend &backend, int32_t rows, const BJDBlockDiagonal *d, BJDPanel x)
{
  Launch<BlocksKernel>(backend, {DivideUp(size_t(rows) * (x.width / 2), THREADS)}, rows, *d, x);
}

} // namespace bjd
