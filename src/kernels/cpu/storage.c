/* Chooses and builds the storage of a sparse matrix. */
#include "matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_CHUNK = 1024,
  PIECE = 256,      /* entries in a piece of a long row; no shorter row counts as long */
  LONG_FACTOR = 16, /* nor does one within this multiple of the mean */
  /* Beyond this a copy in double costs more memory than its few products are worth. */
  MOST_DOUBLES_COPIED = 1 << 22,
  CACHED_ENTRIES = 1 << 17
};

/* Sorting scatters the accesses to memory, so it starts only where it saves much. Each window is
   taken if its padding is within the bound, and if none is, CSR is the faster. */
static const struct {
  int window;
  double padding;
} candidates[] = {{1, 0.1}, {32, 0.15}, {256, 0.3}, {4096, 0.3}};

typedef struct {
  BJDCpu *cpu;
  const BJDCsr *csr;
  BJDCpuForm *form;
  bool single;
  double s;
  int32_t longest;
  int chunk, window, parts;
  int32_t *offsets, *indices, *rows;
  void *values;
  int32_t *spare; /* as long as rows, for sorting */
} Builder;

static void *Own(Builder *b, size_t count, size_t size)
{
  return b->form->owned[b->form->ownedCount++] = BJDCpuAllocate(b->cpu, count * size);
}

static void Clear(BJDCpuForm *form)
{
  while (form->ownedCount) BJDCpuFree(form->owned[--form->ownedCount]);
  BJDCpuFreeDiagonals(form);
  *form = (BJDCpuForm){0};
}

static size_t ValueSize(const Builder *b)
{
  return BJDCpuRealSize(b->single) * (1 + b->csr->isComplex);
}

static int32_t Length(const BJDCsr *csr, ptrdiff_t row)
{
  return csr->offsets[row + 1] - csr->offsets[row];
}

static int32_t BodyLength(const Builder *b, ptrdiff_t row)
{
  return row < 0 || Length(b->csr, row) > b->longest ? 0 : Length(b->csr, row);
}

/* Converts `count` values of the CSR arrays, and places them `step` entries apart. */
static inline void Convert(const Builder *b, size_t from, size_t count, size_t to, size_t step)
{
  const size_t reals = 1 + b->csr->isComplex;
  const double s = b->s;
  for (size_t part = 0; part < reals; part++) {
    const double *source = b->csr->values + from * reals + part;
    if (b->single)
      for (size_t e = 0; e < count; e++)
        ((float *)b->values)[(to + e * step) * reals + part] = (float)(s * source[e * reals]);
    else
      for (size_t e = 0; e < count; e++)
        ((double *)b->values)[(to + e * step) * reals + part] = s * source[e * reals];
  }
}

/* By falling length, and else in order: a radix sort on the bytes in which the lengths differ. */
static void SortWindow(const Builder *b, ptrdiff_t begin, ptrdiff_t end)
{
  int32_t most = 0, least = INT32_MAX;
  for (ptrdiff_t i = begin; i < end; i++) {
    const int32_t length = BodyLength(b, i);
    b->rows[i] = (int32_t)i;
    most = length > most ? length : most;
    least = length < least ? length : least;
  }
  for (int shift = 0; shift < 32 && (most - least) >> shift; shift += 8) {
    const int digits = (most - least) >> shift < 256 ? ((most - least) >> shift) + 1 : 256;
    int32_t starts[257];
    memset(starts, 0, (digits + 1) * sizeof *starts);
    memcpy(b->spare + begin, b->rows + begin, (end - begin) * sizeof *b->rows);
    for (ptrdiff_t i = begin; i < end; i++)
      starts[((most - BodyLength(b, b->spare[i])) >> shift & 255) + 1]++;
    for (int digit = 1; digit < digits; digit++) starts[digit] += starts[digit - 1];
    for (ptrdiff_t i = begin; i < end; i++)
      b->rows[begin + starts[(most - BodyLength(b, b->spare[i])) >> shift & 255]++] = b->spare[i];
  }
}

