/* No output may destroy an input or another output. Files are compared, not their names. */
#ifndef BJD_APP_COMMON_COLLISIONS_H
#define BJD_APP_COMMON_COLLISIONS_H

#include "app/common/command_line.h"
#include "app/common/file_list.h"

typedef struct {
  const char *path; /* may be NULL */
  FileUse use;
} ProgramFile;

/* Collective. Call before the library reads its options, which opens files. The matrix, the files
   of options and those of PETSc's viewers join the program's own. Also checks that the outputs can
   be written. */
PetscErrorCode CheckFiles(const CommandLine *line, size_t count, const ProgramFile files[]);

/* On rank 0, before PETSc starts, which at once appends to the file of -history. */
PetscErrorCode CheckHistoryFile(const CommandLine *line);

#endif
