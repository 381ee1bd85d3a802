AC_PREREQ([2.69])
AC_INIT([bjd], [0.1.0])
AC_CONFIG_SRCDIR([include/bjd.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
# The makefiles use GNU make's pattern rules and functions.
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# The shared libraries' current:revision:age, as libtool counts them.
AC_SUBST([LIBRARY_VERSION], [0:0:0])

: "${CFLAGS=-g -O3}"
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_PROG_CC
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing (Debian: pkg-config)])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [BJD_MISSING([pkg-config], [pkg-config])])
PKG_INSTALLDIR

BJD_COMPILER
BJD_OPENMP
BJD_MPI
BJD_LAPACKE
BJD_METIS
BJD_CAMD
BJD_LIBARCHIVE
BJD_ZLIB
BJD_JANSSON
BJD_RANDOM123
BJD_CUDA
BJD_PETSC
BJD_MUMPS
BJD_SLEPC

AC_ARG_VAR([PYTHON], [Python 3 with matplotlib, for bjd-plot; the tests also need SciPy and pytest])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<SUMMARY

bjd $PACKAGE_VERSION

  Prefix          $prefix
  Compiler        $CC $CFLAGS $CHECK_CFLAGS
  MPI             $bjd_mpi
  Real PETSc      $bjd_petsc_REAL
  Complex PETSc   $bjd_petsc_COMPLEX
  Real SLEPc      $bjd_slepc_REAL
  Complex SLEPc   $bjd_slepc_COMPLEX
  MUMPS           $bjd_mumps
  CPU kernels     $bjd_instruction_sets
  CUDA            $bjd_cuda

SUMMARY
