# BJD_CHOLMOD: sets CHOLMOD_CFLAGS and CHOLMOD_LIBS, and defines BJD_HAVE_CHOLMOD if it is found.
AC_DEFUN([BJD_CHOLMOD], [
  AC_ARG_WITH([cholmod],
    [AS_HELP_STRING([--without-cholmod], [leave out CHOLMOD, which is under the GPL])],
    [], [with_cholmod=check])
  AC_ARG_VAR([CHOLMOD_CFLAGS], [C compiler flags for CHOLMOD])
  AC_ARG_VAR([CHOLMOD_LIBS], [linker flags for CHOLMOD @<:@-lcholmod@:>@])
  bjd_cholmod=no
  AS_IF([test "$with_cholmod" != no], [
    : "${CHOLMOD_CFLAGS=-isystem /usr/include/suitesparse}" "${CHOLMOD_LIBS=-lcholmod}"
    AC_MSG_CHECKING([for CHOLMOD])
    BJD_TRY_LINK([$CHOLMOD_CFLAGS], [$CHOLMOD_LIBS], [#include <cholmod.h>],
      [return cholmod_l_super_numeric(0, 0, 0, 0, 0) + cholmod_l_camd(0, 0, 0, 0, 0, 0);],
      [bjd_cholmod=yes], [])
    AC_MSG_RESULT([$bjd_cholmod])])
  AS_IF([test "$with_cholmod$bjd_cholmod" = yesno], [BJD_MISSING([CHOLMOD], [libsuitesparse-dev])])
  AS_IF([test "$bjd_cholmod" = no], [CHOLMOD_CFLAGS= CHOLMOD_LIBS=],
    [AC_DEFINE([BJD_HAVE_CHOLMOD], [1], [Definite matrices are factored by CHOLMOD.])])
])
