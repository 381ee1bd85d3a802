/* What a file holds and where, as its first bytes say. No MPI. */
#ifndef BJD_MATRIX_HEADER_H
#define BJD_MATRIX_HEADER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"

typedef enum { FORM_COORDINATE, FORM_ARRAY, FORM_BINARY_SPARSE, FORM_BINARY_DENSE } FileForm;

/* How the entry (j, i) follows from a stored (i, j). */
typedef enum { MIRROR_NONE, MIRROR_SYMMETRIC, MIRROR_SKEW, MIRROR_HERMITIAN } Mirror;

typedef struct {
  FileForm form;
  int64_t rows, columns, entries; /* entries as stored, before mirroring */
  int parts;                      /* numbers in a value: 0 (pattern), 1 (real) or 2 (complex) */
  int64_t dataOffset;
  /* Matrix Market */
  Mirror mirror;
  int64_t sizeLine;
  bool bare; /* an array of one column without banner or sizes, which begins after sizeLine */
  /* Binary */
  int indexBytes, numberBytes;
  bool bigEndian, integers, columnMajor;
  int columnGap; /* bytes between the end of a column and the start of the next */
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

#endif
