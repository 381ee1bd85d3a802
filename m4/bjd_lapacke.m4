# BJD_LAPACKE: sets LAPACKE_CFLAGS, LAPACKE_LIBS, OPENBLAS_CFLAGS and OPENBLAS_LIBS.
AC_DEFUN([BJD_LAPACKE], [
  BJD_REQUIRE_MODULE([OPENBLAS], [openblas], [OpenBLAS], [libopenblas-dev],
    [#include <cblas.h>], [openblas_set_num_threads(1);])
  BJD_REQUIRE_MODULE([LAPACKE], [lapacke], [LAPACKE], [liblapacke-dev],
    [#include <lapacke.h>], [return LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'U', 0, 0, 1, 0);])
])
