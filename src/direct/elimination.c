/* The tree is Liu's (SIAM J. Matrix Anal. Appl. 11, 1990), and the counts are those of Gilbert, Ng
   and Peyton (SIAM J. Matrix Anal. Appl. 15, 1994). Both take about one pass over the graph. */
#include "direct/elimination.h"

/* Step i is the parent of the present root above step j. */
static void Adopt(int32_t i, int32_t j, int32_t ancestors[], int32_t parents[])
{
  for (int32_t next; j < i; j = next) {
    next = ancestors[j];
    ancestors[j] = i;
    if (next == INT32_MAX) parents[j] = i;
  }
}

static void FindParents(const BJDDirectGraph *graph, const int32_t order[], const int32_t steps[],
                        int32_t ancestors[], int32_t parents[])
{
  for (int32_t i = 0; i < graph->vertices; i++) {
    parents[i] = -1, ancestors[i] = INT32_MAX;
    if (i > graph->inner) Adopt(i, i - 1, ancestors, parents);
    for (int32_t k = graph->offsets[order[i]]; k < graph->offsets[order[i] + 1]; k++)
      Adopt(i, steps[graph->neighbours[k]], ancestors, parents);
  }
}

/* Each subtree takes the last of the steps that its parent has left. firsts <- its first step. */
static void Postorder(int32_t count, const int32_t order[], const int32_t parents[], int32_t room[],
                      int32_t firsts[], BJDElimination *e)
{
  int32_t rootRoom = count;

  for (int32_t i = 0; i < count; i++) room[i] = 1;
  for (int32_t i = 0; i < count; i++)
    if (parents[i] >= 0) room[parents[i]] += room[i];
  for (int32_t i = count - 1; i >= 0; i--) {
    int32_t *left = parents[i] < 0 ? &rootRoom : &room[parents[i]];
    const int32_t step = *left - 1;
    firsts[step] = *left -= room[i];
    room[i] = step;
    e->order[step] = order[i];
    e->steps[order[i]] = step;
    e->parents[step] = parents[i] < 0 ? -1 : e->steps[order[parents[i]]];
  }
}

static int32_t FindRoot(int32_t j, int32_t ancestors[])
{
  for (; ancestors[j] != j; j = ancestors[j]) ancestors[j] = ancestors[ancestors[j]];
  return j;
}

/* Row i of the factor is a subtree, whose leaves are entries of the matrix. Its weight enters at
   each leaf, and leaves where the paths of two meet, and at i. Sums over subtrees then give the
   counts. */
static void Count(const BJDDirectGraph *graph, const int32_t firsts[], int32_t ancestors[],
                  int32_t latest[], BJDElimination *e)
{
  for (int32_t j = 0; j < graph->vertices; j++) ancestors[j] = j, latest[j] = -1;
  for (int32_t j = 0; j < graph->vertices; j++) {
    const int32_t vertex = e->order[j];
    if (latest[j] >= 0) e->below[j] -= graph->weights[vertex];
    for (int32_t k = graph->offsets[vertex]; k < graph->offsets[vertex + 1]; k++) {
      const int32_t neighbour = graph->neighbours[k], i = e->steps[neighbour];
      if (i < j) continue;
      if (latest[i] < firsts[j]) {
        e->below[j] += graph->weights[neighbour];
        if (latest[i] >= 0) e->below[FindRoot(latest[i], ancestors)] -= graph->weights[neighbour];
      }
      latest[i] = j;
    }
    if (e->parents[j] >= 0) e->below[ancestors[j] = e->parents[j]] += e->below[j];
    if (vertex >= graph->inner) continue;
    e->entries += BJDColumnEntries(graph->weights[vertex], e->below[j]);
    e->flops += BJDColumnFlops(graph->weights[vertex], e->below[j]);
  }
}

bool BJDEliminate(const BJDDirectGraph *graph, const int32_t order[], BJDScratch *scratch,
                  BJDElimination *e)
{
  const int32_t count = graph->vertices;
  BJDScratch temporary = {0};
  int32_t *ancestors = BJDScratchArray(&temporary, count, int32_t);
  int32_t *parents = BJDScratchArray(&temporary, count, int32_t);
  int32_t *firsts = BJDScratchArray(&temporary, count, int32_t);

  *e = (BJDElimination){.order = BJDScratchArray(scratch, count, int32_t),
                        .parents = BJDScratchArray(scratch, count, int32_t),
                        .below = BJDScratchArray(scratch, count, int32_t),
                        .steps = BJDScratchArray(scratch, count, int32_t)};
  if (!temporary.failed && !scratch->failed) {
    for (int32_t i = 0; i < count; i++) e->steps[order[i]] = i;
    FindParents(graph, order, e->steps, ancestors, parents);
    Postorder(count, order, parents, ancestors, firsts, e);
    Count(graph, firsts, ancestors, parents, e);
  }
  return BJDScratchFree(&temporary) && !scratch->failed;
}
