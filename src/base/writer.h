/* A file that replaces its predecessor whole or not at all, and keeps its links and permissions. It
   is written as NAME.partial, so the next writer removes what a killed one has left.

   A failure to write is no PETSc error. After each collective call, all ranks have it in `file`. */
#ifndef BJD_BASE_WRITER_H
#define BJD_BASE_WRITER_H

#include "base/file.h"
#include <limits.h>

typedef enum {
  BJD_WRITE_STREAM, /* rank 0 writes to `stream`; a device or a pipe is written directly */
  BJD_WRITE_OFFSETS /* every rank writes to `file` */
} BJDWriteMode;

typedef struct {
  MPI_Comm comm;
  BJDFile file;
  FILE *stream;
  char target[PATH_MAX];  /* the path, with symbolic links followed */
  char partial[PATH_MAX]; /* on rank 0, while that file is there */
} BJDWriter;

/* Collective. BJDWriterCommit() or BJDWriterDiscard() must follow, unless it has failed. */
PetscErrorCode BJDWriterBegin(MPI_Comm comm, const char *path, BJDWriteMode mode,
                              BJDWriter *writer);
/* Collective. After any failure the former file stays as it was. */
PetscErrorCode BJDWriterCommit(BJDWriter *writer);
/* Not collective. */
void BJDWriterDiscard(BJDWriter *writer);

/* Collective. Before long work: gives the error that BJDWriterBegin() would meet, if any. */
PetscErrorCode BJDWriterTry(MPI_Comm comm, const char *path, BJDWriteMode mode, BJDFile *outcome);
/* Whether a stream goes straight to this path: a device, a pipe, or standard output or error. */
bool BJDIsWrittenDirectly(const char *path);
/* The name under which a path is written. False sets errno. */
bool BJDPartialName(const char *path, char partial[PATH_MAX]);

#endif
