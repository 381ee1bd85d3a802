# BJD_LIBARCHIVE: sets ARCHIVE_CFLAGS and ARCHIVE_LIBS.
AC_DEFUN([BJD_LIBARCHIVE], [
  BJD_REQUIRE_MODULE([ARCHIVE], [libarchive], [libarchive], [libarchive-dev],
    [#include <archive.h>], [return !archive_read_new();])
])
