# Add the benchmarks' programs to noinst_PROGRAMS and their scripts to EXTRA_DIST.
EXTRA_DIST += bench/compare bench/interval bench/answers.py bench/problems.py bench/python_peer.py \
  bench/solvers.py bench/suites.py bench/finite_elements.py

if HAVE_SLEPC_REAL
noinst_PROGRAMS += bjd-slepc-peer
bjd_slepc_peer_SOURCES = bench/slepc_peer.c
bjd_slepc_peer_CPPFLAGS = $(real_cppflags) $(SLEPC_REAL_CFLAGS)
bjd_slepc_peer_LDADD = $(SLEPC_REAL_LIBS) $(PETSC_REAL_LIBS) $(MPI_LIBS)
endif
TESTS += tests/programs/test_compare.py
EXTRA_DIST += tests/programs/test_compare.py
dist_doc_DATA += docs/comparing.md
EXTRA_DIST += bench/scaling bench/cost_model.py
EXTRA_DIST += bench/monte-carlo
