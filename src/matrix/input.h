/* A file that all ranks read together. Rank 0 opens it and reads the header. The others read their
   own parts if it is plain and they see it too; otherwise rank 0 sends them their parts. */
#ifndef BJD_MATRIX_INPUT_H
#define BJD_MATRIX_INPUT_H

#include "matrix/formats.h"
#include "matrix/matrix.h"

typedef struct {
  MPI_Comm comm;
  PetscMPIInt rank, size, tag;
  const char *path;
  FileHeader header;
  Source source; /* beyond rank 0 only fd, plain and size are set */
  bool shared;   /* every rank has the plain file open */
  bool split;    /* real and imaginary parts go to the columns 2j and 2j + 1 */
  ReadProgressFn *progress;
  Fault fault;
} Input;

/* All are collective. InputClose() must follow InputOpen(), whatever its result. */
PetscErrorCode InputOpen(MPI_Comm comm, const char *path, BareText bare, Input *input);
PetscErrorCode InputClose(Input *input);
PetscErrorCode InputRaiseFault(const Input *input);
/* Each rank names its own range of a binary file. */
PetscErrorCode InputReadRange(Input *input, int64_t offset, size_t length, void *bytes);

/* Fill the rows of a matrix fresh from LocalCsrCreate(). */
PetscErrorCode ReadMarketBody(Input *input, LocalCsr *csr);
PetscErrorCode ReadBinaryBody(Input *input, LocalCsr *csr);
PetscErrorCode ReadNpzBody(Input *input, LocalCsr *csr);
/* Keeps the entries that this rank parses, since the size is not known yet. */
PetscErrorCode ReadTripletsBody(Input *input, Triplets *triplets);
/* Finds their indices, and refuses a first line that seems to be no entry. */
PetscErrorCode SurveyTriplets(Input *input, Triplets *triplets);

#endif
