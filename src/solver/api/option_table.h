/* The -bjd_ options, for the library that reads them and the programs that list them. */
#ifndef BJD_OPTION_TABLE_H
#define BJD_OPTION_TABLE_H

#include "solver/api/words.h"
#include "solver/settings.h"

typedef enum {
  BJD_OPTIONS_QUESTION,
  BJD_OPTIONS_PROBLEM,
  BJD_OPTIONS_OUTPUT,
  BJD_OPTIONS_LIMITS,
  BJD_OPTIONS_MACHINE,
  BJD_OPTIONS_METHOD,
  BJD_OPTION_GROUPS
} BJDOptionGroup;

/* What the options of plain kinds set. */
typedef struct {
  BJDSettings settings;
  PetscInt chunk, window;
} BJDOptionValues;

typedef struct {
  BJDOptionGroup group;
  const char *name, *argument, *help, *function;
  BJDOptionKind kind;
  ptrdiff_t offset; /* in BJDOptionValues; -1 if it has a reader of its own */
  const char *const *choices;
} BJDOptionEntry;

/* The last has no name. */
extern const BJDOptionEntry BJDOptionTable[];

#endif
