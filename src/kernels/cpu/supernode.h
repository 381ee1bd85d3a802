/* A solve with one large supernode, by all threads. */
#ifndef BJD_CPU_SUPERNODE_H
#define BJD_CPU_SUPERNODE_H

#include "backend.h"

enum {
  BJD_BAND_SLICES = 48,                                      /* the most that go in one step */
  BJD_SUPERNODE_SUMS = 2 * BJD_BAND_SLICES * BJD_SLICE_REALS /* spare rows of x for each thread */
};

typedef struct {
  const BJDSlice *slices;
  int32_t count;
  int32_t firstSum; /* of those spare rows */
  bool isComplex;
} BJDCpuSupernode;

void BJDCpuSolveSupernode(const BJDCpu *cpu, BJDCpuSupernode node, bool transposed, BJDPanel x);

#endif
