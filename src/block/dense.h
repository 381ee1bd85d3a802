/* Small column-major matrices, the same on every rank, and an arena for short-lived ones. */
#ifndef BJD_DENSE_H
#define BJD_DENSE_H

#include "petsc_compat.h"

#include <complex.h>
#include <float.h>

/* Eigenvalues and shifts, which are complex in a real build too. */
typedef double _Complex BJDComplex;

enum { BJD_PARTS = sizeof(PetscScalar) / sizeof(double) }; /* reals in a scalar */

typedef struct {
  PetscScalar *data;
  PetscInt rows, columns, lead;
} BJDDense;

#define BJD_AT(matrix, i, j) ((matrix).data[(i) + (size_t)(j) * (size_t)(matrix).lead])

/* Zeroed memory that is freed all at once, also after an error. */
typedef struct BJDArenaPiece *BJDArena;

PetscErrorCode BJDArenaTake(BJDArena *arena, size_t bytes, void *pointer);
#define BJDArenaArray(arena, count, pointer)                                                       \
  BJDArenaTake(arena, (size_t)(count) * sizeof **(pointer), pointer)
/* Frees all that was taken since *arena had the value mark; NULL frees everything. */
PetscErrorCode BJDArenaRewind(BJDArena *arena, BJDArena mark);

PetscErrorCode BJDDenseCreate(BJDArena *arena, PetscInt rows, PetscInt columns, BJDDense *matrix);
PetscErrorCode BJDDenseDuplicate(BJDArena *arena, BJDDense from, BJDDense *copy);
BJDDense BJDDensePart(BJDDense matrix, PetscInt row, PetscInt column, PetscInt rows,
                      PetscInt columns);
void BJDDenseCopy(BJDDense from, BJDDense to);
void BJDDenseScale(BJDDense matrix, PetscScalar factor);
PetscBool BJDDenseIsFinite(BJDDense matrix);

/* M <- S - value T. For two parts it is the real form [[S - a T, b T], [-b T, S - a T]] of a value
   a + ib, which acts on (Re y, Im y). */
PetscErrorCode BJDDenseShift(BJDArena *arena, BJDDense S, BJDDense T, BJDComplex value,
                             PetscInt parts, BJDDense *M);

/* product <- left right, or left^H right if adjoint. */
PetscErrorCode BJDDenseMultiply(BJDArena *arena, BJDDense left, PetscBool adjoint, BJDDense right,
                                BJDDense *product);
/* result <- left^H middle right */
PetscErrorCode BJDDenseProject(BJDArena *arena, BJDDense left, BJDDense middle, BJDDense right,
                               BJDDense *result);

/* The place of sample k among so many. The golden ratio spreads them over any periodic pattern. */
static inline PetscInt BJDSamplePlace(PetscInt k, PetscInt count)
{
  return (PetscInt)(fmod((double)k * (sqrt(5) - 1) / 2, 1) * (double)count);
}

static inline PetscScalar BJDScalarFromComplex(BJDComplex z)
{
  return (PetscScalar)z;
}

#endif
