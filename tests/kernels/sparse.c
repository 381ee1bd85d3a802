/* Trials of the kernels on sparse matrices. */
#include "trial.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  BJDCsr csr;
  int32_t *offsets, *indices, *targets;
  double *values;
  int32_t targetRows;
  BJDSparse *sparse;
} Matrix;

/* Ragged or even rows, some empty, and at times a full one. Those of a stencil repeat. Long rows
   have small entries, so that one tolerance suits all rows. */
static void DrawEntries(Trial *trial, Matrix *a, double magnitude)
{
  const int32_t rows = a->csr.rows, columns = a->csr.columns, parts = 1 + a->csr.isComplex;
  /* The largest matrices get enough entries for the loops that prefetch. */
  const int most = rows > 1000 ? 24 + Draw(trial, 16) : Draw(trial, 20) ? 1 + Draw(trial, 24) : 0;
  const bool ragged = Draw(trial, 3);
  const int32_t fullRow = rows && Draw(trial, 3) == 0 ? Draw(trial, rows) : -1;
  const bool banded = Draw(trial, 2), stencil = banded && Draw(trial, 2);
  size_t k = 0;

  a->offsets = HostArray(rows + 1, sizeof *a->offsets);
  a->indices = HostArray((size_t)rows * most + columns, sizeof *a->indices);
  a->values = HostArray(((size_t)rows * most + columns) * parts, sizeof *a->values);
  for (int32_t i = 0; i < rows; i++) {
    const int length = i == fullRow ? columns : ragged ? Draw(trial, most + 1) : most;
    const int gap = banded || !length ? 2 : columns / length + 1;
    int32_t j = i == fullRow ? 0 : banded && i > most ? i - most : Draw(trial, gap);
    for (int e = 0; e < length && j < columns; e++, k++) {
      a->indices[k] = j;
      for (int part = 0; part < parts; part++)
        a->values[k * parts + part] =
            magnitude * (stencil && e ? (e + part) % 3 - 0.7 : DrawReal(trial)) / (length / 24 + 1);
      j += i == fullRow || stencil ? 1 : 1 + Draw(trial, gap);
    }
    a->offsets[i + 1] = (int32_t)k;
  }
  a->csr.nonzeros = (int64_t)k;
  Describe(trial, " by %d, %zu nonzeros, full row %d, complex %d", columns, k, fullRow, parts - 1);
}

static void DrawTargets(Trial *trial, Matrix *a)
{
  a->targets = HostArray(a->csr.rows, sizeof *a->targets);
  a->targetRows = 0;
  for (int32_t i = 0; i < a->csr.rows; i++) {
    a->targets[i] = a->targetRows + Draw(trial, 3);
    a->targetRows = a->targets[i] + 1;
  }
  Describe(trial, " targets");
}

static void Place(Trial *trial, Matrix *a)
{
  BJDCsr *csr = &a->csr;
  const size_t count = csr->nonzeros, rows = csr->rows;

  csr->onDevice = Draw(trial, 2);
  csr->offsets = a->offsets;
  csr->indices = a->indices;
  csr->values = a->values;
  csr->targets = a->targets;
  if (csr->onDevice) {
    csr->offsets = Upload(trial, a->offsets, (rows + 1) * sizeof *a->offsets);
    csr->indices = Upload(trial, a->indices, count * sizeof *a->indices);
    csr->values = Upload(trial, a->values, count * (1 + csr->isComplex) * sizeof *a->values);
    if (a->targets) csr->targets = Upload(trial, a->targets, rows * sizeof *a->targets);
  }
  Check(trial, trial->kernels->createMatrix(trial->backend, csr, &a->sparse));
}

static void Discard(Trial *trial, Matrix *a)
{
  Check(trial, trial->kernels->destroyMatrix(trial->backend, a->sparse));
  free(a->offsets);
  free(a->indices);
  free(a->targets);
  free(a->values);
}

static void Prepare(Trial *trial, Matrix *a, bool single, double s)
{
  static const int chunks[] = {0, 1, 2, 4, 8, 32}, windows[] = {0, 1, 32, 64, 2048};
  BJDStorage storage = {.format = Draw(trial, 4), .narrow = Draw(trial, 4) == 0};

  if (storage.format == BJD_STORAGE_SELL) {
    storage.chunk = chunks[Draw(trial, 6)];
    storage.window = windows[Draw(trial, 5)];
  }
  Describe(trial, " format %d-%d-%d", storage.format, storage.chunk, storage.window);
  Check(trial, trial->kernels->prepareMatrix(trial->backend, a->sparse, single, s, &storage));
  const double plausible = storage.format != BJD_STORAGE_AUTO && storage.padding >= 0 &&
                           (storage.format == BJD_STORAGE_DIAGONALS ||
                            storage.bytes >= (size_t)a->csr.nonzeros * (single ? 4 : 8));
  Observe(trial, "storage as returned", 1, &plausible, 0);
}

