/* A program's output files, which rank 0 writes. All calls are collective. */
#ifndef BJD_APP_COMMON_OUTPUT_H
#define BJD_APP_COMMON_OUTPUT_H

#include "petsc_compat.h"

/* Before long work: the path can be written, and is none of the others. Any may be NULL. */
PetscErrorCode OutputCheck(const char *path, size_t otherCount, const char *const others[]);

/* Called on all ranks. The stream is NULL beyond rank 0, and its errors need no check. */
typedef PetscErrorCode OutputFn(const void *content, FILE *stream);
/* A failure leaves the former file as it was. */
PetscErrorCode OutputWrite(const char *path, OutputFn *write, const void *content);

#endif
