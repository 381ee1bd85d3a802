/* The passes around the triangles of a factor. */
#include "backend.h"
#include "kernels/entries.h"

enum { ROWS_AHEAD = 12 };

typedef struct {
  int32_t rows;
  const BJDPermutation *p;
  const BJDBlockDiagonal *d;
  BJDPanel x, y;
} Pass;

static double *Row(BJDPanel x, ptrdiff_t row)
{
  return (double *)x.data + row * x.stride;
}

static int Run(BJDCpu *cpu, void (*task)(void *, BJDPart), Pass pass)
{
  BJDCpuRun(BJDCpuParts(cpu, 2.0 * sizeof(double) * pass.rows * pass.x.width), task, &pass);
  return 0;
}

static void PermutePart(void *context, BJDPart part)
{
  const Pass *pass = context;
  const BJDPermutation p = *pass->p;
  const BJDPanel x = pass->x, y = pass->y;
  const BJDRange rows = BJDCpuShare(pass->rows, part);
  const int width = x.width < y.width ? x.width : y.width;

  for (ptrdiff_t i = rows.begin; i < rows.end; i++) {
    const double scale = p.scales[p.scalesSource ? p.list[i] : i];
    const double second = p.conjugates ? -scale : scale;
    const double *restrict from = Row(x, p.list[i]);
    const double *ahead = Row(x, p.list[i + ROWS_AHEAD < rows.end ? i + ROWS_AHEAD : i]);
    double *restrict to = Row(y, i);
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + width - 1);
    int j = 0;
    for (; j + 1 < width; j += 2) to[j] = scale * from[j], to[j + 1] = second * from[j + 1];
    for (; j < y.width; j += 2) {
      to[j] = j < width ? scale * from[j] : 0;
      if (j + 1 < y.width) to[j + 1] = 0;
    }
  }
}

int BJDCpuPermute(BJDBackend *backend, int32_t rows, const BJDPermutation *p, BJDPanel x,
                  BJDPanel y)
{
  return Run(backend, PermutePart, (Pass){.rows = rows, .p = p, .x = x, .y = y});
}

static void BlocksPart(void *context, BJDPart part)
{
  const Pass *pass = context;
  const BJDBlockDiagonal d = *pass->d;
  const BJDRange rows = BJDCpuShare(pass->rows, part);

  for (ptrdiff_t i = rows.begin; i < rows.end; i++)
    BJDApplyBlock(d, i, Row(pass->x, i), Row(pass->x, i + 1), pass->x.width);
}

int BJDCpuApplyBlocks(BJDBackend *backend, int32_t rows, const BJDBlockDiagonal *d, BJDPanel x)
{
  return Run(backend, BlocksPart, (Pass){.rows = rows, .d = d, .x = x});
}
