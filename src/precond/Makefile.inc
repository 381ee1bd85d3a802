# These are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/precond/combination.c \
  src/precond/combination.h \
  src/precond/diagonal.c \
  src/precond/factor.c \
  src/precond/factor.h \
  src/precond/fill.c \
  src/precond/fill.h \
  src/precond/inertia.c \
  src/precond/mcinverse.c \
  src/precond/montecarlo.h \
  src/precond/petsc_pc.c \
  src/precond/preconditioner.c \
  src/precond/preconditioner.h \
  src/precond/projector.c \
  src/precond/serial.c \
  src/precond/serial.h \
  src/precond/serial_solve.c \
  src/precond/shifted.c \
  src/precond/shifted.h \
  src/precond/traits.h \
  src/precond/transitions.c \
  src/precond/walker.c
