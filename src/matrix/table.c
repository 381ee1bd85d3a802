/* Finds the first entry of a table, below its title and its header. */
#include "matrix/table.h"
#include "matrix/layout.h"
#include <strings.h>

static bool FaultNoEntry(const Preamble *above, BareText bare, Fault *fault)
{
  return FaultSet(fault, above->count ? above->lines[0].number : 0,
                  "this is neither a PETSc binary file nor Matrix Market, and no first entry "
                  "follows: a line of %s",
                  bare.triplets ? "a row, a column and perhaps a value" : "one number");
}

/* Whether a line that is not all numbers may be an entry of so many fields, rather than a title. */
static bool ResemblesEntry(const Fields *words, int width)
{
  const char *first = words->field[0].text;
  const bool beginsWithWord =
      !words->leadingNumbers && strlen(first) > 1 && !strpbrk(first, DIGITS);

  if (words->numeric == words->count || (words->hasDigit && !words->hasLetter)) return true;
  if (width == 1) return words->leadingNumbers && words->count == 2; /* a value with its unit */
  if (words->leadingNumbers > 1 || words->trailingNumbers >= width) return true;
  return words->count <= width && words->numbers &&
         (!beginsWithWord || words->numbers == width - 1);
}

/* Only what stands above a header is surely no entry. */
static bool CheckTitles(const Preamble *above, int header, int width, Fault *fault)
{
  for (int k = 0; k < above->count; k++) {
    Fields words;
    SplitWords(above->lines[k].text, &words);
    if (k == header || (k < header && words.leadingNumbers < 2) || !ResemblesEntry(&words, width))
      continue;
    int bad = 0;
    while (bad < PetscMin(words.count, MOST_FIELDS) - 1 && words.field[bad].isNumber) bad++;
    return FaultSet(fault, above->lines[k].number,
                    "'%s' is not a finite number, in a line that looks like an entry; mend it, or "
                    "begin the line with # if it is a title",
                    words.field[bad].text);
  }
  return true;
}

/* pandas numbers columns that have no names, and leaves the field above its index empty. */
static bool IsNumberedHeader(const char *line, const Fields *words)
{
  const char *start = line + (strncmp(line, "\"\"", 2) ? 0 : 2);

  if (*start != ',' && *start != ';' && *start != '\t') return false;
  for (int k = 0; k < words->count && k < MOST_FIELDS; k++)
    if (words->field[k].text[0] != '0' + k || words->field[k].text[1]) return false;
  /* Entries below an empty column begin in the same way. */
  const char *next = line + strcspn(line, "\r\n");
  next += next[0] == '\r' && next[1] == '\n' ? 2 : 1;
  return IsDecimalDigit(next[*next == '"']);
}

/* Whether the line above names further columns, which hold text or nothing in this entry. If so,
   both lose them. */
static bool DropNotes(Preamble *above, const char *line, Fields *entry)
{
  const int kept = entry->leadingNumbers;
  Fields cells, names;

  if (!above->count || entry->separator == ' ' || !kept || kept >= MOST_FIELDS) return false;
  SplitNames(line, entry->separator, &cells);
  if (cells.numeric != kept) return false;
  for (int k = 0; k < kept; k++)
    if (!cells.field[k].isNumber) return false;
  char *header = above->lines[above->count - 1].text, *cut = header;
  SplitNames(header, entry->separator, &names);
  const int named = kept - names.firstIsEmpty;
  bool hasValue = false;
  if (names.numbers || named < 1 || names.count <= named || names.count > MOST_FIELDS) return false;
  for (int k = 0; k < names.count; k++) {
    const FieldRole role = RoleOfName(names.field[k].text);
    if (k >= named && role != ROLE_UNKNOWN) return false;
    hasValue |= role == ROLE_VALUE;
  }
  /* An empty last field may be the value. */
  if (entry->count == kept && !hasValue) return false;
  for (int k = 0; k < kept && cut; k++) cut = strchr(cut + (k > 0), entry->separator);
  if (!cut) return false;
  *cut = '\n';
  entry->count = kept;
  return above->namesNotes = true;
}

