/* From an option's text to its value, for the library and the programs. */
#ifndef BJD_OPTION_VALUES_H
#define BJD_OPTION_VALUES_H

#include <petscsys.h>

/* The words of each enumeration in its order, and then NULL. */
extern const char *const BJDProblemTypes[];
extern const char *const BJDWhichs[];
extern const char *const BJDConvs[];
extern const char *const BJDInners[];
extern const char *const BJDPrecisions[];
extern const char *const BJDDevices[];
extern const char *const BJDFormats[];
extern const char *const BJDPartitions[];
extern const char *const BJDReorders[];

typedef enum {
  BJD_COUNT,
  BJD_INTEGER,
  BJD_POSITIVE,
  BJD_SCALAR,
  BJD_CHOICE,
  BJD_FLAG
} BJDOptionKind;

typedef struct {
  const char *name, *help, *function;
  BJDOptionKind kind;
  void *value; /* a PetscInt, PetscInt, PetscReal, PetscScalar, enumeration or PetscBool */
  const char *const *choices;
} BJDOption;

/* Sets the option's value, or raises an error that names the option and what it takes. */
PetscErrorCode BJDParseOption(MPI_Comm comm, const BJDOption *option, const char *text);

#endif
