#include "block/moves.h"
#include "block/communities.h"
#include "block/permute.h"

#include <dlfcn.h>

enum { LEAST_ORDER_GAIN = 3 }; /* by which an order on trial must bring entries to the diagonal */

static PetscInt RowWork(const BJDHostPart parts[2], PetscInt row)
{
  return BJDRowLength(parts, row) + BJDRowLength(parts + 1, row) + BJD_ROW_WORK;
}

/* Walks along the rows, and passes to the next rank when one has its share of the total work. */
typedef struct {
  const double *shares;
  int ranks, rank;
  double total, done, limit;
} Cutter;

static int32_t Cut(Cutter *cutter, double work)
{
  while (cutter->rank + 1 < cutter->ranks &&
         cutter->done + work / 2 > (cutter->limit + cutter->shares[cutter->rank]) * cutter->total)
    cutter->limit += cutter->shares[cutter->rank++];
  cutter->done += work;
  return cutter->rank;
}

/* Turns move->numbers from ranks into row numbers; the rows of a rank keep their order. */
static PetscErrorCode NumberByRank(BJDSpace *space, BJDMove *move)
{
  BJDContext *context = space->context;
  PetscInt *counts, *totals, *next;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &counts));
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &totals));
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &next));
  for (PetscInt i = 0; i < space->rows; i++) counts[move->numbers[i]]++;
  PetscCallMPI(MPI_Allreduce(counts, totals, context->ranks, MPIU_INT, MPI_SUM, context->comm));
  PetscCallMPI(MPI_Scan(counts, next, context->ranks, MPIU_INT, MPI_SUM, context->comm));
  for (PetscInt r = 0, first = 0; r < context->ranks; first += totals[r++])
    next[r] += first - counts[r];
  for (PetscInt i = 0; i < space->rows; i++) move->numbers[i] = next[move->numbers[i]]++;
  move->rows = totals[context->rank];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPlanContiguous(const BJDOperator *A, const double shares[], BJDMove *move)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  Cutter cutter = {.shares = shares,
                   .ranks = context->ranks,
                   .total = A->nonzeros + BJD_ROW_WORK * (double)space->globalRows};
  BJDHostRows host;
  const BJDHostPart *parts = host.parts;
  double own = 0;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(A->aij, &host));
  for (PetscInt i = 0; i < space->rows; i++) own += (double)RowWork(parts, i);
  PetscCallMPI(MPI_Scan(&own, &cutter.done, 1, MPI_DOUBLE, MPI_SUM, context->comm));
  cutter.done -= own;
  PetscCall(BJDArenaArray(&context->arena, space->rows, &move->numbers));
  for (PetscInt i = 0; i < space->rows; i++)
    move->numbers[i] = Cut(&cutter, (double)RowWork(parts, i));
  PetscCall(NumberByRank(space, move));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPlanBoxes(const BJDOperator *A, const double shares[], BJDGrid grid,
                            double *cutShare, BJDMove *move)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  double *before, cut[2] = {0, (double)A->remote.csr.nonzeros};
  PetscInt *ofGhosts;
  BJDHostRows host;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, context->ranks + 1, &before));
  for (PetscMPIInt r = 0; r < context->ranks; r++) before[r + 1] = before[r] + shares[r];
  PetscCall(BJDArenaArray(&context->arena, space->rows, &move->numbers));
  for (PetscInt i = 0; i < space->rows; i++)
    move->numbers[i] = BJDBoxOf(grid, context->ranks, before, space->firstRow + i);
  PetscCall(BJDArenaArray(&context->arena, A->remote.csr.columns, &ofGhosts));
  PetscCall(BJDHaloFetchNumbers(A->halo, move->numbers, ofGhosts));
  PetscCall(BJDMatGetHostRows(A->aij, &host));
  for (int p = 0; p < 2; p++)
    for (PetscInt i = 0; i < space->rows; i++)
      for (PetscInt k = 0; k < BJDRowLength(&host.parts[p], i); k++)
        cut[0] +=
            (p ? ofGhosts : move->numbers)[host.parts[p].columns[host.parts[p].offsets[i] + k]] !=
            move->numbers[i];
  PetscCall(BJDReduce(context, cut, 2, MPI_SUM));
  *cutShare = cut[0] / fmax(cut[1], 1);
  PetscCall(NumberByRank(space, move));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's rows: whole with global columns, or else their diagonal block. */
