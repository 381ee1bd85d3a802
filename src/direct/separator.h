/* A small set of vertices that parts a graph into two sides of about equal weight. */
#ifndef BJD_DIRECT_SEPARATOR_H
#define BJD_DIRECT_SEPARATOR_H

#include "direct/team.h"

#include <stdint.h>

typedef struct {
  int32_t vertices;
  int32_t *offsets, *neighbours, *weights;
  int32_t *strengths; /* of the edges; NULL for 1 */
} BJDWeightedGraph;

enum { BJD_SEPARATOR = 2 };

/* sides <- 0, 1 or BJD_SEPARATOR for each vertex; they depend on the graph alone. A lack of memory
   is a failure of the team. */
void BJDFindSeparator(const BJDWeightedGraph *graph, BJDTeam *team, char sides[]);

#endif
