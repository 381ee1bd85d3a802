# BJD_RANDOM123: headers only; CPPFLAGS names their folder if it is an unusual one.
AC_DEFUN([BJD_RANDOM123], [
  BJD_REQUIRE([Random123], [librandom123-dev], [], [], [#include <Random123/philox.h>],
    [philox4x32_ctr_t counter = {{0}}; return (int)counter.v[0];])
])
