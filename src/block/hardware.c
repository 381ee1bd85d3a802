#include "block/hardware.h"

#include <cblas.h>
#include <omp.h>
#if defined(PETSC_HAVE_CUDA)
#include <petscdevice.h>
#endif

PetscBool BJDBlasUsesOpenMP(void)
{
  return (PetscBool)(openblas_get_parallel() == OPENBLAS_OPENMP);
}

/* On OpenMP, OpenBLAS follows OpenMP's count. Given one of its own, version 0.3.34 deadlocks in the
   parallel regions of MUMPS. */
int BJDSetBlasThreads(int threads)
{
  const int former = BJDBlasUsesOpenMP() ? omp_get_max_threads() : openblas_get_num_threads();
  if (former != threads)
    (BJDBlasUsesOpenMP() ? omp_set_num_threads : openblas_set_num_threads)(threads);
  return former;
}

PetscErrorCode BJDAdoptPetscDevice(Mat A, BJDBackendSettings *settings, PetscBool *adopted)
{
  PetscFunctionBegin;
  *adopted = PETSC_FALSE;
#if defined(PETSC_HAVE_CUDA)
  VecType type;
  PetscCall(MatGetVecType(A, &type));
  if (type && strstr(type, "cuda") && BJDKernelsCuda()) {
    PetscDeviceContext context;
    PetscDevice device;
    PetscInt number;
    void *stream;
    PetscCall(PetscDeviceContextGetCurrentContext(&context));
    PetscCall(PetscDeviceContextGetDevice(context, &device));
    PetscCall(PetscDeviceGetDeviceId(device, &number));
    PetscCall(PetscDeviceContextGetStreamHandle(context, &stream));
    settings->device = (int)number;
    settings->stream = *(void **)stream;
    *adopted = PETSC_TRUE;
  }
#else
  (void)A;
  (void)settings;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
