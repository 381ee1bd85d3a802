/* Tells text that was cut off inside its last value from text that only lacks a final line end. No
   MPI. */
#ifndef BJD_MATRIX_ENDING_H
#define BJD_MATRIX_ENDING_H

#include "matrix/fault.h"

enum { ENDING_BYTES = 1 << 14 };

/* The last bytes of the entries of a Matrix Market file. */
typedef struct {
  char text[ENDING_BYTES + 1];
  size_t length;
} Ending;

/* Adds the text that follows, and forgets what no longer fits. */
void EndingAppend(Ending *ending, const char *text, size_t length);

/* Sets a fault at the line if the text stops in a value that falls short of a fixed format which
   all the values before it share. */
bool EndingCheck(const Ending *ending, int64_t line, Fault *fault);

#endif
