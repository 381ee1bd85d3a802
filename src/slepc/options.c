/* bjd's options that a SLEPc program states in its own way. */
#include "slepc/pluginimpl.h"

/* A name comes before those that it begins with. */
static const char *const counterparts[][2] = {
    {"-bjd_nev", "-eps_nev"},
    {"-bjd_ncv", "-eps_ncv"},
    {"-bjd_which", "-eps_smallest_real or the like"},
    {"-bjd_target", "-eps_target"},
    {"-bjd_interval", "-eps_interval"},
    {"-bjd_problem", "-eps_hermitian or the like"},
    {"-bjd_tol", "-eps_tol"},
    {"-bjd_conv rel or norm", "-eps_conv_rel or -eps_conv_norm"},
    {"-bjd_conv", "-eps_conv_abs or the like"},
    {"-bjd_max_it", "-eps_max_it"}};
enum { COUNTERPARTS = sizeof counterparts / sizeof *counterparts };

PetscErrorCode PluginRefuseOptions(EPS eps)
{
  const PetscObject object = (PetscObject)eps;

  PetscFunctionBegin;
  for (int i = 0; i < COUNTERPARTS; i++) {
    PetscBool given = PETSC_FALSE;
    if (!strchr(counterparts[i][0], ' '))
      PetscCall(PetscOptionsHasName(object->options, object->prefix, counterparts[i][0], &given));
    PetscCheck(!given, COMM(eps), PETSC_ERR_ARG_INCOMP, "In a SLEPc program, give %s instead of %s",
               counterparts[i][1], counterparts[i][0]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddLine(const char *prefix, const char *line, char text[WARNINGS_LENGTH])
{
  PetscFunctionBegin;
  PetscCall(PetscStrlcat(text, prefix, WARNINGS_LENGTH));
  while (*line) {
    int i = 0;
    while (i < COUNTERPARTS && strncmp(line, counterparts[i][0], strlen(counterparts[i][0])) != 0)
      i++;
    PetscCall(PetscStrlcat(text, i < COUNTERPARTS ? counterparts[i][1] : (char[]){*line, '\0'},
                           WARNINGS_LENGTH));
    line += i < COUNTERPARTS ? strlen(counterparts[i][0]) : 1;
  }
  PetscCall(PetscStrlcat(text, "\n", WARNINGS_LENGTH));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginListWarnings(EPS eps, const char *prefix, char text[WARNINGS_LENGTH])
{
  const Plugin *plugin = eps->data;
  const BJDSummary *summary;
  char fixed[160];

  PetscFunctionBegin;
  *text = '\0';
  PetscCall(BJDGetSummary(plugin->bjd, &summary));
  for (PetscInt i = 0; i < summary->warningCount; i++)
    PetscCall(AddLine(prefix, summary->warnings[i], text));
  PetscCall(PetscSNPrintf(
      fixed, sizeof fixed,
      "%" PetscInt_FMT
      " fixed unknowns, with 1 on both diagonals, were set aside; -bjd_fixed keep keeps them.",
      summary->fixed));
  if (summary->fixed) PetscCall(AddLine(prefix, fixed, text));
  if (plugin->ignoresPC)
    PetscCall(AddLine(
        prefix,
        "The ST's solver for B is not needed. With -st_type precond its PC serves for A - sigma B.",
        text));
  if (PluginSortsAlongAnAxis(eps))
    PetscCall(AddLine(prefix,
                      "As with any inverse, these are the values nearest to the target, sorted "
                      "along one axis. Values far off that axis are not sought.",
                      text));
  PetscFunctionReturn(PETSC_SUCCESS);
}
