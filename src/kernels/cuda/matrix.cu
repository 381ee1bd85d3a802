/* Places a sparse matrix on the GPU and prepares it for products. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/formats.cuh"
#include "kernels/cuda/operations.cuh"

namespace bjd
{
namespace
{

constexpr int SEGMENT_LENGTH = 512;
constexpr int DEFAULT_CHUNK = 32, MAX_CHUNK = 1024;

struct LongCounts {
  int32_t rows, segments, nonzeros;
};

/* Counts the long rows, and lists them if there are lists. Their order affects no result. */
__global__ void FindLongRowsKernel(BJDCsr a, int limit, LongCounts *counts, LongRow *rows,
                                   Segment *segments)
{
  const size_t row = ThreadNumber();
  if (row >= a.rows) return;
  const int32_t begin = a.offsets[row], length = a.offsets[row + 1] - begin;
  if (length <= limit) return;

  const int32_t count = DivideUp(length, SEGMENT_LENGTH);
  const int32_t place = atomicAdd(&counts->rows, 1), first = atomicAdd(&counts->segments, count);
  atomicAdd(&counts->nonzeros, length);
  if (!rows) return;
  rows[place] = {int32_t(row), first, count};
  for (int s = 0; s < count; s++) {
    const int32_t done = s * SEGMENT_LENGTH;
    segments[first + s] = {begin + done, begin + done + min(SEGMENT_LENGTH, length - done)};
  }
}

LongRows FindLongRows(Backend &backend, const BJDCsr &a)
{
  LongRows found;
  LongCounts counts, *deviceCounts = backend.scratch.Reserve<LongCounts>(1);
  const auto search = [&] {
    Check(cudaMemsetAsync(deviceCounts, 0, sizeof counts, backend.stream), "clearing memory");
    Launch<FindLongRowsKernel>(backend, {DivideUp(a.rows, THREADS)}, a, found.limit, deviceCounts,
                               found.rows.get(), found.segments.get());
  };

  found.limit = std::clamp<int64_t>(4 * a.nonzeros / std::max(a.rows, 1), 64, MAX_SHORT_ROW);
  search();
  Copy(backend, BJD_COPY_TO_HOST, sizeof counts, deviceCounts, &counts);
  if (!counts.rows) return found;
  found.count = counts.rows;
  found.segmentCount = counts.segments;
  found.nonzeros = counts.nonzeros;
  found.rows = NewArray<LongRow>(counts.rows);
  found.segments = NewArray<Segment>(counts.segments);
  found.sums = NewArray<double>(size_t(counts.segments) * BJD_PANEL_WIDTH);
  search();
  return found;
}

template <class T>
__global__ void ScaleKernel(size_t count, double s, const double *values, T *scaled)
{
  const size_t at = 2 * ThreadNumber();
  if (at + 1 < count) {
    const Pack<double, 2> pair = Load<2>(values + at);
    Store(scaled + at, Pack<T, 2>{T(s * pair.at[0]), T(s * pair.at[1])});
  } else if (at < count) {
    scaled[at] = T(s * values[at]);
  }
}

template <class T> void ScaleValues(Backend &backend, const Matrix &a, double s, Prepared &prepared)
{
  const size_t count = a.csr.nonzeros * a.Parts();
  prepared.ownValues = NewArray<char>(count * sizeof(T));
  T *scaled = reinterpret_cast<T *>(prepared.ownValues.get());
  Launch<ScaleKernel<T>>(backend, {DivideUp(count, 2 * THREADS)}, count, s, a.csr.values, scaled);
  prepared.csrValues = scaled;
}

/* Points `array` at a copy on the device, unless it is there already and aligned. */
template <class T>
void Place(Backend &backend, bool onDevice, size_t count, const T *&array, DeviceArray<T> &copy)
{
  if (!array || (onDevice && uintptr_t(array) % VECTOR_BYTES == 0)) return;
  copy = NewArray<T>(count);
  Copy(backend, BJD_COPY_TO_BACKEND, count * sizeof(T), array, copy.get());
  array = copy.get();
}

} // namespace

void CreateMatrix(Backend &backend, const BJDCsr *csr, BJDSparse **matrix)
{
  *matrix = nullptr;
  auto a = std::make_unique<Matrix>();
  a->csr = *csr;
  Place(backend, csr->onDevice, size_t(csr->rows) + 1, a->csr.offsets, a->ownOffsets);
  Place(backend, csr->onDevice, csr->nonzeros, a->csr.indices, a->ownIndices);
  Place(backend, csr->onDevice, csr->nonzeros * a->Parts(), a->csr.values, a->ownValues);
  Place(backend, csr->onDevice, csr->rows, a->csr.targets, a->ownTargets);
  a->csr.onDevice = true;
  *matrix = a.release();
}

void PrepareMatrix(Backend &backend, BJDSparse *matrix, bool single, double s, BJDStorage *storage)
{
  Matrix &a = *static_cast<Matrix *>(matrix);
  const size_t rows = a.csr.rows, nonzeros = a.csr.nonzeros;
  const size_t entryBytes = sizeof(int32_t) + a.Parts() * (single ? sizeof(float) : sizeof(double));

  if (storage->chunk < 0 || storage->chunk > MAX_CHUNK || storage->window < 0)
    throw std::runtime_error("SELL-C-sigma needs C from 1 to " + std::to_string(MAX_CHUNK) +
                             " and a positive sigma");
  /* On an H100 CSR is the faster format for wide blocks, and it needs no conversion. */
  const bool useSell = storage->format == BJD_STORAGE_SELL ||
                       (storage->format == BJD_STORAGE_AUTO && (storage->chunk || storage->window));
  if (!a.longRows.limit) a.longRows = FindLongRows(backend, a.csr);

  Prepared &prepared = a.prepared[single];
  prepared = Prepared();
  if (!single && s == 1) {
    prepared.csrValues = a.csr.values;
  } else if (!useSell || a.longRows.count) {
    if (single) ScaleValues<float>(backend, a, s, prepared);
    else ScaleValues<double>(backend, a, s, prepared);
  }
  if (useSell) {
    const int chunk = storage->chunk ? storage->chunk : DEFAULT_CHUNK;
    const size_t stored = MakeSell(backend, a, single, s, chunk, storage->window, prepared.sell) +
                          a.longRows.nonzeros;
    const int window = prepared.sell.window;
    const size_t rowWords = DivideUp(rows, chunk) + (window > 1 ? rows : 0);
    *storage = {BJD_STORAGE_SELL,
                chunk,
                window,
                nonzeros ? double(stored) / nonzeros - 1 : 0,
                stored * entryBytes + rowWords * sizeof(int32_t),
                false};
  } else {
    *storage = {BJD_STORAGE_CSR, 1, 1, 0, nonzeros * entryBytes + rows * sizeof(int32_t), false};
  }
  prepared.ready = true;
}

void DestroyMatrix(Backend &backend, BJDSparse *matrix)
{
  const std::unique_ptr<Matrix> a(static_cast<Matrix *>(matrix));
  Synchronize(backend);
}

} // namespace bjd
