#ifndef BJD_DIRECT_ORDER_H
#define BJD_DIRECT_ORDER_H

#include "direct/cost.h"
#include "direct/elimination.h"
#include "direct/team.h"

/* Whether a triangle of so many entries is beyond all the memory that this process could have. */
bool BJDExceedsHost(double entries);

/* The best of the orders that are worth their time on this machine. The arrays are from the
   scratch. False for lack of memory, or if the team is stopped. */
bool BJDChooseOrder(const BJDDirectGraph *graph, BJDDirectMachine machine, BJDTeam *team,
                    BJDScratch *scratch, BJDElimination *best);

#endif
