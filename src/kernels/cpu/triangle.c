/* Solves with a supernodal factor. Threads take branches of its elimination tree. A branch works on
   copies of the rows above it, in the spare rows of x, so no two threads write one row. Near
   the root, where branches are too few, all threads share each supernode. */
#include "backend.h"
#include "supernode.h"

#include <stdlib.h>
#include <string.h>

enum { BRANCHES_PER_THREAD = 4, SERIAL_ENTRIES = 100000 };

typedef struct {
  BJDRange slices;
  double entries;
  int32_t stage;            /* it follows the branches of lower stages */
  bool shared;              /* by all threads; it then has no copies */
  int32_t firstCopy, count; /* in x, of the rows that `above` lists */
  const int32_t *above;
} Branch;

typedef struct {
  BJDSlice *slices;
  int32_t *indices;
  Branch *branches; /* by stage */
  int32_t branchCount;
  int32_t firstSum; /* in x, of the rows that shared supernodes take */
  bool isComplex;
} Triangle;

static int32_t Columns(const BJDSupernodes *l, int32_t s)
{
  return l->firstColumns[s + 1] - l->firstColumns[s];
}

static int32_t Rows(const BJDSupernodes *l, int32_t s)
{
  return (int32_t)(l->indexStarts[s + 1] - l->indexStarts[s]);
}

static int32_t SliceColumns(const BJDSupernodes *l)
{
  return BJD_SLICE_REALS / (1 + l->isComplex);
}

typedef struct {
  double entries; /* of its subtree */
  int32_t first;  /* supernode of that subtree */
  int32_t stage;
} Node;

/* The entries of its supernodes. */
typedef struct {
  double all, largest;
} Stage;

static int ByStage(const void *left, const void *right)
{
  const Branch *a = left, *b = right;
  if (a->stage != b->stage) return a->stage - b->stage;
  if (a->entries != b->entries) return a->entries < b->entries ? 1 : -1;
  return (a->slices.begin > b->slices.begin) - (a->slices.begin < b->slices.begin);
}

/* Appends the supernodes from `first` to `root`. copyOf is -1 for all rows, before and after. */
static void AddBranch(const BJDSupernodes *l, int32_t first, int32_t root, Branch *branch,
                      int32_t copyOf[], Triangle *t)
{
  const int32_t step = SliceColumns(l);

  for (int32_t i = 0; i < branch->count; i++) copyOf[branch->above[i]] = branch->firstCopy + i;
  for (int64_t k = l->indexStarts[first]; k < l->indexStarts[root + 1]; k++)
    t->indices[k] = copyOf[l->indices[k]] < 0 ? l->indices[k] : copyOf[l->indices[k]];
  for (int32_t i = 0; i < branch->count; i++) copyOf[branch->above[i]] = -1;
  for (int32_t s = first; s <= root; s++) {
    const double *values = l->slices[s];
    for (int32_t j = 0, left = Columns(l, s); left > 0; j += step, left -= step) {
      const BJDSlice slice = {.values = values,
                              .indices = t->indices + l->indexStarts[s] + j,
                              .rows = Rows(l, s) - j,
                              .columns = left < step ? left : step,
                              .own = l->firstColumns[s] + j,
                              .hasDiagonal = true};
      t->slices[branch->slices.end++] = slice;
      values += (ptrdiff_t)slice.rows * slice.columns * (1 + l->isComplex);
    }
  }
}

/* A branch is a largest subtree of at most so many entries, or one supernode above those. */
static void Divide(const BJDSupernodes *l, double most, int threads, Node nodes[], Stage stages[],
                   int32_t copyOf[], Triangle *t, int32_t *spareRows)
{
  ptrdiff_t slices = 0;

  for (int32_t s = 0; s < l->count; s++) nodes[s] = (Node){.first = s};
  for (int32_t s = 0; s < l->count; s++) {
    Node *node = &nodes[s], *parent = l->parents[s] < 0 ? NULL : &nodes[l->parents[s]];
    const double own = (double)Rows(l, s) * Columns(l, s);
    node->entries += own;
    node->stage += node->entries > most;
    stages[node->stage].all += own;
    if (own > stages[node->stage].largest) stages[node->stage].largest = own;
    if (!parent) continue;
    parent->entries += node->entries;
    if (node->first < parent->first) parent->first = node->first;
    if (node->stage > parent->stage) parent->stage = node->stage;
  }
  for (int32_t s = 0; s < l->count; s++) {
    if (!nodes[s].stage && l->parents[s] >= 0 && !nodes[l->parents[s]].stage) continue;
    Branch *branch = &t->branches[t->branchCount++];
    const Stage *stage = &stages[nodes[s].stage];
    const double own = (double)Rows(l, s) * Columns(l, s);
    /* Its stage would leave the threads idle for a fifth of their time. */
    const bool shared =
        nodes[s].stage && own >= SERIAL_ENTRIES && 0.8 * threads * stage->largest > stage->all;
    *branch = (Branch){.slices = {slices, slices},
                       .entries = nodes[s].stage ? own : nodes[s].entries,
                       .shared = shared,
                       .stage = nodes[s].stage,
                       .firstCopy = l->rows + *spareRows,
                       .count = shared ? 0 : Rows(l, s) - Columns(l, s),
                       .above = l->indices + l->indexStarts[s] + Columns(l, s)};
    AddBranch(l, nodes[s].stage ? s : nodes[s].first, s, branch, copyOf, t);
    slices = branch->slices.end;
    *spareRows += branch->count;
  }
  t->firstSum = l->rows + *spareRows;
  *spareRows += threads * BJD_SUPERNODE_SUMS;
  qsort(t->branches, t->branchCount, sizeof *t->branches, ByStage);
}

