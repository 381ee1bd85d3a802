/* gram() and combine(): cuts lists of panels into the strips that the loops take. */
#include "backend.h"

#include <string.h>

typedef struct {
  int count;
  const BJDPanel *panels;
} List;

static int Columns(List list)
{
  int columns = 0;
  for (int p = 0; p < list.count; p++) columns += list.panels[p].width;
  return columns;
}

/* Strips of at most `widest` columns: equal if `even`, else full ones first. Returns their number,
   and only counts if strips is NULL. */
static int Cut(List list, int widest, bool even, BJDStrip *strips)
{
  int count = 0, first = 0;
  for (const BJDPanel *x = list.panels; x < list.panels + list.count; x++)
    for (int j = 0, left = (x->width + widest - 1) / widest; left > 0; left--, count++) {
      const int width = even || left == 1 ? (x->width - j + left - 1) / left : widest;
      if (strips)
        strips[count] =
            (BJDStrip){(char *)x->data + j * BJDCpuRealSize(x->single), x->stride, width, first};
      j += width;
      first += width;
    }
  return count;
}

/* A multiply-add takes about as long as moving a byte. */
static int Parts(const BJDCpu *cpu, int32_t rows, int m, int k, bool single)
{
  return BJDCpuParts(cpu, (double)rows * (m + k + m * (k / 16.0)) * BJDCpuRealSize(single));
}

typedef struct {
  const BJDLoops *loops;
  BJDGramJob job;
  int32_t rows;
  double *sums;
  size_t sumCount; /* of each part */
  bool folds;
} Gram;

static void GramPart(void *context, BJDPart part)
{
  const Gram *gram = context;
  double *sums = gram->sums + part.index * gram->sumCount;
  memset(sums, 0, gram->sumCount * sizeof *sums);
  (gram->folds ? gram->loops->foldedGram : gram->loops->gram)(&gram->job,
                                                              BJDCpuShare(gram->rows, part), sums);
}

/* Half cycles per row: a tile needs a slot for each load or multiply-add, whichever are more, and
   no less than the latency of its sums. */
static int GramCost(const BJDLoops *loops, List vectors, List scalars)
{
  const int strips = Cut(vectors, loops->lanes, false, NULL), columns = Columns(scalars);
  const int tiles = (strips + 1) / 2 * Cut(scalars, loops->gramScalars, true, NULL);
  return strips * columns > 8 * tiles ? strips * columns + tiles : 9 * tiles;
}

/* Leaves the sums of all parts in those of the first. */
static void RunGram(int parts, Gram gram)
{
  BJDCpuRun(parts, GramPart, &gram);
  for (int part = 1; part < parts; part++)
    for (size_t at = 0; at < gram.sumCount; at++)
      gram.sums[at] += gram.sums[part * gram.sumCount + at];
}

static bool IsNarrow(List list, int stride)
{
  bool narrow = stride <= 2;
  for (int p = 0; p < list.count; p++)
    narrow = narrow && list.panels[p].stride == stride && list.panels[p].width == stride;
  return narrow;
}

static double Entry(const BJDStrip *strips, bool single, ptrdiff_t row, int column)
{
  const BJDStrip *strip = &strips[column / strips->width];
  const ptrdiff_t at = row * strip->stride + column % strip->width;
  return single ? ((const float *)strip->data)[at] : ((const double *)strip->data)[at];
}

static int GramOfNarrow(BJDCpu *cpu, int32_t rows, const List lists[2], double *result)
{
  const bool single = lists->panels->single;
  const int m = Columns(lists[0]), k = Columns(lists[1]), parts = Parts(cpu, rows, m, k, single);
  const int32_t whole = rows - rows % BJD_PANEL_WIDTH;
  const size_t sumCount = BJDCpuRoundUp((size_t)m * k, 16);
  double *sums = BJDCpuScratch(cpu, parts * sumCount * sizeof *sums + (m + k) * sizeof(BJDStrip));
  if (!sums) return 1;

  BJDStrip *left = (BJDStrip *)(sums + parts * sumCount), *right = left + lists[0].count;
  const BJDGramJob job = {Cut(lists[0], 2, false, left), Cut(lists[1], 2, false, right), left,
                          right};
  RunGram(parts, (Gram){cpu->loops[single], job, whole, sums, sumCount, true});
  for (int j = 0; j < k; j++)
    for (int i = 0; i < m; i++) {
      for (int32_t row = whole; row < rows; row++)
        sums[j * m + i] += Entry(left, single, row, i) * Entry(right, single, row, j);
      result[j * m + i] = sums[j * m + i];
    }
  return 0;
}

