/* The ways to order a graph. Each gives the vertex of each step, with the border last, the same on
   any threads; or false, for lack of memory or if the team does not go on. */
#ifndef BJD_DIRECT_METHODS_H
#define BJD_DIRECT_METHODS_H

#include "direct/graph.h"
#include "direct/team.h"

typedef bool BJDOrderFn(const BJDDirectGraph *graph, BJDTeam *team, int32_t order[]);

/* degree.c, levels.c and dissection.c. For the first, the lists of the border may be empty. */
BJDOrderFn BJDOrderByDegree, BJDOrderByLevels, BJDOrderBySeparators;

/* The weight of the widest level of a search from vertex 0; 0 for lack of memory. */
double BJDWidestLevel(const BJDDirectGraph *graph);

#endif
