/* A program's output files, which rank 0 writes. All calls are collective. */
#ifndef BJD_APP_COMMON_OUTPUT_H
#define BJD_APP_COMMON_OUTPUT_H

#include "petsc_compat.h"

/* Before long work: the path can be written. */
PetscErrorCode OutputTry(const char *path);

/* Called on all ranks. The stream is NULL beyond rank 0, and its errors need no check. */
typedef PetscErrorCode OutputFn(const void *content, FILE *stream);
/* A failure leaves the former file as it was. */
PetscErrorCode OutputWrite(const char *path, OutputFn *write, const void *content);

#endif
