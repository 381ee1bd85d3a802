/* An order of the rows for products, also where a breadth-first one leaves them scattered. Nothing
   here is collective. */
#ifndef BJD_COMMUNITIES_H
#define BJD_COMMUNITIES_H

#include "block/graph.h"

/* Breadth-first; and in a small world, community by community. order has room for rows + 1. */
PetscErrorCode BJDGraphOrder(BJDGraph graph, BJDArena *scratch, int32_t order[]);

#endif