void TryProduct(Trial *trial)
{
  const bool single = Draw(trial, 2), targets = Draw(trial, 5) == 0;
  const bool square = !targets && Draw(trial, 5);
  /* Unscaled, such entries would not fit into floats. */
  const double s = ldexp(1, Draw(trial, 2) ? 0 : 400 * Draw(trial, 2) - 200);
  Matrix a = {0};

  a.csr.rows = a.targetRows = DrawRows(trial);
  /* More columns than a short index reaches, or hardly any, as on a rank without coarse rows. */
  a.csr.columns = square                 ? a.csr.rows
                  : trial->seed % 8 == 2 ? 70000
                                         : Draw(trial, trial->seed % 8 == 3 ? 2 : 500);
  a.csr.isComplex = Draw(trial, 3) == 0;
  DrawEntries(trial, &a, 1 / s);
  if (targets) DrawTargets(trial, &a);
  Place(trial, &a);
  if (Draw(trial, 4) == 0) Prepare(trial, &a, single, 2 * s);
  Prepare(trial, &a, single, s);
  if (Draw(trial, 4) == 0) Prepare(trial, &a, !single, s / 2);

  const bool partners = square && Draw(trial, 4) == 0;
  const int width = DrawWidth(trial, partners || a.csr.isComplex);
  const Block x = DrawBlock(trial, a.csr.columns, width, single);
  const Block y = DrawBlock(trial, a.targetRows, width, single);
  double of[5][BJD_PANEL_WIDTH];
  BJDProduct product = {.x = x.panel, .y = y.panel, .ofProduct = DrawReals(trial, width, of[0])};

  if ((square || targets) && Draw(trial, 3)) product.ofX = DrawReals(trial, width, of[1]);
  if (partners) product.ofPartner = DrawReals(trial, width, of[2]);
  if (Draw(trial, 3)) product.ofY = DrawReals(trial, width, of[3]);
  else if (!targets) Poison(trial, y);
  if (Draw(trial, 2)) {
    product.z = DrawBlock(trial, a.targetRows, width, single).panel;
    product.ofZ = DrawReals(trial, width, of[4]);
  }
  Describe(trial, " terms x %d partner %d y %d z %d", !!product.ofX, partners, !!product.ofY,
           !!product.ofZ);
  Check(trial, trial->kernels->product(trial->backend, a.sparse, &product));
  ObserveBlock(trial, "y", y, Rounding(single, 24));
  Discard(trial, &a);
}

void TrySurvey(Trial *trial)
{
  const bool hasOutside = Draw(trial, 2);
  Matrix a = {0};
  BJDSurvey s;

  a.csr.rows = a.csr.columns = DrawRows(trial);
  a.csr.isComplex = Draw(trial, 2);
  /* The squares of such entries overflow or vanish. */
  const double magnitude = ldexp(1, 700 * (Draw(trial, 3) - 1));
  DrawEntries(trial, &a, magnitude);
  const bool broken = a.csr.nonzeros && Draw(trial, 6) == 0;
  if (broken) a.values[Draw(trial, (int)a.csr.nonzeros)] = trial->seed % 2 ? NAN : INFINITY;
  Place(trial, &a);

  double *host = HostArray(a.csr.rows, sizeof *host);
  for (int32_t i = 0; i < a.csr.rows; i++) host[i] = hasOutside ? magnitude * Draw(trial, 2) : NAN;
  double *rowSums = Upload(trial, host, a.csr.rows * sizeof *host);
  free(host);
  Check(trial, trial->kernels->survey(trial->backend, a.sparse, hasOutside, rowSums, &s));

  const double tolerance = Rounding(false, 24 * magnitude * sqrt(a.csr.rows));
  const double bounds[] = {s.lower,           s.upper,          s.smallestDiagonal,
                           s.largestDiagonal, s.smallestRowSum, s.largestRowSum};
  const double counts[] = {(double)s.emptyRows, (double)s.nonFiniteRows};
  const double hash[] = {(double)(s.asymmetry >> 32), (double)(uint32_t)s.asymmetry};
  Observe(trial, "counts", 2, counts, 0);
  if (!broken) {
    Observe(trial, "bounds", 6, bounds, tolerance);
    Observe(trial, "asymmetry", 2, hash, 0);
    ObserveMemory(trial, "row sums", a.csr.rows, rowSums, tolerance);
  }
  Discard(trial, &a);
}
