#include "block/mailbox.h"

#include <sys/statvfs.h>

struct BJDMailbox {
  MPI_Win window;
  MPI_Group all, node;
};

/* MPI backs a window by a file there, of which containers often allow only 64 MB. */
static double FreeSharedBytes(void)
{
  struct statvfs status;

  return statvfs("/dev/shm", &status) ? 0 : (double)status.f_bavail * (double)status.f_frsize;
}

static PetscErrorCode Open(BJDContext *context, MPI_Comm node, size_t bytes, BJDMailbox *mailbox)
{
  MPI_Info hints;
  char *own;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Info_create(&hints));
  PetscCallMPI(MPI_Info_set(hints, "alloc_shared_noncontig", "true")); /* aligned to pages */
  PetscCallMPI(
      MPI_Win_allocate_shared((MPI_Aint)bytes, 1, hints, node, (void *)&own, &mailbox->window));
  PetscCallMPI(MPI_Info_free(&hints));
  PetscCallMPI(MPI_Win_lock_all(MPI_MODE_NOCHECK, mailbox->window));
  PetscCallMPI(MPI_Comm_group(context->comm, &mailbox->all));
  PetscCallMPI(MPI_Comm_group(node, &mailbox->node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMailboxCreate(BJDContext *context, PetscBool willing, size_t bytes,
                                BJDMailbox **mailbox)
{
  double needed = willing ? (double)bytes : INFINITY;
  MPI_Comm node;

  PetscFunctionBegin;
  *mailbox = NULL;
  PetscCallMPI(MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &needed, 1, MPI_DOUBLE, MPI_SUM, node));
  /* The file is sparse until it is written, so room is left for other operators and programs. */
  int fits = context->ranksOnNode > 1 && 4 * needed < FreeSharedBytes();
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, node));
  if (fits) PetscCall(PetscNew(mailbox));
  if (fits) PetscCall(Open(context, node, bytes, *mailbox));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMailboxDestroy(BJDMailbox **destroyed)
{
  BJDMailbox *mailbox = *destroyed;

  PetscFunctionBegin;
  if (!mailbox) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Win_unlock_all(mailbox->window));
  PetscCallMPI(MPI_Win_free(&mailbox->window));
  PetscCallMPI(MPI_Group_free(&mailbox->all));
  PetscCallMPI(MPI_Group_free(&mailbox->node));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMailboxFind(const BJDMailbox *mailbox, PetscMPIInt rank, char **buffer)
{
  PetscMPIInt neighbour, unit;
  MPI_Aint bytes;

  PetscFunctionBegin;
  *buffer = NULL;
  PetscCallMPI(MPI_Group_translate_ranks(mailbox->all, 1, &rank, mailbox->node, &neighbour));
  if (neighbour != MPI_UNDEFINED)
    PetscCallMPI(MPI_Win_shared_query(mailbox->window, neighbour, &bytes, &unit, (void *)buffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMailboxSynchronize(const BJDMailbox *mailbox)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Win_sync(mailbox->window));
  PetscFunctionReturn(PETSC_SUCCESS);
}
