/* The body of a PETSc binary or NumPy file. Each rank reads the bytes of its own rows. */
#include "matrix/input.h"
#include "matrix/market.h"

typedef struct {
  Input *input;
  LocalCsr *csr;
  unsigned char *lengths, *indices, *values; /* as they are in the file */
  PetscInt stored;
} Reader;

static inline int64_t DecodeIndex(const FileHeader *header, const unsigned char *bytes, int64_t k)
{
  return DecodeInteger(bytes + k * header->indexBytes, header->indexBytes, true);
}

static inline void Append(Reader *reader, int64_t column, PetscScalar value)
{
  reader->csr->column[reader->stored] = (PetscInt)column;
  reader->csr->value[reader->stored++] = value;
}

static bool FaultEntry(const Reader *reader, PetscInt row, int64_t column, const char *cause)
{
  return FaultSet(&reader->input->fault, 0,
                  "row %" PetscInt_FMT ", column %" PRId64 " (counted from 0): %s",
                  reader->csr->firstRow + row, column, cause);
}

/* Appends value k of those that were read. */
static inline bool Store(Reader *reader, PetscInt row, int64_t column, int64_t k)
{
  const FileHeader *header = &reader->input->header;
  const unsigned char *bytes = reader->values + k * header->parts * header->number.bytes;
  const double real = DecodeNumber(header->number, bytes);
  const double imaginary =
      header->parts == 2 ? DecodeNumber(header->number, bytes + header->number.bytes) : 0;

  if (column < 0 || column >= header->columns)
    return FaultEntry(reader, row, column, "the column index is out of range");
  if (!isfinite(real) || !isfinite(imaginary))
    return FaultEntry(reader, row, column, "a value is NaN or infinite; all must be finite");
  if (header->form == FORM_BINARY_DENSE && real == 0 && imaginary == 0) return true;
#if defined(PETSC_USE_COMPLEX)
  Append(reader, column, PetscCMPLX(real, imaginary));
#else
  const bool split = reader->input->split;
  if (imaginary != 0 && !split) return FaultEntry(reader, row, column, COMPLEX_IN_REAL_BUILD);
  Append(reader, split ? 2 * column : column, real);
  if (imaginary != 0) Append(reader, 2 * column + 1, imaginary);
#endif
  return true;
}

static PetscErrorCode Reserve(Reader *reader, int64_t count)
{
  Input *input = reader->input;
  const int64_t entries = input->split ? 2 * count : count;

  PetscFunctionBegin;
  if (entries > PETSC_MAX_INT) FaultManyEntries(&input->fault, entries);
  PetscCall(InputRaiseFault(input));
  PetscCall(LocalCsrReserve(reader->csr, entries));
  PetscCall(
      PetscMalloc1(count * input->header.parts * input->header.number.bytes + 1, &reader->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadDense(Reader *reader)
{
  Input *input = reader->input;
  LocalCsr *csr = reader->csr;
  const FileHeader *header = &input->header;
  const int64_t width = (int64_t)header->parts * header->number.bytes;
  const int64_t rows = csr->rows, columns = header->columns;

  PetscFunctionBegin;
  PetscCall(Reserve(reader, rows * columns));
  if (!header->columnMajor)
    PetscCall(InputReadRange(input, header->dataOffset + csr->firstRow * columns * width,
                             (size_t)(rows * columns * width), reader->values));
  for (int64_t j = 0; j < columns && header->columnMajor; j++) {
    const int64_t start = header->dataOffset + j * (header->rows * width + header->columnGap);
    PetscCall(InputReadRange(input, start + csr->firstRow * width, (size_t)(rows * width),
                             reader->values + j * rows * width));
  }
  for (PetscInt i = 0; i < rows; i++) {
    for (int64_t j = 0; j < columns; j++)
      (void)Store(reader, i, j, header->columnMajor ? j * rows + i : i * columns + j);
    csr->start[i + 1] = reader->stored;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries in this rank's rows and in those before them. */
static PetscErrorCode CountEntries(Reader *reader, int64_t *count, int64_t *before)
{
  Input *input = reader->input;
  const FileHeader *header = &input->header;
  bool possible = true;

  PetscFunctionBegin;
  *count = 0;
  for (PetscInt i = 0; i < reader->csr->rows && possible; i++) {
    const int64_t length = DecodeIndex(header, reader->lengths, i);
    possible = length >= 0 && length <= header->entries - *count;
    if (possible) *count += length;
  }
  PetscCallMPI(MPI_Scan(count, before, 1, MPI_INT64_T, MPI_SUM, input->comm));
  if (!possible || (input->rank == input->size - 1 && *before != header->entries))
    FaultSet(&input->fault, 0,
             "the PETSc binary file is damaged: its row lengths do not add up to its %" PRId64
             " entries",
             header->entries);
  *before -= *count;
  PetscCall(InputRaiseFault(input));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All row lengths come first, then all column indices, then all values. */
static PetscErrorCode ReadSparse(Reader *reader)
{
  Input *input = reader->input;
  LocalCsr *csr = reader->csr;
  const FileHeader *header = &input->header;
  const int64_t word = header->indexBytes, width = (int64_t)header->parts * header->number.bytes;
  const int64_t indicesAt = header->dataOffset + header->rows * word;
  const int64_t valuesAt = indicesAt + header->entries * word;
  int64_t count = 0, before = 0, k = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(csr->rows * word + 1, &reader->lengths));
  PetscCall(InputReadRange(input, header->dataOffset + csr->firstRow * word,
                           (size_t)(csr->rows * word), reader->lengths));
  PetscCall(CountEntries(reader, &count, &before));
  PetscCall(Reserve(reader, count));
  PetscCall(PetscMalloc1(count * word + 1, &reader->indices));
  PetscCall(
      InputReadRange(input, indicesAt + before * word, (size_t)(count * word), reader->indices));
  PetscCall(
      InputReadRange(input, valuesAt + before * width, (size_t)(count * width), reader->values));
  for (PetscInt i = 0; i < csr->rows; i++) {
    for (const int64_t end = k + DecodeIndex(header, reader->lengths, i); k < end; k++)
      (void)Store(reader, i, DecodeIndex(header, reader->indices, k), k);
    csr->start[i + 1] = reader->stored;
  }
  PetscCall(LocalCsrSort(csr, &input->fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadBinaryBody(Input *input, LocalCsr *csr)
{
  Reader reader = {.input = input, .csr = csr};

  PetscFunctionBegin;
  const PetscErrorCode status =
      input->header.form == FORM_BINARY_SPARSE ? ReadSparse(&reader) : ReadDense(&reader);
  PetscCall(PetscFree(reader.lengths));
  PetscCall(PetscFree(reader.indices));
  PetscCall(PetscFree(reader.values));
  PetscCall(status);
  PetscCall(InputRaiseFault(input));
  PetscFunctionReturn(PETSC_SUCCESS);
}
