/* Minimum degree comes first. Dissection by levels, and then by better separators, follows where
   the time that it may save pays for it. */
#include "direct/order.h"
#include "base/host_memory.h"
#include "direct/methods.h"

static const double levelSeconds[] = {1e-6, 4e-8}; /* nominal: per vertex, per edge */
static const double dissectionSaving = 0.6; /* trial: of the time of a factor by minimum degree */
/* trial: of the time by a cheap order, that is always worth a better one */
static const double leastSaving = 0.05;
static const double hopelessEntries = 5; /* trial: of the memory; no order saves that much */
static const double hubDegree = 20;      /* trial: of the mean */

typedef struct {
  const BJDDirectGraph *graph;
  BJDDirectMachine machine;
  BJDTeam *team;
  BJDScratch *scratch;
  BJDElimination *best;
} Contest;

/* Of a factorization and its solves, as far as they depend on the order. */
static double Seconds(const BJDElimination *e, BJDDirectMachine machine)
{
  const double reals = BJD_PARTS * e->entries;

  return BJDFrontalSeconds(BJD_PARTS * BJD_PARTS * e->flops, reals, 0, machine) -
         frontalSeconds[0] + BJD_PARTS * orderedColumns * BJDSweepSeconds(reals, 0, machine);
}

/* Returns the seconds by its order. A method that lacks memory is passed over. */
static double Try(const Contest *c, BJDOrderFn *method)
{
  int32_t *order = BJDScratchArray(c->scratch, c->graph->vertices, int32_t);
  BJDElimination found;

  if (c->team->status == BJD_DIRECT_TOO_LARGE) c->team->status = BJD_DIRECT_DONE;
  if (!order || !BJDTeamGoesOn(c->team) || !method(c->graph, c->team, order) ||
      !BJDEliminate(c->graph, order, c->scratch, &found))
    return INFINITY;
  if (Seconds(&found, c->machine) < Seconds(c->best, c->machine)) *c->best = found;
  return Seconds(&found, c->machine);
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

bool BJDChooseOrder(const BJDDirectGraph *graph, BJDDirectMachine machine, BJDTeam *team,
                    BJDScratch *scratch, BJDElimination *best)
{
  const double vertices = graph->inner, edges = graph->offsets[graph->inner] / 2.0;
  const Contest c = {graph, machine, team, scratch, best};

  *best = (BJDElimination){.flops = INFINITY};
  const bool levelsFirst = LooksHuge(graph);
  if (levelsFirst) Try(&c, BJDOrderByLevels);
  if (BJDExceedsHost(forecastError * best->entries)) {
    Try(&c, BJDOrderBySeparators);
    return !scratch->failed && team->status != BJD_DIRECT_STOPPED;
  }
  const double byDegree = Try(&c, BJDOrderByDegree);
  if (!levelsFirst &&
      dissectionSaving * byDegree > (levelSeconds[0] * vertices + levelSeconds[1] * edges) /
                                        pow(machine.threads, factorScaling))
    Try(&c, BJDOrderByLevels);
  const double cheap = Seconds(best, machine);
  if (fmax(cheap - (1 - dissectionSaving) * byDegree, leastSaving * cheap) >
          BJDDissectionSeconds(vertices, edges, machine.threads) &&
      !BJDExceedsHost(best->entries / hopelessEntries))
    Try(&c, BJDOrderBySeparators);
  return best->order && !scratch->failed && team->status != BJD_DIRECT_STOPPED;
}
