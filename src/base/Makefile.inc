# These are compiled once per scalar type, into libbjd and libbjd_complex.
library_files += \
  src/base/address_space.c \
  src/base/address_space.h \
  src/base/file.c \
  src/base/file.h \
  src/base/host_memory.c \
  src/base/host_memory.h \
  src/base/metis_calls.c \
  src/base/metis_calls.h \
  src/base/mpi_start.c \
  src/base/mpi_start.h \
  src/base/new_rows.c \
  src/base/new_rows.h \
  src/base/option.c \
  src/base/option.h \
  src/base/path.c \
  src/base/path.h \
  src/base/permissions.c \
  src/base/permissions.h \
  src/base/process_state.c \
  src/base/process_state.h \
  src/base/stop.h \
  src/base/system_files.c \
  src/base/system_files.h \
  src/base/threads.c \
  src/base/threads.h \
  src/base/tuning.h \
  src/base/union_find.h \
  src/base/writer.c \
  src/base/writer.h
