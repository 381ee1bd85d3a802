/* Stores a matrix by pieces of diagonals: for each chunk of rows, the diagonals that have an entry
   there, with zeros for the others. Equal pieces share their memory, so that a stencil or a lattice
   Hamiltonian stays in the cache. */
#include "matrix.h"

#include <math.h>
#include <string.h>

enum {
  MOST_DIAGONALS = 256, /* of a chunk, and so the longest sum in floats */
  MOST_REALS = 2 * BJD_CACHE_LINE / sizeof(float) * MOST_DIAGONALS,
  SLOTS = 4 * MOST_DIAGONALS,
  REMEMBERED_BITS = 14, /* of the number of patterns that a later piece may share */
  SAMPLES = 32
};

/* trial: the least share of entries in the pieces, for a whole panel and for one column to be
   faster than by SELL; and in those of a single chunk. */
static const double leastFill[] = {0.8, 0.3}, leastChunkFill = 0.2;

/* The pieces of one chunk. */
typedef struct {
  int count;
  int32_t columns[MOST_DIAGONALS];
  uint16_t slots[SLOTS]; /* 1 + the piece whose column has this hash, or 0 */
  uint16_t slotOf[MOST_DIAGONALS];
  union {
    float floats[MOST_REALS];
    double doubles[MOST_REALS / 2];
    uint64_t words[MOST_REALS / 2];
  } patterns;
} Pieces;

typedef struct {
  BJDCpu *cpu;
  const BJDCsr *csr;
  bool single, forced;
  int rows; /* of a chunk */
  double s, fill;
  BJDDiagonals *segments;
  bool *taken;
  _Atomic bool failed;
} Job;

static size_t PatternReals(const Job *job)
{
  return (size_t)job->rows * (1 + job->csr->isComplex);
}

static size_t PatternWords(const Job *job)
{
  return PatternReals(job) * BJDCpuRealSize(job->single) / sizeof(uint64_t);
}

/* Returns whether the chunk suits the format. All rows of x that a piece meets must exist. */
static inline bool Collect(const Job *job, bool single, int reals, ptrdiff_t chunk, Pieces *p)
{
  const int rows = BJDCpuPieceRows(single);
  const BJDCsr csr = *job->csr;
  const int32_t *offsets = csr.offsets + chunk * rows;
  const size_t bytes = (size_t)rows * reals * BJDCpuRealSize(single);
  const double s = job->s, entries = offsets[rows] - offsets[0];
  const int most =
      (int)fmin(job->forced ? entries : entries / rows / leastChunkFill, MOST_DIAGONALS);

  while (p->count) p->slots[p->slotOf[--p->count]] = 0;
  for (int r = 0; r < rows; r++)
    for (size_t k = offsets[r], end = offsets[r + 1]; k < end; k++) {
      const int32_t column = csr.indices[k] - r;
      uint32_t slot = (uint32_t)column * 0x9e3779b1u / (UINT32_MAX / SLOTS + 1);
      while (p->slots[slot] && p->columns[p->slots[slot] - 1] != column) slot = (slot + 1) % SLOTS;
      if (!p->slots[slot]) {
        if (p->count == most || column < 0 || column > csr.columns - rows) return false;
        memset((char *)&p->patterns + p->count * bytes, 0, bytes);
        p->columns[p->count] = column;
        p->slotOf[p->count] = (uint16_t)slot;
        p->slots[slot] = (uint16_t)++p->count;
      }
      const size_t to = (size_t)((p->slots[slot] - 1) * rows + r) * reals;
      for (int part = 0; part < reals; part++)
        if (single) p->patterns.floats[to + part] += (float)(s * csr.values[k * reals + part]);
        else p->patterns.doubles[to + part] += s * csr.values[k * reals + part];
    }
  return true;
}

static bool CollectAny(const Job *job, ptrdiff_t chunk, Pieces *p)
{
  if (job->csr->isComplex)
    return job->single ? Collect(job, true, 2, chunk, p) : Collect(job, false, 2, chunk, p);
  return job->single ? Collect(job, true, 1, chunk, p) : Collect(job, false, 1, chunk, p);
}

/* A growing array, in memory of the back end. */
typedef struct {
  void *data;
  size_t count, room, size;
} List;

