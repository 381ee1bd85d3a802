/* V C, a few rows at a time. Their results are held back until all their inputs have been read,
   which is all that working in place takes. */
#include "vector.h"

enum { COMBINE_AHEAD = 48 }; /* rows */

_Static_assert((int)TILE <= (int)BJD_COMBINE_ROWS, "the caller's scratch holds a tile's rows");

/* Each column prefetches `step` more bytes of later rows; a burst of prefetches would stall. */
INLINE void AddPanel(int rowCount, int vectorCount, const Real *x, ptrdiff_t stride, int width,
                     ptrdiff_t step, const Vector *c, Vector tile[][2])
{
  ptrdiff_t ahead = step ? COMBINE_AHEAD * stride * sizeof(Real) : 0;
  for (int l = 0; l < width; l++, c += vectorCount, ahead += step) {
    Prefetch(x, ahead);
    UNROLL
    for (int r = 0; r < rowCount; r++) {
      UNROLL
      for (int v = 0; v < vectorCount; v++) tile[r][v] += x[r * stride + l] * c[v];
    }
  }
  /* A panel narrower than its array has lines left. */
  for (ptrdiff_t at = width * step; at < stride * step;
       at += BJD_CACHE_LINE, ahead += BJD_CACHE_LINE)
    Prefetch(x, ahead);
}

/* The output strips from `first` on. */
INLINE void CombineTile(int rowCount, int vectorCount, const BJDCombineJob *job, int first,
                        ptrdiff_t row, Vector *held)
{
  const Vector *c = (const Vector *)job->coefficients + (ptrdiff_t)first * job->inColumns;
  Vector tile[TILE][2];

  UNROLL
  for (int r = 0; r < rowCount; r++) {
    UNROLL
    for (int v = 0; v < vectorCount; v++) tile[r][v] = (Vector){0};
  }
  /* The tiles take turns to prefetch, so that memory is busy all the time. */
  for (int p = 0, turn = first / 2; p < job->inCount; p++) {
    const BJDStrip *in = &job->in[p];
    const Real *x = (const Real *)in->data + row * in->stride;
    const ptrdiff_t step = p == turn ? rowCount * sizeof(Real) : 0;
    if (p == turn) turn += (job->outCount + 1) / 2;
    if (in->stride == BJD_PANEL_WIDTH)
      AddPanel(rowCount, vectorCount, x, BJD_PANEL_WIDTH, in->width, step, c, tile);
    else if (in->stride == 8) AddPanel(rowCount, vectorCount, x, 8, in->width, step, c, tile);
    else AddPanel(rowCount, vectorCount, x, in->stride, in->width, step, c, tile);
    c += in->width * vectorCount;
  }
  UNROLL
  for (int v = 0; v < vectorCount; v++) {
    const BJDStrip *out = &job->out[first + v];
    const Real *y = (const Real *)out->data + row * out->stride;
    UNROLL
    for (int r = 0; r < rowCount; r++) {
      Prefetch(y + r * out->stride, COMBINE_AHEAD * out->stride * sizeof(Real));
      if (job->accumulate) tile[r][v] += Load(y + r * out->stride);
      held[(first + v) * rowCount + r] = tile[r][v];
    }
  }
}

INLINE void CombineRows(int rowCount, const BJDCombineJob *job, ptrdiff_t row, Vector *held)
{
  for (int s = 0; s + 1 < job->outCount; s += 2) CombineTile(rowCount, 2, job, s, row, held);
  if (job->outCount % 2) CombineTile(rowCount, 1, job, job->outCount - 1, row, held);
  for (int s = 0; s < job->outCount; s++) {
    const BJDStrip out = job->out[s];
    UNROLL
    for (int r = 0; r < rowCount; r++)
      Store((Real *)out.data + (row + r) * out.stride, held[s * rowCount + r], out.width);
  }
}

/* Several rows share a vector, and a shuffle takes the place of their broadcasts. Returns the first
   row that is left. */
static ptrdiff_t CombineFolded(const BJDCombineJob *job, BJDRange rows)
{
  enum { VECTORS = TILE == 8 ? 8 : 4, AHEAD = 2048 /* bytes */, WORDS = sizeof(Real) / 4 };
  const ptrdiff_t stride = job->out->stride, end = rows.end * stride;
  ptrdiff_t at = rows.begin * stride;
  Words firstColumn;

  for (int w = 0; w < LANES * WORDS; w++)
    firstColumn[w] = w - w % (int)(stride * WORDS) + w % WORDS;
  for (; at + VECTORS * LANES <= end; at += VECTORS * LANES) {
    const Vector *c = job->coefficients;
    Real *y = (Real *)job->out->data + at;
    Vector sums[VECTORS];
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
      Prefetch(y + v * LANES, AHEAD);
      sums[v] = job->accumulate ? Load(y + v * LANES) : (Vector){0};
    }
    for (const BJDStrip *in = job->in; in < job->in + job->inCount; in++) {
      const Real *x = (const Real *)in->data + at;
      Words column = firstColumn;
      Vector entries[VECTORS];
      UNROLL
      for (int v = 0; v < VECTORS; v++) {
        Prefetch(x + v * LANES, AHEAD);
        entries[v] = Load(x + v * LANES);
      }
      for (int l = 0; l < in->width; l++, c++, column += (int32_t)WORDS) {
        UNROLL
        for (int v = 0; v < VECTORS; v++) sums[v] += Shuffle(entries[v], column) * *c;
      }
    }
    UNROLL
    for (int v = 0; v < VECTORS; v++) Store(y + v * LANES, sums[v], LANES);
  }
  return at / stride;
}

static void Combine(const BJDCombineJob *job, BJDRange rows, void *held)
{
  const unsigned mode = FlushSubnormals();
  ptrdiff_t i = job->folded ? CombineFolded(job, rows) : rows.begin;
  for (; i + TILE <= rows.end; i += TILE) CombineRows(TILE, job, i, held);
  for (; i < rows.end; i++) CombineRows(1, job, i, held);
  RestoreSubnormals(mode);
}
