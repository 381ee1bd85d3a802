#include "base/new_rows.h"
#include "base/host_memory.h"

PetscErrorCode BJDNewRowsCreate(PetscInt rows, const size_t room[2], BJDNewRows **made)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(made));
  for (int p = 0; p < 2; p++) {
    PetscCall(PetscCalloc1(rows + 1, &(*made)->offsets[p]));
    PetscCall(PetscMalloc1(room[p] + 1, &(*made)->columns[p]));
    PetscCall(PetscMalloc1(room[p] + 1, &(*made)->values[p]));
    BJDAskForHugePages((*made)->columns[p], room[p] * sizeof(PetscInt));
    BJDAskForHugePages((*made)->values[p], room[p] * sizeof(PetscScalar));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeRows(BJDContainerArgument argument)
{
  BJDNewRows *made = BJDContainerPointer(argument);

  PetscFunctionBegin;
  for (int p = 0; p < 2; p++) {
    PetscCall(PetscFree(made->offsets[p]));
    PetscCall(PetscFree(made->columns[p]));
    PetscCall(PetscFree(made->values[p]));
  }
  PetscCall(PetscFree(made));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDNewRowsFinish(MPI_Comm comm, PetscInt rows, PetscInt columns, BJDNewRows **made,
                                Mat *matrix)
{
  BJDNewRows *r = *made;
  PetscContainer owner;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  if (ranks == 1)
    PetscCall(MatCreateSeqAIJWithArrays(comm, rows, columns, r->offsets[0], r->columns[0],
                                        r->values[0], matrix));
  else
    PetscCall(MatCreateMPIAIJWithSplitArrays(comm, rows, columns, PETSC_DETERMINE, PETSC_DETERMINE,
                                             r->offsets[0], r->columns[0], r->values[0],
                                             r->offsets[1], r->columns[1], r->values[1], matrix));
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &owner));
  PetscCall(PetscContainerSetPointer(owner, r));
  PetscCall(PetscContainerSetCtxDestroy(owner, FreeRows));
  PetscCall(PetscObjectCompose((PetscObject)*matrix, "BJDNewRows", (PetscObject)owner));
  PetscCall(PetscContainerDestroy(&owner));
  *made = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
