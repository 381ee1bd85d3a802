/* The start and the end of every program: the choice of the scalar type, MPI and PETSc, -help,
   -version, and one message for any error. */
#ifndef BJD_APP_COMMON_PROGRAM_H
#define BJD_APP_COMMON_PROGRAM_H

#include "app/common/command_line.h"
#include "app/common/help.h"
#include "app/common/status.h"

typedef struct {
  const char *name; /* its complex build is NAME-complex, in the same folder */
  Help help;
  /* Collective. An error on any rank becomes one message and STATUS_ERROR. */
  PetscErrorCode (*run)(const CommandLine *line, ExitStatus *status);
} Program;

/* All of main(). */
int ProgramMain(const Program *program, int argc, char **argv);

#endif
