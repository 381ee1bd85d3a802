# BJD_ZLIB: sets ZLIB_CFLAGS and ZLIB_LIBS.
AC_DEFUN([BJD_ZLIB], [
  BJD_REQUIRE_MODULE([ZLIB], [zlib], [zlib], [zlib1g-dev],
    [#include <zlib.h>], [return !zlibVersion();])
])
