/* Plain loops that define the results of all other back ends. All arithmetic is in double. */
#include "kernels/entries.h"
#include "kernels/kernels.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  const char *error;
} Backend;

typedef struct {
  BJDCsr csr;
  double scale[2]; /* for double and single precision; 0 until prepared */
} Matrix;

static int Fail(BJDBackend *backend, const char *cause)
{
  ((Backend *)backend)->error = cause;
  return 1;
}

static double Get(BJDPanel x, ptrdiff_t i, int j)
{
  const ptrdiff_t at = i * x.stride + j;
  return x.single ? ((const float *)x.data)[at] : ((const double *)x.data)[at];
}

static void Set(BJDPanel x, size_t i, int j, double value)
{
  const size_t at = i * x.stride + j;
  if (x.single) ((float *)x.data)[at] = (float)value;
  else ((double *)x.data)[at] = value;
}

static int Columns(int count, const BJDPanel *panels)
{
  int columns = 0;
  for (int p = 0; p < count; p++) columns += panels[p].width;
  return columns;
}

static void GetRow(int count, const BJDPanel *panels, size_t i, double *row)
{
  for (int p = 0; p < count; p++)
    for (int j = 0; j < panels[p].width; j++) *row++ = Get(panels[p], i, j);
}

static int Create(const BJDBackendSettings *settings, BJDBackend **backend)
{
  (void)settings;
  *backend = calloc(1, sizeof(Backend));
  return !*backend;
}

static const char *Error(const BJDBackend *backend)
{
  return backend ? ((const Backend *)backend)->error : "out of memory";
}

static int Synchronize(BJDBackend *backend)
{
  (void)backend;
  return 0;
}

static int Allocate(BJDBackend *backend, size_t bytes, bool staging, void **memory)
{
  (void)staging;
  *memory = bytes < SIZE_MAX / 2 ? aligned_alloc(128, (bytes / 128 + 2) * 128) : NULL;
  return *memory ? 0 : Fail(backend, "out of memory");
}

static int Release(BJDBackend *backend, bool staging, void *memory)
{
  (void)backend, (void)staging;
  free(memory);
  return 0;
}

static int Copy(BJDBackend *backend, BJDCopyDirection direction, size_t bytes, const void *from,
                void *to)
{
  (void)backend, (void)direction;
  if (bytes) memcpy(to, from, bytes);
  return 0;
}

static int CreateMatrix(BJDBackend *backend, const BJDCsr *csr, BJDSparse **matrix)
{
  Matrix *a = calloc(1, sizeof *a);
  *matrix = a;
  if (!a) return Fail(backend, "out of memory");
  a->csr = *csr;
  return 0;
}

static int PrepareMatrix(BJDBackend *backend, BJDSparse *matrix, bool single, double s,
                         BJDStorage *storage)
{
  Matrix *a = matrix;
  (void)backend;
  a->scale[single] = s;
  *storage = (BJDStorage){BJD_STORAGE_CSR,
                          1,
                          1,
                          0,
                          a->csr.nonzeros * (a->csr.isComplex ? 20 : 12) + 4 * (size_t)a->csr.rows,
                          false};
  return 0;
}

static int DestroyMatrix(BJDBackend *backend, BJDSparse *matrix)
{
  return Release(backend, false, matrix);
}

static int Survey(BJDBackend *backend, const BJDSparse *matrix, bool hasOutside, double *rowSums,
                  BJDSurvey *survey)
{
  const BJDCsr *a = &((const Matrix *)matrix)->csr;
  BJDSurvey s = {INFINITY, -INFINITY, INFINITY, -INFINITY, INFINITY, -INFINITY, 0, 0, 0};

  (void)backend;
  for (int32_t i = 0; i < a->rows; i++) {
    double sum = hasOutside ? rowSums[i] : 0, diagonal = 0;
    for (size_t k = a->offsets[i]; k < (size_t)a->offsets[i + 1]; k++) {
      const double re = a->values[a->isComplex ? 2 * k : k];
      const double im = a->isComplex ? a->values[2 * k + 1] : 0;
      sum += hypot(re, im);
      if (a->indices[k] == i) diagonal += re;
      s.asymmetry += BJDEntryAsymmetry(i, a->indices[k], re, im);
    }
    rowSums[i] = sum;
    s.lower = fmin(s.lower, diagonal - (sum - fabs(diagonal)));
    s.upper = fmax(s.upper, diagonal + (sum - fabs(diagonal)));
    s.smallestDiagonal = fmin(s.smallestDiagonal, diagonal);
    s.largestDiagonal = fmax(s.largestDiagonal, diagonal);
    if (sum != 0) s.smallestRowSum = fmin(s.smallestRowSum, sum);
    s.largestRowSum = fmax(s.largestRowSum, sum);
    s.emptyRows += sum == 0;
    s.nonFiniteRows += !isfinite(sum);
  }
  *survey = s;
  return 0;
}

