# List this folder's sources and headers, each as src/block/NAME.
# They are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/block/account.c \
  src/block/account.h \
  src/block/arrange.c \
  src/block/arrange.h \
  src/block/block.c \
  src/block/block.h \
  src/block/bridge.c \
  src/block/bridge.h \
  src/block/context.c \
  src/block/context.h \
  src/block/dense.c \
  src/block/dense.h \
  src/block/fingerprint.c \
  src/block/fingerprint.h \
  src/block/graph.c \
  src/block/graph.h \
  src/block/halo.c \
  src/block/halo.h \
  src/block/hardware.c \
  src/block/hardware.h \
  src/block/lapack.c \
  src/block/lapack.h \
  src/block/mailbox.c \
  src/block/mailbox.h \
  src/block/memory.c \
  src/block/memory.h \
  src/block/moves.c \
  src/block/moves.h \
  src/block/operator.c \
  src/block/operator.h \
  src/block/orthonormalize.c \
  src/block/permute.c \
  src/block/permute.h \
  src/block/profile.h \
  src/block/rows.c \
  src/block/rows.h \
  src/block/space.c \
  src/block/space.h \
  src/block/survey.c \
  src/block/symmetry.c \
  src/block/symmetry.h \
  src/block/tall_products.c
