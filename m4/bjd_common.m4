# BJD_MISSING(WHAT, DEBIAN-PACKAGES)
AC_DEFUN([BJD_MISSING],
  [AC_MSG_ERROR([$1 is missing or does not work (see config.log). On Debian: apt-get install $2])])

# BJD_SYSTEM_INCLUDES(VARIABLE, FLAGS)
# Keeps the include folders of FLAGS, as system folders, whose headers raise no warnings.
AC_DEFUN([BJD_SYSTEM_INCLUDES], [
  bjd_includes=
  for bjd_flag in $2; do
    case $bjd_flag in
    -I/usr/include | -I/usr/include/$host_cpu-linux-gnu) ;;
    -I*) bjd_includes="$bjd_includes -isystem ${bjd_flag@%:@-I}" ;;
    esac
  done
  $1=$bjd_includes
])

# BJD_TRY_LINK(CPPFLAGS, LIBS, PROLOGUE, BODY, IF-LINKED, IF-NOT)
AC_DEFUN([BJD_TRY_LINK], [
  bjd_saved_cppflags=$CPPFLAGS bjd_saved_libs=$LIBS
  CPPFLAGS="$1 $CPPFLAGS" LIBS="$2 $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[$3]], [[$4]])], [bjd_linked=yes], [bjd_linked=no])
  CPPFLAGS=$bjd_saved_cppflags LIBS=$bjd_saved_libs
  AS_IF([test $bjd_linked = yes], [$5], [$6])
])

# BJD_REQUIRE(WHAT, DEBIAN-PACKAGES, CPPFLAGS, LIBS, PROLOGUE, BODY)
AC_DEFUN([BJD_REQUIRE], [
  AC_MSG_CHECKING([that $1 works])
  BJD_TRY_LINK([$3], [$4], [$5], [$6], [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     BJD_MISSING([$1], [$2])])
])

# BJD_REQUIRE_MODULE(PREFIX, MODULES, WHAT, DEBIAN-PACKAGES, PROLOGUE, BODY)
# Sets PREFIX_CFLAGS and PREFIX_LIBS through pkg-config, unless the user has.
AC_DEFUN([BJD_REQUIRE_MODULE], [
  PKG_CHECK_MODULES([$1], [$2], [], [BJD_MISSING([$3], [$4])])
  BJD_SYSTEM_INCLUDES([$1_CFLAGS], [$$1_CFLAGS])
  BJD_REQUIRE([$3], [$4], [$$1_CFLAGS], [$$1_LIBS], [$5], [$6])
])

# BJD_PKG_CONFIG(FOLDERS, ARGUMENTS): the output of pkg-config, which looks in FOLDERS first.
AC_DEFUN([BJD_PKG_CONFIG],
  [`PKG_CONFIG_PATH="$1:$PKG_CONFIG_PATH" $PKG_CONFIG $2 2>&AS_MESSAGE_LOG_FD`])
