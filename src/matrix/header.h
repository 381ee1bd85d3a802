/* What a file holds and where, as its first bytes say. No MPI. */
#ifndef BJD_MATRIX_HEADER_H
#define BJD_MATRIX_HEADER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"

typedef enum {
  FORM_COORDINATE,
  FORM_ARRAY,
  FORM_BINARY_SPARSE,
  FORM_BINARY_DENSE,
  FORM_NPZ
} FileForm;

/* As NumPy's dtype has it. */
typedef struct {
  char kind; /* b, i, u, f or c; for text S or U */
  int bytes; /* of a number, which for c is half a value; or of all the text */
  bool bigEndian;
} NumberType;

typedef struct {
  NumberType type;
  bool columnMajor;
  int dimensions;
  int64_t shape[3];      /* 1 beyond the dimensions */
  int64_t offset, count; /* of its values; 0 and 0 if the file has no such array */
} NpyArray;

/* The arrays that scipy.sparse.save_npz() may write, and its formats. */
enum {
  NPZ_DATA,
  NPZ_INDICES,
  NPZ_INDPTR,
  NPZ_ROW,
  NPZ_COL,
  NPZ_COORDS,
  NPZ_OFFSETS,
  NPZ_SHAPE,
  NPZ_FORMAT,
  NPZ_ARRAYS
};
typedef enum { NPZ_CSR, NPZ_CSC, NPZ_BSR, NPZ_COO, NPZ_DIA } NpzFormat;

/* How the entry (j, i) follows from a stored (i, j). */
typedef enum { MIRROR_NONE, MIRROR_SYMMETRIC, MIRROR_SKEW, MIRROR_HERMITIAN } Mirror;

/* The columns of text without a banner. A label, such as the index of pandas, is passed over. */
enum { MOST_FIELDS = 5 };
typedef enum { ROLE_UNKNOWN, ROLE_ROW, ROLE_COLUMN, ROLE_VALUE, ROLE_LABEL } FieldRole;

typedef struct {
  int fields; /* 0 for any other file */
  FieldRole roles[MOST_FIELDS];
  bool decimalComma;
  bool hasNotes;      /* text may follow the fields */
  bool mayLackHeader; /* a CSV without names, whose first line may number the columns */
} TableLayout;

static inline bool TableHas(const TableLayout *layout, FieldRole role)
{
  for (int k = 0; k < layout->fields; k++)
    if (layout->roles[k] == role) return true;
  return false;
}

typedef struct {
  FileForm form;
  int64_t rows, columns, entries; /* entries as stored, before mirroring */
  int parts;                      /* numbers in a value: 0 (pattern), 1 (real) or 2 (complex) */
  int64_t dataOffset;
  /* Matrix Market */
  Mirror mirror;
  int64_t sizeLine;
  bool bare;     /* an array of one column without banner or sizes, which begins after sizeLine */
  bool triplets; /* coordinates without banner or sizes, whose indices may be 0 */
  TableLayout table;

  /* Binary */
  int indexBytes;
  NumberType number;
  bool columnMajor;
  int columnGap; /* bytes between the end of a column and the start of the next */
  NpzFormat npzFormat;
  NpyArray npz[NPZ_ARRAYS];
} FileHeader;

/* An integer of 4 or 8 bytes. */
static inline int64_t DecodeInteger(const unsigned char *bytes, int width, bool bigEndian)
{
  const bool swap = bigEndian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
  if (width == 4) {
    uint32_t narrow;
    memcpy(&narrow, bytes, sizeof narrow);
    return (int32_t)(swap ? __builtin_bswap32(narrow) : narrow);
  }
  uint64_t wide;
  memcpy(&wide, bytes, sizeof wide);
  return (int64_t)(swap ? __builtin_bswap64(wide) : wide);
}

static inline double DecodeNumber(NumberType type, const unsigned char *bytes)
{
  const bool isSigned = type.kind == 'i';

  if (type.bytes == 1) return isSigned ? (double)(int8_t)*bytes : (double)*bytes;
  if (type.bytes == 2) {
    const uint16_t bits = (uint16_t)(bytes[type.bigEndian] | bytes[!type.bigEndian] << 8);
    return isSigned ? (double)(int16_t)bits : (double)bits;
  }
  const int64_t bits = DecodeInteger(bytes, type.bytes, type.bigEndian);
  if (isSigned) return (double)bits;
  if (type.kind == 'u') return type.bytes == 4 ? (double)(uint32_t)bits : (double)(uint64_t)bits;
  if (type.bytes == 4) {
    const union {
      int32_t bits;
      float number;
    } narrow = {(int32_t)bits};
    return narrow.number;
  }
  const union {
    int64_t bits;
    double number;
  } wide = {bits};
  return wide.number;
}

/* What text without a banner may be. */
typedef struct {
  int64_t rows; /* unless 0, a column of so many numbers */
  bool triplets;
} BareText;

#endif
