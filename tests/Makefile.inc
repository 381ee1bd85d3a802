# How "make check" runs each kind of test. One test: make check TESTS=tests/library/NAME-real.mpi
TEST_EXTENSIONS += .mpi .py
MPI_LOG_COMPILER = $(srcdir)/tests/on-ranks
PY_LOG_COMPILER = $(PYTHON) -B -m pytest -p no:cacheprovider -q
AM_TESTS_ENVIRONMENT = . $(srcdir)/tests/environment.sh; \
  export BJD_BUILD='$(abs_builddir)' MPIEXEC='$(MPIEXEC)';
EXTRA_DIST += tests/on-ranks tests/installed tests/slepc4py_script.py tests/environment.sh
EXTRA_DIST += tests/left_vectors_page.py
