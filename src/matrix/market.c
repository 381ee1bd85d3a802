#include "matrix/market.h"
#include "matrix/fields.h"
#include "matrix/number.h"
#include "matrix/table.h"
#include <math.h>
#include <strings.h>

#define EXAMPLE_BANNER "%%%%MatrixMarket matrix coordinate real general"

/* A place in a line. Every line ends in LF or CR, which stops all scanning. */
typedef struct {
  const char *at;
  int64_t line;
  Fault *fault;
  bool decimalComma; /* so that commas and points have changed places */
} Cursor;

typedef struct {
  char text[176];
} Word;

enum { BLANK = 1, LINE_END = 2, COMMENT = 4 };

/* DOS ends its files in the byte 1A. Text from a web page has no-break spaces, C2 A0. */
static const unsigned char classOf[256] = {
    [' '] = BLANK,  ['\t'] = BLANK, ['\f'] = BLANK,    ['\v'] = BLANK,    [0x1a] = BLANK,
    [0xc2] = BLANK, [0xa0] = BLANK, ['\n'] = LINE_END, ['\r'] = LINE_END, ['%'] = COMMENT};

static inline bool IsBlank(char c)
{
  return classOf[(unsigned char)c] == BLANK;
}

static inline bool IsLineEnd(char c)
{
  return classOf[(unsigned char)c] == LINE_END;
}

static inline bool EndsData(char c)
{
  return classOf[(unsigned char)c] & (LINE_END | COMMENT);
}

static inline bool EndsWord(char c)
{
  return classOf[(unsigned char)c];
}

static inline void SkipBlanks(Cursor *cursor)
{
  while (IsBlank(*cursor->at)) cursor->at++;
}

/* The word at the cursor, shortened and printable. */
static Word PeekWord(const Cursor *cursor)
{
  Word word = {""};
  size_t length = 0;
  for (const char *p = cursor->at; !EndsWord(*p) && p < cursor->at + 40; p++) {
    unsigned char c = (unsigned char)*p;
    if (cursor->decimalComma && (c == ',' || c == '.')) c = c == ',' ? '.' : ',';
    length += (size_t)snprintf(word.text + length, 5, c > ' ' && c <= '~' ? "%c" : "\\x%02x", c);
  }
  return word;
}

static bool FaultNumber(const Cursor *cursor, const char *what)
{
  const Word word = PeekWord(cursor);
  const char *bare = word.text + strspn(word.text, "+-"), *comma = strchr(word.text, ',');
  if (!*word.text) return FaultSet(cursor->fault, cursor->line, "the %s is missing", what);
  const char *cause = "is not a number";
  if (!strncasecmp(bare, "nan", 3)) cause = "is NaN; all values must be finite";
  else if (!strncasecmp(bare, "inf", 3)) cause = "is infinite; all values must be finite";
  else if (cursor->decimalComma && strchr(word.text, '.'))
    cause = "has a point, though the file has decimal commas; write plain numbers";
  else if (comma && !strchr(comma + 1, ',') && IsDecimalDigit(comma[1]) && strstr(what, "value"))
    cause = "has a decimal comma; write a decimal point";
  else if (comma) cause = "has a comma; write plain numbers with spaces between them";
  return FaultSet(cursor->fault, cursor->line, "the %s '%s' %s", what, word.text, cause);
}

static inline bool ScanValue(Cursor *cursor, const char *what, double *value)
{
  SkipBlanks(cursor);
  const char *end = ScanDecimal(cursor->at, value);
  if (!end || !EndsWord(*end)) return FaultNumber(cursor, what);
  if (isinf(*value))
    return FaultSet(cursor->fault, cursor->line, "the %s '%s' is infinite in double precision",
                    what, PeekWord(cursor).text);
  cursor->at = end;
  return true;
}

/* Programs that save a table of doubles write the index 3 as 3.000e+00. */
static bool ScanUnusualInteger(Cursor *cursor, const char *what, int64_t *value)
{
  const Cursor start = *cursor;
  double number = 0;
  if (!ScanValue(cursor, what, &number)) return false;
  if (number != floor(number) || fabs(number) >= 0x1p62)
    return FaultSet(cursor->fault, cursor->line, "the %s '%s' is %s", what, PeekWord(&start).text,
                    number != floor(number) ? "not a whole number" : "too large");
  *value = (int64_t)number;
  return true;
}

