# These are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/matrix/assembly.c \
  src/matrix/assembly.h \
  src/matrix/csr.c \
  src/matrix/csr.h \
  src/matrix/ending.c \
  src/matrix/ending.h \
  src/matrix/fault.c \
  src/matrix/fault.h \
  src/matrix/formats.c \
  src/matrix/formats.h \
  src/matrix/header.h \
  src/matrix/input.c \
  src/matrix/input.h \
  src/matrix/load.c \
  src/matrix/market.c \
  src/matrix/market.h \
  src/matrix/matrix.h \
  src/matrix/models.c \
  src/matrix/npy.c \
  src/matrix/npy.h \
  src/matrix/npz.c \
  src/matrix/npz.h \
  src/matrix/number.c \
  src/matrix/number.h \
  src/matrix/operators.c \
  src/matrix/read_binary.c \
  src/matrix/read_market.c \
  src/matrix/read_npz.c \
  src/matrix/source.c \
  src/matrix/source.h \
  src/matrix/symmetrize.c \
  src/matrix/triplets.c \
  src/matrix/write_vectors.c
