#include "block/adjoint.h"
#include "base/new_rows.h"
#include "block/host_rows.h"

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
        PetscScalar *restrict to =
            sums + (size_t)BJDGlobalColumn(a, op->from->firstRow, p, k) * lanes;
        for (int lane = 0; lane < lanes; lane++) to[lane] += value * row[lane];
      }
  }
}

/* total <- total + part and part <- 0, in the columns that these rows have, or in all if that is
   less work. */
static void AddRun(const BJDOperator *op, const BJDHostRows *a, PetscInt first, PetscInt end,
                   int lanes, PetscScalar *restrict part, PetscScalar *restrict total)
{
  const PetscInt *offsets = a->parts->offsets, n = op->from->globalRows;
  const PetscBool few = !a->parts[1].offsets && offsets[end] - offsets[first] < n;

  for (PetscInt k = few ? offsets[first] : 0; k < (few ? offsets[end] : n); k++) {
    const size_t start = (size_t)(few ? BJDGlobalColumn(a, op->from->firstRow, 0, k) : k) * lanes;
    for (size_t l = start; l < start + lanes; l++) total[l] += part[l], part[l] = 0;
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
        AddRun(op, &a, (PetscInt)first, last, lanes, part, total);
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