/* Entry (i, j) of s A x. */
static double RowProduct(const BJDCsr *a, double s, BJDPanel x, int32_t i, int j)
{
  double sum = 0;
  for (size_t k = a->offsets[i]; k < (size_t)a->offsets[i + 1]; k++) {
    const int32_t row = a->indices[k] - a->rowsBefore;
    sum += s * a->values[a->isComplex ? 2 * k : k] * Get(x, row, j);
    if (a->isComplex) sum += (j % 2 ? s : -s) * a->values[2 * k + 1] * Get(x, row, j ^ 1);
  }
  return sum;
}

static int Product(BJDBackend *backend, const BJDSparse *matrix, const BJDProduct *p)
{
  const BJDCsr *a = &((const Matrix *)matrix)->csr;
  const double s = ((const Matrix *)matrix)->scale[p->y.single];

  if (s == 0) return Fail(backend, "the matrix is not prepared in this precision");
  for (int32_t i = 0; i < a->rows; i++)
    for (int j = 0; j < p->y.width; j++) {
      double sum = p->ofProduct[j] * RowProduct(a, s, p->x, i, j);
      if (a->targets) {
        Set(p->y, a->targets[i], j, Get(p->y, a->targets[i], j) + sum);
        continue;
      }
      if (p->ofX) sum += p->ofX[j] * Get(p->x, i, j);
      if (p->ofPartner) sum += p->ofPartner[j] * Get(p->x, i, j ^ 1);
      if (p->ofY) sum += p->ofY[j] * Get(p->y, i, j);
      if (p->ofZ) sum += p->ofZ[j] * Get(p->z, i, j);
      Set(p->y, i, j, sum);
    }
  return 0;
}

static int CreateTriangle(BJDBackend *backend, const BJDSupernodes *l, int32_t *spareRows,
                          BJDTriangle **triangle)
{
  BJDSupernodes *copy = *triangle = malloc(sizeof *copy);
  if (!copy) return Fail(backend, "out of memory");
  *copy = *l;
  *spareRows = 0;
  return 0;
}

/* x_i <- x_i - entry x_k */
static void Eliminate(const double *entry, bool isComplex, BJDPanel x, int32_t i, int32_t k)
{
  for (int j = 0; j < x.width; j++) {
    const double turned = !isComplex ? 0 : (j % 2 ? 1 : -1) * entry[1] * Get(x, k, j ^ 1);
    Set(x, i, j, Get(x, i, j) - entry[0] * Get(x, k, j) - turned);
  }
}

static int SolveTriangle(BJDBackend *backend, const BJDTriangle *triangle, bool transposed,
                         BJDPanel x)
{
  const BJDSupernodes *l = triangle;
  const int32_t columns = l->firstColumns[l->count], parts = 1 + l->isComplex;

  (void)backend;
  for (int32_t step = 0, s = transposed ? l->count - 1 : 0; step < columns; step++) {
    const int32_t c = transposed ? columns - 1 - step : step;
    while (c >= l->firstColumns[s + 1]) s++;
    while (c < l->firstColumns[s]) s--;
    const int32_t rows = (int32_t)(l->indexStarts[s + 1] - l->indexStarts[s]);
    const int32_t own = c - l->firstColumns[s], width = l->firstColumns[s + 1] - l->firstColumns[s];
    const int32_t *indices = l->indices + l->indexStarts[s];
    for (int32_t k = own; k < rows; k++) {
      const int32_t i = transposed ? rows - 1 - k + own : k;
      const double *entry =
          l->slices[s] + parts * BJDSlicePlace(rows, width, BJD_SLICE_REALS / parts, i, own);
      for (int j = 0; j < x.width && i == own; j++) Set(x, c, j, *entry * Get(x, c, j));
      if (i > own)
        Eliminate(entry, l->isComplex, x, transposed ? c : indices[i], transposed ? indices[i] : c);
    }
  }
  return 0;
}