int BJDCpuCreateTriangle(BJDBackend *backend, const BJDSupernodes *l, int32_t *spareRows,
                         BJDTriangle **triangle)
{
  BJDCpu *cpu = backend;
  size_t slices = 0;
  double entries = 0;

  for (int32_t s = 0; s < l->count; s++) {
    slices += (Columns(l, s) + SliceColumns(l) - 1) / SliceColumns(l);
    entries += (double)Rows(l, s) * Columns(l, s);
  }
  const int parts = entries < SERIAL_ENTRIES ? 1 : cpu->threads;
  Triangle *t = *triangle = BJDCpuAllocate(cpu, sizeof *t);
  *spareRows = 0;
  if (!t) return 1;
  *t = (Triangle){.slices = BJDCpuAllocate(cpu, slices * sizeof *t->slices),
                  .indices = BJDCpuAllocate(cpu, l->indexStarts[l->count] * sizeof *t->indices),
                  .branches = BJDCpuAllocate(cpu, l->count * sizeof *t->branches),
                  .isComplex = l->isComplex};
  Stage *stages = BJDCpuScratch(cpu, (l->count + 1) * sizeof(Stage) + l->count * sizeof(Node) +
                                         l->rows * sizeof(int32_t));
  if (!t->slices || !t->indices || !t->branches || !stages) return 1;

  memset(stages, 0, (l->count + 1) * sizeof *stages);
  Node *nodes = (Node *)(stages + l->count + 1);
  int32_t *copyOf = memset(nodes + l->count, -1, l->rows * sizeof *copyOf);
  if (parts > 1) {
    Divide(l, entries / (BRANCHES_PER_THREAD * parts), parts, nodes, stages, copyOf, t, spareRows);
  } else {
    t->branches[t->branchCount++] = (Branch){0};
    AddBranch(l, 0, l->count - 1, t->branches, copyOf, t);
  }
  return 0;
}

int BJDCpuDestroyTriangle(BJDBackend *backend, BJDTriangle *triangle)
{
  Triangle *t = triangle;
  (void)backend;
  if (!t) return 0;
  BJDCpuFree(t->slices);
  BJDCpuFree(t->indices);
  BJDCpuFree(t->branches);
  BJDCpuFree(t);
  return 0;
}

static double *Row(BJDPanel x, ptrdiff_t row)
{
  return (double *)x.data + row * x.stride;
}

typedef struct {
  const BJDCpu *cpu;
  const Triangle *t;
  _Atomic int32_t next;
  int32_t end;
  bool transposed;
  BJDPanel x;
} Branches;

/* Each thread takes the next one that is left. */
static void SolveBranches(void *job, BJDPart part)
{
  Branches *all = job;
  const BJDPanel x = all->x;
  const size_t rowBytes = x.width * sizeof(double);

  (void)part;
  for (int32_t k; (k = all->next++) < all->end;) {
    const Branch *b = &all->t->branches[k];
    if (b->shared) continue;
    for (int32_t i = 0; i < b->count; i++)
      if (all->transposed) memcpy(Row(x, b->firstCopy + i), Row(x, b->above[i]), rowBytes);
      else memset(Row(x, b->firstCopy + i), 0, rowBytes);
    all->cpu->loops[false]->triangle(all->t->slices, b->slices, all->t->isComplex, all->transposed,
                                     x);
  }
}

static void SolveStage(const BJDCpu *cpu, const Triangle *t, int32_t begin, int32_t end,
                       bool transposed, BJDPanel x)
{
  const bool several = end - begin > 1 && !t->branches[end - 2].shared;

  BJDCpuRun(several ? cpu->threads : 1, SolveBranches,
            &(Branches){cpu, t, begin, end, transposed, x});
  for (const Branch *b = t->branches + begin; !transposed && b < t->branches + end; b++)
    for (int32_t i = 0; i < b->count; i++)
      for (int j = 0; j < x.width; j++) Row(x, b->above[i])[j] += Row(x, b->firstCopy + i)[j];
  for (const Branch *b = t->branches + begin; b < t->branches + end && b->shared; b++)
    BJDCpuSolveSupernode(cpu,
                         (BJDCpuSupernode){t->slices + b->slices.begin,
                                           (int32_t)(b->slices.end - b->slices.begin), t->firstSum,
                                           t->isComplex},
                         transposed, x);
}

int BJDCpuSolveTriangle(BJDBackend *backend, const BJDTriangle *triangle, bool transposed,
                        BJDPanel x)
{
  const Triangle *t = triangle;
  const Branch *branches = t->branches;

  for (int32_t begin = 0, end = 0; !transposed && begin < t->branchCount; begin = end) {
    while (end < t->branchCount && branches[end].stage == branches[begin].stage) end++;
    SolveStage(backend, t, begin, end, false, x);
  }
  for (int32_t end = t->branchCount, begin = end; transposed && end > 0; end = begin) {
    while (begin > 0 && branches[begin - 1].stage == branches[end - 1].stage) begin--;
    SolveStage(backend, t, begin, end, true, x);
  }
  return 0;
}
