check_PROGRAMS += tests/kernels/test_kernels
TESTS += tests/kernels/test_kernels
tests_kernels_test_kernels_SOURCES = tests/kernels/closed_forms.c tests/kernels/dense.c \
  tests/kernels/sparse.c tests/kernels/test_kernels.c tests/kernels/trial.c tests/kernels/trial.h \
  tests/kernels/triangle.c
tests_kernels_test_kernels_LDADD = libkernels.la $(CUDA_LIBS)
