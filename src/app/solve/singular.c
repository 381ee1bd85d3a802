/* -svd, -center and -left_vectors. */
#include "app/common/options.h"
#include "app/solve/solve.h"

PetscErrorCode ReadSingularOptions(SolveRun *run)
{
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(GetFlagOption("-svd", &run->svd, &given));
  PetscCall(GetFlagOption("-center", &run->centers, &given));
  PetscCheck(run->svd || !run->centers, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-center belongs to singular values: add -svd");
  const char *rival = run->mass.name        ? "-mass"
                      : run->geometric.name ? "-buckling"
                      : run->damping.name   ? "-damping"
                      : run->frequencies    ? "the frequencies"
                      : run->directionsPath ? "-directions"
                      : run->deflatePath    ? "-deflate"
                                            : NULL;
  PetscCheck(!run->svd || !rival, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-svd asks for the singular values of one matrix: drop it or %s", rival);
  run->matrix.anyShape = run->svd;
  if (run->svd) run->matrix.refusesTriangle = false;
  PetscCall(BJDSetSVD(run->bjd, run->svd, run->centers));
  PetscCall(BJDSetLeftVectors(run->bjd, run->leftVectors.path != NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
