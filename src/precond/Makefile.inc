# List this folder's sources and headers, each as src/precond/NAME.
# They are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/precond/factor.c \
  src/precond/factor.h \
  src/precond/fill.c \
  src/precond/mcinverse.c \
  src/precond/montecarlo.h \
  src/precond/preconditioner.c \
  src/precond/preconditioner.h \
  src/precond/projector.c \
  src/precond/transitions.c \
  src/precond/walker.c
