/* Cuts a graph in two by the signs of its Fiedler vector: the lowest eigenvector of the Laplacian
   that is orthogonal to the constant one. The graph is a grid, whose best cut is across the middle
   of its length. */
#include <bjd.h>

enum { LENGTH = 80, WIDTH = 25, VERTICES = LENGTH * WIDTH };

static PetscErrorCode CreateLaplacian(Mat *L)
{
  const PetscScalar edge[4] = {1, -1, -1, 1};
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, VERTICES, VERTICES, 5, NULL,
                         4, NULL, L));
  PetscCall(MatGetOwnershipRange(*L, &first, &end));
  for (PetscInt v = first; v < end; v++) {
    const PetscInt across[2] = {v, v + 1}, along[2] = {v, v + WIDTH};
    if (across[1] % WIDTH) PetscCall(MatSetValues(*L, 2, across, 2, across, edge, ADD_VALUES));
    if (along[1] < VERTICES) PetscCall(MatSetValues(*L, 2, along, 2, along, edge, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(*L, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*L, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Mat L;
  Vec constant, side, image;
  BJD bjd;
  BJDConvergedReason reason;
  PetscScalar connectivity, form, *entries;
  PetscInt rows;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(CreateLaplacian(&L));
  PetscCall(MatCreateVecs(L, &constant, NULL));
  PetscCall(MatCreateVecs(L, &side, &image));
  PetscCall(VecSet(constant, 1));

  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, L, NULL));
  PetscCall(BJDSetDeflationSpace(bjd, 1, &constant));
  PetscCall(BJDSetDimensions(bjd, 1, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The solve did not converge");
  PetscCall(BJDGetEigenpair(bjd, 0, &connectivity, NULL, side, NULL));

  /* With s = 1 on one side and 0 on the other, s^T L s counts the edges between them. */
  PetscCall(VecGetLocalSize(side, &rows));
  PetscCall(VecGetArray(side, &entries));
  for (PetscInt i = 0; i < rows; i++) entries[i] = PetscRealPart(entries[i]) > 0;
  PetscCall(VecRestoreArray(side, &entries));
  PetscCall(MatMult(L, side, image));
  PetscCall(VecDot(image, side, &form));
  const int cut = (int)PetscRealPart(form);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "algebraic connectivity %.10f, %d edges cut\n",
                        PetscRealPart(connectivity), cut));
  const PetscReal exact = 2 - 2 * cos(PETSC_PI / LENGTH);
  PetscCheck(cut == WIDTH && PetscAbsScalar(connectivity - exact) < 1e-8 * exact, PETSC_COMM_WORLD,
             PETSC_ERR_PLIB, "They should be %.10f and %d", exact, WIDTH);

  PetscCall(BJDDestroy(&bjd));
  PetscCall(VecDestroy(&constant));
  PetscCall(VecDestroy(&side));
  PetscCall(VecDestroy(&image));
  PetscCall(MatDestroy(&L));
  PetscCall(PetscFinalize());
  return 0;
}
