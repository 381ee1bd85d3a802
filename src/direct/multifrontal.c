#include "direct/multifrontal.h"
#include "base/tuning.h"
#include "direct/elimination.h"
#include "direct/scaling.h"

#include <omp.h>

/* trial: of a factor's memory, for delays and alignment */
static const double spareFactorShare = 0.03;
static const double leastOffloadedFlops = 3e9; /* trial: of a front that a device helps with */
enum { LEAST_OFFLOADED_DEPTH = 128 };          /* nominal: pivots that pay for the bus */
static const double workBytesPerRow = 400;     /* derived: a panel, its spare rows, and orders */

enum { STORED_SLICES = 4 }; /* in one piece of work */

typedef struct {
  _Alignas(64) int32_t *map; /* for BJDFrontAssemble() */
  BJDExtent run;             /* in the factors' pool */
  BJDBackend *lane;
} Worker;

typedef struct {
  BJDFrontJob job;
  double addedFlops;
  BJDDirectFactors *factors;
  BJDPool pool; /* of the fronts */
  Worker *workers;
  double grain; /* the work of a task */
  char deviceError[256];

  /* For each node. */
  BJDFront *fronts;
  double **slices;          /* of each side in turn */
  double *added;            /* flops, by the delays in its subtree */
  _Atomic int32_t *waiting; /* for so many children */
} Traversal;

typedef struct {
  const BJDActiveFront *active;
  int side;
  PetscScalar *slices;
} Storing;

static inline void Interleave(int count, const PetscScalar *const from[], const double scales[],
                              int32_t begin, int32_t end, PetscScalar *restrict to)
{
  for (int32_t i = begin; i < end; i++)
    for (int c = 0; c < count; c++) *to++ = from[c][i] * scales[c];
}

/* The columns of a definite factor take the roots of D. */
static void StoreSlices(void *context, int32_t piece)
{
  const Storing *storing = context;
  const BJDActiveFront *active = storing->active;
  const BJDFront *front = active->front;
  const int32_t step = STORED_SLICES * BJD_GROUP, end = PetscMin((piece + 1) * step, front->pivots);

  for (int32_t j = piece * step; j < end; j += BJD_GROUP) {
    const int count = PetscMin(end - j, BJD_GROUP);
    PetscScalar *to = storing->slices + BJDTriangleEntries(front->size, BJD_GROUP, j);
    const PetscScalar *from[BJD_GROUP];
    double scales[BJD_GROUP];
    for (int c = 0; c < count; c++) {
      from[c] = active->columns[storing->side][j + c];
      scales[c] = 1;
      if (active->job->kind != BJD_DIRECT_DEFINITE) continue;
      scales[c] = sqrt(PetscRealPart(active->D[j + c].diagonal));
      front->inverse[j + c].diagonal = 1;
    }
    if (count == BJD_GROUP) Interleave(BJD_GROUP, from, scales, j, front->size, to);
    else Interleave(count, from, scales, j, front->size, to);
    for (int c = 0; c < count; c++) to[c * count + c] = 1 / scales[c];
  }
}

/* Moves the pivots' columns to the factors, and leaves the rest for the parent. */
static bool Store(Traversal *t, const BJDActiveFront *active, int32_t s, Worker *worker)
{
  BJDFront *front = active->front;
  const size_t entries = BJDTriangleEntries(front->size, BJD_GROUP, front->pivots);
  const int32_t step = STORED_SLICES * BJD_GROUP;

  for (int side = 0; side < BJDSides(t->job.kind); side++) {
    Storing storing = {active, side,
                       BJDPoolKeep(&t->factors->pool, &worker->run, entries * sizeof(PetscScalar))};
    if (!storing.slices) return false;
    t->slices[(size_t)side * t->job.tree->count + s] = (double *)storing.slices;
    BJDTeamShare(&t->job.team, BJD_FLOPS_OF_A_PASS * (double)entries,
                 (front->pivots + step - 1) / step, StoreSlices, &storing);
    if (front->pivots == front->size) BJDPoolReturn(&t->pool, &front->sides[side]);
    else
      BJDPoolShorten(&t->pool, &front->sides[side],
                     BJDEntriesBefore(front->size, front->pivots) * sizeof(PetscScalar));
  }
  return true;
}

