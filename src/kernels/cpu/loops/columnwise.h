/* mix() and dots(), in which a column meets only itself and its partner. Each takes several rows at
   a time, so that they share the decisions about a term. */
#include "vector.h"

enum { COLUMNWISE_ROWS = 8, ROWS_AHEAD = 48 };

typedef struct {
  _Alignas(VECTOR_BYTES) Real own[BJD_PANEL_WIDTH];
  Real partner[BJD_PANEL_WIDTH];
} Factors;

INLINE void *EntryOf(BJDPanel x, bool single, ptrdiff_t row, int column)
{
  return (char *)x.data + (row * x.stride + column) * (single ? sizeof(float) : sizeof(double));
}

INLINE void PrefetchLater(BJDPanel x, bool single, ptrdiff_t row, int column)
{
  Prefetch(EntryOf(x, single, row, column),
           ROWS_AHEAD * x.stride * (single ? sizeof(float) : sizeof(double)));
}

INLINE Vector LoadEntries(BJDPanel x, bool single, ptrdiff_t row, int column)
{
  const void *entry = EntryOf(x, single, row, column);
  PrefetchLater(x, single, row, column);
  return single ? LoadFloats(entry) : Load(entry);
}

INLINE void AddTerm(int rowCount, bool single, bool hasPartner, BJDPanel x, const Factors *factors,
                    ptrdiff_t row, int column, Vector *sums)
{
  const Vector own = Load(factors->own + column), partner = Load(factors->partner + column);
  UNROLL
  for (int r = 0; r < rowCount; r++) {
    const Vector entries = LoadEntries(x, single, row + r, column);
    sums[r] += own * entries;
    if (hasPartner) sums[r] += partner * Partners(entries);
  }
}

INLINE void StoreRows(int rowCount, bool single, BJDPanel y, ptrdiff_t row, int column,
                      const Vector *sums)
{
  UNROLL
  for (int r = 0; r < rowCount; r++) {
    PrefetchLater(y, single, row + r, column);
    if (single && !SINGLE)
      StoreFloats(EntryOf(y, true, row + r, column), sums[r], y.width - column);
    else Store(EntryOf(y, single, row + r, column), sums[r], y.width - column);
  }
}

INLINE void MixRows(int rowCount, const BJDColumnJob *job, const Factors *factors, ptrdiff_t row,
                    double *squares)
{
  for (int j = 0; j < job->y.width; j += LANES) {
    Vector sums[COLUMNWISE_ROWS], square = {0};
    UNROLL
    for (int r = 0; r < rowCount; r++) sums[r] = (Vector){0};
    for (int t = 0; t < job->count; t++) {
      const BJDPanel x = job->x[t];
      const bool single = SINGLE || x.single;
      if (job->hasPartner[t]) AddTerm(rowCount, single, true, x, &factors[t], row, j, sums);
      else if (single) AddTerm(rowCount, true, false, x, &factors[t], row, j, sums);
      else AddTerm(rowCount, false, false, x, &factors[t], row, j, sums);
    }
    if (job->weights) {
      UNROLL
      for (int r = 0; r < rowCount; r++) sums[r] *= (Real)job->weights[row + r];
    }
    if (job->bypass && rowCount > 1) {
      UNROLL
      for (int r = 0; r < rowCount; r++)
        StoreBypassing(EntryOf(job->y, job->y.single, row + r, j), sums[r], job->y.single);
    } else if (job->y.data && (SINGLE || job->y.single))
      StoreRows(rowCount, true, job->y, row, j, sums);
    else if (job->y.data) StoreRows(rowCount, false, job->y, row, j, sums);
    if (job->summed) {
      UNROLL
      for (int r = 0; r < rowCount; r++) square += sums[r] * sums[r];
      AddTo(squares + j, square);
    }
  }
}

static void Mix(const BJDColumnJob *job, BJDRange rows, double *squares)
{
  const unsigned mode = FlushSubnormals();
  Factors factors[BJD_MAX_TERMS];
  ptrdiff_t i = rows.begin;

  for (int t = 0; t < job->count; t++)
    for (int j = 0, from = 0; j < BJD_PANEL_WIDTH; j++) {
      factors[t].own[j] = (Real)job->terms[t].own[from];
      factors[t].partner[j] = job->hasPartner[t] ? (Real)job->terms[t].partner[from] : 0;
      if (++from == job->period) from = 0;
    }
  for (; i + COLUMNWISE_ROWS <= rows.end; i += COLUMNWISE_ROWS)
    MixRows(COLUMNWISE_ROWS, job, factors, i, squares);
  for (; i < rows.end; i++) MixRows(1, job, factors, i, squares);
  if (job->bypass) FinishBypass();
  RestoreSubnormals(mode);
}

INLINE void DotRows(int rowCount, bool partners, const BJDColumnJob *job, ptrdiff_t row,
                    double *sums)
{
  for (int j = 0; j < job->y.width; j += LANES) {
    Vector y[COLUMNWISE_ROWS];
    UNROLL
    for (int r = 0; r < rowCount; r++) y[r] = LoadEntries(job->y, SINGLE, row + r, j);
    for (int t = 0; t < job->count; t++) {
      Vector own = {0}, partner = {0};
      UNROLL
      for (int r = 0; r < rowCount; r++) {
        const Vector x = LoadEntries(job->x[t], SINGLE, row + r, j);
        own += x * y[r];
        partner += Partners(x) * y[r];
      }
      AddTo(sums + 2 * t * BJD_PANEL_WIDTH + j, own);
      if (partners) AddTo(sums + (2 * t + 1) * BJD_PANEL_WIDTH + j, partner);
    }
  }
}

static void Dots(const BJDColumnJob *job, BJDRange rows, double *sums)
{
  const unsigned mode = FlushSubnormals();
  ptrdiff_t i = rows.begin;
  for (; i + COLUMNWISE_ROWS <= rows.end; i += COLUMNWISE_ROWS) {
    if (job->hasPartner[0]) DotRows(COLUMNWISE_ROWS, true, job, i, sums);
    else DotRows(COLUMNWISE_ROWS, false, job, i, sums);
  }
  for (; i < rows.end; i++) DotRows(1, true, job, i, sums);
  RestoreSubnormals(mode);
}
