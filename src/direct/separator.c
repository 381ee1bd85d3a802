/* The multilevel method (Hendrickson and Rothberg, SIAM J. Sci. Comput. 20, 1998; Karypis and
   Kumar, ibid.): contract the graph, separate the small one, and improve that on the way back.
   METIS does the same, but draws from the process's one rand(), so that its calls cannot run side
   by side. */
#include "direct/separator.h"
#include "base/tuning.h"
#include "direct/scratch.h"

enum { GROWN_SEPARATORS = 3, CONTRACTED_SEPARATORS = 4, BRANCHING_SHRINKAGE = 30 }; /* trial */
enum { SEPARATOR_PASSES = 12, LEAST_UPHILL_MOVES = 10, MOST_UPHILL_MOVES = 200 };   /* trial */

typedef struct {
  int32_t gain, vertex;
} Candidate;

/* The arrays have room for the finest graph. */
typedef struct {
  BJDTeam *team;
  int32_t total; /* weight */
  uint32_t draws;
  Candidate *heap;
  int32_t heapSize, *places; /* of each vertex in the heap, from 1; else 0 */
  int32_t *listed;           /* the separator, and then each vertex that a pass pulls into it */
  int32_t *moves;            /* of a pass: a vertex that has left it, or ~vertex that has joined */
} Work;

typedef struct {
  int32_t weights[3];
} Split;

/* A poor generator will do, since it only varies the tries. */
static int32_t Draw(Work *w, int32_t count)
{
  return (int32_t)((uint64_t)(w->draws += 0x9e3779b9U) * (uint32_t)count >> 32);
}

/* Among equal gains the latest comes first, which keeps the moves together. */
static void Raise(Work *w, int32_t place, Candidate c)
{
  for (; place > 1 && w->heap[place / 2].gain <= c.gain; place /= 2)
    w->places[(w->heap[place] = w->heap[place / 2]).vertex] = place;
  w->places[(w->heap[place] = c).vertex] = place;
}

static int32_t Pop(Work *w)
{
  const int32_t best = w->heap[1].vertex;
  const Candidate last = w->heap[w->heapSize--];
  int32_t place = 1;

  for (int32_t child; (child = 2 * place) <= w->heapSize; place = child) {
    child += child < w->heapSize && w->heap[child + 1].gain > w->heap[child].gain;
    if (w->heap[child].gain < last.gain) break;
    w->places[(w->heap[place] = w->heap[child]).vertex] = place;
  }
  w->places[(w->heap[place] = last).vertex] = place;
  w->places[best] = 0;
  return best;
}

/* v has joined the separator. If it comes from the far side, its neighbours there gain by that. */
static void Enter(const BJDWeightedGraph *g, Work *w, const char sides[], int far, int32_t v,
                  bool pulled)
{
  int32_t gain = g->weights[v];

  for (int32_t k = g->offsets[v]; k < g->offsets[v + 1]; k++) {
    const int32_t u = g->neighbours[k];
    gain -= sides[u] == far ? g->weights[u] : 0;
    if (pulled && w->places[u])
      Raise(w, w->places[u], (Candidate){w->heap[w->places[u]].gain + g->weights[v], u});
  }
  Raise(w, ++w->heapSize, (Candidate){gain, v});
}

/* The separator's weight, as if raised to that of one with equal sides. */
static double Cost(Split s)
{
  return (s.weights[BJD_SEPARATOR] + 0.5) / ((s.weights[0] + 0.5) * (s.weights[1] + 0.5));
}

/* Moves vertices of the separator to the near side, each of which pulls in its neighbours of the
   far one, and keeps the moves up to the best state. Returns whether that is a new one. */
