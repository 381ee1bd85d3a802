#include "app/common/options.h"
#include "app/common/help.h"
#include "app/common/notice.h"

#include <strings.h>

/* Prefixes of the options that PETSc reads when it builds a matrix or a preconditioner. */
static const char *const readDuringWork[] = {"bjd_pc_",
                                             "bjd_sub_",
                                             "bjd_mg_",
                                             "bjd_mat_",
                                             "bjd_ksp_",
                                             "bjd_fieldsplit_",
                                             "bjd_redundant_",
                                             "bjd_redistribute_",
                                             "bjd_telescope_",
                                             "bjd_view",
                                             "mat_",
                                             "matptap_",
                                             "matmatmult_",
                                             "matstash_",
                                             "vec_",
                                             "vecscatter_",
                                             "sf_",
                                             "viewer_",
                                             "build_twosided",
                                             NULL};

/* Of those that it reads at the very end, or only on some machines. */
static const char *const readAtTheEnd[] = {
    "log_",      "options_",          "malloc_", "memory_view", "objects_",
    "citations", "get_total_flops",   "mpidump", "nox",         "device_",
    "cuda_",     "use_gpu_aware_mpi", "petsc_",  NULL};

PetscErrorCode GetTextOption(const char *option, const char **value)
{
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(NULL, NULL, option, value, &given));
  if (!given) *value = NULL;
  PetscCheck(!given || (*value && **value), PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "%s needs a value", option);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetChoiceOption(const char *option, const char *const choices[], int *choice)
{
  const BJDOption wanted = {
      .name = option, .kind = BJD_CHOICE, .value = choice, .choices = choices};
  const char *text;

  PetscFunctionBegin;
  PetscCall(GetTextOption(option, &text));
  if (text) PetscCall(BJDParseOption(PETSC_COMM_WORLD, &wanted, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetNumberOption(const char *option, BJDRange range, double *value)
{
  const char *text;

  PetscFunctionBegin;
  PetscCall(GetTextOption(option, &text));
  if (text) PetscCall(BJDParseNumber(PETSC_COMM_WORLD, option, text, range, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetFlagOption(const char *option, PetscBool *flag, PetscBool *given)
{
  const BJDOption wanted = {.name = option, .kind = BJD_FLAG, .value = flag};
  const char *text;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(NULL, NULL, option, &text, given));
  if (*given) PetscCall(BJDParseOption(PETSC_COMM_WORLD, &wanted, text ? text : "true"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool HasPrefix(const char *name, const char *const prefixes[])
{
  for (; *prefixes; prefixes++)
    if (!strncasecmp(name, *prefixes, strlen(*prefixes))) return true;
  return false;
}

bool IsReadLater(const char *name)
{
  return HasPrefix(name, readDuringWork) || HasPrefix(name, readAtTheEnd);
}

/* PETSc reads the ambient options again, without the arguments. All that differs came through
   those, from whatever kind of file. */
PetscErrorCode NoteGivenOptions(CommandLine *line)
{
  char *words[] = {line->argv[0], "-skip_petscrc", NULL}, **argv = words, **names, **values;
  PetscBool skips = PETSC_FALSE;
  PetscOptions ambient;
  PetscInt count;

  PetscFunctionBegin;
  if (CommandLineHas(line, words[1] + 1))
    PetscCall(PetscOptionsGetBool(NULL, NULL, words[1], &skips, NULL));
  PetscCall(PetscOptionsCreate(&ambient));
  PetscCall(PetscOptionsInsert(ambient, &(int){skips ? 2 : 1}, &argv, NULL));
  PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
  for (PetscInt i = 0; i < count; i++) {
    char option[PETSC_MAX_OPTION_NAME + 1];
    const char *value = NULL;
    PetscBool found, same;
    (void)snprintf(option, sizeof option, "-%s", names[i]);
    PetscCall(PetscOptionsFindPair(ambient, NULL, option, &value, &found));
    PetscCall(PetscStrcmp(value, values[i], &same));
    PetscCheck((found && same) || CommandLineAdd(line, option), PETSC_COMM_SELF, PETSC_ERR_MEM,
               "while reading the options");
  }
  PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
  PetscCall(PetscOptionsDestroy(&ambient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsMeantForUs(const CommandLine *line, const char *name)
{
  return !strncasecmp(name, "bjd", 3) || CommandLineHas(line, name);
}

PetscErrorCode RequireKnownOptions(const char *program, const CommandLine *line)
{
  PetscInt count;
  char **names, **values;

  PetscFunctionBegin;
  PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
  for (PetscInt i = 0; i < count; i++) {
    if (!IsMeantForUs(line, names[i])) continue;
    char meant[PETSC_MAX_OPTION_NAME];
    PetscCheck(!HelpSuggest(names[i], IsReadLater(names[i]), meant), PETSC_COMM_WORLD,
               PETSC_ERR_USER_INPUT, "unknown option -%s; did you mean -%s?", names[i], meant);
    PetscCheck(IsReadLater(names[i]), PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
               "unknown option -%s; %s -help lists the options%s", names[i], program,
               strncasecmp(names[i], "bjd", 3) ? ", and the solver's begin with -bjd_" : "");
  }
  PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WarnOfUnusedOptions(const CommandLine *line)
{
  PetscInt count;
  char **names, **values;

  PetscFunctionBegin;
  PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
  for (PetscInt i = 0; i < count; i++)
    if (IsMeantForUs(line, names[i]) && !HasPrefix(names[i], readAtTheEnd))
      PrintNotice("warning: the option -%s was not used", names[i]);
  PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
