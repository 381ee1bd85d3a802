/* V^T W as a sum of outer products of rows. A block of rows stays in cache while tiles of the
   result, held in registers, pass over it and prefetch the next block. */
#include "vector.h"

enum { GRAM_ROWS = 64 }; /* of a block, and so the longest sum in floats */

INLINE void GramTile(int vectorCount, int scalarCount, const BJDGramJob *job,
                     const BJDStrip *vectors, const BJDStrip *scalars, BJDRange rows, double *sums)
{
  const ptrdiff_t ahead = GRAM_ROWS * sizeof(Real);
  const Real *s = (const Real *)scalars->data + rows.begin * scalars->stride, *x[2];
  Vector tile[TILE][2];

  UNROLL
  for (int v = 0; v < vectorCount; v++) {
    x[v] = (const Real *)vectors[v].data + rows.begin * vectors[v].stride;
    UNROLL
    for (int j = 0; j < scalarCount; j++) tile[j][v] = (Vector){0};
  }
  for (ptrdiff_t i = rows.begin; i < rows.end; i++, s += scalars->stride) {
    Vector row[2];
    Prefetch(s + scalarCount - 1, ahead * scalars->stride);
    UNROLL
    for (int v = 0; v < vectorCount; v++) {
      if (v == 0 || sizeof(Vector) == BJD_CACHE_LINE) Prefetch(x[v], ahead * vectors[v].stride);
      row[v] = Load(x[v]);
      x[v] += vectors[v].stride;
    }
    UNROLL
    for (int j = 0; j < scalarCount; j++) {
      UNROLL
      for (int v = 0; v < vectorCount; v++) tile[j][v] += s[j] * row[v];
    }
  }
  UNROLL
  for (int j = 0; j < scalarCount; j++) {
    UNROLL
    for (int v = 0; v < vectorCount; v++)
      AddTo(sums + ((ptrdiff_t)j * job->vectorCount + v) * LANES, tile[j][v]);
  }
}

INLINE void GramAnyTile(int vectorCount, const BJDGramJob *job, const BJDStrip *vectors,
                        const BJDStrip *scalars, BJDRange rows, double *sums)
{
  UNROLL
  for (int width = 1; width <= TILE; width++) {
    if (scalars->width == width) GramTile(vectorCount, width, job, vectors, scalars, rows, sums);
  }
}

static void Gram(const BJDGramJob *job, BJDRange rows, double *sums)
{
  const unsigned mode = FlushSubnormals();
  for (ptrdiff_t i = rows.begin; i < rows.end; i += GRAM_ROWS) {
    const BJDRange block = {i, Min(i + GRAM_ROWS, rows.end)};
    for (int v = 0; v < job->vectorCount; v += 2)
      for (const BJDStrip *s = job->scalars; s < job->scalars + job->scalarCount; s++) {
        double *corner = sums + ((ptrdiff_t)s->first * job->vectorCount + v) * LANES;
        if (v + 1 < job->vectorCount) GramAnyTile(2, job, job->vectors + v, s, block, corner);
        else GramAnyTile(1, job, job->vectors + v, s, block, corner);
      }
  }
  RestoreSubnormals(mode);
}

/* With panels of one or two columns, a vector holds several rows, and lane l of sum d belongs to
   the columns l ^ d and l of its two panels. Missing panels of a tile repeat the last one. */
INLINE void FoldedTile(int stride, const BJDGramJob *job, int left, int right, BJDRange entries,
                       double *sums)
{
  const int lefts = 4 / stride, rights = 3;
  const Real *x[4], *y[3];
  Vector tile[4][3][2];

  UNROLL
  for (int i = 0; i < lefts; i++) {
    x[i] = job->vectors[Min(left + i, job->vectorCount - 1)].data;
    UNROLL
    for (int j = 0; j < rights; j++) {
      y[j] = job->scalars[Min(right + j, job->scalarCount - 1)].data;
      tile[i][j][0] = tile[i][j][1] = (Vector){0};
    }
  }
  for (ptrdiff_t at = entries.begin; at < entries.end; at += LANES) {
    UNROLL
    for (int i = 0; i < lefts; i++) {
      const Vector own = Load(x[i] + at);
      UNROLL
      for (int j = 0; j < rights; j++) {
        tile[i][j][0] += own * Load(y[j] + at);
        if (stride > 1) tile[i][j][1] += Partners(own) * Load(y[j] + at);
      }
    }
  }
  UNROLL
  for (int i = 0; i < lefts; i++) {
    UNROLL
    for (int j = 0; j < rights; j++) {
      UNROLL
      for (int d = 0; d < stride; d++) {
        const Vector sum = tile[i][j][d];
        for (int l = 0; l < LANES && left + i < job->vectorCount && right + j < job->scalarCount;
             l++)
          sums[((right + j) * stride + l % stride) * job->vectorCount * stride +
               (left + i) * stride + ((l % stride) ^ d)] += sum[l];
      }
    }
  }
}

/* The rows are a multiple of the lanes. */
static void FoldedGram(const BJDGramJob *job, BJDRange rows, double *sums)
{
  const unsigned mode = FlushSubnormals();
  const int stride = (int)job->vectors->stride;
  const ptrdiff_t end = rows.end * stride, step = GRAM_ROWS * LANES;

  for (ptrdiff_t at = rows.begin * stride; at < end; at += step)
    for (int left = 0; left < job->vectorCount; left += 4 / stride)
      for (int right = 0; right < job->scalarCount; right += 3) {
        const BJDRange entries = {at, Min(at + step, end)};
        if (stride == 1) FoldedTile(1, job, left, right, entries, sums);
        else FoldedTile(2, job, left, right, entries, sums);
      }
  RestoreSubnormals(mode);
}
