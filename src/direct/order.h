#ifndef BJD_DIRECT_ORDER_H
#define BJD_DIRECT_ORDER_H

#include "direct/elimination.h"

/* Whether a triangle of so many entries is beyond all the memory that this process could have. */
bool BJDExceedsHost(double entries);

/* The best of the orders that are worth their time on so many threads. The arrays are from the
   scratch. False for lack of memory. */
bool BJDChooseOrder(const BJDDirectGraph *graph, int threads, BJDScratch *scratch,
                    BJDElimination *best);

#endif
