/* A matrix or a set of vectors from a file of any format. */
#include "bjd.h"
#include "matrix/assembly.h"
#include "matrix/input.h"

/* Refuses what the file or the machine cannot hold before anything large is allocated. */
static PetscErrorCode ReadBody(MPI_Comm comm, Input *input, LocalCsr *csr)
{
  const FileHeader *header = &input->header;
  const bool text = header->form == FORM_COORDINATE || header->form == FORM_ARRAY;
  const double rows = (double)header->rows, entries = (double)header->entries;
  const double columns = (double)header->columns * (input->split ? 2 : 1);

  PetscFunctionBegin;
  /* A number takes a digit and a separator at least. The lines of a small file tell more. */
  const int numbers = header->parts + (header->form == FORM_COORDINATE ? 2 : 0);
  const double shortest = 2 * numbers * entries - 1;
  if (text && !header->bare && input->source.plain && shortest > PIECE_BYTES &&
      shortest > (double)(input->source.size - header->dataOffset))
    FaultSet(&input->fault, header->sizeLine,
             "too few entries: the file's %" PRId64 " bytes cannot hold the %" PRId64
             " that this line declares",
             input->source.size, header->entries);
  PetscCall(LocalCsrCheckSize(input->comm, rows, columns,
                              header->mirror ? fmax(entries, 2 * entries - rows) : entries,
                              header->sizeLine, &input->fault));
  PetscCall(InputRaiseFault(input));
  PetscCall(LocalCsrCreate(comm, (PetscInt)header->rows,
                           (PetscInt)(header->columns * (input->split ? 2 : 1)), csr));
  PetscCall(text                       ? ReadMarketBody(input, csr)
            : header->form == FORM_NPZ ? ReadNpzBody(input, csr)
                                       : ReadBinaryBody(input, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadWhole(MPI_Comm comm, Input *input, bool square, LocalCsr *csr)
{
  const FileHeader *header = &input->header;

  PetscFunctionBegin;
  if (square && header->columnGap)
    FaultSet(&input->fault, 0, "the file holds vectors, not a square matrix");
  if (square && header->rows != header->columns)
    FaultSet(&input->fault, header->sizeLine,
             "the matrix is not square: it has %" PRId64 " rows and %" PRId64
             " columns; bjd -svd finds its singular values",
             header->rows, header->columns);
  if (!header->rows || !header->columns)
    FaultSet(&input->fault, header->sizeLine, "the matrix is empty: %" PRId64 " by %" PRId64,
             header->rows, header->columns);
  PetscCall(ReadBody(comm, input, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MatrixEntry OntoDiagonal(MatrixEntry entry)
{
  return (MatrixEntry){entry.row + entry.column, entry.row + entry.column, entry.value};
}

/* From one column or one row. */
static PetscErrorCode ReadDiagonal(MPI_Comm comm, Input *input, PetscInt order, LocalCsr *csr)
{
  const int64_t length = input->header.rows == 1 ? input->header.columns : input->header.rows;

  PetscFunctionBegin;
  if (length != order)
    FaultSet(&input->fault, input->header.sizeLine,
             "the diagonal has %" PRId64 " entries, and the matrix has %" PetscInt_FMT " rows",
             length, order);
  PetscCall(ReadBody(comm, input, csr));
  csr->globalRows = csr->globalColumns = order; /* the shape that it is rebuilt in */
  PetscCall(AssemblyRebuild(csr, OntoDiagonal, MIRROR_NONE, input->path, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadMatrixFile(MPI_Comm comm, const char *path, ReadProgressFn *progress,
                              LocalCsr *csr)
{
  return ReadMatrixOrDiagonal(comm, path, 0, progress, csr);
}

PetscErrorCode ReadMatrixOrDiagonal(MPI_Comm comm, const char *path, PetscInt order,
                                    ReadProgressFn *progress, LocalCsr *csr)
{
  Input input;

  PetscFunctionBegin;
  *csr = (LocalCsr){0};
  PetscErrorCode status = InputOpen(comm, path, (BareText){.rows = PetscMax(order, 0)}, &input);
  input.progress = progress;
  const bool diagonal = order > 0 && (input.header.rows == 1 || input.header.columns == 1);
  if (!status)
    status = diagonal ? ReadDiagonal(comm, &input, order, csr)
                      : ReadWhole(comm, &input, order != ANY_SHAPE, csr);
  PetscCall(InputClose(&input));
  if (status) PetscCall(LocalCsrDestroy(csr));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(MPI_Comm comm, const char path[], PetscInt order, Mat *A)
{
  LocalCsr csr;

  PetscFunctionBegin;
  PetscCheck(path && A, comm, PETSC_ERR_ARG_NULL, "The path and the result must not be NULL");
  *A = NULL;
  PetscCall(ReadMatrixOrDiagonal(comm, path, order, NULL, &csr));
  PetscCall(LocalCsrToMat(&csr, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatLoad(MPI_Comm comm, const char path[], Mat *A)
{
  return Load(comm, path, 0, A);
}

PetscErrorCode BJDMatLoadRectangular(MPI_Comm comm, const char path[], Mat *A)
{
  return Load(comm, path, ANY_SHAPE, A);
}

static PetscErrorCode ReadColumns(MPI_Comm comm, Input *input, PetscInt n, LocalCsr *csr)
{
  const FileHeader *header = &input->header;

  PetscFunctionBegin;
  input->split = header->parts == 2 && !PetscDefined(USE_COMPLEX);
  if (header->rows != n)
    FaultSet(&input->fault, header->sizeLine,
             "the vectors have %" PRId64 " rows, and the matrix has %" PetscInt_FMT "%s",
             header->rows, n, header->columns == n ? "; store one vector in each column" : "");
  if (header->columns > n)
    FaultSet(&input->fault, header->sizeLine,
             "the file holds %" PRId64 " vectors, more than the matrix has rows", header->columns);
  if (input->split && header->mirror)
    FaultSet(&input->fault, 1, "complex vectors need a general banner, or -scalar complex");
  /* The vectors are dense, however few entries the file has. */
  PetscCall(LocalCsrCheckSize(input->comm, n, (double)header->columns,
                              (double)n * (double)header->columns, header->sizeLine,
                              &input->fault));
  PetscCall(ReadBody(comm, input, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ColumnsToVectors(const LocalCsr *csr, Mat A, bool wide, Vec *vectors)
{
  PetscScalar **arrays;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(csr->globalColumns, &arrays));
  for (PetscInt j = 0; j < csr->globalColumns; j++) {
    PetscCall(MatCreateVecs(A, wide ? NULL : &vectors[j], wide ? &vectors[j] : NULL));
    PetscCall(VecZeroEntries(vectors[j]));
    PetscCall(VecGetArray(vectors[j], &arrays[j]));
  }
  for (PetscInt i = 0; i < csr->rows; i++)
    for (PetscInt k = csr->start[i]; k < csr->start[i + 1]; k++)
      arrays[csr->column[k]][i] = csr->value[k];
  for (PetscInt j = 0; j < csr->globalColumns; j++)
    PetscCall(VecRestoreArray(vectors[j], &arrays[j]));
  PetscCall(PetscFree(arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zeroes the parts of a split column that is the conjugate of the one before: they add nothing. */
static PetscErrorCode ZeroConjugates(PetscInt count, Vec *parts)
{
  PetscFunctionBegin;
  for (PetscInt j = 2; j < count; j += 2) {
    PetscBool sameReal, oppositeImaginary;
    PetscCall(VecScale(parts[j + 1], -1));
    PetscCall(VecEqual(parts[j], parts[j - 2], &sameReal));
    PetscCall(VecEqual(parts[j + 1], parts[j - 1], &oppositeImaginary));
    PetscCall(VecScale(parts[j + 1], sameReal && oppositeImaginary ? 0 : -1));
    if (sameReal && oppositeImaginary) PetscCall(VecZeroEntries(parts[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropZeroVectors(PetscInt *count, Vec *vectors)
{
  PetscInt kept = 0;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < *count; j++) {
    PetscReal largest;
    PetscCall(VecNorm(vectors[j], NORM_INFINITY, &largest));
    if (largest > 0) vectors[kept++] = vectors[j];
    else PetscCall(VecDestroy(&vectors[j]));
  }
  *count = kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadVectorFile(const char *path, Mat A, bool asSpace, PetscInt *count, Vec **vectors)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  LocalCsr csr = {0};
  Input input;
  PetscInt n, columns;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &n, &columns));
  n = PetscMin(n, columns);
  PetscErrorCode status = InputOpen(comm, path, (BareText){0}, &input);
  if (!status) status = ReadColumns(comm, &input, n, &csr);
  PetscCall(InputClose(&input));
  if (!status) status = PetscCalloc1(csr.globalColumns, vectors);
  if (!status) status = ColumnsToVectors(&csr, A, n < columns, *vectors);
  PetscCall(LocalCsrDestroy(&csr));
  PetscCall(status);

  *count = csr.globalColumns;
  if (input.split && !asSpace) PetscCall(VecDestroyVecs(*count, vectors));
  PetscCheck(!input.split || asSpace, comm, PETSC_ERR_FILE_UNEXPECTED,
             "%s: the file holds complex vectors; add -scalar complex", path);
  if (input.split) PetscCall(ZeroConjugates(*count, *vectors));
  if (asSpace) PetscCall(DropZeroVectors(count, *vectors));
  if (!*count) PetscCall(PetscFree(*vectors));
  PetscCheck(*count, comm, PETSC_ERR_FILE_UNEXPECTED, "%s: the file holds no nonzero vector", path);
  PetscFunctionReturn(PETSC_SUCCESS);
}
