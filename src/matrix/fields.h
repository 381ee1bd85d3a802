/* The fields of one line of a table, for telling titles, names and numbers apart. No MPI. */
#ifndef BJD_MATRIX_FIELDS_H
#define BJD_MATRIX_FIELDS_H

#include "matrix/header.h"

enum { FIELD_BYTES = 48 };

typedef struct {
  char text[FIELD_BYTES]; /* shortened and printable */
  bool quoted;
  bool isNumber; /* perhaps with a decimal comma */
  double number;
} Field;

/* Empty fields and a comment at the end do not count. */
typedef struct {
  Field field[MOST_FIELDS]; /* the first ones */
  int count;
  int numbers, leadingNumbers, trailingNumbers; /* NaN and its like are counted in */
  int numeric;                                  /* fields that at least begin like a number */
  bool onlyNumbers, hasLetter, hasDigit;
  char separator; /* a semicolon, a comma, a tab or a blank */
  bool firstIsEmpty;
} Fields;

/* Both read up to a line end. Words are parted by any separator, as the entries will be. */
void SplitWords(const char *line, Fields *fields);
/* Names are parted by one separator only, and may hold the others. */
void SplitNames(const char *line, char separator, Fields *fields);

/* What a column of this name holds. */
FieldRole RoleOfName(const char *name);

/* Whether a comment, from its mark on, is in truth a cell such as #REF!. */
bool IsSpreadsheetError(const char *comment);
#define SPREADSHEET_ERROR "a cell holds a spreadsheet's error in place of a number"

#endif
