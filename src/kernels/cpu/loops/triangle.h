/* Substitution with a supernodal factor. A few of its columns are stored by rows, so each entry is
   read once, in order, and multiplies a whole row of x that is in a register. A complex entry is
   two reals, which multiply that row and i times it. */
#include "vector.h"

enum { FACTOR_AHEAD = 2048 }; /* bytes */

/* All are constants. A slice of `count` columns meets `vectors` vectors in each row of x, of which
   the first `lanes` lanes are in use. */
typedef struct {
  int parts, count, vectors, lanes;
} SliceShape;

INLINE void Eliminate(SliceShape s, const BJDSlice *slice, Real *x, ptrdiff_t stride)
{
  const int reals = s.count * s.parts, corner = slice->hasDiagonal ? s.count : 0;
  const Real *l = (const Real *)slice->values;
  Real *own = x + slice->own * stride;
  Vector solved[BJD_SLICE_REALS][2];

  UNROLL
  for (int c = 0; c < s.count; c++) {
    UNROLL
    for (int v = 0; v < s.vectors; v++) {
      Vector sum = LoadFirst(own + c * stride + v * LANES, s.lanes);
      if (corner) {
        UNROLL
        for (int d = 0; d < c * s.parts; d++) sum -= l[c * reals + d] * solved[d][v];
        sum *= l[c * reals + c * s.parts];
        Store(own + c * stride + v * LANES, sum, s.lanes);
      }
      solved[c * s.parts][v] = sum;
      if (s.parts == 2) solved[2 * c + 1][v] = TimesI(sum);
    }
  }
  l += corner * reals;
  for (const int32_t *index = slice->indices + corner, *end = slice->indices + slice->rows;
       index < end; index++, l += reals) {
    Real *row = x + *index * stride;
    Vector sums[2];
    Prefetch(l, FACTOR_AHEAD);
    UNROLL
    for (int v = 0; v < s.vectors; v++) {
      sums[v] = LoadFirst(row + v * LANES, s.lanes);
      UNROLL
      for (int d = 0; d < reals; d++) sums[v] -= l[d] * solved[d][v];
    }
    UNROLL
    for (int v = 0; v < s.vectors; v++) Store(row + v * LANES, sums[v], s.lanes);
  }
}

/* The same with the transpose. The slices come in reverse, so the one to fetch lies before. */
INLINE void Substitute(SliceShape s, const BJDSlice *slice, Real *x, ptrdiff_t stride)
{
  const int reals = s.count * s.parts, corner = slice->hasDiagonal ? s.count : 0;
  const Real *first = (const Real *)slice->values, *l = first + (ptrdiff_t)slice->rows * reals;
  Real *own = x + slice->own * stride;
  Vector sums[BJD_SLICE_REALS][2];

  UNROLL
  for (int d = 0; d < reals; d++) {
    UNROLL
    for (int v = 0; v < s.vectors; v++)
      sums[d][v] =
          d % s.parts ? (Vector){0} : LoadFirst(own + d / s.parts * stride + v * LANES, s.lanes);
  }
  for (ptrdiff_t i = slice->rows - 1; i >= corner; i--) {
    const Real *row = x + slice->indices[i] * stride;
    l -= reals;
    Prefetch(l, -FACTOR_AHEAD);
    UNROLL
    for (int v = 0; v < s.vectors; v++) {
      const Vector entries = LoadFirst(row + v * LANES, s.lanes);
      UNROLL
      for (int d = 0; d < reals; d++) sums[d][v] -= l[d] * entries;
    }
  }
  UNROLL
  for (int c = s.count - 1; c >= 0; c--) {
    UNROLL
    for (int v = 0; v < s.vectors; v++) {
      Vector sum = sums[c * s.parts][v];
      if (s.parts == 2) sum += TimesI(sums[2 * c + 1][v]);
      if (corner) {
        sum *= first[c * reals + c * s.parts];
        UNROLL
        for (int d = 0; d < c * s.parts; d++) sums[d][v] -= first[c * reals + d] * sum;
      }
      Store(own + c * stride + v * LANES, sum, s.lanes);
    }
  }
}

INLINE void SolveSlices(int parts, int vectors, int lanes, const BJDSlice *slices, BJDRange range,
                        bool transposed, BJDPanel x)
{
  for (ptrdiff_t k = range.begin; k < range.end; k++) {
    const BJDSlice *slice = &slices[transposed ? range.begin + range.end - 1 - k : k];
    for (Real *strip = x.data; strip < (Real *)x.data + x.width; strip += vectors * lanes) {
      UNROLL
      for (int count = BJD_SLICE_REALS / parts; count > 0; count--) {
        if (slice->columns != count) continue;
        const SliceShape shape = {parts, count, vectors, lanes};
        if (transposed) Substitute(shape, slice, strip, x.stride);
        else Eliminate(shape, slice, strip, x.stride);
      }
    }
  }
}

/* Only 32 registers hold two vectors for each column of a slice. */
INLINE void SolveWidth(int parts, const BJDSlice *slices, BJDRange range, bool transposed,
                       BJDPanel x)
{
  if (LANES == 8 && x.width > LANES) SolveSlices(parts, 2, LANES, slices, range, transposed, x);
  else if (LANES > 2 && x.width == 2) SolveSlices(parts, 1, 2, slices, range, transposed, x);
  else SolveSlices(parts, 1, LANES, slices, range, transposed, x);
}

static void Triangle(const BJDSlice *slices, BJDRange range, bool isComplex, bool transposed,
                     BJDPanel x)
{
  if (SINGLE) return; /* factors are doubles */
  if (isComplex) SolveWidth(2, slices, range, transposed, x);
  else SolveWidth(1, slices, range, transposed, x);
}
