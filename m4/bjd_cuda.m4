# BJD_CUDA: sets NVCC, NVCC_CFLAGS, CUDA_CFLAGS, CUDA_LIBS, the conditionals HAVE_CUDA and
# HAVE_CUBLAS, and their macros. Nothing links the driver's libcuda, so programs start without a GPU.
AC_DEFUN([BJD_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--without-cuda], [build no GPU kernels, even if nvcc is found])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [compute capabilities to compile for; the last also as PTX, for newer GPUs; blackwell adds
       100 and 120 where nvcc knows them @<:@80,90,blackwell@:>@])],
    [], [with_cuda_arch=80,90,blackwell])
  AC_ARG_WITH([cublas],
    [AS_HELP_STRING([--without-cublas],
      [need only the driver at run time; bjd-bench then compares with the host's libraries])])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags @<:@-O3 -lineinfo@:>@])
  : "${NVCCFLAGS=-O3 -lineinfo}"

  bjd_cuda=no
  AS_IF([test "$with_cuda" != no], [
    AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR/usr/local/cuda/bin])
    AS_IF([test -n "$NVCC"], [BJD_CUDA_TOOLKIT],
      [test "$with_cuda" != check], [BJD_MISSING([nvcc], [nvidia-cuda-toolkit])])])
  AM_CONDITIONAL([HAVE_CUDA], [test "$bjd_cuda" != no])
  AM_CONDITIONAL([HAVE_CUBLAS], [test "$bjd_cuda" != no && test "$with_cublas" != no])
  AC_SUBST([NVCC_CFLAGS])
  AC_SUBST([CUDA_CFLAGS])
  AC_SUBST([CUDA_LIBS])
])

AC_DEFUN([BJD_CUDA_TOOLKIT], [
  bjd_toolkit=`realpath "$NVCC" | sed 's,/bin/[[^/]]*$,,'`
  BJD_SYSTEM_INCLUDES([CUDA_CFLAGS], [-I$bjd_toolkit/include])
  AS_IF([test "$with_cublas" = no], [CUDA_LIBS="-lcudart_static -lstdc++ -ldl -lrt -lpthread"], [
    CUDA_LIBS="-lcudart -lstdc++"
    AC_DEFINE([BJD_HAVE_CUBLAS], [1], [The benchmark compares with cuBLAS and cuSPARSE.])])
  for bjd_folder in "$bjd_toolkit/lib64" "$bjd_toolkit/lib"; do
    AS_IF([test -e "$bjd_folder/libcudart.so"],
      [CUDA_LIBS="-L$bjd_folder -Wl,-rpath,$bjd_folder $CUDA_LIBS"; break])
  done
  BJD_REQUIRE([CUDA], [nvidia-cuda-toolkit (or configure --without-cuda)],
    [$CUDA_CFLAGS], [$CUDA_LIBS], [#include <cuda_runtime.h>], [return cudaFree(0);])

  AS_IF([test "$with_cublas" != no],
    [BJD_REQUIRE([cuBLAS and cuSPARSE], [nvidia-cuda-toolkit (or configure --without-cublas)],
      [$CUDA_CFLAGS], [$CUDA_LIBS -lcusparse -lcublas], [#include <cublas_v2.h>],
      [return cublasDestroy(0);])])

  NVCC_CFLAGS="-std=c++17 -Xcompiler=-fvisibility=hidden,-Wall,-Wextra"
  AS_IF([test "$enable_werror" = yes], [NVCC_CFLAGS="$NVCC_CFLAGS,-Werror -Werror all-warnings"])
  BJD_CUDA_TARGETS

  AC_MSG_CHECKING([that nvcc compiles for $bjd_capabilities])
  echo '__global__ void kernel() {}' >conftest.cu
  AS_IF([$NVCC $NVCC_CFLAGS $NVCCFLAGS -c conftest.cu >&AS_MESSAGE_LOG_FD 2>&1],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([nvcc fails (see config.log). Change --with-cuda-arch, or give --without-cuda.])])
  rm -f conftest.cu conftest.o
  AC_DEFINE([BJD_HAVE_CUDA], [1], [The CUDA kernels are built.])
  bjd_cuda="$bjd_toolkit, for compute capability $bjd_capabilities"
])

# Adds the targets of --with-cuda-arch to NVCC_CFLAGS, and lists them in bjd_capabilities.
# No kernel has code of its own for Blackwell, so its binaries are assembled from the last PTX. That
# saves two passes of the compiler, and keeps a PTX that serves the GPUs between 100 and 120.
AC_DEFUN([BJD_CUDA_TARGETS], [
  bjd_capabilities= bjd_ptx=90
  for bjd_arch in `echo "$with_cuda_arch" | sed 's/sm_//g; s/blackwell//; s/,/ /g'`; do
    NVCC_CFLAGS="$NVCC_CFLAGS -gencode arch=compute_$bjd_arch,code=sm_$bjd_arch"
    bjd_capabilities=${bjd_capabilities:+$bjd_capabilities,}$bjd_arch bjd_ptx=$bjd_arch
  done
  NVCC_CFLAGS="$NVCC_CFLAGS -gencode arch=compute_$bjd_ptx,code=compute_$bjd_ptx"
  AS_CASE([$with_cuda_arch], [*blackwell*], [
    for bjd_arch in `$NVCC --list-gpu-code 2>&AS_MESSAGE_LOG_FD | sed -n 's/^sm_\(1[[02]]0\)$/\1/p'`; do
      test "$bjd_arch" -gt "$bjd_ptx" 2>&AS_MESSAGE_LOG_FD || continue
      NVCC_CFLAGS="$NVCC_CFLAGS -gencode arch=compute_$bjd_ptx,code=sm_$bjd_arch"
      bjd_capabilities=${bjd_capabilities:+$bjd_capabilities,}$bjd_arch
    done])
])
