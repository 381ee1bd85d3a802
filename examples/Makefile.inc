# The examples see only the public library. Each checks its own answer.
example_names = read_file vibration spin_chain fiedler sweep
if HAVE_CUDA_PETSC
example_names += cuda
endif
example_programs = $(example_names:%=examples/%)

$(example_programs): %: %.c include/bjd.h $(filter %.la,$(main_public))
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(LINK) -no-install -I. $(CPPFLAGS) $(main_cppflags) $< \
	  $(main_public) -lm

check_SCRIPTS = $(example_programs)
CLEANFILES += $(example_programs)
TESTS += tests/programs/test_examples.py
EXTRA_DIST += examples/job.slurm tests/programs/test_examples.py

exampledir = $(docdir)/examples
dist_example_DATA = examples/drum.mtx examples/read_file.c examples/vibration.c \
  examples/spin_chain.c examples/fiedler.c examples/sweep.c examples/cuda.c
