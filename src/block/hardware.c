#include "block/hardware.h"
#include "base/address_space.h"

#include <cblas.h>
#include <omp.h>
#if defined(BJD_SHARES_PETSC_DEVICE)
#include <petscdevice.h>
#endif

PetscBool BJDBlasUsesOpenMP(void)
{
  return (PetscBool)(openblas_get_parallel() == OPENBLAS_OPENMP);
}

/* On OpenMP, OpenBLAS follows OpenMP's count. Given one of its own, version 0.3.34 deadlocks in the
   parallel regions of MUMPS. Under a cap on addresses it gets no more threads than it has had,
   since a new one that finds no room for its buffer hangs. */
int BJDSetBlasThreads(int threads)
{
  static int most;
  const int former = BJDBlasUsesOpenMP() ? omp_get_max_threads() : openblas_get_num_threads();
  most = PetscMax(most, former);
  if (threads > most && BJDAddressesAreCapped()) threads = most;
  if (former != threads)
    (BJDBlasUsesOpenMP() ? omp_set_num_threads : openblas_set_num_threads)(threads);
  return former;
}

/* OpenBLAS tries for ever to map its buffers of 128 MB (blas_memory_alloc() in its memory.c), and
   keeps them. If one more fits, its own threads have theirs. */
static PetscBool ReserveBlasMemory(void)
{
  static PetscBool reserved;
  double one = 1, solution = 1;

  if (reserved) return PETSC_TRUE;
  if (!BJDHasRoomFor(BJD_LEAST_ROOM)) return PETSC_FALSE;
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, 1, 1, 1, &one, 1,
              &solution, 1);
  return reserved = PETSC_TRUE;
}

PetscErrorCode BJDRequireBlasMemory(MPI_Comm comm)
{
  int reserved = ReserveBlasMemory();

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reserved, 1, MPI_INT, MPI_LAND, comm));
  PetscCheck(reserved, comm, PETSC_ERR_MEM, BJD_NO_ROOM_FOR_BLAS);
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
