# BJD_OPENMP: sets OPENMP_CFLAGS.
AC_DEFUN([BJD_OPENMP], [
  AC_OPENMP
  BJD_REQUIRE([OpenMP], [gcc (or libomp-dev for clang)], [$OPENMP_CFLAGS], [],
    [#include <omp.h>], [return omp_get_max_threads();])
])
