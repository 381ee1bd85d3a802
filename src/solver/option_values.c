#include "solver/option_values.h"
#include "block/space.h"
#include <strings.h>

const char *const BJDProblemTypes[] = {"auto", "hermitian", "general", NULL};
const char *const BJDWhichs[] = {"auto",
                                 "smallest_real",
                                 "largest_real",
                                 "smallest_magnitude",
                                 "largest_magnitude",
                                 "target_magnitude",
                                 NULL};
const char *const BJDConvs[] = {"rel", "abs", "norm", NULL};
const char *const BJDInners[] = {"auto", "minres", "gmres", "chebyshev", "davidson", NULL};
const char *const BJDPrecisions[] = {"auto", "single", "double", NULL};
const char *const BJDDevices[] = {"auto", "cpu", "cuda", "hybrid", NULL};
const char *const BJDFormats[] = {"auto", "csr", "sell", NULL};
const char *const BJDPartitions[] = {"auto", "none", "contiguous", "metis", NULL};
const char *const BJDReorders[] = {"auto", "none", "bfs", NULL};

static PetscErrorCode ParseChoice(MPI_Comm comm, const BJDOption *option, const char *text)
{
  const char *const *choices = option->choices;
  char list[256] = "";

  PetscFunctionBegin;
  for (int i = 0; choices[i]; i++) {
    if (!strcasecmp(text, choices[i])) {
      *(int *)option->value = i;
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    if (i) PetscCall(PetscStrlcat(list, choices[i + 1] ? ", " : " or ", sizeof list));
    PetscCall(PetscStrlcat(list, choices[i], sizeof list));
  }
  SETERRQ(comm, PETSC_ERR_ARG_WRONG, "%s takes %s, not '%s'", option->name, list, text);
}

/* PETSc's own parsers do not say which option a bad value belongs to, and take -1 and -2 for
   "default". */
PetscErrorCode BJDParseOption(MPI_Comm comm, const BJDOption *option, const char *text)
{
  const char *const expected[] = {"a positive integer",
                                  "an integer",
                                  "a positive number",
                                  BJD_PARTS == 2
                                      ? "a number such as 0.5 or 1+2i"
                                      : "a number such as 0.5; a complex one needs a complex build",
                                  "",
                                  "true or false"};
  PetscErrorCode error;

  PetscFunctionBegin;
  if (option->kind == BJD_CHOICE) PetscFunctionReturn(ParseChoice(comm, option, text));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  if (option->kind == BJD_FLAG) error = PetscOptionsStringToBool(text, option->value);
  else if (option->kind == BJD_SCALAR) error = PetscOptionsStringToScalar(text, option->value);
  else if (option->kind == BJD_POSITIVE) error = PetscOptionsStringToReal(text, option->value);
  else error = PetscOptionsStringToInt(text, option->value);
  PetscCall(PetscPopErrorHandler());
  PetscBool valid = (PetscBool)!error;
  if (option->kind == BJD_COUNT)
    valid = (PetscBool)(valid && *(PetscInt *)option->value > 0 &&
                        *(PetscInt *)option->value == strtod(text, NULL));
  if (option->kind == BJD_POSITIVE) valid = (PetscBool)(valid && *(PetscReal *)option->value > 0);
  PetscCheck(valid, comm, PETSC_ERR_ARG_WRONG, "%s takes %s, not '%s'", option->name,
             expected[option->kind], text);
  PetscFunctionReturn(PETSC_SUCCESS);
}