static bool Advance(const BJDWeightedGraph *g, Work *w, int near, char sides[], int32_t *count,
                    Split *best)
{
  const int far = !near;
  const int32_t patience = PetscMin(*count + LEAST_UPHILL_MOVES, MOST_UPHILL_MOVES);
  int32_t listed = *count, moves = 0, kept = 0;
  Split now = *best;

  for (int32_t i = 0; i < listed; i++) Enter(g, w, sides, far, w->listed[i], false);
  for (int32_t vain = 0; w->heapSize && vain < patience; vain++) {
    const int32_t v = Pop(w);
    if (now.weights[near] + g->weights[v] > largestSide * w->total) break;
    sides[w->moves[moves++] = v] = (char)near;
    now.weights[near] += g->weights[v], now.weights[BJD_SEPARATOR] -= g->weights[v];
    for (int32_t k = g->offsets[v]; k < g->offsets[v + 1]; k++) {
      const int32_t u = g->neighbours[k];
      if (sides[u] != far) continue;
      sides[w->listed[listed++] = u] = BJD_SEPARATOR;
      w->moves[moves++] = ~u;
      now.weights[far] -= g->weights[u], now.weights[BJD_SEPARATOR] += g->weights[u];
      Enter(g, w, sides, far, u, true);
    }
    if (Cost(now) < Cost(*best)) *best = now, kept = moves, vain = -1;
  }
  while (w->heapSize) w->places[w->heap[w->heapSize--].vertex] = 0;
  while (moves > kept) {
    const int32_t v = w->moves[--moves];
    sides[v < 0 ? ~v : v] = (char)(v < 0 ? far : BJD_SEPARATOR);
  }
  *count = 0;
  for (int32_t i = 0; i < listed; i++)
    if (sides[w->listed[i]] == BJD_SEPARATOR) w->listed[(*count)++] = w->listed[i];
  return kept > 0;
}

static Split Improve(const BJDWeightedGraph *g, Work *w, char sides[])
{
  Split split = {{0}};
  int32_t count = 0;

  for (int32_t v = 0; v < g->vertices; v++) {
    split.weights[(int)sides[v]] += g->weights[v];
    if (sides[v] == BJD_SEPARATOR) w->listed[count++] = v;
  }
  int near = split.weights[1] < split.weights[0];
  for (int pass = 0, idle = 0; pass < SEPARATOR_PASSES && idle < 2; pass++, near = !near)
    idle = Advance(g, w, near, sides, &count, &split) ? 0 : idle + 1;
  return split;
}

/* Side 0 grows breadth first from a random vertex, to nearly half the weight. */
static void Grow(const BJDWeightedGraph *g, Work *w, char sides[])
{
  int32_t *queue = w->listed, seed = Draw(w, g->vertices), weight = 0;

  memset(sides, 1, (size_t)g->vertices);
  for (int32_t head = 0, tail = 0; weight < (1 - largestSide / 2) * w->total / 2; head++) {
    if (head == tail) {
      while (sides[seed] != 1) seed = (seed + 1) % g->vertices;
      queue[tail++] = seed;
    }
    const int32_t v = queue[head];
    sides[v] = 0, weight += g->weights[v];
    for (int32_t k = g->offsets[v]; k < g->offsets[v + 1]; k++)
      if (sides[g->neighbours[k]] == 1) sides[queue[tail++] = g->neighbours[k]] = BJD_SEPARATOR;
  }
}

/* Pairs each vertex with the free neighbour that is most strongly tied to it for its weight.
   Returns the count of the pairs and the lone ones, which `members` lists. */
static int32_t Match(const BJDWeightedGraph *g, Work *w, int32_t coarse[], int32_t members[][2])
{
  const int32_t heaviest = 2 * (w->total / COARSEST_VERTICES + 1), first = Draw(w, g->vertices);
  int32_t count = 0;

  for (int32_t v = 0; v < g->vertices; v++) coarse[v] = -1;
  for (int32_t i = 0; i < g->vertices; i++) {
    const int32_t v = first + i < g->vertices ? first + i : first + i - g->vertices;
    int32_t partner = v;
    float best = 0;
    if (coarse[v] >= 0) continue;
    for (int32_t k = g->offsets[v]; k < g->offsets[v + 1]; k++) {
      const int32_t u = g->neighbours[k];
      if (coarse[u] >= 0 || g->weights[u] > heaviest - g->weights[v]) continue;
      const float strength = g->strengths ? (float)g->strengths[k] : 1;
      const float rating = strength * strength / (float)g->weights[u];
      if (rating > best) best = rating, partner = u;
    }
    members[count][0] = v, members[count][1] = partner;
    coarse[v] = coarse[partner] = count++;
  }
  return count;
}

