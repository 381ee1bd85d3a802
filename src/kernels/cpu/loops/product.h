/* The sparse product. A row of x fills one or a few vectors, so each entry of the matrix is one
   broadcast and as many multiply-adds. The rows of a SELL chunk advance together, which hides the
   latency of their sums and leaves one loop end to predict for all of them. */
#ifndef BJD_CPU_PRODUCT_H
#define BJD_CPU_PRODUCT_H

#include "vector.h"

/* How far ahead to prefetch. The hardware alone leaves this loop two to four times slower. */
enum { X_AHEAD = 256, MATRIX_AHEAD = 1024, ROWS_OF_Y_AHEAD = 80 };
_Static_assert((int)X_AHEAD + BJD_SELL_GROUP <= BJD_LOOK_AHEAD, "later indices must be readable");

enum { MAX_PARTS = BJD_PANEL_WIDTH / LANES };

typedef struct {
  Vector ofProduct[MAX_PARTS], ofX[MAX_PARTS], ofPartner[MAX_PARTS];
  Vector ofY[MAX_PARTS], ofZ[MAX_PARTS];
  Vector signs; /* (-1, 1, -1, ...), since i (a + i b) = -b + i a */
  BJDProduct given;
  BJDPanel operand; /* x, from the row that column 0 stands for */
} Step;

/* What is constant in one instance of the loop. */
typedef struct {
  int columns; /* the width, rounded up to a power of two */
  bool isSell, isComplex;
  bool streams; /* all strides are `columns`, and all that is read is prefetched */
} Shape;

INLINE int Parts(Shape shape)
{
  return (shape.columns + LANES - 1) / LANES;
}

/* As many rows as the registers hold sums for. */
INLINE int Group(Shape shape)
{
  const int fit = 2 * TILE / (Parts(shape) * (1 + shape.isComplex));
  return !shape.isSell || fit < 2 ? 1 : fit < BJD_SELL_GROUP ? 2 : BJD_SELL_GROUP;
}

INLINE Real *RowOf(Shape shape, BJDPanel x, ptrdiff_t row)
{
  return (Real *)x.data + row * (shape.streams ? shape.columns : x.stride);
}

INLINE const Real *RowOfIndex(Shape shape, BJDPanel x, uint32_t index)
{
  const size_t unit = shape.isSell ? BJD_SELL_INDEX_UNIT : 1;
  const size_t rowBytes = (shape.streams ? shape.columns : x.stride) * sizeof(Real);
  const size_t bytes = shape.streams && rowBytes % unit == 0 ? (size_t)index * (rowBytes / unit)
                                                             : (size_t)index * rowBytes / unit;
  return (const Real *)((const char *)x.data + bytes);
}

/* Loads are what limits the loop, so indices come two at a time. */
INLINE uint32_t IndexOfSlot(Shape shape, const int32_t *indices, int r)
{
  uint64_t pair;
  if (Group(shape) == 1 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__) return indices[r];
  memcpy(&pair, indices + r - r % 2, sizeof pair);
  __asm__("" : "+r"(pair)); /* or else the compiler would split the load again */
  return (uint32_t)(pair >> 32 * (r % 2));
}

INLINE void PrefetchRow(Shape shape, const Real *row)
{
  UNROLL
  for (size_t at = 0; at < shape.columns * sizeof(Real); at += BJD_CACHE_LINE) Prefetch(row, at);
}

INLINE void PrefetchEntries(Shape shape, const BJDLayout *a, ptrdiff_t k)
{
  const size_t valueBytes = (1 + shape.isComplex) * sizeof(Real);
  Prefetch(a->indices, (k + MATRIX_AHEAD) * sizeof(int32_t));
  Prefetch(a->values, (k + MATRIX_AHEAD) * valueBytes);
}

typedef Vector Sums[BJD_SELL_GROUP][MAX_PARTS];

INLINE void AddRows(Shape shape, const Vector *factors, BJDPanel x, bool partners,
                    const ptrdiff_t *rows, Sums sums)
{
  UNROLL
  for (int r = 0; r < Group(shape); r++) {
    UNROLL
    for (int v = 0; v < Parts(shape); v++) {
      const Vector entries = LoadFirst(RowOf(shape, x, rows[r]) + v * LANES, shape.columns);
      sums[r][v] += factors[v] * (partners ? Partners(entries) : entries);
    }
  }
}

/* The first row is stored last, so empty slots can pose as it. */
INLINE void StoreGroup(Shape shape, BJDPanel y, int width, const ptrdiff_t *rows, Sums sums)
{
  UNROLL
  for (int r = Group(shape) - 1; r >= 0; r--) {
    UNROLL
    for (int v = 0; v < Parts(shape); v++)
      Store(RowOf(shape, y, rows[r]) + v * LANES, sums[r][v], width - v * LANES);
  }
}

