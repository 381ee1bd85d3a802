/* Decimal numbers in text, correctly rounded and independent of the locale. */
#ifndef BJD_MATRIX_NUMBER_H
#define BJD_MATRIX_NUMBER_H

#include <stdbool.h>

#define DIGITS "0123456789"

static inline bool IsDecimalDigit(char c)
{
  return c >= '0' && c <= '9';
}

/* Reads C's and Fortran's spellings: 1, -.5, 2.E3, 1d-3, 0.1-100. Returns the end of the number,
   or NULL if there is none. A number beyond double's range gives infinity. */
const char *ScanDecimal(const char *text, double *value);

#endif
