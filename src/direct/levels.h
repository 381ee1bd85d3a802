#ifndef BJD_DIRECT_LEVELS_H
#define BJD_DIRECT_LEVELS_H

#include "direct/graph.h"

/* order <- a nested dissection of the inner vertices, and then the border. It does not depend on
   the threads. False for lack of memory. */
bool BJDOrderByLevels(const BJDDirectGraph *graph, int threads, int32_t order[]);
/* The rows in the widest level of a search from the first vertex; 0 for lack of memory. */
double BJDWidestLevel(const BJDDirectGraph *graph);

#endif
