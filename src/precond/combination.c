#include "precond/combination.h"
#include "block/operator.h"

/* sum <- sum + factor term */
static PetscErrorCode AddTerm(Mat sum, PetscScalar factor, Mat term)
{
  Mat host;

  PetscFunctionBegin;
  PetscCall(MatConvert(term, MATAIJ, MAT_INITIAL_MATRIX, &host));
  PetscCall(MatAXPY(sum, factor, host, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Lift(Mat matrix, PetscReal lift)
{
  PetscScalar *entries;
  PetscInt rows;
  double *sums;
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(matrix, &rows, NULL));
  PetscCall(PetscMalloc1(rows, &sums));
  PetscCall(MatCreateVecs(matrix, &diagonal, NULL));
  PetscCall(VecGetArray(diagonal, &entries));
  PetscCall(BJDMatGetRowData(matrix, entries, sums));
  for (PetscInt i = 0; i < rows; i++)
    entries[i] +=
        sums[i] == 0 ? 1 : lift * (entries[i] != 0 ? PetscAbsScalar(entries[i]) : sums[i]);
  PetscCall(VecRestoreArray(diagonal, &entries));
  PetscCall(MatDiagonalSet(matrix, diagonal, INSERT_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(PetscFree(sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCombinationAssemble(BJDCombination sum, Mat *matrix)
{
  const Mat model = sum.A ? sum.A : sum.B;
  const PetscScalar shift = (sum.A ? 0 : sum.ofA) + (sum.B ? 0 : sum.ofB);
  PetscInt first, end, blockSize;
  MatNullSpace modes;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(model, &first, &end));
  PetscCall(MatGetBlockSize(model, &blockSize));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)model), matrix));
  PetscCall(MatSetSizes(*matrix, end - first, end - first, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(*matrix, blockSize));
  PetscCall(MatSetType(*matrix, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(*matrix, 1, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*matrix, 1, NULL, 0, NULL));
  for (PetscInt row = first; row < end; row++)
    PetscCall(MatSetValue(*matrix, row, row, shift, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  if (sum.A) PetscCall(AddTerm(*matrix, sum.ofA, sum.A));
  if (sum.B) PetscCall(AddTerm(*matrix, sum.ofB, sum.B));
  if (sum.lift != 0) PetscCall(Lift(*matrix, sum.lift));
  PetscCall(MatGetNearNullSpace(model, &modes)); /* for multigrid */
  PetscCall(MatSetNearNullSpace(*matrix, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
