#ifndef BJD_DIRECT_LEVELS_H
#define BJD_DIRECT_LEVELS_H

#include "direct/graph.h"

/* order <- a nested dissection of the inner vertices, and then the border. It does not depend on
   the threads. False for lack of memory. */
bool BJDOrderByLevels(const BJDDirectGraph *graph, int threads, int32_t order[]);

#endif
