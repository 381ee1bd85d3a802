/* Random walks that estimate rows of the series I + A + A^2 + ..., for |A| < 1 in the maximum norm.
   The CPU and the GPU run this one source.

   A chain's random numbers depend on the seed, its row and its number alone, and visits are summed
   in fixed point, where the order does not matter. So a row has the same bits wherever it is made.
 */
#ifndef BJD_WALK_H
#define BJD_WALK_H

#include "kernels/entries.h"
#include "kernels/kernels.h"

/* One nonzero of A, and one cell of its row's alias table. */
typedef struct {
  uint32_t threshold; /* the cell takes its own move with probability threshold / 2^32 */
  int32_t alias;      /* else this one */
  int32_t target;
} BJDTransition;

/* A row to estimate. The last three come in as 0. */
typedef struct {
  int64_t number; /* keys the random numbers */
  int32_t state;  /* where its chains start */
  uint32_t claimed;
  uint64_t steps;
  int32_t entries;
} BJDWalkRow;

typedef struct {
  double re, im;
  int32_t column;
} BJDWalkEntry;

/* All arrays are in the back end's memory. */
typedef struct {
  int32_t states, parts;  /* parts is 2 for complex numbers, else 1 */
  const int32_t *offsets; /* of each state's moves; a chain ends where there are none */
  const BJDTransition *moves;
  const double *factors; /* a_ij / p_ij of each move */

  uint32_t seed;
  int64_t chains;
  double unit;   /* 1 in fixed point: a power of two, small enough that no sum overflows */
  double cutoff; /* a chain ends with its first visit of a smaller weight */
  double drop;   /* smaller entries are left out */
  int32_t keep;  /* and so are all but this many of the largest */

  /* Scratch: a table of sums for each CPU thread, or on a GPU for each row. If hashBits is 0 it has
     a slot for each state. Else it has 2^hashBits, more than the chains of a row can visit. */
  int32_t hashBits;
  size_t slots;
  int64_t *sums;    /* parts per slot */
  int32_t *keys;    /* if hashed: 1 + the state in each slot, or 0 */
  uint32_t *claims; /* if hashed: the slots in use */

  int32_t rowCount;
  BJDWalkRow *rows;
  BJDWalkEntry *entries; /* the result: keep places for each row, filled in no particular order */
} BJDWalk;

#ifdef __cplusplus
extern "C" {
#endif
void BJDWalkOnCpu(const BJDWalk *walk, int threads);
/* Returns as an entry of the CUDA kernel table does. */
int BJDWalkOnCuda(BJDBackend *backend, const BJDWalk *walk);
#ifdef __cplusplus
}
#endif

