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