static void SortPart(void *context, BJDPart part)
{
  const Builder *b = context;
  const ptrdiff_t rows = b->csr->rows, windows = (rows + b->window - 1) / b->window;
  const ptrdiff_t end = windows * (part.index + 1) / part.count;
  for (ptrdiff_t w = windows * part.index / part.count; w < end; w++)
    SortWindow(b, w * b->window, w + 1 < windows ? (w + 1) * b->window : rows);
}

/* Orders the rows and sizes the chunks. *stored may exceed what the offsets can hold. */
static int PlanSell(Builder *b, int64_t *stored)
{
  const size_t slots = BJDCpuRoundUp(b->csr->rows, b->chunk), chunks = slots / b->chunk;

  if (!(b->rows = Own(b, slots, sizeof *b->rows))) return 1;
  if (!(b->offsets = Own(b, slots / BJD_SELL_GROUP + 1, sizeof *b->offsets))) return 1;
  if (!(b->spare = BJDCpuAllocate(b->cpu, slots * sizeof *b->spare))) return 1;
  BJDCpuRun(b->parts, SortPart, b);
  BJDCpuFree(b->spare);
  for (size_t slot = b->csr->rows; slot < slots; slot++) b->rows[slot] = -1;

  *stored = b->offsets[0] = 0;
  for (size_t c = 0, group = 0; c < chunks; c++) {
    int32_t most = 0;
    for (int r = 0; r < b->chunk; r++) {
      const int32_t length = BodyLength(b, b->rows[c * b->chunk + r]);
      most = length > most ? length : most;
    }
    for (int r = 0; r < b->chunk; r += BJD_SELL_GROUP) {
      *stored += (int64_t)most * BJD_SELL_GROUP;
      b->offsets[++group] = (int32_t)(*stored & INT32_MAX);
    }
  }
  return 0;
}

static void FillSellPart(void *context, BJDPart part)
{
  const Builder *b = context;
  const BJDCsr *csr = b->csr;
  const BJDRange chunks = BJDCpuShareChunks(&b->form->body, part);

  for (ptrdiff_t c = chunks.begin; c < chunks.end; c++)
    for (int r = 0; r < BJD_SELL_GROUP; r++) {
      int32_t *row = &b->rows[c * BJD_SELL_GROUP + r];
      const size_t length = BodyLength(b, *row), from = length ? csr->offsets[*row] : 0;
      size_t to = (size_t)b->offsets[c] + r;
      Convert(b, from, length, to, BJD_SELL_GROUP);
      for (size_t e = 0; e < length; e++, to += BJD_SELL_GROUP)
        b->indices[to] = BJD_SELL_INDEX_UNIT * csr->indices[from + e];
      /* Padding names a row of x that is in cache already. */
      for (; to < (size_t)b->offsets[c + 1]; to += BJD_SELL_GROUP) {
        b->indices[to] = BJD_SELL_INDEX_UNIT * csr->indices[from];
        memset((char *)b->values + to * ValueSize(b), 0, ValueSize(b));
      }
      if (csr->targets && *row >= 0) *row = csr->targets[*row];
    }
}

static int BuildSell(Builder *b, int32_t stored)
{
  BJDLayout *a = &b->form->body;

  if (!(b->indices = Own(b, (size_t)stored + BJD_LOOK_AHEAD, sizeof *b->indices))) return 1;
  if (!(b->values = Own(b, stored, ValueSize(b)))) return 1;
  memset(b->indices + stored, 0, BJD_LOOK_AHEAD * sizeof *b->indices);
  *a = (BJDLayout){.chunk = BJD_SELL_GROUP,
                   .chunks = (int32_t)(BJDCpuRoundUp(b->csr->rows, b->chunk) / BJD_SELL_GROUP),
                   .offsets = b->offsets,
                   .indices = b->indices,
                   .values = b->values,
                   .rows = b->rows,
                   .readable = stored + BJD_LOOK_AHEAD};
  BJDCpuRun(b->parts, FillSellPart, b);
  return 0;
}

static void FillCsrPart(void *context, BJDPart part)
{
  const Builder *b = context;
  const BJDRange entries = BJDCpuShare(b->csr->nonzeros, part);
  Convert(b, entries.begin, entries.end - entries.begin, entries.begin, 1);
}

