#include "block/neighbours.h"

#include "base/tuning.h"
#include "block/segment.h"

/* trial: of the rows; it then costs more than a copy of all */
static const double sharedHalo = 0.2;
enum { LEAST_SHARED_HALO = 2000 }; /* trial: rows, that are worth setting up shared memory */

static PetscErrorCode PlaceGhosts(const BJDSpace *from, const PetscInt ghosts[], BJDNeighbours *n)
{
  const BJDContext *context = n->context;
  const PetscInt own[2] = {from->firstRow, from->rows};
  PetscInt(*ranges)[2];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(context->ranksOnNode, &ranges));
  PetscCallMPI(MPI_Allgather(own, 2, MPIU_INT, ranges, 2, MPIU_INT, context->node));
  PetscCall(PetscMalloc1(n->ghostCount, &n->places));
  for (PetscInt k = 0, r = 0, before = 0; k < n->ghostCount; k++) {
    while (r < context->ranksOnNode && ghosts[k] >= ranges[r][0] + ranges[r][1])
      before += ranges[r++][1];
    const PetscBool near = r < context->ranksOnNode && ghosts[k] >= ranges[r][0];
    n->places[k] = (int32_t)(near ? before + ghosts[k] - ranges[r][0] : -1 - n->farCount++);
  }
  PetscCall(PetscFree(ranges));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pages that are never touched cost nothing, so the trial is of the widest panel. */
