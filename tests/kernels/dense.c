/* Trials of the kernels on dense panels. */
#include "trial.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_PANELS = 18 };

typedef struct {
  int count, columns;
  Block blocks[MAX_PANELS];
  BJDPanel panels[MAX_PANELS];
} List;

static void Append(List *list, Block block)
{
  list->blocks[list->count] = block;
  list->panels[list->count++] = block.panel;
  list->columns += block.panel.width;
}

/* Some of a block's columns. */
static Block DrawPart(Trial *trial, Block block)
{
  const int first = Draw(trial, block.panel.width);
  block.panel.data = (char *)block.panel.data + first * (block.panel.single ? 4 : 8);
  block.panel.width = 1 + Draw(trial, block.panel.width - first);
  return block;
}

/* New blocks, and at times all or part of those of `shared`. */
static List DrawList(Trial *trial, int32_t rows, bool single, const List *shared)
{
  const int most = rows > 1000 ? 2 : Draw(trial, 8) ? 4 : MAX_PANELS;
  const int count = !Draw(trial, 40) ? 0 : Draw(trial, 3) ? 1 + Draw(trial, most) : 1;
  /* In some trials all panels are as wide, or nearly. */
  const int common = trial->seed % 7 < 3 ? 1 << trial->seed / 7 % 5 : 0;
  const bool share = shared && Draw(trial, 2);
  List list = {0};

  Describe(trial, ";");
  for (int p = 0; p < count; p++) {
    if (share && p < shared->count && Draw(trial, 4)) {
      const Block block = shared->blocks[shared->count - 1 - p];
      Append(&list, Draw(trial, 2) ? block : DrawPart(trial, block));
      Describe(trial, " shared %d", list.panels[p].width);
    } else {
      const int width =
          common ? common - (common > 2 && Draw(trial, 6) == 0) : DrawWidth(trial, false);
      Append(&list, DrawBlock(trial, rows, width, single));
    }
  }
  return list;
}

/* Sums over rows are accurate to a few units of each short run, and in double beyond. */
static double SumRounding(bool single, int32_t rows)
{
  return Rounding(single, rows) + Rounding(false, rows * sqrt(rows));
}

void TryGram(Trial *trial)
{
  const int32_t rows = DrawRows(trial);
  const bool single = Draw(trial, 2);
  const List left = DrawList(trial, rows, single, NULL);
  const List right = Draw(trial, 6) ? DrawList(trial, rows, single, &left) : left;
  const size_t size = (size_t)left.columns * right.columns + 1;
  double *result = DrawReals(trial, size, HostArray(size, sizeof *result));

  Check(trial, trial->kernels->gram(trial->backend, rows, left.count, left.panels, right.count,
                                    right.panels, result));
  Observe(trial, "result", size, result, SumRounding(single, rows));
  free(result);
}

void TryCombine(Trial *trial)
{
  const int32_t rows = DrawRows(trial);
  const bool single = Draw(trial, 2), accumulate = Draw(trial, 2);
  const List in = DrawList(trial, rows, single, NULL);
  const bool inPlace = Draw(trial, 3);
  const List out = DrawList(trial, rows, single, inPlace ? &in : NULL);
  const size_t size = (size_t)in.columns * out.columns;
  double *coefficients = DrawReals(trial, size, HostArray(size, sizeof *coefficients));

  Describe(trial, " accumulate %d", accumulate);
  for (int p = 0; p < out.count && !accumulate && !inPlace; p++) Poison(trial, out.blocks[p]);
  Check(trial, trial->kernels->combine(trial->backend, rows, in.count, in.panels, coefficients,
                                       accumulate, out.count, out.panels));
  free(coefficients);
  for (int p = 0; p < out.count; p++)
    ObserveBlock(trial, "out", out.blocks[p], Rounding(single, in.columns + 1));
}

static const double *DrawWeights(Trial *trial, int32_t rows)
{
  double *host = DrawReals(trial, rows, HostArray(rows, sizeof *host));
  const double *weights = Upload(trial, host, rows * sizeof *host);
  free(host);
  Describe(trial, " weights");
  return weights;
}

void TryMix(Trial *trial)
{
  const int32_t rows = DrawRows(trial);
  const bool partners = Draw(trial, 3) == 0, mixed = Draw(trial, 2), single = Draw(trial, 2);
  const int width = DrawWidth(trial, partners);
  const int count = Draw(trial, rows > 1000 || Draw(trial, 3) ? 5 : BJD_MAX_TERMS + 1);
  const Block y = DrawBlock(trial, rows, width, mixed ? Draw(trial, 2) : single);
  const int self = Draw(trial, 2 * count + 1);
  const bool stored = Draw(trial, 6), summed = !stored || Draw(trial, 2);
  const double *weights = Draw(trial, 3) ? NULL : DrawWeights(trial, rows);
  double own[BJD_MAX_TERMS][BJD_PANEL_WIDTH], partner[BJD_MAX_TERMS][BJD_PANEL_WIDTH];
  double squares[BJD_PANEL_WIDTH + 1] = {0};
  BJDTerm terms[BJD_MAX_TERMS];
  BJDPanel target = y.panel;

  for (int t = 0; t < count; t++) {
    const bool termSingle = mixed && Draw(trial, 4) == 0 ? !single : single;
    terms[t].x = t == self ? y.panel : DrawBlock(trial, rows, width, termSingle).panel;
    terms[t].own = DrawReals(trial, width, own[t]);
    terms[t].partner = partners && Draw(trial, 3) ? DrawReals(trial, width, partner[t]) : NULL;
  }
  if (self >= count) Poison(trial, y);
  if (!stored) target.data = NULL;
  Describe(trial, " partners %d self %d stored %d", partners, self, stored);
  Check(trial, trial->kernels->mix(trial->backend, rows, count, terms, weights, target,
                                   summed ? squares : NULL));
  ObserveBlock(trial, "y", y, Rounding(y.panel.single, 2 * count));
  Observe(trial, "squares", width + 1, squares, 2 * count * SumRounding(y.panel.single, rows));
}

