/* Zeroed arrays that are freed together. Unlike with an arena, lack of memory is no error. */
#ifndef BJD_DIRECT_SCRATCH_H
#define BJD_DIRECT_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

typedef struct {
  void **newest;
  bool failed; /* some array is NULL */
} BJDScratch;

static inline void *BJDScratchTake(BJDScratch *scratch, size_t bytes)
{
  void **piece = scratch->failed ? NULL : calloc(1, sizeof(max_align_t) + bytes);

  scratch->failed = !piece;
  if (!piece) return NULL;
  *piece = scratch->newest;
  scratch->newest = piece;
  return (char *)piece + sizeof(max_align_t);
}

#define BJDScratchArray(scratch, count, type)                                                      \
  ((type *)BJDScratchTake(scratch, (size_t)(count) * sizeof(type)))

/* Returns whether all arrays were had. */
static inline bool BJDScratchFree(BJDScratch *scratch)
{
  while (scratch->newest) {
    void **piece = scratch->newest;
    scratch->newest = *piece;
    free(piece);
  }
  return !scratch->failed;
}

#endif
