#include "matrix/formats.h"
#include "matrix/market.h"
#include "matrix/npy.h"
#include "matrix/npz.h"
#include <ctype.h>
#include <petscmat.h>
#include <strings.h>

enum { CLASSID_SPAN = 64 }; /* PETSc's file class ids lie within this of a Mat's */

static bool ReadPetscInteger(const Source *source, const FileHeader *header, int64_t offset,
                             int64_t *value, Fault *fault)
{
  unsigned char bytes[8];
  if (!ReadFileRange(source->fd, offset, (size_t)header->indexBytes, bytes, fault)) return false;
  *value = DecodeInteger(bytes, header->indexBytes, true);
  return true;
}

static bool EndsPetscObject(const Source *source, const FileHeader *header, int64_t offset)
{
  Fault beyondEnd = {0};
  int64_t id;
  return offset == source->size ||
         (ReadPetscInteger(source, header, offset, &id, &beyondEnd) &&
          id > MAT_FILE_CLASSID - CLASSID_SPAN && id < MAT_FILE_CLASSID + CLASSID_SPAN);
}

/* PETSc does not record the scalar type. It shows in where the values end. */
static bool FindPetscScalar(const Source *source, FileHeader *header, double start, double values,
                            Fault *fault)
{
  for (header->parts = 1; header->parts <= 2; header->parts++) {
    const double end = start + values * header->parts * header->number.bytes;
    if (end <= (double)source->size && EndsPetscObject(source, header, (int64_t)end)) return true;
  }
  return FaultSet(fault, 0,
                  "the PETSc binary file is truncated, or not in double precision: it has %" PRId64
                  " bytes, and its header calls for %.0f if real or %.0f if complex",
                  source->size, start + 8 * values, start + 16 * values);
}

static bool ParsePetscMatrix(const Source *source, FileHeader *header, Fault *fault)
{
  const int64_t word = header->indexBytes;
  if (!ReadPetscInteger(source, header, word, &header->rows, fault) ||
      !ReadPetscInteger(source, header, 2 * word, &header->columns, fault) ||
      !ReadPetscInteger(source, header, 3 * word, &header->entries, fault))
    return false;
  if (header->rows < 0 || header->columns < 0 || header->entries < MATRIX_BINARY_FORMAT_DENSE)
    return FaultSet(fault, 0, "the PETSc binary file is damaged: a size is negative");
  header->dataOffset = 4 * word;
  const double rows = (double)header->rows, entries = (double)header->entries;
  if (header->entries != MATRIX_BINARY_FORMAT_DENSE) {
    header->form = FORM_BINARY_SPARSE;
    return FindPetscScalar(source, header, (double)word * (4 + rows + entries), entries, fault);
  }
  if (!FindPetscScalar(source, header, (double)header->dataOffset, rows * (double)header->columns,
                       fault))
    return false;
  header->entries = header->rows * header->columns;
  return true;
}

/* One Vec after another, taken as the columns of a matrix. */
static bool ParsePetscVectors(const Source *source, FileHeader *header, Fault *fault)
{
  header->dataOffset = header->columnGap = 2 * header->indexBytes;
  header->columnMajor = true;
  if (!ReadPetscInteger(source, header, header->indexBytes, &header->rows, fault)) return false;
  if (header->rows < 0)
    return FaultSet(fault, 0, "the PETSc binary file is damaged: a size is negative");
  if (!FindPetscScalar(source, header, header->columnGap, (double)header->rows, fault))
    return false;
  const int64_t stride = header->columnGap + header->rows * header->parts * header->number.bytes;
  for (int64_t at = 0; at < source->size; at += stride, header->columns++) {
    int64_t id, length;
    if (!ReadPetscInteger(source, header, at, &id, fault) ||
        !ReadPetscInteger(source, header, at + header->indexBytes, &length, fault))
      return false;
    if (id != VEC_FILE_CLASSID || length != header->rows || at + stride > source->size)
      return FaultSet(fault, 0, "object %" PRId64 " is truncated, or not a vector like the first",
                      header->columns + 1);
  }
  header->entries = header->rows * header->columns;
  return true;
}

static bool ParseNpy(Source *source, FileHeader *header, Fault *fault)
{
  NpyArray array;

  if (!ParseNpyHeader(source->buffer, source->end, &array, fault)) return false;
  if (array.dimensions < 1 || array.dimensions > 2)
    return FaultSet(fault, 0, "the array must have one or two dimensions");
  header->rows = array.shape[0];
  header->columns = array.shape[1];
  header->entries = array.count;
  header->parts = NpyParts(&array);
  header->number = array.type;
  header->columnMajor = array.columnMajor;
  header->dataOffset = array.offset;
  return SourceSpool(source, fault) && RequireNumbers(&array, source->size, fault);
}

