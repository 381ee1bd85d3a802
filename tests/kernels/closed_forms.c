/* Results that are known without another implementation. */
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 101 };

static int Expect(const Trial *trial, const char *what, double value, double exact, double within)
{
  if (fabs(value - exact) <= within) return 0;
  printf("FAIL %s: %s is %.17g, not %.17g\n", trial->kernels->name, what, value, exact);
  return 1;
}

static double Entry(Trial *trial, BJDPanel x, int i, int j)
{
  double value;
  Download(trial, (double *)x.data + i * x.stride + j, sizeof value, &value);
  return value;
}

/* The columns (1, i) for i = 0 to N - 1. */
static BJDPanel Powers(Trial *trial)
{
  double host[N][2];
  for (int i = 0; i < N; i++) host[i][0] = 1, host[i][1] = i;
  return (BJDPanel){Upload(trial, host, sizeof host), 2, 2, false};
}

static int CheckDense(Trial *trial)
{
  const BJDKernels *k = trial->kernels;
  const double sum = N * (N - 1) / 2, squares = (N - 1) * N * (2 * N - 1) / 6;
  const BJDPanel x = Powers(trial), y = Powers(trial);
  double result[4], partner[2];
  int failures = 0;

  /* y = (1 + 2 i, 3 + 4 i), in place */
  Check(trial, k->combine(trial->backend, N, 1, &y, (double[]){1, 2, 3, 4}, false, 1, &y));
  failures += Expect(trial, "combine", Entry(trial, y, 7, 1), 31, 0);
  Check(trial, k->gram(trial->backend, N, 1, &x, 1, &y, result));
  failures += Expect(trial, "gram(1, 0)", result[1], sum + 2 * squares, 0);
  failures += Expect(trial, "gram(0, 1)", result[2], 3 * N + 4 * sum, 0);
  Check(trial, k->dots(trial->backend, N, 1, &x, y, result, partner));
  failures += Expect(trial, "own dot", result[1], 3 * sum + 4 * squares, 0);
  failures += Expect(trial, "partner dot", partner[0], sum + 2 * squares, 0);

  /* y = (2 + 5 i, 3 i + 7) */
  const BJDTerm term = {x, (double[]){2, 3}, (double[]){5, 7}};
  Check(trial, k->mix(trial->backend, N, 1, &term, NULL, y, result));
  failures += Expect(trial, "mix", Entry(trial, y, 10, 1), 37, 0);
  failures += Expect(trial, "squares", result[0], 4 * N + 20 * sum + 25 * squares, 0);

  const int32_t *list = Upload(trial, (int32_t[]){9, 4}, 2 * sizeof *list);
  Check(trial, k->gather(trial->backend, 2, list, x, y));
  failures += Expect(trial, "gather", Entry(trial, y, 1, 1), 4, 0);

  const BJDPanel flat = {y.data, 1, 1, false};
  Check(trial, k->toColumns(trial->backend, N, 1, x, flat.data));
  failures += Expect(trial, "toColumns", Entry(trial, flat, N + 5, 0), 5, 0);
  Check(trial, k->fromColumns(trial->backend, N, 2, flat.data, x));
  failures += Expect(trial, "fromColumns", Entry(trial, x, N - 1, 1), N - 1, 0);
  return failures;
}

/* Uniform columns on (-1, 1) have mean square 1/3 and are uncorrelated; 5 standard deviations. */
static int CheckRandom(Trial *trial)
{
  const int32_t rows = 10000;
  const BJDPanel y = DrawBlock(trial, rows, 2, true).panel;
  double gram[4];

  Check(trial, trial->kernels->random(trial->backend, rows, &(BJDRandomKey){.seed = 1}, y));
  Check(trial, trial->kernels->gram(trial->backend, rows, 1, &y, 1, &y, gram));
  return Expect(trial, "mean square", gram[0] / rows, 1.0 / 3, 0.015) +
         Expect(trial, "correlation", gram[1] / rows, 0, 0.017);
}

/* The ring with a_jj = 2 and a_j,j+1 = conj(a_j+1,j) = hop has the eigenvectors exp(i t j), with
   the eigenvalues 2 + 2 Re(hop exp(i t)). */
