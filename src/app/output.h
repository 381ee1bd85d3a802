/* A file that rank 0 writes, and that replaces its predecessor whole or not at all. A device or a
   pipe is written directly. All calls are collective. */
#ifndef BJD_APP_OUTPUT_H
#define BJD_APP_OUTPUT_H

#include "petsc_compat.h"
#include <limits.h>

typedef struct {
  const char *path;
  FILE *stream;             /* NULL beyond rank 0 */
  char target[PATH_MAX];    /* the path, with a symbolic link followed */
  char temporary[PATH_MAX]; /* empty when writing directly */
} Output;

/* Before long work: the path can be written, and is none of the others. Any may be NULL. */
PetscErrorCode OutputCheck(const char *path, size_t otherCount, const char *const others[]);

PetscErrorCode OutputBegin(const char *path, Output *output);
/* Raises any failure of the writes since OutputBegin(), and then leaves the old file as it was. */
PetscErrorCode OutputCommit(Output *output);
/* Not collective. */
void OutputDiscard(Output *output);

#endif