static bool Reserve(BJDCpu *cpu, List *list, size_t more)
{
  if (list->data && list->count + more <= list->room) return true;
  list->room = 2 * list->count + more;
  void *data = list->room <= INT32_MAX ? BJDCpuAllocate(cpu, list->room * list->size) : NULL;
  if (!data) return false;
  if (list->data) memcpy(data, list->data, list->count * list->size);
  BJDCpuFree(list->data);
  list->data = data;
  return true;
}

/* The place of an equal pattern that is still remembered, or else of a new copy. */
static uint32_t Share(const Job *job, const uint64_t *pattern, uint32_t *remembered, List *patterns)
{
  const size_t words = PatternWords(job), bytes = words * sizeof *pattern;
  uint64_t hash = 0;

  for (size_t w = 0; w < words; w++)
    hash += (pattern[w] ^ pattern[w] >> 31) * (0x9e3779b97f4a7c15u * (2 * w * w + 1));
  uint32_t *place = &remembered[hash >> (64 - REMEMBERED_BITS)];
  char *data = patterns->data;
  if (*place < patterns->count && !memcmp(data + *place * patterns->size, pattern, bytes))
    return *place;
  memcpy(data + patterns->count * patterns->size, pattern, bytes);
  *place = (uint32_t)patterns->count;
  patterns->count += PatternReals(job);
  return *place;
}

static void BuildSegment(void *context, BJDPart part)
{
  Job *job = context;
  BJDCpu cpu = *job->cpu; /* whose count of allocations no two threads may share */
  const BJDCsr *csr = job->csr;
  const BJDRange rows = BJDCpuShareChunks(
      &(BJDLayout){.chunk = 1, .chunks = csr->rows, .offsets = csr->offsets}, part);
  const ptrdiff_t begin = rows.begin / job->rows, end = rows.end / job->rows;
  const double entries = csr->offsets[rows.end] - csr->offsets[rows.begin];
  List diagonals = {.size = sizeof(BJDDiagonal)}, patterns = {.size = BJDCpuRealSize(job->single)};
  BJDDiagonalChunk *chunks = BJDCpuAllocate(&cpu, (end - begin + 1) * sizeof *chunks);
  uint32_t *remembered = BJDCpuAllocate(&cpu, sizeof *remembered << REMEMBERED_BITS);
  Pieces *p = BJDCpuAllocate(&cpu, sizeof *p);
  int32_t count = 0;
  bool fits = chunks && remembered && p &&
              Reserve(&cpu, &diagonals, (size_t)(1.2 * entries / job->fill / job->rows)) &&
              Reserve(&cpu, &patterns, (size_t)(end - begin) * PatternReals(job) * 5 / 4);

  if (fits) memset(remembered, 0, sizeof *remembered << REMEMBERED_BITS);
  if (fits) memset(p, 0, offsetof(Pieces, patterns));
  for (ptrdiff_t c = begin; c < end && fits; c++) {
    if (!(job->taken[c] = CollectAny(job, c, p))) continue;
    fits = Reserve(&cpu, &diagonals, p->count) &&
           Reserve(&cpu, &patterns, p->count * PatternReals(job));
    chunks[count++] = (BJDDiagonalChunk){(int32_t)c * job->rows, (int32_t)diagonals.count};
    for (int d = 0; d < p->count && fits; d++)
      ((BJDDiagonal *)diagonals.data)[diagonals.count++] =
          (BJDDiagonal){p->columns[d], Share(job, p->patterns.words + d * PatternWords(job),
                                             remembered, &patterns)};
  }
  if (fits && Reserve(&cpu, &diagonals, BJD_LOOK_AHEAD)) {
    memset((BJDDiagonal *)diagonals.data + diagonals.count, 0, BJD_LOOK_AHEAD * diagonals.size);
    chunks[count].begin = (int32_t)diagonals.count;
  } else {
    job->failed = true;
  }
  job->segments[part.index] =
      (BJDDiagonals){count,          chunks,          diagonals.data, patterns.data,
                     patterns.count, csr->rowsBefore, csr->isComplex};
  BJDCpuFree(remembered);
  BJDCpuFree(p);
}

/* The share of entries in the pieces of some chunks. One that does not suit counts as the worst
   that does. */