/* Up to eight digits at once, since a loop would be mispredicted at the end of most indices. */
static inline int ScanDigitWord(const char *text, uint64_t *value)
{
  const uint64_t bytes = UINT64_C(0x0101010101010101);
  uint64_t word = (uint64_t)DecodeInteger((const unsigned char *)text, 8, false) ^ '0' * bytes;
  const uint64_t others = (word | (word + 6 * bytes)) & 0xf0 * bytes;
  const int count = others ? __builtin_ctzll(others) / 8 : 8;
  if (!count) return 0;
  word <<= 64 - 8 * count;
  word = (10 * word + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
  word = (100 * word + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
  *value = (10000 * word + (word >> 32)) & UINT64_C(0xffffffff);
  return count;
}

static inline bool ScanInteger(Cursor *cursor, const char *what, int64_t *value)
{
  SkipBlanks(cursor);
  uint64_t digits = 0;
  const char *p = cursor->at + ScanDigitWord(cursor->at, &digits);
  for (; IsDecimalDigit(*p); p++) digits = 10 * digits + (uint64_t)(*p - '0');
  if (p == cursor->at || p - cursor->at > 18 || !EndsWord(*p))
    return ScanUnusualInteger(cursor, what, value);
  *value = (int64_t)digits;
  cursor->at = p;
  return true;
}

static inline bool ScanIndex(Cursor *cursor, const char *what, int64_t size, int least,
                             int64_t *index)
{
  if (!ScanInteger(cursor, what, index)) return false;
  if (*index < least || *index > size)
    return FaultSet(cursor->fault, cursor->line,
                    "the %s %" PRId64 " is out of range %d to %" PRId64 "%s", what, *index, least,
                    size, *index ? "" : "; Matrix Market counts from 1");
  --*index;
  return true;
}

static inline bool ScanLineEnd(Cursor *cursor, const char *expected)
{
  SkipBlanks(cursor);
  return EndsData(*cursor->at) ||
         FaultSet(cursor->fault, cursor->line, "unexpected '%s'; this line should hold only %s",
                  PeekWord(cursor).text, expected);
}

/* One of the words, in any letter case. */
static bool ScanChoice(Cursor *cursor, const char *const words[], const char *expected, int *choice)
{
  SkipBlanks(cursor);
  const Word word = PeekWord(cursor);
  for (*choice = 0; words[*choice]; ++*choice) {
    if (strcasecmp(word.text, words[*choice]) != 0) continue;
    cursor->at += strlen(word.text);
    return true;
  }
  if (!*word.text)
    return FaultSet(cursor->fault, cursor->line, "the banner ends where it needs %s", expected);
  return FaultSet(cursor->fault, cursor->line, "the banner has '%s' where it needs %s", word.text,
                  expected);
}

static bool ParseBanner(Cursor *cursor, FileHeader *header)
{
  static const char *const objects[] = {"matrix", NULL};
  static const char *const forms[] = {"coordinate", "array", NULL};
  static const char *const fields[] = {"pattern", "complex",          "real", "integer",
                                       "double",  "unsigned-integer", NULL};
  static const char *const mirrors[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                        NULL};
  int object, form, field, mirror;

  if (!ScanChoice(cursor, objects, "matrix", &object) ||
      !ScanChoice(cursor, forms, "coordinate or array", &form) ||
      !ScanChoice(cursor, fields, "real, complex, integer or pattern", &field) ||
      !ScanChoice(cursor, mirrors, "general, symmetric, skew-symmetric or hermitian", &mirror))
    return false;
  header->form = (FileForm)form;
  header->mirror = (Mirror)mirror;
  header->parts = field == 0 ? 0 : field == 1 ? 2 : 1;
  if (header->form == FORM_ARRAY && !header->parts)
    return FaultSet(cursor->fault, cursor->line, "an array cannot have the field pattern");
  return true;
}

static bool ParseSizes(Cursor *cursor, FileHeader *header)
{
  const bool array = header->form == FORM_ARRAY;
  if (!ScanInteger(cursor, "number of rows", &header->rows) ||
      !ScanInteger(cursor, "number of columns", &header->columns) ||
      (!array && !ScanInteger(cursor, "number of entries", &header->entries)) ||
      !ScanLineEnd(cursor, array ? "the numbers of rows and columns, as the banner says array"
                                 : "the numbers of rows, columns and entries"))
    return false;
  const int64_t n = header->rows;
  if (n < 0 || header->columns < 0 || header->entries < 0)
    return FaultSet(cursor->fault, cursor->line, "a size is negative");
  if (header->mirror && n != header->columns)
    return FaultSet(cursor->fault, cursor->line,
                    "the banner claims a symmetry, but the matrix is not square");
  if (!array) return true;
  if ((double)n * (double)header->columns >= 0x1p62)
    return FaultSet(cursor->fault, cursor->line, "the array is too large for any file");
  if (!header->mirror) header->entries = n * header->columns;
  else header->entries = n * (header->mirror == MIRROR_SKEW ? n - 1 : n + 1) / 2;
  return true;
}

/* Leaves the cursor after the word MatrixMarket if this comment line is the banner. */
static bool IsBanner(Cursor *cursor)
{
  while (*cursor->at == '%' || IsBlank(*cursor->at)) cursor->at++;
  if (strcasecmp(PeekWord(cursor).text, "MatrixMarket") != 0) return false;
  cursor->at += strlen("MatrixMarket");
  return true;
}

static bool IsUtf16(const char *text)
{
  return !strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2);
}

static bool FaultNoBanner(const Cursor *cursor)
{
  if (IsUtf16(cursor->at))
    return FaultSet(cursor->fault, cursor->line, "the text is UTF-16; save it as UTF-8 or ASCII");
  return FaultSet(cursor->fault, cursor->line,
                  "this is neither a PETSc binary file nor Matrix Market, which begins with a "
                  "banner such as '" EXAMPLE_BANNER "', not with '%s'%s",
                  PeekWord(cursor).text,
                  *cursor->at > 0 ? "; for lines of row, column and value, give -triplets" : "");
}

bool MarketParseHeader(Source *source, BareText bare, FileHeader *header, Fault *fault)
{
  Cursor cursor = {.fault = fault};
  bool afterBanner = false, blank = true;

  *header = (FileHeader){0};
  const char *start;
  for (size_t length;;) {
    if (!SourceNextLine(source, &start, &length, fault)) return false;
    if (!length && blank) return FaultSet(fault, 1, "the file is empty");
    if (!length)
      return FaultSet(fault, cursor.line, "the file ends before its %s",
                      afterBanner     ? "line of sizes"
                      : bare.triplets ? "first entry"
                                      : "Matrix Market banner");
    if (++cursor.line == 1 && !strncmp(start, "\xef\xbb\xbf", 3)) start += 3;
    cursor.at = start;
    SkipBlanks(&cursor);
    /* NumPy and Octave write # before their comments. */
    if (!EndsData(*cursor.at) && !((bare.rows || bare.triplets) && !afterBanner &&
                                   *cursor.at == '#' && !IsSpreadsheetError(cursor.at)))
      break;
    blank = blank && IsLineEnd(*cursor.at);
    if (afterBanner || !IsBanner(&cursor)) continue;
    if (!ParseBanner(&cursor, header)) return false;
    afterBanner = true;
  }
  if (!afterBanner) {
    if ((!bare.rows && !bare.triplets) || IsUtf16(cursor.at)) return FaultNoBanner(&cursor);
    SourceUnread(source, start);
    return TableParseHeader(source, cursor.line, bare, header, fault);
  }
  header->sizeLine = cursor.line;
  header->dataOffset = source->offset;
  return ParseSizes(&cursor, header);
}

/* Notes the triangle of a nonzero under a banner that claims a symmetry. */
static inline bool NoteTriangle(const FileHeader *header, const Cursor *cursor, int64_t row,
                                int64_t column, MarketPiece *piece)
{
  if (row > column && !piece->firstBelow) piece->firstBelow = cursor->line;
  if (row < column && !piece->firstAbove) piece->firstAbove = cursor->line;
  return row != column || header->mirror != MIRROR_SKEW ||
         FaultSet(cursor->fault, cursor->line,
                  "a diagonal entry is not zero, but the banner says skew-symmetric");
}

/* After a value: a comment mark with no comment. */
static inline bool IsPercentage(Cursor *cursor, bool hasNotes)
{
  if (hasNotes && *cursor->at == '%') return true;
  SkipBlanks(cursor);
  if (*cursor->at != '%') return false;
  Cursor comment = {.at = cursor->at + 1};
  SkipBlanks(&comment);
  return IsLineEnd(*comment.at);
}

static inline bool ParseTableEntry(const FileHeader *header, Cursor *cursor, MarketPiece *piece)
{
  const TableLayout *layout = &header->table;
  int64_t row = piece->dataLines, column = 0; /* a column's value is placed later, by its number */
  double value = 1, label;

  for (const FieldRole *role = layout->roles; role < layout->roles + layout->fields; role++)
    if (!(*role == ROLE_ROW      ? ScanIndex(cursor, "row index", header->rows, 0, &row)
          : *role == ROLE_COLUMN ? ScanIndex(cursor, "column index", header->columns, 0, &column)
          : *role == ROLE_VALUE  ? ScanValue(cursor, "value", &value)
                                 : ScanValue(cursor, "number of the line", &label)))
      return false;
  if (IsPercentage(cursor, layout->hasNotes))
    return FaultSet(cursor->fault, cursor->line, "a percentage; write the plain number");
  /* A note that begins with a number may be a part of the value. */
  if ((!layout->hasNotes || ScanDecimal(cursor->at, &label)) &&
      !ScanLineEnd(cursor, header->bare    ? "one value, with a decimal point"
                           : header->parts ? "a row, a column and one value, with a decimal point"
                                           : "a row and a column, as the first does"))
    return false;
  if (value != 0 || header->triplets)
    piece->entries[piece->count++] = (MatrixEntry){(PetscInt)row, (PetscInt)column, value};
  return true;
}

static inline bool ParseEntry(const FileHeader *header, bool split, Cursor *cursor,
                              MarketPiece *piece)
{
  static const char *const expected[2][3] = {{"a row and a column, as the banner says pattern",
                                              "a row, a column and one value",
                                              "a row, a column, a real and an imaginary part"},
                                             {"", "one value", "a real and an imaginary part"}};
  const bool array = header->form == FORM_ARRAY;
  int64_t row = piece->dataLines, column = 0; /* an array's value is placed later, by its number */
  double real = 1, imaginary = 0;

  if (!array && (!ScanIndex(cursor, "row index", header->rows, 1, &row) ||
                 !ScanIndex(cursor, "column index", header->columns, 1, &column)))
    return false;
  if ((header->parts > 0 && !ScanValue(cursor, "value", &real)) ||
      (header->parts > 1 && !ScanValue(cursor, "value's imaginary part", &imaginary)) ||
      !ScanLineEnd(cursor, expected[array][header->parts]))
    return false;
  const bool zero = real == 0 && imaginary == 0;
  if (array && zero) return true;
  if (header->mirror && !array && !zero && !NoteTriangle(header, cursor, row, column, piece))
    return false;

  MatrixEntry *entry = piece->entries + piece->count++;
  *entry = (MatrixEntry){(PetscInt)row, (PetscInt)(split ? 2 * column : column), real};
  if (imaginary == 0) return true;
#if defined(PETSC_USE_COMPLEX)
  entry->value = PetscCMPLX(real, imaginary);
#else
  if (!split) return FaultSet(cursor->fault, cursor->line, COMPLEX_IN_REAL_BUILD);
  piece->entries[piece->count++] = (MatrixEntry){entry->row, entry->column + 1, imaginary};
#endif
  return true;
}

bool MarketParsePiece(const FileHeader *header, bool split, const char *text, size_t length,
                      int64_t allowed, MarketPiece *piece, Fault *fault)
{
  Cursor cursor = {.at = text, .fault = fault, .decimalComma = header->table.decimalComma};

  *piece = (MarketPiece){.entries = piece->entries};
  while (cursor.at < text + length) {
    piece->lines = ++cursor.line;
    SkipBlanks(&cursor);
    if (!EndsData(*cursor.at)) {
      if (piece->dataLines >= allowed && header->bare)
        return FaultSet(fault, cursor.line,
                        "too many values: the matrix has %" PRId64
                        " rows; a header must not be a number",
                        header->rows);
      if (piece->dataLines >= allowed)
        return FaultSet(fault, cursor.line, "too many entries: line %" PRId64 " declares %" PRId64,
                        header->sizeLine, header->entries);
      if (!(header->table.fields ? ParseTableEntry(header, &cursor, piece)
                                 : ParseEntry(header, split, &cursor, piece)))
        return false;
      piece->dataLines++;
    } else if (header->table.fields && IsSpreadsheetError(cursor.at)) {
      return FaultSet(fault, cursor.line, SPREADSHEET_ERROR);
    }
    while (!IsLineEnd(*cursor.at)) cursor.at++;
    cursor.at += cursor.at[0] == '\r' && cursor.at[1] == '\n' ? 2 : 1;
  }
  return true;
}

/* Columns follow one another; under a symmetry each starts at or just below the diagonal. */
static int64_t FirstStoredRow(const FileHeader *header, int64_t column)
{
  return header->mirror ? column + (header->mirror == MIRROR_SKEW) : 0;
}

void MarketPlaceArray(const FileHeader *header, bool split, int64_t before, MarketPiece *piece)
{
  int64_t column = 0, columnStart = 0;
  for (MatrixEntry *entry = piece->entries; entry < piece->entries + piece->count; entry++) {
    const int64_t number = before + entry->row;
    while (number >= columnStart + header->rows - FirstStoredRow(header, column))
      columnStart += header->rows - FirstStoredRow(header, column++);
    entry->row = (PetscInt)(FirstStoredRow(header, column) + number - columnStart);
    entry->column += (PetscInt)(split ? 2 * column : column);
  }
}
