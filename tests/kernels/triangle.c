/* Solves with a random supernodal factor, and the passes around them. */
#include "kernels/layouts.h"
#include "trial.h"

#include <stdlib.h>

enum { MAX_SUPERNODES = 200 };

typedef struct {
  int32_t parents[MAX_SUPERNODES], firstColumns[MAX_SUPERNODES + 1];
  int64_t indexStarts[MAX_SUPERNODES + 1];
} Forest;

/* In postorder, a parent is the next supernode or one of its ancestors. */
static void DrawForest(Trial *trial, int32_t count, int widest, Forest *f)
{
  for (int32_t s = 0; s < count; s++)
    f->firstColumns[s + 1] =
        f->firstColumns[s] +
        (!s || Draw(trial, 10) ? 1 + Draw(trial, Draw(trial, 4) ? 6 : widest) : 0);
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
  for (int32_t s = 0; s < count; s++) f->indexStarts[s + 1] += f->indexStarts[s];
  return has;
}

/* What lies above the diagonal must not be used. */
static double *DrawSlices(Trial *trial, int32_t rows, int32_t columns, int parts)
{
  const int group = BJD_SLICE_REALS / parts;
  double *slices = HostArray(parts * BJDTriangleEntries(rows, group, columns), sizeof *slices);

  for (int32_t j = 0; j < columns; j++)
    for (int32_t i = j / group * group; i < rows; i++) {
      double *entry = slices + parts * BJDSlicePlace(rows, columns, group, i, j);
      for (int part = 0; part < parts; part++)
        entry[part] = i < j   ? 1e30
                      : i > j ? DrawReal(trial) / rows
                      : part  ? 0
                              : 1 / (2 + DrawReal(trial));
    }
  return slices;
}

void TryTriangle(Trial *trial)
{
  const bool large = trial->seed % 20 == 0;
  const int32_t count = large ? MAX_SUPERNODES : 1 + Draw(trial, 30);
  const int width = 8 << Draw(trial, 2), parts = 1 + Draw(trial, 2);
  Forest f = {0};

  DrawForest(trial, count, large ? 150 : 70, &f);
  const int32_t rows = f.firstColumns[count] + Draw(trial, 2) * Draw(trial, 90);
  bool *has = DrawPattern(trial, count, rows, &f);
  int32_t *indices = HostArray(f.indexStarts[count], sizeof *indices), spareRows;
  double *slices[MAX_SUPERNODES];
  for (size_t k = 0, listed = 0; k < (size_t)count * rows; k++)
    if (has[k]) indices[listed++] = (int32_t)(k % rows);
  for (int32_t s = 0; s < count; s++)
    slices[s] = DrawSlices(trial, (int32_t)(f.indexStarts[s + 1] - f.indexStarts[s]),
                           f.firstColumns[s + 1] - f.firstColumns[s], parts);
  Describe(trial, " %d supernodes, %d rows, width %d, %d parts", count, rows, width, parts);

  const BJDSupernodes l = {.rows = rows,
                           .count = count,
                           .parents = f.parents,
                           .firstColumns = f.firstColumns,
                           .indexStarts = f.indexStarts,
                           .indices = indices,
                           .slices = slices,
                           .isComplex = parts == 2};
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
  for (int32_t s = 0; s < count; s++) free(slices[s]);
  free(has), free(indices), free(host);
}

void TryPivots(Trial *trial)
{
  const int32_t rows = 1 + DrawRows(trial);
  const int parts = 1 + Draw(trial, 2);
  const Block x = DrawBlock(trial, rows, DrawWidth(trial, false), false);
  const Block y = DrawBlock(trial, rows, DrawWidth(trial, true), false);
  const size_t reals = 2 * (size_t)parts * rows;
  double *entries = DrawReals(trial, reals, HostArray(reals, sizeof *entries));
  int32_t *list = HostArray(rows, sizeof *list);

  for (int32_t i = 0; i < rows; i++) list[i] = Draw(trial, rows);
  BJDPermutation p = {.list = Upload(trial, list, rows * sizeof *list),
                      .scales = Upload(trial, entries, rows * sizeof *entries)};
  p.scalesSource = Draw(trial, 2), p.conjugates = Draw(trial, 2);
  Check(trial, trial->kernels->permute(trial->backend, rows, &p, x.panel, y.panel));
  ObserveBlock(trial, "the rows", y, 0);
  for (int32_t i = 0, paired = 0; i < rows; i++) {
    paired = !paired && i + 1 < rows && Draw(trial, 2);
    for (int part = 0; part < parts && !paired; part++) entries[(2 * i + 1) * parts + part] = 0;
  }
  const BJDBlockDiagonal d = {Upload(trial, entries, reals * sizeof *entries), parts == 2,
                              trial->seed % 2};
  Check(trial, trial->kernels->applyBlocks(trial->backend, rows, &d, y.panel));
  ObserveBlock(trial, "D y", y, Rounding(false, 4));
  free(entries), free(list);
}
