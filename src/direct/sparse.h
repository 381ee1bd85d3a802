/* The square matrix that is factored, and the arithmetic of its entries. */
#ifndef BJD_DIRECT_SPARSE_H
#define BJD_DIRECT_SPARSE_H

#include "block/dense.h"
#include "direct/scratch.h"

/* By rows, whose columns ascend strictly. */
typedef struct {
  int32_t rows;
  const PetscInt *offsets, *columns;
  const PetscScalar *values; /* NULL for a pattern */
} BJDDirectMatrix;

/* Exactly, and without conjugates. */
bool BJDDirectIsSymmetric(BJDDirectMatrix a);
/* The columns of `a` may come in any order, and repeat. The arrays are from the scratch. */
BJDDirectMatrix BJDDirectTranspose(BJDDirectMatrix a, BJDScratch *scratch);

/* Within a factor of 2^1/2 of the modulus. */
static inline double BJDMagnitude(PetscScalar z)
{
  const double re = fabs(PetscRealPart(z)), im = fabs(PetscImaginaryPart(z));
  return im > re ? im : re;
}

/* The operator would look for infinite parts, which keeps a loop from vectors. */
static inline PetscScalar BJDTimes(PetscScalar a, PetscScalar b)
{
#ifdef PETSC_USE_COMPLEX
  return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b),
               creal(a) * cimag(b) + cimag(a) * creal(b));
#else
  return a * b;
#endif
}

#endif
