/* What the programs use of this layer, beside BJDMatLoad() and BJDMatCreateModel(). */
#ifndef BJD_MATRIX_MATRIX_H
#define BJD_MATRIX_MATRIX_H

#include "matrix/csr.h"

/* Called on rank 0 while text is read, with the share of the entries read so far. */
typedef void ReadProgressFn(double fraction);

/* Collective. Both give a square matrix with sorted rows. progress may be NULL. */
PetscErrorCode ReadMatrixFile(MPI_Comm comm, const char *path, ReadProgressFn *progress,
                              LocalCsr *csr);
PetscErrorCode GenerateModel(MPI_Comm comm, const char *model, LocalCsr *csr);
enum { ANY_SHAPE = -1 };
/* Like ReadMatrixFile(), but if `order` is positive the file may hold only the diagonal of a matrix
   of that order: as one column, as one row, or as text of one number a line. It may be ANY_SHAPE.
 */
PetscErrorCode ReadMatrixOrDiagonal(MPI_Comm comm, const char *path, PetscInt order,
                                    ReadProgressFn *progress, LocalCsr *csr);

/* The entries of a file of triplets that this rank has parsed, each index less 1, by rounds. */
typedef struct {
  bool present;                   /* else the file is of another form */
  PetscInt firstIndex, lastIndex; /* of the matrix: 0 or 1, and the largest */
  /* Of the file, on all ranks. */
  PetscInt leastIndex, lastOnDiagonal, lastRow, lastColumn;
  int64_t total, onDiagonal;
  bool hasValues;

  struct MatrixEntry *entries;
  size_t count, *roundEnds, rounds;
} Triplets;

/* Collective. A file with a header of its own, and one column if it `mayBeColumn`, is left unread.
 */
PetscErrorCode ReadTriplets(MPI_Comm comm, const char *path, bool mayBeColumn,
                            ReadProgressFn *progress, Triplets *triplets);
/* Collective. Gives the second matrix of a pencil the indices of the first, unless the two files
   seem to count differently. */
PetscErrorCode MatchTriplets(MPI_Comm comm, const char *firstName, const Triplets *first,
                             const char *name, Triplets *second);
/* Collective. Makes the matrix of the indices from first to last, or unless it is `square` to the
   last row and column, and frees the entries. */
PetscErrorCode AssembleTriplets(MPI_Comm comm, const char *name, bool square, Triplets *triplets,
                                LocalCsr *csr);

/* Whether the header of a regular file says complex. Needs no MPI, leaves a pipe unread, and
   answers no for a file that cannot be read. */
bool FileIsComplex(const char *path);

/* Collective. Whether there is a nonzero below the diagonal, and one above it. */
PetscErrorCode FindTriangles(const LocalCsr *csr, bool *below, bool *above);

/* Collective. Whether it has nonzeros in both triangles, and their sizes differ by far more than
   rounding, so that it has no symmetry of any kind. */
PetscErrorCode IsPlainlyUnsymmetric(Mat A, bool *unsymmetric);

typedef enum { SYMMETRIZE_NONE, SYMMETRIZE_MEAN, SYMMETRIZE_MIRROR } Symmetrization;

/* Collective. Replaces A by (A + A^H) / 2, or fills its empty triangle. Errors begin with the name.
 */
PetscErrorCode Symmetrize(Symmetrization how, const char *name, LocalCsr *csr);

typedef enum {
  OPERATOR_MATRIX,
  OPERATOR_TRANSPOSE,
  OPERATOR_LAPLACIAN,
  OPERATOR_NORMALIZED_LAPLACIAN
} MatrixOperator;

/* Collective. Replaces the matrix. Errors begin with the name. */
PetscErrorCode ApplyMatrixOperator(MatrixOperator kind, const char *name, LocalCsr *csr);

/* Collective. The columns of a file as vectors that fit the shorter side of A; VecDestroyVecs()
 * frees them. `asSpace` drops those that are 0, and lets a real build take the two parts of a
 * complex column as two vectors. */
PetscErrorCode ReadVectorFile(const char *path, Mat A, bool asSpace, PetscInt *count,
                              Vec **vectors);

typedef enum { VECTORS_MARKET, VECTORS_NPY, VECTORS_PETSC } VectorFormat;

/* By the suffix; false if it names none. */
bool VectorFormatOfPath(const char *path, VectorFormat *format);

/* Columns are written one at a time: each rank encodes its rows, and rank 0 writes them. A failed
   write shows in ferror(stream). */
typedef struct {
  FILE *stream; /* on rank 0 */
  VectorFormat format;
  bool isComplex;
} VectorWriter;

/* On rank 0. */
void WriteVectorHeader(const VectorWriter *writer, PetscInt rows, PetscInt columns);
/* Collective. A complex build takes the whole column from the first vector. */
PetscErrorCode WriteVectorColumn(const VectorWriter *writer, Vec realPart, Vec imaginaryPart);

#endif
