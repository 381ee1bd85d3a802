/* From an elimination tree to fronts, which take in their children for a few explicit zeros
   (Ashcraft and Grimes, ACM Trans. Math. Softw. 15, 1989). */
#include "direct/tree.h"
#include "direct/cost.h"
#include "direct/order.h"
#include "kernels/fronts.h"

enum { CHAIN_COLUMNS = 32 }; /* nominal: that take as long as a step from a node to its parent */
/* trial: zeros that cost as much as a front, as each row of its rest, and as their square */
static const double mergedZeros[] = {16, 2, 0.01};

/* A step of the elimination, with those that it has taken in. */
typedef struct {
  int32_t columns, node;
  int32_t child, sibling; /* the first child is the one with most rows below it */
  bool merged;            /* into its parent */
  double zeros;
} Group;

static void LinkChildren(const BJDDirectGraph *graph, const BJDElimination *e, Group groups[])
{
  for (int32_t j = 0; j < graph->vertices; j++)
    groups[j] = (Group){.columns = graph->weights[e->order[j]], .child = -1, .sibling = -1};
  for (int32_t j = 0; j < graph->vertices; j++) {
    if (e->parents[j] < 0) continue;
    int32_t *link = &groups[e->parents[j]].child;
    if (*link >= 0 && e->below[*link] > e->below[j]) link = &groups[*link].sibling;
    groups[j].sibling = *link;
    *link = j;
  }
}

/* Returns the count of the groups that are left. */
static int32_t Merge(const BJDDirectGraph *graph, const BJDElimination *e, Group groups[])
{
  int32_t count = graph->vertices;

  for (int32_t j = 0; j < graph->vertices; j++)
    for (int32_t c = groups[j].child; c >= 0; c = groups[c].sibling) {
      Group *parent = &groups[j], *child = &groups[c];
      const double height = e->below[c];
      const double added = child->columns * (parent->columns + (e->below[j] - height));
      const double zeros = parent->zeros + child->zeros + added;
      const double worth = mergedZeros[0] + (mergedZeros[1] + mergedZeros[2] * height) * height;
      child->merged = e->order[j] >= graph->inner ? e->order[c] >= graph->inner
                                                  : added == 0 || BJD_PARTS * zeros <= worth;
      if (!child->merged) continue;
      parent->columns += child->columns;
      parent->zeros = zeros;
      count--;
    }
  return count;
}

/* The steps that are left keep their order, which stays a postorder. */
static void MakeNodes(const BJDDirectGraph *graph, const BJDElimination *e, Group groups[],
                      BJDDirectTree *tree)
{
  for (int32_t j = graph->vertices - 1, s = tree->count, first = tree->rows; j >= 0; j--) {
    const int32_t parent = e->parents[j] < 0 ? -1 : groups[e->parents[j]].node;
    groups[j].node = groups[j].merged ? parent : --s;
    if (groups[j].merged) continue;
    tree->nodes[s] = (BJDTreeNode){.parent = parent,
                                   .child = -1,
                                   .sibling = parent < 0 ? -1 : tree->nodes[parent].child,
                                   .first = first -= groups[j].columns,
                                   .columns = groups[j].columns,
                                   .height = e->below[j]};
    if (parent >= 0) tree->nodes[parent].child = s;
  }
}

/* `filled` has a zero for each node, and `next` room for each vertex. */
static void NumberRows(const BJDDirectGraph *graph, const BJDElimination *e, const Group groups[],
                       int32_t filled[], int32_t next[], BJDDirectTree *tree)
{
  for (int32_t j = 0; j < graph->vertices; j++) {
    next[e->order[j]] = tree->nodes[groups[j].node].first + filled[groups[j].node];
    filled[groups[j].node] += graph->weights[e->order[j]];
  }
  for (int32_t i = 0; i < tree->rows; i++)
    tree->order[tree->steps[i] = next[graph->vertexOf[i]]++] = i;
}

/* A vertex lies below the nodes on the paths from its neighbours up to its own. Taking the vertices
   by their steps leaves each list sorted. */
static void ListRows(const BJDDirectGraph *graph, const int32_t nodeOf[], int32_t visitor[],
                     int32_t *ends[], BJDDirectTree *tree)
{
  for (int32_t s = 0; s < tree->count; s++) visitor[s] = -1;
  for (int32_t step = 0, weight; step < tree->rows; step += weight) {
    const int32_t vertex = graph->vertexOf[tree->order[step]];
    weight = graph->weights[vertex];
    for (int32_t k = graph->offsets[vertex]; k < graph->offsets[vertex + 1]; k++)
      for (int32_t s = nodeOf[graph->neighbours[k]]; s < nodeOf[vertex] && visitor[s] != vertex;
           s = tree->nodes[s].parent) {
        visitor[s] = vertex;
        for (int32_t i = 0; i < weight; i++) *ends[s]++ = tree->order[step + i];
      }
  }
}

static double PaddedTriangle(double rows)
{
  return rows * (rows + 2 * BJD_FRONT_STEP) / 2;
}

