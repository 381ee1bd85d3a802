#include "matrix/formats.h"
#include "matrix/market.h"
#include "matrix/number.h"
#include <petscmat.h>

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
    const double end = start + values * header->parts * header->numberBytes;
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
  const int64_t stride = header->columnGap + header->rows * header->parts * header->numberBytes;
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

/* The text after "'key':" in the dictionary of a .npy file. */
static const char *NpyField(const char *dictionary, const char *key)
{
  const char *found = strstr(dictionary, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), "': ") : "";
}

static bool ParseNpyType(const char *type, FileHeader *header, Fault *fault)
{
  static const struct {
    const char *name;
    int parts, bytes;
  } types[] = {{"f8'", 1, 8}, {"f4'", 1, 4}, {"c16'", 2, 8},
               {"c8'", 2, 4}, {"i8'", 1, 8}, {"i4'", 1, 4}};

  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    if ((*type != '<' && *type != '>') ||
        strncmp(type + 1, types[i].name, strlen(types[i].name)) != 0)
      continue;
    header->bigEndian = *type == '>';
    header->integers = type[1] == 'i';
    header->parts = types[i].parts;
    header->numberBytes = types[i].bytes;
    return true;
  }
  return FaultSet(fault, 0, "the array's type is not supported; save it as float64 or complex128");
}

static bool ParseNpyShape(const char *shape, FileHeader *header, Fault *fault)
{
  int64_t sizes[2] = {0, 1};
  int count = 0;
  const char *p = shape + strspn(shape, "( ");
  for (; count < 2 && IsDecimalDigit(*p); p += strspn(p, "L, ")) {
    double size;
    p = ScanDecimal(p, &size);
    sizes[count++] = (int64_t)fmin(size, 0x1p62);
  }
  header->rows = sizes[0];
  header->columns = sizes[1];
  return (count && *p == ')') || FaultSet(fault, 0, "the array must have one or two dimensions");
}

static bool ParseNpy(const Source *source, FileHeader *header, Fault *fault)
{
  unsigned char lead[12]; /* magic, version, then the dictionary's length in 2 or 4 bytes */
  char dictionary[4096] = "";
  if (!ReadFileRange(source->fd, 0, sizeof lead, lead, fault)) return false;
  const bool first = lead[6] == 1;
  const int64_t start = first ? 10 : 12;
  const uint32_t length = (uint32_t)DecodeInteger(lead + 8, 4, false) & (first ? 0xffff : ~0U);
  if (!ReadFileRange(source->fd, start, PetscMin(length, sizeof dictionary - 1), dictionary,
                     fault) ||
      !ParseNpyType(NpyField(dictionary, "descr"), header, fault) ||
      !ParseNpyShape(NpyField(dictionary, "shape"), header, fault))
    return false;
  header->columnMajor = *NpyField(dictionary, "fortran_order") == 'T';
  header->dataOffset = start + length;
  const double end = (double)header->dataOffset + (double)header->rows * (double)header->columns *
                                                      header->parts * header->numberBytes;
  if (end > (double)source->size)
    return FaultSet(
        fault, 0, "the file is truncated: it has %" PRId64 " bytes, and its header calls for %.0f",
        source->size, end);
  header->entries = header->rows * header->columns;
  return true;
}

bool ParseFileHeader(Source *source, int64_t bareRows, FileHeader *header, Fault *fault)
{
  const unsigned char *first = (const unsigned char *)source->buffer;

  *header = (FileHeader){.form = FORM_BINARY_DENSE, .numberBytes = 8, .bigEndian = true};
  if (source->end >= strlen(NPY_MAGIC) && !memcmp(first, NPY_MAGIC, strlen(NPY_MAGIC)))
    return SourceSpool(source, fault) && ParseNpy(source, header, fault);
  for (int width = 4; width <= 8 && (size_t)width <= source->end; width *= 2) {
    const int64_t id = DecodeInteger(first, width, true);
    header->indexBytes = width;
    if (id == MAT_FILE_CLASSID)
      return SourceSpool(source, fault) && ParsePetscMatrix(source, header, fault);
    if (id == VEC_FILE_CLASSID)
      return SourceSpool(source, fault) && ParsePetscVectors(source, header, fault);
  }
  return MarketParseHeader(source, bareRows, header, fault);
}
