#include "block/context.h"
#include "base/threads.h"

/* Below this many rows, starting CUDA takes longer than the whole solve on a CPU. */
enum { ROWS_WORTH_A_GPU = 100000 };

/* Nominal bytes per second. */
static const double coreBandwidth = 2e10, gpuBandwidth = 2e12;

/* The matrix in both precisions, and the columns of the leanest search. */
static PetscErrorCode LeastGpuBytes(Mat A, double *bytes)
{
  enum { COLUMNS = 48 };
  MatInfo info = {0};
  PetscBool counts;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, &counts, MATSEQAIJ, MATMPIAIJ, ""));
  if (counts) PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  *bytes = info.nz_used * (1.5 * sizeof(PetscScalar) + sizeof(int32_t)) +
           (double)rows * COLUMNS * sizeof(PetscScalar);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives all ranks the obstacle of the lowest whose GPU has not started, or is too small. */
static PetscErrorCode FindObstacle(BJDContext *context, Mat A, int status)
{
  char *obstacle = context->gpuObstacle;
  BJDDeviceMemory memory = {0};
  double needed = 0;

  PetscFunctionBegin;
  PetscCall(LeastGpuBytes(A, &needed));
  if (status || context->kernels->deviceMemory(context->backend, &memory))
    PetscCall(PetscStrncpy(obstacle, context->kernels->error(context->backend),
                           sizeof context->gpuObstacle));
  else if ((double)memory.freeBytes < needed)
    PetscCall(PetscSNPrintf(obstacle, sizeof context->gpuObstacle,
                            "it has %.2f GB free, and the problem needs %.2f GB",
                            1e-9 * (double)memory.freeBytes, 1e-9 * needed));
  PetscMPIInt first = *obstacle ? context->rank : context->ranks;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, context->comm));
  if (first < context->ranks)
    PetscCallMPI(MPI_Bcast(obstacle, sizeof context->gpuObstacle, MPI_CHAR, first, context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartBackend(BJDContext *context, Mat A, BJDDevice device)
{
  const PetscBool automatic = device == BJD_DEVICE_AUTO;
  BJDBackendSettings settings = {0};
  PetscBool onPetscGpu;
  const MPI_Comm node = context->node;
  PetscMPIInt rankOnNode;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCallMPI(MPI_Comm_size(node, &context->ranksOnNode));
  PetscCallMPI(MPI_Comm_rank(node, &rankOnNode));
  PetscCall(BJDCountThreads(node, &context->threads));
  PetscCall(BJDAdoptPetscDevice(A, &settings, &onPetscGpu));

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
  if (useGpu && gpus && !onPetscGpu)
    settings.device = context->ranksOnNode > 1 ? rankOnNode % gpus : -1;
  const int status = context->kernels->create(&settings, &context->backend);

  if (automatic && useGpu && !onPetscGpu) PetscCall(FindObstacle(context, A, status));
  if (useGpu && *context->gpuObstacle) {
    context->kernels->destroy(context->backend);
    context->kernels = NULL;
    PetscFunctionReturn(StartBackend(context, A, BJD_DEVICE_CPU));
  }
  double sums[3] = {status != 0, useGpu ? gpuBandwidth : coreBandwidth * context->threads,
                    context->threads};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_DOUBLE, MPI_SUM, context->comm));
  PetscCheck(sums[0] == 0, context->comm, PETSC_ERR_LIB,
             "The device did not start: %s. -bjd_device cpu needs none",
             status ? context->kernels->error(context->backend) : "it failed on another rank");
  context->bandwidth = sums[1];
  context->totalThreads = (int)sums[2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDContextCreate(Mat A, BJDDevice device, BJDContext **created)
{
  BJDContext *context;

  PetscFunctionBegin;
  PetscCall(PetscNew(&context));
  *created = context;
  PetscCallMPI(MPI_Comm_dup(PetscObjectComm((PetscObject)A), &context->comm));
  PetscCallMPI(MPI_Comm_rank(context->comm, &context->rank));
  PetscCallMPI(MPI_Comm_size(context->comm, &context->ranks));
  PetscCallMPI(
      MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &context->node));
  PetscCall(BJDRequireBlasMemory(context->comm));
  PetscCall(StartBackend(context, A, device));
  PetscCall(BJDAccountReset(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDContextDestroy(BJDContext **destroyed)
{
  BJDContext *context = *destroyed;

  PetscFunctionBegin;
  if (!context) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaRewind(&context->arena, NULL));
  while (!LIST_EMPTY(&context->panelLists))
    PetscCall(BJDPanelListDestroy(LIST_FIRST(&context->panelLists)));
  if (context->kernels) context->kernels->destroy(context->backend);
  PetscCallMPI(MPI_Comm_free(&context->node));
  PetscCallMPI(MPI_Comm_free(&context->comm));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDReduce(BJDContext *context, double *values, PetscInt count, MPI_Op operation)
{
  PetscFunctionBegin;
  context->account.reductions++;
  if (context->ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_COMMUNICATION));
  PetscCheck(count >= 0 && count < INT_MAX, context->comm, PETSC_ERR_SUP,
             "The projected problem is too large for MPI's counts: ask for fewer pairs at once");
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, operation, context->comm));
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDAny(BJDContext *context, PetscBool *flag)
{
  double value = *flag;

  PetscFunctionBegin;
  PetscCall(BJDReduce(context, &value, 1, MPI_MAX));
  *flag = (PetscBool)(value > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDAccountReset(BJDContext *context)
{
  return BJDAccountOpen(&context->account);
}

PetscErrorCode BJDAccountSettle(BJDContext *context)
{
  PetscFunctionBegin;
  if (context->kernels->onDevice)
    PetscCall(BJDCheckKernel(context, context->kernels->synchronize(context->backend)));
  BJDAccountBook(&context->account);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a real change of phase waits for the device, so a run of products stays asynchronous. */
static PetscErrorCode Switch(BJDContext *context, BJDPhase from, BJDPhase to)
{
  PetscFunctionBegin;
  if (from == to) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDAccountSettle(context));
  PetscCall(BJDLogPhaseChange(from, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPhaseBegin(BJDContext *context, BJDPhase phase)
{
  BJDAccount *account = &context->account;
  const BJDPhase present = account->stack[account->depth];

  PetscFunctionBegin;
  PetscCheck(account->depth + 1 < BJD_PHASE_DEPTH, context->comm, PETSC_ERR_PLIB,
             "Operators are nested too deeply");
  if (present == BJD_PHASE_SETUP || present == BJD_PHASE_PRECONDITIONER) phase = present;
  PetscCall(Switch(context, present, phase));
  account->stack[++account->depth] = phase;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPhaseEnd(BJDContext *context)
{
  BJDAccount *account = &context->account;

  PetscFunctionBegin;
  PetscCall(Switch(context, account->stack[account->depth], account->stack[account->depth - 1]));
  account->depth--;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int BJDQuietBlasThreads(const BJDContext *context)
{
  return BJDSetBlasThreads(BJDBlasUsesOpenMP() ? context->threads : 1);
}