/* A product that is not fused into a sum, which would round differently. */
BJD_ENTRY_FUNCTION double BJDWalkTimes(double a, double b)
{
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

BJD_ENTRY_FUNCTION double BJDWalkSquare(double re, double im)
{
  return BJDWalkTimes(re, re) + BJDWalkTimes(im, im);
}

/* On a GPU many threads share a table; on a CPU each has its own. */
BJD_ENTRY_FUNCTION void BJDWalkAdd(int64_t *sum, int64_t term)
{
#ifdef __CUDA_ARCH__
  atomicAdd((unsigned long long *)sum, (unsigned long long)term);
#else
  *sum += term;
#endif
}

/* Takes a slot that looked empty, and returns the key that it then has. */
BJD_ENTRY_FUNCTION int32_t BJDWalkClaim(const BJDWalk *walk, BJDWalkRow *row, size_t table,
                                        uint32_t slot, int32_t key)
{
#ifdef __CUDA_ARCH__
  const int32_t former = atomicCAS(walk->keys + table + slot, 0, key);
  if (former) return former;
  walk->claims[table + atomicAdd(&row->claimed, 1u)] = slot;
#else
  walk->keys[table + slot] = key;
  walk->claims[table + row->claimed++] = slot;
#endif
  return key;
}

/* table is the index of the table's first slot. */
BJD_ENTRY_FUNCTION int64_t *BJDWalkSumOf(const BJDWalk *walk, BJDWalkRow *row, size_t table,
                                         int32_t state)
{
  if (!walk->hashBits) return walk->sums + (table + (size_t)state) * (size_t)walk->parts;
  uint32_t slot = (uint32_t)state * 0x9e3779b9u >> (32 - walk->hashBits);
  for (;; slot = (slot + 1) & (uint32_t)(walk->slots - 1)) {
    int32_t key = walk->keys[table + slot];
    if (!key) key = BJDWalkClaim(walk, row, table, slot, state + 1);
    if (key == state + 1) return walk->sums + (table + slot) * (size_t)walk->parts;
  }
}

/* Adds the visits of one chain after its start, and returns their count. */
BJD_ENTRY_FUNCTION uint64_t BJDWalkChain(const BJDWalk *walk, BJDWalkRow *row, size_t table,
                                         int32_t state, int64_t number, int64_t chain)
{
  const philox4x32_key_t key = {{walk->seed, (uint32_t)(number >> 32)}};
  philox4x32_ctr_t counter = {{(uint32_t)number, (uint32_t)chain, (uint32_t)(chain >> 32), 0}};
  const double least = BJDWalkSquare(walk->cutoff * walk->unit, 0);
  double re = walk->unit, im = 0;

  for (uint64_t steps = 0;; counter.v[3]++) {
    const philox4x32_ctr_t words = philox4x32_R(7, counter, key);
    for (int w = 0; w < 4; w++) {
      const int32_t first = walk->offsets[state], count = walk->offsets[state + 1] - first;
      if (!count) return steps;
      /* The whole part of the draw picks the cell, and the fraction one of its two moves. */
      const uint64_t draw = (uint64_t)words.v[w] * (uint32_t)count;
      const int32_t cell = first + (int32_t)(draw >> 32), alias = walk->moves[cell].alias;
      const size_t move = (size_t)((uint32_t)draw < walk->moves[cell].threshold ? cell : alias);
      state = walk->moves[move].target;
      steps++;
      int64_t *sum = BJDWalkSumOf(walk, row, table, state);
      if (walk->parts == 2) {
        const double a = walk->factors[2 * move], b = walk->factors[2 * move + 1], former = re;
        re = BJDWalkTimes(former, a) - BJDWalkTimes(im, b);
        im = BJDWalkTimes(former, b) + BJDWalkTimes(im, a);
        BJDWalkAdd(sum + 1, (int64_t)im);
      } else {
        re *= walk->factors[move];
      }
      BJDWalkAdd(sum, (int64_t)re);
      if (BJDWalkSquare(re, im) < least) return steps;
    }
  }
}

/* Runs the chains lane, lane + lanes, ... of a row. */
BJD_ENTRY_FUNCTION void BJDWalkChains(const BJDWalk *walk, BJDWalkRow *row, size_t table,
                                      int64_t lane, int64_t lanes)
{
  const int32_t state = row->state;
  const int64_t number = row->number;
  uint64_t steps = 0;

  if (!lane) BJDWalkAdd(BJDWalkSumOf(walk, row, table, state), walk->chains * (int64_t)walk->unit);
  for (int64_t chain = lane; chain < walk->chains; chain += lanes)
    steps += BJDWalkChain(walk, row, table, state, number, chain);
  BJDWalkAdd((int64_t *)&row->steps, (int64_t)steps);
}

/* A total order, so that the choice among equal entries does not depend on their slots. */
BJD_ENTRY_FUNCTION bool BJDWalkIsSmaller(BJDWalkEntry a, BJDWalkEntry b)
{
  const double ofA = BJDWalkSquare(a.re, a.im), ofB = BJDWalkSquare(b.re, b.im);
  return ofA < ofB || (ofA == ofB && a.column > b.column);
}

/* Puts the entry at or below a place of a heap whose root is the smallest. */
BJD_ENTRY_FUNCTION void BJDWalkSink(BJDWalkEntry *heap, int64_t size, int64_t place,
                                    BJDWalkEntry entry)
{
  for (int64_t child; (child = 2 * place + 1) < size; place = child) {
    if (child + 1 < size && BJDWalkIsSmaller(heap[child + 1], heap[child])) child++;
    if (!BJDWalkIsSmaller(heap[child], entry)) break;
    heap[place] = heap[child];
  }
  heap[place] = entry;
}

/* Turns the sums of a row into its entries, and leaves the table empty. */
BJD_ENTRY_FUNCTION void BJDWalkHarvest(const BJDWalk *walk, BJDWalkRow *row, size_t table,
                                       BJDWalkEntry *kept)
{
  const double scale = 1 / (walk->unit * (double)walk->chains);
  const size_t used = walk->hashBits ? row->claimed : walk->slots;
  int32_t count = 0;
  bool isHeap = false;

  for (size_t k = 0; k < used; k++) {
    const size_t slot = table + (walk->hashBits ? walk->claims[table + k] : k);
    int64_t *sum = walk->sums + slot * (size_t)walk->parts;
    const BJDWalkEntry entry = {scale * (double)sum[0],
                                walk->parts == 2 ? scale * (double)sum[1] : 0,
                                walk->hashBits ? walk->keys[slot] - 1 : (int32_t)k};
    if (walk->hashBits) walk->keys[slot] = 0;
    if (entry.re == 0 && entry.im == 0) continue;
    sum[0] = sum[walk->parts - 1] = 0;
    if (BJDWalkSquare(entry.re, entry.im) < walk->drop * walk->drop) continue;
    if (count < walk->keep) {
      kept[count++] = entry;
      continue;
    }
    for (int32_t i = isHeap ? 0 : count / 2; i-- > 0;) BJDWalkSink(kept, count, i, kept[i]);
    isHeap = true;
    if (BJDWalkIsSmaller(kept[0], entry)) BJDWalkSink(kept, count, 0, entry);
  }
  row->entries = count;
}

#endif