static int CheckRing(Trial *trial, double hopRe, double hopIm)
{
  const BJDKernels *k = trial->kernels;
  const int parts = hopIm != 0 ? 2 : 1;
  const double t = 6 * acos(-1) / N, lambda = 2 + 2 * (hopRe * cos(t) - hopIm * sin(t));
  int32_t offsets[N + 1] = {0}, indices[3 * N];
  double values[6 * N], wave[N][2], squares[2];
  int count = 0, failures = 0;

  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      const int step = (j - i + N + 1) % N - 1;
      if (step > 1) continue;
      values[count * parts] = step ? hopRe : 2;
      if (parts == 2) values[2 * count + 1] = step * hopIm;
      indices[count++] = j;
    }
    offsets[i + 1] = count;
    wave[i][0] = cos(t * i), wave[i][1] = sin(t * i);
  }
  const BJDCsr csr = {N, N, count, offsets, indices, values, NULL, 0, parts == 2, false};
  const BJDPanel x = {Upload(trial, wave, sizeof wave), 2, 2, false}, y = Powers(trial);
  const double ones[] = {1, 1}, shifts[] = {-lambda / 4, -lambda / 4}, hop = hypot(hopRe, hopIm);
  BJDSparse *matrix;
  BJDSurvey survey;

  Check(trial, k->createMatrix(trial->backend, &csr, &matrix));
  Check(trial, k->survey(trial->backend, matrix, false, y.data, &survey));
  failures += Expect(trial, "lower bound", survey.lower, 2 - 2 * hop, 1e-14);
  failures += Expect(trial, "upper bound", survey.upper, 2 + 2 * hop, 1e-14);
  failures += Expect(trial, "asymmetry", (double)survey.asymmetry, 0, 0);

  const BJDProduct product = {.x = x, .y = y, .ofProduct = ones, .ofX = shifts};
  Check(trial, k->prepareMatrix(trial->backend, matrix, false, 0.25, &(BJDStorage){0}));
  Check(trial, k->product(trial->backend, matrix, &product));
  Check(trial, k->dots(trial->backend, N, 1, &y, y, squares, NULL));
  failures += Expect(trial, "eigenresidual", sqrt(squares[0] + squares[1]), 0, 1e-13);
  Check(trial, k->destroyMatrix(trial->backend, matrix));
  return failures;
}

/* Summed as floats throughout, these squares would be wrong in the third digit. */
static int CheckLongFloatSums(Trial *trial)
{
  const int32_t rows = 1 << 21;
  const float entry = 1.1f;
  const double exact = (double)entry * entry * rows, one = 1;
  float *host = HostArray(rows, sizeof *host);
  double gram, dot, square;

  for (int32_t i = 0; i < rows; i++) host[i] = entry;
  const BJDPanel x = {Upload(trial, host, rows * sizeof *host), 1, 1, true};
  free(host);
  Check(trial, trial->kernels->gram(trial->backend, rows, 1, &x, 1, &x, &gram));
  Check(trial, trial->kernels->dots(trial->backend, rows, 1, &x, x, &dot, NULL));
  Check(trial,
        trial->kernels->mix(trial->backend, rows, 1, &(BJDTerm){x, &one, NULL}, NULL, x, &square));
  return Expect(trial, "long gram", gram / exact, 1, 1e-5) +
         Expect(trial, "long dot", dot / exact, 1, 1e-5) +
         Expect(trial, "long square", square / exact, 1, 1e-5);
}

/* Blocks this large are written past the caches. A copy through both precisions loses nothing. */
static int CheckLargeCopies(Trial *trial)
{
  enum { ROWS = 150001, WIDTH = BJD_PANEL_WIDTH, COPIES = 5 };
  const BJDKernels *k = trial->kernels;
  double plus[WIDTH], minus[WIDTH], squares[WIDTH], total = 0;
  BJDPanel x[COPIES];

  for (int j = 0; j < WIDTH; j++) plus[j] = 1, minus[j] = -1;
  for (int c = 0; c < COPIES; c++) {
    const bool single = c == 2 || c == 3;
    x[c] =
        (BJDPanel){Allocate(trial, (size_t)ROWS * WIDTH * (single ? 4 : 8)), WIDTH, WIDTH, single};
    if (c == 0) Check(trial, k->random(trial->backend, ROWS, &(BJDRandomKey){.seed = 2}, x[0]));
    else
      Check(trial,
            k->mix(trial->backend, ROWS, 1, &(BJDTerm){x[c - 1], plus, NULL}, NULL, x[c], NULL));
  }
  const BJDTerm difference[] = {{x[0], plus, NULL}, {x[COPIES - 1], minus, NULL}};
  Check(trial, k->mix(trial->backend, ROWS, 2, difference, NULL, x[0], squares));
  for (int j = 0; j < WIDTH; j++) total += squares[j];
  return Expect(trial, "error of large copies", total, 0, 0);
}

/* Other programs may use the device meanwhile, so the figure itself is not known. */
static int CheckDeviceMemory(Trial *trial)
{
  const BJDKernels *k = trial->kernels;
  BJDDeviceMemory memory = {.address = -1};

  if (!k->onDevice)
    return Expect(trial, "device memory on the host", k->deviceMemory != NULL, 0, 0);
  Check(trial, k->deviceMemory(trial->backend, &memory));
  return Expect(trial, "device memory", memory.freeBytes > 0 && memory.address >= 0, 1, 0);
}

int CheckClosedForms(Trial *trial)
{
  int failures = CheckDense(trial);
  failures += CheckRandom(trial);
  failures += CheckRing(trial, -1, 0);
  failures += CheckRing(trial, 0.3, 0.4);
  failures += CheckLongFloatSums(trial);
  failures += CheckLargeCopies(trial);
  failures += CheckDeviceMemory(trial);
  EndTrial(trial);
  return failures;
}
