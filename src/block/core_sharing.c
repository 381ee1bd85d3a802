#include "block/core_sharing.h"
#include "base/address_space.h"
#include "base/tuning.h"

#include <errno.h>
#include <omp.h>
#include <time.h>

enum { MOST_SHARING_RANKS = 16 };    /* limit: beyond them rank 0's serial steps would prevail */
static const double napShare = 0.02; /* trial: of a wait, that it may end too late */

enum { WAKING_TAG = 1 };

static PetscErrorCode RunOn(const cpu_set_t *cores)
{
  PetscFunctionBegin;
  PetscCheck(!sched_setaffinity(0, sizeof *cores, cores), PETSC_COMM_SELF, PETSC_ERR_SYS,
             "Cannot choose the cores to run on: %s", strerror(errno));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A control group may keep rank 0 from the others' cores. Threads that OpenMP binds would all stay
   on its own, and under a cap on addresses they might not start. */
static PetscErrorCode CountCores(BJDCoreSharing *sharing, int *cores)
{
  cpu_set_t allowed;

  PetscFunctionBegin;
  *cores = 1;
  if (omp_get_proc_bind() != omp_proc_bind_false || BJDAddressesAreCapped() ||
      !CPU_COUNT(&sharing->own) || sched_setaffinity(0, sizeof sharing->all, &sharing->all))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!sched_getaffinity(0, sizeof allowed, &allowed)) *cores = CPU_COUNT(&allowed);
  PetscCall(RunOn(&sharing->own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCoreSharingCreate(const BJDContext *context, BJDCoreSharing *sharing)
{
  int answer[] = {context->threads, 1}; /* rank 0's threads, and the cores that it can have */

  PetscFunctionBegin;
  *sharing = (BJDCoreSharing){0};
  if (context->ranks > 1 && context->ranks <= MOST_SHARING_RANKS &&
      context->ranksOnNode == context->ranks && context->totalThreads == context->ranks) {
    if (sched_getaffinity(0, sizeof sharing->own, &sharing->own)) CPU_ZERO(&sharing->own);
    PetscCallMPI(MPI_Reduce(&sharing->own, &sharing->all, sizeof sharing->own, MPI_BYTE, MPI_BOR, 0,
                            context->comm));
    if (!context->rank) PetscCall(CountCores(sharing, &answer[1]));
  }
  PetscCallMPI(MPI_Bcast(answer, 2, MPI_INT, 0, context->comm));
  sharing->granted = answer[1] > 1;
  sharing->threads = sharing->granted ? PetscMin(answer[1], context->ranks) : answer[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New threads take the cores of the one that starts them. */
PetscErrorCode BJDCoreSharingBegin(const BJDContext *context, const BJDCoreSharing *sharing)
{
  return sharing->granted && !context->rank ? RunOn(&sharing->all) : PETSC_SUCCESS;
}

/* MPI's own waits keep the core busy. Each nap is a small share of the time so far. */
static PetscErrorCode Sleep(const BJDContext *context)
{
  const double start = MPI_Wtime();

  PetscFunctionBegin;
  for (int woken = 0; !woken;) {
    const double seconds = fmin(napShare * (MPI_Wtime() - start), secondsBetweenStops);
    (void)nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL); /* or a signal */
    /* Open MPI takes in messages only after it has looked for one. */
    for (int look = 0; look < 2 && !woken; look++)
      PetscCallMPI(MPI_Iprobe(0, WAKING_TAG, context->comm, &woken, MPI_STATUS_IGNORE));
  }
  PetscCallMPI(MPI_Recv(NULL, 0, MPI_BYTE, 0, WAKING_TAG, context->comm, MPI_STATUS_IGNORE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCoreSharingEnd(const BJDContext *context, const BJDCoreSharing *sharing)
{
  PetscFunctionBegin;
  if (!sharing->granted) PetscFunctionReturn(PETSC_SUCCESS);
  if (context->rank) PetscFunctionReturn(Sleep(context));
  /* Idle threads would spin on the cores for milliseconds. If they cannot be paused, they do. */
  (void)omp_pause_resource_all(omp_pause_soft);
  for (PetscMPIInt rank = 1; rank < context->ranks; rank++)
    PetscCallMPI(MPI_Send(NULL, 0, MPI_BYTE, rank, WAKING_TAG, context->comm));
  PetscCall(RunOn(&sharing->own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
