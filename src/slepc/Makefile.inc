# Under "if HAVE_SLEPC_REAL", add libbjd_slepc.la to lib_LTLIBRARIES, with $(real_cppflags)
# $(SLEPC_REAL_CFLAGS) and libbjd.la $(SLEPC_REAL_LIBS); likewise for COMPLEX.
