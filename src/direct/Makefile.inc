# These are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/direct/assemble.c \
  src/direct/cost.h \
  src/direct/degree.c \
  src/direct/dissection.c \
  src/direct/elimination.c \
  src/direct/elimination.h \
  src/direct/factors.c \
  src/direct/factors.h \
  src/direct/front.h \
  src/direct/graph.c \
  src/direct/graph.h \
  src/direct/levels.c \
  src/direct/methods.h \
  src/direct/multifrontal.c \
  src/direct/multifrontal.h \
  src/direct/offload.c \
  src/direct/order.c \
  src/direct/order.h \
  src/direct/pivots.c \
  src/direct/pool.c \
  src/direct/pool.h \
  src/direct/scaling.c \
  src/direct/scaling.h \
  src/direct/scratch.h \
  src/direct/separator.c \
  src/direct/separator.h \
  src/direct/solver.c \
  src/direct/solver.h \
  src/direct/sparse.c \
  src/direct/sparse.h \
  src/direct/team.c \
  src/direct/team.h \
  src/direct/tree.c \
  src/direct/tree.h \
  src/direct/update.c
