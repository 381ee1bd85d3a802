/* The loops of kernels/fronts.h. The update is the product of Goto and van de Geijn (ACM Trans.
   Math. Softw. 34, 2008). A complex factor is taken as two real ones, whose sums meet at the end:
   a (b + i c) = a b + i (a c). */
#define BJD_REAL double
#include "vector.h"

/* A tile's accumulators leave four registers for its operands. */
enum {
  TILE_VECTORS = 3,
  TILE_ROWS = TILE_VECTORS * LANES,
  TILE_FACTORS = VECTOR_BYTES == 64 ? BJD_FRONT_STEP : BJD_FRONT_STEP / 2
};

/* `vectors` vectors from `row` on, in the columns from `column` on. */
INLINE void UpdateTile(int parts, int vectors, const BJDFrontUpdate *u, const Real *left,
                       const Real *right, int32_t row, int32_t column)
{
  Vector sums[TILE_FACTORS][TILE_VECTORS];
  Real *out[TILE_FACTORS];

  UNROLL
  for (int j = 0; j < TILE_FACTORS / parts; j++) {
    out[j] =
        column + j >= u->begin && column + j < u->end ? (Real *)u->out[column + j] + row : NULL;
    for (int line = 0; line < vectors * VECTOR_BYTES; line += BJD_CACHE_LINE)
      Prefetch(out[j], line);
  }
  UNROLL
  for (int j = 0; j < TILE_FACTORS; j++) {
    UNROLL
    for (int v = 0; v < vectors; v++) sums[j][v] = (Vector){0};
  }
  for (int32_t c = u->depth; c > 0; c--, left += TILE_ROWS, right += BJD_FRONT_STEP) {
    Vector entries[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) entries[v] = Load(left + v * LANES);
    UNROLL
    for (int j = 0; j < TILE_FACTORS; j++) {
      UNROLL
      for (int v = 0; v < vectors; v++) sums[j][v] += entries[v] * right[j];
    }
  }
  UNROLL
  for (int j = 0; j < TILE_FACTORS / parts; j++) {
    if (!out[j]) continue;
    UNROLL
    for (int v = 0; v < vectors; v++) {
      const Vector sum = parts == 1 ? sums[j][v] : sums[2 * j][v] + TimesI(sums[2 * j + 1][v]);
      Store(out[j] + v * LANES, Load(out[j] + v * LANES) - sum, LANES);
    }
  }
}

/* The rows of each tile in turn, column by column. */
static void PackLeft(const BJDFrontUpdate *u, int32_t first, int32_t last, Real *packed)
{
  const ptrdiff_t tileLength = (ptrdiff_t)u->depth * TILE_ROWS;

  for (int32_t c = 0; c < u->depth; c++) {
    const Real *from = u->left[c];
    Real *to = packed + c * TILE_ROWS;
    for (int32_t row = first; row < last; row += TILE_ROWS, to += tileLength) {
      UNROLL
      for (int i = 0; i < TILE_ROWS; i += LANES)
        if (row + i < last) Store(to + i, Load(from + row + i), LANES);
    }
  }
}

INLINE void UpdateGroups(int parts, const BJDFrontUpdate *u, int32_t first, int32_t last,
                         const Real *packed)
{
  const int32_t step = TILE_FACTORS / parts, group = BJD_FRONT_STEP / parts;

  for (int32_t column = u->begin / step * step; column < u->end; column += step) {
    const int32_t top = column / group * BJD_FRONT_STEP;
    const Real *right = u->right + column % group * parts +
                        (ptrdiff_t)(column / group - u->begin / group) * u->depth * BJD_FRONT_STEP;
    if (top >= last) break;
    for (int32_t row = top > first ? top : first, end; row < last; row = end) {
      const int32_t within = (row - first) % TILE_ROWS;
      const Real *left = packed + (ptrdiff_t)(row - first - within) * u->depth + within;
      end = (int32_t)Min(row - within + TILE_ROWS, last);
      UNROLL
      for (int vectors = 1; vectors <= TILE_VECTORS; vectors++)
        if (end - row == vectors * LANES) UpdateTile(parts, vectors, u, left, right, row, column);
    }
  }
}

static void Update(const BJDFrontUpdate *u, int32_t first, int32_t last, double *scratch)
{
  PackLeft(u, first, last, scratch);
  if (u->isComplex) UpdateGroups(2, u, first, last, scratch);
  else UpdateGroups(1, u, first, last, scratch);
}

INLINE void SubtractRows(int parts, int vectors, int count, void *const *columns,
                         const Real *factors, int32_t row, const Real *from, Real *to)
{
  Vector sums[2][4];

  UNROLL
  for (int v = 0; v < vectors; v++) {
    sums[0][v] = from ? Load(from + row + v * LANES) : (Vector){0};
    sums[1][v] = (Vector){0};
  }
  for (int c = 0; c < count; c++) {
    UNROLL
    for (int v = 0; v < vectors; v++) {
      const Vector entries = Load((const Real *)columns[c] + row + v * LANES);
      UNROLL
      for (int part = 0; part < parts; part++) sums[part][v] -= entries * factors[c * parts + part];
    }
  }
  UNROLL
  for (int v = 0; v < vectors; v++)
    Store(to + row + v * LANES, parts == 1 ? sums[0][v] : sums[0][v] + TimesI(sums[1][v]), LANES);
}

static void Subtract(bool isComplex, int count, void *const *columns, const double *factors,
                     int32_t first, int32_t last, const double *from, double *to)
{
  UNROLL
  for (int vectors = 4; vectors; vectors /= 2)
    for (; first + vectors * LANES <= last; first += vectors * LANES) {
      if (isComplex) SubtractRows(2, vectors, count, columns, factors, first, from, to);
      else SubtractRows(1, vectors, count, columns, factors, first, from, to);
    }
}

static double Largest(const double *column, int32_t first, int32_t last)
{
  Vector highest = {0}, lowest = {0};
  Real largest = 0;

  for (int32_t row = first; row < last; row += LANES) {
    highest = Larger(Load(column + row), highest);
    lowest = Larger(-Load(column + row), lowest);
  }
  highest = Larger(highest, lowest);
  UNROLL
  for (int j = 0; j < LANES; j++) largest = highest[j] > largest ? highest[j] : largest;
  return largest;
}

/* Most places come in runs, which take whole vectors. */
INLINE void ScatterEntries(int parts, int32_t count, const int32_t *places, const Real *from,
                           Real *to)
{
  const int32_t run = LANES / parts;

  for (int32_t i = 0; i < count;) {
    Real *place = to + (ptrdiff_t)places[i] * parts;
    if (i + run <= count && places[i + run - 1] - places[i] == run - 1) {
      Store(place, Load(place) + Load(from + i * parts), LANES);
      i += run;
      continue;
    }
    for (const int32_t end = (int32_t)Min(i + run, count); i < end; i++) {
      UNROLL
      for (int part = 0; part < parts; part++)
        to[(ptrdiff_t)places[i] * parts + part] += from[i * parts + part];
    }
  }
}

static void Scatter(bool isComplex, int32_t count, const int32_t *places, const double *from,
                    double *to)
{
  if (isComplex) ScatterEntries(2, count, places, from, to);
  else ScatterEntries(1, count, places, from, to);
}

#define PASTE_NAME(isa) BJDFronts_##isa
#define TABLE_NAME(isa) PASTE_NAME(isa)

const BJDFrontKernels TABLE_NAME(BJD_ISA) = {
    .update = Update, .subtract = Subtract, .largest = Largest, .scatter = Scatter};
