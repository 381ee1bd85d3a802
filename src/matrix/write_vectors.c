/* Vectors as a Matrix Market array, a NumPy array in Fortran order, or a sequence of PETSc Vecs. */
#include "matrix/header.h"
#include "matrix/matrix.h"
#include "matrix/source.h"
#include <strings.h>

enum {
  NUMBER_CHARS = 25, /* -1.2345678901234567e-308 and a separator */
  NPY_DATA_OFFSET = 128
};

bool VectorFormatOfPath(const char *path, VectorFormat *format)
{
  static const char *const suffixes[] = {".mtx", ".npy", ".petsc"};
  const char *suffix = strrchr(path, '.');
  for (*format = VECTORS_MARKET; suffix && *format <= VECTORS_PETSC; ++*format)
    if (!strcasecmp(suffix, suffixes[*format])) return true;
  return false;
}

void WriteVectorHeader(const VectorWriter *writer, PetscInt rows, PetscInt columns)
{
  if (writer->format == VECTORS_MARKET)
    (void)fprintf(writer->stream,
                  "%%%%MatrixMarket matrix array %s general\n%" PetscInt_FMT " %" PetscInt_FMT "\n",
                  writer->isComplex ? "complex" : "real", rows, columns);
  if (writer->format != VECTORS_NPY) return;
  const int length = NPY_DATA_OFFSET - 10; /* after the magic, version 1.0 and this length */
  char dictionary[NPY_DATA_OFFSET];
  (void)snprintf(dictionary, sizeof dictionary,
                 "{'descr': '<%s', 'fortran_order': True, 'shape': (%" PetscInt_FMT
                 ", %" PetscInt_FMT ")}",
                 writer->isComplex ? "c16" : "f8", rows, columns);
  (void)fprintf(writer->stream, "%s%c%c%c%c%-*s\n", NPY_MAGIC, 1, 0, length, 0, length - 1,
                dictionary);
}

static char *EncodeBits(char *to, uint64_t bits, int width, bool bigEndian)
{
  for (int i = 0; i < width; i++) *to++ = (char)(bits >> 8 * (bigEndian ? width - 1 - i : i));
  return to;
}

static char *EncodeNumber(char *to, VectorFormat format, double number, char separator)
{
  if (format == VECTORS_MARKET)
    return to + snprintf(to, NUMBER_CHARS + 1, "%.17g%c", number, separator);
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return EncodeBits(to, bits, sizeof bits, format == VECTORS_PETSC);
}

static PetscErrorCode EncodeRows(const VectorWriter *writer, Vec realPart, Vec imaginaryPart,
                                 char **end)
{
  const bool twoVectors = writer->isComplex && !PetscDefined(USE_COMPLEX);
  const PetscScalar *x, *y = NULL;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(realPart, &rows));
  PetscCall(VecGetArrayRead(realPart, &x));
  if (twoVectors) PetscCall(VecGetArrayRead(imaginaryPart, &y));
  for (PetscInt i = 0; i < rows; i++) {
    *end = EncodeNumber(*end, writer->format, PetscRealPart(x[i]), writer->isComplex ? ' ' : '\n');
    if (writer->isComplex)
      *end = EncodeNumber(*end, writer->format,
                          twoVectors ? PetscRealPart(y[i]) : PetscImaginaryPart(x[i]), '\n');
  }
  if (twoVectors) PetscCall(VecRestoreArrayRead(imaginaryPart, &y));
  PetscCall(VecRestoreArrayRead(realPart, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Writes each rank's bytes in turn. A message shorter than a piece is that rank's last. */
static PetscErrorCode WriteInRankOrder(PetscObject owner, FILE *stream, char *bytes, size_t length)
{
  MPI_Comm comm = PetscObjectComm(owner);
  PetscMPIInt rank, size, tag;
  int count = PIECE_BYTES;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscObjectGetNewTag(owner, &tag));
  if (rank) {
    for (size_t done = 0; count == PIECE_BYTES; done += (size_t)count) {
      count = (int)PetscMin(length - done, PIECE_BYTES);
      PetscCallMPI(MPI_Ssend(bytes + done, count, MPI_BYTE, 0, tag, comm));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  (void)fwrite(bytes, 1, length, stream);
  for (PetscMPIInt from = 1; from < size; from += count < PIECE_BYTES) {
    MPI_Status status;
    PetscCallMPI(MPI_Recv(bytes, PIECE_BYTES, MPI_BYTE, from, tag, comm, &status));
    PetscCallMPI(MPI_Get_count(&status, MPI_BYTE, &count));
    (void)fwrite(bytes, 1, (size_t)count, stream);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteVectorColumn(const VectorWriter *writer, Vec realPart, Vec imaginaryPart)
{
  PetscInt rows, globalRows;
  char *bytes;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(realPart, &rows));
  PetscCall(VecGetSize(realPart, &globalRows));
  PetscCall(PetscMalloc1((size_t)rows * 2 * NUMBER_CHARS + PIECE_BYTES, &bytes));
  char *end = bytes;
  if (writer->stream && writer->format == VECTORS_PETSC) {
    end = EncodeBits(end, VEC_FILE_CLASSID, sizeof(PetscInt), true);
    end = EncodeBits(end, (uint64_t)globalRows, sizeof(PetscInt), true);
  }
  PetscCall(EncodeRows(writer, realPart, imaginaryPart, &end));
  PetscCall(WriteInRankOrder((PetscObject)realPart, writer->stream, bytes, (size_t)(end - bytes)));
  PetscCall(PetscFree(bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
