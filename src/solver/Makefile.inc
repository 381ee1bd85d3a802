# List this folder's sources and headers, each as src/solver/NAME.
# They are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/solver/access.c \
  src/solver/basis.c \
  src/solver/chebyshev.c \
  src/solver/checkpoint.c \
  src/solver/checkpoint.h \
  src/solver/checkpoint_header.c \
  src/solver/checkpoint_header.h \
  src/solver/correction.c \
  src/solver/distribute.c \
  src/solver/eigenvectors.c \
  src/solver/extract.c \
  src/solver/gmres.c \
  src/solver/inner.h \
  src/solver/lanczos.c \
  src/solver/locking.c \
  src/solver/method.c \
  src/solver/minres.c \
  src/solver/object.c \
  src/solver/object.h \
  src/solver/option_values.c \
  src/solver/option_values.h \
  src/solver/options.c \
  src/solver/penalties.c \
  src/solver/poles.c \
  src/solver/policy.c \
  src/solver/policy.h \
  src/solver/probe.c \
  src/solver/problem.c \
  src/solver/problem.h \
  src/solver/progress.c \
  src/solver/progress.h \
  src/solver/projected.c \
  src/solver/rational.c \
  src/solver/refine.c \
  src/solver/report.c \
  src/solver/residuals.c \
  src/solver/result.c \
  src/solver/result.h \
  src/solver/search.h \
  src/solver/settings.c \
  src/solver/solve.c \
  src/solver/start.c \
  src/solver/verify.c \
  src/solver/warnings.c