int BJDCpuGram(BJDBackend *backend, int32_t rows, int leftCount, const BJDPanel *left,
               int rightCount, const BJDPanel *right, double *result)
{
  BJDCpu *cpu = backend;
  const List lists[2] = {{leftCount, left}, {rightCount, right}};

  if (!leftCount || !rightCount) return 0;
  if (IsNarrow(lists[0], left->stride) && IsNarrow(lists[1], left->stride))
    return GramOfNarrow(cpu, rows, lists, result);

  const BJDLoops *loops = cpu->loops[left->single];
  const bool swap = GramCost(loops, lists[1], lists[0]) < GramCost(loops, lists[0], lists[1]);
  const List vectors = lists[swap], scalars = lists[!swap];
  const int m = Columns(lists[0]), k = Columns(lists[1]), scalarColumns = swap ? m : k;
  const int parts = Parts(cpu, rows, m, k, left->single);
  const int vectorCount = Cut(vectors, loops->lanes, false, NULL);
  const size_t line = (size_t)vectorCount * loops->lanes;
  const size_t sumCount = BJDCpuRoundUp(line * scalarColumns, 16);
  double *sums = BJDCpuScratch(cpu, parts * sumCount * sizeof *sums + (m + k) * sizeof(BJDStrip));
  if (!sums) return 1;

  BJDStrip *strips = (BJDStrip *)(sums + parts * sumCount);
  Cut(vectors, loops->lanes, false, strips);
  const int scalarCount = Cut(scalars, loops->gramScalars, true, strips + vectorCount);
  const BJDGramJob job = {vectorCount, scalarCount, strips, strips + vectorCount};
  RunGram(parts, (Gram){loops, job, rows, sums, sumCount, false});

  const size_t vectorStep = swap ? m : 1, scalarStep = swap ? 1 : m;
  for (int s = 0; s < scalarColumns; s++)
    for (int v = 0; v < vectorCount; v++)
      for (int j = 0; j < strips[v].width; j++)
        result[s * scalarStep + (strips[v].first + j) * vectorStep] =
            sums[s * line + v * loops->lanes + j];
  return 0;
}

typedef struct {
  const BJDLoops *loops;
  BJDCombineJob job;
  int32_t rows;
  char *held;
  size_t heldBytes; /* of each part */
} Combine;

static void CombinePart(void *context, BJDPart part)
{
  const Combine *combine = context;
  combine->loops->combine(&combine->job, BJDCpuShare(combine->rows, part),
                          combine->held + part.index * combine->heldBytes);
}

static void PackCoefficients(const BJDCombineJob *job, size_t lanes, bool single,
                             const double *coefficients, void *packed)
{
  const size_t m = job->inColumns;
  memset(packed, 0, m * job->outCount * lanes * BJDCpuRealSize(single));
  for (int s = 0; s < job->outCount; s++) {
    const size_t step = (s | 1) < job->outCount ? 2 * lanes : lanes;
    for (int j = 0; j < job->out[s].width; j++) {
      const double *column = coefficients + (job->out[s].first + j) * m;
      const size_t start = ((s - s % 2) * m + s % 2) * lanes + j;
      if (single)
        for (size_t l = 0; l < m; l++) ((float *)packed)[start + l * step] = (float)column[l];
      else
        for (size_t l = 0; l < m; l++) ((double *)packed)[start + l * step] = column[l];
    }
  }
}

static void PackFolded(const BJDCombineJob *job, int lanes, bool single, const double *coefficients,
                       void *packed)
{
  const int stride = (int)job->out->stride;
  size_t at = 0;

  for (const BJDStrip *out = job->out; out < job->out + job->outCount; out++)
    for (const BJDStrip *in = job->in; in < job->in + job->inCount; in++)
      for (int d = 0; d < stride; d++)
        for (int l = 0; l < lanes; l++, at++) {
          const double c = l % stride < in->width
                               ? coefficients[(out->first + (l + d) % stride) * job->inColumns +
                                              in->first + l % stride]
                               : 0;
          if (single) ((float *)packed)[at] = (float)c;
          else ((double *)packed)[at] = c;
        }
}

static bool Folds(List inputs, List outputs, int lanes)
{
  const int stride = outputs.panels->stride;
  bool folds = stride < lanes && lanes % stride == 0;
  for (int p = 0; p < inputs.count; p++) folds = folds && inputs.panels[p].stride == stride;
  for (int p = 0; p < outputs.count; p++)
    folds = folds && outputs.panels[p].stride == stride && outputs.panels[p].width == stride;
  return folds;
}

int BJDCpuCombine(BJDBackend *backend, int32_t rows, int inCount, const BJDPanel *in,
                  const double *coefficients, bool accumulate, int outCount, const BJDPanel *out)
{
  BJDCpu *cpu = backend;
  if (!outCount) return 0;

  const BJDLoops *loops = cpu->loops[out->single];
  const List inputs = {inCount, in}, outputs = {outCount, out};
  const int m = Columns(inputs), stripCount = Cut(outputs, loops->lanes, false, NULL);
  const int parts = Parts(cpu, rows, m, Columns(outputs), out->single);
  const size_t rowBytes = (size_t)stripCount * loops->lanes * BJDCpuRealSize(out->single);
  /* A page each, or else one thread's hardware prefetcher would take lines from the next. */
  const size_t heldBytes = BJDCpuRoundUp(BJD_COMBINE_ROWS * rowBytes, 4096) + 4096;
  const size_t foldedBytes =
      Folds(inputs, outputs, loops->lanes) ? rowBytes * inCount * out->stride : 0;
  char *held = BJDCpuScratch(cpu, parts * heldBytes + m * rowBytes + foldedBytes +
                                      (inCount + stripCount) * sizeof(BJDStrip));
  if (!held) return 1;

  char *packed = held + parts * heldBytes, *folded = packed + m * rowBytes;
  BJDStrip *strips = (BJDStrip *)(folded + foldedBytes);
  const BJDCombineJob job = {inCount,          m,      stripCount, strips,
                             strips + inCount, packed, accumulate, foldedBytes ? folded : NULL};
  Cut(inputs, BJD_PANEL_WIDTH, false, strips);
  Cut(outputs, loops->lanes, false, strips + inCount);
  PackCoefficients(&job, loops->lanes, out->single, coefficients, packed);
  if (foldedBytes) PackFolded(&job, loops->lanes, out->single, coefficients, folded);
  BJDCpuRun(parts, CombinePart, &(Combine){loops, job, rows, held, heldBytes});
  return 0;
}
