/* Loops that fill or move panels without arithmetic. */
#include "kernels/entries.h"
#include "vector.h"

/* The generator runs on a batch of rows, across which the compiler vectorizes it. */
static void Random(const BJDRandomKey *key, BJDPanel y, BJDRange rows)
{
  enum { BATCH = 32 };
  const uint32_t firstGroup = key->firstColumn / 4, skipped = key->firstColumn % 4;
  float entries[BJD_PANEL_WIDTH + 4][BATCH];
  int64_t numbers[BATCH] = {0};

  for (ptrdiff_t i = rows.begin; i < rows.end; i += BATCH) {
    const int count = (int)Min(BATCH, rows.end - i);
    for (int r = 0; r < count; r++)
      numbers[r] = key->rowNumbers ? key->rowNumbers[i + r] : key->firstRow + i + r;
    for (uint32_t g = 0; 4 * g < skipped + y.width; g++)
      for (int r = 0; r < BATCH; r++) {
        const philox4x32_ctr_t words =
            BJDRandomWords(key->seed, key->stream, numbers[r], firstGroup + g);
        UNROLL
        for (int w = 0; w < 4; w++) entries[4 * g + w][r] = BJDRandomFromWord(words.v[w]);
      }
    for (int j = 0; j < y.width; j++)
      for (int r = 0; r < count; r++)
        ((Real *)y.data)[(i + r) * y.stride + j] = entries[skipped + j][r];
  }
}

static void Gather(const int32_t *list, BJDPanel x, BJDPanel y, BJDRange rows)
{
  enum { AHEAD = 16 };
  for (ptrdiff_t i = rows.begin; i < rows.end; i++) {
    const Real *from = (const Real *)x.data + (ptrdiff_t)list[i] * x.stride;
    const Real *later =
        (const Real *)x.data + (ptrdiff_t)list[Min(i + AHEAD, rows.end - 1)] * x.stride;
    for (int j = 0; j < y.width; j += LANES) {
      Prefetch(later + j, 0);
      Store((Real *)y.data + i * y.stride + j, Load(from + j), y.width - j);
    }
  }
}

static void Transpose(BJDPanel x, double *columns, int32_t length, int parts, bool toColumns,
                      BJDRange rows)
{
  enum { BLOCK = 128 }; /* rows that stay in the first cache for all columns */
  for (ptrdiff_t begin = rows.begin; begin < rows.end; begin += BLOCK) {
    const ptrdiff_t end = Min(begin + BLOCK, rows.end);
    for (int j = 0; j < x.width; j++) {
      double *column = columns + (ptrdiff_t)(j / parts) * length * parts + j % parts;
      Real *panel = (Real *)x.data + j;
      if (toColumns)
        for (ptrdiff_t i = begin; i < end; i++) column[i * parts] = panel[i * x.stride];
      else
        for (ptrdiff_t i = begin; i < end; i++) panel[i * x.stride] = (Real)column[i * parts];
    }
  }
}
