#include "matrix/fields.h"
#include "matrix/number.h"
#include <strings.h>

#define BLANKS " \t\f\v\x1a\xc2\xa0"

static bool IsLetter(char c)
{
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool IsOneOf(char c, const char *set)
{
  return c && strchr(set, c);
}

/* An entry that ends in * stands for all words that begin so. */
static bool IsListed(const char *word, const char *const list[])
{
  for (; *list; list++) {
    const size_t stem = strcspn(*list, "*");
    if (!strncasecmp(word, *list, stem) && ((*list)[stem] || !word[stem])) return true;
  }
  return false;
}

FieldRole RoleOfName(const char *name)
{
  static const char *const rows[] = {"row*", "irow", "irn", "i", "source*", "src", "from*", NULL};
  static const char *const columns[] = {"col*", "icol",  "jcol", "jcn",  "j",    "target*",
                                        "dst",  "dest*", "to",   "to_*", "ton*", NULL};
  static const char *const values[] = {"val*", "data", "weight*", "mass*", NULL};
  static const char *const labels[] = {"index", "idx",  "id", "unnamed*", "rowname*",
                                       "rowid", "...1", "no", "no.",      NULL};

  if (IsListed(name, labels)) return ROLE_LABEL;
  if (IsListed(name, rows)) return ROLE_ROW;
  /* Spreadsheets call columns without a name Column1, Column2 and so on. */
  if (IsListed(name, columns) && !strpbrk(name, "0123456789")) return ROLE_COLUMN;
  return IsListed(name, values) ? ROLE_VALUE : ROLE_UNKNOWN;
}

bool IsSpreadsheetError(const char *comment)
{
  if (!IsOneOf(*comment++, "#%")) return false;
  const size_t length = strspn(comment, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
  return (length > 2 && IsOneOf(comment[length], "!?") &&
          IsOneOf(comment[length + 1], " \t,;\"\r\n")) ||
         (length == 3 && !strncmp(comment, "N/A", length));
}

static void Add(const char *begin, const char *end, bool quoted, Fields *fields)
{
  static const char *const missing[] = {"nan",  "na",  "n/a",      "null",
                                        "none", "inf", "infinity", NULL};
  Field field = {.quoted = quoted};
  char pointed[FIELD_BYTES] = "";

  while (begin < end && IsOneOf(*begin, BLANKS "\"")) begin++;
  while (begin < end && IsOneOf(end[-1], BLANKS "\"")) end--;
  if (begin == end) return;
  for (int k = 0; k < end - begin && k < FIELD_BYTES - 1; k++) {
    field.text[k] = (char)(begin[k] >= ' ' && begin[k] <= '~' ? begin[k] : '?');
    pointed[k] = (char)(begin[k] == ',' ? '.' : field.text[k]);
    fields->hasLetter |= IsLetter(begin[k]);
    fields->hasDigit |= IsDecimalDigit(begin[k]);
  }
  const char *after = ScanDecimal(pointed, &field.number);
  field.isNumber = after && !*after;
  const bool number = field.isNumber || IsListed(pointed + strspn(pointed, "+-"), missing);
  fields->onlyNumbers = field.isNumber && (fields->onlyNumbers || !fields->count);
  fields->numeric += number || after;
  fields->numbers += number;
  fields->leadingNumbers += number && fields->leadingNumbers == fields->count;
  fields->trailingNumbers = number ? fields->trailingNumbers + 1 : 0;
  if (fields->count < MOST_FIELDS) fields->field[fields->count] = field;
  fields->count++;
}

static const char *EndOfData(const char *line)
{
  while (!IsOneOf(*line, "\r\n#%")) line++;
  return line;
}

/* A tab counts only between fields, since it may also indent them. */
static char FindSeparator(const char *line, const char *end)
{
  while (line < end && IsOneOf(*line, BLANKS)) line++;
  while (line < end && IsOneOf(end[-1], BLANKS)) end--;
  for (const char *separator = ";\t,"; *separator; separator++)
    if (memchr(line, *separator, (size_t)(end - line))) return *separator;
  return ' ';
}

void SplitWords(const char *line, Fields *fields)
{
  const char *const end = EndOfData(line), *begin = line;
  bool quoted = false;

  *fields = (Fields){.separator = FindSeparator(line, end)};
  for (const char *at = line; at <= end; at++) {
    const bool inNumber = *at == ',' && at > line && IsDecimalDigit(at[-1]) &&
                          IsDecimalDigit(at[1]) && (quoted || fields->separator != ',');
    if (at < end && (inNumber || !IsOneOf(*at, BLANKS ",;\""))) continue;
    Add(begin, at, quoted, fields);
    quoted ^= *at == '"';
    begin = at + 1;
  }
}

void SplitNames(const char *line, char separator, Fields *fields)
{
  const char *begin = line;
  bool inQuotes = false;

  *fields = (Fields){.separator = separator};
  for (const char *at = line;; at++) {
    const bool ends = IsOneOf(*at, "\r\n");
    inQuotes ^= *at == '"';
    if (!ends && (inQuotes || *at != separator)) continue;
    Add(begin, at, *begin == '"', fields);
    fields->firstIsEmpty |= !fields->count && (separator != ' ' || at > begin);
    begin = at + 1;
    if (ends) break;
  }
}
