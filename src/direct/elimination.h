/* What an order of elimination leads to: its tree, and the lengths of the factor's columns. */
#ifndef BJD_DIRECT_ELIMINATION_H
#define BJD_DIRECT_ELIMINATION_H

#include "direct/graph.h"

/* By steps, in a postorder of the tree. The border is a path at its top. */
typedef struct {
  int32_t *order, *parents; /* the vertex of each step; a later step, or -1 */
  int32_t *below;           /* the factor's rows below those of the vertex */
  int32_t *steps;           /* of each vertex */
  double flops, entries;    /* of the inner columns of a real L D L^T */
} BJDElimination;

/* Of so many columns with the same rows below them. */
static inline double BJDColumnEntries(double columns, double below)
{
  return columns * (below + (columns + 1) / 2);
}

static inline double BJDColumnFlops(double columns, double below)
{
  return columns * (below * (below + columns) + columns * columns / 3);
}

/* `order` has the border last. The arrays are from the scratch. False for lack of memory. */
bool BJDEliminate(const BJDDirectGraph *graph, const int32_t order[], BJDScratch *scratch,
                  BJDElimination *elimination);

#endif
