/* Loops that measure the machine. Like the kernels, they prefetch and use ordinary stores. */
#include "vector.h"

enum { STREAM_AHEAD = 8192 /* bytes */, STREAM_STEP = 8 /* vectors */ };

INLINE double StreamKind(BJDStreamKind kind, Real *a, const Real *b, const Real *c,
                         BJDRange entries)
{
  const bool readsC = kind == BJD_STREAM_ADD || kind == BJD_STREAM_TRIAD;
  Vector sums[STREAM_STEP] = {{0}};
  double total = 0;

  for (ptrdiff_t i = entries.begin; i < entries.end; i += STREAM_STEP * LANES) {
    UNROLL
    for (int s = 0; s < STREAM_STEP; s++) {
      const ptrdiff_t at = i + s * LANES;
      Vector v = Load(b + at);
      if (s * sizeof v % BJD_CACHE_LINE == 0) {
        Prefetch(b + at, STREAM_AHEAD);
        if (readsC) Prefetch(c + at, STREAM_AHEAD);
        if (kind != BJD_STREAM_LOAD) Prefetch(a + at, STREAM_AHEAD);
      }
      if (kind == BJD_STREAM_SCALE) v *= 3;
      if (kind == BJD_STREAM_ADD) v += Load(c + at);
      if (kind == BJD_STREAM_TRIAD) v += 3 * Load(c + at);
      if (kind == BJD_STREAM_LOAD) sums[s] += v;
      else Store(a + at, v, LANES);
    }
  }
  UNROLL
  for (int s = 1; s < STREAM_STEP; s++) sums[0] += sums[s];
  for (int j = 0; j < LANES; j++) total += sums[0][j];
  return total;
}

static double Stream(BJDStreamKind kind, void *a, const void *b, const void *c, BJDRange entries)
{
  UNROLL
  for (int known = BJD_STREAM_COPY; known <= BJD_STREAM_LOAD; known++) {
    if ((int)kind == known) return StreamKind(known, a, b, c, entries);
  }
  return 0;
}

/* Enough independent chains of multiply-adds to cover their latency. */
static double Peak(void)
{
  enum { CHAINS = TILE < 6 ? 12 : 2 * TILE, STEPS = 1 << 20 };
  volatile Real opaque = (Real)0.5;
  const Real factor = opaque;
  Vector chains[CHAINS];

  UNROLL
  for (int c = 0; c < CHAINS; c++) chains[c] = (Vector){0} + opaque;
  for (int step = 0; step < STEPS; step++) {
    UNROLL
    for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * factor + factor;
  }
  UNROLL
  for (int c = 1; c < CHAINS; c++) chains[0] += chains[c];
  for (int j = 0; j < LANES; j++) opaque += chains[0][j];
  return 2.0 * LANES * CHAINS * STEPS;
}