static PetscErrorCode CanShare(const BJDNeighbours *n, PetscBool *can)
{
  void *trial;

  PetscFunctionBegin;
  PetscCall(BJDSegmentCreate(
      n->context, ((size_t)n->nodeRows + 64) * BJD_PANEL_WIDTH * sizeof(double), &trial));
  PetscBool failed = !trial || n->nodeRows > INT32_MAX - 1;
  PetscCall(BJDSegmentDestroy(&trial));
  PetscCall(BJDAny(n->context, &failed));
  *can = !failed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDNeighboursCreate(BJDSpace *from, PetscInt count, const PetscInt ghosts[],
                                   BJDNeighbours **neighbours)
{
  PetscBool pays = PETSC_FALSE;
  BJDNeighbours *n;

  PetscFunctionBegin;
  *neighbours = NULL;
  if (from->context->device != BJD_DEVICE_CPU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&n));
  *neighbours = n;
  *n = (BJDNeighbours){.context = from->context, .ghostCount = count};
  PetscCall(BJDSpaceNodeRows(from, &n->rowsBefore, &n->nodeRows));
  PetscCall(PlaceGhosts(from, ghosts, n));
  double sums[] = {(double)(count - n->farCount), (double)n->farCount};
  PetscCall(BJDReduce(n->context, sums, 2, MPI_SUM));
  n->spansNodes = sums[1] > 0;
  if (sums[0] >= fmax(sharedHalo * (double)from->globalRows, LEAST_SHARED_HALO))
    PetscCall(CanShare(n, &pays));
  if (!pays) PetscCall(BJDNeighboursDestroy(neighbours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The arrays of a BJDCsr while they are written. */
typedef struct {
  int32_t *offsets, *indices, *targets;
  PetscScalar *values;
} Arrays;

static int Allocate(const BJDContext *context, size_t entries, PetscBool compressed, BJDCsr *csr,
                    Arrays *a)
{
  const BJDKernels *kernels = context->kernels;
  const size_t rows = (size_t)csr->rows + 1;

  const int status =
      entries > INT32_MAX ||
      kernels->allocate(context->backend, rows * sizeof *a->offsets, false, (void **)&a->offsets) ||
      kernels->allocate(context->backend, entries * sizeof *a->indices, false,
                        (void **)&a->indices) ||
      kernels->allocate(context->backend, entries * sizeof *a->values, false,
                        (void **)&a->values) ||
      (compressed &&
       kernels->allocate(context->backend, rows * sizeof *a->targets, false, (void **)&a->targets));
  csr->offsets = a->offsets, csr->indices = a->indices, csr->targets = a->targets;
  csr->values = (const double *)a->values;
  csr->nonzeros = (int64_t)entries;
  csr->isComplex = BJD_PARTS == 2;
  return status;
}

static void Regroup(BJDNeighbours *n, const BJDCsr *local, const BJDCsr *remote, Arrays near,
                    Arrays far)
{
  const PetscScalar *ofLocal = (const PetscScalar *)local->values,
                    *ofRemote = (const PetscScalar *)remote->values;
  int32_t nearCount = 0, farCount = 0;

  near.offsets[0] = far.offsets[0] = n->far.rows = 0;
  for (int32_t i = 0, r = 0; i < local->rows; near.offsets[++i] = nearCount) {
    for (int32_t k = local->offsets[i]; k < local->offsets[i + 1]; k++) {
      near.indices[nearCount] = local->indices[k] + (int32_t)n->rowsBefore;
      near.values[nearCount++] = ofLocal[k];
    }
    if (r == remote->rows || remote->targets[r] != i) continue;
    for (int32_t k = remote->offsets[r]; k < remote->offsets[r + 1]; k++) {
      const int32_t place = n->places[remote->indices[k]];
      if (place >= 0) near.indices[nearCount] = place, near.values[nearCount++] = ofRemote[k];
      else far.indices[farCount] = -1 - place, far.values[farCount++] = ofRemote[k];
    }
    r++;
    if (farCount == far.offsets[n->far.rows]) continue;
    far.targets[n->far.rows] = i;
    far.offsets[++n->far.rows] = farCount;
  }
}

static PetscErrorCode CreateFarHalo(BJDNeighbours *n, Mat A, const PetscInt ghosts[])
{
  PetscInt *far;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n->farCount, &far));
  for (PetscInt k = 0; k < n->ghostCount; k++)
    if (n->places[k] < 0) far[-1 - n->places[k]] = ghosts[k];
  PetscCall(BJDHaloCreate(n->context, A, n->farCount, far, &n->halo));
  PetscCall(PetscFree(far));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDNeighboursJoin(BJDNeighbours *n, Mat A, const BJDCsr *local, const BJDCsr *remote,
                                 const PetscInt ghosts[], int *status)
{
  const BJDContext *context = n->context;
  Arrays near = {0}, far = {0};
  size_t farEntries = 0;

  PetscFunctionBegin;
  if (n->spansNodes) PetscCall(CreateFarHalo(n, A, ghosts));
  for (int64_t k = 0; n->farCount && k < remote->nonzeros; k++)
    farEntries += n->places[remote->indices[k]] < 0;
  n->near = (BJDCsr){
      .rows = local->rows, .columns = (int32_t)n->nodeRows, .rowsBefore = (int32_t)n->rowsBefore};
  n->far = (BJDCsr){.rows = remote->rows, .columns = (int32_t)n->farCount};
  *status = Allocate(context, (size_t)(local->nonzeros + remote->nonzeros) - farEntries,
                     PETSC_FALSE, &n->near, &near) ||
            Allocate(context, farEntries, PETSC_TRUE, &n->far, &far);
  if (*status) PetscFunctionReturn(PETSC_SUCCESS);
  Regroup(n, local, remote, near, far);
  *status =
      context->kernels->createMatrix(context->backend, &n->near, &n->nearSparse) ||
      (farEntries && context->kernels->createMatrix(context->backend, &n->far, &n->farSparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyPart(const BJDContext *context, const BJDCsr *csr, BJDSparse *sparse)
{
  const void *const arrays[] = {csr->offsets, csr->indices, csr->values, csr->targets};

  PetscFunctionBegin;
  if (sparse) PetscCall(BJDKernel(context, destroyMatrix, sparse));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++)
    PetscCall(BJDKernel(context, release, false, (void *)arrays[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDNeighboursDestroy(BJDNeighbours **neighbours)
{
  BJDNeighbours *n = *neighbours;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DestroyPart(n->context, &n->near, n->nearSparse));
  PetscCall(DestroyPart(n->context, &n->far, n->farSparse));
  PetscCall(BJDHaloDestroy(&n->halo));
  PetscCall(PetscFree(n->places));
  PetscCall(PetscFree(*neighbours));
  PetscFunctionReturn(PETSC_SUCCESS);
}