static int SampleFill(Job *job)
{
  const ptrdiff_t chunks = job->csr->rows / job->rows;
  Pieces *p = BJDCpuScratch(job->cpu, sizeof *p);
  double entries = 0, stored = 0;

  if (!p) return 1;
  memset(p, 0, offsetof(Pieces, patterns));
  for (int k = 1; k <= SAMPLES; k++) {
    const ptrdiff_t c = (ptrdiff_t)(fmod(k * (sqrt(5) - 1) / 2, 1) * (double)chunks);
    const double own = job->csr->offsets[(c + 1) * job->rows] - job->csr->offsets[c * job->rows];
    entries += own;
    stored += CollectAny(job, c, p) ? job->rows * p->count : own / leastChunkFill;
  }
  job->fill = entries > 0 ? entries / stored : leastChunkFill;
  return 0;
}

/* The rows of the chunks that were not taken. */
static int CopyRest(const Job *job, BJDCpuForm *form)
{
  const BJDCsr *csr = job->csr;
  const size_t reals = 1 + csr->isComplex;
  BJDCsr *rest = &form->rest;

  *rest = *csr;
  rest->nonzeros = rest->rows = 0;
  for (int32_t i = 0; i < csr->rows; i++)
    if (!job->taken[i / job->rows])
      rest->rows++, rest->nonzeros += csr->offsets[i + 1] - csr->offsets[i];
  int32_t *offsets = BJDCpuAllocate(job->cpu, (rest->rows + 1) * sizeof *offsets);
  int32_t *targets = BJDCpuAllocate(job->cpu, rest->rows * sizeof *targets);
  int32_t *indices = BJDCpuAllocate(job->cpu, rest->nonzeros * sizeof *indices);
  double *values = BJDCpuAllocate(job->cpu, rest->nonzeros * reals * sizeof *values);
  rest->offsets = offsets, rest->targets = targets, rest->indices = indices, rest->values = values;
  if (!offsets || !targets || !indices || !values) return 1;
  *offsets = 0;
  for (int32_t i = 0; i < csr->rows; i++) {
    if (job->taken[i / job->rows]) continue;
    const int32_t from = csr->offsets[i], length = csr->offsets[i + 1] - from;
    for (int32_t e = 0; e < length; e++) *indices++ = csr->indices[from + e];
    for (size_t e = 0; e < length * reals; e++) *values++ = csr->values[from * reals + e];
    *targets++ = i;
    offsets[1] = offsets[0] + length;
    offsets++;
  }
  return 0;
}

int BJDCpuTakeDiagonals(BJDCpu *cpu, const BJDCsr *csr, bool single, double s, BJDStorage asked,
                        BJDCpuForm *form)
{
  const int parts = BJDCpuParts(cpu, 32.0 * (double)csr->nonzeros);
  const bool forced = asked.format == BJD_STORAGE_DIAGONALS;
  Job job = {.cpu = cpu,
             .csr = csr,
             .single = single,
             .rows = BJDCpuPieceRows(single),
             .forced = forced,
             .s = s};

  if (csr->targets || csr->rows < job.rows) return 0;
  if (SampleFill(&job)) return 1;
  if (job.fill < leastFill[asked.narrow] && !forced) return 0;
  form->segments = job.segments = BJDCpuAllocate(cpu, parts * sizeof *job.segments);
  job.taken = BJDCpuAllocate(cpu, csr->rows / job.rows + 1);
  if (job.segments && job.taken) {
    job.taken[csr->rows / job.rows] = false;
    form->segmentCount = parts;
    BJDCpuRun(parts, BuildSegment, &job);
  }
  const bool failed = !job.segments || !job.taken || job.failed || CopyRest(&job, form);
  BJDCpuFree(job.taken);
  if (failed) cpu->error = "out of memory";
  return failed;
}

void BJDCpuFreeDiagonals(BJDCpuForm *form)
{
  const BJDCsr *rest = &form->rest;

  for (int k = 0; k < form->segmentCount; k++) {
    BJDCpuFree(form->segments[k].chunks);
    BJDCpuFree(form->segments[k].diagonals);
    BJDCpuFree(form->segments[k].patterns);
  }
  BJDCpuFree(form->segments);
  BJDCpuFree(rest->offsets);
  BJDCpuFree(rest->targets);
  BJDCpuFree(rest->indices);
  BJDCpuFree(rest->values);
}
