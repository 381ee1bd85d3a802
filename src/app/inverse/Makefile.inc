bin_PROGRAMS += bjd-inverse
bjd_inverse_SOURCES = $(app_files) src/app/inverse/dense.c src/app/inverse/inverse.h \
  src/app/inverse/main.c src/app/inverse/result.c src/app/inverse/walks.c
bjd_inverse_CPPFLAGS = $(main_cppflags)
bjd_inverse_LDADD = $(main_internal) $(JANSSON_LIBS)

if HAVE_COMPLEX
bin_PROGRAMS += bjd-inverse-complex
bjd_inverse_complex_SOURCES = $(bjd_inverse_SOURCES)
bjd_inverse_complex_CPPFLAGS = $(complex_cppflags)
bjd_inverse_complex_LDADD = $(complex_internal) $(JANSSON_LIBS)
endif

dist_man_MANS += docs/bjd-inverse.1
dist_doc_DATA += docs/monte-carlo.md
