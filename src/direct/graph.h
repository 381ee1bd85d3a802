/* The graph of A + A^T, in which rows of one pattern are one vertex (Ashcraft, SIAM J. Sci. Comput.
   16, 1995). */
#ifndef BJD_DIRECT_GRAPH_H
#define BJD_DIRECT_GRAPH_H

#include "direct/sparse.h"

typedef struct {
  int32_t vertices, inner;       /* those from `inner` on are the border */
  int32_t *offsets, *neighbours; /* ascending, and without the vertex itself */
  int32_t *weights;              /* the rows of each vertex */
  int32_t *vertexOf;             /* each row */
} BJDDirectGraph;

/* The rows from `inner` on are the border. False if the scratch fails or 32 bits are too few. */
bool BJDDirectGraphCreate(BJDDirectMatrix a, int32_t inner, BJDScratch *scratch,
                          BJDDirectGraph *graph);

#endif