void TryDots(Trial *trial)
{
  const int32_t rows = DrawRows(trial);
  const bool partners = Draw(trial, 3) == 0, single = Draw(trial, 2);
  const int width = DrawWidth(trial, partners);
  const int count = 1 + Draw(trial, rows > 1000 || Draw(trial, 3) ? 3 : BJD_MAX_TERMS);
  const BJDPanel y = DrawBlock(trial, rows, width, single).panel;
  double own[BJD_MAX_TERMS * BJD_PANEL_WIDTH + 1], partner[BJD_MAX_TERMS * BJD_PANEL_WIDTH + 1];
  const int size = count * width + 1;
  BJDPanel x[BJD_MAX_TERMS];

  for (int t = 0; t < count; t++)
    x[t] = Draw(trial, 5) ? DrawBlock(trial, rows, width, single).panel : y;
  DrawReals(trial, size, own);
  DrawReals(trial, size, partner);
  Check(trial,
        trial->kernels->dots(trial->backend, rows, count, x, y, own, partners ? partner : NULL));
  Observe(trial, "own", size, own, SumRounding(single, rows));
  Observe(trial, "partner", size, partner, SumRounding(single, rows));
}

void TryRandom(Trial *trial)
{
  const int32_t rows = DrawRows(trial);
  const int width = DrawWidth(trial, false);
  const Block y = DrawBlock(trial, rows, width, Draw(trial, 2));
  int64_t *numbers = HostArray(rows, sizeof *numbers);
  BJDRandomKey key = {.seed = trial->seed};

  key.stream = Draw(trial, 1000);
  key.firstColumn = Draw(trial, 2) ? 0 : Draw(trial, 40);
  /* Rows on both sides of 2^32. */
  key.firstRow = Draw(trial, 2) ? Draw(trial, 100) : ((int64_t)1 << 32) - rows / 2;
  for (int32_t i = 0; i < rows; i++) numbers[i] = (int64_t)Draw(trial, 1 << 30) * 37;
  if (Draw(trial, 2)) key.rowNumbers = Upload(trial, numbers, rows * sizeof *numbers);
  free(numbers);
  Check(trial, trial->kernels->random(trial->backend, rows, &key, y.panel));
  ObserveBlock(trial, "y", y, 0);
}

void TryGather(Trial *trial)
{
  const int32_t rows = DrawRows(trial), sourceRows = 1 + Draw(trial, 300);
  const bool single = Draw(trial, 2);
  const int width = DrawWidth(trial, false);
  const Block x = DrawBlock(trial, sourceRows, width, single);
  const Block y = DrawBlock(trial, rows, width, single);
  int32_t *host = HostArray(rows, sizeof *host);

  for (int32_t i = 0; i < rows; i++) host[i] = Draw(trial, sourceRows);
  const int32_t *list = Upload(trial, host, rows * sizeof *host);
  free(host);
  Check(trial, trial->kernels->gather(trial->backend, rows, list, x.panel, y.panel));
  ObserveBlock(trial, "y", y, 0);
}

static double *DrawMemory(Trial *trial, size_t count)
{
  double *host = DrawReals(trial, count, HostArray(count, sizeof *host));
  double *memory = Upload(trial, host, count * sizeof *host);
  free(host);
  return memory;
}

void TryColumns(Trial *trial)
{
  const int32_t rows = DrawRows(trial);
  const int parts = 1 + Draw(trial, 2), width = DrawWidth(trial, parts == 2);
  const Block x = DrawBlock(trial, rows, width, Draw(trial, 2));
  const size_t size = (size_t)rows * width + 1;
  double *to = DrawMemory(trial, size), *from = DrawMemory(trial, size);

  Check(trial, trial->kernels->toColumns(trial->backend, rows, parts, x.panel, to));
  ObserveMemory(trial, "columns", size, to, 0);
  Check(trial, trial->kernels->fromColumns(trial->backend, rows, parts, from, x.panel));
  ObserveBlock(trial, "panel", x, 0);
}

void TryStream(Trial *trial)
{
  const size_t count = 1024 * (size_t)(trial->seed < 5 ? 67 : Draw(trial, 4));
  double *a = DrawMemory(trial, count + 1), *b = DrawMemory(trial, count);
  double *c = DrawMemory(trial, count), sum = 1;

  Check(trial, trial->kernels->stream(trial->backend, trial->seed % 5, count, a, b, c, &sum));
  ObserveMemory(trial, "a", count + 1, a, Rounding(false, 1));
  Observe(trial, "sum", 1, &sum, Rounding(false, (double)count));
  Check(trial, trial->kernels->copy(trial->backend, BJD_COPY_WITHIN, count * sizeof *a, c, a));
  ObserveMemory(trial, "copy", count + 1, a, 0);
}
