/* Passes over an array. Each thread takes its own tiles, which it widens to this build's scalars in
   its cache if they are not. The BLAS multiplies them, but for a few real columns. */
#include "base/address_space.h"
#include "block/array.h"
#include "block/bridge.h"
#include "kernels/arrays.h"

#include <cblas.h>
#include <omp.h>

enum { TILE_LINES = 24, TILE_LENGTH = 1536, TILE = TILE_LINES * TILE_LENGTH }; /* nominal: 300 kB */
enum { CROSS_TILE = 256 }; /* nominal: the side from which the BLAS runs at its peak */

/* Lines [first[0], first[0] + count[0]), and in each the same of index 1. */
typedef struct {
  PetscInt first[2], count[2];
} Range;

typedef struct {
  const PetscScalar *values; /* by columns, which are the lines */
  int lead;
} Tile;

static void Widen(BJDArray array, Range range, PetscScalar tile[])
{
  for (PetscInt line = 0; line < range.count[0]; line++) {
    const size_t start = (size_t)(range.first[0] + line) * array.lead + (size_t)range.first[1];
    PetscScalar *to = tile + (size_t)line * (size_t)range.count[1];
    for (PetscInt k = 0; k < range.count[1]; k++) to[k] = BJDArrayAt(array, start + (size_t)k);
  }
}

static Tile TileOf(BJDArray array, Range range, PetscScalar buffer[])
{
  if (BJDArrayIsNative(array))
    return (Tile){(const PetscScalar *)array.values + (size_t)range.first[0] * array.lead +
                      range.first[1],
                  (int)array.lead};
  Widen(array, range, buffer);
  return (Tile){buffer, (int)range.count[1]};
}

void BJDArrayCopyLines(BJDArray array, PetscInt first, PetscInt count, PetscScalar lines[])
{
  Widen(array, (Range){{first, 0}, {count, BJDArrayLength(array)}}, lines);
}

/* C <- alpha op(A) op(B) + C, by columns. */
static void Gemm(CBLAS_TRANSPOSE ofA, CBLAS_TRANSPOSE ofB, PetscInt m, PetscInt n, PetscInt k,
                 PetscScalar alpha, Tile A, Tile B, PetscScalar *C, PetscInt lead)
{
#if defined(PETSC_USE_COMPLEX)
  cblas_zgemm(CblasColMajor, ofA, ofB, (int)m, (int)n, (int)k, &alpha, A.values, A.lead, B.values,
              B.lead, &(PetscScalar){1}, C, (int)lead);
#else
  if (m == 1 && ofA == CblasNoTrans) {
    const PetscBool plain = ofB == CblasNoTrans || ofB == CblasConjNoTrans;
    cblas_dgemv(CblasColMajor, plain ? CblasTrans : CblasNoTrans, (int)(plain ? k : n),
                (int)(plain ? n : k), alpha, B.values, B.lead, A.values, A.lead, 1, C, (int)lead);
  } else {
    cblas_dgemm(CblasColMajor, ofA, ofB, (int)m, (int)n, (int)k, alpha, A.values, A.lead, B.values,
                B.lead, 1, C, (int)lead);
  }
#endif
}

/* Each thread that calls OpenBLAS takes a buffer, and waits for ever if there is no room. */
static int BlasCallers(int threads)
{
  return BJDAddressesAreCapped() ? 1 : threads;
}

