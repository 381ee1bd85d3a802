bin_PROGRAMS += bjd-bench
bjd_bench_SOURCES = $(app_files) src/app/bench.h src/app/bench_case.c src/app/bench_library.c \
  src/app/bench_machine.c src/app/bench_main.c src/app/bench_report.c src/app/bench_timing.c
bjd_bench_CPPFLAGS = $(main_cppflags)
bjd_bench_LDADD = $(main_internal) $(JANSSON_LIBS)

if HAVE_COMPLEX
bin_PROGRAMS += bjd-bench-complex
bjd_bench_complex_SOURCES = $(bjd_bench_SOURCES)
bjd_bench_complex_CPPFLAGS = $(complex_cppflags)
bjd_bench_complex_LDADD = $(complex_internal) $(JANSSON_LIBS)
endif

dist_man_MANS += docs/bjd-bench.1
