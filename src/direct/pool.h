/* Memory for fronts and factors, in slabs of huge pages. Fresh pages cost as much as the arithmetic
   on them, so returned ones are used first. Threads may share a pool. */
#ifndef BJD_DIRECT_POOL_H
#define BJD_DIRECT_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *begin, *end;
} BJDExtent;

/* Set the first two, and zero the rest. */
typedef struct {
  size_t slabBytes;           /* of the next slab: at first, all that it is expected to need */
  _Atomic ptrdiff_t *allowed; /* bytes that slabs may still take; pools may share the count */
  void *slabs;
  BJDExtent *gaps; /* by address */
  size_t gapCount, gapRoom;
} BJDPool;

typedef struct {
  char *data;     /* aligned to a cache line; NULL for lack of memory */
  BJDExtent held; /* of the pool; a small piece is malloc()'s instead */
  void *small;
} BJDPiece;

BJDPiece BJDPoolTake(BJDPool *pool, size_t bytes);
/* May take back the first bytes of the data; the others stay where they are. */
void BJDPoolShorten(BJDPool *pool, BJDPiece *piece, size_t bytes);
/* Zeroes the piece, and passes over a zeroed one. */
void BJDPoolReturn(BJDPool *pool, BJDPiece *piece);

/* Memory that lasts as long as the pool, or NULL. Small arrays of a thread follow each other in its
   `run`, which is zero at first. Such runs may leave BJD_POOL_RUN bytes unused. */
void *BJDPoolKeep(BJDPool *pool, BJDExtent *run, size_t bytes);
enum { BJD_POOL_RUN = 1 << 16 };

/* Lets the system take the pages of the large gaps. */
void BJDPoolRelease(BJDPool *pool);

/* Small pieces must be returned first. */
void BJDPoolDestroy(BJDPool *pool);

#endif
