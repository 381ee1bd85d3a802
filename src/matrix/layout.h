/* What the columns of a table hold, by its header and its first entries. No MPI. */
#ifndef BJD_MATRIX_LAYOUT_H
#define BJD_MATRIX_LAYOUT_H

#include "matrix/fields.h"
#include "matrix/number.h"
#include "matrix/source.h"

enum { MOST_TITLE_LINES = 64 };

typedef struct {
  char text[256]; /* with a line end */
  int64_t number;
} TitleLine;

/* The lines above the first entry, but for comments and empty ones. */
typedef struct {
  TitleLine lines[MOST_TITLE_LINES];
  int count;
  int64_t firstEntry; /* its line */
  bool namesNotes;    /* the last line did, and has been cut short of them */
} Preamble;

/* The place of the line that names the columns, or -1. */
int FindHeader(const Preamble *above, const Fields *first);

/* The source stands at the first entry, and stays there. What can be read in two ways is a fault.
 */
bool FindLayout(const Source *source, const Preamble *above, const Fields *first, BareText bare,
                TableLayout *layout, Fault *fault);

#endif
