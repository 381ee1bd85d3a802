#include "trial.h"

#include "kernels/entries.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void Check(const Trial *trial, int status)
{
  if (!status) return;
  printf("FAIL %s, seed %u:%s: %s\n", trial->kernels->name, trial->seed, trial->description,
         trial->kernels->error(trial->backend));
  exit(EXIT_FAILURE);
}

void *HostArray(size_t count, size_t size)
{
  void *array = calloc(count + 1, size);
  if (!array) abort();
  return array;
}

void Describe(Trial *trial, const char *format, ...)
{
  const size_t used = strlen(trial->description);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(trial->description + used, sizeof trial->description - used, format, arguments);
  va_end(arguments);
}

static uint32_t DrawWord(Trial *trial)
{
  return BJDRandomWords(trial->seed, 0, trial->draws++, 0).v[0];
}

int Draw(Trial *trial, int count)
{
  return (int)(DrawWord(trial) % count);
}

double DrawReal(Trial *trial)
{
  return (int32_t)DrawWord(trial) / 2147483659.0;
}

double *DrawReals(Trial *trial, size_t count, double *values)
{
  for (size_t i = 0; i < count; i++) values[i] = DrawReal(trial);
  return values;
}

int32_t DrawRows(Trial *trial)
{
  /* Every twentieth seed is large enough for threads to share it. */
  const int32_t rows = trial->seed % 20 == 0   ? 9000 + Draw(trial, 4000)
                       : trial->seed % 20 == 1 ? (int32_t)trial->seed / 20 % 3
                                               : 1 + Draw(trial, Draw(trial, 2) ? 40 : 600);
  Describe(trial, " %d rows", rows);
  return rows;
}

int DrawWidth(Trial *trial, bool even)
{
  const int width = Draw(trial, 2) ? 1 << Draw(trial, 5) : 1 + Draw(trial, BJD_PANEL_WIDTH);
  return even ? width + width % 2 : width;
}

static size_t Entries(Block block)
{
  /* One more row shows a write past the end. */
  return ((size_t)block.rows + 1) * block.panel.stride;
}

static size_t EntrySize(Block block)
{
  return block.panel.single ? sizeof(float) : sizeof(double);
}

static void Fill(Trial *trial, Block block, bool poison)
{
  void *host = HostArray(Entries(block), EntrySize(block));
  const int first = (int)(((char *)block.panel.data - (char *)block.array) / EntrySize(block));
  size_t at = 0;

  for (int32_t i = 0; i <= block.rows; i++)
    for (int j = -first; j < block.panel.stride - first; j++, at++) {
      const bool inside = i < block.rows && j >= 0 && j < block.panel.width;
      const double outside = at % 3 ? NAN : 1e20 * (double)(at + 1);
      const double value = !inside ? outside : poison ? NAN : DrawReal(trial);
      if (block.panel.single) ((float *)host)[at] = (float)value;
      else ((double *)host)[at] = value;
    }
  Check(trial, trial->kernels->copy(trial->backend, BJD_COPY_TO_BACKEND,
                                    Entries(block) * EntrySize(block), host, block.array));
  free(host);
}

void *Allocate(Trial *trial, size_t bytes)
{
  if (trial->arrayCount == TRIAL_MAX_ARRAYS) abort();
  void **memory = &trial->arrays[trial->arrayCount++];
  Check(trial, trial->kernels->allocate(trial->backend, bytes, false, memory));
  return *memory;
}

Block DrawBlock(Trial *trial, int32_t rows, int width, bool single)
{
  /* Two seeds in three give all blocks the layout of the solver, where the fast paths are. */
  const bool usual = trial->seed % 3 != 0;
  int stride = 1;

  while (stride < width) stride *= 2;
  if (!usual && Draw(trial, 3)) stride = Draw(trial, 2) ? 16 : width + Draw(trial, 8);
  const int first = usual || Draw(trial, 3) == 0 ? 0 : Draw(trial, stride - width + 1);
  Block block = {{NULL, stride, width, single}, NULL, rows};
  block.array = Allocate(trial, Entries(block) * EntrySize(block));
  block.panel.data = (char *)block.array + first * EntrySize(block);
  Fill(trial, block, false);
  Describe(trial, " %c[%d+%d/%d]", single ? 'f' : 'd', first, width, stride);
  return block;
}

void Poison(Trial *trial, Block block)
{
  Fill(trial, block, true);
}

void *Upload(Trial *trial, const void *host, size_t bytes)
{
  void *memory = Allocate(trial, bytes);
  Check(trial, trial->kernels->copy(trial->backend, BJD_COPY_TO_BACKEND, bytes, host, memory));
  return memory;
}

void Download(Trial *trial, const void *memory, size_t bytes, void *host)
{
  Check(trial, trial->kernels->copy(trial->backend, BJD_COPY_TO_HOST, bytes, memory, host));
}

void EndTrial(Trial *trial)
{
  Check(trial, trial->kernels->synchronize(trial->backend));
  while (trial->arrayCount)
    Check(trial,
          trial->kernels->release(trial->backend, false, trial->arrays[--trial->arrayCount]));
}

double Rounding(bool single, double size)
{
  return 8 * (single ? FLT_EPSILON : DBL_EPSILON) * size;
}

void Observe(Trial *trial, const char *what, size_t count, const double *values, double tolerance)
{
  if (trial->recorded + count > trial->capacity) {
    trial->capacity = 2 * (trial->recorded + count);
    trial->record = realloc(trial->record, trial->capacity * sizeof *trial->record);
    if (!trial->record) abort();
  }
  for (size_t i = 0; i < count; i++)
    trial->record[trial->recorded++] = (Observation){what, values[i], tolerance};
}

void ObserveMemory(Trial *trial, const char *what, size_t count, const double *memory,
                   double tolerance)
{
  double *host = HostArray(count, sizeof *host);
  Download(trial, memory, count * sizeof *host, host);
  Observe(trial, what, count, host, tolerance);
  free(host);
}

void ObserveBlock(Trial *trial, const char *what, Block block, double tolerance)
{
  void *host = HostArray(Entries(block), EntrySize(block));
  Download(trial, block.array, Entries(block) * EntrySize(block), host);
  for (size_t at = 0; at < Entries(block); at++) {
    const double value = block.panel.single ? ((float *)host)[at] : ((double *)host)[at];
    Observe(trial, what, 1, &value, tolerance);
  }
  free(host);
}
