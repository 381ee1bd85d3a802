/* What a solve knows that multigrid needs: the user's numbering and modes, and its Ritz vectors. */
#include "block/rows.h"
#include "precond/forecast.h"
#include "precond/multigrid/cycle.h"
#include "solver/solve/state.h"

PetscErrorCode BJDSolverForecast(BJDSolver *solver)
{
  BJDPreconditioning *own = &solver->pc;
  const BJDUnits *units = solver->problem->units;
  MatNullSpace attached;
  PetscInt blockSize;

  PetscFunctionBegin;
  PetscCall(MatGetBlockSize(solver->resources->userA, &blockSize));
  PetscCall(MatGetNearNullSpace(solver->resources->userA, &attached));
  PetscCall(BJDForecastFactor(solver->problem->A, &own->forecast));
  PetscCall(BJDFindNumbering(units ? units->A : solver->problem->A, blockSize, &own->numbering));
  own->forecast.knowsModes = attached || own->numbering.balanced;
  own->hasForecast = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The found and the best active vectors stand in for the rotations, and for whatever else the
   constants miss. */
PetscErrorCode BJDSolverUseMultigrid(BJDSolver *solver, BJDCombination sum, PetscInt ritzVectors,
                                     const char **failure)
{
  const BJDProblem *problem = solver->problem;
  const BJDBudget *budget = &problem->shifted->budget;
  const BJDBasis *basis = &solver->search.basis;
  BJDPreconditioning *own = &solver->pc;
  PetscBool constants = PETSC_TRUE;
  const Vec *vectors = NULL;
  MatNullSpace attached;
  PetscInt count = 0;
  BJDModes modes;
  BJDBlock given;

  PetscFunctionBegin;
  PetscCall(MatGetNearNullSpace(solver->resources->userA, &attached));
  if (attached) PetscCall(MatNullSpaceGetVecs(attached, &constants, &count, &vectors));
  const PetscInt best = PetscMin(basis->size, ritzVectors);
  PetscCall(BJDBlockCreate(problem->space, count + best, PETSC_FALSE, &given));
  for (PetscInt j = 0; j < count; j++) {
    PetscCall(BJDBlockFromUserVec(vectors[j], BJDColumns(given, j, j + 1)));
    PetscCall(BJDProblemEnter(problem, BJDColumns(given, j, j + 1)));
  }
  PetscCall(BJDBlockCopy(BJDColumns(basis->V, 0, best), BJDColumns(given, count, count + best)));
  PetscCall(BJDModesCreate(problem->A, problem->B, own->numbering, constants || !count,
                           problem->units ? problem->units->scales[1] : NULL, given, &modes));
  PetscCall(BJDBlockDestroy(&given));
  PetscCall(BJDPreconditionerSetMultigrid(&own->K, problem->space, sum, &modes,
                                          factorShare * budget->host - budget->held, failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}
