/* The vibration modes of a bar that is fixed at both ends: K x = omega^2 M x, with linear finite
   elements. As the elements shrink, omega tends to pi, 2 pi, 3 pi and so on. */
#include <bjd.h>

enum { ELEMENTS = 1000, MODES = 5 };

/* Adds up one 2 x 2 matrix for each element. The unknowns are the inner nodes. */
static PetscErrorCode Assemble(PetscReal diagonal, PetscReal coupling, Mat *matrix)
{
  const PetscScalar element[4] = {diagonal, coupling, coupling, diagonal};
  const PetscInt n = ELEMENTS - 1;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(
      MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, matrix));
  PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
  for (PetscInt e = first; e < end + (end == n); e++) {
    const PetscInt nodes[2] = {e - 1, e < n ? e : -1}; /* PETSc skips the index -1 */
    PetscCall(MatSetValues(*matrix, 2, nodes, 2, nodes, element, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  const PetscReal h = 1.0 / ELEMENTS;
  Mat K, M;
  BJD bjd;
  BJDConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(Assemble(1 / h, -1 / h, &K));
  PetscCall(Assemble(h / 3, h / 6, &M));

  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, K, M));
  PetscCall(BJDSetDimensions(bjd, MODES, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The solve did not converge");

  for (int mode = 1; mode <= MODES; mode++) {
    PetscScalar lambda;
    PetscCall(BJDGetEigenvalue(bjd, mode - 1, &lambda, NULL));
    const PetscReal omega = sqrt(PetscRealPart(lambda)), c = cos(mode * PETSC_PI * h);
    const PetscReal exact = sqrt(6 * (1 - c) / (2 + c)) / h;
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "mode %d: omega = %.8f\n", mode, omega));
    PetscCheck(fabs(omega - exact) < 1e-8 * exact, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
               "It should be %.8f", exact);
  }

  PetscCall(BJDDestroy(&bjd));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&M));
  PetscCall(PetscFinalize());
  return 0;
}
