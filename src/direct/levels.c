/* Nested dissection whose separators are levels of breadth-first searches (George and Liu, SIAM J.
   Numer. Anal. 15, 1978). It is quick, and on lattices finds the planes, which the multilevel
   method does not; on other meshes its separators are far larger. */
#include "base/tuning.h"
#include "direct/methods.h"

enum { SEPARATED = -1, SEARCHES = 3, LEAST_TASK_VERTICES = 2000 };

/* Parts are not adjacent, and each has its own range of the lists. So threads share all arrays. */
typedef struct {
  const BJDDirectGraph *graph;
  BJDTeam *team;
  int32_t *order, *queue, *ends; /* the last: of each level in the queue */
  int32_t *marks;                /* of each vertex; a search raises those that it reaches */
  int32_t leaf;                  /* vertices of a part that is left as it is */
} Dissection;

typedef struct {
  int32_t begin, end;
  int32_t mark; /* of all its vertices */
  int cuts;     /* that are left, which bounds the time where the sides are very unequal */
} Part;

typedef struct {
  int32_t begin, end; /* of a level */
  double ratio;       /* of its weight to the product of the sides' */
} Cut;

/* From the queue's vertices between begin and end. Returns the end of those that it reaches. */
static int32_t Search(const Dissection *d, int32_t mark, int32_t begin, int32_t end,
                      int32_t *levels)
{
  const int32_t *offsets = d->graph->offsets, *neighbours = d->graph->neighbours;
  int32_t *queue = d->queue, *marks = d->marks, *ends = d->ends + begin;

  for (int32_t i = begin; i < end; i++) marks[queue[i]] = mark + 1;
  for (*levels = 0; begin < end;)
    for (const int32_t last = ends[(*levels)++] = end; begin < last; begin++)
      for (int32_t k = offsets[queue[begin]], stop = offsets[queue[begin] + 1]; k < stop; k++)
        if (marks[neighbours[k]] == mark) marks[queue[end++] = neighbours[k]] = mark + 1;
  return end;
}

static double Weigh(const Dissection *d, int32_t begin, int32_t end)
{
  int32_t weight = 0;

  for (int32_t i = begin; i < end; i++) weight += d->graph->weights[d->queue[i]];
  return weight;
}

/* If the last search has a better level, its queue becomes the part's order. */
static void Improve(const Dissection *d, Part part, int32_t levels, Cut *best)
{
  const int32_t *ends = d->ends + part.begin;
  const double all = Weigh(d, part.begin, part.end), former = best->ratio;
  double before = Weigh(d, part.begin, ends[0]);

  for (int32_t l = 1; l < levels - 1; l++) {
    const double own = Weigh(d, ends[l - 1], ends[l]);
    const double ratio = own / (before * (all - before - own));
    if (ratio < best->ratio) *best = (Cut){ends[l - 1], ends[l], ratio};
    before += own;
  }
  if (best->ratio < former)
    memcpy(d->order + part.begin, d->queue + part.begin,
           (size_t)(part.end - part.begin) * sizeof *d->order);
}

static int32_t CountMarked(const Dissection *d, int32_t vertex, int32_t mark)
{
  int32_t count = 0;

  for (int32_t k = d->graph->offsets[vertex]; k < d->graph->offsets[vertex + 1]; k++)
    count += d->marks[d->graph->neighbours[k]] == mark;
  return count;
}

/* The next search starts from a corner of the last level or from all of it, whose levels are flat
   where those of a point are bent. Returns the end of its sources in the queue. */
static int32_t Restart(const Dissection *d, Part part, int32_t levels, bool fromCorner)
{
  const int32_t *last = d->queue + d->ends[part.begin + levels - 2];
  const int32_t count = (int32_t)(d->queue + part.end - last);

  if (!fromCorner) {
    memmove(d->queue + part.begin, last, (size_t)count * sizeof *last);
    return part.begin + count;
  }
  for (int32_t i = 0, least = INT32_MAX; i < count; i++) {
    const int32_t degree = CountMarked(d, last[i], part.mark);
    if (degree < least) least = degree, d->queue[part.begin] = last[i];
  }
  return part.begin + 1;
}

static void Dissect(const Dissection *d, Part part);

static void Spawn(const Dissection *d, Part part)
{
  if (part.end - part.begin >= LEAST_TASK_VERTICES) {
#pragma omp task
    Dissect(d, part);
  } else {
    Dissect(d, part);
  }
}

