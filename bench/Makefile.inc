# Add the benchmarks' programs to noinst_PROGRAMS and their scripts to EXTRA_DIST.
