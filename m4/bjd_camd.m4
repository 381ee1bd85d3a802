# BJD_CAMD: sets CAMD_CFLAGS and CAMD_LIBS, for SuiteSparse's order by minimum degree.
AC_DEFUN([BJD_CAMD], [
  AC_ARG_VAR([CAMD_CFLAGS], [C compiler flags for CAMD @<:@-isystem /usr/include/suitesparse@:>@])
  AC_ARG_VAR([CAMD_LIBS], [linker flags for CAMD @<:@-lcamd@:>@])
  : "${CAMD_CFLAGS=-isystem /usr/include/suitesparse}" "${CAMD_LIBS=-lcamd}"
  BJD_REQUIRE([CAMD], [libsuitesparse-dev], [$CAMD_CFLAGS], [$CAMD_LIBS], [#include <camd.h>],
    [return camd_order(0, 0, 0, 0, 0, 0, 0);])
])