/* Gives the front its memory. `work` is for the active one, and for so many places. */
static bool Open(Traversal *t, Worker *worker, size_t placeCount, BJDActiveFront *active,
                 BJDPiece *work, int32_t **places)
{
  BJDFront *front = active->front;
  const size_t sides = (size_t)BJDSides(t->job.kind), rows = (size_t)BJDPadded(front->size);
  const size_t candidates = (size_t)front->candidates;
  const size_t scalars = rows * (2 + PetscMin(candidates, BJD_UPDATE_DEPTH));

  for (size_t side = 0; side < sides; side++) {
    front->sides[side] =
        BJDPoolTake(&t->pool, BJDEntriesBefore(front->size, front->size) * sizeof(PetscScalar));
    if (!front->sides[side].data) return false;
  }
  front->inverse = BJDPoolKeep(&t->factors->pool, &worker->run,
                               candidates * (sizeof(BJDPivot) + sides * sizeof(int32_t)));
  *work = BJDPoolTake(&t->pool, scalars * sizeof(PetscScalar) + candidates * sizeof(BJDPivot) +
                                    sides * rows * sizeof(void *) + placeCount * sizeof(int32_t));
  if (!front->inverse || !work->data) return false;
  active->spare[0] = (PetscScalar *)work->data;
  active->spare[1] = active->spare[0] + rows;
  active->right = active->spare[1] + rows;
  active->D = (BJDPivot *)(active->spare[0] + scalars);
  void **columns = (void **)(active->D + candidates);
  for (size_t side = 0; side < sides; side++, columns += rows) {
    front->labels[side] = (int32_t *)(front->inverse + candidates) + side * candidates;
    active->columns[side] = columns;
    for (int32_t j = 0; j < front->size; j++) columns[j] = BJDFrontColumn(front, (int)side, j);
  }
  *places = (int32_t *)columns;
  return true;
}

static void CloseFront(Traversal *t, int32_t s)
{
  for (int side = 0; side < BJDSides(t->job.kind); side++)
    BJDPoolReturn(&t->pool, &t->fronts[s].sides[side]);
}

/* A thread that waits in a node runs only that node's tasks, so it keeps its worker. */
static BJDDirectStatus FactorNode(Traversal *t, int32_t s, BJDPiece *work)
{
  const BJDTreeNode *nodes = t->job.tree->nodes, *node = &nodes[s];
  Worker *worker = &t->workers[omp_get_thread_num()];
  BJDFront *front = &t->fronts[s];
  BJDActiveFront active = {.job = &t->job, .front = front};
  size_t placeCount = 0;
  int32_t *places;

  front->candidates = node->columns;
  t->added[s] = -BJDColumnFlops(node->columns, node->height);
  for (int32_t c = node->child; c >= 0; c = nodes[c].sibling) {
    front->candidates += t->fronts[c].candidates - t->fronts[c].pivots;
    placeCount += (size_t)(t->fronts[c].size - t->fronts[c].pivots);
    t->added[s] += t->added[c];
  }
  front->size = front->candidates + node->height;
  if (t->added[s] + BJDColumnFlops(front->candidates, node->height) > t->addedFlops)
    return BJD_DIRECT_OUTGROWN;
  if (!Open(t, worker, placeCount, &active, work, &places)) return BJD_DIRECT_TOO_LARGE;
  BJDFrontAssemble(&active, t->fronts, s, worker->map, places);
  for (int32_t c = node->child; c >= 0; c = nodes[c].sibling) CloseFront(t, c);
  /* No front follows the last, whose columns still need fresh pages. */
  if (s == t->job.tree->count - 1) BJDPoolRelease(&t->pool);
  if (node->first >= t->job.tree->inner) return BJD_DIRECT_DONE;
  BJDFrontOffload(&active, &worker->lane);
  BJDFrontEliminate(&active);
  if (t->job.team.status != BJD_DIRECT_DONE) return t->job.team.status;
  if (!node->height && front->pivots < front->candidates) return BJD_DIRECT_SINGULAR;
  t->added[s] += BJDColumnFlops(front->pivots, front->size - front->pivots);
  return Store(t, &active, s, worker) ? BJD_DIRECT_DONE : BJD_DIRECT_TOO_LARGE;
}

/* Such a node is no part of a task's range, but follows the child that ends last. */
static bool IsUpper(const Traversal *t, int32_t s)
{
  return s >= 0 && t->job.tree->nodes[s].work > t->grain && t->job.tree->nodes[s].child >= 0;
}

static void FactorRange(Traversal *t, int32_t begin, int32_t end)
{
  for (int32_t lower = begin; lower < end; lower++)
    for (int32_t s = lower; s != lower || !IsUpper(t, s);) {
      BJDPiece work = {0};
      if (t->job.team.status != BJD_DIRECT_DONE) return;
      const BJDDirectStatus status = FactorNode(t, s, &work);
      BJDPoolReturn(&t->pool, &work);
      if (status != BJD_DIRECT_DONE) BJDTeamFail(&t->job.team, status);
      s = t->job.tree->nodes[s].parent;
      if (!IsUpper(t, s) || --t->waiting[s]) break;
    }
}

