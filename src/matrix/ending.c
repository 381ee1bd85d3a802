#include "matrix/ending.h"
#include "matrix/number.h"

/* People write 1.5, 2.0 and then 3, but only a program pads to this many decimals. */
enum { PADDED_DECIMALS = 3 };

typedef struct {
  size_t decimals, exponentDigits;
  bool padded; /* the decimals end in 0 */
} Format;

void EndingAppend(Ending *ending, const char *text, size_t length)
{
  const size_t added = PetscMin(length, ENDING_BYTES);
  const size_t kept = PetscMin(ending->length, ENDING_BYTES - added);

  memmove(ending->text, ending->text + ending->length - kept, kept);
  memcpy(ending->text + kept, text + length - added, added);
  ending->length = kept + added;
  ending->text[ending->length] = '\0';
}

static Format FormatOf(const char *number)
{
  Format format = {0};

  number += strspn(number, "+-");
  number += strspn(number, DIGITS);
  if (*number == '.') {
    format.decimals = strspn(++number, DIGITS);
    number += format.decimals;
    format.padded = number[-1] == '0';
  }
  format.exponentDigits = strspn(number + strspn(number, "eEdD+-"), DIGITS);
  return format;
}

/* The start of the last number before a line's end or comment; NULL if there is none. */
static const char *LastNumber(const char *line)
{
  const char *at = line + strcspn(line, "%\r\n");

  while (at > line && !IsDecimalDigit(at[-1])) at--;
  if (at == line) return NULL;
  while (at > line && strchr(DIGITS ".eEdD+-", at[-1])) at--;
  return at;
}

/* What the values that end these lines share, with their shortest exponent. No decimals if they
   differ. */
static Format SharedFormat(const char *line, const char *end)
{
  Format shared = {0};

  for (; line < end; line += strcspn(line, "\r\n") + 1) {
    const char *number = LastNumber(line);
    if (!number) continue;
    const Format own = FormatOf(number);
    if (!shared.decimals) shared = own;
    if (!own.decimals || own.decimals != shared.decimals ||
        !own.exponentDigits != !shared.exponentDigits)
      return (Format){0};
    shared.exponentDigits = PetscMin(shared.exponentDigits, own.exponentDigits);
    shared.padded |= own.padded;
  }
  return shared;
}

static bool FallsShort(Format last, Format shared)
{
  if (last.exponentDigits)
    return last.decimals == shared.decimals && last.exponentDigits < shared.exponentDigits;
  if (shared.exponentDigits) return last.decimals <= shared.decimals;
  return shared.padded && shared.decimals >= PADDED_DECIMALS && last.decimals < shared.decimals;
}

bool EndingCheck(const Ending *ending, int64_t line, Fault *fault)
{
  const char *first = ending->text, *end = first + ending->length, *lastLine = end;

  while (lastLine > first && lastLine[-1] != '\n' && lastLine[-1] != '\r') lastLine--;
  const char *last = LastNumber(lastLine);
  if (!last || last + strspn(last, DIGITS ".eEdD+-") != end) return true;
  if (ending->length == ENDING_BYTES) first += strcspn(first, "\r\n"); /* it may lack its start */
  return !FallsShort(FormatOf(last), SharedFormat(first, lastLine)) ||
         FaultSet(fault, line,
                  "the file seems truncated: it stops in the value '%.40s', which is shorter than "
                  "those before it; if that value is whole, end its line",
                  last);
}
