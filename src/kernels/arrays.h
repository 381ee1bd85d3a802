/* Loops over arrays on the host. They run on the caller's thread, and cannot fail. */
#ifndef BJD_KERNELS_ARRAYS_H
#define BJD_KERNELS_ARRAYS_H

#include "kernels/kernels.h"

/* y_i <- y_i + scale sum_k a[i steps[0] + k steps[1]] x_k, where one of the steps is 1. The rows of
   x and y have `width` reals, a multiple of BJD_SLICE_REALS. */
typedef struct {
  const double *a, *x;
  double *y;
  ptrdiff_t steps[2];
  int32_t counts[2], width;
  double scale;
} BJDArrayProduct;

/* y <- y + A^H A x for some rows of A, each of which is read from memory once. The rows of x and y
   have `width` reals, a power of two up to BJD_SLICE_REALS. */
typedef struct {
  const BJDCsr *a;
  int32_t first, end, width;
  const double *x;
  double *y;
} BJDCrossProduct;

typedef struct {
  /* The BLAS would copy the array first, which takes as long as the product with so few columns. */
  void (*multiply)(const BJDArrayProduct *product);
  double (*sumModuli)(const double *entries, int32_t count);
  void (*cross)(const BJDCrossProduct *product);
} BJDArrayKernels;

/* In the instruction set of a table from BJDKernelsCpu(). */
const BJDArrayKernels *BJDKernelsForArrays(const BJDKernels *cpu);

#endif
