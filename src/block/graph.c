#include "block/graph.h"
#include "base/metis_calls.h"

#include <stdbool.h>

enum { LOOKAHEAD = 8, SAMPLED_ROWS = 4096 };

static int32_t Length(BJDGraph graph, int32_t row)
{
  return graph.offsets[row + 1] - graph.offsets[row];
}

/* Following a dense row would put all its neighbours into one level. */
static bool IsDense(BJDGraph graph, int32_t row)
{
  return Length(graph, row) > 100 &&
         Length(graph, row) > 100 + 20 * (int64_t)(graph.offsets[graph.rows] / graph.rows);
}

/* A row with few neighbours tends to lie in a corner, from where the levels are narrow. */
static int32_t FindCorner(BJDGraph graph)
{
  int32_t corner = 0, shortest = INT32_MAX;

  for (int32_t i = 0; i < graph.rows; i++)
    if (Length(graph, i) > 1 && Length(graph, i) < shortest) shortest = Length(graph, corner = i);
  return corner;
}

PetscErrorCode BJDGraphBreadthFirst(BJDGraph graph, BJDArena *scratch, int32_t order[])
{
  int32_t tail = 0, unseen = 0;
  char *seen;

  PetscFunctionBegin;
  if (!graph.rows) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(BJDArenaArray(scratch, graph.rows, &seen));
  for (int32_t head = 0; tail < graph.rows; head++) {
    if (head == tail) {
      while (seen[unseen]) unseen++;
      order[tail] = tail ? unseen : FindCorner(graph);
      seen[order[tail++]] = 1;
    }
    if (head + 2 * LOOKAHEAD < tail) {
      __builtin_prefetch(graph.offsets + order[head + 2 * LOOKAHEAD]);
      __builtin_prefetch(graph.columns + graph.offsets[order[head + LOOKAHEAD]]);
      __builtin_prefetch(graph.columns + graph.offsets[order[head + LOOKAHEAD] + 1]);
    }
    const int32_t begin = graph.offsets[order[head]], end = graph.offsets[order[head] + 1];
    if (IsDense(graph, order[head])) continue;
    for (int32_t k = begin; k < end; k++) {
      const int32_t column = graph.columns[k];
      order[tail] = column;
      tail += !seen[column];
      seen[column] = 1;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A level ends with the last neighbour of the one before. */
PetscErrorCode BJDGraphLevels(BJDGraph graph, BJDArena *scratch, BJDLevels *levels)
{
  PetscInt *sizes, count = 0, deep = 0;
  int32_t *order, *places;

  PetscFunctionBegin;
  *levels = (BJDLevels){0};
  PetscCall(BJDArenaArray(scratch, graph.rows + 1, &order));
  PetscCall(BJDArenaArray(scratch, graph.rows, &places));
  PetscCall(BJDArenaArray(scratch, graph.rows, &sizes));
  PetscCall(BJDGraphBreadthFirst(graph, scratch, order));
  for (int32_t k = 0; k < graph.rows; k++) places[order[k]] = k;
  for (int32_t begin = 0, end = 1; begin < graph.rows;) {
    int32_t next = end;
    for (int32_t k = begin; k < end; k++)
      for (int32_t e = 0; !IsDense(graph, order[k]) && e < Length(graph, order[k]); e++)
        next = PetscMax(next, places[graph.columns[graph.offsets[order[k]] + e]] + 1);
    sizes[count++] = end - begin;
    levels->depth = fmax(levels->depth, (double)++deep);
    if (next == end) deep = 0, next++;
    begin = end, end = next;
  }
  PetscCall(PetscSortInt(count, sizes));
  for (PetscInt k = 0, rows = 0; 4 * (double)rows < graph.rows; rows += sizes[k++])
    levels->width = (double)sizes[k];
  for (PetscInt k = 0; k < count; k++)
    levels->approach += sizes[k] > 1 && 2 * (double)sizes[k] < levels->width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGraphMeanDistance(BJDGraph graph, const int32_t order[], BJDArena *scratch,
                                    double *distance)
{
  int64_t sum = 0, entries = 0;
  int32_t *places;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(scratch, graph.rows, &places));
  for (int32_t k = 0; k < graph.rows; k++) places[order ? order[k] : k] = k;
  for (int64_t i = 0; i < graph.rows; i += graph.rows / SAMPLED_ROWS + 1)
    for (int32_t k = graph.offsets[i]; k < graph.offsets[i + 1]; k++, entries++)
      sum += abs(places[graph.columns[k]] - places[i]);
  *distance = (double)sum / (double)PetscMax(entries, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cluster c is members[starts[c]] to members[starts[c + 1] - 1]. */
typedef struct {
  int32_t count;
  int32_t *ofRow, *members, *starts;
} Clusters;

static PetscErrorCode GrowClusters(BJDGraph graph, const int32_t order[], int32_t size,
                                   BJDArena *scratch, Clusters *clusters)
{
  int32_t tail = 0, count = 0, *ofRow, *members, *starts;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(scratch, graph.rows, &ofRow));
  PetscCall(BJDArenaArray(scratch, graph.rows, &members));
  PetscCall(BJDArenaArray(scratch, graph.rows + 1, &starts));
  for (int32_t i = 0; i < graph.rows; i++) ofRow[i] = -1;
  for (int32_t seed = 0; seed < graph.rows; seed++) {
    if (ofRow[order[seed]] >= 0) continue;
    const int32_t start = tail;
    ofRow[members[tail++] = order[seed]] = count;
    for (int32_t head = start; head < tail && tail - start < size; head++)
      for (int32_t k = graph.offsets[members[head]];
           k < graph.offsets[members[head] + 1] && tail - start < size; k++)
        if (ofRow[graph.columns[k]] < 0) ofRow[members[tail++] = graph.columns[k]] = count;
    starts[++count] = tail;
  }
  *clusters = (Clusters){count, ofRow, members, starts};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A weighted graph that is built row by row; slots[c] is where column c was last entered. */
typedef struct {
  idx_t *offsets, *columns, *weights, *slots;
} Quotient;

static PetscErrorCode CreateQuotient(int32_t rows, int64_t room, BJDArena *scratch, Quotient *q)
{
  PetscFunctionBegin;
  PetscCall(BJDArenaArray(scratch, rows + 2, &q->offsets));
  PetscCall(BJDArenaArray(scratch, room + 1, &q->columns));
  PetscCall(BJDArenaArray(scratch, room + 1, &q->weights));
  PetscCall(BJDArenaArray(scratch, rows, &q->slots));
  for (int32_t c = 0; c < rows; c++) q->slots[c] = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to the last row, which ends at offsets[row + 1]. */
static void AddEdge(Quotient *q, int32_t row, idx_t column, idx_t weight)
{
  if (column == row) return;
  if (q->slots[column] < q->offsets[row])
    q->columns[q->slots[column] = q->offsets[row + 1]++] = column;
  q->weights[q->slots[column]] += weight;
}

/* METIS takes only symmetric graphs without loops. */
static PetscErrorCode Symmetrize(int32_t rows, Quotient given, BJDArena *scratch, Quotient *sum)
{
  const idx_t edges = given.offsets[rows];
  Quotient mirror;

  PetscFunctionBegin;
  PetscCall(CreateQuotient(rows, edges, scratch, &mirror));
  for (idx_t k = 0; k < edges; k++) mirror.offsets[given.columns[k] + 2]++;
  for (int32_t c = 0; c < rows; c++) mirror.offsets[c + 2] += mirror.offsets[c + 1];
  for (int32_t c = 0; c < rows; c++)
    for (idx_t k = given.offsets[c]; k < given.offsets[c + 1]; k++) {
      const idx_t slot = mirror.offsets[given.columns[k] + 1]++;
      mirror.columns[slot] = c;
      mirror.weights[slot] = given.weights[k];
    }
  PetscCall(CreateQuotient(rows, 2 * (int64_t)edges, scratch, sum));
  for (int32_t c = 0; c < rows; c++) {
    sum->offsets[c + 1] = sum->offsets[c];
    for (idx_t k = given.offsets[c]; k < given.offsets[c + 1]; k++)
      AddEdge(sum, c, given.columns[k], given.weights[k]);
    for (idx_t k = mirror.offsets[c]; k < mirror.offsets[c + 1]; k++)
      AddEdge(sum, c, mirror.columns[k], mirror.weights[k]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGraphPartition(BJDGraph graph, const int32_t order[], int32_t cluster,
                                 int partCount, const double shares[], BJDArena *scratch,
                                 int32_t parts[])
{
  idx_t *work, *clusterParts;
  Quotient directed, symmetric;
  Clusters clusters = {0};
  real_t *targets;

  PetscFunctionBegin;
  PetscCall(GrowClusters(graph, order, cluster, scratch, &clusters));
  idx_t count = clusters.count;
  PetscCall(BJDArenaArray(scratch, count, &work));
  PetscCall(CreateQuotient(clusters.count, graph.offsets[graph.rows], scratch, &directed));
  for (int32_t c = 0; c < count; c++) {
    directed.offsets[c + 1] = directed.offsets[c];
    for (int32_t m = clusters.starts[c]; m < clusters.starts[c + 1]; m++) {
      const int32_t row = clusters.members[m];
      work[c] += Length(graph, row) + BJD_ROW_WORK;
      for (int32_t k = graph.offsets[row]; k < graph.offsets[row + 1]; k++)
        AddEdge(&directed, c, clusters.ofRow[graph.columns[k]], 1);
    }
  }
  PetscCall(Symmetrize(clusters.count, directed, scratch, &symmetric));
  PetscCall(BJDArenaArray(scratch, partCount, &targets));
  PetscCall(BJDArenaArray(scratch, count, &clusterParts));
  for (int p = 0; p < partCount; p++) targets[p] = (real_t)shares[p];
  const BJDMetisGraph weighted = {count, symmetric.offsets, symmetric.columns, work,
                                  symmetric.weights};
  const int status = BJDMetisPartition(weighted, partCount, targets, clusterParts);
  PetscCheck(status == METIS_OK, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "METIS failed with status %d: use -bjd_partition contiguous", status);
  for (int32_t i = 0; i < graph.rows; i++) parts[i] = (int32_t)clusterParts[clusters.ofRow[i]];
  PetscFunctionReturn(PETSC_SUCCESS);
}
