#include "block/cross.h"
#include "block/host_rows.h"
#include "kernels/arrays.h"

#include <omp.h>

PetscErrorCode BJDOperatorCountPairs(const BJDOperator *op, double *pairs)
{
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  *pairs = 0;
  for (PetscInt i = 0; i < a.rows; i++)
    *pairs += PetscSqr((double)(BJDRowLength(a.parts, i) + BJDRowLength(a.parts + 1, i)));
  PetscCall(BJDReduce(op->space->context, pairs, 1, MPI_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some rows of a sparse matrix, with their global columns in order, and the same by columns. */
typedef struct {
  PetscInt *columns;
  PetscScalar *values;
  PetscInt *starts;     /* of each column in `tails`, and two more */
  PetscInt (*tails)[2]; /* the place of an entry, and the end of its row */
} Chunk;

static void FillChunk(const BJDOperator *op, const BJDHostRows *a, PetscInt first, PetscInt end,
                      const Chunk *chunk)
{
  const PetscInt n = op->from->globalRows;
  const BJDHostPart *own = a->parts, *rest = a->parts + 1;
  PetscInt count = 0;

  memset(chunk->starts, 0, (size_t)(n + 2) * sizeof *chunk->starts);
  for (PetscInt i = first; i < end; i++) {
    PetscInt next[] = {own->offsets[i], rest->offsets ? rest->offsets[i] : 0};
    const PetscInt ends[] = {own->offsets[i + 1], next[1] + BJDRowLength(rest, i)};
    for (; next[0] < ends[0] || next[1] < ends[1]; count++) {
      const int p = next[0] == ends[0] ||
                    (next[1] < ends[1] &&
                     BJDGlobalColumn(a, op->from->firstRow, 1, next[1]) < op->from->firstRow);
      chunk->starts[2 +
                    (chunk->columns[count] = BJDGlobalColumn(a, op->from->firstRow, p, next[p]))]++;
      chunk->values[count] = a->parts[p].values[next[p]++];
    }
  }
  for (PetscInt j = 0; j < n; j++) chunk->starts[j + 2] += chunk->starts[j + 1];
  for (PetscInt i = first, k = 0; i < end; i++)
    for (const PetscInt last = k + BJDRowLength(own, i) + BJDRowLength(rest, i); k < last; k++) {
      PetscInt *tail = chunk->tails[chunk->starts[chunk->columns[k] + 1]++];
      tail[0] = k, tail[1] = last;
    }
}

/* Row j of the upper triangle is summed in the cache, in short runs, since rounding errors do not
   cancel among equal terms. */
static void AddChunkRow(const Chunk *chunk, PetscInt j, PetscInt n, PetscScalar *restrict sums,
                        PetscScalar *restrict row)
{
  enum { RUN = 512, AHEAD = 4 }; /* trial */

  for (PetscInt first = chunk->starts[j]; first < chunk->starts[j + 1]; first += RUN) {
    const PetscInt end = PetscMin(first + RUN, chunk->starts[j + 1]);
    for (PetscInt t = first; t < end; t++) {
      const PetscInt begin = chunk->tails[t][0], last = chunk->tails[t][1];
      const PetscScalar factor = PetscConj(chunk->values[begin]);
      __builtin_prefetch(chunk->values + chunk->tails[PetscMin(t + AHEAD, end - 1)][0]);
      __builtin_prefetch(chunk->columns + chunk->tails[PetscMin(t + AHEAD, end - 1)][0]);
      for (PetscInt k = begin; k < last; k++) sums[chunk->columns[k]] += factor * chunk->values[k];
    }
    for (PetscInt k = j; k < n; k++) row[k] += sums[k], sums[k] = 0;
  }
}

/* By chunks with about n^2 / 8 entries, whose products outweigh a pass over the triangle. */
static PetscErrorCode AddSparseCrossProduct(const BJDOperator *op, PetscScalar product[])
{
  enum { LEAST_CHUNK = 1 << 16 }; /* nominal: entries that stay in the second cache */
  const PetscInt n = op->from->globalRows;
  const size_t room = LEAST_CHUNK + (size_t)n * (size_t)n / 8 + (size_t)n;
  const int threads = op->space->context->threads;
  PetscScalar *sums;
  BJDHostRows a;
  Chunk chunk;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  PetscCall(PetscMalloc4(room, &chunk.columns, room, &chunk.values, n + 2, &chunk.starts, room,
                         &chunk.tails));
  PetscCall(PetscCalloc1((size_t)n * (size_t)threads, &sums));
  for (PetscInt first = 0, end = 0; first < a.rows; first = end) {
    for (size_t count = 0; end < a.rows && count + (size_t)n <= room; end++)
      count += (size_t)(BJDRowLength(a.parts, end) + BJDRowLength(a.parts + 1, end));
    FillChunk(op, &a, first, end, &chunk);
#pragma omp parallel for num_threads(threads) schedule(dynamic, 4)
    for (PetscInt j = 0; j < n; j++)
      AddChunkRow(&chunk, j, n, sums + (size_t)n * (size_t)omp_get_thread_num(),
                  product + (size_t)j * (size_t)n);
  }
  PetscCall(PetscFree(sums));
  PetscCall(PetscFree4(chunk.columns, chunk.values, chunk.starts, chunk.tails));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorCrossProduct(const BJDOperator *op, PetscBool outer, BJDBlock c,
                                       Mat *product)
{
  enum { BAND = 32 }; /* nominal: rows whose mirror image stays in the cache */
  const BJDSpace *space = outer ? op->space : op->from;
  BJDContext *context = space->context;
  const size_t n = (size_t)space->globalRows;
  PetscScalar *G, *column;
  PetscContainer owner;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n * (n + 1), &G));
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &owner));
  PetscCall(PetscContainerSetPointer(owner, G));
  PetscCall(PetscContainerSetCtxDestroy(owner, PetscCtxDestroyDefault));
  PetscCall(op->aij ? AddSparseCrossProduct(op, G)
                    : BJDArrayAddCrossProduct(op->array, outer, context->threads, G));
  column = G + n * n;
  if (c.width) PetscCall(BJDBlockToRows(c, 1, column + space->firstRow));
  for (size_t i = 0; i <= n; i++)
    PetscCall(BJDReduce(context, (double *)(G + i * n), (PetscInt)(BJD_PARTS * n), MPI_SUM));
#pragma omp parallel for num_threads(context->threads) schedule(dynamic)
  for (size_t first = 0; first < n; first += BAND)
    for (size_t j = first; j < n; j++)
      for (size_t i = first; i < first + BAND && i <= j; i++) {
        const PetscScalar entry =
            op->scale * op->scale * G[i * n + j] - column[i] * PetscConj(column[j]);
        G[j * n + i] = PetscConj(G[i * n + j] = i == j ? PetscRealPart(entry) : entry);
      }
  const BJDArray array = {
      G + (size_t)space->firstRow * n, space->rows, space->globalRows, n, .byRows = PETSC_TRUE,
      .isComplex = BJD_PARTS == 2};
  PetscCall(BJDMatCreateArray(context->comm, array, space->rows, product));
  PetscCall(PetscObjectCompose((PetscObject)*product, "BJDValues", (PetscObject)owner));
  PetscCall(PetscContainerDestroy(&owner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first row whose entries start in that share of them all. */
static int32_t FirstRow(const BJDCsr *a, int share, int shares)
{
  int32_t low = 0, high = a->rows;

  while (low < high && share < shares) {
    const int32_t middle = low + (high - low) / 2;
    if ((int64_t)a->offsets[middle] * shares < a->nonzeros * share) low = middle + 1;
    else high = middle;
  }
  return high;
}

/* work holds x, and then the sums of each thread. The first of those come to hold the result. */
static void CrossSlice(const BJDOperator *op, int width, double *const work[])
{
  const BJDContext *context = op->space->context;
  const BJDCsr *a = &op->local.csr;
  const size_t size = (size_t)a->columns * (size_t)width;
  const int threads = context->threads;

#pragma omp parallel num_threads(threads)
  {
    /* Half of the scale goes first, so that neither product overflows. */
#pragma omp for
    for (size_t k = 0; k < size; k++) work[0][k] *= op->scale;
#pragma omp for
    for (int t = 0; t < threads; t++) {
      memset(work[1 + t], 0, size * sizeof **work);
      BJDKernelsForArrays(context->kernels)
          ->cross(&(BJDCrossProduct){a, FirstRow(a, t, threads), FirstRow(a, t + 1, threads), width,
                                     work[0], work[1 + t]});
    }
#pragma omp for
    for (size_t k = 0; k < size; k++) {
      for (int t = 1; t < threads; t++) work[1][k] += work[1 + t][k];
      work[1][k] *= op->scale;
    }
  }
}

PetscErrorCode BJDOperatorApplyCross(BJDOperator *op, BJDBlock x, BJDBlock y)
{
  const PetscInt width = BJDStride(PetscMin(x.width, BJD_SLICE_REALS / BJD_PARTS));
  BJDContext *context = op->space->context;
  const int count = 1 + context->threads;
  BJDBlock *slices;
  double **work;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count, &slices, count, &work));
  for (int k = 0; k < count; k++) {
    PetscCall(BJDBlockCreate(op->from, width, PETSC_FALSE, &slices[k]));
    work[k] = BJDBlockPanel(slices[k], 0, width).data;
  }
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    end = PetscMin(begin + width, x.width);
    if (end - begin < width)
      PetscCall(PetscArrayzero(work[0], (size_t)op->from->rows * (size_t)width * BJD_PARTS));
    PetscCall(BJDBlockCopy(BJDColumns(x, begin, end), BJDColumns(slices[0], 0, end - begin)));
    CrossSlice(op, (int)width * BJD_PARTS, work);
    PetscCall(BJDBlockCopy(BJDColumns(slices[1], 0, end - begin), BJDColumns(y, begin, end)));
    context->account.work += 2 * BJDOperatorSeconds(op, width, PETSC_FALSE);
  }
  op->products += x.width;
  for (int k = 0; k < count; k++) PetscCall(BJDBlockDestroy(&slices[k]));
  PetscCall(PetscFree2(slices, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