static bool MentionsBanner(const char *text)
{
  for (; *text; text++)
    if (!strncasecmp(text, "MatrixMarket", strlen("MatrixMarket"))) return true;
  return false;
}

/* Stops in front of the first line of numbers, or at the end, or after too many others. */
static bool ReadPreamble(Source *source, Preamble *above, Fields *first, Fault *fault)
{
  for (size_t length; above->count < MOST_TITLE_LINES; above->firstEntry++) {
    TitleLine *kept = &above->lines[above->count];
    const char *line;
    if (!SourceNextLine(source, &line, &length, fault)) return false;
    if (!length) break;
    SplitWords(line, first);
    if (DropNotes(above, line, first) || (first->onlyNumbers && !IsNumberedHeader(line, first))) {
      SourceUnread(source, line);
      return true;
    }
    (void)snprintf(kept->text, sizeof kept->text, "%.*s\n",
                   (int)PetscMin(length, sizeof kept->text - 2), line);
    kept->number = above->firstEntry;
    if (MentionsBanner(kept->text) && strstr(kept->text, " matrix "))
      return FaultSet(fault, kept->number,
                      "a Matrix Market banner must come first, and begin with %%%%MatrixMarket");
    if (IsSpreadsheetError(line + strspn(line, "\" \t")))
      return FaultSet(fault, kept->number, SPREADSHEET_ERROR);
    above->count += first->count > 0;
  }
  first->count = 0;
  return true;
}

bool TableParseHeader(Source *source, int64_t line, BareText bare, FileHeader *header, Fault *fault)
{
  Preamble above = {.firstEntry = line};
  TableLayout layout;
  Fields first;

  if (!ReadPreamble(source, &above, &first, fault)) return false;
  if (!first.count)
    return CheckTitles(&above, -1, bare.triplets ? 3 : 1, fault) &&
           FaultNoEntry(&above, bare, fault);
  if (!CheckTitles(&above, FindHeader(&above, &first), first.count, fault) ||
      !FindLayout(source, &above, &first, bare, &layout, fault))
    return false;
  const bool column = !TableHas(&layout, ROLE_ROW);
  *header = (FileHeader){.form = column ? FORM_ARRAY : FORM_COORDINATE,
                         .rows = column ? bare.rows : PETSC_MAX_INT - 2,
                         .columns = column ? 1 : PETSC_MAX_INT - 2,
                         .entries = column ? bare.rows : INT64_MAX / 2,
                         .parts = TableHas(&layout, ROLE_VALUE),
                         .dataOffset = source->offset,
                         .sizeLine = above.firstEntry - 1,
                         .bare = column,
                         .triplets = !column,
                         .table = layout};
  return true;
}

/* Without branches, so that a loop over it is vectorized. */
static inline char Respell(char c, char comma, char point)
{
  const char blanked = (char)(((c == ';') + (c == '"')) ? ' ' : c);
  const char marked = (char)(c == '#' ? '%' : blanked);
  const char parted = (char)(c == ',' ? comma : marked);
  return (char)(c == '.' ? point : parted);
}

void TableRespell(const TableLayout *layout, char *text, size_t length)
{
  if (layout->decimalComma) {
    for (size_t k = 0; k < length; k++) text[k] = Respell(text[k], '.', ',');
  } else if (layout->fields > 1) {
    for (size_t k = 0; k < length; k++) text[k] = Respell(text[k], ' ', '.');
  } else {
    /* In a column no comma parts two numbers, so one between digits stays as a fault. */
    for (size_t k = 0; k < length; k++) {
      const bool inNumber = k && IsDecimalDigit(text[k - 1]) && IsDecimalDigit(text[k + 1]);
      text[k] = Respell(text[k], inNumber ? ',' : ' ', '.');
    }
  }
}
