/* The arguments as far as they are needed before MPI starts, when PETSc cannot read them yet. */
#ifndef BJD_APP_COMMON_COMMAND_LINE_H
#define BJD_APP_COMMON_COMMAND_LINE_H

#include "petsc_compat.h"
#include <stdbool.h>

typedef struct {
  const char *matrix, *surplus; /* the first two arguments that belong to no option, or NULL */
  bool bare, help, version;
  /* What is left for PETSc. */
  int argc;
  char **argv;
  /* PETSC_OPTIONS, then from firstOwn on the arguments, with each -options_file spelt out. */
  char **words;
  size_t wordCount, firstOwn;
} CommandLine;

/* These three return false if memory ran out. */
bool CommandLineRead(int argc, char **argv, CommandLine *line);
/* Adds an option that came through the arguments in a way that only PETSc can read. */
bool CommandLineAdd(CommandLine *line, const char *option);
/* Puts another file in the place of the options file argv[index]. */
bool CommandLineReplace(CommandLine *line, int index, const char *path);
void CommandLineFree(CommandLine *line);

/* The last value of an option such as "-mass", or NULL. */
const char *CommandLineValue(const CommandLine *line, const char *option);
/* Whether an option, named without its dash, was given to this run and not by the environment. */
bool CommandLineHas(const CommandLine *line, const char *name);

#endif
