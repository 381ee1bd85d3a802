/* An array's entries as this build's scalars, for array.c and array_passes.c. */
#ifndef BJD_ARRAY_TILES_H
#define BJD_ARRAY_TILES_H

#include "block/array.h"

static inline PetscInt BJDArrayLines(BJDArray array)
{
  return array.byRows ? array.rows : array.columns;
}

static inline PetscInt BJDArrayLength(BJDArray array)
{
  return array.byRows ? array.columns : array.rows;
}

static inline PetscBool BJDArrayIsNative(BJDArray array)
{
  return !array.single && array.isComplex == (BJD_PARTS == 2);
}

static inline PetscScalar BJDArrayAt(BJDArray array, size_t place)
{
  if (BJD_PARTS == 2 && array.isComplex)
    return array.single ? (PetscScalar)((const float _Complex *)array.values)[place]
                        : ((const PetscScalar *)array.values)[place];
  return array.single ? ((const float *)array.values)[place]
                      : ((const double *)array.values)[place];
}

static inline PetscScalar BJDArrayEntry(BJDArray array, PetscInt row, PetscInt column)
{
  return BJDArrayAt(array, array.byRows ? (size_t)row * array.lead + (size_t)column
                                        : (size_t)column * array.lead + (size_t)row);
}

#endif
