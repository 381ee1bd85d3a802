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
