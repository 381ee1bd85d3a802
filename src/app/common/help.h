/* A program's options: their page for -help, and the one that a wrong name may stand for. */
#ifndef BJD_APP_COMMON_HELP_H
#define BJD_APP_COMMON_HELP_H

#include "solver/api/option_table.h"

typedef struct {
  const char *usage; /* for a call without arguments */
  /* Text with a line "  -name ..." for each option. If the program `solves`, the library's options
     of each group come after the heading of the section of that number. */
  const char *sections[BJD_OPTION_GROUPS + 1];
  bool solves;
} Help;

void HelpInstall(const Help *help);
PetscErrorCode HelpPrint(void);
/* For a name without its dash. Returns false if no option is close; `oftenTyped` keeps to a few,
   since PETSc has many more that are not listed. */
bool HelpSuggest(const char *name, bool oftenTyped, char meant[PETSC_MAX_OPTION_NAME]);

#endif
