# BJD_SLEPC: finds the SLEPc of each PETSc. For SCALAR = REAL and COMPLEX it sets
# SLEPC_SCALAR_CFLAGS, SLEPC_SCALAR_LIBS and the conditional HAVE_SLEPC_SCALAR.
AC_DEFUN([BJD_SLEPC], [
  AC_ARG_VAR([SLEPC_DIR], [SLEPc's prefix or source folder @<:@beside PETSc@:>@])
  AC_ARG_WITH([slepc],
    [AS_HELP_STRING([--without-slepc], [build neither the SLEPc plug-in nor the SLEPc benchmark])],
    [], [with_slepc=check])
  BJD_SLEPC_SCALAR([REAL], [real])
  BJD_SLEPC_SCALAR([COMPLEX], [complex])
  AS_IF([test "$with_slepc$bjd_slepc_REAL$bjd_slepc_COMPLEX" = yesnono],
    [BJD_MISSING([SLEPc], [libslepc-real-dev libslepc-complex-dev])])
])

# BJD_SLEPC_SCALAR(SCALAR, scalar)
AC_DEFUN([BJD_SLEPC_SCALAR], [
  AC_MSG_CHECKING([for a $2 SLEPc])
  bjd_slepc_$1=no
  # Both scalar types link alike, so only look where the SLEPc of this very PETSc can be.
  AS_CASE([$with_slepc:$bjd_petsc_folder_$1],
    [no:* | *:], [bjd_slepc_folders=],
    [*:/usr/lib/petscdir/*], [bjd_slepc_folders=`echo "$bjd_petsc_folder_$1" | sed s/petsc/slepc/g`],
    [*:$PETSC_COMPLEX_DIR/lib/pkgconfig], [bjd_slepc_folders=$bjd_petsc_folder_$1],
    [bjd_slepc_folders="${SLEPC_DIR:+$SLEPC_DIR/$PETSC_ARCH/lib/pkgconfig} $bjd_petsc_folder_$1"])
  for bjd_folder in $bjd_slepc_folders; do
    test -f "$bjd_folder/slepc.pc" || continue
    bjd_path=$bjd_folder:$bjd_petsc_folder_$1
    bjd_cflags=BJD_PKG_CONFIG([$bjd_path], [--cflags-only-I slepc])
    bjd_libdir=BJD_PKG_CONFIG([$bjd_path], [--variable=libdir slepc])
    bjd_libs=BJD_PKG_CONFIG([$bjd_path], [--libs slepc])
    bjd_libs="-Wl,-rpath,$bjd_libdir $bjd_libs"
    BJD_TRY_LINK([$bjd_cflags $MPI_CFLAGS $CUDA_CFLAGS], [$bjd_libs $PETSC_$1_LIBS $MPI_LIBS],
      [#include <slepc/private/epsimpl.h>], [return EPSRegister("", 0);], [
      BJD_SYSTEM_INCLUDES([SLEPC_$1_CFLAGS], [$bjd_cflags])
      SLEPC_$1_LIBS=$bjd_libs
      bjd_version=BJD_PKG_CONFIG([$bjd_path], [--modversion slepc])
      bjd_slepc_$1="$bjd_version in $bjd_libdir"
      break])
  done
  AC_MSG_RESULT([$bjd_slepc_$1])
  AC_SUBST([SLEPC_$1_CFLAGS])
  AC_SUBST([SLEPC_$1_LIBS])
  AM_CONDITIONAL([HAVE_SLEPC_$1], [test "$bjd_slepc_$1" != no])
])
