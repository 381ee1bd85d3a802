/* Loops that measure the machine. Like the kernels, they prefetch and use ordinary stores. */
#include "vector.h"

/* One thread draws more from memory through several streams than through one. */
#ifndef STREAMS
#define STREAMS 4
#endif
#ifndef STREAM_AHEAD
#define STREAM_AHEAD 2048
#endif

INLINE double StreamKind(BJDStreamKind kind, Real *a, const Real *b, const Real *c,
                         BJDRange entries)
{
  const ptrdiff_t length = (entries.end - entries.begin) / STREAMS;
  const bool readsC = kind == BJD_STREAM_ADD || kind == BJD_STREAM_TRIAD;
  Vector sums[STREAMS] = {{0}};
  double total = 0;

  for (ptrdiff_t i = entries.begin; i < entries.begin + length; i += LANES) {
    UNROLL
    for (int s = 0; s < STREAMS; s++) {
      const ptrdiff_t at = i + s * length;
      Vector v = Load(b + at);
      Prefetch(b + at, STREAM_AHEAD);
      if (readsC) Prefetch(c + at, STREAM_AHEAD);
      if (kind == BJD_STREAM_SCALE) v *= 3;
      if (kind == BJD_STREAM_ADD) v += Load(c + at);
      if (kind == BJD_STREAM_TRIAD) v += 3 * Load(c + at);
      if (kind == BJD_STREAM_LOAD) {
        sums[s] += v;
      } else {
        Prefetch(a + at, STREAM_AHEAD);
        Store(a + at, v, LANES);
      }
    }
  }
  for (int s = 0; s < STREAMS; s++)
    for (int j = 0; j < LANES; j++) total += sums[s][j];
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
