/* Shares out the kernels that fill or move data. */
#include "backend.h"

#include <string.h>

typedef struct {
  const BJDLoops *loops;
  ptrdiff_t count; /* of rows, or of bytes */
  BJDPanel x, y;
  const BJDRandomKey *key;
  const int32_t *list;
  const void *from;
  void *to;
  int parts;
} Move;

static int Run(BJDCpu *cpu, void (*task)(void *, BJDPart), Move move)
{
  move.loops = cpu->loops[move.y.single];
  BJDCpuRun(BJDCpuParts(cpu, 2.0 * sizeof(double) * move.count * move.y.width), task, &move);
  return 0;
}

static void RandomPart(void *context, BJDPart part)
{
  const Move *move = context;
  move->loops->random(move->key, move->y, BJDCpuShare(move->count, part));
}

int BJDCpuRandom(BJDBackend *backend, int32_t rows, const BJDRandomKey *key, BJDPanel y)
{
  return Run(backend, RandomPart, (Move){.count = rows, .y = y, .key = key});
}

static void GatherPart(void *context, BJDPart part)
{
  const Move *move = context;
  move->loops->gather(move->list, move->x, move->y, BJDCpuShare(move->count, part));
}

int BJDCpuGather(BJDBackend *backend, int32_t rows, const int32_t *list, BJDPanel x, BJDPanel y)
{
  return Run(backend, GatherPart, (Move){.count = rows, .x = x, .y = y, .list = list});
}

static void TransposePart(void *context, BJDPart part)
{
  const Move *move = context;
  double *columns = move->to ? move->to : (double *)move->from;
  move->loops->transpose(move->y, columns, (int32_t)move->count, move->parts, move->to != NULL,
                         BJDCpuShare(move->count, part));
}

int BJDCpuToColumns(BJDBackend *backend, int32_t rows, int parts, BJDPanel x, double *columns)
{
  return Run(backend, TransposePart, (Move){.count = rows, .y = x, .to = columns, .parts = parts});
}

int BJDCpuFromColumns(BJDBackend *backend, int32_t rows, int parts, const double *columns,
                      BJDPanel y)
{
  return Run(backend, TransposePart,
             (Move){.count = rows, .y = y, .from = columns, .parts = parts});
}

static void CopyPart(void *context, BJDPart part)
{
  const Move *move = context;
  const BJDRange bytes = BJDCpuShare(move->count, part);
  memcpy((char *)move->to + bytes.begin, (const char *)move->from + bytes.begin,
         bytes.end - bytes.begin);
}

int BJDCpuCopy(BJDBackend *backend, BJDCopyDirection direction, size_t bytes, const void *from,
               void *to)
{
  Move move = {.count = (ptrdiff_t)bytes, .from = from, .to = to};
  (void)direction;
  if (bytes) BJDCpuRun(BJDCpuParts(backend, (double)bytes), CopyPart, &move);
  return 0;
}
