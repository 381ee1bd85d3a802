/* Substitution with a supernodal factor. A few of its columns are stored by rows, so each entry is
   read once, in order, and multiplies a whole row of x that is in a register. */
#include "vector.h"

enum { FACTOR_AHEAD = 1024 }; /* bytes */

/* The `count` columns of a slice, on `vectors` vectors of each row of x. */
INLINE void Eliminate(int count, int vectors, const BJDSlice *slice, Real *x, ptrdiff_t stride)
{
  const Real *l = slice->values;
  Real *own = x + slice->indices[0] * stride;
  Vector solved[BJD_SLICE_COLUMNS][2];

  UNROLL
  for (int c = 0; c < count; c++) {
    UNROLL
    for (int v = 0; v < vectors; v++) {
      Vector sum = Load(own + c * stride + v * LANES);
      UNROLL
      for (int d = 0; d < c; d++) sum -= l[c * count + d] * solved[d][v];
      solved[c][v] = sum * l[c * count + c];
      Store(own + c * stride + v * LANES, solved[c][v], LANES);
    }
  }
  l += count * count;
  for (const int32_t *index = slice->indices + count, *end = slice->indices + slice->rows;
       index < end; index++, l += count) {
    Real *row = x + *index * stride;
    Vector sums[2];
    Prefetch(l, FACTOR_AHEAD);
    UNROLL
    for (int v = 0; v < vectors; v++) {
      sums[v] = Load(row + v * LANES);
      UNROLL
      for (int c = 0; c < count; c++) sums[v] -= l[c] * solved[c][v];
    }
    UNROLL
    for (int v = 0; v < vectors; v++) Store(row + v * LANES, sums[v], LANES);
  }
}

/* The same with the transpose. The slices come in reverse, so the one to fetch lies before. */
INLINE void Substitute(int count, int vectors, const BJDSlice *slice, Real *x, ptrdiff_t stride)
{
  const Real *corner = slice->values, *l = corner + (ptrdiff_t)slice->rows * count;
  Real *own = x + slice->indices[0] * stride;
  Vector sums[BJD_SLICE_COLUMNS][2];

  UNROLL
  for (int c = 0; c < count; c++) {
    UNROLL
    for (int v = 0; v < vectors; v++) sums[c][v] = Load(own + c * stride + v * LANES);
  }
  for (ptrdiff_t i = slice->rows - 1; i >= count; i--) {
    const Real *row = x + slice->indices[i] * stride;
    l -= count;
    Prefetch(l, -FACTOR_AHEAD);
    UNROLL
    for (int v = 0; v < vectors; v++) {
      const Vector entries = Load(row + v * LANES);
      UNROLL
      for (int c = 0; c < count; c++) sums[c][v] -= l[c] * entries;
    }
  }
  UNROLL
  for (int c = count - 1; c >= 0; c--) {
    UNROLL
    for (int v = 0; v < vectors; v++) {
      sums[c][v] *= corner[c * count + c];
      Store(own + c * stride + v * LANES, sums[c][v], LANES);
      UNROLL
      for (int d = 0; d < c; d++) sums[d][v] -= corner[c * count + d] * sums[c][v];
    }
  }
}

INLINE void SolveSlice(bool transposed, int vectors, const BJDSlice *slice, BJDPanel x)
{
  for (Real *strip = x.data; strip < (Real *)x.data + x.width; strip += vectors * LANES) {
    UNROLL
    for (int count = 1; count <= BJD_SLICE_COLUMNS; count++) {
      if (slice->columns == count && transposed) Substitute(count, vectors, slice, strip, x.stride);
      else if (slice->columns == count) Eliminate(count, vectors, slice, strip, x.stride);
    }
  }
}

static void Triangle(const BJDSlice *slices, BJDRange range, bool transposed, BJDPanel x)
{
  if (SINGLE) return; /* factors are doubles */
  for (ptrdiff_t k = range.begin; k < range.end; k++) {
    const BJDSlice *slice = &slices[transposed ? range.begin + range.end - 1 - k : k];
    if (x.width > LANES) SolveSlice(transposed, 2, slice, x);
    else SolveSlice(transposed, 1, slice, x);
  }
}