/* A task is a range of whole subtrees. */
static void Traverse(Traversal *t)
{
  const BJDDirectTree *tree = t->job.tree;
  double work = 0;

  for (int32_t s = 0; s < tree->count; s++)
    if (IsUpper(t, tree->nodes[s].parent)) t->waiting[tree->nodes[s].parent]++;
  if (!BJDTeamGoesOn(&t->job.team)) return;
#pragma omp parallel num_threads(t->job.team.threads)
#pragma omp single
  for (int32_t begin = 0, s = 0; s < tree->count; s++) {
    const BJDTreeNode *node = &tree->nodes[s];
    if (!IsUpper(t, s) && (node->parent < 0 || IsUpper(t, node->parent))) work += node->work;
    if (work < t->grain / 2 && s < tree->count - 1) continue;
#pragma omp task if (t->job.team.threads > 1)
    FactorRange(t, begin, s + 1);
    begin = s + 1, work = 0;
  }
}

/* Sets the lines and the scales. */
static BJDDirectStatus Prepare(BJDFrontJob *job, BJDDirectMatrix a, BJDScratch *scratch,
                               BJDDirectFactors *f)
{
  const int sides = BJDSides(job->kind);
  int *changes = BJDScratchArray(scratch, (size_t)sides * a.rows, int);
  double *scales = BJDScratchArray(&f->memory, (size_t)sides * a.rows, double);

  job->lines[0] = a;
  job->lines[1] = sides == 2 ? BJDDirectTranspose(a, scratch) : a;
  if (scratch->failed || f->memory.failed) return BJD_DIRECT_TOO_LARGE;
  for (size_t i = 0; i < (size_t)sides * a.rows; i++) scales[i] = 1;
  job->scales[0] = f->scales[0] = scales;
  job->scales[1] = f->scales[1] = scales + (size_t)(sides - 1) * a.rows;
  return job->kind == BJD_DIRECT_DEFINITE ||
                 BJDEquilibrate(sides, job->lines, job->team.threads, changes, f->scales)
             ? BJD_DIRECT_DONE
             : BJD_DIRECT_SINGULAR;
}

/* Of the kernels' scratch, in whole tiles. A small factor has no use for all that they can take. */
static size_t PackedLength(const BJDDirectTree *tree)
{
  const size_t tile = (size_t)BJD_UPDATE_TILE * BJD_UPDATE_DEPTH;
  const double tiles = ceil(BJD_PARTS * tree->entries / (4.0 * (double)tile));

  return tile * (size_t)fmax(fmin(tiles, BJD_UPDATE_ROWS / BJD_UPDATE_TILE), 1);
}

/* The slices and the labels, with what the runs leave over. */
static double KeptBytes(const BJDDirectTree *tree, BJDDirectKind kind, int threads)
{
  const double bytes = BJDSides(kind) * (sizeof(PetscScalar) * tree->entries + 4.0 * tree->rows) +
                       (double)sizeof(BJDPivot) * tree->rows + 32.0 * tree->count;
  return (1 + spareFactorShare) * bytes + (double)threads * BJD_POOL_RUN;
}

static double FrontBytes(const BJDDirectTree *tree, BJDDirectKind kind, int threads)
{
  return (double)BJDSides(kind) * sizeof(PetscScalar) * tree->frontEntries +
         (double)threads * (double)(sizeof(double) * PackedLength(tree) + sizeof(Worker) + 64);
}

/* The threads of a small factorization would take longer to wake than to work. */
static int CountThreads(const BJDDirectTree *tree, int threads)
{
  return tree->work > leastThreadedSeconds ? threads : 1;
}

/* Beside the pools: the tree, the triangles and the solver's copies of their indices and slices,
   and the transpose. */
static double OtherBytes(const BJDDirectTree *tree, BJDDirectKind kind, double nonzeros)
{
  const int sides = BJDSides(kind);

  return (1 + 2.0 * sides) * sizeof(int32_t) * tree->indices + workBytesPerRow * tree->rows +
         (sides - 1) * nonzeros * (sizeof(PetscScalar) + sizeof(PetscInt));
}

BJDDirectDevice BJDDirectDeviceOf(const BJDKernels *kernels, BJDBackend *backend)
{
  return (BJDDirectDevice){kernels->fronts ? kernels : NULL, backend, leastOffloadedFlops,
                           LEAST_OFFLOADED_DEPTH};
}

