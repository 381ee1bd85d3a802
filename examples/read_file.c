/* The lowest eigenpairs of a matrix in a file.

     mpirun -n 2 ./read_file drum.mtx -bjd_nev 4 */
#include <bjd.h>

int main(int argc, char **argv)
{
  Mat A;
  Vec x, r;
  BJD bjd;
  BJDConvergedReason reason;
  PetscInt count;
  PetscReal norm, tol;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCheck(argc > 1, PETSC_COMM_WORLD, PETSC_ERR_USER, "Name the file of a Hermitian matrix");
  PetscCall(BJDMatLoad(PETSC_COMM_WORLD, argv[1], &A));

  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, A, NULL));
  PetscCall(BJDSetProblemType(bjd, BJD_PROBLEM_HERMITIAN));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  /* A solve that falls short is no error: ask. */
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The solve did not converge");

  PetscCall(MatCreateVecs(A, &x, &r));
  PetscCall(MatNorm(A, NORM_INFINITY, &norm));
  PetscCall(BJDGetTolerances(bjd, &tol, NULL));
  PetscCall(BJDGetConverged(bjd, &count));
  for (PetscInt i = 0; i < count; i++) {
    PetscScalar lambda;
    PetscReal residual;
    PetscCall(BJDGetEigenpair(bjd, i, &lambda, NULL, x, NULL));
    PetscCall(MatMult(A, x, r));
    PetscCall(VecAXPY(r, -lambda, x));
    PetscCall(VecNorm(r, NORM_2, &residual));
    PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, "%.10f  residual %.1e\n", PetscRealPart(lambda), residual));
    PetscCheck(residual <= tol * norm, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "That is no eigenpair");
  }

  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscCall(BJDDestroy(&bjd));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
