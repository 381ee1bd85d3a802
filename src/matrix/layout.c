#include "matrix/layout.h"
#include <math.h>

enum { SAMPLE_LINES = 20000 };

#define NAME_THE_COLUMNS "put a header such as 'row,col,value' or 'index,row,col' above the entries"

/* What holds for all of the first entries. */
typedef struct {
  int lines, widths[3]; /* of the first three */
  bool ascends, counts; /* the first column; by ones from 0 or 1 */
  bool onOneDiagonal;   /* the first two differ by a constant */
  bool lastIsIndex;     /* the last could be one */
  bool lastVaries;
  bool decimalComma; /* some comma cannot part thousands */
  int64_t commaLine; /* the first with a comma in a number, else 0 */
  Field withComma;
} Sample;

static bool MayPartThousands(const char *number)
{
  number += strspn(number, "+-");
  const size_t before = strspn(number, DIGITS);
  return *number != '0' && before <= 3 && number[before] == ',' &&
         strspn(number + before + 1, DIGITS) == 3 && !strpbrk(number, "eE");
}

static void NoteCommas(const Fields *words, int64_t line, Sample *sample)
{
  for (const Field *field = words->field;
       field < words->field + PetscMin(words->count, MOST_FIELDS); field++) {
    if (!strchr(field->text, ',')) continue;
    if (!sample->commaLine) sample->commaLine = line, sample->withComma = *field;
    sample->decimalComma |= field->isNumber && !MayPartThousands(field->text);
  }
}

static Sample TakeSample(const Source *source, const Preamble *above, const Fields *first)
{
  int64_t line = above->firstEntry;
  const char *at = source->buffer + source->begin, *const end = source->buffer + source->end;
  const int last = PetscMin(first->count, MOST_FIELDS) - 1;
  const double start = first->field[0].number;
  Sample sample = {.ascends = true,
                   .counts = start == 0 || start == 1,
                   .onOneDiagonal = true,
                   .lastIsIndex = true};

  for (double previous = -INFINITY; at < end && sample.lines < SAMPLE_LINES; line++) {
    Fields words;
    SplitWords(at, &words);
    do at++;
    while (at < end && !StartsLine(at));
    if (!words.count || (at == end && !source->ended)) continue;
    if (above->namesNotes) words.count = PetscMin(words.count, first->count);
    NoteCommas(&words, line, &sample);
    const Field *field = words.field;
    sample.ascends &= field[0].number > previous;
    sample.counts &= field[0].number == start + sample.lines;
    sample.onOneDiagonal &= field[1].number - field[0].number == first->field[1].number - start;
    sample.lastIsIndex &=
        field[last].number >= 0 && field[last].number == floor(field[last].number);
    sample.lastVaries |= field[last].number != first->field[last].number;
    previous = field[0].number;
    if (sample.lines < 3) sample.widths[sample.lines] = words.count;
    sample.lines++;
  }
  return sample;
}

static int CountRole(const Fields *names, FieldRole role)
{
  int count = 0;
  for (int k = 0; k < PetscMin(names->count, MOST_FIELDS); k++)
    count += RoleOfName(names->field[k].text) == role;
  return count;
}

static bool NamesIndices(const Fields *names)
{
  return names->count <= MOST_FIELDS && CountRole(names, ROLE_ROW) == 1 &&
         CountRole(names, ROLE_COLUMN) == 1;
}

/* R's write.table() gives no name to the row names, but quotes them. */
static bool LeavesLabelUnnamed(const Fields *names, const Fields *first)
{
  return names->count == first->count - 1 &&
         (names->firstIsEmpty ||
          (names->field[0].quoted && first->field[0].quoted && !first->field[1].quoted));
}

/* The words of a title are parted by blanks too, so there only known names make a header. */
int FindHeader(const Preamble *above, const Fields *first)
{
  int found = -1;

  for (int k = above->count - 1; k >= 0; k--) {
    Fields names, words;
    SplitNames(above->lines[k].text, first->separator, &names);
    SplitWords(above->lines[k].text, &words);
    const bool unnamedLabel = LeavesLabelUnnamed(&names, first);
    if (names.numbers && !(unnamedLabel && words.onlyNumbers)) continue;
    if (NamesIndices(&names) && abs(names.count - first->count) <= 1) return k;
    const bool fits = names.count == first->count && words.numeric < words.count &&
                      (first->separator != ' ' || names.field[0].quoted || names.count == 1);
    if (fits || unnamedLabel) found = found < 0 || unnamedLabel ? k : found;
  }
  return found;
}

/* Gives the columns that have no role yet those that are left, in their order. */
static bool FillRoles(TableLayout *layout, FieldRole next)
{
  int seen[ROLE_LABEL + 1] = {0};

  for (int k = 0; k < layout->fields; k++) {
    while (next <= ROLE_VALUE && TableHas(layout, next)) next++;
    if (!layout->roles[k] && next <= ROLE_VALUE) layout->roles[k] = next;
    seen[layout->roles[k]]++;
  }
  return !seen[ROLE_UNKNOWN] && seen[ROLE_ROW] == seen[ROLE_COLUMN] && seen[ROLE_ROW] <= 1 &&
         seen[ROLE_VALUE] <= 1 && seen[ROLE_ROW] + seen[ROLE_VALUE] > 0;
}

