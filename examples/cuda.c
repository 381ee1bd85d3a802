/* A solve on a Mat and Vecs that live on the GPU. It needs a PETSc with CUDA.

     ./cuda -use_gpu_aware_mpi 0      (the option is for an MPI that is not CUDA-aware) */
#include <bjd.h>

enum { EDGE = 60, PAIRS = 4 };

int main(int argc, char **argv)
{
  Mat A;
  Vec x, r;
  BJD bjd;
  BJDConvergedReason reason;
  const BJDSummary *summary;
  char model[32];

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscSNPrintf(model, sizeof model, "laplace3d:%d", EDGE));
  PetscCall(BJDMatCreateModel(PETSC_COMM_WORLD, model, &A));
  PetscCall(MatConvert(A, MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatCreateVecs(A, &x, &r)); /* of type VECCUDA */
  PetscCall(VecSet(x, 1));             /* a rough guess at the lowest mode */

  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, A, NULL));
  PetscCall(BJDSetDevice(bjd, BJD_DEVICE_CUDA));
  PetscCall(BJDSetInitialSpace(bjd, 1, &x));
  PetscCall(BJDSetDimensions(bjd, PAIRS, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The solve did not converge");
  PetscCall(BJDGetSummary(bjd, &summary));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "solved on %s\n", summary->device));

  /* The lowest eigenvalue is simple, and the next one triple. */
  const PetscReal angle = PETSC_PI / (EDGE + 1);
  for (PetscInt i = 0; i < PAIRS; i++) {
    const PetscReal exact = 6 - 4 * cos(angle) - 2 * cos(i ? 2 * angle : angle);
    PetscScalar lambda;
    PetscReal residual;
    PetscCall(BJDGetEigenpair(bjd, i, &lambda, NULL, x, NULL));
    PetscCall(MatMult(A, x, r)); /* by cuSPARSE */
    PetscCall(VecAXPY(r, -lambda, x));
    PetscCall(VecNorm(r, NORM_2, &residual));
    PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, "%.10f  residual %.1e\n", PetscRealPart(lambda), residual));
    PetscCheck(PetscAbsScalar(lambda - exact) < 1e-8 * exact && residual < 1.01e-8 * exact,
               PETSC_COMM_WORLD, PETSC_ERR_PLIB, "It should be an eigenpair at %.10f", exact);
  }

  PetscCall(BJDDestroy(&bjd));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
