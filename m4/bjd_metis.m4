# BJD_METIS: sets METIS_CFLAGS and METIS_LIBS. METIS has no pkg-config file.
AC_DEFUN([BJD_METIS], [
  AC_ARG_VAR([METIS_CFLAGS], [C compiler flags for METIS])
  AC_ARG_VAR([METIS_LIBS], [linker flags for METIS @<:@-lmetis@:>@])
  : "${METIS_LIBS=-lmetis}"
  BJD_REQUIRE([METIS], [libmetis-dev], [$METIS_CFLAGS], [$METIS_LIBS], [#include <metis.h>],
    [idx_t options[METIS_NOPTIONS]; return METIS_SetDefaultOptions(options);])
])