INLINE void FinishGroup(Shape shape, const BJDLayout *a, const Step *step, ptrdiff_t slot,
                        Sums sums)
{
  const BJDProduct *p = &step->given;
  ptrdiff_t rows[BJD_SELL_GROUP] = {shape.isSell || a->rows ? a->rows[slot] : slot};

  if (UNLIKELY(rows[0] < 0)) return;
  UNROLL
  for (int r = 1; r < Group(shape); r++)
    rows[r] = a->rows[slot + r] < 0 ? rows[0] : a->rows[slot + r];
  if (LIKELY(p->ofX)) AddRows(shape, step->ofX, p->x, false, rows, sums);
  if (UNLIKELY(p->ofPartner)) AddRows(shape, step->ofPartner, p->x, true, rows, sums);
  if (LIKELY(p->ofY)) AddRows(shape, step->ofY, p->y, false, rows, sums);
  if (LIKELY(p->ofZ)) AddRows(shape, step->ofZ, p->z, false, rows, sums);
  if (shape.columns <= 2 || LIKELY(p->y.width == shape.columns))
    StoreGroup(shape, p->y, shape.columns, rows, sums);
  else StoreGroup(shape, p->y, p->y.width, rows, sums);
}

/* A single column leaves no use for vectors. The four sums belong to the rows of a SELL chunk, or
   else share one row.  */
INLINE void AddScalars(Shape shape, const BJDLayout *a, BJDPanel x, ptrdiff_t k, ptrdiff_t end,
                       Sums sums)
{
  const Real *values = a->values;
  Real parts[BJD_SELL_GROUP] = {0};

  for (; k + BJD_SELL_GROUP <= end; k += BJD_SELL_GROUP) {
    if (shape.streams) PrefetchEntries(shape, a, k);
    UNROLL
    for (int r = 0; r < BJD_SELL_GROUP; r++) {
      if (shape.streams)
        Prefetch(RowOfIndex(shape, x, IndexOfSlot(shape, a->indices + k + X_AHEAD / 4, r)), 0);
      parts[r] = Opaque(
          parts[r] + values[k + r] * *RowOfIndex(shape, x, IndexOfSlot(shape, a->indices + k, r)));
    }
  }
  for (; !shape.isSell && k < end; k++)
    parts[0] += values[k] * *RowOfIndex(shape, x, a->indices[k]);
  if (!shape.isSell) parts[0] += parts[1] + (parts[2] + parts[3]);
  UNROLL
  for (int r = 0; r < Group(shape); r++) sums[r][0] = (Vector){parts[r]};
}

/* The slots from `slot` on, whose first entries are at `begin`. */
INLINE void MultiplyGroup(Shape shape, const BJDLayout *a, const Step *step, ptrdiff_t slot,
                          ptrdiff_t begin, ptrdiff_t end)
{
  const BJDPanel x = step->operand;
  const ptrdiff_t chunk = shape.isSell ? BJD_SELL_GROUP : 1, reals = 1 + shape.isComplex;
  const Real *values = a->values;
  const size_t rowBytes = shape.columns * sizeof(Real);
  Sums ofReal, ofImaginary;

  UNROLL
  for (int r = 0; r < Group(shape); r++) {
    UNROLL
    for (int v = 0; v < Parts(shape); v++) ofReal[r][v] = ofImaginary[r][v] = (Vector){0};
  }
  /* Sorting moves a row only within its window, so slots stand for rows here. */
  UNROLL
  for (size_t at = 0; at < shape.streams * Group(shape) * rowBytes; at += BJD_CACHE_LINE) {
    const ptrdiff_t later = (slot + ROWS_OF_Y_AHEAD) * rowBytes + at;
    Prefetch(step->given.y.data, later);
    if (LIKELY(step->given.ofZ)) Prefetch(step->given.z.data, later);
  }
  if (shape.streams && !shape.isSell) {
    PrefetchEntries(shape, a, begin);
    PrefetchEntries(shape, a, (begin + end) / 2);
  }
  if (shape.columns == 1) AddScalars(shape, a, x, begin, end, ofReal);
  for (ptrdiff_t k = begin; shape.columns > 1 && k < end; k += chunk) {
    if (shape.streams && shape.isSell) PrefetchEntries(shape, a, k);
    UNROLL
    for (int r = 0; r < Group(shape); r++) {
      const Real *row = RowOfIndex(shape, x, IndexOfSlot(shape, a->indices + k, r));
      if (shape.streams)
        PrefetchRow(shape, RowOfIndex(shape, x, IndexOfSlot(shape, a->indices + k + X_AHEAD, r)));
      UNROLL
      for (int v = 0; v < Parts(shape); v++) {
        const Vector entries = LoadFirst(row + v * LANES, shape.columns);
        ofReal[r][v] += values[(k + r) * reals] * entries;
        if (shape.isComplex) ofImaginary[r][v] += values[(k + r) * reals + 1] * entries;
      }
    }
  }
  UNROLL
  for (int r = 0; r < Group(shape); r++) {
    UNROLL
    for (int v = 0; v < Parts(shape); v++) {
      if (shape.isComplex) ofReal[r][v] += step->signs * Partners(ofImaginary[r][v]);
      ofReal[r][v] *= step->ofProduct[v];
    }
  }
  FinishGroup(shape, a, step, slot, ofReal);
}

