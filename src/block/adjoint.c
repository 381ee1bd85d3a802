#include "block/adjoint.h"
#include "base/new_rows.h"
#include "block/host_rows.h"

#include <omp.h>

static PetscErrorCode MultiplyByAdjoint(Mat shell, Vec x, Vec y)
{
  Mat mat;

  PetscCall(MatShellGetContext(shell, &mat));
  return MatMultHermitianTranspose(mat, x, y);
}

/* A counting sort, in which each thread has its own places in each column. */
static PetscErrorCode TransposeOnThreads(Mat aij, int threads, Mat *adjoint)
{
  PetscInt n, *places;
  BJDNewRows *made;
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(MatGetSize(aij, NULL, &n));
  PetscCall(BJDMatGetHostRows(aij, &a));
  const BJDHostPart own = a.parts[0];
  const PetscInt count = own.offsets[a.rows];
  const int shares = (int)PetscMin(threads, 1 + count / (2 * (int64_t)n + 1));
  PetscCall(BJDNewRowsCreate(n, (size_t[]){(size_t)count, 0}, &made));
  PetscCall(PetscCalloc1((size_t)shares * (size_t)n, &places));
  for (int fills = 0; fills < 2; fills++) {
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < shares; t++) {
      PetscInt *next = places + (size_t)t * (size_t)n;
      const PetscInt end = (PetscInt)((int64_t)a.rows * (t + 1) / shares);
      for (PetscInt i = (PetscInt)((int64_t)a.rows * t / shares); i < end; i++)
        for (PetscInt k = own.offsets[i]; k < own.offsets[i + 1]; k++) {
          const PetscInt place = next[own.columns[k]]++;
          if (fills) made->columns[0][place] = i, made->values[0][place] = PetscConj(own.values[k]);
        }
    }
    for (PetscInt j = 0, total = 0; j < n && !fills; made->offsets[0][++j] = total)
      for (int t = 0; t < shares; t++) {
        PetscInt *place = places + (size_t)t * (size_t)n + j, length = *place;
        *place = total, total += length;
      }
  }
  PetscCall(PetscFree(places));
  PetscCall(BJDNewRowsFinish(PetscObjectComm((PetscObject)aij), n, a.rows, &made, adjoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatCreateAdjoint(const BJDContext *context, Mat mat, Mat *adjoint)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  PetscInt rows, columns;
  PetscBool has[2];
  Mat aij;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)mat, BJD_ADJOINT, (PetscObject *)adjoint));
  if (*adjoint) PetscFunctionReturn(PetscObjectReference((PetscObject)*adjoint));
  PetscCall(BJDMatGetAij(mat, &aij));
  if (aij && context->ranks == 1) PetscCall(TransposeOnThreads(aij, context->threads, adjoint));
  else if (aij) PetscCall(MatHermitianTranspose(aij, MAT_INITIAL_MATRIX, adjoint));
  if (aij) PetscFunctionReturn(MatDestroy(&aij));
  PetscCall(MatHasOperation(mat, MATOP_MULT_TRANSPOSE, &has[0]));
  PetscCall(MatHasOperation(mat, MATOP_MULT_HERMITIAN_TRANSPOSE, &has[1]));
  PetscCheck(has[0] || has[1], comm, PETSC_ERR_SUP,
             "Singular values and left vectors need products with the adjoint: give the shell "
             "MATOP_MULT_TRANSPOSE");
  PetscCall(MatGetLocalSize(mat, &rows, &columns));
  PetscCall(MatCreateShell(comm, columns, rows, PETSC_DETERMINE, PETSC_DETERMINE, mat, adjoint));
  PetscCall(MatShellSetOperation(*adjoint, MATOP_MULT, (void (*)(void))MultiplyByAdjoint));
  PetscCall(PetscObjectCompose((PetscObject)*adjoint, BJD_ADJOINT, (PetscObject)mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyArrayAdjoint(void *data, BJDBlock x, BJDBlock y)
{
  const BJDOperator *op = data;

  x.space->context->account.work += BJDOperatorSeconds(op, x.width, PETSC_FALSE);
  return BJDArrayMultiply(op->array, PETSC_TRUE, 1, x, y);
}

static inline PetscInt GlobalColumn(const BJDOperator *op, const BJDHostRows *a, int p, PetscInt k)
{
  const PetscInt j = a->parts[p].columns[k];
  return p ? a->ghosts[j] : op->from->firstRow + j;
}

enum { LANES = BJD_PANEL_WIDTH / BJD_PARTS };

/* sums <- sums + conj(a_i)^T x_i over the rows, for a panel and sums of so many columns. */
static inline void ScatterRows(const BJDOperator *op, const BJDHostRows *a, PetscInt first,
                               PetscInt end, BJDPanel x, int lanes, PetscScalar sums[])
{
  for (PetscInt i = first; i < end; i++) {
    PetscScalar row[LANES] = {0};
    memcpy(row, (const double *)x.data + (size_t)i * x.stride, x.width * sizeof(double));
    for (int p = 0; p < 2 && a->parts[p].offsets; p++)
      for (PetscInt k = a->parts[p].offsets[i]; k < a->parts[p].offsets[i + 1]; k++) {
        const PetscScalar value = PetscConj(a->parts[p].values[k]);
        PetscScalar *restrict to = sums + (size_t)GlobalColumn(op, a, p, k) * lanes;
        for (int lane = 0; lane < lanes; lane++) to[lane] += value * row[lane];
      }
  }
}

/* It sums in runs of sqrt(rows), since rounding errors do not cancel among equal terms. */
static PetscErrorCode ApplyByScatter(void *data, BJDBlock x, BJDBlock y)
{
  const BJDOperator *op = data;
  BJDContext *context = x.space->context;
  const int lanes = x.width == 1 ? 1 : LANES;
  const size_t size = (size_t)y.space->globalRows * lanes;
  const int threads = context->threads;
  PetscScalar *sums;
  BJDHostRows a;
  BJDBlock wide;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  const int64_t run = (int64_t)sqrt((double)a.rows) + 1;
  PetscCall(PetscMalloc1(2 * size * (size_t)threads, &sums));
  PetscCall(BJDBlockCreate(y.space, lanes, PETSC_FALSE, &wide));
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    end = BJDBlockRunEnd(x, begin, x.width);
    PetscCall(PetscArrayzero(sums, 2 * size * (size_t)threads));
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < threads; t++) {
      PetscScalar *total = sums + 2 * size * (size_t)t, *part = total + size;
      const BJDPanel panel = BJDBlockPanel(x, begin, end);
      for (int64_t first = t * run; first < a.rows; first += threads * run) {
        const PetscInt last = (PetscInt)PetscMin(first + run, a.rows);
        /* Each constant gives a loop of its own. */
        if (lanes == 1) ScatterRows(op, &a, (PetscInt)first, last, panel, 1, part);
        else ScatterRows(op, &a, (PetscInt)first, last, panel, LANES, part);
        for (size_t k = 0; k < size; k++) total[k] += part[k], part[k] = 0;
      }
    }
    for (int t = 1; t < threads; t++)
      for (size_t k = 0; k < size; k++) sums[k] += sums[2 * size * (size_t)t + k];
    PetscCall(BJDReduce(context, (double *)sums, (PetscInt)(BJD_PARTS * size), MPI_SUM));
    PetscCall(BJDBlockFromRows(sums + (size_t)y.space->firstRow * lanes, lanes, wide));
    PetscCall(BJDBlockCopy(BJDColumns(wide, 0, end - begin), BJDColumns(y, begin, end)));
  }
  PetscCall(BJDBlockDestroy(&wide));
  PetscCall(PetscFree(sums));
  context->account.work += BJDOperatorSeconds(op, x.width, PETSC_FALSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorCreateAdjoint(BJDOperator *op, PetscBool inPlace, BJDOperator **adjoint)
{
  const PetscBool scatters = inPlace && op->aij && op->space->context->device == BJD_DEVICE_CPU;
  Mat mat;

  PetscFunctionBegin;
  if (BJDOperatorIsArray(op) || scatters) {
    PetscCall(BJDOperatorCreateCallback(op->from, scatters ? ApplyByScatter : ApplyArrayAdjoint, op,
                                        PETSC_FALSE, adjoint));
    (*adjoint)->from = op->space;
    (*adjoint)->nonzeros = op->nonzeros;
    (*adjoint)->onPanels = PETSC_TRUE;
  } else {
    PetscCall(BJDMatCreateAdjoint(op->space->context, op->aij ? op->aij : op->mat, &mat));
    const PetscErrorCode error = BJDOperatorCreateBetween(op->space, op->from, mat, adjoint);
    PetscCall(MatDestroy(&mat));
    PetscCall(error);
    BJDOperatorWant(*adjoint, op->wanted);
  }
  (*adjoint)->scale = op->scale;
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
                    (next[1] < ends[1] && GlobalColumn(op, a, 1, next[1]) < op->from->firstRow);
      chunk->starts[2 + (chunk->columns[count] = GlobalColumn(op, a, p, next[p]))]++;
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
