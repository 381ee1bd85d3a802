/* mix() and dots(). Narrow panels without gaps are folded into full ones, whose vectors then hold
   several rows. */
#include "backend.h"

#include <string.h>

enum { MAX_SUMS = 2 * BJD_MAX_TERMS * BJD_PANEL_WIDTH, UNCACHED_ROWS = 1 << 17 };

typedef struct {
  void (*loop)(const BJDColumnJob *job, BJDRange rows, double *sums);
  const BJDColumnJob *job;
  int32_t rows;
  int sumCount;
  double (*sums)[MAX_SUMS]; /* of each part */
} Pass;

/* How many rows make one folded row. */
static int FoldedRows(const BJDColumnJob *job)
{
  const int width = job->y.width;
  if (job->weights || BJD_PANEL_WIDTH % width || (job->y.data && job->y.stride != width)) return 1;
  for (int t = 0; t < job->count; t++)
    if (job->x[t].stride != width) return 1;
  return BJD_PANEL_WIDTH / width;
}

static void PassPart(void *context, BJDPart part)
{
  const Pass *pass = context;
  const int fold = FoldedRows(pass->job), width = pass->job->y.width;
  BJDRange rows = BJDCpuShare(pass->rows, part);
  _Alignas(BJD_CACHE_LINE) double sums[MAX_SUMS];

  memset(sums, 0, pass->sumCount * sizeof *sums);
  if (fold > 1) {
    BJDColumnJob folded = *pass->job;
    folded.y.width = folded.y.stride = BJD_PANEL_WIDTH;
    for (int t = 0; t < folded.count; t++) folded.x[t].stride = BJD_PANEL_WIDTH;
    pass->loop(&folded, (BJDRange){rows.begin / fold, rows.end / fold}, sums);
    for (int first = 0; first < pass->sumCount; first += BJD_PANEL_WIDTH)
      for (int j = BJD_PANEL_WIDTH - 1; j >= width; j--) sums[first + j - width] += sums[first + j];
    rows.begin = rows.end / fold * fold;
  }
  if (rows.begin < rows.end) pass->loop(pass->job, rows, sums);
  memcpy(pass->sums[part.index], sums, pass->sumCount * sizeof *sums);
}

/* Leaves the sums of all parts in pass->sums[0]. */
static int Run(BJDCpu *cpu, Pass *pass)
{
  const BJDPanel y = pass->job->y;
  const int parts = BJDCpuParts(cpu, (double)pass->rows * (pass->job->count + 1) * y.width *
                                         BJDCpuRealSize(y.single));

  pass->sums = BJDCpuScratch(cpu, parts * sizeof *pass->sums);
  if (!pass->sums) return 1;
  BJDCpuRun(parts, PassPart, pass);
  for (int part = 1; part < parts; part++)
    for (int at = 0; at < pass->sumCount; at++) pass->sums[0][at] += pass->sums[part][at];
  return 0;
}

int BJDCpuMix(BJDBackend *backend, int32_t rows, int count, const BJDTerm *terms,
              const double *weights, BJDPanel y, double *squares)
{
  BJDCpu *cpu = backend;
  BJDColumnJob job = {.count = count,
                      .y = y,
                      .weights = weights,
                      .summed = squares != NULL,
                      .terms = terms,
                      .period = y.width};
  bool single = y.single;

  job.bypass = y.data && y.width == BJD_PANEL_WIDTH && y.stride == y.width &&
               (uintptr_t)y.data % BJD_CACHE_LINE == 0 && rows >= UNCACHED_ROWS;
  for (int t = 0; t < count; t++) {
    job.bypass = job.bypass && terms[t].x.data != y.data;
    job.x[t] = terms[t].x;
    job.hasPartner[t] = terms[t].partner != NULL;
    single = single && terms[t].x.single;
  }
  Pass pass = {cpu->loops[single]->mix, &job, rows, BJD_PANEL_WIDTH, NULL};
  if (Run(cpu, &pass)) return 1;
  if (squares) memcpy(squares, pass.sums[0], y.width * sizeof *squares);
  return 0;
}

int BJDCpuDots(BJDBackend *backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y,
               double *own, double *partner)
{
  BJDCpu *cpu = backend;
  BJDColumnJob job = {.count = count, .y = y};

  for (int t = 0; t < count; t++) {
    job.x[t] = x[t];
    job.hasPartner[t] = partner != NULL;
  }
  Pass pass = {cpu->loops[y.single]->dots, &job, rows, 2 * count * BJD_PANEL_WIDTH, NULL};
  if (Run(cpu, &pass)) return 1;
  for (int t = 0; t < count; t++) {
    const double *sums = pass.sums[0] + 2 * t * BJD_PANEL_WIDTH;
    memcpy(own + t * y.width, sums, y.width * sizeof *own);
    if (partner) memcpy(partner + t * y.width, sums + BJD_PANEL_WIDTH, y.width * sizeof *own);
  }
  return 0;
}
