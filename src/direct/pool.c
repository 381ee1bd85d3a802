#include "direct/pool.h"
#include "base/host_memory.h"

/* Below SMALL, malloc() needs neither a lock nor fresh pages. */
enum { LINE = 64, SMALL = 1 << 16, LEAST_SLAB = 1 << 20, LEAST_RELEASED = 8 << 20 };

static size_t RoundUp(size_t bytes, size_t unit)
{
  return (bytes + unit - 1) / unit * unit;
}

static void RemoveGap(BJDPool *pool, BJDExtent *gap)
{
  memmove(gap, gap + 1, (size_t)(pool->gaps + --pool->gapCount - gap) * sizeof *gap);
}

/* If the list cannot grow, the extent stays unused. */
static void AddGap(BJDPool *pool, BJDExtent extent)
{
  if (extent.begin == extent.end) return;
  if (pool->gapCount == pool->gapRoom) {
    BJDExtent *longer = realloc(pool->gaps, (2 * pool->gapRoom + 16) * sizeof *longer);
    if (!longer) return;
    pool->gaps = longer, pool->gapRoom = 2 * pool->gapRoom + 16;
  }
  BJDExtent *gap = pool->gaps, *end = pool->gaps + pool->gapCount++;
  while (gap < end && (uintptr_t)gap->begin < (uintptr_t)extent.begin) gap++;
  memmove(gap + 1, gap, (size_t)(end - gap) * sizeof *gap);
  *gap = extent;
  if (gap < end && gap->end == gap[1].begin) gap->end = gap[1].end, RemoveGap(pool, gap + 1);
  if (gap > pool->gaps && gap[-1].end == gap->begin) gap[-1].end = gap->end, RemoveGap(pool, gap);
}

/* A slab starts with the link to the former one, which also keeps their gaps apart. */
static char *Grow(BJDPool *pool, size_t bytes)
{
  const ptrdiff_t left = *pool->allowed;

  if (left < (ptrdiff_t)bytes) return NULL;
  const size_t size = PetscMax(bytes, PetscMin(pool->slabBytes, (size_t)left) / LINE * LINE);
  char *slab = aligned_alloc(LINE, LINE + size);
  if (!slab) return NULL;
  *pool->allowed -= (ptrdiff_t)size;
  BJDAskForHugePages(slab, LINE + size);
  if (!pool->slabs) pool->slabBytes = PetscMax(pool->slabBytes / 4, LEAST_SLAB);
  *(void **)slab = pool->slabs;
  pool->slabs = slab;
  AddGap(pool, (BJDExtent){slab + LINE + bytes, slab + LINE + size});
  return slab + LINE;
}

/* From the first gap that fits. */
static BJDExtent Carve(BJDPool *pool, size_t bytes)
{
  char *memory = NULL;

  bytes = RoundUp(bytes, LINE);
#pragma omp critical(BJDPool)
  {
    for (size_t k = 0; k < pool->gapCount && !memory; k++) {
      BJDExtent *gap = &pool->gaps[k];
      if ((size_t)(gap->end - gap->begin) < bytes) continue;
      memory = gap->begin;
      if ((gap->begin += bytes) == gap->end) RemoveGap(pool, gap);
    }
    if (!memory) memory = Grow(pool, bytes);
  }
  return (BJDExtent){memory, memory ? memory + bytes : NULL};
}

static void TakeBack(BJDPool *pool, BJDExtent extent)
{
#pragma omp critical(BJDPool)
  AddGap(pool, extent);
}

BJDPiece BJDPoolTake(BJDPool *pool, size_t bytes)
{
  if (bytes >= SMALL) {
    const BJDExtent held = Carve(pool, bytes);
    return (BJDPiece){.data = held.begin, .held = held};
  }
  char *small = malloc(bytes + LINE);
  return (BJDPiece){.data = small ? small + LINE - (uintptr_t)small % LINE : NULL, .small = small};
}

void BJDPoolShorten(BJDPool *pool, BJDPiece *piece, size_t bytes)
{
  if (bytes < SMALL || piece->small) return;
  piece->held.begin = piece->data + bytes / LINE * LINE;
  TakeBack(pool, (BJDExtent){piece->data, piece->held.begin});
}

void BJDPoolReturn(BJDPool *pool, BJDPiece *piece)
{
  if (piece->held.begin) TakeBack(pool, piece->held);
  free(piece->small);
  *piece = (BJDPiece){0};
}

void *BJDPoolKeep(BJDPool *pool, BJDExtent *run, size_t bytes)
{
  bytes = RoundUp(bytes, _Alignof(max_align_t));
  if (!run->begin || (size_t)(run->end - run->begin) < bytes) {
    if (bytes > BJD_POOL_RUN / 8) return Carve(pool, bytes).begin;
    *run = Carve(pool, BJD_POOL_RUN);
    if (!run->begin) return NULL;
  }
  run->begin += bytes;
  return run->begin - bytes;
}

void BJDPoolRelease(BJDPool *pool)
{
#pragma omp critical(BJDPool)
  for (const BJDExtent *gap = pool->gaps; gap < pool->gaps + pool->gapCount; gap++)
    if (gap->end - gap->begin >= LEAST_RELEASED)
      BJDReleasePages(gap->begin, (size_t)(gap->end - gap->begin));
}

void BJDPoolDestroy(BJDPool *pool)
{
  while (pool->slabs) {
    void *slab = pool->slabs;
    pool->slabs = *(void **)slab;
    free(slab);
  }
  free(pool->gaps);
  *pool = (BJDPool){0};
}
