#include "block/loan.h"
#include "base/address_space.h"
#include "base/tuning.h"

#include <errno.h>
#include <omp.h>
#include <time.h>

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
static PetscErrorCode CountCores(BJDLoan *loan, int *cores)
{
  cpu_set_t allowed;

  PetscFunctionBegin;
  *cores = 1;
  if (omp_get_proc_bind() != omp_proc_bind_false || BJDAddressesAreCapped() ||
      !CPU_COUNT(&loan->own) || sched_setaffinity(0, sizeof loan->all, &loan->all))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!sched_getaffinity(0, sizeof allowed, &allowed)) *cores = CPU_COUNT(&allowed);
  PetscCall(RunOn(&loan->own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDLoanCreate(const BJDContext *context, BJDLoan *loan)
{
  int answer[] = {context->threads, 1}; /* rank 0's threads, and the cores that it can have */

  PetscFunctionBegin;
  *loan = (BJDLoan){0};
  if (context->ranks > 1 && context->ranks <= MOST_LENDING_RANKS &&
      context->ranksOnNode == context->ranks && context->totalThreads == context->ranks) {
    if (sched_getaffinity(0, sizeof loan->own, &loan->own)) CPU_ZERO(&loan->own);
    PetscCallMPI(
        MPI_Reduce(&loan->own, &loan->all, sizeof loan->own, MPI_BYTE, MPI_BOR, 0, context->comm));
    if (!context->rank) PetscCall(CountCores(loan, &answer[1]));
  }
  PetscCallMPI(MPI_Bcast(answer, 2, MPI_INT, 0, context->comm));
  loan->granted = answer[1] > 1;
  loan->threads = loan->granted ? PetscMin(answer[1], context->ranks) : answer[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New threads take the cores of the one that starts them. */
PetscErrorCode BJDLoanBegin(const BJDContext *context, const BJDLoan *loan)
{
  return loan->granted && !context->rank ? RunOn(&loan->all) : PETSC_SUCCESS;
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

PetscErrorCode BJDLoanEnd(const BJDContext *context, const BJDLoan *loan)
{
  PetscFunctionBegin;
  if (!loan->granted) PetscFunctionReturn(PETSC_SUCCESS);
  if (context->rank) PetscFunctionReturn(Sleep(context));
  /* Idle threads would spin on the cores for milliseconds. If they cannot be paused, they do. */
  (void)omp_pause_resource_all(omp_pause_soft);
  for (PetscMPIInt rank = 1; rank < context->ranks; rank++)
    PetscCallMPI(MPI_Send(NULL, 0, MPI_BYTE, rank, WAKING_TAG, context->comm));
  PetscCall(RunOn(&loan->own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
