/* System V segments (shmget(2)) serve where MPI's shared windows do not: those are missing under
   some one-sided components, and are files in /dev/shm, which a container limits to 64 MB. */
#include "block/segment.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/shm.h>
#include <unistd.h>

typedef struct {
  int id;
  pid_t creator;
  size_t bytes;
} Name;

/* In another namespace the number may stand for a stranger's segment. */
static void *Attach(Name name)
{
  struct shmid_ds status;

  if (name.id < 0 || shmctl(name.id, IPC_STAT, &status) || status.shm_cpid != name.creator ||
      status.shm_segsz != name.bytes)
    return NULL;
  void *memory = shmat(name.id, NULL, 0);
  return (intptr_t)memory == -1 ? NULL : memory;
}

/* Linux lets others attach a removed segment, and frees it when the last of them ends. */
PetscErrorCode BJDSegmentCreate(const BJDContext *context, size_t bytes, void **memory)
{
  Name name = {.id = -1, .creator = getpid(), .bytes = bytes};
  PetscMPIInt rank;

  PetscFunctionBegin;
  *memory = NULL;
  PetscCallMPI(MPI_Comm_rank(context->node, &rank));
  if (!rank) {
    name.id = shmget(IPC_PRIVATE, bytes, 0600);
    *memory = Attach(name);
    if (name.id >= 0 && shmctl(name.id, IPC_RMID, NULL)) name.id = -1;
  }
  PetscCallMPI(MPI_Bcast(&name, sizeof name, MPI_BYTE, 0, context->node));
  if (rank) *memory = Attach(name);
  int attached = *memory != NULL;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &attached, 1, MPI_INT, MPI_LAND, context->node));
  if (!attached) PetscCall(BJDSegmentDestroy(memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSegmentDestroy(void **memory)
{
  PetscFunctionBegin;
  PetscCheck(!*memory || !shmdt(*memory), PETSC_COMM_SELF, PETSC_ERR_SYS,
             "Cannot release shared memory: %s", strerror(errno));
  *memory = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSegmentBarrier(BJDContext *context)
{
  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_COMMUNICATION));
  atomic_thread_fence(memory_order_seq_cst);
  PetscCallMPI(MPI_Barrier(context->node));
  atomic_thread_fence(memory_order_seq_cst);
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
