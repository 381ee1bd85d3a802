#include "block/hardware.h"

#include <cblas.h>
#include <omp.h>
#include <sys/mman.h>
#if defined(BJD_SHARES_PETSC_DEVICE)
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

/* OpenBLAS tries for ever to map its buffers of 128 MB (blas_memory_alloc() in its memory.c), and
   keeps them. If one more fits, its own threads have theirs. */
static PetscBool ReserveBlasMemory(void)
{
  static PetscBool reserved;
  const size_t bytes = (size_t)144 << 20;
  double one = 1, solution = 1;

  if (reserved) return PETSC_TRUE;
  void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED || munmap(trial, bytes)) return PETSC_FALSE;
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, 1, 1, 1, &one, 1,
              &solution, 1);
  return reserved = PETSC_TRUE;
}

PetscErrorCode BJDRequireBlasMemory(MPI_Comm comm)
{
  int reserved = ReserveBlasMemory();

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reserved, 1, MPI_INT, MPI_LAND, comm));
  PetscCheck(reserved, comm, PETSC_ERR_MEM,
             "Out of memory for OpenBLAS, which takes 128 MB of addresses for each thread: raise "
             "ulimit -v, or set OPENBLAS_NUM_THREADS=1");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDAdoptPetscDevice(Mat A, BJDBackendSettings *settings, PetscBool *adopted)
{
  PetscFunctionBegin;
  *adopted = PETSC_FALSE;
#if defined(BJD_SHARES_PETSC_DEVICE)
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
