#include "matrix/csr.h"
#include "base/host_memory.h"
#include "base/new_rows.h"
#include "base/threads.h"

#define INDEX_CURE "build bjd on a PETSc configured --with-64-bit-indices"

enum {
  LANES = 16,
  ROW_BYTES = 128, /* PETSc's row arrays and the dozen vectors that any solve needs */
  SHORT_ROW = 64   /* up to here counting beats qsort() */
};

static int takesRows = 1;

void LocalCsrTakeNoRows(void)
{
  takesRows = 0;
}

PetscErrorCode LocalCsrListOwners(MPI_Comm comm, PetscMPIInt *count, PetscMPIInt **owners)
{
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscMalloc1(size, owners));
  PetscCallMPI(MPI_Allgather(&takesRows, 1, MPI_INT, *owners, 1, MPI_INT, comm));
  *count = 0;
  for (PetscMPIInt r = 0; r < size; r++)
    if ((*owners)[r]) (*owners)[(*count)++] = r;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalCsrCheckSize(MPI_Comm comm, double rows, double columns, double nonzeros,
                                 int64_t line, Fault *fault)
{
  PetscMPIInt size;
  double available = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(&takesRows, &size, 1, MPI_INT, MPI_SUM, comm));
  PetscCall(BJDMemoryLimit(comm, takesRows, &available));
  /* Each entry exists twice while PETSc copies it. */
  const double entryBytes = 2.0 * (sizeof(PetscInt) + sizeof(PetscScalar));
  const double needed = (rows * ROW_BYTES + nonzeros * entryBytes) / size;
  const int bits = (int)(8 * sizeof(PetscInt));
  if (fmax(rows, columns) >= (double)PETSC_MAX_INT)
    FaultSet(fault, line, "a size of %.15g is too large for %d-bit indices; " INDEX_CURE,
             fmax(rows, columns), bits);
  else if (nonzeros / size >= (double)PETSC_MAX_INT)
    FaultSet(fault, line,
             "%.15g entries are too many for the memory that %d-bit indices reach on %d rank(s); "
             "use more ranks, or " INDEX_CURE,
             nonzeros, bits, size);
  else if (needed > available)
    FaultSet(fault, line,
             "%.15g rows with %.15g entries need at least %.3g GB of memory on each rank, and "
             "there are %.3g GB; use more nodes",
             rows, nonzeros, needed / 1e9, available / 1e9);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalCsrCountThreads(MPI_Comm comm, int *threads)
{
  MPI_Comm node;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCall(BJDCountThreads(node, threads));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Split(MPI_Comm comm, PetscInt total, PetscInt *first, PetscInt *count)
{
  int before, size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(&takesRows, &before, 1, MPI_INT, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(&takesRows, &size, 1, MPI_INT, MPI_SUM, comm));
  before -= takesRows;
  *count = takesRows ? total / size + (before < total % size) : 0;
  *first = before * (total / size) + PetscMin(before, total % size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalCsrCreate(MPI_Comm comm, PetscInt rows, PetscInt columns, LocalCsr *csr)
{
  PetscFunctionBegin;
  *csr = (LocalCsr){.comm = comm, .globalRows = rows, .globalColumns = columns};
  PetscCall(LocalCsrCountThreads(comm, &csr->threads));
  PetscCall(Split(comm, rows, &csr->firstRow, &csr->rows));
  PetscCall(PetscCalloc1((size_t)csr->rows + 1, &csr->start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalCsrReserve(LocalCsr *csr, int64_t entries)
{
  PetscFunctionBegin;
  /* PETSc looks at the first column index even of an empty matrix. */
  PetscCall(PetscMalloc1((size_t)entries + 1, &csr->column));
  PetscCall(PetscMalloc1((size_t)entries + 1, &csr->value));
  BJDAskForHugePages(csr->column, (size_t)entries * sizeof *csr->column);
  BJDAskForHugePages(csr->value, (size_t)entries * sizeof *csr->value);
  csr->column[0] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool FaultManyEntries(Fault *fault, int64_t entries)
{
  return FaultSet(fault, 0,
                  "one rank gets %" PRId64 " entries, too many for %d-bit indices; use more ranks, "
                  "or " INDEX_CURE,
                  entries, (int)(8 * sizeof(PetscInt)));
}

PetscErrorCode LocalCsrDestroy(LocalCsr *csr)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(csr->start));
  PetscCall(PetscFree(csr->column));
  PetscCall(PetscFree(csr->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscInt column, position;
  PetscScalar value;
} SortKey;

static int CompareKeys(const void *left, const void *right)
{
  const SortKey *a = left, *b = right;
  if (a->column != b->column) return a->column < b->column ? -1 : 1;
  return (a->position > b->position) - (a->position < b->position);
}

static PetscErrorCode SortLongRow(PetscInt length, PetscInt *column, PetscScalar *value)
{
  SortKey *keys;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(length, &keys));
  for (PetscInt k = 0; k < length; k++) keys[k] = (SortKey){column[k], k, value[k]};
  qsort(keys, (size_t)length, sizeof *keys, CompareKeys);
  for (PetscInt k = 0; k < length; k++) {
    column[k] = keys[k].column;
    value[k] = keys[k].value;
  }
  PetscCall(PetscFree(keys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An entry's place is the count of those that precede it. No branch depends on the data. */
static void SortShortRow(PetscInt length, PetscInt *column, PetscScalar *value)
{
  PetscInt given[SHORT_ROW + LANES];
  PetscScalar givenValue[SHORT_ROW];
  unsigned char taken[SHORT_ROW] = {0}; /* by equal columns, which keep their order */

  memcpy(given, column, (size_t)length * sizeof *column);
  memcpy(givenValue, value, (size_t)length * sizeof *value);
  for (int lane = 0; lane < LANES; lane++) given[length + lane] = PETSC_MAX_INT;
  for (PetscInt k = 0; k < length; k++) {
    int smaller = 0;
    for (PetscInt first = 0; first < length; first += LANES)
#pragma omp simd reduction(+ : smaller)
      for (int lane = 0; lane < LANES; lane++) smaller += given[first + lane] < given[k];
    const int to = smaller + taken[smaller]++;
    column[to] = given[k];
    value[to] = givenValue[k];
  }
}

static bool IsAscending(PetscInt length, const PetscInt *column)
{
  for (PetscInt k = 1; k < length; k++)
    if (column[k] < column[k - 1]) return false;
  return true;
}

PetscErrorCode LocalCsrSort(LocalCsr *csr, Fault *fault)
{
  PetscInt *column = csr->column, kept = 0;
  PetscScalar *value = csr->value;

  PetscFunctionBegin;
#pragma omp parallel for num_threads(LocalCsrParts(csr, (size_t)csr->start[csr->rows]))
  for (PetscInt i = 0; i < csr->rows; i++) {
    const PetscInt begin = csr->start[i], length = csr->start[i + 1] - begin;
    if (length <= SHORT_ROW && !IsAscending(length, column + begin))
      SortShortRow(length, column + begin, value + begin);
  }
  for (PetscInt i = 0; i < csr->rows; i++) {
    const PetscInt begin = csr->start[i], end = csr->start[i + 1];
    if (end - begin > SHORT_ROW && !IsAscending(end - begin, column + begin))
      PetscCall(SortLongRow(end - begin, column + begin, value + begin));
    csr->start[i] = kept;
    for (PetscInt k = begin; k < end; k++) {
      if (k == begin || column[k] != column[kept - 1]) {
        column[kept] = column[k];
        value[kept++] = value[k];
        continue;
      }
      value[kept - 1] += value[k];
      if (PetscIsInfOrNanScalar(value[kept - 1]))
        FaultSet(fault, 0, "repeated entries in row %" PetscInt_FMT " sum to infinity",
                 csr->firstRow + i + 1);
    }
  }
  csr->start[csr->rows] = kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The SBAIJ types keep one triangle, and PETSc takes the symmetry on trust. */
static PetscErrorCode RequireSymmetry(Mat A, const char *type)
{
  Mat transposed;
  PetscBool symmetric;

  PetscFunctionBegin;
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &transposed));
  PetscCall(MatEqual(A, transposed, &symmetric));
  PetscCall(MatDestroy(&transposed));
  PetscCheck(symmetric, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_INCOMP,
             "-mat_type %s needs a symmetric matrix", type);
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal block closes up in the arrays of csr, which the matrix then takes over. */
static PetscErrorCode HandOver(LocalCsr *csr, PetscInt first, PetscInt end, Mat *A)
{
  size_t room[2] = {0, 0};
  BJDNewRows *made;

  PetscFunctionBegin;
  if (!csr->column) PetscCall(LocalCsrReserve(csr, 0));
  PetscInt *columns = csr->column;
  PetscScalar *values = csr->value;
  const bool whole = end - first == csr->globalColumns;
  for (PetscInt k = 0; k < csr->start[csr->rows] && !whole; k++)
    room[1] += (columns[k] < first) | (columns[k] >= end);
  PetscCall(BJDNewRowsCreate(csr->rows, room, &made));
  for (PetscInt i = 0, inside = 0, outside = 0; i < csr->rows; i++) {
    for (PetscInt k = csr->start[i]; k < csr->start[i + 1] && !whole; k++)
      if (columns[k] >= first && columns[k] < end)
        columns[inside] = columns[k] - first, values[inside++] = values[k];
      else made->columns[1][outside] = columns[k], made->values[1][outside++] = values[k];
    made->offsets[0][i + 1] = csr->start[i + 1] - outside;
    made->offsets[1][i + 1] = outside;
  }
  csr->column = made->columns[0], made->columns[0] = columns;
  csr->value = made->values[0], made->values[0] = values;
  PetscCall(BJDNewRowsFinish(csr->comm, csr->rows, end - first, &made, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillMat(LocalCsr *csr, Mat *A)
{
  char type[64] = "";
  PetscBool plain, takesCsr;
  PetscInt first, columns;

  PetscFunctionBegin;
  PetscCall(Split(csr->comm, csr->globalColumns, &first, &columns));
  PetscCall(MatCreate(csr->comm, A));
  PetscCall(MatSetSizes(*A, csr->rows, columns, csr->globalRows, csr->globalColumns));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)*A, &plain, MATSEQAIJ, MATMPIAIJ, ""));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)*A, &takesCsr, MATSEQAIJ, MATMPIAIJ, ""));
  if (!takesCsr) {
    MatType wanted;
    PetscCall(MatGetType(*A, &wanted));
    PetscCall(PetscStrncpy(type, wanted, sizeof type));
    PetscCall(MatSetType(*A, MATAIJ));
  }
  if (plain) {
    PetscCall(MatDestroy(A));
    PetscCall(HandOver(csr, first, first + columns, A));
    PetscCall(MatSetFromOptions(*A));
  } else {
    PetscCall(MatSeqAIJSetPreallocationCSR(*A, csr->start, csr->column, csr->value));
    PetscCall(MatMPIAIJSetPreallocationCSR(*A, csr->start, csr->column, csr->value));
  }
  PetscCall(LocalCsrDestroy(csr));
  /* The caller may add entries, as MatShift() does to an empty diagonal. */
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  if (strstr(type, MATSBAIJ)) PetscCall(RequireSymmetry(*A, type));
  if (!takesCsr) PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalCsrToMat(LocalCsr *csr, Mat *A)
{
  PetscFunctionBegin;
  *A = NULL;
  const PetscErrorCode status = FillMat(csr, A);
  PetscCall(LocalCsrDestroy(csr));
  if (status) PetscCall(MatDestroy(A));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