/* A first search has ended early, at `reached`. */
static void SplitComponents(const Dissection *d, Part part, int32_t reached)
{
  d->ends[part.begin] = reached;
  for (int32_t i = part.begin, levels; i < part.end; i++) {
    if (d->marks[d->order[i]] != part.mark) continue;
    const int32_t begin = reached;
    d->queue[begin] = d->order[i];
    d->ends[begin] = reached = Search(d, part.mark, begin, begin + 1, &levels);
  }
  memcpy(d->order + part.begin, d->queue + part.begin,
         (size_t)(part.end - part.begin) * sizeof *d->order);
  for (int32_t begin = part.begin, end; begin < part.end; begin = end) {
    end = d->ends[begin];
    Spawn(d, (Part){begin, end, part.mark + 1, part.cuts});
  }
}

/* The vertices of the level that touch the far side go last, and the others join the near one. */
static void Separate(const Dissection *d, Part part, Cut cut)
{
  int32_t *order = d->order, *separator = d->queue + part.begin, count = 0, near = cut.begin;
  const int32_t far = part.end - cut.end;

  for (int32_t i = cut.end; i < part.end; i++) d->marks[order[i]]++;
  for (int32_t i = cut.begin; i < cut.end; i++)
    if (CountMarked(d, order[i], part.mark + 1)) separator[count++] = order[i];
    else order[near++] = order[i];
  memmove(order + near, order + cut.end, (size_t)far * sizeof *order);
  for (int32_t i = 0; i < count; i++) d->marks[order[near + far + i] = separator[i]] = SEPARATED;
  Spawn(d, (Part){part.begin, near, part.mark, part.cuts - 1});
  Dissect(d, (Part){near, near + far, part.mark + 1, part.cuts - 1});
}

static void Dissect(const Dissection *d, Part part)
{
  Cut best = {.ratio = INFINITY};
  int32_t levels = 0;

  if (part.end - part.begin <= d->leaf || !part.cuts ||
      (part.end - part.begin >= LEAST_TASK_VERTICES && !BJDTeamGoesOn(d->team)))
    return;
  d->queue[part.begin] = d->order[part.begin];
  for (int search = 0; search < SEARCHES; search++, part.mark++) {
    const int32_t sources = search ? Restart(d, part, levels, search == 1) : part.begin + 1;
    const int32_t reached = Search(d, part.mark, part.begin, sources, &levels);
    if (reached < part.end) {
      SplitComponents(d, part, reached);
      return;
    }
    Improve(d, part, levels, &best);
  }
  if (best.end) Separate(d, part, best);
}

bool BJDOrderByLevels(const BJDDirectGraph *graph, BJDTeam *team, int32_t order[])
{
  BJDScratch scratch = {0};
  Dissection d = {.graph = graph,
                  .team = team,
                  .order = order,
                  .queue = BJDScratchArray(&scratch, graph->inner, int32_t),
                  .ends = BJDScratchArray(&scratch, graph->inner, int32_t),
                  .marks = BJDScratchArray(&scratch, graph->vertices, int32_t)};
  double rows = 0;

  if (scratch.failed) return BJDScratchFree(&scratch);
  for (int32_t v = 0; v < graph->vertices; v++) {
    order[v] = v;
    rows += graph->weights[v];
    if (v >= graph->inner) d.marks[v] = SEPARATED;
  }
  d.leaf = (int32_t)fmax(LEAF_ROWS * (graph->vertices / rows), 2);
  /* Sides of 1 to 4 need three times the cuts that equal ones do. */
  const Part whole = {.end = graph->inner, .cuts = 3 * ilogb(rows)};
#pragma omp parallel num_threads(graph->inner > 2 * LEAST_TASK_VERTICES ? team->threads : 1)
#pragma omp single
  Dissect(&d, whole);
  return BJDScratchFree(&scratch) && BJDTeamGoesOn(team);
}

double BJDWidestLevel(const BJDDirectGraph *graph)
{
  BJDScratch scratch = {0};
  const Dissection d = {.graph = graph,
                        .queue = BJDScratchArray(&scratch, graph->vertices, int32_t),
                        .ends = BJDScratchArray(&scratch, graph->vertices, int32_t),
                        .marks = BJDScratchArray(&scratch, graph->vertices, int32_t)};
  int32_t levels = 0;
  double widest = 0;

  if (!scratch.failed && graph->vertices) Search(&d, 0, 0, 1, &levels);
  for (int32_t l = 1; l < levels; l++) widest = fmax(widest, Weigh(&d, d.ends[l - 1], d.ends[l]));
  BJDScratchFree(&scratch);
  return widest;
}
