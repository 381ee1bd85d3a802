/* What a solve knows that multigrid needs: the user's numbering and modes, and its Ritz vectors. */
#include "block/rows.h"
#include "precond/forecast.h"
#include "precond/multigrid/cycle.h"
#include "solver/drive/driver.h"

PetscErrorCode BJDDriverForecast(BJDDriver *driver)
{
  BJDEquipment *own = &driver->equipment;
  const BJDUnits *units = driver->problem->units;
  MatNullSpace attached;
  PetscInt blockSize;

  PetscFunctionBegin;
  PetscCall(MatGetBlockSize(driver->task.userA, &blockSize));
  PetscCall(MatGetNearNullSpace(driver->task.userA, &attached));
  PetscCall(BJDForecastFactor(driver->problem->A, &own->forecast));
  PetscCall(BJDFindNumbering(units ? units->A : driver->problem->A, blockSize, &own->numbering));
  own->forecast.knowsModes = attached || own->numbering.balanced;
  own->hasForecast = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The found and the best active vectors stand in for the rotations, and for whatever else the
   constants miss. */
PetscErrorCode BJDDriverUseMultigrid(BJDDriver *driver, BJDCombination sum, PetscInt ritzVectors,
                                     const char **failure)
{
  const BJDProblem *problem = driver->problem;
  const BJDBudget *budget = &problem->shifted->budget;
  const BJDBasis *basis = &driver->search.basis;
  BJDEquipment *own = &driver->equipment;
  PetscBool constants = PETSC_TRUE;
  const Vec *vectors = NULL;
  MatNullSpace attached;
  PetscInt count = 0;
  BJDModes modes;
  BJDBlock given;

  PetscFunctionBegin;
  PetscCall(MatGetNearNullSpace(driver->task.userA, &attached));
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
