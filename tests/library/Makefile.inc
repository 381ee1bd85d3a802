# Add each test as tests/library/NAME.c, and sources and headers that all share to the support list.
# It becomes NAME-real.mpi and NAME-complex.mpi, which run on 1, 2 and 3 ranks (77 means skip).
library_tests =
library_test_support =
library_tests += tests/library/test_load.c tests/library/test_numbers.c
library_tests += tests/library/test_mcinverse.c
library_tests += tests/library/test_generated.c

generator_files = tests/library/generator/generator.h tests/library/generator/families.c \
  tests/library/generator/judge.c tests/library/generator/problem.c \
  tests/library/generator/random.c tests/library/generator/reference.c \
  tests/library/generator/transforms.c
tests/library/test_generated-real.mpi tests/library/test_generated-complex.mpi: $(generator_files)

library_test_programs =
if HAVE_REAL
library_test_programs += $(library_tests:.c=-real.mpi)
endif
if HAVE_COMPLEX
library_test_programs += $(library_tests:.c=-complex.mpi)
endif
TESTS += $(library_test_programs)
CLEANFILES += $(library_test_programs)
EXTRA_DIST += $(library_tests) $(library_test_support) $(generator_files)

link_library_test = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(LINK) -I. $(CPPFLAGS) $(filter %.c %.la,$^)
tests/library/%-real.mpi: tests/library/%.c $(library_test_support) libinternal_real.la
	$(link_library_test) $(real_cppflags)
tests/library/%-complex.mpi: tests/library/%.c $(library_test_support) libinternal_complex.la
	$(link_library_test) $(complex_cppflags)
