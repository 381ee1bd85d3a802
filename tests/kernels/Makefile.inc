# Add each test as tests/kernels/NAME, built from NAME.c unless it has a _SOURCES line, and give it
# "tests_kernels_NAME_LDADD = libkernels.la". It exits with 0 (pass), 77 (skip) or else (fail).
kernel_tests =

check_PROGRAMS += $(kernel_tests)
TESTS += $(kernel_tests)
