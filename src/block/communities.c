/* Label propagation (Raghavan, Albert and Kumara, Phys. Rev. E 76, 2007), with a limit on the size
   of a community (Meyerhenke, Sanders and Schulz, SEA 2014). */
#include "block/communities.h"

enum {
  CACHED_ROWS = 8192, /* of a panel, that a core's own cache holds */
  VOTERS = 16,        /* of a row's neighbours, at least; and fewer than twice as many */
  SWEEPS = 3,         /* after which few labels move */
  SMALL_WORLD = 16    /* the rows over an entry's mean distance from the diagonal, at most */
};

/* Terms of mirrored entries cancel. */
static PetscBool LooksSymmetric(BJDGraph graph)
{
  uint64_t sum = 0;

  for (uint64_t i = 0; i < (uint64_t)graph.rows; i++)
    for (int32_t k = graph.offsets[i]; k < graph.offsets[i + 1]; k++)
      sum += i * (uint64_t)graph.columns[k] * (i - (uint64_t)graph.columns[k]);
  return sum == 0;
}

static PetscErrorCode AddMirrors(BJDGraph given, BJDArena *scratch, BJDGraph *both)
{
  const int32_t edges = given.offsets[given.rows];

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(scratch, given.rows + 2, &both->offsets));
  PetscCall(BJDArenaArray(scratch, 2 * (size_t)edges, &both->columns));
  int32_t *next = both->offsets + 1;
  for (int32_t k = 0; k < edges; k++) next[given.columns[k] + 1]++;
  for (int32_t i = 0; i < given.rows; i++)
    next[i + 1] += next[i] + given.offsets[i + 1] - given.offsets[i];
  for (int32_t i = 0; i < given.rows; i++)
    for (int32_t k = given.offsets[i]; k < given.offsets[i + 1]; k++) {
      both->columns[next[i]++] = given.columns[k];
      both->columns[next[given.columns[k]]++] = i;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each row joins the community that most of its neighbours have; of equal ones the largest. votes
   is all zero before and after. */
static void Sweep(BJDGraph graph, int32_t labels[], int32_t sizes[], uint8_t votes[])
{
  for (int32_t i = 0; i < graph.rows; i++) {
    const int32_t end = graph.offsets[i + 1], step = PetscMax((end - graph.offsets[i]) / VOTERS, 1);
    int32_t named[2 * VOTERS], count = 0, best = labels[i], bestScore = 0;
    for (int64_t k = graph.offsets[i]; k < end; k += step)
      if (graph.columns[k] != i) named[count++] = labels[graph.columns[k]];
    sizes[labels[i]]--;
    for (int32_t k = 0; k < count; k++) {
      const int32_t size = sizes[named[k]], score = ++votes[named[k]] * CACHED_ROWS + size;
      if (size < CACHED_ROWS && score > bestScore) best = named[k], bestScore = score;
    }
    for (int32_t k = 0; k < count; k++) votes[named[k]] = 0;
    sizes[labels[i] = best]++;
  }
}

/* grouped <- the order, with the rows of each community behind its first one. */
static PetscErrorCode Group(BJDGraph graph, const int32_t order[], BJDArena *scratch,
                            int32_t grouped[])
{
  int32_t *labels, *sizes, *next;
  uint8_t *votes;

  PetscFunctionBegin;
  if (!LooksSymmetric(graph)) PetscCall(AddMirrors(graph, scratch, &graph));
  PetscCall(BJDArenaArray(scratch, graph.rows, &labels));
  PetscCall(BJDArenaArray(scratch, graph.rows, &sizes));
  PetscCall(BJDArenaArray(scratch, graph.rows, &next));
  PetscCall(BJDArenaArray(scratch, graph.rows, &votes));
  for (int32_t i = 0; i < graph.rows; i++) labels[i] = i, sizes[i] = 1;
  for (int sweep = 0; sweep < SWEEPS; sweep++) Sweep(graph, labels, sizes, votes);
  for (int32_t k = 0, taken = 0; k < graph.rows; k++) {
    const int32_t label = labels[order[k]];
    if (sizes[label]) next[label] = taken, taken += sizes[label], sizes[label] = 0;
    grouped[next[label]++] = order[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGraphOrder(BJDGraph graph, BJDArena *scratch, int32_t order[])
{
  const BJDArena mark = *scratch;
  double plain = 0, byCommunity = INFINITY;
  int32_t *grouped;

  PetscFunctionBegin;
  PetscCall(BJDGraphBreadthFirst(graph, scratch, order));
  if (graph.rows > 2 * CACHED_ROWS && graph.offsets[graph.rows] < INT32_MAX / 2)
    PetscCall(BJDGraphMeanDistance(graph, order, scratch, &plain));
  if (SMALL_WORLD * plain > graph.rows) {
    PetscCall(BJDArenaArray(scratch, graph.rows, &grouped));
    PetscCall(Group(graph, order, scratch, grouped));
    PetscCall(BJDGraphMeanDistance(graph, grouped, scratch, &byCommunity));
    if (byCommunity < plain) PetscCall(PetscArraycpy(order, grouped, graph.rows));
  }
  PetscCall(BJDArenaRewind(scratch, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}
