/* The products of cuSPARSE and cuBLAS, for a back end of BJDKernelsCuda(). Only the benchmark links
   them, since merely loading those libraries takes some 200 MB. */
#ifndef BJD_KERNELS_VENDOR_H
#define BJD_KERNELS_VENDOR_H

#include "kernels/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All arrays, c too, are tightly packed column-major doubles in back-end memory, (re, im) pairs if
   complex. A first call may be slow. V has m columns; X and Y have k.
     product: Y <- A X, unscaled, for a matrix without targets
     gram:    C <- V^H Y
     update:  Y <- Y - V C */
typedef struct {
  int (*product)(BJDBackend *backend, BJDSparse *matrix, int k, const double *x, double *y);
  int (*gram)(BJDBackend *backend, bool isComplex, int32_t rows, int m, int k, const double *v,
              const double *y, double *c);
  int (*update)(BJDBackend *backend, bool isComplex, int32_t rows, int m, int k, const double *v,
                const double *c, double *y);
} BJDVendorKernels;

/* Only with BJD_HAVE_CUBLAS. */
const BJDVendorKernels *BJDKernelsVendor(void);

#ifdef __cplusplus
}
#endif

#endif
