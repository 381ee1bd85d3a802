#include "base/option.h"
#include <locale.h>
#include <petsc/private/petscimpl.h>
#include <strings.h>

enum { DESCRIPTION = 256 };

static PetscErrorCode Refuse(MPI_Comm comm, const char *name, const char *expected,
                             const char *text)
{
  SETERRQ(comm, PETSC_ERR_ARG_WRONG, "%s takes %s, not '%s'", name, expected, text);
}

const char *BJDScanNumber(const char *text, BJDRange range, double *value)
{
  /* The caller's locale may have a decimal comma. */
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  char *end;

  if (!plain) return NULL;
  const double number = strtod_l(text, &end, plain);
  freelocale(plain);
  if (end == text || !(range.aboveLeast ? number > range.least : number >= range.least) ||
      !(range.belowMost ? number < range.most : number <= range.most) ||
      (range.whole && number != floor(number)))
    return NULL;
  *value = number;
  return end;
}

static void Describe(BJDRange range, int longest, char text[DESCRIPTION])
{
  char count[32] = "a", lower[48] = "", upper[48] = "";

  if (longest > 1) (void)snprintf(count, sizeof count, "a list of up to %d", longest);
  if (isfinite(range.least))
    (void)snprintf(lower, sizeof lower, " %s %.16g", range.aboveLeast ? "above" : "from",
                   range.least);
  if (isfinite(range.most))
    (void)snprintf(upper, sizeof upper, " %sto %s%.16g", range.aboveLeast ? "up " : "",
                   range.belowMost ? "below " : "", range.most);
  (void)snprintf(text, DESCRIPTION, "%s %snumber%s%s%s", count, range.whole ? "whole " : "",
                 longest > 1 ? "s" : "", lower, upper);
}

PetscErrorCode BJDParseNumbers(MPI_Comm comm, const char *name, const char *text, BJDRange range,
                               int longest, int *count, double values[])
{
  char expected[DESCRIPTION];

  PetscFunctionBegin;
  *count = 0;
  for (const char *at = text; *count < longest; at++) {
    at = BJDScanNumber(at, range, &values[(*count)++]);
    if (at && !*at) PetscFunctionReturn(PETSC_SUCCESS);
    if (!at || *at != ',') break;
  }
  Describe(range, longest, expected);
  PetscCall(Refuse(comm, name, expected, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDParseNumber(MPI_Comm comm, const char *name, const char *text, BJDRange range,
                              double *value)
{
  return BJDParseNumbers(comm, name, text, range, 1, &(int){0}, value);
}

PetscErrorCode BJDParseEnds(MPI_Comm comm, const char *name, const char *text, double least,
                            double ends[2])
{
  const BJDRange lower = {.least = least, .most = INFINITY, .belowMost = true};
  const char *at = BJDScanNumber(text, lower, &ends[0]);

  PetscFunctionBegin;
  at = at && *at == ',' ? BJDScanNumber(at + 1, BJD_BETWEEN(ends[0], INFINITY), &ends[1]) : NULL;
  if (!at || *at || ends[1] == -INFINITY)
    PetscCall(Refuse(comm, name,
                     least < 0 ? "two ascending numbers, such as -1,2.5 or -inf,0"
                               : "two ascending numbers from 0, such as 20,440",
                     text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ParseChoice(MPI_Comm comm, const BJDOption *option, const char *text)
{
  const char *const *choices = option->choices;
  char list[DESCRIPTION] = "";

  PetscFunctionBegin;
  for (int i = 0; choices[i]; i++) {
    if (!strcasecmp(text, choices[i])) {
      *(int *)option->value = i;
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    if (i) PetscCall(PetscStrlcat(list, choices[i + 1] ? ", " : " or ", sizeof list));
    PetscCall(PetscStrlcat(list, choices[i], sizeof list));
  }
  PetscCall(Refuse(comm, option->name, list, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Flags and complex numbers are spelt as everywhere in PETSc. */
static PetscErrorCode ParseByPetsc(MPI_Comm comm, const BJDOption *option, const char *text)
{
  const bool flag = option->kind == BJD_FLAG;
  const char *scalar = PetscDefined(USE_COMPLEX)
                           ? "a number such as 0.5 or 1+2i"
                           : "a number such as 0.5; a complex one needs a complex build";

  PetscFunctionBegin;
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode error = flag ? PetscOptionsStringToBool(text, option->value)
                                    : PetscOptionsStringToScalar(text, option->value);
  PetscCall(PetscPopErrorHandler());
  if (error) PetscCall(Refuse(comm, option->name, flag ? "true or false" : scalar, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDParseOption(MPI_Comm comm, const BJDOption *option, const char *text)
{
  const double least = option->kind == BJD_COUNT ? 1 : -BJD_LARGEST_INTEGER;
  double number = 0;

  PetscFunctionBegin;
  switch (option->kind) {
  case BJD_COUNT:
  case BJD_INTEGER:
    PetscCall(
        BJDParseNumber(comm, option->name, text, BJD_WHOLE(least, BJD_LARGEST_INTEGER), &number));
    *(PetscInt *)option->value = (PetscInt)number;
    break;
  case BJD_POSITIVE:
    PetscCall(BJDParseNumber(comm, option->name, text, BJD_ABOVE(0, INFINITY), option->value));
    break;
  case BJD_CHOICE:
    PetscCall(ParseChoice(comm, option, text));
    break;
  case BJD_SCALAR:
  case BJD_FLAG:
    PetscCall(ParseByPetsc(comm, option, text));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetOptionText(PetscObject object, const char *name, const char **text)
{
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(object->options, object->prefix, name, text, &given));
  if (!given) *text = NULL;
  else if (!*text) *text = "";
  PetscFunctionReturn(PETSC_SUCCESS);
}
