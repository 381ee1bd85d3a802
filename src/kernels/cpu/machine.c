/* Runs the loops that measure the machine on all threads. */
#include "backend.h"

typedef struct {
  const BJDLoops *loops;
  BJDStreamKind kind;
  size_t count;
  double *a;
  const double *b, *c;
  double *results; /* of each part */
} Measurement;

static void StreamPart(void *context, BJDPart part)
{
  enum { UNIT = 64 }; /* so that shares are multiples of 1024, as the whole is */
  const Measurement *m = context;
  const BJDRange units = BJDCpuShare((ptrdiff_t)m->count / UNIT, part);
  m->results[part.index] =
      m->loops->stream(m->kind, m->a, m->b, m->c, (BJDRange){units.begin * UNIT, units.end * UNIT});
}

static void PeakPart(void *context, BJDPart part)
{
  const Measurement *m = context;
  m->results[part.index] = m->loops->peak();
}

static int Run(BJDCpu *cpu, void (*task)(void *, BJDPart), Measurement m, double *total)
{
  m.results = BJDCpuScratch(cpu, cpu->threads * sizeof *m.results);
  if (!m.results) return 1;
  BJDCpuRun(cpu->threads, task, &m);
  for (int part = 1; part < cpu->threads; part++) m.results[0] += m.results[part];
  if (total) *total = m.results[0];
  return 0;
}

int BJDCpuStream(BJDBackend *backend, BJDStreamKind kind, size_t count, double *a, const double *b,
                 const double *c, double *sum)
{
  BJDCpu *cpu = backend;
  return Run(cpu, StreamPart, (Measurement){cpu->loops[false], kind, count, a, b, c, NULL},
             kind == BJD_STREAM_LOAD ? sum : NULL);
}

int BJDCpuPeak(BJDBackend *backend, bool single, double *flops)
{
  BJDCpu *cpu = backend;
  return Run(cpu, PeakPart, (Measurement){.loops = cpu->loops[single]}, flops);
}
