/* The columns go in bands, and the threads meet once for each. They share the rows that lie beyond
   the next band. The first thread takes fewer of those, since it also has the rows of that band
   and its triangle. With the transpose, each thread sums its rows apart, while the first adds up
   the sums of the step before. */
#include "supernode.h"

#include <string.h>

enum { LEAST_BAND_SLICES = 12 };

typedef struct {
  const BJDCpu *cpu;
  BJDCpuSupernode node;
  bool transposed;
  BJDPanel x;
  int32_t width, bands; /* the first in slices */
  int32_t band;         /* of this step */
} Solve;

/* The first column of a band; after the last one, their count. */
static int32_t Start(const Solve *s, int32_t band)
{
  const BJDSlice *first = s->node.slices, *last = first + s->node.count - 1;
  return band < s->bands ? first[band * s->width].own - first->own
                         : last->own + last->columns - first->own;
}

/* The band's entries in these rows of the supernode, which hold its triangle or lie below it. `own`
   is the row of x that stands for its first column. */
static void Apply(const Solve *s, int32_t band, int32_t begin, int32_t end, int32_t own)
{
  const BJDSlice *all = s->node.slices;
  const int32_t start = Start(s, band);
  BJDSlice pieces[BJD_BAND_SLICES];
  int32_t count = 0;

  if (begin == end) return;
  for (int32_t k = band * s->width; count < s->width && k < s->node.count; k++) {
    const int32_t column = all[k].own - all->own, skipped = begin == start ? 0 : begin - column;
    pieces[count++] = (BJDSlice){.values = all[k].values + (ptrdiff_t)skipped * all[k].columns *
                                                               (1 + s->node.isComplex),
                                 .indices = all[k].indices + skipped,
                                 .rows = end - column - skipped,
                                 .columns = all[k].columns,
                                 .own = own + column - start,
                                 .hasDiagonal = !skipped};
  }
  s->cpu->loops[false]->triangle(pieces, (BJDRange){0, count}, s->node.isComplex, s->transposed,
                                 s->x);
}

static int32_t Own(const Solve *s, int32_t band)
{
  return s->node.slices->own + Start(s, band);
}

static int32_t Sums(const Solve *s, int32_t band, int thread)
{
  return s->node.firstSum + (2 * thread + band % 2) * (BJD_SUPERNODE_SUMS / 2);
}

static double *Row(const Solve *s, ptrdiff_t row)
{
  return (double *)s->x.data + row * s->x.stride;
}

static size_t Reals(const Solve *s, int32_t band)
{
  return (size_t)(Start(s, band + 1) - Start(s, band)) * s->x.stride;
}

/* Solves with the band's triangle, once all else has reached its rows. */
static void Finish(const Solve *s, int32_t band)
{
  double *own = Row(s, Own(s, band));

  for (int thread = 0; s->transposed && thread < s->cpu->threads; thread++) {
    const double *sums = Row(s, Sums(s, band, thread));
    for (size_t i = 0, count = Reals(s, band); i < count; i++) own[i] += sums[i];
  }
  Apply(s, band, Start(s, band), Start(s, band + 1), Own(s, band));
}

/* Where a thread's share of the far rows begins. The first has a lead of a band and a half. */
static int32_t Cut(const Solve *s, int index, int count)
{
  const int32_t near = Start(s, s->band + 1), far = Start(s, s->band + 2);
  const int64_t rows = s->node.slices->rows - far, lead = 3 * (far - near) / 2;
  const int64_t fair = (rows + lead) / count - lead, first = fair > 0 ? fair : 0;

  return far + (int32_t)(index ? first + (rows - first) * (index - 1) / (count - 1) : 0);
}

static void Step(void *context, BJDPart part)
{
  const Solve *s = context;
  const int32_t band = s->band, own = s->transposed ? Sums(s, band, part.index) : Own(s, band);

  if (!part.index && band + 1 < s->bands) {
    if (s->transposed) Finish(s, band + 1);
    Apply(s, band, Start(s, band + 1), Start(s, band + 2), Own(s, band));
    if (!s->transposed) Finish(s, band + 1);
  }
  if (s->transposed) memset(Row(s, own), 0, Reals(s, band) * sizeof(double));
  Apply(s, band, Cut(s, part.index, part.count), Cut(s, part.index + 1, part.count), own);
}

void BJDCpuSolveSupernode(const BJDCpu *cpu, BJDCpuSupernode node, bool transposed, BJDPanel x)
{
  /* The triangle of the first band, which one thread has alone, is small beside a thread's share.
   */
  const int32_t width = node.slices->rows / (4 * cpu->threads * node.slices->columns);
  Solve s = {.cpu = cpu,
             .node = node,
             .transposed = transposed,
             .x = x,
             .width = width < LEAST_BAND_SLICES ? LEAST_BAND_SLICES
                      : width > BJD_BAND_SLICES ? BJD_BAND_SLICES
                                                : width};

  s.bands = (node.count + s.width - 1) / s.width;
  if (!transposed) Finish(&s, 0);
  for (int32_t step = 0; step < s.bands; step++) {
    s.band = transposed ? s.bands - 1 - step : step;
    BJDCpuRun(cpu->threads, Step, &s);
  }
  if (transposed) Finish(&s, 0);
}