PetscErrorCode BJDGetPattern(const BJDOperator *A, PetscBool whole, BJDGraph *graph)
{
  BJDSpace *space = A->space;
  const PetscInt first = whole ? space->firstRow : 0;
  BJDHostRows host;
  const BJDHostPart *parts = host.parts;
  int32_t count = 0;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(A->aij, &host));
  graph->rows = (int32_t)space->rows;
  PetscCall(BJDArenaArray(&space->context->arena, space->rows + 1, &graph->offsets));
  PetscCall(BJDArenaArray(&space->context->arena, A->local.csr.nonzeros + A->remote.csr.nonzeros,
                          &graph->columns));
  for (PetscInt i = 0; i < space->rows; i++) {
    for (PetscInt k = parts[0].offsets[i]; k < parts[0].offsets[i + 1]; k++)
      graph->columns[count++] = (int32_t)(first + parts[0].columns[k]);
    if (whole && parts[1].offsets)
      for (PetscInt k = parts[1].offsets[i]; k < parts[1].offsets[i + 1]; k++)
        graph->columns[count++] = (int32_t)A->ghosts[parts[1].columns[k]];
    graph->offsets[i + 1] = count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPlanLocalOrder(const BJDOperator *A, BJDMove *move)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  BJDGraph graph;
  int32_t *order;

  PetscFunctionBegin;
  PetscCall(BJDGetPattern(A, PETSC_FALSE, &graph));
  PetscCall(BJDArenaArray(&context->arena, space->rows + 1, &order));
  PetscCall(BJDGraphOrder(graph, &context->arena, order));
  PetscCall(BJDArenaArray(&context->arena, space->rows, &move->numbers));
  for (PetscInt k = 0; k < space->rows; k++) move->numbers[order[k]] = space->firstRow + k;
  move->rows = space->rows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The pattern of A + A^T, which a partitioner needs. */
static PetscErrorCode CreateAdjacency(Mat A, Mat *adjacency)
{
  Mat sum;

  PetscFunctionBegin;
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &sum));
  PetscCall(MatAXPY(sum, 1, A, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatConvert(sum, MATMPIADJ, MAT_INITIAL_MATRIX, adjacency));
  PetscCall(MatDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc hands PT-Scotch its own integers, and Debian pairs the wide ones with a narrow library. */
static PetscBool ScotchFits(void)
{
  int (*integerBytes)(void);

  *(void **)&integerBytes = dlsym(RTLD_DEFAULT, "SCOTCH_numSizeof");
  return PetscDefined(HAVE_PTSCOTCH) && (!integerBytes || integerBytes() == sizeof(PetscInt));
}

PetscErrorCode BJDPlanInParallel(const BJDOperator *A, const double shares[], const char **name,
                                 BJDMove *move)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  /* The partitioners sum the weights in 32 bits. */
  const double unit = ceil((A->nonzeros + BJD_ROW_WORK * (double)space->globalRows) / 1e9);
  MatPartitioning partitioning;
  BJDHostRows host;
  const BJDHostPart *parts = host.parts;
  const PetscInt *ranks;
  PetscReal *targets;
  PetscInt *work;
  Mat adjacency;
  IS result;

  PetscFunctionBegin;
  *name = PetscDefined(HAVE_PARMETIS) ? MATPARTITIONINGPARMETIS
          : ScotchFits()              ? MATPARTITIONINGPTSCOTCH
                                      : NULL;
  if (!*name) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMatGetHostRows(A->aij, &host));
  PetscCall(CreateAdjacency(A->aij, &adjacency));
  PetscCall(MatPartitioningCreate(PetscObjectComm((PetscObject)A->aij), &partitioning));
  PetscCall(MatPartitioningSetAdjacency(partitioning, adjacency));
  PetscCall(MatPartitioningSetType(partitioning, *name));
  /* The partitioning frees both arrays. */
  PetscCall(PetscMalloc1(space->rows + 1, &work));
  for (PetscInt i = 0; i < space->rows; i++)
    work[i] = (PetscInt)ceil((double)RowWork(parts, i) / unit);
  PetscCall(MatPartitioningSetVertexWeights(partitioning, work));
  PetscCall(PetscMalloc1(context->ranks, &targets));
  PetscCall(PetscArraycpy(targets, shares, context->ranks));
  PetscCall(MatPartitioningSetPartitionWeights(partitioning, targets));
  PetscCall(MatPartitioningApply(partitioning, &result));
  PetscCall(BJDArenaArray(&context->arena, space->rows, &move->numbers));
  PetscCall(ISGetIndices(result, &ranks));
  PetscCall(PetscArraycpy(move->numbers, ranks, space->rows));
  PetscCall(ISRestoreIndices(result, &ranks));
  PetscCall(ISDestroy(&result));
  PetscCall(MatPartitioningDestroy(&partitioning));
  PetscCall(MatDestroy(&adjacency));
  PetscCall(NumberByRank(space, move));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* How an array is spread over the ranks; known on rank 0. */
typedef struct {
  int *counts, *starts;
} Spread;

static PetscErrorCode Gather(BJDSpace *space, int count, const int32_t own[], int32_t all[],
                             Spread *spread)
{
  BJDContext *context = space->context;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &spread->counts));
  PetscCall(BJDArenaArray(&context->arena, context->ranks + 1, &spread->starts));
  PetscCallMPI(MPI_Gather(&count, 1, MPI_INT, spread->counts, 1, MPI_INT, 0, context->comm));
  for (int r = 0; r < context->ranks; r++)
    spread->starts[r + 1] = spread->starts[r] + spread->counts[r];
  PetscCallMPI(MPI_Gatherv(own, count, MPI_INT32_T, all, spread->counts, spread->starts,
                           MPI_INT32_T, 0, context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherPattern(const BJDOperator *A, BJDGraph *all, Spread *rows)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  Spread entries;
  BJDGraph own;

  PetscFunctionBegin;
  PetscCall(BJDGetPattern(A, PETSC_TRUE, &own));
  all->rows = context->rank ? 0 : (int32_t)space->globalRows;
  PetscCall(BJDArenaArray(&context->arena, all->rows + 1, &all->offsets));
  PetscCall(BJDArenaArray(&context->arena, context->rank ? 0 : A->nonzeros, &all->columns));
  PetscCall(Gather(space, own.rows, own.offsets + 1, all->offsets + 1, rows));
  PetscCall(Gather(space, own.offsets[own.rows], own.columns, all->columns, &entries));
  for (int r = 0; r < context->ranks; r++)
    for (int i = rows->starts[r]; i < rows->starts[r + 1]; i++)
      all->offsets[i + 1] += entries.starts[r];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the counts negative if the trial fails. */
static PetscErrorCode NumberSerially(BJDSpace *space, BJDGraph graph, const double shares[],
                                     BJDSerialPlan plan, PetscInt numbers[], PetscInt counts[])
{
  BJDContext *context = space->context;
  Cutter cutter = {.shares = shares,
                   .ranks = context->ranks,
                   .total = graph.offsets[graph.rows] + BJD_ROW_WORK * (double)graph.rows};
  double distances[2] = {INFINITY, 0}; /* before and after */
  int32_t *order, *parts;
  PetscInt *next;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, graph.rows + 1, &order));
  PetscCall(BJDArenaArray(&context->arena, graph.rows, &parts));
  PetscCall(BJDGraphOrder(graph, &context->arena, order));
  for (int k = 0; k < 2 && plan.onTrial; k++)
    PetscCall(BJDGraphMeanDistance(graph, k ? order : NULL, &context->arena, &distances[k]));
  if (LEAST_ORDER_GAIN * distances[1] >= distances[0]) {
    for (int r = 0; r < context->ranks; r++) counts[r] = -1;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (plan.cluster)
    PetscCall(BJDGraphPartition(graph, order, plan.cluster, context->ranks, shares, &context->arena,
                                parts));
  for (int32_t k = 0; k < graph.rows; k++) {
    const int32_t i = order[k];
    if (!plan.cluster)
      parts[i] = Cut(&cutter, graph.offsets[i + 1] - graph.offsets[i] + BJD_ROW_WORK);
    counts[parts[i]]++;
  }
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &next));
  for (int r = 1; r < context->ranks; r++) next[r] = next[r - 1] + counts[r - 1];
  for (int32_t k = 0; k < graph.rows; k++) {
    const int32_t i = plan.reorder ? order[k] : k;
    numbers[i] = next[parts[i]]++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPlanOnOneRank(const BJDOperator *A, const double shares[], BJDSerialPlan plan,
                                BJDMove *move)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  PetscInt *numbers, *counts;
  BJDGraph graph = {0};
  Spread rows = {0};

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, space->rows, &move->numbers));
  const BJDArena mark = context->arena;
  PetscCall(GatherPattern(A, &graph, &rows));
  PetscCall(BJDArenaArray(&context->arena, graph.rows, &numbers));
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &counts));
  if (!context->rank) PetscCall(NumberSerially(space, graph, shares, plan, numbers, counts));
  PetscCallMPI(MPI_Scatter(counts, 1, MPIU_INT, &move->rows, 1, MPIU_INT, 0, context->comm));
  if (move->rows < 0) move->numbers = NULL;
  else
    PetscCallMPI(MPI_Scatterv(numbers, rows.counts, rows.starts, MPIU_INT, move->numbers,
                              (int)space->rows, MPIU_INT, 0, context->comm));
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}
