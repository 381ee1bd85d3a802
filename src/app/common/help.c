#include "app/common/help.h"

#include <ctype.h>
#include <strings.h>

enum { WIDTH = 100, INDENT = 29, MOST_EDITS = 2 };

static const Help *installed;

void HelpInstall(const Help *help)
{
  installed = help;
}

static PetscErrorCode PrintOption(const BJDOptionEntry *option)
{
  const char *text = option->help;
  char head[INDENT + 1];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(head, sizeof head, "  %s %s", option->name, option->argument));
  do {
    int length = (int)strlen(text);
    if (length > WIDTH - INDENT)
      for (length = WIDTH - INDENT; text[length] != ' ';) length--;
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-*s%.*s\n", INDENT, head, length, text));
    *head = '\0';
    text += length + (text[length] == ' ');
  } while (*text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HelpPrint(void)
{
  PetscFunctionBegin;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s", installed->usage));
  for (int group = 0; group <= BJD_OPTION_GROUPS && installed->sections[group]; group++) {
    const char *section = installed->sections[group];
    const int heading = (int)strcspn(section, "\n") + 1;
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n%.*s", heading, section));
    for (const BJDOptionEntry *option = BJDOptionTable; installed->solves && option->name; option++)
      if ((int)option->group == group) PetscCall(PrintOption(option));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s", section + heading));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether so many insertions, deletions, replacements or swaps turn one name into the other. */
static bool WithinEdits(const char *a, const char *b, int edits)
{
  for (; *a && tolower((unsigned char)*a) == *b; b++) a++;
  if (!*a || !*b) return strlen(a) + strlen(b) <= (size_t)edits;
  return edits > 0 && (WithinEdits(a + 1, b + 1, edits - 1) || WithinEdits(a + 1, b, edits - 1) ||
                       WithinEdits(a, b + 1, edits - 1) ||
                       (a[0] == b[1] && a[1] == b[0] && WithinEdits(a + 2, b + 2, edits - 1)));
}

/* The part of a name that tells, without bjd's or SLEPc's prefix. */
static const char *Stem(const char *name)
{
  return name + (!strncasecmp(name, "bjd_", 4) || !strncasecmp(name, "eps_", 4) ? 4 : 0);
}

/* `known` begins with the option, whose name goes to `meant`. A short name bears fewer edits. */
static bool Resembles(const char *name, const char *known, int edits,
                      char meant[PETSC_MAX_OPTION_NAME])
{
  (void)snprintf(meant, PETSC_MAX_OPTION_NAME, "%.*s", (int)strcspn(known, " ,\n"), known);
  return strcasecmp(name, meant) != 0 && 3 * (size_t)edits <= strlen(Stem(meant)) &&
         (WithinEdits(name, meant, edits) || WithinEdits(Stem(name), Stem(meant), edits));
}

static bool FindListed(const char *name, int edits, char meant[PETSC_MAX_OPTION_NAME])
{
  for (const BJDOptionEntry *option = BJDOptionTable; installed->solves && option->name; option++)
    if (Resembles(name, option->name + 1, edits, meant)) return true;
  for (int group = 0; group <= BJD_OPTION_GROUPS; group++)
    for (const char *at = installed->sections[group]; at && (at = strstr(at, "\n  -")); at++)
      if (Resembles(name, at + 4, edits, meant)) return true;
  return false;
}

bool HelpSuggest(const char *name, bool oftenTyped, char meant[PETSC_MAX_OPTION_NAME])
{
  static const char *const often[] = {"bjd_pc_type", "bjd_view", "mat_type", "log_view",
                                      "options_file"};
  /* As SciPy has them. */
  static const char *const synonyms[][2] = {
      {"k", "nev"}, {"sigma", "target"}, {"m", "mass"}, {"v0", "initial"}, {"maxiter", "max_it"}};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(synonyms) && installed->solves; i++)
    if (!strcasecmp(Stem(name), synonyms[i][0]) && FindListed(synonyms[i][1], 0, meant))
      return true;
  for (int edits = 0; edits <= MOST_EDITS; edits++) {
    if (!oftenTyped && FindListed(name, edits, meant)) return true;
    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(often); i++)
      if (Resembles(name, often[i], edits, meant) &&
          (!oftenTyped || WithinEdits(name, meant, edits)))
        return true;
  }
  return false;
}
