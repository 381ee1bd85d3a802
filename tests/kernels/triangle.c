/* Solves with a random supernodal factor. */
#include "trial.h"

#include <stdlib.h>

enum { MAX_SUPERNODES = 200 };

typedef struct {
  int32_t parents[MAX_SUPERNODES], firstColumns[MAX_SUPERNODES + 1];
  int64_t indexStarts[MAX_SUPERNODES + 1], valueStarts[MAX_SUPERNODES + 1];
} Forest;

/* In postorder, a parent is the next supernode or one of its ancestors. */
static void DrawForest(Trial *trial, int32_t count, int widest, Forest *f)
{
  for (int32_t s = 0; s < count; s++)
    f->firstColumns[s + 1] = f->firstColumns[s] + 1 + Draw(trial, Draw(trial, 4) ? 6 : widest);
  for (int32_t s = count - 1; s >= 0; s--) {
    f->parents[s] = s + 1 < count ? s + 1 : -1;
    while (f->parents[s] >= 0 && Draw(trial, 2)) f->parents[s] = f->parents[f->parents[s]];
  }
}

/* has[s * rows + i] says that supernode s has row i: its own, and some of its parent's. */
static bool *DrawPattern(Trial *trial, int32_t count, int32_t rows, Forest *f)
{
  bool *has = HostArray((size_t)count * rows, sizeof *has);

  for (int32_t s = count - 1; s >= 0; s--)
    for (int32_t i = f->firstColumns[s]; i < rows; i++) {
      const bool allowed =
          f->parents[s] < 0 ? i >= f->firstColumns[count] : has[(size_t)f->parents[s] * rows + i];
      has[(size_t)s * rows + i] = i < f->firstColumns[s + 1] || (allowed && Draw(trial, 8));
      f->indexStarts[s + 1] += has[(size_t)s * rows + i];
    }
  for (int32_t s = 0; s < count; s++) {
    f->valueStarts[s + 1] =
        f->valueStarts[s] + f->indexStarts[s + 1] * (f->firstColumns[s + 1] - f->firstColumns[s]);
    f->indexStarts[s + 1] += f->indexStarts[s];
  }
  return has;
}

void TryTriangle(Trial *trial)
{
  const bool large = trial->seed % 20 == 0;
  const int32_t count = large ? MAX_SUPERNODES : 1 + Draw(trial, 30);
  const int width = 8 << Draw(trial, 2);
  Forest f = {0};

  DrawForest(trial, count, large ? 150 : 70, &f);
  const int32_t rows = f.firstColumns[count] + Draw(trial, 2) * Draw(trial, 90);
  bool *has = DrawPattern(trial, count, rows, &f);
  int32_t *indices = HostArray(f.indexStarts[count], sizeof *indices), spareRows;
  double *values = HostArray(f.valueStarts[count], sizeof *values), *value = values;
  for (size_t k = 0, listed = 0; k < (size_t)count * rows; k++)
    if (has[k]) indices[listed++] = (int32_t)(k % rows);
  for (int32_t s = 0; s < count; s++)
    for (int64_t j = 0, length = f.indexStarts[s + 1] - f.indexStarts[s];
         j < f.firstColumns[s + 1] - f.firstColumns[s]; j++)
      for (int64_t i = 0; i < length; i++)
        *value++ = i == j ? 2 + DrawReal(trial) : DrawReal(trial) / (double)length;
  Describe(trial, " %d supernodes, %d rows, width %d", count, rows, width);

  const BJDSupernodes l = {.rows = rows,
                           .count = count,
                           .parents = f.parents,
                           .firstColumns = f.firstColumns,
                           .indexStarts = f.indexStarts,
                           .valueStarts = f.valueStarts,
                           .indices = indices,
                           .values = values};
  const size_t entries = (size_t)rows * width;
  double *host = DrawReals(trial, entries, HostArray(entries, sizeof *host));
  BJDTriangle *triangle;
  Check(trial, trial->kernels->createTriangle(trial->backend, &l, &spareRows, &triangle));
  const BJDPanel x = {Allocate(trial, (entries + (size_t)spareRows * width) * sizeof *host), width,
                      width, false};
  Check(trial, trial->kernels->copy(trial->backend, BJD_COPY_TO_BACKEND, entries * sizeof *host,
                                    host, x.data));
  for (int sweep = 0; sweep < 4; sweep++) {
    Check(trial, trial->kernels->solveTriangle(trial->backend, triangle, sweep % 2, x));
    ObserveMemory(trial, sweep % 2 ? "L^-T x" : "L^-1 x", entries, x.data, Rounding(false, 100));
  }
  Check(trial, trial->kernels->destroyTriangle(trial->backend, triangle));
  free(has), free(indices), free(values), free(host);
}