static int Permute(BJDBackend *backend, int32_t rows, const BJDPermutation *p, BJDPanel x,
                   BJDPanel y)
{
  (void)backend;
  for (int32_t i = 0; i < rows; i++)
    for (int j = 0; j < y.width; j++) {
      const double scale = p->scales[p->scalesSource ? p->list[i] : i];
      Set(y, i, j,
          j < x.width ? (p->conjugates && j % 2 ? -scale : scale) * Get(x, p->list[i], j) : 0);
    }
  return 0;
}

static int ApplyBlocks(BJDBackend *backend, int32_t rows, const BJDBlockDiagonal *d, BJDPanel x)
{
  double *row = x.data;

  (void)backend;
  for (int32_t i = 0; i < rows; i++, row += x.stride)
    BJDApplyBlock(*d, i, row, row + x.stride, x.width);
  return 0;
}

static int Gram(BJDBackend *backend, int32_t rows, int leftCount, const BJDPanel *left,
                int rightCount, const BJDPanel *right, double *result)
{
  const size_t m = Columns(leftCount, left), k = Columns(rightCount, right);
  double *row = calloc(m + k + 1, sizeof *row);

  if (!row) return Fail(backend, "out of memory");
  for (size_t at = 0; at < m * k; at++) result[at] = 0;
  for (int32_t i = 0; i < rows; i++) {
    GetRow(leftCount, left, i, row);
    GetRow(rightCount, right, i, row + m);
    for (size_t r = 0; r < k; r++)
      for (size_t l = 0; l < m; l++) result[r * m + l] += row[l] * row[m + r];
  }
  free(row);
  return 0;
}

static int Combine(BJDBackend *backend, int32_t rows, int inCount, const BJDPanel *in,
                   const double *coefficients, bool accumulate, int outCount, const BJDPanel *out)
{
  const size_t m = Columns(inCount, in);
  double *row = calloc(m + 1, sizeof *row);

  if (!row) return Fail(backend, "out of memory");
  for (int32_t i = 0; i < rows; i++) {
    size_t at = 0;
    GetRow(inCount, in, i, row);
    for (int p = 0; p < outCount; p++)
      for (int j = 0; j < out[p].width; j++) {
        double sum = 0;
        for (size_t l = 0; l < m; l++) sum += row[l] * coefficients[at++];
        Set(out[p], i, j, accumulate ? Get(out[p], i, j) + sum : sum);
      }
  }
  free(row);
  return 0;
}

static int Mix(BJDBackend *backend, int32_t rows, int count, const BJDTerm *terms,
               const double *weights, BJDPanel y, double *squares)
{
  (void)backend;
  for (int j = 0; squares && j < y.width; j++) squares[j] = 0;
  for (int32_t i = 0; i < rows; i++) {
    double sums[BJD_PANEL_WIDTH] = {0};
    for (int t = 0; t < count; t++)
      for (int j = 0; j < y.width; j++) {
        sums[j] += terms[t].own[j] * Get(terms[t].x, i, j);
        if (terms[t].partner) sums[j] += terms[t].partner[j] * Get(terms[t].x, i, j ^ 1);
      }
    for (int j = 0; j < y.width; j++) {
      if (weights) sums[j] *= weights[i];
      if (y.data) Set(y, i, j, sums[j]);
      if (squares) squares[j] += sums[j] * sums[j];
    }
  }
  return 0;
}

