# scripts/fuzz builds and runs tests/fuzz/NAME.fuzzer. Only the parsers are instrumented.
fuzz_targets = tests/fuzz/matrix.c tests/fuzz/triplets.c tests/fuzz/vectors.c tests/fuzz/checkpoint.c
fuzz_harness = tests/fuzz/harness.c tests/fuzz/harness.h
fuzz_parsers = $(filter src/matrix/% src/solver/drive/checkpoint%,$(library_files))
FUZZ_CC = clang

tests/fuzz/%.fuzzer: tests/fuzz/%.c $(fuzz_harness) $(fuzz_parsers) \
  $(filter %.la,$(main_internal))
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(LIBTOOL) --quiet --tag=CC --mode=link $(FUZZ_CC) -std=c11 -O1 -g \
	  -Wno-pass-failed -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined -Wl,--wrap=sysconf \
	  -I. $(main_cppflags) $(CPPFLAGS) $(LDFLAGS) $(filter %.c,$^) $(main_internal) -lgomp -o $@

CLEANFILES += $(fuzz_targets:.c=.fuzzer)
EXTRA_DIST += $(fuzz_targets) $(fuzz_harness) tests/fuzz/seeds.py
