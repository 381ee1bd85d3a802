# BJD_JANSSON: sets JANSSON_CFLAGS and JANSSON_LIBS.
AC_DEFUN([BJD_JANSSON], [
  BJD_REQUIRE_MODULE([JANSSON], [jansson], [Jansson], [libjansson-dev],
    [#include <jansson.h>], [return !json_object();])
])