static void TakeNames(const Fields *names, const Fields *first, const Sample *sample,
                      TableLayout *layout)
{
  const bool label = LeavesLabelUnnamed(names, first) ||
                     (names->count < first->count && sample->counts) ||
                     (names->firstIsEmpty && names->count == first->count && NamesIndices(names) &&
                      sample->counts && !sample->onOneDiagonal);

  layout->fields = PetscMax(first->count, PetscMin(names->count + label, MOST_FIELDS));
  if (label) layout->roles[0] = ROLE_LABEL;
  for (int k = label; k < layout->fields && k - label < names->count; k++)
    layout->roles[k] = RoleOfName(names->field[k - label].text);
}

/* Whether some name is out of the usual place. */
static bool IsReordered(const TableLayout *layout)
{
  FieldRole usual = ROLE_ROW;

  for (int k = 0; k < layout->fields; k++) {
    const FieldRole role = layout->roles[k];
    if (role == ROLE_LABEL) continue;
    if (role && role != usual && !(role == ROLE_VALUE && k == layout->fields - 1)) return true;
    usual++;
  }
  return false;
}

/* One value, perhaps after its number. Two whole numbers may as well be an edge, or be parted by a
   decimal comma. */
static bool IsColumn(const TableLayout *layout, const Fields *first, const Sample *sample,
                     bool named, BareText bare)
{
  if (layout->fields != 2) return layout->fields == 1;
  if (layout->roles[0] == ROLE_LABEL || layout->roles[1] == ROLE_VALUE) return true;
  if (!named && !sample->counts) return false;
  return !sample->lastIsIndex || (!bare.triplets && (named || first->separator != ','));
}

static bool LayOutColumn(const Sample *sample, int64_t line, TableLayout *layout, Fault *fault)
{
  layout->roles[0] = ROLE_LABEL;
  layout->roles[layout->fields - 1] = ROLE_VALUE;
  return layout->fields == 1 || sample->ascends ||
         FaultSet(fault, line,
                  "the numbers in the first column do not ascend, so the order of the values is "
                  "in doubt; sort the lines, or leave that column out");
}

static bool LayOutTriplets(const Sample *sample, bool named, int64_t line, TableLayout *layout,
                           Fault *fault)
{
  /* No matrix worth solving has one entry in each row, unless they lie on one diagonal. */
  const bool numbersLines = !layout->roles[0] && sample->counts && sample->lines > 2;

  if (numbersLines && layout->fields == 4 && (named || !sample->onOneDiagonal))
    layout->roles[0] = ROLE_LABEL;
  else if (numbersLines && layout->fields == 3 &&
           (TableHas(layout, ROLE_ROW) || (!TableHas(layout, ROLE_VALUE) && sample->lastIsIndex &&
                                           sample->lastVaries && !sample->onOneDiagonal)))
    return FaultSet(fault, line,
                    "the first column counts the lines, so this may be a numbered list of edges "
                    "without values; " NAME_THE_COLUMNS);
  return (FillRoles(layout, ROLE_ROW) && TableHas(layout, ROLE_ROW)) ||
         FaultSet(fault, line,
                  "%d number%s in a line; -triplets takes a row, a column and perhaps one real "
                  "value, with a decimal point. If they are among these, " NAME_THE_COLUMNS,
                  layout->fields, layout->fields == 1 ? "" : "s");
}

static bool CheckSample(const Sample *sample, const Fields *first, int64_t line, Fault *fault)
{
  if (sample->commaLine && (first->separator == ',' || !sample->decimalComma))
    return FaultSet(fault, sample->commaLine,
                    "'%s' may have a decimal comma or one between thousands; write plain numbers "
                    "with a decimal point",
                    sample->withComma.text);
  if (sample->lines > 2 && sample->widths[1] != first->count &&
      sample->widths[1] == sample->widths[2])
    return FaultSet(fault, line,
                    "%d number%s in this line and %d in the next: a value is missing or has a "
                    "decimal comma, or this is a line of sizes, which must go",
                    first->count, first->count == 1 ? "" : "s", sample->widths[1]);
  return first->count <= MOST_FIELDS ||
         FaultSet(fault, line,
                  "%d numbers in a line are too many; a dense matrix needs a Matrix Market banner, "
                  "or the format .npy",
                  first->count);
}

bool FindLayout(const Source *source, const Preamble *above, const Fields *first, BareText bare,
                TableLayout *layout, Fault *fault)
{
  const int64_t line = above->firstEntry;
  const Sample sample = TakeSample(source, above, first);
  const int header = FindHeader(above, first);
  const bool named = header >= 0;

  if (!CheckSample(&sample, first, line, fault)) return false;
  *layout =
      (TableLayout){.fields = first->count,
                    .decimalComma = sample.decimalComma,
                    .hasNotes = above->namesNotes,
                    .mayLackHeader = !named && (first->separator == ',' ||
                                                (first->separator != ' ' && first->count == 3))};
  if (named) {
    Fields names;
    SplitNames(above->lines[header].text, first->separator, &names);
    TakeNames(&names, first, &sample, layout);
    if (layout->fields > 1 && !NamesIndices(&names) && IsReordered(layout))
      return FaultSet(fault, above->lines[header].number,
                      "the order of the columns is in doubt; name them row, col and value, or "
                      "begin this line with # if it is a title");
  }
  if (bare.rows && IsColumn(layout, first, &sample, named, bare))
    return LayOutColumn(&sample, line, layout, fault);
  if (bare.triplets) return LayOutTriplets(&sample, named, line, layout, fault);
  return FaultSet(fault, line,
                  "%d numbers in a line, but a file without a Matrix Market banner is one column; "
                  "%s",
                  first->count,
                  first->count == 2 && first->separator == ','
                      ? "if this is a decimal comma, write a decimal point"
                      : "for lines of row, column and value, give -triplets");
}
