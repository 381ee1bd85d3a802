/* An operator as Python gives it, in plain types. */
#ifndef BJD_PYTHON_OPERAND_H
#define BJD_PYTHON_OPERAND_H

#include <stdbool.h>
#include <stdint.h>

/* Returns false to end the solve. Columns are contiguous. */
typedef bool CallProductFn(void *context, const void *x, void *y, int64_t columns);

/* A dense array in any of four types, whose rows or columns are `lead` entries apart. */
typedef struct {
  const void *values;
  int64_t lead;
  bool byRows, single, isComplex;
} CallArray;

/* Sorted CSR arrays, a dense array, or else a product with a diagonal that may be NULL. PETSc
   rewrites the offsets with the values that they have; all else is only read. */
typedef struct CallOperator {
  int64_t rows, width;
  const void *offsets, *columns, *values, *diagonal;
  CallArray array;
  CallProductFn *product;
  CallProductFn *deviceProduct; /* the same on a GPU's memory, or NULL */
  void *context;
  const struct CallOperator *adjoint; /* of a product, or NULL */
} CallOperator;

/* Whether the arrays are a matrix of this shape with ascending columns in each row. */
bool CallIsSortedCsr(int64_t rows, int64_t width, int64_t entries, const void *offsets,
                     const void *columns);

#endif
