/* Nested dissection (George, SIAM J. Numer. Anal. 10, 1973), whose parts are tasks. The last ones
   go by minimum degree, which sees the separators around them (Pellegrini, Roman and Amestoy,
   Concurrency Pract. Exper. 12, 2000). */
#include "base/tuning.h"
#include "direct/methods.h"
#include "direct/separator.h"

#include <omp.h>

/* Each part has its own range of the order. */
typedef struct {
  const BJDDirectGraph *graph;
  BJDTeam *team;
  int32_t *order;
  int32_t *numbers; /* for each thread, of all vertices: from 1 within its part, and else 0 */
} Dissection;

/* The graph of a part, in which the vertices around it are a border or else left out. */
static BJDDirectGraph Extract(const Dissection *d, int32_t begin, int32_t end, bool bordered,
                              BJDScratch *scratch)
{
  const BJDDirectGraph *whole = d->graph;
  const int32_t *own = d->order + begin, count = end - begin;
  int32_t *numbers = d->numbers + (size_t)omp_get_thread_num() * whole->vertices;
  size_t edges = 0;

  for (int32_t i = 0; i < count; i++) edges += whole->offsets[own[i] + 1] - whole->offsets[own[i]];
  const size_t most = count + (bordered ? edges : 0);
  int32_t *border = BJDScratchArray(scratch, most - count, int32_t);
  BJDDirectGraph g = {.vertices = count,
                      .inner = count,
                      .offsets = BJDScratchArray(scratch, most + 1, int32_t),
                      .neighbours = BJDScratchArray(scratch, edges + 1, int32_t),
                      .weights = BJDScratchArray(scratch, count, int32_t)};
  if (scratch->failed) return g;
  for (int32_t i = 0; i < count; i++) numbers[own[i]] = i + 1;
  for (int32_t i = 0, listed = 0; i < count; g.offsets[++i] = listed) {
    g.weights[i] = whole->weights[own[i]];
    for (int32_t k = whole->offsets[own[i]]; k < whole->offsets[own[i] + 1]; k++) {
      const int32_t u = whole->neighbours[k];
      if (bordered && !numbers[u]) border[g.vertices - count] = u, numbers[u] = ++g.vertices;
      g.neighbours[listed] = numbers[u] - 1;
      listed += numbers[u] > 0;
    }
  }
  for (int32_t i = 0; i < g.vertices; i++) numbers[i < count ? own[i] : border[i - count]] = 0;
  for (int32_t i = count; i < g.vertices; i++) g.offsets[i + 1] = g.offsets[i];
  return g;
}

static void OrderLeaf(const Dissection *d, int32_t begin, int32_t end)
{
  BJDScratch scratch = {0};
  const BJDDirectGraph g = Extract(d, begin, end, true, &scratch);
  int32_t *steps = BJDScratchArray(&scratch, g.vertices, int32_t);

  if (!scratch.failed && BJDOrderByDegree(&g, d->team, steps)) {
    for (int32_t i = 0; i < g.inner; i++) steps[i] = d->order[begin + steps[i]];
    memcpy(d->order + begin, steps, (size_t)g.inner * sizeof *steps);
  } else {
    BJDTeamFail(d->team, BJD_DIRECT_TOO_LARGE);
  }
  BJDScratchFree(&scratch);
}

/* Sorts the part by its sides, each of which ends where `ends` says. */
static void Cut(const Dissection *d, int32_t begin, int32_t end, int32_t ends[3])
{
  BJDScratch scratch = {0};
  const BJDDirectGraph g = Extract(d, begin, end, false, &scratch);
  char *sides = BJDScratchArray(&scratch, g.vertices, char);
  int32_t *given = BJDScratchArray(&scratch, g.vertices, int32_t), next = begin;

  if (!scratch.failed) {
    BJDFindSeparator(&(BJDWeightedGraph){g.vertices, g.offsets, g.neighbours, g.weights, NULL},
                     d->team, sides);
    memcpy(given, d->order + begin, (size_t)g.vertices * sizeof *given);
    for (int side = 0; side <= BJD_SEPARATOR; ends[side++] = next)
      for (int32_t i = 0; i < g.vertices; i++)
        if (sides[i] == side) d->order[next++] = given[i];
  }
  if (!BJDScratchFree(&scratch)) BJDTeamFail(d->team, BJD_DIRECT_TOO_LARGE);
}

/* A graph without small separators, such as a clique, leaves a side all but empty. */
static void Dissect(const Dissection *d, int32_t begin, int32_t end)
{
  int32_t ends[3] = {begin, begin, end};

  if (end - begin > DISSECTED_VERTICES && BJDTeamGoesOn(d->team)) Cut(d, begin, end, ends);
  if (!BJDTeamGoesOn(d->team)) return;
  if (PetscMin(ends[0] - begin, ends[1] - ends[0]) <= leastSide * (end - begin)) {
    OrderLeaf(d, begin, end);
    return;
  }
#pragma omp task
  Dissect(d, begin, ends[0]);
  Dissect(d, ends[0], ends[1]);
}

bool BJDOrderBySeparators(const BJDDirectGraph *graph, BJDTeam *team, int32_t order[])
{
  BJDScratch scratch = {0};
  const Dissection d = {
      graph, team, order,
      BJDScratchArray(&scratch, (size_t)team->threads * graph->vertices, int32_t)};

  for (int32_t v = 0; v < graph->vertices; v++) order[v] = v;
#pragma omp parallel num_threads(team->threads)
#pragma omp master /* which alone asks whether to stop */
  if (d.numbers) Dissect(&d, 0, graph->inner);
  return BJDScratchFree(&scratch) && BJDTeamGoesOn(team);
}
