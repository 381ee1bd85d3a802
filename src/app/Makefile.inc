# NAME is built on the main PETSc, and NAME-complex on the complex one. Both link the library
# statically, so NAME finds NAME-complex beside /proc/self/exe, installed or not.

# What all programs share.
app_files = src/app/command_line.c src/app/command_line.h src/app/failure.c src/app/failure.h \
  src/app/matrix_options.c src/app/matrix_options.h src/app/options.c src/app/options.h \
  src/app/output.c src/app/output.h src/app/program.c src/app/program.h src/app/progress.c \
  src/app/progress.h src/app/report.c src/app/report.h src/app/scalar.c src/app/scalar.h \
  src/app/signals.c src/app/signals.h

bin_PROGRAMS += bjd
bjd_SOURCES = $(app_files) src/app/bjd.c src/app/solve.h
bjd_SOURCES += src/app/solve_report.c src/app/solve_table.c
bjd_CPPFLAGS = $(main_cppflags)
bjd_LDADD = $(main_internal) $(JANSSON_LIBS)

if HAVE_COMPLEX
bin_PROGRAMS += bjd-complex
bjd_complex_SOURCES = $(bjd_SOURCES)
bjd_complex_CPPFLAGS = $(complex_cppflags)
bjd_complex_LDADD = $(complex_internal) $(JANSSON_LIBS)
endif

include src/app/bench.inc
