bin_PROGRAMS += bjd-bench
bjd_bench_SOURCES = $(app_files) \
  src/app/bench/bench.h \
  src/app/bench/case.c \
  src/app/bench/library.c \
  src/app/bench/machine.c \
  src/app/bench/main.c \
  src/app/bench/parts.c \
  src/app/bench/report.c \
  src/app/bench/timing.c
bjd_bench_CPPFLAGS = $(main_cppflags)
bjd_bench_LDADD = $(vendor_libs) $(main_internal) $(JANSSON_LIBS)

if HAVE_COMPLEX
bin_PROGRAMS += bjd-bench-complex
bjd_bench_complex_SOURCES = $(bjd_bench_SOURCES)
bjd_bench_complex_CPPFLAGS = $(complex_cppflags)
bjd_bench_complex_LDADD = $(vendor_libs) $(complex_internal) $(JANSSON_LIBS)
endif

dist_man_MANS += docs/bjd-bench.1
