#include "matrix/npy.h"

#include "matrix/number.h"

#define OTHER_TYPE "the array's type is not supported; save it as float64 or complex128"

/* The text after "'key':" in the dictionary. */
static const char *Field(const char *dictionary, const char *key)
{
  const char *found = strstr(dictionary, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), "': ") : "";
}

static bool ParseType(const char *text, NumberType *type, Fault *fault)
{
  static const char *const names[] = {"f8'", "f4'", "c16'", "c8'", "i8'", "i4'", "i2'", "i1'",
                                      "u8'", "u4'", "u2'",  "u1'", "b1'", "S3'", "U3'"};

  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if (!*text || !strchr("<>|", *text) || strncmp(text + 1, names[i], strlen(names[i])) != 0)
      continue;
    const int size = (int)strtol(names[i] + 1, NULL, 10);
    *type = (NumberType){text[1],
                         text[1] == 'c'   ? size / 2
                         : text[1] == 'U' ? 4 * size
                                          : size,
                         *text == '>'};
    return true;
  }
  return FaultSet(fault, 0, OTHER_TYPE);
}

static bool ParseShape(const char *text, NpyArray *array, Fault *fault)
{
  double count = 1;

  for (text += strspn(text, "( "); array->dimensions < 3 && IsDecimalDigit(*text);
       text += strspn(text, "L, ")) {
    double size;
    text = ScanDecimal(text, &size);
    size = floor(fmin(size, 0x1p56));
    array->shape[array->dimensions++] = (int64_t)size;
    count *= size;
  }
  array->count = (int64_t)fmin(count, 0x1p56);
  return *text == ')' || FaultSet(fault, 0, "the array must have one or two dimensions");
}

/* The magic and the version are followed by the dictionary's length in 2 or 4 bytes. */
bool ParseNpyHeader(const char *start, size_t length, NpyArray *array, Fault *fault)
{
  char dictionary[4096] = "";

  *array = (NpyArray){.shape = {1, 1, 1}};
  if (length < 12 || !IsNpy(start, length))
    return FaultSet(fault, 0, "the file is truncated, or an array is damaged");
  const size_t lead = start[6] == 1 ? 10 : 12;
  const size_t size = (uint32_t)DecodeInteger((const unsigned char *)start + 8, 4, false) &
                      (lead == 10 ? 0xffff : ~0U);
  if (lead + size > length) return FaultSet(fault, 0, "the file is truncated");
  memcpy(dictionary, start + lead, PetscMin(size, sizeof dictionary - 1));
  array->offset = (int64_t)(lead + size);
  array->columnMajor = *Field(dictionary, "fortran_order") == 'T';
  return ParseType(Field(dictionary, "descr"), &array->type, fault) &&
         ParseShape(Field(dictionary, "shape"), array, fault);
}

bool RequireNumbers(const NpyArray *array, int64_t size, Fault *fault)
{
  const int64_t end = array->offset + array->count * NpyParts(array) * array->type.bytes;

  if (array->type.kind == 'S' || array->type.kind == 'U') return FaultSet(fault, 0, OTHER_TYPE);
  return end <= size || FaultSet(fault, 0,
                                 "the file is truncated: it has %" PRId64
                                 " bytes, and its header calls for %" PRId64,
                                 size, end);
}
