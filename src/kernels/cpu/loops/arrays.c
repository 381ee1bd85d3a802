/* The loops of kernels/arrays.h. */
#define BJD_REAL double
#include "vector.h"

/* Twelve sums cover the latency of a multiply-add, and leave registers for the operands. */
enum { SLICE_VECTORS = BJD_SLICE_REALS / LANES, TILE_ROWS = 12 / SLICE_VECTORS };
enum { ARRAY_AHEAD = 512 /* bytes */ };

/* So many rows of y from `first` on, in the slice from `column` on. */
INLINE void MultiplyTile(bool alongRows, int rows, const BJDArrayProduct *p, int32_t first,
                         int32_t column)
{
  const ptrdiff_t down = alongRows ? p->steps[0] : 1, along = alongRows ? 1 : p->steps[1];
  const Real *a = p->a + first * down, *x = p->x + column;
  Vector sums[TILE_ROWS][SLICE_VECTORS];

  UNROLL
  for (int i = 0; i < rows; i++) {
    UNROLL
    for (int v = 0; v < SLICE_VECTORS; v++) sums[i][v] = (Vector){0};
  }
  for (int32_t k = 0; k < p->counts[1]; k++, a += along, x += p->width) {
    if (!alongRows) Prefetch(a, ARRAY_AHEAD);
    else Prefetch(a + (k & 7) % rows * down, ARRAY_AHEAD);
    UNROLL
    for (int v = 0; v < SLICE_VECTORS; v++) {
      const Vector entries = Load(x + v * LANES);
      UNROLL
      for (int i = 0; i < rows; i++) sums[i][v] += entries * a[i * down];
    }
  }
  UNROLL
  for (int i = 0; i < rows; i++) {
    Real *y = p->y + (ptrdiff_t)(first + i) * p->width + column;
    UNROLL
    for (int v = 0; v < SLICE_VECTORS; v++)
      Store(y + v * LANES, Load(y + v * LANES) + p->scale * sums[i][v], LANES);
  }
}

INLINE void MultiplyRows(bool alongRows, const BJDArrayProduct *p)
{
  int32_t first = 0;

  for (; first + TILE_ROWS <= p->counts[0]; first += TILE_ROWS)
    for (int32_t column = 0; column < p->width; column += BJD_SLICE_REALS)
      MultiplyTile(alongRows, TILE_ROWS, p, first, column);
  for (; first < p->counts[0]; first++)
    for (int32_t column = 0; column < p->width; column += BJD_SLICE_REALS)
      MultiplyTile(alongRows, 1, p, first, column);
}

static void Multiply(const BJDArrayProduct *product)
{
  if (product->steps[1] == 1) MultiplyRows(true, product);
  else MultiplyRows(false, product);
}

static double SumModuli(const double *entries, int32_t count)
{
  double sum = 0;

#pragma omp simd reduction(+ : sum) simdlen(16)
  for (int32_t k = 0; k < count; k++) sum += __builtin_fabs(entries[k]);
  return sum;
}

/* Of a row with so many reals. */
INLINE int CountVectors(int reals)
{
  return (reals + LANES - 1) / LANES;
}

/* sums <- sums + factor x */
INLINE void AddMultiple(int parts, int reals, const Real *factor, const Real *x, Vector sums[])
{
  UNROLL
  for (int v = 0; v < CountVectors(reals); v++) {
    const Vector entries = LoadFirst(x + v * LANES, reals);
    sums[v] += factor[0] * entries;
    if (parts == 2) sums[v] += factor[1] * TimesI(entries);
  }
}

INLINE void CrossRows(int parts, int reals, const BJDCrossProduct *p)
{
  enum { CHAINS = 4 }; /* of sums, which cover the latency of a multiply-add */
  const int32_t *offsets = p->a->offsets, *indices = p->a->indices;
  const Real *values = p->a->values, *x = p->x;
  Real *y = p->y;

  for (int32_t i = p->first; i < p->end; i++) {
    const ptrdiff_t end = offsets[i + 1];
    Vector sums[CHAINS][SLICE_VECTORS] = {{{0}}};
    ptrdiff_t k = offsets[i];
    for (; k + CHAINS <= end; k += CHAINS) {
      Prefetch(values + parts * k, 4 * ARRAY_AHEAD);
      Prefetch(indices + k, 2 * ARRAY_AHEAD);
      UNROLL
      for (int c = 0; c < CHAINS; c++)
        AddMultiple(parts, reals, values + parts * (k + c), x + (ptrdiff_t)indices[k + c] * reals,
                    sums[c]);
    }
    for (; k < end; k++)
      AddMultiple(parts, reals, values + parts * k, x + (ptrdiff_t)indices[k] * reals, sums[0]);
    UNROLL
    for (int v = 0; v < CountVectors(reals); v++)
      sums[0][v] += sums[1][v] + (sums[2][v] + sums[3][v]);
    for (k = offsets[i]; k < end; k++) {
      Real *row = y + (ptrdiff_t)indices[k] * reals;
      UNROLL
      for (int v = 0; v < CountVectors(reals); v++) {
        Vector sum = LoadFirst(row + v * LANES, reals) + values[parts * k] * sums[0][v];
        if (parts == 2) sum -= values[2 * k + 1] * TimesI(sums[0][v]);
        Store(row + v * LANES, sum, reals);
      }
    }
  }
}

static void Cross(const BJDCrossProduct *product)
{
  UNROLL
  for (int reals = 1; reals <= BJD_SLICE_REALS; reals *= 2) {
    if (product->width != reals) continue;
    if (reals > 1 && product->a->isComplex) CrossRows(2, reals, product);
    else CrossRows(1, reals, product);
  }
}

#define PASTE_NAME(isa) BJDArrays_##isa
#define TABLE_NAME(isa) PASTE_NAME(isa)

const BJDArrayKernels TABLE_NAME(BJD_ISA) = {
    .multiply = Multiply, .sumModuli = SumModuli, .cross = Cross};
