#include "matrix/number.h"
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  EXACT_DIGITS = 19,     /* fit a 64-bit integer */
  DOUBLE_POWERS = 22,    /* 10^22 is exact in 53 bits */
  EXTENDED_POWERS = 27,  /* 10^27 is exact in 64 bits */
  DECISIVE_DIGITS = 770, /* a midpoint of two doubles has at most 768 */
  EXPONENT_CAP = 100000000
};

static const double doublePowers[DOUBLE_POWERS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent by one operation on exact operands, where that rounds correctly. */
static bool ScaleQuickly(uint64_t digits, long exponent, double *value)
{
  const long power = labs(exponent);
  if (FLT_EVAL_METHOD == 0 && digits <= UINT64_C(1) << DBL_MANT_DIG && power <= DOUBLE_POWERS) {
    *value =
        exponent < 0 ? (double)digits / doublePowers[power] : (double)digits * doublePowers[power];
    return true;
  }
  if ((LDBL_MANT_DIG != 64 && LDBL_MANT_DIG != 113) || power > EXTENDED_POWERS) return false;
  const long double scale = (long double)doublePowers[power / 2] * doublePowers[power - power / 2];
  const long double wide = exponent < 0 ? (long double)digits / scale : (long double)digits * scale;
  *value = (double)wide;
  /* Rounding twice can only err where the first result lies midway between two doubles. The
     second result, mirrored about the first, is then a double too. */
  const long double mirrored = wide + (wide - *value);
  return mirrored == wide || (long double)(double)mirrored != mirrored;
}

/* strtod() sees an integer and an exponent, so the locale's decimal point plays no part. */
static double ScaleSlowly(const char *begin, const char *end, long exponent)
{
  char text[DECISIVE_DIGITS + 32] = "0";
  size_t length = 1;
  bool droppedNonzero = false;
  for (const char *p = begin; p < end; p++) {
    if (*p == '.' || (*p == '0' && length == 1)) continue;
    if (length <= DECISIVE_DIGITS) {
      text[length++] = *p;
    } else {
      exponent++;
      droppedNonzero |= *p != '0';
    }
  }
  (void)snprintf(text + length, sizeof text - length, "%de%ld", droppedNonzero, exponent - 1);
  return strtod(text, NULL);
}

static const char *ScanExponent(const char *text, bool afterPoint, long *exponent)
{
  const char *p = text;
  const bool lettered = *p == 'e' || *p == 'E' || *p == 'd' || *p == 'D';
  *exponent = 0;
  if (lettered) p++;
  else if (!afterPoint || (*p != '+' && *p != '-')) return text;
  const bool negative = *p == '-';
  if (*p == '+' || *p == '-') p++;
  const char *first = p;
  long magnitude = 0;
  for (; IsDecimalDigit(*p); p++)
    if (magnitude < EXPONENT_CAP) magnitude = 10 * magnitude + (*p - '0');
  /* Fortran drops the letter to make room for a third digit. */
  if (lettered ? p == first : p - first != 3) return text;
  *exponent = negative ? -magnitude : magnitude;
  return p;
}

const char *ScanDecimal(const char *text, double *value)
{
  const bool negative = *text == '-';
  const char *const begin = text + (negative || *text == '+');
  const char *p = begin, *point = NULL;
  uint64_t digits = 0; /* wraps beyond EXACT_DIGITS, and is then not used */

  for (; IsDecimalDigit(*p); p++) digits = 10 * digits + (uint64_t)(*p - '0');
  if (*p == '.')
    for (point = p++; IsDecimalDigit(*p); p++) digits = 10 * digits + (uint64_t)(*p - '0');
  const char *const end = p;
  long count = end - begin - (point != NULL), exponent;
  if (!count) return NULL;
  p = ScanExponent(end, point != NULL, &exponent);
  if (point) exponent -= end - point - 1;

  for (const char *q = begin; count > EXACT_DIGITS && (*q == '0' || *q == '.'); q++)
    count -= *q == '0';
  if (count > EXACT_DIGITS || !ScaleQuickly(digits, exponent, value))
    *value = ScaleSlowly(begin, end, exponent);
  *value *= negative ? -1.0 : 1.0;
  return p;
}