static int BuildCsr(Builder *b)
{
  const BJDCsr *csr = b->csr;

  b->form->body = (BJDLayout){.chunk = 1,
                              .chunks = csr->rows,
                              .offsets = csr->offsets,
                              .indices = csr->indices,
                              .values = csr->values,
                              .rows = csr->targets,
                              .longest = b->longest,
                              .readable = (int32_t)csr->nonzeros};
  /* The borrowed values serve, unless unscaled sums could leave the range of doubles. */
  if (!b->single && !b->form->segments && b->s > 0x1p-256 && b->s < 0x1p256) {
    b->form->factor = b->s;
    b->s = 1;
    return 0;
  }
  if (!(b->form->body.values = b->values = Own(b, csr->nonzeros, ValueSize(b)))) return 1;
  BJDCpuRun(b->parts, FillCsrPart, b);
  return 0;
}

static int BuildPieces(Builder *b)
{
  const BJDCsr *csr = b->csr;
  int32_t pieces = 0, entries = 0, *rowOfPiece;

  for (int32_t i = 0; i < csr->rows; i++)
    if (Length(csr, i) > b->longest) {
      pieces += (Length(csr, i) - 1) / PIECE + 1;
      entries += Length(csr, i);
    }
  if (!pieces) return 0;
  if (!(rowOfPiece = Own(b, pieces, sizeof *rowOfPiece))) return 1;
  if (!(b->offsets = Own(b, (size_t)pieces + 1, sizeof *b->offsets))) return 1;
  if (!(b->indices = Own(b, entries, sizeof *b->indices))) return 1;
  if (!(b->values = Own(b, entries, ValueSize(b)))) return 1;
  b->form->rowOfPiece = rowOfPiece;
  b->form->pieces = (BJDLayout){.chunk = 1,
                                .chunks = pieces,
                                .offsets = b->offsets,
                                .indices = b->indices,
                                .values = b->values,
                                .longest = PIECE,
                                .readable = entries,
                                .rowsBefore = csr->rowsBefore,
                                .isComplex = csr->isComplex};
  for (int32_t i = 0, piece = 0, to = 0; i < csr->rows; i++) {
    const int32_t length = Length(csr, i);
    if (length <= b->longest) continue;
    memcpy(b->indices + to, csr->indices + csr->offsets[i], length * sizeof *b->indices);
    Convert(b, csr->offsets[i], length, to, 1);
    for (int64_t e = 0; e < length; e += PIECE, piece++) {
      b->offsets[piece] = to + (int32_t)e;
      rowOfPiece[piece] = csr->targets ? csr->targets[i] : i;
    }
    to += length;
  }
  b->offsets[pieces] = entries;
  return 0;
}

/* Sets *sell if a plan for it was accepted. */
static int Choose(Builder *b, BJDStorage asked, bool *sell, int64_t *stored)
{
  const int last = sizeof candidates / sizeof *candidates - 1;
  const bool forced = asked.format == BJD_STORAGE_SELL;

  if (b->form->segments || b->csr->columns > INT32_MAX / BJD_SELL_INDEX_UNIT) return 0;
  for (int c = asked.window > 0 ? last : 0; c <= last && !*sell; c++) {
    b->window = asked.window > 0 ? asked.window : candidates[c].window;
    if (PlanSell(b, stored)) return 1;
    *sell = *stored <= INT32_MAX - BJD_LOOK_AHEAD &&
            ((forced && c == last) ||
             (double)*stored <= (1 + candidates[c].padding) * (double)b->csr->nonzeros);
    if (!*sell) Clear(b->form);
  }
  return 0;
}

