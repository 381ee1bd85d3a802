# cuda_files are the .cu files and their headers, each as src/kernels/cuda/NAME.
# no_cuda_files are the C files that take their place in a build without CUDA.
cuda_files = src/kernels/cuda/backend.cu src/kernels/cuda/backend.cuh \
  src/kernels/cuda/columnwise.cu src/kernels/cuda/combine.cu src/kernels/cuda/device.cuh \
  src/kernels/cuda/fill.cu src/kernels/cuda/gram.cu src/kernels/cuda/guard.cuh \
  src/kernels/cuda/matrix.cu src/kernels/cuda/formats.cuh src/kernels/cuda/operations.cuh \
  src/kernels/cuda/product.cu src/kernels/cuda/roofline.cu src/kernels/cuda/sell.cu \
  src/kernels/cuda/staging.cuh src/kernels/cuda/survey.cu src/kernels/cuda/table.cu
cuda_files += src/kernels/cuda/reduction.cu src/kernels/cuda/reduction.cuh \
  src/kernels/cuda/resources.cu src/kernels/cuda/triangle.cu src/kernels/cuda/walk.cu
cuda_files += src/kernels/cuda/fronts.cu src/kernels/cuda/pivots.cu
no_cuda_files = src/kernels/no_cuda.c

if HAVE_CUDA
noinst_LTLIBRARIES += libcudakernels.la
libkernels_la_LIBADD += libcudakernels.la
libcudakernels_la_SOURCES = $(cuda_files)
libcudakernels_la_LIBADD = $(CUDA_LIBS)
else
kernel_files += $(no_cuda_files)
endif

vendor_files = src/kernels/cuda/libraries.cu src/kernels/vendor.h
vendor_libs =
if HAVE_CUBLAS
noinst_LTLIBRARIES += libcudavendor.la
libcudavendor_la_SOURCES = $(vendor_files)
libcudavendor_la_LIBADD = -lcusparse -lcublas $(CUDA_LIBS)
vendor_libs += libcudavendor.la
endif

.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(srcdir)/scripts/nvcc-for-libtool \
	  $(NVCC) -I. $(AM_CPPFLAGS) $(CPPFLAGS) $(NVCC_CFLAGS) $(NVCCFLAGS) -c -o $@ $<

# Automake tracks no headers for nvcc.
cuda_objects = $(patsubst %.cu,%.lo,$(filter %.cu,$(cuda_files) $(vendor_files)))
$(cuda_objects): config.h $(filter %.h %.cuh,$(cuda_files) $(vendor_files) $(kernel_files))
