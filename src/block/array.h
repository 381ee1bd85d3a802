/* A dense matrix where its owner keeps it, by rows or by columns and in either precision. */
#ifndef BJD_ARRAY_H
#define BJD_ARRAY_H

#include "block/block.h"
#include "block/profile.h"

/* This rank's rows, with all columns. A line is a row if `byRows`, and else a column. */
typedef struct {
  const void *values; /* NULL if there is no array */
  PetscInt rows, columns;
  size_t lead; /* entries from one line to the next */
  PetscBool byRows, single, isComplex;
} BJDArray;

/* A Mat that only shows the array, which it borrows, to the functions here. So many of the columns
   are this rank's. */
PetscErrorCode BJDMatCreateArray(MPI_Comm comm, BJDArray array, PetscInt ownColumns, Mat *mat);
/* Of such a Mat, of a dense one of PETSc's on the host, and of an AIJ matrix on one rank that has
   every entry. */
PetscErrorCode BJDMatGetArray(Mat mat, BJDArray *array);
/* The nonzeros of a Mat that has an array. It may borrow the values. */
PetscErrorCode BJDArrayToAij(Mat mat, Mat *aij);

/* By a sample. Collective. */
PetscErrorCode BJDArrayIsMostlyFull(MPI_Comm comm, BJDArray array, PetscBool *full);

/* The rest is collective, and for the kernels of a CPU. */

/* y <- scale A x or scale A^H x, in double precision whatever the array's. */
PetscErrorCode BJDArrayMultiply(BJDArray array, PetscBool adjoint, PetscReal scale, BJDBlock x,
                                BJDBlock y);
/* Of a square one, all but its symmetry; unscaled. */
PetscErrorCode BJDArraySurvey(BJDArray array, BJDSpace *space, BJDProfile *profile);
/* Adds A^H A, or if `outer` A A^H, of this rank's rows to the upper triangle of a matrix by rows.
 */
PetscErrorCode BJDArrayAddCrossProduct(BJDArray array, PetscBool outer, int threads,
                                       PetscScalar product[]);
/* Lines [first, first + count) as scalars without gaps. Not collective. */
void BJDArrayCopyLines(BJDArray array, PetscInt first, PetscInt count, PetscScalar lines[]);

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
