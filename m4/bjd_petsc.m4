# BJD_PETSC: finds a real PETSc, a complex one, or both. For SCALAR = REAL and COMPLEX it sets
# PETSC_SCALAR_CFLAGS, PETSC_SCALAR_LIBS, PETSC_SCALAR_PC_CFLAGS, the conditional HAVE_SCALAR and
# the macro BJD_HAVE_SCALAR.
AC_DEFUN([BJD_PETSC], [
  AC_ARG_VAR([PETSC_DIR], [PETSc's prefix or source folder @<:@ask pkg-config@:>@])
  AC_ARG_VAR([PETSC_ARCH], [the build within PETSC_DIR, for a PETSc that is not installed])
  AC_ARG_VAR([PETSC_COMPLEX_DIR], [the prefix of a complex PETSc to use beside a real one])
  AC_ARG_WITH([complex],
    [AS_HELP_STRING([--without-complex], [skip the build for complex scalars])],
    [], [with_complex=check])

  # The folders that may hold a PETSc.pc. Debian's two builds are only paired with each other,
  # since another PETSc may use another MPI.
  AS_IF([test -n "$PETSC_DIR"], [bjd_petsc_folders=$PETSC_DIR/$PETSC_ARCH/lib/pkgconfig], [
    AS_CASE([`$PKG_CONFIG --variable=prefix PETSc 2>&AS_MESSAGE_LOG_FD`],
      ["" | /usr/lib/petscdir/*],
      [bjd_petsc_folders=`echo /usr/lib/petscdir/petsc-*/lib/pkgconfig`],
      [bjd_petsc_folders=`$PKG_CONFIG --variable=pcfiledir PETSc`])])
  bjd_petsc_folders="${PETSC_COMPLEX_DIR:+$PETSC_COMPLEX_DIR/lib/pkgconfig} $bjd_petsc_folders"

  bjd_petsc_REAL=no bjd_petsc_COMPLEX=no
  BJD_PETSC_SCALAR([REAL], [real], [!defined(PETSC_USE_COMPLEX)])
  AS_IF([test "$with_complex" != no],
    [BJD_PETSC_SCALAR([COMPLEX], [complex], [defined(PETSC_USE_COMPLEX)])])
  AS_IF([test "$bjd_petsc_COMPLEX" = no && test "$with_complex$PETSC_COMPLEX_DIR" != check &&
         test "$with_complex" != no],
      [BJD_MISSING([A complex PETSc], [libpetsc-complex-dev])],
    [test "$bjd_petsc_REAL$bjd_petsc_COMPLEX" = nono],
      [BJD_MISSING([PETSc 3.18 or later, in double precision${PETSC_DIR:+, under $PETSC_DIR,}],
        [libpetsc-real-dev libpetsc-complex-dev])])
  AM_CONDITIONAL([HAVE_REAL], [test "$bjd_petsc_REAL" != no])
  AM_CONDITIONAL([HAVE_COMPLEX], [test "$bjd_petsc_COMPLEX" != no])
  AM_CONDITIONAL([HAVE_CUDA_PETSC], [test "$bjd_main_petsc_cuda" = yes])
])

# BJD_PETSC_SCALAR(SCALAR, scalar, PREPROCESSOR-CONDITION)
AC_DEFUN([BJD_PETSC_SCALAR], [
  AC_MSG_CHECKING([for a $2 PETSc])
  for bjd_folder in $bjd_petsc_folders; do
    test -f "$bjd_folder/PETSc.pc" || continue
    bjd_cflags=BJD_PKG_CONFIG([$bjd_folder], [--cflags-only-I PETSc])
    bjd_libdir=BJD_PKG_CONFIG([$bjd_folder], [--variable=libdir PETSc])
    bjd_libs=BJD_PKG_CONFIG([$bjd_folder], [--libs PETSc])
    bjd_libs="-Wl,-rpath,$bjd_libdir $bjd_libs"
    # A CUDA PETSc needs the driver's libraries, which a build host may lack.
    AS_IF([grep '^cudalib=.' "$bjd_folder/PETSc.pc" >/dev/null],
      [bjd_libs="$bjd_libs -Wl,--allow-shlib-undefined" bjd_has_cuda=yes], [bjd_has_cuda=no])
    BJD_TRY_LINK([$bjd_cflags $MPI_CFLAGS $CUDA_CFLAGS], [$bjd_libs $MPI_LIBS], [#include <petscpc.h>
#if PETSC_VERSION_LT(3, 18, 0) || !defined(PETSC_USE_REAL_DOUBLE) || !($3)
#error not a $2 PETSc 3.18 or later in double precision
#endif], [return PetscInitializeNoArguments();], [
      BJD_SYSTEM_INCLUDES([PETSC_$1_CFLAGS], [$bjd_cflags])
      PETSC_$1_PC_CFLAGS=$bjd_cflags
      PETSC_$1_LIBS=$bjd_libs
      bjd_petsc_folder_$1=$bjd_folder
      : "${bjd_main_petsc_cuda=$bjd_has_cuda}"
      bjd_version=BJD_PKG_CONFIG([$bjd_folder], [--modversion PETSc])
      bjd_petsc_$1="$bjd_version in $bjd_libdir"
      AC_DEFINE([BJD_HAVE_$1], [1], [The library and programs are built for $2 scalars.])
      break])
  done
  AC_MSG_RESULT([$bjd_petsc_$1])
  AC_SUBST([PETSC_$1_CFLAGS])
  AC_SUBST([PETSC_$1_PC_CFLAGS])
  AC_SUBST([PETSC_$1_LIBS])
])
