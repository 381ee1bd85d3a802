# BJD_MUMPS: sets MUMPS_CFLAGS and MUMPS_LIBS, and defines BJD_HAVE_MUMPS if a fit one is found.
# It follows BJD_PETSC: two copies of MUMPS in one process would share their symbols.
AC_DEFUN([BJD_MUMPS], [
  AC_ARG_WITH([mumps],
    [AS_HELP_STRING([--without-mumps], [let rank 0 factor what many ranks would share])],
    [], [with_mumps=check])
  AC_ARG_VAR([MUMPS_CFLAGS], [C compiler flags for the parallel MUMPS, 5.3 or later])
  AC_ARG_VAR([MUMPS_LIBS], [linker flags for MUMPS @<:@PETSc's own, else -ldmumps@:>@])
  bjd_mumps=no
  AS_IF([test "$with_mumps" != no], [
    test -z "$MUMPS_CFLAGS$MUMPS_LIBS" || with_mumps=yes
    BJD_MUMPS_DEFAULTS
    AC_MSG_CHECKING([for MUMPS])
    BJD_TRY_LINK([$MUMPS_CFLAGS], [$MUMPS_LIBS], [#include <dmumps_c.h>],
      [DMUMPS_STRUC_C instance = {0}; dmumps_c(&instance);], [bjd_mumps=yes], [])
    AC_MSG_RESULT([$bjd_mumps])])
  AS_IF([test "$with_mumps$bjd_mumps" = yesno], [BJD_MISSING([MUMPS], [libmumps-dev])])

  bjd_unfit=
  AS_IF([test "$bjd_mumps" = yes], [BJD_MUMPS_FITS([REAL]) BJD_MUMPS_FITS([COMPLEX])])
  AS_IF([test -n "$bjd_unfit" && test "$with_mumps" = yes],
      [AC_MSG_ERROR([$bjd_unfit. Change MUMPS_CFLAGS and MUMPS_LIBS, or give --without-mumps.])],
    [test -n "$bjd_unfit"],
      [AC_MSG_WARN([$bjd_unfit, so it is left out.]); bjd_mumps=no])
  AS_IF([test "$bjd_mumps" = no], [MUMPS_CFLAGS= MUMPS_LIBS=],
    [AC_DEFINE([BJD_HAVE_MUMPS], [1], [Many ranks share a factorization through MUMPS.])])
])

# Takes the folders and the real library that PETSc was built with, where the user has named none.
AC_DEFUN([BJD_MUMPS_DEFAULTS], [
  bjd_variables=${bjd_petsc_folder_REAL:-$bjd_petsc_folder_COMPLEX}/../petsc/conf/petscvariables
  AS_IF([test -z "$MUMPS_CFLAGS"], [
    bjd_flags=`sed -n 's/^MUMPS_INCLUDE *= *//p' "$bjd_variables" 2>&AS_MESSAGE_LOG_FD`
    BJD_SYSTEM_INCLUDES([MUMPS_CFLAGS], [$bjd_flags])])
  AS_IF([test -z "$MUMPS_LIBS"], [
    for bjd_flag in `sed -n 's/^MUMPS_LIB *= *//p' "$bjd_variables" 2>&AS_MESSAGE_LOG_FD`; do
      AS_CASE([$bjd_flag], [-L* | -Wl,* | *dmumps*], [MUMPS_LIBS="$MUMPS_LIBS $bjd_flag"])
    done
    AS_CASE([$MUMPS_LIBS], [*dmumps*], [], [MUMPS_LIBS="$MUMPS_LIBS -ldmumps"])])
])

# BJD_MUMPS_FITS(SCALAR): sets bjd_unfit to the reason why this MUMPS cannot go with that PETSc.
AC_DEFUN([BJD_MUMPS_FITS], [
  AS_IF([test "$bjd_petsc_$1" != no && test -z "$bjd_unfit"], [
    bjd_cflags="$PETSC_$1_CFLAGS $MPI_CFLAGS $MUMPS_CFLAGS $CUDA_CFLAGS"
    cat >conftest.c <<END
#include <dmumps_c.h>
#include <petscpkg_version.h>
bjd_own MUMPS_VERSION
#ifdef PETSC_PKG_MUMPS_VERSION_MAJOR
bjd_petscs PETSC_PKG_MUMPS_VERSION_MAJOR PETSC_PKG_MUMPS_VERSION_MINOR PETSC_PKG_MUMPS_VERSION_SUBMINOR
#endif
END
    $CC -E -P $bjd_cflags $CPPFLAGS conftest.c >conftest.i 2>&AS_MESSAGE_LOG_FD
    bjd_own=`sed -n 's/^bjd_own *"\([[0-9.]]*\).*/\1/p' conftest.i`
    bjd_petscs=`sed -n 's/^bjd_petscs *//p' conftest.i | tr ' ' .`
    rm -f conftest.c conftest.i

    AS_IF([test -n "$bjd_petscs"], [bjd_shared='mumps_common|libmpi(ch)?\.so'],
      [bjd_shared='libmpi(ch)?\.so|mpiseq'])
    BJD_MUMPS_LOADS([bjd_alone], [$PETSC_$1_LIBS], [])
    BJD_MUMPS_LOADS([bjd_together], [$MUMPS_LIBS $PETSC_$1_LIBS], [dmumps_c(0);])

    AS_VERSION_COMPARE([$bjd_own], [5.3], [bjd_unfit="MUMPS $bjd_own is older than 5.3"])
    AS_IF([test -n "$bjd_unfit"], [],
      [test "${bjd_petscs:-$bjd_own}" != "$bjd_own"],
        [bjd_unfit="MUMPS $bjd_own is not the $bjd_petscs that PETSc was built with"],
      [test "$bjd_alone" != "$bjd_together"],
        [bjd_unfit="MUMPS is another library than PETSc's, or uses another MPI: PETSc loads"
         bjd_unfit="$bjd_unfit '$bjd_alone', and both together '$bjd_together'"])])
])

# BJD_MUMPS_LOADS(VARIABLE, LIBS, STATEMENT): the libraries matching $bjd_shared that a program loads.
AC_DEFUN([BJD_MUMPS_LOADS], [
  bjd_saved_cppflags=$CPPFLAGS bjd_saved_libs=$LIBS
  CPPFLAGS="$bjd_cflags $CPPFLAGS" LIBS="$2 $MPI_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <petscsys.h>
#include <dmumps_c.h>]], [[$3 return PetscInitializeNoArguments();]])],
    [$1=`ldd ./conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD | grep -E "$bjd_shared" |
       sed 's/.*=> //; s/ (0x.*//' | xargs -r realpath 2>&AS_MESSAGE_LOG_FD | sort -u | xargs`],
    [$1="nothing, since it does not link"])
  CPPFLAGS=$bjd_saved_cppflags LIBS=$bjd_saved_libs
])
