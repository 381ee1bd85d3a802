# kernel_files are compiled once. isa_files are compiled once per instruction set, with BJD_ISA
# defined as portable, avx2 or avx512; BJD_HAVE_AVX2 and BJD_HAVE_AVX512 tell which exist.
kernel_files = src/kernels/cpu/backend.h src/kernels/cpu/columnwise.c src/kernels/cpu/loops.h \
  src/kernels/cpu/machine.c src/kernels/cpu/matrix.h src/kernels/cpu/moves.c \
  src/kernels/cpu/product.c src/kernels/cpu/resources.c src/kernels/cpu/storage.c \
  src/kernels/cpu/survey.c src/kernels/cpu/tables.c src/kernels/cpu/tall.c src/kernels/entries.h \
  src/kernels/arrays.h \
  src/kernels/fronts.h src/kernels/kernels.h src/kernels/reference/reference.c
kernel_files += src/kernels/cpu/diagonals.c
kernel_files += src/kernels/cpu/pivots.c src/kernels/cpu/team.c src/kernels/layouts.h
kernel_files += src/kernels/cpu/supernode.c src/kernels/cpu/supernode.h
kernel_files += src/kernels/cpu/triangle.c src/kernels/cpu/walk.c src/kernels/walk.h
isa_files = src/kernels/cpu/loops/columnwise.h src/kernels/cpu/loops/combine.h \
  src/kernels/cpu/loops/arrays.c src/kernels/cpu/loops/diagonals.h \
  src/kernels/cpu/loops/double.c src/kernels/cpu/loops/float.c src/kernels/cpu/loops/fronts.c \
  src/kernels/cpu/loops/gram.h src/kernels/cpu/loops/machine.h src/kernels/cpu/loops/moves.h src/kernels/cpu/loops/product.h \
  src/kernels/cpu/loops/table.h src/kernels/cpu/loops/triangle.h src/kernels/cpu/loops/vector.h

# -std=c11 alone forbids fused multiply-adds.
isa_cflags = $(AM_CFLAGS) -ffp-contract=fast -fno-math-errno

noinst_LTLIBRARIES += libkernels.la libportable.la
libkernels_la_SOURCES = $(kernel_files)
libkernels_la_LIBADD = libportable.la -lm
libportable_la_SOURCES = $(isa_files)
libportable_la_CFLAGS = $(isa_cflags) -DBJD_ISA=portable

if HAVE_AVX2
noinst_LTLIBRARIES += libavx2.la
libkernels_la_LIBADD += libavx2.la
libavx2_la_SOURCES = $(isa_files)
libavx2_la_CFLAGS = $(isa_cflags) -DBJD_ISA=avx2 $(AVX2_CFLAGS)
endif

if HAVE_AVX512
noinst_LTLIBRARIES += libavx512.la
libkernels_la_LIBADD += libavx512.la
libavx512_la_SOURCES = $(isa_files)
libavx512_la_CFLAGS = $(isa_cflags) -DBJD_ISA=avx512 $(AVX512_CFLAGS)
endif
