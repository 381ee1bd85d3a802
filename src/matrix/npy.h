/* The header of an array in NumPy's .npy format. No MPI. */
#ifndef BJD_MATRIX_NPY_H
#define BJD_MATRIX_NPY_H

#include "matrix/fault.h"
#include "matrix/header.h"

static inline bool IsNpy(const void *start, size_t length)
{
  return length >= strlen(NPY_MAGIC) && !memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC));
}

/* From the first bytes of its file, where its offset counts from. */
bool ParseNpyHeader(const char *start, size_t length, NpyArray *array, Fault *fault);
/* A fault unless the array holds numbers, which end within so many bytes. */
bool RequireNumbers(const NpyArray *array, int64_t size, Fault *fault);

static inline int NpyParts(const NpyArray *array)
{
  return array->type.kind == 'c' ? 2 : 1;
}

#endif
