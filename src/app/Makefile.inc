# NAME is built on the main PETSc, and NAME-complex on the complex one (BJD_HAVE_COMPLEX). Both link
# the library statically, so NAME finds NAME-complex beside /proc/self/exe, installed or not.
#
#   bin_PROGRAMS += bjd
#   bjd_SOURCES = src/app/bjd.c
#   bjd_CPPFLAGS = $(main_cppflags)
#   bjd_LDADD = $(main_internal) $(JANSSON_LIBS)
#
#   if HAVE_COMPLEX
#   bin_PROGRAMS += bjd-complex
#   bjd_complex_SOURCES = $(bjd_SOURCES)
#   bjd_complex_CPPFLAGS = $(complex_cppflags)
#   bjd_complex_LDADD = libinternal_complex.la $(JANSSON_LIBS)
#   endif