double BJDDirectBytes(const BJDDirectTree *tree, BJDDirectKind kind, double nonzeros, int threads)
{
  threads = CountThreads(tree, threads);
  return KeptBytes(tree, kind, threads) + FrontBytes(tree, kind, threads) +
         OtherBytes(tree, kind, nonzeros);
}

static BJDDirectStatus Run(Traversal *t, BJDScratch *scratch)
{
  const BJDDirectTree *tree = t->job.tree;
  const size_t threads = (size_t)t->job.team.threads;
  int32_t *maps = BJDScratchArray(scratch, threads * tree->rows, int32_t);
  BJDPiece own =
      BJDPoolTake(&t->pool, threads * (sizeof(Worker) + sizeof(double) * t->job.packedLength));

  t->fronts = BJDScratchArray(scratch, tree->count, BJDFront);
  t->added = BJDScratchArray(scratch, tree->count, double);
  t->waiting = BJDScratchArray(scratch, tree->count, _Atomic int32_t);
  t->slices =
      BJDScratchArray(&t->factors->memory, (size_t)BJDSides(t->job.kind) * tree->count, double *);
  if (!own.data || scratch->failed || !t->slices) {
    BJDPoolReturn(&t->pool, &own);
    return BJD_DIRECT_TOO_LARGE;
  }
  t->workers = (Worker *)own.data;
  t->job.packed = (double *)(t->workers + threads);
  for (size_t k = 0; k < threads; k++) t->workers[k] = (Worker){.map = maps + k * tree->rows};
  Traverse(t);
  if (t->job.deviceError)
    (void)snprintf(t->deviceError, sizeof t->deviceError, "%s", t->job.deviceError);
  for (size_t k = 0; k < threads; k++)
    if (t->workers[k].lane) t->job.device.kernels->fronts->destroyLane(t->workers[k].lane);
  if (t->job.team.status == BJD_DIRECT_DONE &&
      !BJDDirectFactorsCollect(tree, t->fronts, t->slices, t->factors))
    BJDTeamFail(&t->job.team, BJD_DIRECT_TOO_LARGE);
  t->factors->flops = tree->flops;
  for (int32_t s = 0; s < tree->count; s++) {
    if (tree->nodes[s].parent < 0) t->factors->flops += t->added[s];
    CloseFront(t, s);
  }
  BJDPoolReturn(&t->pool, &own);
  return t->job.team.status;
}

PetscErrorCode BJDDirectFactor(const BJDDirectTree *tree, BJDDirectMatrix a,
                               BJDDirectSettings settings, BJDDirectFactors *factors,
                               BJDDirectStatus *status)
{
  const BJDDirectKind kind = settings.kind;
  const int threads = CountThreads(tree, settings.threads);
  const double most = (double)(PTRDIFF_MAX / 2);
  _Atomic ptrdiff_t allowed =
      (ptrdiff_t)fmin(settings.bytes - OtherBytes(tree, kind, (double)a.offsets[a.rows]), most);
  BJDScratch scratch = {0};
  Traversal t = {.job = {.tree = tree,
                         .kind = kind,
                         .threshold = settings.threshold,
                         .regularizes = settings.regularizes,
                         .kernels = BJDKernelsForFronts(settings.kernels),
                         .device = settings.device,
                         .team = BJDTeamCreate(threads, settings.stop),
                         .packedLength = PackedLength(tree)},
                 .addedFlops = settings.addedFlops,
                 .factors = factors,
                 .pool = {.slabBytes = (size_t)fmin(FrontBytes(tree, kind, threads), most),
                          .allowed = &allowed},
                 .grain = threads > 1 ? tree->work / (TASKS_PER_THREAD * threads) : INFINITY};

  PetscFunctionBegin;
  *factors =
      (BJDDirectFactors){.kind = kind,
                         .rows = tree->rows,
                         .pool = {.slabBytes = (size_t)fmin(KeptBytes(tree, kind, threads), most),
                                  .allowed = &allowed}};
  *status = tree->hopeless ? BJD_DIRECT_TOO_LARGE : Prepare(&t.job, a, &scratch, factors);
  if (*status == BJD_DIRECT_DONE) *status = Run(&t, &scratch);
  factors->pool.allowed = NULL;
  BJDPoolDestroy(&t.pool);
  BJDScratchFree(&scratch);
  if (*status != BJD_DIRECT_DONE) BJDDirectFactorsDestroy(factors);
  PetscCall(t.job.team.error);
  PetscCheck(*status != BJD_DIRECT_DEVICE_FAILED, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s",
             t.deviceError);
  PetscFunctionReturn(PETSC_SUCCESS);
}
