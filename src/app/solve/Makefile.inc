# What the program shares with the Python package.
solve_files = $(app_files) \
  src/app/solve/density.c \
  src/app/solve/directions.c \
  src/app/solve/fetch.c \
  src/app/solve/report.c \
  src/app/solve/singular.c \
  src/app/solve/solve.h \
  src/app/solve/structural.c

bin_PROGRAMS += bjd
bjd_SOURCES = $(solve_files) src/app/solve/main.c src/app/solve/table.c
bjd_CPPFLAGS = $(main_cppflags)
bjd_LDADD = $(main_internal) $(JANSSON_LIBS)

if HAVE_COMPLEX
bin_PROGRAMS += bjd-complex
bjd_complex_SOURCES = $(bjd_SOURCES)
bjd_complex_CPPFLAGS = $(complex_cppflags)
bjd_complex_LDADD = $(complex_internal) $(JANSSON_LIBS)
endif
