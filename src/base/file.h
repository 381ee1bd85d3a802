/* A file that ranks read or write at offsets. It keeps its first failure, after which the calls do
   nothing, so that the ranks stay in step until they share it. */
#ifndef BJD_BASE_FILE_H
#define BJD_BASE_FILE_H

#include "petsc_compat.h"
#include <stdbool.h>

typedef struct {
  int descriptor;
  int error;       /* the first errno */
  char cause[256]; /* of an error that has been shared; names the rank and host, unless it is 0 */
} BJDFile;

#define BJD_CLOSED_FILE ((BJDFile){.descriptor = -1})

/* Takes the error from errno. */
void BJDFileRecord(BJDFile *file, bool failed);
/* With the flags of open(). */
void BJDFileOpen(BJDFile *file, const char *path, int flags);
void BJDFileClose(BJDFile *file);
/* 0 unless the file is a regular one. */
uint64_t BJDFileSize(BJDFile *file);
void BJDFileRead(BJDFile *file, void *data, size_t bytes, uint64_t offset);
void BJDFileWrite(BJDFile *file, const void *data, size_t bytes, uint64_t offset);

/* $TMPDIR, or /tmp. */
const char *BJDTemporaryFolder(void);
/* Like tmpfile(), which in the GNU C library ignores $TMPDIR. NULL sets errno. */
FILE *BJDTemporaryFile(void);

/* Right after printing to a stream, since PETSc passes over a failure. Unless `failure` holds a
   message already, one goes there. The standard streams are their program's business. */
enum { BJD_FAILURE_LENGTH = PETSC_MAX_PATH_LEN + 256 };
void BJDStreamCheck(FILE *stream, char failure[BJD_FAILURE_LENGTH]);

/* Collective. Gives all ranks the error of the lowest that has one. */
PetscErrorCode BJDFileShareError(MPI_Comm comm, BJDFile *file);

#endif
