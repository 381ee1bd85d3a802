/* What this rank runs on: its device, and its share of the node's cores. */
#include "block/context.h"

#include <cblas.h>
#include <omp.h>
#include <sched.h>
#if defined(PETSC_HAVE_CUDA)
#include <petscdevice.h>
#endif

/* Below this many rows, starting CUDA takes longer than the whole solve on a CPU. */
enum { ROWS_WORTH_A_GPU = 100000 };

/* Nominal bytes per second. */
static const double coreBandwidth = 2e10, gpuBandwidth = 2e12;

static PetscBool BlasUsesOpenMP(void)
{
  return (PetscBool)(openblas_get_parallel() == OPENBLAS_OPENMP);
}

/* On OpenMP, OpenBLAS follows OpenMP's count. Given one of its own, version 0.3.34 deadlocks in the
   parallel regions of MUMPS. */
int BJDSetBlasThreads(int threads)
{
  const int former = BlasUsesOpenMP() ? omp_get_max_threads() : openblas_get_num_threads();
  if (former != threads)
    (BlasUsesOpenMP() ? omp_set_num_threads : openblas_set_num_threads)(threads);
  return former;
}

int BJDQuietBlasThreads(const BJDContext *context)
{
  return BJDSetBlasThreads(BlasUsesOpenMP() ? context->threads : 1);
}

/* Unbound ranks each see every core of the node, and must share them. */
static PetscErrorCode CountThreads(BJDContext *context, MPI_Comm node)
{
  cpu_set_t own, all;

  PetscFunctionBegin;
  CPU_ZERO(&own);
  if (sched_getaffinity(0, sizeof own, &own)) CPU_SET(0, &own);
  PetscCallMPI(MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, node));
  context->threads = PetscMax(1, PetscMin(CPU_COUNT(&own), CPU_COUNT(&all) / context->ranksOnNode));
  if (getenv("OMP_NUM_THREADS")) context->threads = omp_get_max_threads();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If A lives on a GPU, work on the same one and in PETSc's stream. */
static PetscErrorCode AdoptPetscDevice(Mat A, BJDBackendSettings *settings, PetscBool *adopted)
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

PetscErrorCode BJDStartBackend(BJDContext *context, Mat A, BJDDevice device)
{
  BJDBackendSettings settings = {0};
  PetscBool onPetscGpu;
  MPI_Comm node;
  PetscMPIInt rankOnNode;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCallMPI(MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, &context->ranksOnNode));
  PetscCallMPI(MPI_Comm_rank(node, &rankOnNode));
  PetscCall(CountThreads(context, node));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscCall(AdoptPetscDevice(A, &settings, &onPetscGpu));

  if (device == BJD_DEVICE_AUTO && onPetscGpu) device = BJD_DEVICE_CUDA;
  if (device == BJD_DEVICE_AUTO && rows < ROWS_WORTH_A_GPU) device = BJD_DEVICE_CPU;
  const int gpus = device == BJD_DEVICE_CPU ? 0 : BJDKernelsCudaDeviceCount();
  int lacking = gpus < (device == BJD_DEVICE_AUTO ? context->ranksOnNode : 1);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &lacking, 1, MPI_INT, MPI_LOR, context->comm));
  if (device == BJD_DEVICE_AUTO) device = lacking ? BJD_DEVICE_CPU : BJD_DEVICE_CUDA;
  PetscCheck(device == BJD_DEVICE_CPU || !lacking, context->comm, PETSC_ERR_SUP_SYS,
             "%s: use -bjd_device cpu",
             BJDKernelsCuda() ? "No CUDA device was found" : "This build has no CUDA");

  const PetscBool useGpu =
      (PetscBool)(device == BJD_DEVICE_CUDA || (device == BJD_DEVICE_HYBRID && rankOnNode < gpus));
  context->device = device;
  context->sharesPetscDevice = (PetscBool)(useGpu && onPetscGpu);
  context->kernels = useGpu ? BJDKernelsCuda() : BJDKernelsCpu(NULL);
  settings.threads = context->threads;
  if (useGpu && gpus && !onPetscGpu) settings.device = rankOnNode % gpus;
  const int status = context->kernels->create(&settings, &context->backend);

  double sums[2] = {status != 0, useGpu ? gpuBandwidth : coreBandwidth * context->threads};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, context->comm));
  PetscCheck(sums[0] == 0, context->comm, PETSC_ERR_LIB, "The device did not start: %s",
             status ? context->kernels->error(context->backend) : "it failed on another rank");
  context->bandwidth = sums[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMeasureSpeed(BJDContext *context, double *speed)
{
  /* Beyond the caches of either kind of rank, and long beside a GPU's launch. */
  const size_t count = (size_t)1 << (context->kernels->onDevice ? 24 : 21);
  const double duration = 0.02;
  double *x, *y, start = 0, seconds = 0, passes = -1;

  PetscFunctionBegin;
  PetscCall(BJDKernel(context, allocate, count * sizeof *x, false, (void **)&x));
  PetscCall(BJDKernel(context, allocate, count * sizeof *y, false, (void **)&y));
  PetscCall(BJDKernel(context, random, (int32_t)(count / BJD_PANEL_WIDTH), &(BJDRandomKey){0},
                      (BJDPanel){x, BJD_PANEL_WIDTH, BJD_PANEL_WIDTH, false}));
  while (passes < 1 || seconds < duration) {
    PetscCall(BJDKernel(context, stream, BJD_STREAM_COPY, count, y, x, NULL, NULL));
    PetscCall(BJDCheckKernel(context, context->kernels->synchronize(context->backend)));
    if (++passes == 0) { /* the first one maps the pages */
      PetscCallMPI(MPI_Barrier(context->comm));
      start = MPI_Wtime();
    }
    seconds = MPI_Wtime() - start;
  }
  *speed = 2 * passes * (double)(count * sizeof *x) / seconds;
  PetscCall(BJDKernel(context, release, false, x));
  PetscCall(BJDKernel(context, release, false, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
