/* ScanDecimal() rounds as the C library does, on all of its paths. */
#include "matrix/number.h"
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures;

static uint64_t Random(void)
{
  static unsigned short state[3] = {1, 2, 3};
  const uint64_t high = (uint32_t)jrand48(state);
  return high << 32 | (uint32_t)jrand48(state);
}

static void Expect(const char *text, size_t length, double expected)
{
  double value = 0;
  const char *end = ScanDecimal(text, &value);
  if (length ? end == text + length && value == expected && !signbit(value) == !signbit(expected)
             : !end)
    return;
  printf("%s gave %a instead of %a\n", text, value, expected);
  failures++;
}

static void ExpectAsStrtod(const char *text)
{
  Expect(text, strlen(text), strtod(text, NULL));
}

int main(void)
{
  char text[1200];

  Expect("-0", 2, -0.0);
  Expect("+.5D+1 ", 6, 5);
  Expect("0.25-100", 8, 0.25e-100);
  Expect("1.5-2", 3, 1.5);
  Expect("2e", 1, 2);
  Expect("1,5", 1, 1);
  Expect("0e99999999999999999999", 22, 0);
  Expect("1e-99999999999999999999", 23, 0);
  Expect("1e309", 5, INFINITY);
  Expect("-.e1", 0, 0);
  ExpectAsStrtod("2.4703282292062328e-324");
  ExpectAsStrtod("0.000000000000000000000000012345");

  for (int trial = 0; trial < 100000; trial++) {
    const int span = trial % 4 ? 80 : 1070;
    const double x = ldexp((double)(Random() >> 11), (int)(Random() % (2U * span)) - span - 53);
    if (!isfinite(x)) continue;
    (void)snprintf(text, sizeof text, "%.*g", 1 + (int)(Random() % 22), x);
    ExpectAsStrtod(text);
    /* Near the midpoint of two doubles, rounding twice would go wrong. */
    const long double midpoint = ((long double)x + nextafter(x, 0)) / 2;
    (void)snprintf(text, sizeof text, "%.18Le", midpoint);
    ExpectAsStrtod(text);
    if (trial % 50) continue;
    /* Exactly on it, and just above it by a digit far behind. */
    (void)snprintf(text, sizeof text, "%.1000Le", midpoint);
    ExpectAsStrtod(text);
    strchr(text, 'e')[-1] = '1';
    ExpectAsStrtod(text);
  }
  return failures != 0;
}
