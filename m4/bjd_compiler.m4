# BJD_COMPILER: warnings, sanitizers, and the instruction sets of the CPU kernels.
AC_DEFUN([BJD_COMPILER], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan])])
  AC_ARG_ENABLE([plan-checks],
    [AS_HELP_STRING([--enable-plan-checks], [assert that all ranks make the same choices])])
  AS_IF([test "$enable_plan_checks" = yes], [bjd_check_plans=1], [bjd_check_plans=0])
  AC_DEFINE_UNQUOTED([BJD_CHECK_PLANS], [$bjd_check_plans], [All ranks compare their plans.])
  CHECK_CFLAGS="-Wall -Wextra"
  AS_IF([test "$enable_werror" = yes], [CHECK_CFLAGS="$CHECK_CFLAGS -Werror"])
  AS_IF([test "$enable_sanitizers" = yes], [
    CHECK_CFLAGS="$CHECK_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=undefined"
    CHECK_CFLAGS="$CHECK_CFLAGS -fno-omit-frame-pointer"])
  AC_SUBST([CHECK_CFLAGS])

  bjd_instruction_sets=portable
  BJD_INSTRUCTION_SET([avx2], [AVX2], [-mavx2 -mfma])
  BJD_INSTRUCTION_SET([avx512], [AVX512], [-march=x86-64-v4])
])

# BJD_INSTRUCTION_SET(name, NAME, FLAGS)
# Sets NAME_CFLAGS, the conditional HAVE_NAME and the macro BJD_HAVE_NAME.
AC_DEFUN([BJD_INSTRUCTION_SET], [
  AC_MSG_CHECKING([whether $CC compiles for $1])
  bjd_linked=no
  AS_IF([test "$host_cpu" = x86_64], [
    BJD_TRY_LINK([$3], [], [], [], [
      bjd_instruction_sets="$bjd_instruction_sets $1"
      AC_DEFINE([BJD_HAVE_$2], [1], [The CPU kernels are also compiled for $1.])])])
  AC_MSG_RESULT([$bjd_linked])
  AC_SUBST([$2_CFLAGS], ["$3"])
  AM_CONDITIONAL([HAVE_$2], [test $bjd_linked = yes])
])
