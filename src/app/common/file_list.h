/* The files that a run uses, and how. */
#ifndef BJD_APP_COMMON_FILE_LIST_H
#define BJD_APP_COMMON_FILE_LIST_H

#include "petsc_compat.h"
#include <limits.h>

typedef enum {
  USE_INPUT,
  USE_OUTPUT,     /* of OutputWrite() */
  USE_CHECKPOINT, /* the library checks that it can be written */
  USE_VIEWER,     /* PETSc empties it */
  USE_SHARED      /* PETSc writes it, and several of its viewers may */
} FileUse;

typedef struct {
  char path[PATH_MAX];
  FileUse use;
} UsedFile;

/* Starts as {0}; PetscFree() frees the files. */
typedef struct {
  UsedFile *files;
  size_t count;
} FileList;

/* Passes over a path that is NULL or empty. */
PetscErrorCode FileListAdd(FileList *list, const char *path, FileUse use);

/* The file that PETSc opens for a name: it fills in ${VARIABLE}, and turns backslashes round. */
PetscErrorCode PathForPetsc(const char *name, char path[PATH_MAX]);

#endif
