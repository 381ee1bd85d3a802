# NAME is built on the main PETSc, and NAME-complex on the complex one. Both link the library
# statically, so NAME finds NAME-complex beside /proc/self/exe, installed or not.

# What all programs share.
app_files = \
  src/app/common/collisions.c \
  src/app/common/collisions.h \
  src/app/common/command_line.c \
  src/app/common/command_line.h \
  src/app/common/failure.c \
  src/app/common/failure.h \
  src/app/common/file_list.c \
  src/app/common/file_list.h \
  src/app/common/help.c \
  src/app/common/help.h \
  src/app/common/matrix_options.c \
  src/app/common/matrix_options.h \
  src/app/common/notice.c \
  src/app/common/notice.h \
  src/app/common/options.c \
  src/app/common/options.h \
  src/app/common/options_files.c \
  src/app/common/options_files.h \
  src/app/common/output.c \
  src/app/common/output.h \
  src/app/common/program.c \
  src/app/common/program.h \
  src/app/common/progress.c \
  src/app/common/progress.h \
  src/app/common/report.c \
  src/app/common/report.h \
  src/app/common/scalar.c \
  src/app/common/scalar.h \
  src/app/common/signals.c \
  src/app/common/signals.h \
  src/app/common/status.h \
  src/app/common/viewers.c \
  src/app/common/viewers.h
