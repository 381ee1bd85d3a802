/* Minimum degree (Amestoy, Davis and Duff, SIAM J. Matrix Anal. Appl. 17, 1996) is quick, and good
   for small or flat meshes. Dissection by levels, and then by METIS, follows where the time that it
   may save pays for it. */
#include "direct/order.h"
#include "base/host_memory.h"
#include "base/metis_calls.h"
#include "direct/cost.h"
#include "direct/levels.h"

#include <camd.h>

typedef bool OrderFn(const BJDDirectGraph *graph, int threads, int32_t order[]);

static bool OrderByDegree(const BJDDirectGraph *graph, int threads, int32_t order[])
{
  BJDScratch scratch = {0};
  int *sets = BJDScratchArray(&scratch, graph->vertices, int);
  int *found = BJDScratchArray(&scratch, graph->vertices, int);
  int32_t next[] = {0, graph->inner};

  (void)threads;
  for (int32_t v = graph->inner; v < graph->vertices && !scratch.failed; v++) sets[v] = 1;
  const bool ordered =
      !scratch.failed &&
      camd_order(graph->vertices, graph->offsets, graph->neighbours, found, NULL, NULL,
                 graph->inner && graph->inner < graph->vertices ? sets : NULL) >= CAMD_OK;
  for (int32_t i = 0; i < graph->vertices && ordered; i++) order[next[sets[found[i]]]++] = found[i];
  return BJDScratchFree(&scratch) && ordered;
}

/* On one thread: calls side by side would draw from one stream of random numbers, in no fixed
   order. */
static bool OrderByMetis(const BJDDirectGraph *graph, int threads, int32_t order[])
{
  const int32_t inner = graph->inner;
  BJDScratch scratch = {0};
  const BJDMetisGraph copy = {.vertices = inner,
                              .offsets = BJDScratchArray(&scratch, (size_t)inner + 1, idx_t),
                              .neighbours = BJDScratchArray(&scratch, graph->offsets[inner], idx_t),
                              .vertexWeights = BJDScratchArray(&scratch, inner, idx_t)};
  idx_t *found = BJDScratchArray(&scratch, inner, idx_t), count = 0;
  idx_t *places = BJDScratchArray(&scratch, inner, idx_t);

  (void)threads;
  for (int32_t v = 0; v < inner && !scratch.failed; copy.offsets[++v] = count) {
    copy.vertexWeights[v] = graph->weights[v];
    for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++)
      if (graph->neighbours[k] < inner) copy.neighbours[count++] = graph->neighbours[k];
  }
  const bool ordered = count && BJDMetisOrder(copy, found, places) == METIS_OK;
  for (int32_t i = 0; i < graph->vertices && ordered; i++)
    order[i] = i < inner ? (int32_t)found[i] : i;
  return BJDScratchFree(&scratch) && ordered;
}

/* Of a factorization and its solves, as far as they depend on the order. */
static double Seconds(const BJDElimination *e, int threads)
{
  const double reals = BJD_PARTS * e->entries;

  return BJDFrontalWork(BJD_PARTS * BJD_PARTS * e->flops, reals, 0) / pow(threads, factorScaling) +
         BJD_PARTS * orderedColumns * BJDSweepSeconds(false, reals, 0, threads);
}

/* Returns the seconds by its order. A method that lacks memory is passed over. */
static double Try(OrderFn *method, const BJDDirectGraph *graph, int threads, BJDScratch *scratch,
                  BJDElimination *best)
{
  int32_t *order = BJDScratchArray(scratch, graph->vertices, int32_t);
  BJDElimination found;

  if (!order || !method(graph, threads, order) || !BJDEliminate(graph, order, scratch, &found))
    return INFINITY;
  if (Seconds(&found, threads) < Seconds(best, threads)) *best = found;
  return Seconds(&found, threads);
}

/* Any host holds a small one, so the system's files are not read for that. */
bool BJDExceedsHost(double entries)
{
  return entries > 1e8 && sizeof(PetscScalar) * entries > BJDHostMemoryRead("", 1).limit;
}

/* Minimum degree takes time by the fill, and loses where that is huge. Hubs make the levels wide
   too, but suit it. */
static bool LooksHuge(const BJDDirectGraph *graph)
{
  const double mean = (double)graph->offsets[graph->vertices] / graph->vertices;

  for (int32_t v = 0; v < graph->vertices; v++)
    if (graph->offsets[v + 1] - graph->offsets[v] > hubDegree * mean) return false;
  return BJDExceedsHost(forecastError * dissectionEntries * pow(BJDWidestLevel(graph), 2));
}

bool BJDChooseOrder(const BJDDirectGraph *graph, int threads, BJDScratch *scratch,
                    BJDElimination *best)
{
  const double vertices = graph->inner, edges = graph->offsets[graph->inner] / 2.0;

  *best = (BJDElimination){.flops = INFINITY};
  const bool levelsFirst = LooksHuge(graph);
  if (levelsFirst) Try(BJDOrderByLevels, graph, threads, scratch, best);
  if (BJDExceedsHost(forecastError * best->entries)) {
    Try(OrderByMetis, graph, threads, scratch, best);
    return !scratch->failed;
  }
  const double byDegree = Try(OrderByDegree, graph, threads, scratch, best);
  if (!levelsFirst &&
      dissectionSaving * byDegree >
          (levelSeconds[0] * vertices + levelSeconds[1] * edges) / pow(threads, factorScaling))
    Try(BJDOrderByLevels, graph, threads, scratch, best);
  const double cheap = Seconds(best, threads);
  if (fmax(cheap - (1 - dissectionSaving) * byDegree, leastSaving * cheap) >
          dissectionSeconds[0] * vertices + dissectionSeconds[1] * edges &&
      !BJDExceedsHost(best->entries / hopelessEntries))
    Try(OrderByMetis, graph, threads, scratch, best);
  return best->order && !scratch->failed;
}
