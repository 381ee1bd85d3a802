/* The sparse product. A row of x fills one or a few vectors, so each entry of the matrix is one
   broadcast and as many multiply-adds. The rows of a SELL chunk advance together, which hides the
   latency of their sums and leaves one loop end to predict for all of them. */
#include "vector.h"

#ifndef ENTRIES_AHEAD
#define ENTRIES_AHEAD 96
#endif
#ifndef SLOTS_AHEAD
#define SLOTS_AHEAD 32
#endif
#ifndef MATRIX_AHEAD
#define MATRIX_AHEAD 512
#endif

enum { MAX_PARTS = BJD_PANEL_WIDTH / LANES };

typedef struct {
  Vector ofProduct[MAX_PARTS], ofX[MAX_PARTS], ofPartner[MAX_PARTS];
  Vector ofY[MAX_PARTS], ofZ[MAX_PARTS];
  Vector signs; /* (-1, 1, -1, ...), since i (a + i b) = -b + i a */
  BJDProduct given;
} Step;

/* What is constant in one instance of the loop. */
typedef struct {
  int columns; /* the width, rounded up to a power of two */
  bool isSell, isComplex, prefetch;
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

INLINE Real *RowOf(BJDPanel x, ptrdiff_t row)
{
  return (Real *)x.data + row * x.stride;
}

INLINE void PrefetchRow(Shape shape, BJDPanel x, ptrdiff_t row)
{
  UNROLL
  for (size_t at = 0; at < shape.columns * sizeof(Real); at += BJD_CACHE_LINE)
    Prefetch(x.data, row * x.stride * (ptrdiff_t)sizeof(Real) + at);
}

INLINE void FinishRow(Shape shape, const Step *step, ptrdiff_t row, const Vector *ofReal,
                      const Vector *ofImaginary)
{
  const BJDProduct *p = &step->given;
  UNROLL
  for (int v = 0; v < Parts(shape); v++) {
    Real *y = RowOf(p->y, row) + v * LANES;
    Vector sum = ofReal[v];
    if (shape.isComplex) sum += step->signs * Partners(ofImaginary[v]);
    sum *= step->ofProduct[v];
    if (p->ofX) sum += step->ofX[v] * LoadFirst(RowOf(p->x, row) + v * LANES, shape.columns);
    if (p->ofPartner)
      sum += step->ofPartner[v] * Partners(LoadFirst(RowOf(p->x, row) + v * LANES, shape.columns));
    if (p->ofY) sum += step->ofY[v] * LoadFirst(y, shape.columns);
    if (p->ofZ) sum += step->ofZ[v] * LoadFirst(RowOf(p->z, row) + v * LANES, shape.columns);
    if (shape.columns <= 2 || p->y.width == shape.columns) Store(y, sum, shape.columns);
    else Store(y, sum, p->y.width - v * LANES);
  }
}

/* The slots from `slot` on, whose first entries are at `begin`. */
INLINE void MultiplyGroup(Shape shape, const BJDLayout *a, const Step *step, ptrdiff_t slot,
                          ptrdiff_t begin, ptrdiff_t end)
{
  const BJDPanel x = step->given.x;
  const ptrdiff_t chunk = shape.isSell ? a->chunk : 1, reals = 1 + shape.isComplex;
  const Real *values = a->values;
  Vector ofReal[BJD_SELL_GROUP][MAX_PARTS], ofImaginary[BJD_SELL_GROUP][MAX_PARTS];

  UNROLL
  for (int r = 0; r < Group(shape); r++) {
    UNROLL
    for (int v = 0; v < Parts(shape); v++) ofReal[r][v] = ofImaginary[r][v] = (Vector){0};
    if (!shape.prefetch) continue;
    const ptrdiff_t later = shape.isSell ? a->rows[slot + r + SLOTS_AHEAD] : slot + SLOTS_AHEAD;
    PrefetchRow(shape, step->given.y, later);
    if (step->given.ofZ) PrefetchRow(shape, step->given.z, later);
  }
  for (ptrdiff_t k = begin; k < end; k += chunk) {
    if (shape.prefetch && MATRIX_AHEAD && shape.isSell) {
      Prefetch(a->indices + k, MATRIX_AHEAD * sizeof(int32_t));
      Prefetch(values + k * reals, MATRIX_AHEAD * reals * sizeof(Real));
    }
    UNROLL
    for (int r = 0; r < Group(shape); r++) {
      const Real *row = RowOf(x, a->indices[k + r]);
      if (shape.prefetch && ENTRIES_AHEAD) PrefetchRow(shape, x, a->indices[k + r + ENTRIES_AHEAD]);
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
    const ptrdiff_t row = shape.isSell || a->rows ? a->rows[slot + r] : slot;
    if (row >= 0) FinishRow(shape, step, row, ofReal[r], ofImaginary[r]);
  }
}

INLINE void MultiplyChunks(Shape shape, const BJDLayout *a, const Step *step, BJDRange chunks)
{
  const ptrdiff_t chunk = shape.isSell ? a->chunk : 1;
  for (ptrdiff_t c = chunks.begin; c < chunks.end; c++) {
    const ptrdiff_t begin = a->offsets[c], end = a->offsets[c + 1];
    const bool skipped = !shape.isSell && end - begin > a->longest;
    for (ptrdiff_t r = 0; r < chunk; r += Group(shape))
      MultiplyGroup(shape, a, step, c * chunk + r, begin + r, skipped ? begin : end);
  }
}

INLINE void MultiplyAnyWidth(bool isSell, bool isComplex, bool prefetch, const BJDLayout *a,
                             const Step *step, BJDRange chunks)
{
  const int width = step->given.y.width;
  if (width > 8) MultiplyChunks((Shape){16, isSell, isComplex, prefetch}, a, step, chunks);
  else if (width > 4) MultiplyChunks((Shape){8, isSell, isComplex, prefetch}, a, step, chunks);
  else if (width > 2) MultiplyChunks((Shape){4, isSell, isComplex, prefetch}, a, step, chunks);
  else if (width > 1) MultiplyChunks((Shape){2, isSell, isComplex, prefetch}, a, step, chunks);
  else if (!isComplex) MultiplyChunks((Shape){1, isSell, false, prefetch}, a, step, chunks);
}

INLINE void MultiplyAnyLayout(bool prefetch, const BJDLayout *a, const Step *step, BJDRange chunks)
{
  if (a->chunk > 1 && a->isComplex) MultiplyAnyWidth(true, true, prefetch, a, step, chunks);
  else if (a->chunk > 1) MultiplyAnyWidth(true, false, prefetch, a, step, chunks);
  else if (a->isComplex) MultiplyAnyWidth(false, true, prefetch, a, step, chunks);
  else MultiplyAnyWidth(false, false, prefetch, a, step, chunks);
}

static void Spread(const double *coefficients, int width, Vector *vectors)
{
  for (int j = 0; coefficients && j < width; j++)
    vectors[j / LANES][j % LANES] = (Real)coefficients[j];
}

static void Product(const BJDLayout *layout, const BJDProduct *product, BJDRange chunks)
{
  const unsigned mode = FlushSubnormals();
  const BJDLayout a = *layout;
  const int width = product->y.width;
  Step step = {.given = *product};

  Spread(product->ofProduct, width, step.ofProduct);
  Spread(product->ofX, width, step.ofX);
  Spread(product->ofPartner, width, step.ofPartner);
  Spread(product->ofY, width, step.ofY);
  Spread(product->ofZ, width, step.ofZ);
  for (int j = 0; j < LANES; j++) step.signs[j] = j % 2 ? 1 : -1;

  /* Prefetching reads later indices, so it stops short of the end of borrowed ones. */
  ptrdiff_t split = a.large ? chunks.end : chunks.begin;
  while (split > chunks.begin && a.offsets[split] > a.readable - BJD_LOOK_AHEAD) split--;
  MultiplyAnyLayout(true, &a, &step, (BJDRange){chunks.begin, split});
  MultiplyAnyLayout(false, &a, &step, (BJDRange){split, chunks.end});
  RestoreSubnormals(mode);
}
