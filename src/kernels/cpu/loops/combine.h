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

/* Several rows share a vector. Sum d has in lane l the share of input column l in output column
   l + d, so only the results need shuffles. Returns the first row that is left. */
INLINE ptrdiff_t CombineFolded(int stride, const BJDCombineJob *job, BJDRange rows, Vector *held)
{
  enum { AHEAD = 2048 /* bytes */, WORDS = sizeof(Real) / 4, MOST = 2 * TILE };
  const int vectors = (int)Min(MOST / stride > 1 ? MOST / stride : 1, 4);
  const ptrdiff_t end = rows.end * stride;
  ptrdiff_t at = rows.begin * stride;
  Words columns, sources[LANES];

  for (int w = 0; w < LANES * WORDS; w++) {
    columns[w] = w / WORDS % stride;
    for (int d = 0; d < stride; d++)
      sources[d][w] = w + ((columns[w] + stride - d) % stride - columns[w]) * WORDS;
  }
  for (; at + vectors * LANES <= end; at += vectors * LANES) {
    const Vector *c = job->folded;

    for (int s = 0; s < job->outCount; s++) {
      const Real *y = (const Real *)job->out[s].data + at;
      Vector sums[4][LANES];
      UNROLL
      for (int v = 0; v < vectors; v++) {
        Prefetch(y + v * LANES, AHEAD);
        UNROLL
        for (int d = 0; d < stride; d++)
          sums[v][d] = !d && job->accumulate ? Load(y + v * LANES) : (Vector){0};
      }
      for (const BJDStrip *in = job->in; in < job->in + job->inCount; in++, c += stride) {
        const Real *x = (const Real *)in->data + at;
        const Words used = stride == 1 ? ~(Words){0} : columns < in->width;
        UNROLL
        for (int v = 0; v < vectors; v++) {
          if (!s) Prefetch(x + v * LANES, AHEAD);
          const Vector entries = (Vector)((Words)Load(x + v * LANES) & used);
          UNROLL
          for (int d = 0; d < stride; d++) sums[v][d] += entries * c[d];
        }
      }
      UNROLL
      for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int d = 1; d < stride; d++) sums[v][0] += Shuffle(sums[v][d], sources[d]);
        held[s * vectors + v] = sums[v][0];
      }
    }
    for (int s = 0; s < job->outCount; s++) {
      UNROLL
      for (int v = 0; v < vectors; v++)
        Store((Real *)job->out[s].data + at + v * LANES, held[s * vectors + v], LANES);
    }
  }
  return at / stride;
}

static void Combine(const BJDCombineJob *job, BJDRange rows, void *held)
{
  const unsigned mode = FlushSubnormals();
  ptrdiff_t i = rows.begin;

  UNROLL
  for (int stride = 1; stride < LANES; stride *= 2) {
    if (job->folded && job->out->stride == stride) i = CombineFolded(stride, job, rows, held);
  }
  for (; i + TILE <= rows.end; i += TILE) CombineRows(TILE, job, i, held);
  for (; i < rows.end; i++) CombineRows(1, job, i, held);
  RestoreSubnormals(mode);
}
