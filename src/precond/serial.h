/* A pencil gathered on rank 0, for graph algorithms and for solves with complex shifts. */
#ifndef BJD_SERIAL_H
#define BJD_SERIAL_H

#include "precond/shifted.h"

/* Both scaled operators on one pattern. Other ranks hold no rows. */
typedef struct {
  BJDShifted *shifted;
  PetscInt rows;
  const PetscInt *offsets, *columns;
  PetscScalar *values[2]; /* of A and B; NULL for the identity */
  Mat matrices[2];
} BJDSerial;

/* These are collective. */
PetscBool BJDSerialFits(const BJDShifted *shifted, const BJDOperator *A, const BJDOperator *B);
PetscErrorCode BJDSerialGather(BJDShifted *shifted, const BJDOperator *A, const BJDOperator *B,
                               BJDSerial *serial);
PetscErrorCode BJDSerialDestroy(BJDSerial *serial);
/* The distributed matrix with those of the values that are not 0. */
PetscErrorCode BJDSerialScatter(const BJDSerial *serial, const PetscScalar values[], Mat *matrix);
/* Between z on rank 0 and one column, or the two that are its real and imaginary part. */
PetscErrorCode BJDSerialFetch(BJDBlock x, BJDComplex z[]);
PetscErrorCode BJDSerialStore(const BJDComplex z[], BJDBlock x);

/* Entry k, which lies in row i, of A - value B. Without B the diagonal lacks the -value. */
static inline BJDComplex BJDSerialEntry(const BJDSerial *serial, PetscInt k, BJDComplex value)
{
  return serial->values[0][k] - (serial->values[1] ? value * serial->values[1][k] : 0);
}

/* The rest is for rank 0: A - value B on the rows and columns that `rows` lists. place[j] is the
   position of column j in that list, and for other columns lies outside it. */
typedef struct {
  const BJDSerial *serial;
  BJDComplex value;
  PetscInt count, first; /* the list is rows[first ... first + count), and place counts from rows */
  const PetscInt *rows, *place;
} BJDSerialBlock;

/* Replaces z, which is indexed like the list, by the solution. A singular block gives a huge one.
 *solved is false if no method fits. */
PetscErrorCode BJDSerialSolve(BJDSerialBlock block, BJDComplex z[], PetscBool *solved);
/* Inverse iteration on the whole pencil, for an accurate eigenvalue, if a factorization fits. A z
 * that may hold nothing of the eigenvector gets the scattered vector of the number `noise` added; 0
 * is none. */
PetscErrorCode BJDSerialEigenvector(const BJDSerial *serial, BJDComplex value, PetscInt noise,
                                    BJDComplex z[]);
/* Estimates the smallest singular value of A - point B; -1 if no factorization takes at most so
   many nominal seconds. */
PetscErrorCode BJDSerialDistance(const BJDSerial *serial, BJDComplex point, double seconds,
                                 PetscReal *distance);

#endif
