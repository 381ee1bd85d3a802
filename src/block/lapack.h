/* The small dense problems. Rank 0 solves each and broadcasts the answer, since LAPACK on two
   different processors may choose different bases. Results are in the context's arena. */
#ifndef BJD_LAPACK_H
#define BJD_LAPACK_H

#include "block/context.h"

#if defined(PETSC_USE_COMPLEX)
#define BJD_LAPACK(real, complex) LAPACKE_##complex
#else
#define BJD_LAPACK(real, complex) LAPACKE_##real
#endif

/* Eigenvalues are sorted by the key that the function gives them, the smallest first. */
typedef struct {
  PetscReal (*function)(const void *context, BJDComplex value);
  const void *context;
} BJDOrdering;

/* Of a Hermitian H; values ascend. If `graded`, small eigenvalues and their vectors are accurate
   even beside entries that are many orders larger. */
PetscErrorCode BJDDenseEigenHermitian(BJDContext *context, BJDDense H, PetscBool graded,
                                      PetscReal **values, BJDDense *vectors);

/* left^H (A, B) right = (S, T) is (quasi-)triangular, for unitary left and right. Infinite values
   have an infinite real part. coupled[j] says that j and j + 1 form a 2 x 2 block. */
typedef struct {
  BJDDense left, right, S, T; /* S and T on rank 0 only */
  BJDComplex *values;
  PetscBool *coupled;
} BJDSchurForm;

/* With the best `sorted` values first. B is NULL for the identity. */
PetscErrorCode BJDDenseSchur(BJDContext *context, BJDDense A, const BJDDense *B,
                             BJDOrdering ordering, PetscInt sorted, BJDSchurForm *form);

/* Estimates the smallest singular value of S - points[j] T for each point, given rank 0's
   (quasi-)triangular pair. */
PetscErrorCode BJDDenseDistances(BJDContext *context, BJDDense S, BJDDense T, PetscInt count,
                                 const BJDComplex points[], PetscReal distances[]);

/* Of the pencil (A, B). With real scalars a conjugate pair has the positive imaginary part first,
   and its columns are the real and imaginary parts of that vector. */
PetscErrorCode BJDDenseEigenGeneral(BJDContext *context, BJDDense A, BJDDense B,
                                    BJDComplex **values, BJDDense *vectors);

/* The singular values of a square matrix, descending, and its right singular vectors. */
PetscErrorCode BJDDenseSingular(BJDContext *context, BJDDense A, PetscReal **values,
                                BJDDense *right);
/* The same with A = left diag(values) right^H, by a method that is faster for a large one. */
PetscErrorCode BJDDenseDecompose(BJDContext *context, BJDDense A, PetscReal **values,
                                 BJDDense *left, BJDDense *right);

/* The orthonormal factor of a tall matrix, in place. */
PetscErrorCode BJDDenseOrthonormalize(BJDContext *context, BJDDense A);

/* The inverse, or zero if A is singular. */
PetscErrorCode BJDDenseInvert(BJDContext *context, BJDDense A, BJDDense *inverse);

/* The eigenvalues of the 2 x 2 pencil at (j, j), the one with the larger imaginary part first, and
   y_2 / y_1 of its eigenvector. B.data may be NULL for the identity. */
void BJDDenseEigenOfBlock(BJDDense A, BJDDense B, PetscInt j, BJDComplex values[2],
                          BJDComplex *slope);

#endif
