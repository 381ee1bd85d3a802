# Add each example to check_PROGRAMS as examples/NAME, with "examples_NAME_CPPFLAGS =
# $(main_cppflags)" and "examples_NAME_LDADD = $(main_public)"; data files go to EXTRA_DIST.
EXTRA_DIST += examples/drum.mtx
