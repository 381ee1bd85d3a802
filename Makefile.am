# Each folder lists its files in its own Makefile.inc; this file holds the flags and the libraries.
ACLOCAL_AMFLAGS = -I m4

## Flags

# Every file sees config.h: PACKAGE_VERSION and BJD_HAVE_{CUDA,AVX2,AVX512,REAL,COMPLEX}.
AM_CPPFLAGS = -include config.h -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src
AM_CFLAGS = -std=c11 -fvisibility=hidden $(OPENMP_CFLAGS) $(CHECK_CFLAGS)

dependency_cppflags = $(MPI_CFLAGS) $(OPENBLAS_CFLAGS) $(LAPACKE_CFLAGS) $(METIS_CFLAGS) \
  $(CAMD_CFLAGS) $(MUMPS_CFLAGS) $(ARCHIVE_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(CUDA_CFLAGS)
dependency_libs = $(MPI_LIBS) $(LAPACKE_LIBS) $(OPENBLAS_LIBS) $(METIS_LIBS) $(ARCHIVE_LIBS) \
  $(CAMD_LIBS) $(MUMPS_LIBS) $(ZLIB_LIBS) $(CUDA_LIBS) -lm

# Code that uses PETSc is compiled with real_cppflags or complex_cppflags, and linked with
# real_internal or complex_internal, in which hidden names are still within reach. These name the
# outside libraries themselves, since libtool passes no run path on from an internal one.
# The main build is the real one, or the complex one where that is the only one.
real_cppflags = $(AM_CPPFLAGS) $(PETSC_REAL_CFLAGS) $(dependency_cppflags)
complex_cppflags = $(AM_CPPFLAGS) $(PETSC_COMPLEX_CFLAGS) $(dependency_cppflags)
real_internal = libinternal_real.la $(dependency_libs) $(PETSC_REAL_LIBS)
complex_internal = libinternal_complex.la $(dependency_libs) $(PETSC_COMPLEX_LIBS)
if HAVE_REAL
main_cppflags = $(real_cppflags)
main_internal = $(real_internal)
main_public = libbjd.la $(PETSC_REAL_LIBS) $(MPI_LIBS)
else
main_cppflags = $(complex_cppflags)
main_internal = $(complex_internal)
main_public = libbjd_complex.la $(PETSC_COMPLEX_LIBS) $(MPI_LIBS)
endif

## Lists that the folders add to

library_files = src/petsc_compat.h
bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
dist_man_MANS =
dist_doc_DATA = LICENSE
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
pkgconfig_DATA =
TESTS =
TEST_EXTENSIONS =
CLEANFILES = $(pkgconfig_DATA)
EXTRA_DIST = .clang-format .clang-tidy mypy.ini ruff.toml bjd.pc.in scripts src/exports.map

## The libraries

include_HEADERS = include/bjd.h
shared_ldflags = -version-info $(LIBRARY_VERSION) -Wl,--version-script=$(srcdir)/src/exports.map

if HAVE_REAL
noinst_LTLIBRARIES += libinternal_real.la
lib_LTLIBRARIES += libbjd.la
pkgconfig_DATA += bjd.pc
endif
libinternal_real_la_SOURCES = $(library_files)
libinternal_real_la_CPPFLAGS = $(real_cppflags)
libinternal_real_la_LIBADD = libkernels.la
libbjd_la_SOURCES =
libbjd_la_LIBADD = $(real_internal)
libbjd_la_LDFLAGS = $(shared_ldflags)

if HAVE_COMPLEX
noinst_LTLIBRARIES += libinternal_complex.la
lib_LTLIBRARIES += libbjd_complex.la
pkgconfig_DATA += bjd-complex.pc
endif
libinternal_complex_la_SOURCES = $(library_files)
libinternal_complex_la_CPPFLAGS = $(complex_cppflags)
libinternal_complex_la_LIBADD = libkernels.la
libbjd_complex_la_SOURCES =
libbjd_complex_la_LIBADD = $(complex_internal)
libbjd_complex_la_LDFLAGS = $(shared_ldflags)

# Libtool links the prefix into a library, and would refuse to install it under a new one.
$(lib_LTLIBRARIES): Makefile

# These spell out PETSc's flags, since "Requires: PETSc" could resolve to the other scalar type.
bjd.pc: pc_cflags = $(PETSC_REAL_PC_CFLAGS)
bjd.pc: pc_libs = -lbjd $(PETSC_REAL_LIBS)
bjd-complex.pc: pc_cflags = $(PETSC_COMPLEX_PC_CFLAGS)
bjd-complex.pc: pc_libs = -lbjd_complex $(PETSC_COMPLEX_LIBS)
bjd.pc bjd-complex.pc: bjd.pc.in Makefile
	$(AM_V_GEN)sed -e 's|[@]prefix@|$(prefix)|; s|[@]includedir@|$(includedir)|' \
	  -e 's|[@]libdir@|$(libdir)|; s|[@]name@|$(@:.pc=)|; s|[@]version@|$(VERSION)|' \
	  -e 's|[@]cflags@|$(pc_cflags) $(MPI_PC_CFLAGS)|; s|[@]libs@|$(pc_libs) $(MPI_LIBS)|' $< >$@

# An installed script names the Python that configure found.
python_script = $(AM_V_GEN)sed '1s|.*|\#!$(python_command)|' $< >$@ && chmod +x $@
python_command = $(if $(filter /%,$(PYTHON)),,/usr/bin/env )$(PYTHON)

# Scripts ask for a variable with "make -s print-NAME".
print-%:
	@echo '$($*)'

include src/kernels/Makefile.inc
include src/kernels/cuda/Makefile.inc
include src/base/Makefile.inc
include src/block/Makefile.inc
include src/direct/Makefile.inc
include src/precond/Makefile.inc
include src/solver/Makefile.inc
include src/matrix/Makefile.inc
include src/app/common/Makefile.inc
include src/app/solve/Makefile.inc
include src/app/bench/Makefile.inc
include src/app/inverse/Makefile.inc
include src/slepc/Makefile.inc
include src/python/Makefile.inc
include src/plot/Makefile.inc
include src/scaling/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/kernels/Makefile.inc
include tests/library/Makefile.inc
include tests/programs/Makefile.inc
include examples/Makefile.inc
include bench/Makefile.inc
include docs/Makefile.inc
