#include "matrix/npz.h"

#include "matrix/npy.h"

#define NOT_SPARSE                                                                                 \
  "the archive holds NumPy's arrays, but no whole sparse matrix; write it with "                   \
  "scipy.sparse.save_npz()"

/* NPZ_ARRAYS for any other. */
static int WhichArray(const Source *source)
{
  static const char *const names[] = {"data.npy",    "indices.npy", "indptr.npy",
                                      "row.npy",     "col.npy",     "coords.npy",
                                      "offsets.npy", "shape.npy",   "format.npy"};
  int k = 0;

  while (k < NPZ_ARRAYS && strcmp(source->member, names[k]) != 0) k++;
  return k;
}

bool NpzIsComplex(Source *source)
{
  Fault leftToReader = {0};
  NpyArray data;

  while (*source->member && WhichArray(source) != NPZ_DATA)
    if (!SourceNextArray(source, &leftToReader)) return false;
  return *source->member && ParseNpyHeader(source->buffer, source->end, &data, &leftToReader) &&
         NpyParts(&data) == 2;
}

static bool ParseFormat(const Source *source, const NpyArray *array, FileHeader *header,
                        Fault *fault)
{
  static const char names[][4] = {"csr", "csc", "bsr", "coo", "dia"};
  const int64_t letter = array->type.bytes / 3;
  char name[4] = "";

  for (int k = 0; k < 3 && array->offset + 3 * letter <= (int64_t)source->end && letter; k++)
    name[k] = source->buffer[array->offset + k * letter + (array->type.bigEndian ? letter - 1 : 0)];
  for (header->npzFormat = NPZ_CSR; header->npzFormat <= NPZ_DIA; header->npzFormat++)
    if (!strcmp(name, names[header->npzFormat])) return true;
  return FaultSet(fault, 0, NOT_SPARSE);
}

static bool Unpack(Source *source, FileHeader *header, Fault *fault)
{
  for (source->size = 0; *source->member;) {
    const int k = WhichArray(source);
    const int64_t start = source->size;
    if (k < NPZ_ARRAYS) {
      NpyArray *array = &header->npz[k];
      if (!ParseNpyHeader(source->buffer, source->end, array, fault)) return false;
      if (k == NPZ_FORMAT ? !ParseFormat(source, array, header, fault)
                          : !SourceSpoolMember(source, fault) ||
                                !RequireNumbers(array, source->size - start, fault))
        return false;
      array->offset += start;
    }
    if (!SourceNextArray(source, fault)) return false;
  }
  return true;
}

static bool HoldsIndices(const NpyArray *array, int64_t count)
{
  return array->offset && array->count == count &&
         (array->type.kind == 'i' || array->type.kind == 'u');
}

static bool ReadShape(const Source *source, FileHeader *header, Fault *fault)
{
  const NpyArray *shape = &header->npz[NPZ_SHAPE];
  unsigned char bytes[16];

  if (!header->npz[NPZ_FORMAT].offset || !header->npz[NPZ_DATA].offset || !HoldsIndices(shape, 2))
    return FaultSet(fault, 0, NOT_SPARSE);
  if (!ReadFileRange(source->fd, shape->offset, 2 * (size_t)shape->type.bytes, bytes, fault))
    return false;
  header->rows = (int64_t)fmin(DecodeNumber(shape->type, bytes), 0x1p62);
  header->columns = (int64_t)fmin(DecodeNumber(shape->type, bytes + shape->type.bytes), 0x1p62);
  return (header->rows >= 0 && header->columns >= 0) || FaultSet(fault, 0, "a size is negative");
}

/* Each index names an entry, a block or a diagonal, which is a row of the data. */
static bool ArraysFit(FileHeader *header)
{
  NpyArray *arrays = header->npz, *coords = &arrays[NPZ_COORDS];
  const NpyArray *data = &arrays[NPZ_DATA];
  const NpzFormat format = header->npzFormat;
  const int64_t count = data->shape[0], height = data->shape[1], width = data->shape[2];

  if (data->dimensions != (format == NPZ_BSR ? 3 : format == NPZ_DIA ? 2 : 1)) return false;
  if (format == NPZ_DIA) return HoldsIndices(&arrays[NPZ_OFFSETS], count);
  if (format == NPZ_COO && HoldsIndices(coords, 2 * count) && !coords->columnMajor) {
    coords->count = count;
    arrays[NPZ_ROW] = arrays[NPZ_COL] = *coords;
    arrays[NPZ_COL].offset += count * coords->type.bytes;
  }
  if (format == NPZ_COO)
    return HoldsIndices(&arrays[NPZ_ROW], count) && HoldsIndices(&arrays[NPZ_COL], count);
  return height && width && header->rows % height == 0 && header->columns % width == 0 &&
         HoldsIndices(&arrays[NPZ_INDICES], count) &&
         HoldsIndices(&arrays[NPZ_INDPTR],
                      (format == NPZ_CSC ? header->columns : header->rows / height) + 1);
}

bool ParseNpz(Source *source, FileHeader *header, Fault *fault)
{
  *header = (FileHeader){.form = FORM_NPZ};
  if (!Unpack(source, header, fault) || !SourceEndSpool(source, fault) ||
      !ReadShape(source, header, fault))
    return false;
  header->entries = header->npz[NPZ_DATA].count;
  header->parts = NpyParts(&header->npz[NPZ_DATA]);
  if (header->npz[NPZ_DATA].columnMajor)
    return FaultSet(fault, 0, "the matrix's data are in Fortran's order; save A.tocsr() instead");
  return ArraysFit(header) ||
         FaultSet(fault, 0,
                  "the file is damaged: the arrays of its sparse matrix do not fit each other");
}