static double Dot(int32_t rows, BJDPanel x, int xColumn, BJDPanel y, int yColumn)
{
  double sum = 0;
  for (int32_t i = 0; i < rows; i++) sum += Get(x, i, xColumn) * Get(y, i, yColumn);
  return sum;
}

static int Dots(BJDBackend *backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y,
                double *own, double *partner)
{
  (void)backend;
  for (int t = 0; t < count; t++)
    for (int j = 0; j < y.width; j++) {
      own[t * y.width + j] = Dot(rows, x[t], j, y, j);
      if (partner) partner[t * y.width + j] = Dot(rows, x[t], j ^ 1, y, j);
    }
  return 0;
}

static int Random(BJDBackend *backend, int32_t rows, const BJDRandomKey *key, BJDPanel y)
{
  (void)backend;
  for (int32_t i = 0; i < rows; i++) {
    const int64_t row = key->rowNumbers ? key->rowNumbers[i] : key->firstRow + i;
    for (int j = 0; j < y.width; j++)
      Set(y, i, j, BJDRandomEntry(key->seed, key->stream, row, key->firstColumn + j));
  }
  return 0;
}

static int Gather(BJDBackend *backend, int32_t rows, const int32_t *list, BJDPanel x, BJDPanel y)
{
  (void)backend;
  for (int32_t i = 0; i < rows; i++)
    for (int j = 0; j < y.width; j++) Set(y, i, j, Get(x, list[i], j));
  return 0;
}

static int ToColumns(BJDBackend *backend, int32_t rows, int parts, BJDPanel x, double *columns)
{
  (void)backend;
  for (int32_t i = 0; i < rows; i++)
    for (int j = 0; j < x.width; j++)
      columns[((size_t)(j / parts) * rows + i) * parts + j % parts] = Get(x, i, j);
  return 0;
}

static int FromColumns(BJDBackend *backend, int32_t rows, int parts, const double *columns,
                       BJDPanel y)
{
  (void)backend;
  for (int32_t i = 0; i < rows; i++)
    for (int j = 0; j < y.width; j++)
      Set(y, i, j, columns[((size_t)(j / parts) * rows + i) * parts + j % parts]);
  return 0;
}

static int Stream(BJDBackend *backend, BJDStreamKind kind, size_t count, double *a, const double *b,
                  const double *c, double *sum)
{
  (void)backend;
  if (kind == BJD_STREAM_LOAD) *sum = 0;
  for (size_t i = 0; i < count; i++) switch (kind) {
    case BJD_STREAM_COPY:
      a[i] = b[i];
      break;
    case BJD_STREAM_SCALE:
      a[i] = 3 * b[i];
      break;
    case BJD_STREAM_ADD:
      a[i] = b[i] + c[i];
      break;
    case BJD_STREAM_TRIAD:
      a[i] = b[i] + 3 * c[i];
      break;
    case BJD_STREAM_LOAD:
      *sum += b[i];
      break;
    }
  return 0;
}

static int Peak(BJDBackend *backend, bool single, double *flops)
{
  const int steps = 1000000;
  volatile double x = 1;

  (void)backend, (void)single;
  for (int step = 0; step < steps; step++) x = 0.5 * x + 1;
  *flops = 2.0 * steps;
  return 0;
}

const BJDKernels *BJDKernelsReference(void)
{
  static const BJDKernels table = {
      .name = "reference",
      .create = Create,
      .destroy = free,
      .error = Error,
      .synchronize = Synchronize,
      .allocate = Allocate,
      .release = Release,
      .copy = Copy,
      .createMatrix = CreateMatrix,
      .prepareMatrix = PrepareMatrix,
      .destroyMatrix = DestroyMatrix,
      .survey = Survey,
      .product = Product,
      .createTriangle = CreateTriangle,
      .solveTriangle = SolveTriangle,
      .destroyTriangle = DestroyMatrix,
      .permute = Permute,
      .applyBlocks = ApplyBlocks,
      .gram = Gram,
      .combine = Combine,
      .mix = Mix,
      .dots = Dots,
      .random = Random,
      .gather = Gather,
      .toColumns = ToColumns,
      .fromColumns = FromColumns,
      .stream = Stream,
      .peak = Peak,
  };
  return &table;
}
