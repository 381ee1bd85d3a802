/* A program's own options, from PETSc's database, and the check for misspelt ones. */
#ifndef BJD_APP_COMMON_OPTIONS_H
#define BJD_APP_COMMON_OPTIONS_H

#include "app/common/command_line.h"
#include "solver/api/words.h"

/* NULL if the option is absent; an error if it has no value. The database owns the text. */
PetscErrorCode GetTextOption(const char *option, const char **value);
/* The place of the value in a list that ends in NULL. An absent option leaves *choice alone. */
PetscErrorCode GetChoiceOption(const char *option, const char *const choices[], int *choice);
/* An absent option leaves *value alone. */
PetscErrorCode GetNumberOption(const char *option, BJDRange range, double *value);
/* True if the option stands alone. An absent option leaves *flag alone. */
PetscErrorCode GetFlagOption(const char *option, PetscBool *flag, PetscBool *given);

/* Whether PETSc may read an option, named without its dash, during the work or at its end. */
bool IsReadLater(const char *name);

/* Collective, as soon as PETSc has started. Notes which options were given to this run: the
   environment and .petscrc may hold others, which are meant for other programs. */
PetscErrorCode NoteGivenOptions(CommandLine *line);
/* Call once all options have been read, before long work. An option that nothing has read, and that
   PETSc will not read later either, is an error. */
PetscErrorCode RequireKnownOptions(const char *program, const CommandLine *line);
/* At the end, names those that PETSc could have read later and did not. */
PetscErrorCode WarnOfUnusedOptions(const CommandLine *line);

#endif