/* Entries of the fronts in a subtree: those that it leaves, and the most at one time on one thread
   and on any number. */
typedef struct {
  double left, serial, parallel;
  double chain; /* of its children */
} Need;

static void Forecast(int threads, Need needs[], BJDDirectTree *tree)
{
  Need *forest = &needs[tree->count];

  for (int32_t s = 0; s < tree->count; s++) {
    BJDTreeNode *node = &tree->nodes[s];
    const double columns = node->first < tree->inner ? node->columns : 0;
    const double size = (double)node->columns + node->height;
    const double flops = BJDColumnFlops(columns, node->height);
    /* The first rows of a slice are stored whole. */
    const double entries = BJDColumnEntries(columns, node->height) +
                           columns * (fmin(columns, BJD_SLICE_REALS / BJD_PARTS) - 1) / 2;
    const double own =
        needs[s].left + PaddedTriangle(size) + size * fmin(columns, BJD_UPDATE_DEPTH);
    Need *above = node->parent < 0 ? forest : &needs[node->parent];
    tree->flops += flops, tree->entries += entries, tree->indices += size;
    node->work += BJDFrontalWork(flops, entries, node->columns);
    *(node->parent < 0 ? &tree->work : &tree->nodes[node->parent].work) += node->work;
    above->serial = fmax(above->serial, above->left + fmax(needs[s].serial, own));
    above->parallel += fmax(needs[s].parallel, own);
    above->chain = fmax(above->chain, needs[s].chain + columns + CHAIN_COLUMNS);
    above->left += PaddedTriangle(node->height);
  }
  tree->chain = forest->chain;
  /* Each doubling of the threads adds about half, since the fronts shrink as they multiply. */
  tree->frontEntries = fmin(forest->parallel, forest->serial * (1 + log2(threads) / 2));
}

static void Build(const BJDDirectGraph *graph, const BJDElimination *e, int threads,
                  BJDScratch *scratch, BJDDirectTree *tree)
{
  Group *groups = BJDScratchArray(scratch, graph->vertices, Group);

  if (scratch->failed) return;
  LinkChildren(graph, e, groups);
  tree->count = Merge(graph, e, groups);
  tree->hopeless = BJDExceedsHost(e->entries);
  size_t length = 0;
  for (int32_t j = 0; j < graph->vertices && !tree->hopeless; j++)
    length += groups[j].merged ? 0 : (size_t)e->below[j];
  int32_t *lists = BJDScratchArray(&tree->memory, length, int32_t);
  tree->nodes = BJDScratchArray(&tree->memory, tree->count, BJDTreeNode);
  tree->order = BJDScratchArray(&tree->memory, tree->rows, int32_t);
  tree->steps = BJDScratchArray(&tree->memory, tree->rows, int32_t);
  int32_t *ofNodes = BJDScratchArray(scratch, tree->count, int32_t);
  int32_t *ofVertices = BJDScratchArray(scratch, graph->vertices, int32_t);
  int32_t **ends = BJDScratchArray(scratch, tree->count, int32_t *);
  Need *needs = BJDScratchArray(scratch, (size_t)tree->count + 1, Need);
  if (scratch->failed || tree->memory.failed) return;

  MakeNodes(graph, e, groups, tree);
  NumberRows(graph, e, groups, ofNodes, ofVertices, tree);
  Forecast(threads, needs, tree);
  if (tree->hopeless) return;
  for (int32_t j = 0; j < graph->vertices; j++) ofVertices[e->order[j]] = groups[j].node;
  for (int32_t s = 0; s < tree->count; lists += tree->nodes[s++].height)
    tree->nodes[s].below = ends[s] = lists;
  ListRows(graph, ofVertices, ofNodes, ends, tree);
}

BJDDirectTree *BJDDirectAnalyze(BJDDirectMatrix a, int32_t inner, BJDDirectMachine machine,
                                BJDStop stop)
{
  BJDDirectTree *tree = malloc(sizeof *tree);
  BJDScratch scratch = {0};
  BJDTeam team = BJDTeamCreate((int)machine.threads, stop);
  BJDElimination elimination;
  BJDDirectGraph graph;

  if (!tree) return NULL;
  *tree = (BJDDirectTree){.rows = a.rows, .inner = inner, .references = 1};
  const bool ordered = BJDDirectGraphCreate(a, inner, &scratch, &graph) &&
                       BJDChooseOrder(&graph, machine, &team, &scratch, &elimination);
  if (ordered) Build(&graph, &elimination, (int)machine.threads, &scratch, tree);
  if (!BJDScratchFree(&scratch) || !ordered || tree->memory.failed) BJDDirectTreeRelease(&tree);
  return tree;
}

BJDDirectTree *BJDDirectTreeShare(BJDDirectTree *tree)
{
  if (tree) tree->references++;
  return tree;
}

void BJDDirectTreeRelease(BJDDirectTree **tree)
{
  if (*tree && !--(*tree)->references) {
    BJDScratchFree(&(*tree)->memory);
    free(*tree);
  }
  *tree = NULL;
}
