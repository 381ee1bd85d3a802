/* From the solver to the run. */
#include "app/solve/solve.h"

PetscErrorCode FetchResult(SolveRun *run)
{
  PetscFunctionBegin;
  PetscCall(BJDGetSummary(run->bjd, &run->summary));
  PetscCall(BJDGetDimensions(run->bjd, &run->wanted, NULL, NULL));
  PetscCall(BJDGetTolerances(run->bjd, &run->tolerance, NULL));
  run->hasTarget = strstr(run->summary->which, "target") != NULL;
  if (run->hasTarget) PetscCall(BJDGetTarget(run->bjd, &run->target));
#if defined(PETSC_USE_COMPLEX)
  if (run->damping.name && run->near >= 0) run->target = CMPLX(0, 2 * M_PI * run->near);
#endif
  Density *density = &run->density;
  if (density->asked) {
    run->wanted = 0;
    PetscCall(BJDGetDensity(run->bjd, &density->bins, &density->edges, &density->counts,
                            &density->errors));
  }
  PetscCall(BJDGetPairCount(run->bjd, &run->pairCount));
  PetscCall(PetscCalloc1(run->pairCount + 1, &run->pairs));
  for (PetscInt i = 0; i < run->pairCount; i++) {
    SolvedPair *pair = &run->pairs[i];
    PetscScalar real, imaginary;
    PetscCall(BJDGetEigenvalue(run->bjd, i, &real, &imaginary));
    pair->real = PetscRealPart(real);
    pair->imaginary = PetscImaginaryPart(real) + PetscRealPart(imaginary);
    PetscCall(BJDGetResidual(run->bjd, i, &pair->residual, &pair->converged, &pair->errorBound));
    PetscCall(BJDGetTestedResidual(run->bjd, i, &pair->tested, &pair->atRoundingLevel));
    PetscCall(BJDGetCondition(run->bjd, i, &pair->condition));
    if (run->frequencies || run->damping.name)
      PetscCall(BJDGetFrequency(run->bjd, i, &pair->frequency, &pair->rigid));
    if (run->geometric.name) TurnIntoLoadFactor(pair);
  }
  PetscCall(FetchParticipation(run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveRunReset(SolveRun *run)
{
  PetscFunctionBegin;
  json_decref(run->history);
  PetscCall(PetscFree(run->pairs));
  PetscCall(DirectionsReset(&run->directions));
  PetscCall(BJDDestroy(&run->bjd));
  PetscCall(MatDestroy(&run->A));
  PetscCall(MatDestroy(&run->B));
  PetscCall(MatDestroy(&run->C));
  PetscFunctionReturn(PETSC_SUCCESS);
}
