/* Decides whether moving the rows pays for its own time. The evidence is a small sample and the
   counts that the operator has anyway, so a good order costs next to nothing. */
#include "block/arrange.h"
#include "block/graph.h"
#include "block/memory.h"
#include "block/moves.h"

enum {
  FEWEST_ROWS = 30000, /* below this a panel stays in the cache, in any order */
  WINDOWS = 8,
  WINDOW_ROWS = 128,
  WINDOW_ENTRIES = 4096,
  PAGE_ROWS = 64,      /* rows of a panel in one page of memory */
  RANKS_FOR_BOXES = 5, /* for fewer, slabs have about as small a halo */
  RANKS_FOR_METIS = 8  /* for fewer, slices of the breadth-first order have as small a halo */
};

/* Rank 0 takes the pattern up to this size. */
static const double serialNonzeros = 1e8, serialRows = 5e7, serialBytesPerNonzero = 80;
static const double tolerableImbalance = 0.2;

/* Nominal figures: the block products of a short solve; seconds for an entry that misses the cache
   and for a row of the halo; seconds per nonzero to order it and to move it. */
static const double products = 150, missSeconds = 3e-9, haloSeconds = 2e-8, orderSeconds = 1e-8,
                    moveSeconds = 2.5e-8;

static const double productsPerLayer = 2; /* of a grid, along all its axes together */
/* Of the bandwidth. With less the CPUs would save a GPU less than its waits for their halos cost.
 */
static const double leastHostShare = 0.25;
static const double pencilFactor = 8; /* in products: those with B, and in a preconditioner */

