/* The matrix that the command line names: a file or -model, -symmetrize and -operator. */
#ifndef BJD_APP_COMMON_MATRIX_OPTIONS_H
#define BJD_APP_COMMON_MATRIX_OPTIONS_H

#include "app/common/command_line.h"
#include "matrix/matrix.h"
#include <jansson.h>

/* For a program's -help. */
#define MATRIX_OPTIONS_HELP                                                                        \
  "  MATRIX                     Matrix Market, also compressed; SciPy's .npz; PETSc binary; "      \
  ".npy\n"                                                                                         \
  "  -triplets                  text files are lines of row, column and value, as in a CSV\n"      \
  "  -model NAME:SIZE           spin:L, laplace3d:N, convdiff3d:N or anderson:N instead of a "     \
  "file\n"                                                                                         \
  "  -symmetrize HOW            none, mean with the adjoint, or mirror of the one triangle\n"      \
  "  -operator KIND             matrix, transpose, laplacian or normalized_laplacian\n"            \
  "  -scalar TYPE               auto, real or complex; a complex matrix from a pipe needs "        \
  "complex\n"

typedef struct {
  const char *name; /* a path or a model */
  bool isModel;
  Symmetrization symmetrization;
  MatrixOperator kind;
  bool refusesTriangle; /* which may be half of a Hermitian matrix */
  bool inPencil;        /* so that refusal waits for MatrixChoicesCheckPencil() */
  PetscInt lumpedRows;  /* unless 0, the file may hold only a diagonal of this length */
  bool takesTriplets, anyShape;
  Triplets triplets; /* between their reading and their assembly */

  /* Known once loaded. */
  const char *triangle; /* lower or upper, if it has only that one and refuses it */
  PetscInt rows, columns;
  PetscInt64 nonzeros;
} MatrixChoice;

extern const char *const matrixOperatorNames[];
extern const char *const symmetrizationNames[];

/* Call before the library reads its options: in "-bjd_monitor a.mtx" the matrix is missing, and
   must not be overwritten. */
PetscErrorCode MatrixChoiceFromOptions(const CommandLine *line, MatrixChoice *choice);
/* Collective. Under -triplets, reads such files of all the matrices, which take their size and
   their first index from the first. It comes before they are loaded; those without a name are left
   out. */
PetscErrorCode MatrixChoicesRead(int count, MatrixChoice *const choices[]);
/* Collective. */
PetscErrorCode MatrixChoiceLoad(MatrixChoice *choice, Mat *A);
/* Collective. Refuses a triangle, unless the other matrix shows that the pencil has no symmetry. */
PetscErrorCode MatrixChoicesCheckPencil(const MatrixChoice *first, Mat A,
                                        const MatrixChoice *second, Mat B);
/* For a report; NULL if memory ran out. */
json_t *MatrixChoiceJson(const MatrixChoice *choice);

#endif
