/* From an option's text to its value, for the library and the programs. PETSc's own parsers do not
   say which option a bad value belongs to, and take -1 and -2 for "default". Here a bad value
   raises "NAME takes WHAT, not 'TEXT'". */
#ifndef BJD_BASE_OPTION_H
#define BJD_BASE_OPTION_H

#include "petsc_compat.h"
#include <stdbool.h>

typedef struct {
  double least, most;
  bool whole;
  bool aboveLeast, belowMost; /* that end itself is left out */
} BJDRange;

/* The largest PetscInt that a double holds along with all below it. */
#define BJD_LARGEST_INTEGER PetscMin((double)PETSC_MAX_INT, 0x1p53 - 1)
#define BJD_WHOLE(from, to) ((BJDRange){.least = (from), .most = (to), .whole = true})
#define BJD_BETWEEN(from, to) ((BJDRange){.least = (from), .most = (to)})
#define BJD_ABOVE(from, to) ((BJDRange){.least = (from), .most = (to), .aboveLeast = true})

/* The end of the number with which the text begins; NULL if there is none in the range. */
const char *BJDScanNumber(const char *text, BJDRange range, double *value);
PetscErrorCode BJDParseNumber(MPI_Comm comm, const char *name, const char *text, BJDRange range,
                              double *value);
/* From 1 to `longest` numbers, with commas between them. */
PetscErrorCode BJDParseNumbers(MPI_Comm comm, const char *name, const char *text, BJDRange range,
                               int longest, int *count, double values[]);

/* The two ends of an interval, from `least` on, with a comma between them. They may be infinite. */
PetscErrorCode BJDParseEnds(MPI_Comm comm, const char *name, const char *text, double least,
                            double ends[2]);

typedef enum {
  BJD_COUNT,
  BJD_INTEGER,
  BJD_POSITIVE,
  BJD_SCALAR,
  BJD_CHOICE,
  BJD_FLAG
} BJDOptionKind;

typedef struct {
  const char *name;
  BJDOptionKind kind;
  void *value; /* a PetscInt, PetscInt, PetscReal, PetscScalar, enumeration or PetscBool */
  const char *const *choices; /* the words of the enumeration in its order, and then NULL */
} BJDOption;

PetscErrorCode BJDParseOption(MPI_Comm comm, const BJDOption *option, const char *text);

/* An option's text under the object's prefix: NULL if it is absent, and empty if it stands alone.
   The database owns it. */
PetscErrorCode BJDGetOptionText(PetscObject object, const char *name, const char **text);

#endif