/* Y <- Y + scale op(A) X, for X and Y by rows of this width. */
static PetscErrorCode AddProduct(BJDArray array, PetscBool adjoint, PetscReal scale,
                                 const BJDContext *context, PetscInt width, const PetscScalar X[],
                                 PetscScalar Y[])
{
  const int out = array.byRows == adjoint; /* 0 if each line gives a row of Y */
  const PetscInt sizes[] = {BJDArrayLines(array), BJDArrayLength(array)};
  const PetscBool native = BJDArrayIsNative(array), byBlas = BJD_PARTS == 2 || width == 1;
  const int threads = byBlas ? BlasCallers(context->threads) : context->threads;
  const CBLAS_TRANSPOSE of =
      out ? (adjoint ? CblasConjTrans : CblasTrans) : (adjoint ? CblasConjNoTrans : CblasNoTrans);
  PetscInt steps[] = {TILE_LINES, TILE_LENGTH};
  PetscScalar *buffers;

  PetscFunctionBegin;
  const PetscInt share = PetscMax((sizes[out] + threads - 1) / threads, 1);
  if (native && (byBlas || !out)) steps[!out] = PetscMax(sizes[!out], 1);
  if (native || share < steps[out]) steps[out] = share;
  PetscCall(PetscMalloc1(native ? 1 : (size_t)threads * TILE, &buffers));
#pragma omp parallel for num_threads(threads) schedule(static)
  for (PetscInt i = 0; i < sizes[out]; i += steps[out])
    for (PetscInt j = 0; j < sizes[!out]; j += steps[!out]) {
      Range range;
      range.first[out] = i, range.count[out] = PetscMin(steps[out], sizes[out] - i);
      range.first[!out] = j, range.count[!out] = PetscMin(steps[!out], sizes[!out] - j);
      const Tile x = {X + (size_t)j * width, (int)width};
      const Tile a =
          TileOf(array, range, buffers + (native ? 0 : (size_t)omp_get_thread_num() * TILE));
      PetscScalar *y = Y + (size_t)i * width;
      if (byBlas)
        Gemm(CblasNoTrans, of, width, range.count[out], range.count[!out], scale, x, a, y, width);
      else
        BJDKernelsForArrays(context->kernels)
            ->multiply(&(BJDArrayProduct){(const double *)a.values,
                                          (const double *)x.values,
                                          (double *)y,
                                          {out ? 1 : a.lead, out ? a.lead : 1},
                                          {(int32_t)range.count[out], (int32_t)range.count[!out]},
                                          (int32_t)width,
                                          scale});
    }
  PetscCall(PetscFree(buffers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The side of the columns is whole on each rank: x is gathered, or y is summed. */
static PetscErrorCode MultiplyPanel(BJDArray array, PetscBool adjoint, PetscReal scale, BJDBlock x,
                                    BJDBlock y)
{
  BJDContext *context = x.space->context;
  const size_t slice = BJD_PARTS == 2 || x.width == 1 ? 1 : BJD_SLICE_REALS;
  const size_t width = ((size_t)x.width + slice - 1) / slice * slice;
  const size_t whole = width * (size_t)array.columns;
  const size_t first = width * (size_t)(adjoint ? y : x).space->firstRow;
  PetscScalar *all, *own;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(whole, &all));
  PetscCall(BJDSpaceTake((adjoint ? x : y).space, width * sizeof *own, &own));
  PetscCall(PetscArrayzero(own, width * (size_t)array.rows));
  PetscCall(BJDBlockToRows(x, width, adjoint ? own : all + first));
  if (!adjoint)
    PetscCall(BJDReduce(context, (double *)all, (PetscInt)(BJD_PARTS * whole), MPI_SUM));
  PetscCall(AddProduct(array, adjoint, scale, context, (PetscInt)width, adjoint ? own : all,
                       adjoint ? all : own));
  if (adjoint) PetscCall(BJDReduce(context, (double *)all, (PetscInt)(BJD_PARTS * whole), MPI_SUM));
  PetscCall(BJDBlockFromRows(adjoint ? all + first : own, width, y));
  BJDSpaceReturn((adjoint ? x : y).space, &own);
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArrayMultiply(BJDArray array, PetscBool adjoint, PetscReal scale, BJDBlock x,
                                BJDBlock y)
{
  for (PetscInt j = 0, end; j < x.width; j = end) {
    end = PetscMin(j + BJD_MAX_BLOCK, x.width);
    PetscCall(MultiplyPanel(array, adjoint, scale, BJDColumns(x, j, end), BJDColumns(y, j, end)));
  }
  return PETSC_SUCCESS;
}

/* sums[i] <- the sum of moduli in this rank's row i, of real and imaginary parts apart. */
static void SumRows(BJDArray array, const BJDContext *context, double sums[])
{
  const BJDArrayKernels *kernels = BJDKernelsForArrays(context->kernels);

#pragma omp parallel for num_threads(context->threads) schedule(static)
  for (PetscInt first = 0; first < array.rows; first += array.byRows ? 1 : TILE_LENGTH) {
    PetscScalar buffer[TILE_LENGTH];
    for (PetscInt j = 0; j < array.columns; j += array.byRows ? TILE_LENGTH : 1) {
      const Range range = array.byRows
                              ? (Range){{first, j}, {1, PetscMin(TILE_LENGTH, array.columns - j)}}
                              : (Range){{j, first}, {1, PetscMin(TILE_LENGTH, array.rows - first)}};
      const double *line = (const double *)TileOf(array, range, buffer).values;
      const int32_t count = BJD_PARTS * (int32_t)range.count[1];
      if (array.byRows) sums[first] += kernels->sumModuli(line, count);
      else
        for (int32_t k = 0; k < count; k++) sums[first + k / BJD_PARTS] += fabs(line[k]);
    }
  }
}

PetscErrorCode BJDArraySurvey(BJDArray array, BJDSpace *space, BJDProfile *profile)
{
  enum { NORM, LEAST_SUM, LOWER, UPPER, LEAST_DIAGONAL, MOST_DIAGONAL, EMPTY, NOT_FINITE, COUNT };
  double *sums, largest[COUNT]; /* of these, with the sign turned for a minimum */

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(array.rows + 1, &sums));
  SumRows(array, space->context, sums);
  for (int k = 0; k < COUNT; k++) largest[k] = -INFINITY;
  for (PetscInt i = 0; i < array.rows; i++) {
    const double centre = PetscRealPart(BJDArrayEntry(array, i, space->firstRow + i));
    const double radius = sums[i] - fabs(centre);
    const double own[COUNT] = {sums[i],         sums[i] > 0 ? -sums[i] : -INFINITY,
                               radius - centre, radius + centre,
                               -centre,         centre,
                               sums[i] == 0,    !isfinite(sums[i])};
    for (int k = 0; k < COUNT; k++) largest[k] = fmax(largest[k], own[k]);
  }
  PetscCall(PetscFree(sums));
  PetscCall(BJDReduce(space->context, largest, COUNT, MPI_MAX));
  PetscCheck(largest[NOT_FINITE] == 0, space->context->comm, PETSC_ERR_FP,
             "The matrix holds NaN or infinity, or entries whose sum overflows");
  *profile = (BJDProfile){.norm = largest[NORM],
                          .smallestSum = -largest[LEAST_SUM],
                          .skew = largest[NORM],
                          .lower = -largest[LOWER],
                          .upper = largest[UPPER],
                          .smallestDiagonal = -largest[LEAST_DIAGONAL],
                          .largestDiagonal = largest[MOST_DIAGONAL],
                          .hasEmptyRows = largest[EMPTY] > 0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArrayAddCrossProduct(BJDArray array, PetscBool outer, int threads,
                                       PetscScalar product[])
{
  const int out = array.byRows != outer; /* 0 if each line gives a row of the product */
  const PetscInt sizes[] = {BJDArrayLines(array), BJDArrayLength(array)}, n = sizes[out];
  const PetscInt tiles = (n + CROSS_TILE - 1) / CROSS_TILE;
  /* By columns the product is its transpose: conj(A) A^T if it is the outer one, else A^T conj(A).
   */
  const CBLAS_TRANSPOSE ofLeft =
      out ? (outer ? CblasConjNoTrans : CblasNoTrans) : (outer ? CblasConjTrans : CblasTrans);
  const CBLAS_TRANSPOSE ofRight =
      out ? (outer ? CblasTrans : CblasConjTrans) : (outer ? CblasNoTrans : CblasConjNoTrans);
  const size_t area = (size_t)CROSS_TILE * CROSS_TILE;
  PetscScalar *buffers;

  PetscFunctionBegin;
  threads = BlasCallers(threads);
  PetscCall(PetscMalloc1(2 * area * (size_t)threads, &buffers));
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (PetscInt tile = 0; tile < tiles * tiles; tile++)
    for (PetscInt k = 0; k < sizes[!out] && tile % tiles >= tile / tiles; k += CROSS_TILE) {
      const PetscInt firsts[] = {tile % tiles * CROSS_TILE, tile / tiles * CROSS_TILE};
      Range ranges[2];
      Tile factors[2];
      for (int f = 0; f < 2; f++) {
        ranges[f].first[out] = firsts[f],
        ranges[f].count[out] = PetscMin(CROSS_TILE, n - firsts[f]);
        ranges[f].first[!out] = k, ranges[f].count[!out] = PetscMin(CROSS_TILE, sizes[!out] - k);
        factors[f] =
            TileOf(array, ranges[f], buffers + area * (size_t)(2 * omp_get_thread_num() + f));
      }
      Gemm(ofLeft, ofRight, ranges[0].count[out], ranges[1].count[out], ranges[0].count[!out], 1,
           factors[0], factors[1], product + (size_t)firsts[1] * (size_t)n + firsts[0], n);
    }
  PetscCall(PetscFree(buffers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
