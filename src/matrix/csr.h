/* A matrix on its way to PETSc: each rank holds its rows, in an even split. */
#ifndef BJD_MATRIX_CSR_H
#define BJD_MATRIX_CSR_H

#include "matrix/fault.h"
#include <petscmat.h>

typedef struct {
  MPI_Comm comm;
  int threads;
  PetscInt globalRows, globalColumns;
  PetscInt firstRow, rows;
  PetscInt *start; /* rows + 1 offsets */
  PetscInt *column;
  PetscScalar *value;
} LocalCsr;

/* Collective. Sets a fault, at the given line, if a matrix of this size cannot fit PetscInt or the
   memory. Sizes are doubles so that no claim overflows. */
PetscErrorCode LocalCsrCheckSize(MPI_Comm comm, double rows, double columns, double nonzeros,
                                 int64_t line, Fault *fault);

/* For a rank whose own share turns out too large for PetscInt. */
bool FaultManyEntries(Fault *fault, int64_t entries);

/* So many threads pay for work on so many entries or bytes. */
static inline int LocalCsrParts(const LocalCsr *csr, size_t count)
{
  return (int)PetscClipInterval(count >> 16, 1, (size_t)csr->threads);
}

/* This process gets no rows of the matrices to come; some other must. */
void LocalCsrTakeNoRows(void);
/* Collective. The ranks that get rows, ascending, in an array with room for all. */
PetscErrorCode LocalCsrListOwners(MPI_Comm comm, PetscMPIInt *count, PetscMPIInt **owners);

PetscErrorCode LocalCsrCountThreads(MPI_Comm comm, int *threads);

/* Collective. Empty rows without room for entries. */
PetscErrorCode LocalCsrCreate(MPI_Comm comm, PetscInt rows, PetscInt columns, LocalCsr *csr);
PetscErrorCode LocalCsrReserve(LocalCsr *csr, int64_t entries);
PetscErrorCode LocalCsrDestroy(LocalCsr *csr);

/* Sorts each row and sums repeated entries in their given order, which keeps a symmetric matrix
   exactly symmetric. Sets a fault if a sum overflows. */
PetscErrorCode LocalCsrSort(LocalCsr *csr, Fault *fault);

/* Collective. A Mat of the type that -mat_type names, from sorted rows. Destroys csr. */
PetscErrorCode LocalCsrToMat(LocalCsr *csr, Mat *A);

#endif
