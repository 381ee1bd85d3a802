# Add the benchmarks' programs to noinst_PROGRAMS and their scripts to EXTRA_DIST.
EXTRA_DIST += bench/compare bench/interval bench/monte-carlo bench/race bench/scaling \
  bench/answers.py bench/catalogue.py bench/contest.py bench/cost_model.py bench/matrix_files.py \
  bench/problems.py bench/processes.py bench/python_solver.py bench/questions.py bench/results.py \
  bench/solvers.py bench/tables.py
EXTRA_DIST += bench/peers/__init__.py bench/peers/arpack.py bench/peers/iterative.py \
  bench/peers/mkl.py bench/peers/requirements.txt
EXTRA_DIST += bench/workloads/__init__.py bench/workloads/assembly.py bench/workloads/bricks.py \
  bench/workloads/fields.py bench/workloads/graphs.py bench/workloads/lattices.py \
  bench/workloads/learning.py bench/workloads/many_body.py bench/workloads/models.py \
  bench/workloads/tetrahedra.py bench/workloads/thin_structures.py

if HAVE_SLEPC_REAL
noinst_PROGRAMS += bjd-slepc-peer
bjd_slepc_peer_SOURCES = bench/peers/slepc.c
bjd_slepc_peer_CPPFLAGS = $(real_cppflags) $(SLEPC_REAL_CFLAGS)
bjd_slepc_peer_LDADD = $(SLEPC_REAL_LIBS) $(PETSC_REAL_LIBS) $(MPI_LIBS)
endif
if HAVE_SLEPC_COMPLEX
noinst_PROGRAMS += bjd-slepc-peer-complex
bjd_slepc_peer_complex_SOURCES = bench/peers/slepc.c
bjd_slepc_peer_complex_CPPFLAGS = $(complex_cppflags) $(SLEPC_COMPLEX_CFLAGS)
bjd_slepc_peer_complex_LDADD = $(SLEPC_COMPLEX_LIBS) $(PETSC_COMPLEX_LIBS) $(MPI_LIBS)
endif
TESTS += tests/programs/test_compare.py
EXTRA_DIST += tests/programs/test_compare.py
dist_doc_DATA += docs/comparing.md
