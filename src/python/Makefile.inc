# pip builds these through setup.py, which sets CYTHON and PYTHON_INCLUDE.
python_files = $(solve_files) src/python/call.c src/python/call.h src/python/operand.h \
  src/python/ctrl_c.c src/python/ctrl_c.h \
  src/python/operators.c src/python/operators.h src/python/process.c src/python/process.h \
  src/python/status.c src/python/status.h src/python/visit.c src/python/visit.h
python_cppflags = -isystem $(PYTHON_INCLUDE) -DPy_LIMITED_API=0x030B0000
python_cflags = -std=c11 -fvisibility=hidden $(OPENMP_CFLAGS)
python_ldflags = -module -avoid-version -rpath $(libdir) -export-symbols-regex '^PyInit_'
python_modules =

if HAVE_REAL
python_modules += src/python/_real.la
endif
src_python__real_la_SOURCES = $(python_files)
nodist_src_python__real_la_SOURCES = src/python/_real.c
src_python__real_la_CPPFLAGS = $(real_cppflags) $(python_cppflags)
src_python__real_la_CFLAGS = $(python_cflags)
src_python__real_la_LDFLAGS = $(python_ldflags)
src_python__real_la_LIBADD = $(real_internal) $(JANSSON_LIBS)

if HAVE_COMPLEX
python_modules += src/python/_complex.la
endif
src_python__complex_la_SOURCES = $(python_files)
nodist_src_python__complex_la_SOURCES = src/python/_complex.c
src_python__complex_la_CPPFLAGS = $(complex_cppflags) $(python_cppflags)
src_python__complex_la_CFLAGS = $(python_cflags)
src_python__complex_la_LDFLAGS = $(python_ldflags)
src_python__complex_la_LIBADD = $(complex_internal) $(JANSSON_LIBS)

EXTRA_LTLIBRARIES = $(python_modules)
python-modules: $(python_modules)
src/python/_real.c src/python/_complex.c: src/python/core.pyx
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CYTHON) --module-name bjd.$(basename $(@F)) $< -o $@

CLEANFILES += $(python_modules) src/python/_real.c src/python/_complex.c
python_tests = tests/python/test_awkward.py  tests/python/test_cupy.py tests/python/test_eigs.py \
  tests/python/test_eigsh.py tests/python/test_guest.py tests/python/test_inexact.py \
  tests/python/test_solve.py tests/python/test_structures.py tests/python/test_svds.py \
  tests/python/test_left_vectors.py tests/python/test_dense.py
TESTS += $(python_tests)
EXTRA_DIST += pyproject.toml setup.py MANIFEST.in src/python/core.pyx src/python/launcher.py \
  src/python/bjd
EXTRA_DIST += $(python_tests) tests/python/conftest.py
dist_doc_DATA += docs/python.md
