# Add each test as tests/library/NAME.c. It becomes NAME-real.mpi and NAME-complex.mpi, which run
# on 1, 2 and 3 ranks (77 means skip).
library_tests =
library_tests += tests/library/test_load.c tests/library/test_numbers.c
library_tests += tests/library/test_mcinverse.c tests/library/test_metis.c tests/library/test_memory.c
library_tests += tests/library/test_blocks.c tests/library/test_endings.c
library_tests += tests/library/test_generated.c tests/library/test_object.c
library_tests += tests/library/test_operators.c tests/library/test_solver.c
library_tests += tests/library/test_search.c tests/library/test_singular.c tests/library/test_stiffness.c
library_tests += tests/library/test_direct.c tests/library/test_factors.c tests/library/test_certificates.c
library_tests += tests/library/test_interior.c tests/library/test_judge.c tests/library/test_steps.c

library_test_support = tests/library/trial.c tests/library/trial.h \
  tests/library/drafts.c tests/library/drafts.h \
  tests/library/imitation.c tests/library/imitation.h \
  tests/library/twin.c tests/library/twin.h \
  tests/library/generator/catalog.c tests/library/generator/disguise.c \
  tests/library/generator/families.c \
  tests/library/generator/general_families.c tests/library/generator/generator.h \
  tests/library/generator/hermitian_families.c tests/library/generator/interval.c \
  tests/library/generator/judge.c tests/library/generator/lattice.c tests/library/generator/left.c \
  tests/library/generator/match.c tests/library/generator/phrasing.c \
  tests/library/generator/posing.c tests/library/generator/problem.c \
  tests/library/generator/random.c tests/library/generator/reference.c \
  tests/library/generator/sparse.c tests/library/generator/sparse.h \
  tests/library/generator/transforms.c tests/library/generator/values.c

check_LTLIBRARIES =
library_test_programs =
if HAVE_REAL
check_LTLIBRARIES += libtrial_real.la
library_test_programs += $(library_tests:.c=-real.mpi)
endif
if HAVE_COMPLEX
check_LTLIBRARIES += libtrial_complex.la
library_test_programs += $(library_tests:.c=-complex.mpi)
endif
libtrial_real_la_SOURCES = $(library_test_support)
libtrial_real_la_CPPFLAGS = $(real_cppflags)
libtrial_complex_la_SOURCES = $(library_test_support)
libtrial_complex_la_CPPFLAGS = $(complex_cppflags)
TESTS += $(library_test_programs)
CLEANFILES += $(library_test_programs)
# Else make deletes them once their logs are written, and none could be run again by hand.
.SECONDARY: $(library_test_programs)
EXTRA_DIST += $(library_tests)

link_library_test = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(LINK) -I. $(CPPFLAGS) $<
tests/library/%-real.mpi: tests/library/%.c libtrial_real.la libinternal_real.la
	$(link_library_test) $(real_cppflags) libtrial_real.la $(real_internal)
tests/library/%-complex.mpi: tests/library/%.c libtrial_complex.la libinternal_complex.la
	$(link_library_test) $(complex_cppflags) libtrial_complex.la $(complex_internal)