static int Build(Builder *b, BJDStorage asked)
{
  const bool copies = asked.format ? asked.format != BJD_STORAGE_CSR
                                   : b->single || b->csr->nonzeros <= MOST_DOUBLES_COPIED;
  bool sell = false;
  int64_t stored = 0;

  if ((asked.format == BJD_STORAGE_DIAGONALS || asked.narrow ||
       (copies && !asked.format && !asked.chunk && !asked.window)) &&
      BJDCpuTakeDiagonals(b->cpu, b->csr, b->single, b->s, asked, b->form))
    return 1;
  if (b->form->segments) b->csr = &b->form->rest;
  if (copies && Choose(b, asked, &sell, &stored)) return 1;
  b->form->factor = 1;
  if (sell ? BuildSell(b, (int32_t)stored) : BuildCsr(b)) return 1;
  b->form->body.rowsBefore = b->csr->rowsBefore;
  b->form->body.isComplex = b->csr->isComplex;
  b->form->body.large = b->csr->nonzeros > CACHED_ENTRIES;
  return BuildPieces(b);
}

static BJDStorage SummarizeRows(const Builder *b)
{
  const BJDLayout *body = &b->form->body, *pieces = &b->form->pieces;
  const bool sell = body->chunk > 1;
  const size_t nonzeros = b->csr->nonzeros, slots = (size_t)body->chunks * body->chunk;
  const size_t stored = !sell ? nonzeros : (size_t)body->offsets[body->chunks] + pieces->readable;
  const size_t words =
      stored + body->chunks + (body->rows ? slots : 0) + 2 * (size_t)pieces->chunks;

  return (BJDStorage){.format = sell ? BJD_STORAGE_SELL : BJD_STORAGE_CSR,
                      .chunk = sell ? b->chunk : 1,
                      .window = sell ? b->window : 1,
                      .padding = nonzeros ? (double)(stored - nonzeros) / (double)nonzeros : 0,
                      .bytes = stored * ValueSize(b) + words * sizeof(int32_t)};
}

static BJDStorage Summarize(const Builder *b, double nonzeros)
{
  const BJDCpuForm *form = b->form;
  BJDStorage storage = SummarizeRows(b);
  double stored = (double)form->rest.nonzeros;

  if (!form->segments) return storage;
  for (const BJDDiagonals *a = form->segments; a < form->segments + form->segmentCount; a++) {
    const size_t count = a->chunks[a->count].begin;
    stored += (double)count * BJDCpuPieceRows(b->single);
    storage.bytes += a->count * sizeof *a->chunks + count * sizeof *a->diagonals +
                     a->patternReals * BJDCpuRealSize(b->single);
  }
  return (BJDStorage){.format = BJD_STORAGE_DIAGONALS,
                      .chunk = BJDCpuPieceRows(b->single),
                      .window = 1,
                      .padding = nonzeros > 0 ? stored / nonzeros - 1 : 0,
                      .bytes = storage.bytes};
}

int BJDCpuPrepareMatrix(BJDBackend *backend, BJDSparse *matrix, bool single, double s,
                        BJDStorage *storage)
{
  BJDCpuMatrix *a = matrix;
  const double mean = (double)a->csr.nonzeros / fmax(a->csr.rows, 1);
  Builder b = {
      .cpu = backend,
      .csr = &a->csr,
      .form = &a->forms[single],
      .single = single,
      .s = s,
      .longest = (int32_t)fmin(fmax(PIECE, LONG_FACTOR * mean), INT32_MAX),
      .chunk = (int)BJDCpuRoundUp((size_t)fmin(fmax(storage->chunk, 1), MAX_CHUNK), BJD_SELL_GROUP),
      .parts = BJDCpuParts(backend, 32.0 * (double)a->csr.nonzeros)};

  Clear(b.form);
  if (Build(&b, *storage)) {
    Clear(b.form);
    return 1;
  }
  *storage = Summarize(&b, (double)a->csr.nonzeros);
  return 0;
}

int BJDCpuCreateMatrix(BJDBackend *backend, const BJDCsr *csr, BJDSparse **matrix)
{
  BJDCpuMatrix *a = BJDCpuAllocate(backend, sizeof *a);
  *matrix = a;
  if (a) *a = (BJDCpuMatrix){.csr = *csr};
  return !a;
}

int BJDCpuDestroyMatrix(BJDBackend *backend, BJDSparse *matrix)
{
  BJDCpuMatrix *a = matrix;
  (void)backend;
  if (!a) return 0;
  Clear(&a->forms[false]);
  Clear(&a->forms[true]);
  BJDCpuFree(a);
  return 0;
}
