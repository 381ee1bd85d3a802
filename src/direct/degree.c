/* Approximate minimum degree (Amestoy, Davis and Duff, SIAM J. Matrix Anal. Appl. 17, 1996), which
   is quick, and good for small or flat meshes. */
#include "direct/methods.h"

#include <camd.h>

bool BJDOrderByDegree(const BJDDirectGraph *graph, BJDTeam *team, int32_t order[])
{
  BJDScratch scratch = {0};
  int *sets = BJDScratchArray(&scratch, graph->vertices, int);
  int *found = BJDScratchArray(&scratch, graph->vertices, int);
  int32_t next[] = {0, graph->inner};

  (void)team;
  for (int32_t v = graph->inner; v < graph->vertices && !scratch.failed; v++) sets[v] = 1;
  const bool ordered =
      !scratch.failed &&
      camd_order(graph->vertices, graph->offsets, graph->neighbours, found, NULL, NULL,
                 graph->inner && graph->inner < graph->vertices ? sets : NULL) >= CAMD_OK;
  for (int32_t i = 0; i < graph->vertices && ordered; i++) order[next[sets[found[i]]]++] = found[i];
  return BJDScratchFree(&scratch) && ordered;
}