INLINE void MultiplyChunks(Shape shape, const BJDLayout *a, const Step *step, BJDRange chunks)
{
  const ptrdiff_t chunk = shape.isSell ? BJD_SELL_GROUP : 1;
  for (ptrdiff_t c = chunks.begin; c < chunks.end; c++) {
    const ptrdiff_t begin = a->offsets[c], end = a->offsets[c + 1];
    const bool skipped = !shape.isSell && end - begin > a->longest;
    for (ptrdiff_t r = 0; r < chunk; r += Group(shape))
      MultiplyGroup(shape, a, step, c * chunk + r, begin + r, skipped ? begin : end);
  }
}

INLINE void MultiplyAnyWidth(bool isSell, bool isComplex, bool streams, const BJDLayout *a,
                             const Step *step, BJDRange chunks)
{
  const int width = step->given.y.width;
  if (width > 8) MultiplyChunks((Shape){16, isSell, isComplex, streams}, a, step, chunks);
  else if (width > 4) MultiplyChunks((Shape){8, isSell, isComplex, streams}, a, step, chunks);
  else if (width > 2) MultiplyChunks((Shape){4, isSell, isComplex, streams}, a, step, chunks);
  else if (width > 1) MultiplyChunks((Shape){2, isSell, isComplex, streams}, a, step, chunks);
  else if (!isComplex) MultiplyChunks((Shape){1, isSell, false, streams}, a, step, chunks);
}

INLINE void MultiplyAnyLayout(bool streams, const BJDLayout *a, const Step *step, BJDRange chunks)
{
  if (a->chunk > 1 && a->isComplex) MultiplyAnyWidth(true, true, streams, a, step, chunks);
  else if (a->chunk > 1) MultiplyAnyWidth(true, false, streams, a, step, chunks);
  else if (a->isComplex) MultiplyAnyWidth(false, true, streams, a, step, chunks);
  else MultiplyAnyWidth(false, false, streams, a, step, chunks);
}

/* The coefficients repeat through so many lanes. */
INLINE void SetStep(const BJDProduct *product, int32_t rowsBefore, int lanes, Step *step)
{
  const double *const given[] = {product->ofProduct, product->ofX, product->ofPartner, product->ofY,
                                 product->ofZ};
  Vector *const vectors[] = {step->ofProduct, step->ofX, step->ofPartner, step->ofY, step->ofZ};

  *step = (Step){.given = *product, .operand = product->x};
  step->operand.data = (Real *)product->x.data - (ptrdiff_t)rowsBefore * product->x.stride;
  for (size_t t = 0; t < sizeof given / sizeof *given; t++)
    for (int j = 0; given[t] && j < lanes; j++)
      vectors[t][j / LANES][j % LANES] = (Real)given[t][j % product->y.width];
  for (int j = 0; j < LANES; j++) step->signs[j] = j % 2 ? 1 : -1;
}

static void Product(const BJDLayout *layout, const BJDProduct *product, BJDRange chunks)
{
  const unsigned mode = FlushSubnormals();
  const BJDLayout a = *layout;
  const int width = product->y.width;
  Step step;

  SetStep(product, a.rowsBefore, width, &step);
  /* Prefetching reads later indices, so it stops short of the end of borrowed ones. */
  const int stride = product->x.stride;
  const bool streams = a.large && stride < 2 * width && !(stride & (stride - 1)) &&
                       product->y.stride == stride &&
                       (!product->ofZ || product->z.stride == stride);
  ptrdiff_t split = streams ? chunks.end : chunks.begin;
  while (split > chunks.begin && a.offsets[split] > a.readable - BJD_LOOK_AHEAD) split--;
  MultiplyAnyLayout(true, &a, &step, (BJDRange){chunks.begin, split});
  MultiplyAnyLayout(false, &a, &step, (BJDRange){split, chunks.end});
  RestoreSubnormals(mode);
}

#endif