/* coarse <- the vertex of `small` that each one has become. */
static void Contract(const BJDWeightedGraph *g, Work *w, BJDScratch *scratch, int32_t coarse[],
                     BJDWeightedGraph *small)
{
  int32_t(*members)[2] = (int32_t(*)[2])w->moves, *slots = w->listed;
  const int32_t count = Match(g, w, coarse, members);
  const size_t edges = (size_t)g->offsets[g->vertices];
  const BJDWeightedGraph s = *small = (BJDWeightedGraph){
      count, BJDScratchArray(scratch, count + 1, int32_t), BJDScratchArray(scratch, edges, int32_t),
      BJDScratchArray(scratch, count, int32_t), BJDScratchArray(scratch, edges, int32_t)};

  for (int32_t c = 0; c < count; c++) slots[c] = -1;
  for (int32_t c = 0, end = 0; c < count && !scratch->failed; s.offsets[++c] = end)
    for (int m = 0, begin = end; m <= (members[c][0] != members[c][1]); m++) {
      const int32_t v = members[c][m];
      s.weights[c] += g->weights[v];
      for (int32_t k = g->offsets[v], stop = g->offsets[v + 1]; k < stop; k++) {
        const int32_t d = coarse[g->neighbours[k]];
        if (d == c) continue;
        /* Without a branch, which no processor could foresee. */
        const bool fresh = slots[d] < begin;
        const int32_t slot = slots[d] = fresh ? end : slots[d];
        s.neighbours[slot] = d;
        s.strengths[slot] += g->strengths ? g->strengths[k] : 1;
        end += fresh;
      }
    }
}

static Split Separate(const BJDWeightedGraph *g, Work *w, int32_t branchAt, char sides[]);

/* The best of so many tries. */
static Split Try(const BJDWeightedGraph *g, Work *w, int tries, bool contracts, char sides[])
{
  BJDScratch scratch = {0};
  char *trial = BJDScratchArray(&scratch, g->vertices, char);
  Split best = {{0, 0, w->total}};

  for (int k = 0; k < tries && trial; k++) {
    if (!contracts) Grow(g, w, trial);
    const Split split = contracts ? Separate(g, w, 0, trial) : Improve(g, w, trial);
    if (k && Cost(split) >= Cost(best)) continue;
    best = split;
    memcpy(sides, trial, (size_t)g->vertices);
  }
  if (!BJDScratchFree(&scratch)) BJDTeamFail(w->team, BJD_DIRECT_TOO_LARGE);
  return best;
}

/* From a graph of `branchAt` vertices on, several contractions compete. */
static Split Separate(const BJDWeightedGraph *g, Work *w, int32_t branchAt, char sides[])
{
  if (g->vertices <= COARSEST_VERTICES) return Try(g, w, GROWN_SEPARATORS, false, sides);
  if (g->vertices <= branchAt) return Try(g, w, CONTRACTED_SEPARATORS, true, sides);

  BJDScratch scratch = {0};
  int32_t *coarse = BJDScratchArray(&scratch, g->vertices, int32_t);
  char *smallSides = BJDScratchArray(&scratch, g->vertices, char);
  BJDWeightedGraph small;
  Split split = {{0, 0, w->total}};

  if (!scratch.failed) Contract(g, w, &scratch, coarse, &small);
  if (!scratch.failed && BJDTeamGoesOn(w->team)) {
    /* Stars leave little to match. */
    if (small.vertices > 0.9 * g->vertices) Try(&small, w, 1, false, smallSides);
    else Separate(&small, w, branchAt, smallSides);
    for (int32_t v = 0; v < g->vertices; v++) sides[v] = smallSides[coarse[v]];
    split = Improve(g, w, sides);
  }
  if (!BJDScratchFree(&scratch)) BJDTeamFail(w->team, BJD_DIRECT_TOO_LARGE);
  return split;
}

void BJDFindSeparator(const BJDWeightedGraph *graph, BJDTeam *team, char sides[])
{
  const size_t n = (size_t)graph->vertices;
  BJDScratch scratch = {0};
  Work w = {.team = team,
            .heap = BJDScratchArray(&scratch, n + 1, Candidate),
            .places = BJDScratchArray(&scratch, n, int32_t),
            .listed = BJDScratchArray(&scratch, n, int32_t),
            .moves = BJDScratchArray(&scratch, 2 * n, int32_t)};

  for (size_t v = 0; v < n; v++) w.total += graph->weights[v];
  if (!scratch.failed) Separate(graph, &w, graph->vertices / BRANCHING_SHRINKAGE, sides);
  if (!BJDScratchFree(&scratch)) BJDTeamFail(team, BJD_DIRECT_TOO_LARGE);
}
