# The plug-in for SLEPc programs. PETSc closes it at the end, while OpenMP's threads still wait in
# code that it brought along, hence nodelete.
slepc_files = src/slepc/options.c src/slepc/plugin.c src/slepc/pluginimpl.h src/slepc/request.c \
  src/slepc/transformation.c
slepc_ldflags = $(shared_ldflags) -Wl,-z,nodelete

if HAVE_SLEPC_REAL
lib_LTLIBRARIES += libbjd_slepc.la
endif
libbjd_slepc_la_SOURCES = $(slepc_files)
libbjd_slepc_la_CPPFLAGS = $(real_cppflags) $(SLEPC_REAL_CFLAGS)
libbjd_slepc_la_LIBADD = libbjd.la $(SLEPC_REAL_LIBS) $(PETSC_REAL_LIBS) $(MPI_LIBS)
libbjd_slepc_la_LDFLAGS = $(slepc_ldflags)

if HAVE_SLEPC_COMPLEX
lib_LTLIBRARIES += libbjd_slepc_complex.la
endif
libbjd_slepc_complex_la_SOURCES = $(slepc_files)
libbjd_slepc_complex_la_CPPFLAGS = $(complex_cppflags) $(SLEPC_COMPLEX_CFLAGS)
libbjd_slepc_complex_la_LIBADD = libbjd_complex.la $(SLEPC_COMPLEX_LIBS) $(PETSC_COMPLEX_LIBS) \
  $(MPI_LIBS)
libbjd_slepc_complex_la_LDFLAGS = $(slepc_ldflags)

# Its test runs a SLEPc program that knows nothing of bjd.
if HAVE_SLEPC_REAL
check_PROGRAMS += slepc-program
TESTS += tests/programs/test_slepc.py
endif
slepc_program_SOURCES = tests/programs/slepc_program.c
slepc_program_CPPFLAGS = $(real_cppflags) $(SLEPC_REAL_CFLAGS)
slepc_program_LDADD = $(SLEPC_REAL_LIBS) $(PETSC_REAL_LIBS) $(MPI_LIBS)

if HAVE_SLEPC_COMPLEX
check_PROGRAMS += slepc-program-complex
endif
slepc_program_complex_SOURCES = $(slepc_program_SOURCES)
slepc_program_complex_CPPFLAGS = $(complex_cppflags) $(SLEPC_COMPLEX_CFLAGS)
slepc_program_complex_LDADD = $(SLEPC_COMPLEX_LIBS) $(PETSC_COMPLEX_LIBS) $(MPI_LIBS)
EXTRA_DIST += tests/programs/test_slepc.py
