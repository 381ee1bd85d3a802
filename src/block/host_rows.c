#include "block/host_rows.h"

PetscErrorCode BJDMatGetHostRows(Mat aij, BJDHostRows *rows)
{
  Mat mats[2] = {aij, NULL};
  PetscBool distributed, done;

  PetscFunctionBegin;
  *rows = (BJDHostRows){0};
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &distributed));
  if (distributed) PetscCall(MatMPIAIJGetSeqAIJ(aij, &mats[0], &mats[1], &rows->ghosts));
  if (distributed) PetscCall(MatGetSize(mats[1], NULL, &rows->ghostCount));
  for (int p = 0; p < 2 && mats[p]; p++) {
    BJDHostPart part;
    PetscInt count;
    PetscCall(MatGetRowIJ(mats[p], 0, PETSC_FALSE, PETSC_FALSE, &count, &part.offsets,
                          &part.columns, &done));
    PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix does not show its rows");
    PetscCall(MatSeqAIJGetArrayRead(mats[p], &part.values));
    rows->parts[p] = part;
    rows->rows = count;
    PetscCall(MatSeqAIJRestoreArrayRead(mats[p], &part.values));
    PetscCall(MatRestoreRowIJ(mats[p], 0, PETSC_FALSE, PETSC_FALSE, &count, &part.offsets,
                              &part.columns, &done));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatCreateGhostGraph(Mat aij, PetscSF *graph)
{
  PetscLayout layout;
  BJDHostRows rows;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(aij, &rows));
  PetscCall(MatGetLayouts(aij, NULL, &layout));
  PetscCall(PetscSFCreate(layout->comm, graph));
  PetscCall(PetscSFSetType(*graph, PETSCSFBASIC));
  PetscCall(
      PetscSFSetGraphLayout(*graph, layout, rows.ghostCount, NULL, PETSC_COPY_VALUES, rows.ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDNewRowsCreate(PetscInt rows, const size_t room[2], BJDNewRows **made)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(made));
  for (int p = 0; p < 2; p++) {
    PetscCall(PetscCalloc1(rows + 1, &(*made)->offsets[p]));
    PetscCall(PetscMalloc1(room[p] + 1, &(*made)->columns[p]));
    PetscCall(PetscMalloc1(room[p] + 1, &(*made)->values[p]));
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
