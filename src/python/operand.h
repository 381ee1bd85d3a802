/* An operator as Python gives it, in plain types. */
#ifndef BJD_PYTHON_OPERAND_H
#define BJD_PYTHON_OPERAND_H

#include <stdbool.h>
#include <stdint.h>

/* Returns false to end the solve. Columns are contiguous. */
typedef bool CallProductFn(void *context, const void *x, void *y, int64_t columns);

/* Sorted CSR arrays, or else a product with a diagonal that may be NULL. PETSc rewrites the offsets
   with the values that they have; all else is only read. */
typedef struct {
  const void *offsets, *columns, *values, *diagonal;
  CallProductFn *product;
  CallProductFn *deviceProduct; /* the same on a GPU's memory, or NULL */
  void *context;
} CallOperator;

/* Whether the arrays are a square matrix with ascending columns in each row. */
bool CallIsSortedCsr(int64_t rows, int64_t entries, const void *offsets, const void *columns);

#endif
