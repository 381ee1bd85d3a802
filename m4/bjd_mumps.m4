# BJD_MUMPS: sets MUMPS_CFLAGS and MUMPS_LIBS, and defines BJD_HAVE_MUMPS if it is found.
AC_DEFUN([BJD_MUMPS], [
  AC_ARG_WITH([mumps],
    [AS_HELP_STRING([--without-mumps], [reach MUMPS only through PETSc, if that has it])],
    [], [with_mumps=check])
  AC_ARG_VAR([MUMPS_CFLAGS], [C compiler flags for the parallel MUMPS, 5.3 or later])
  AC_ARG_VAR([MUMPS_LIBS], [linker flags for MUMPS; it must be PETSc's own @<:@-ldmumps@:>@])
  bjd_mumps=no
  AS_IF([test "$with_mumps" != no], [
    : "${MUMPS_LIBS=-ldmumps}"
    AC_MSG_CHECKING([for MUMPS])
    BJD_TRY_LINK([$MUMPS_CFLAGS], [$MUMPS_LIBS], [#include <dmumps_c.h>],
      [DMUMPS_STRUC_C instance = {.nloc_rhs = 0}; dmumps_c(&instance);],
      [bjd_mumps=yes], [])
    AC_MSG_RESULT([$bjd_mumps])])
  AS_IF([test "$with_mumps$bjd_mumps" = yesno], [BJD_MISSING([MUMPS], [libmumps-dev])])
  AS_IF([test "$bjd_mumps" = no], [MUMPS_CFLAGS= MUMPS_LIBS=],
    [AC_DEFINE([BJD_HAVE_MUMPS], [1], [Hermitian matrices are factored by calling MUMPS itself.])])
])