/* Bytes per second that this rank streams while all others do so too. */
static PetscErrorCode MeasureSpeed(BJDContext *context, double *speed)
{
  /* Beyond the caches of either kind of rank, and long beside a GPU's launch. */
  const size_t count = (size_t)1 << (context->kernels->onDevice ? 24 : 21);
  const double duration = 0.005;
  double *x, *y, start = 0, seconds = 0, passes = -1;

  PetscFunctionBegin;
  PetscCall(BJDKernel(context, allocate, count * sizeof *x, false, (void **)&x));
  PetscCall(BJDKernel(context, allocate, count * sizeof *y, false, (void **)&y));
  PetscCall(BJDKernel(context, random, (int32_t)(count / BJD_PANEL_WIDTH), &(BJDRandomKey){0},
                      (BJDPanel){x, BJD_PANEL_WIDTH, BJD_PANEL_WIDTH, false}));
  while (passes < 1 || seconds < duration) {
    PetscCall(BJDKernel(context, stream, BJD_STREAM_COPY, count, y, x, NULL, NULL));
    PetscCall(BJDCheckKernel(context, context->kernels->synchronize(context->backend)));
    if (++passes == 0) { /* the first one maps the pages */
      PetscCallMPI(MPI_Barrier(context->comm));
      start = MPI_Wtime();
    }
    seconds = MPI_Wtime() - start;
  }
  *speed = 2 * passes * (double)(count * sizeof *x) / seconds;
  PetscCall(BJDKernel(context, release, false, x));
  PetscCall(BJDKernel(context, release, false, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WeighBySpeed(BJDContext *context, double *weight)
{
  double sums[2] = {0, 0}; /* of the CPUs and the GPUs */

  PetscFunctionBegin;
  PetscCall(MeasureSpeed(context, weight));
  sums[context->kernels->onDevice] = *weight;
  PetscCall(BJDReduce(context, sums, 2, MPI_SUM));
  if (!context->kernels->onDevice && sums[0] < leastHostShare * (sums[0] + sums[1])) *weight = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindShares(const BJDArrangeSettings *settings, BJDSpace *space,
                                 double shares[])
{
  BJDContext *context = space->context;
  double own = 1, sum = 0;

  PetscFunctionBegin;
  if (settings->weightCount) own = settings->weights[context->rank % settings->weightCount];
  else if (context->device == BJD_DEVICE_HYBRID && context->ranks > 1)
    PetscCall(WeighBySpeed(context, &own));
  PetscCallMPI(MPI_Allgather(&own, 1, MPI_DOUBLE, shares, 1, MPI_DOUBLE, context->comm));
  for (int r = 0; r < context->ranks; r++) sum += shares[r];
  for (int r = 0; r < context->ranks; r++) shares[r] /= sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assess(const BJDOperator *A, const double shares[],
                             BJDArrangement *arrangement)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  const double own =
      (double)(A->local.csr.nonzeros + A->remote.csr.nonzeros) + BJD_ROW_WORK * (double)space->rows;
  const double total = A->nonzeros + BJD_ROW_WORK * (double)space->globalRows;

  PetscFunctionBegin;
  arrangement->imbalance = PetscMax(own / PetscMax(shares[context->rank] * total, 1) - 1, 0);
  arrangement->haloRows = A->remote.csr.columns;
  PetscCall(BJDReduce(context, &arrangement->imbalance, 1, MPI_MAX));
  PetscCall(BJDReduce(context, &arrangement->haloRows, 1, MPI_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fraction of the entries in a few runs of rows that are the first to touch their page. */
static PetscErrorCode SampleScatter(const BJDOperator *A, double *scatter)
{
  const BJDCsr *csr = &A->local.csr;
  PetscInt pages[WINDOW_ENTRIES];
  double touched = 0, entries = 0;

  PetscFunctionBegin;
  for (int64_t w = 0; w < WINDOWS; w++) {
    const int64_t first = (2 * w + 1) * csr->rows / (2 * (int64_t)WINDOWS);
    const int32_t begin = csr->offsets[first];
    PetscInt count = csr->offsets[PetscMin(first + WINDOW_ROWS, csr->rows)] - begin;
    count = PetscMin(count, WINDOW_ENTRIES);
    for (PetscInt k = 0; k < count; k++) pages[k] = csr->indices[begin + k] / PAGE_ROWS;
    entries += (double)count;
    PetscCall(PetscSortRemoveDupsInt(&count, pages));
    touched += (double)count;
  }
  *scatter = entries > 0 ? touched / entries : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows that this rank gets as messages for a product. */
static double SentRows(const BJDOperator *A)
{
  return A->neighbours ? (double)A->neighbours->farCount : A->remote.csr.columns;
}

static PetscErrorCode OrderPays(const BJDOperator *A, PetscBool pencil, PetscBool serial,
                                PetscBool *pays)
{
  BJDSpace *space = A->space;
  BJDContext *context = space->context;
  double scatter = 0;

  PetscFunctionBegin;
  /* A GPU hides its misses, and finishes before the host has looked at the matrix. */
  if (!context->kernels->onDevice) PetscCall(SampleScatter(A, &scatter));
  /* Every order touches some new pages, and leaves some halo. */
  const double misses =
      scatter > 0.25 ? scatter * (double)(A->local.csr.nonzeros + A->remote.csr.nonzeros) : 0;
  const double halo = PetscMax(SentRows(A) - 0.5 * (double)space->rows, 0);
  double gain = products * (pencil ? pencilFactor : 1) *
                (misses * missSeconds / context->threads + halo * haloSeconds);
  PetscCall(BJDReduce(context, &gain, 1, MPI_SUM));
  const double ordering = orderSeconds * (serial ? context->ranks : 50);
  *pays = (PetscBool)(gain > 2 * A->nonzeros * (ordering + moveSeconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FitsOneRank(const BJDOperator *A, double gigabytes, PetscBool *fits)
{
  BJDSpace *space = A->space;
  double bytes = 1e9 * gigabytes;

  PetscFunctionBegin;
  if (gigabytes == 0) {
    BJDBudget budget;
    PetscCall(BJDBudgetMeasure(space->context, 0, &budget));
    bytes = budget.host * space->context->ranksOnNode;
    PetscCall(BJDReduce(space->context, &bytes, 1, MPI_MIN));
  }
  *fits = (PetscBool)(A->nonzeros <= serialNonzeros && (double)space->globalRows <= serialRows &&
                      A->nonzeros * serialBytesPerNonzero <= bytes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDOperator **A, **B;
  const double *shares;
  BJDArrangement *result;
} Task;

/* Partitions and orders in one move, unless the plan is on trial and fails. */
static PetscErrorCode MoveSerially(const Task *task, BJDSerialPlan plan, PetscBool *moved)
{
  BJDMove move;

  PetscFunctionBegin;
  PetscCall(BJDPlanOnOneRank(*task->A, task->shares, plan, &move));
  *moved = (PetscBool)(move.rows >= 0);
  if (!*moved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMoveRows(&move, task->A, task->B));
  task->result->partition = plan.cluster ? "metis" : "contiguous";
  if (plan.reorder) task->result->reorder = "bfs";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MoveInParallel(const Task *task, BJDPartition partition, PetscBool reorder)
{
  const char *name = NULL;
  BJDMove move;

  PetscFunctionBegin;
  if (partition == BJD_PARTITION_METIS)
    PetscCall(BJDPlanInParallel(*task->A, task->shares, &name, &move));
  if (partition != BJD_PARTITION_NONE) {
    if (!name) PetscCall(BJDPlanContiguous(*task->A, task->shares, &move));
    PetscCall(BJDMoveRows(&move, task->A, task->B));
    task->result->partition = name ? name : "contiguous";
  }
  if (reorder) {
    PetscCall(BJDPlanLocalOrder(*task->A, &move));
    PetscCall(BJDMoveRows(&move, task->A, task->B));
    task->result->reorder = "bfs";
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A deep grid takes more products than a short solve. A wrong guess shows in the entries cut. */
static PetscErrorCode MoveIntoBoxes(const Task *task, PetscBool *moved)
{
  const BJDOperator *A = *task->A;
  double sent = SentRows(A), cutShare = 1;
  BJDGrid grid;
  BJDMove move;

  PetscFunctionBegin;
  PetscCall(BJDReduce(A->space->context, &sent, 1, MPI_SUM));
  PetscCall(BJDGuessGrid(A, &grid));
  const double steps =
      fmax(products, productsPerLayer * (double)(grid.sizes[0] + grid.sizes[1] + grid.sizes[2]));
  const double gain = steps * sent * haloSeconds, cost = 2 * A->nonzeros * moveSeconds;
  if (grid.sizes[1] > 1 && gain > 3 * cost)
    PetscCall(BJDPlanBoxes(A, task->shares, grid, &cutShare, &move));
  *moved = cutShare < 0.75 && gain * (1 - cutShare) > cost;
  if (!*moved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMoveRows(&move, task->A, task->B));
  task->result->partition = "boxes";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The partition that is used if a new order does not pay. */
static BJDPartition PlainPartition(const BJDArrangeSettings *settings, const BJDSpace *space,
                                   double imbalance)
{
  BJDContext *context = space->context;
  if (context->ranks == 1) return BJD_PARTITION_NONE;
  if (settings->partition == BJD_PARTITION_METIS &&
      space->globalRows / context->ranks < BJD_ROWS_PER_PART)
    return BJD_PARTITION_CONTIGUOUS;
  if (settings->partition != BJD_PARTITION_AUTO) return settings->partition;
  return settings->weightCount || settings->reorder == BJD_REORDER_BFS ||
                 (imbalance > tolerableImbalance &&
                  (space->globalRows >= FEWEST_ROWS || context->device == BJD_DEVICE_HYBRID))
             ? BJD_PARTITION_CONTIGUOUS
             : BJD_PARTITION_NONE;
}

static PetscErrorCode Move(const BJDArrangeSettings *settings, double gigabytes, const Task *task)
{
  BJDSpace *space = (*task->A)->space;
  BJDContext *context = space->context;
  PetscBool mayPartition = settings->partition == BJD_PARTITION_AUTO && context->ranks > 1;
  const PetscBool forced = (PetscBool)(settings->reorder == BJD_REORDER_BFS);
  BJDPartition plain = PlainPartition(settings, space, task->result->imbalance);
  PetscBool pays = PETSC_FALSE, serial = PETSC_FALSE, moved = PETSC_FALSE;

  PetscFunctionBegin;
  /* A partitioner cannot leave a rank empty. */
  for (int r = 0; r < context->ranks; r++)
    if (task->shares[r] == 0)
      mayPartition = PETSC_FALSE,
      plain = plain == BJD_PARTITION_METIS ? BJD_PARTITION_CONTIGUOUS : plain;
  if (mayPartition && !forced && context->device == BJD_DEVICE_CPU &&
      context->ranks >= RANKS_FOR_BOXES && space->globalRows >= FEWEST_ROWS)
    PetscCall(MoveIntoBoxes(task, &moved));
  if (moved) PetscFunctionReturn(PETSC_SUCCESS);
  if (context->ranks > 1) PetscCall(FitsOneRank(*task->A, gigabytes, &serial));
  if (space->globalRows >= FEWEST_ROWS)
    PetscCall(
        OrderPays(*task->A, *task->B != NULL, (PetscBool)(serial || context->ranks == 1), &pays));
  const PetscBool reorder = (PetscBool)(forced || (settings->reorder == BJD_REORDER_AUTO && pays));
  BJDPartition partition = plain;
  if (mayPartition && pays)
    partition = serial && reorder && context->ranks < RANKS_FOR_METIS ? BJD_PARTITION_CONTIGUOUS
                                                                      : BJD_PARTITION_METIS;
  if (!serial ||
      !(partition == BJD_PARTITION_METIS || (partition == BJD_PARTITION_CONTIGUOUS && reorder)))
    PetscFunctionReturn(MoveInParallel(task, partition, reorder));

  BJDSerialPlan plan = {.reorder = reorder,
                        .onTrial = (PetscBool)(!forced && plain != BJD_PARTITION_METIS)};
  /* Asked for by name, METIS sees every row. */
  if (partition == BJD_PARTITION_METIS)
    plan.cluster = mayPartition ? BJDGraphClusterRows(space->globalRows, context->ranks) : 1;
  PetscCall(MoveSerially(task, plan, &moved));
  if (!moved) PetscCall(MoveInParallel(task, plain, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArrange(const BJDArrangeSettings *settings, PetscBool movable, double gigabytes,
                          BJDOperator **A, BJDOperator **B, BJDArrangement *arrangement)
{
  BJDSpace *space = (*A)->space;
  BJDContext *context = space->context;
  const BJDArena mark = context->arena;
  double *shares;

  PetscFunctionBegin;
  *arrangement = (BJDArrangement){.partition = "none", .reorder = "none"};
  if (!(*A)->aij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &shares));
  PetscCall(FindShares(settings, space, shares));
  PetscCall(Assess(*A, shares, arrangement));
  if (movable) PetscCall(Move(settings, gigabytes, &(Task){A, B, shares, arrangement}));
  if (space->userNumbers) PetscCall(Assess(*A, shares, arrangement));
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}