/* Its third line begins with a type such as RSA, which is returned, and the fourth lists Fortran's
   formats. */
static const char *HarwellBoeingType(const char *text, const char *end)
{
  const char *lines[4] = {text};

  for (int k = 1; k < 4; k++) {
    const char *feed = memchr(lines[k - 1], '\n', (size_t)(end - lines[k - 1]));
    if (!feed || end - feed < 8) return NULL;
    lines[k] = feed + 1;
  }
  return *text != '%' && strspn(lines[2], "RCPIrcpi") && strspn(lines[2] + 1, "SUHZRsuhzr") &&
                 strspn(lines[2] + 2, "AEae") && lines[3][strspn(lines[3], " ")] == '('
             ? lines[2]
             : NULL;
}

/* Cards named DMIG among comments; or OUTPUT4, whose first line ends in a Fortran format. */
static bool IsNastran(const char *text, const char *end)
{
  const char *feed = memchr(text, '\n', (size_t)(end - text));

  if (feed && isdigit((unsigned char)text[strspn(text, " ")]) &&
      memmem(text, (size_t)(feed - text), "1P,", 3))
    return true;
  while (feed && *text == '$') text = feed + 1, feed = memchr(text, '\n', (size_t)(end - text));
  return end - text >= 4 && !strncasecmp(text, "DMIG", 4);
}

static bool RefuseOtherPrograms(const Source *source, Fault *fault)
{
  const char *text = source->buffer, *end = text + source->end;
  const char *type = HarwellBoeingType(text, end);

  if (source->end >= 128 && !strncmp(text, "MATLAB 7.3", 10))
    return FaultSet(
        fault, 0,
        "this is a MATLAB file in HDF5; convert its sparse A in Python: g = "
        "h5py.File(FILE)['A']; scipy.sparse.save_npz('A.npz', scipy.sparse.csc_matrix("
        "(g['data'], g['ir'], g['jc']), (g.attrs['MATLAB_sparse'], len(g['jc']) - 1)))");
  if (source->end >= 128 && !strncmp(text, "MATLAB ", 7))
    return FaultSet(
        fault, 0,
        "this is a MATLAB file; convert its A in Python: scipy.sparse.save_npz('A.npz', "
        "scipy.sparse.csr_matrix(scipy.io.loadmat(FILE)['A']))");
  if (source->end > 12 && !strncmp(text + (*text == '%'), "Mat Object:", 11))
    return FaultSet(fault, 0,
                    "this is PETSc's text view of a matrix; write it with a binary viewer, as by "
                    "-mat_view binary:A.petsc");
  if (IsNastran(text, end))
    return FaultSet(fault, 0,
                    "this is a Nastran file, of DMIG cards or OUTPUT4; pyNastran reads both, and "
                    "scipy.sparse.save_npz() writes a matrix for bjd");
  if (!type) return true;
  /* SciPy reads only the type RUA. */
  const bool half = !strncasecmp(type, "RSA", 3);
  return FaultSet(
      fault, 0,
      "this is a Harwell-Boeing or Rutherford-Boeing file; collections offer the same as Matrix "
      "Market%s%s%s",
      half ? ", or change the RSA of its third line to RUA" : "",
      half || !strncasecmp(type, "RUA", 3)
          ? "; convert it in Python: scipy.sparse.save_npz('A.npz', scipy.io.hb_read(FILE))"
          : "",
      half ? ", and add -symmetrize mirror" : "");
}

bool HoldsComplexValues(Source *source)
{
  Fault leftToReader = {0};
  FileHeader header;

  return source->arrays
             ? NpzIsComplex(source)
             : ParseFileHeader(source, (BareText){0}, &header, &leftToReader) && header.parts == 2;
}

bool ParseFileHeader(Source *source, BareText bare, FileHeader *header, Fault *fault)
{
  const unsigned char *first = (const unsigned char *)source->buffer;

  *header = (FileHeader){.form = FORM_BINARY_DENSE, .number = {'f', 8, true}};
  if (source->arrays) return ParseNpz(source, header, fault);
  if (IsNpy(first, source->end)) return ParseNpy(source, header, fault);
  for (int width = 4; width <= 8 && (size_t)width <= source->end; width *= 2) {
    const int64_t id = DecodeInteger(first, width, true);
    header->indexBytes = width;
    if (id == MAT_FILE_CLASSID)
      return SourceSpool(source, fault) && ParsePetscMatrix(source, header, fault);
    if (id == VEC_FILE_CLASSID)
      return SourceSpool(source, fault) && ParsePetscVectors(source, header, fault);
  }
  return RefuseOtherPrograms(source, fault) && MarketParseHeader(source, bare, header, fault);
}
