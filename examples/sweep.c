/* Follows the lowest levels of a particle in a box while an electric field grows. After each change
 * the solver starts from its last eigenvectors, which is compared with a solve from nothing. */
#include <bjd.h>

enum { EDGE = 16, LEVELS = 4, STEPS = 4 };

static PetscErrorCode Solve(BJD bjd, PetscScalar levels[], PetscInt64 *products)
{
  const BJDSummary *summary;
  BJDConvergedReason reason;

  PetscFunctionBeginUser;
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The solve did not converge");
  for (PetscInt i = 0; i < LEVELS; i++) PetscCall(BJDGetEigenvalue(bjd, i, &levels[i], NULL));
  PetscCall(BJDGetSummary(bjd, &summary));
  *products = summary->matvecs;
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Mat H;
  Vec ramp;
  BJD bjd;
  PetscScalar cold[LEVELS], warm[LEVELS];
  PetscInt64 coldProducts, warmProducts;
  PetscInt first, end;
  char model[32];

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscSNPrintf(model, sizeof model, "laplace3d:%d", EDGE));
  PetscCall(BJDMatCreateModel(PETSC_COMM_WORLD, model, &H));
  PetscCall(MatCreateVecs(H, &ramp, NULL));
  PetscCall(VecGetOwnershipRange(ramp, &first, &end));
  for (PetscInt i = first; i < end; i++)
    PetscCall(VecSetValue(ramp, i, 1e-4 * (PetscReal)(i % EDGE), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(ramp));
  PetscCall(VecAssemblyEnd(ramp));

  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, H, NULL));
  PetscCall(BJDSetDimensions(bjd, LEVELS, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(Solve(bjd, cold, &coldProducts));

  for (int step = 1; step <= STEPS; step++) {
    PetscCall(MatDiagonalSet(H, ramp, ADD_VALUES)); /* the solver notices the change */
    PetscCall(Solve(bjd, warm, &warmProducts));

    PetscCall(Solve(bjd, cold, &coldProducts)); /* without a change it starts afresh */
    PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                          "step %d: lowest level %.10f, %d products instead of %d\n", step,
                          PetscRealPart(warm[0]), (int)warmProducts, (int)coldProducts));
    for (PetscInt i = 0; i < LEVELS; i++)
      PetscCheck(PetscAbsScalar(warm[i] - cold[i]) < 1e-8, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
                 "The two solves disagree");
  }

  PetscCall(BJDDestroy(&bjd));
  PetscCall(VecDestroy(&ramp));
  PetscCall(MatDestroy(&H));
  PetscCall(PetscFinalize());
  return 0;
}
