/* The files from which PETSc reads options. */
#ifndef BJD_APP_COMMON_OPTIONS_FILES_H
#define BJD_APP_COMMON_OPTIONS_FILES_H

#include "app/common/command_line.h"
#include "app/common/file_list.h"

/* On rank 0, before PETSc starts. PETSc opens an options file twice, which loses what a pipe holds.
   So a pipe among the arguments gives way to a copy, and one that is named elsewhere is an error.
 */
PetscErrorCode CopyOptionsPipes(CommandLine *line);

/* On rank 0. Adds them as inputs. */
PetscErrorCode ListOptionsFiles(const CommandLine *line, FileList *list);

#endif
