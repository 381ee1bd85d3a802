/* METIS, without its hold on signals. It takes SIGTERM for its own errors while it runs, and
   afterwards puts the former handler back for one use only. Through these functions the signal
   reaches the program's handler at any time, and the program's rand() keeps its place. They return
   METIS's status. */
#ifndef BJD_BASE_METIS_CALLS_H
#define BJD_BASE_METIS_CALLS_H

#include <metis.h>

typedef struct {
  idx_t vertices;
  idx_t *offsets, *neighbours;
  idx_t *vertexWeights, *edgeWeights; /* NULL for equal ones */
} BJDMetisGraph;

/* METIS_PartGraphKway(). The shares of the parts sum to 1. */
int BJDMetisPartition(BJDMetisGraph graph, idx_t partCount, real_t shares[], idx_t parts[]);
/* METIS_ComputeVertexSeparator(). The sides are 0 and 1, and the separator is 2. */
int BJDMetisSeparate(BJDMetisGraph graph, idx_t sides[]);
/* METIS_NodeND(). `place` is the inverse of `order`. */
int BJDMetisOrder(BJDMetisGraph graph, idx_t order[], idx_t place[]);

#endif
