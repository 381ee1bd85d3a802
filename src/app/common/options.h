/* A program's own options, from PETSc's database, and the check for misspelt ones. */
#ifndef BJD_APP_COMMON_OPTIONS_H
#define BJD_APP_COMMON_OPTIONS_H

#include "app/common/command_line.h"
#include "solver/option_values.h"

/* NULL if the option is absent; an error if it has no value. The database owns the text. */
PetscErrorCode GetTextOption(const char *option, const char **value);
/* The place of the value in a list that ends in NULL. An absent option leaves *choice alone. */
PetscErrorCode GetChoiceOption(const char *option, const char *const choices[], int *choice);
/* An absent option leaves *value alone. */
PetscErrorCode GetNumberOption(const char *option, BJDRange range, double *value);
/* True if the option stands alone. An absent option leaves *flag alone. */
PetscErrorCode GetFlagOption(const char *option, PetscBool *flag, PetscBool *given);
/* The file of a PETSc viewer, [TYPE]:FILE[:FORMAT]; empty if it has none. */
PetscErrorCode GetViewerFile(const char *option, char path[PATH_MAX]);

/* Call once all options have been read, before long work. An option that nothing has read, and that
   PETSc will not read later either, is an error. */
PetscErrorCode RequireKnownOptions(const char *program, const CommandLine *line);
/* At the end, names those that PETSc could have read later and did not. */
PetscErrorCode WarnOfUnusedOptions(const CommandLine *line);

#endif
