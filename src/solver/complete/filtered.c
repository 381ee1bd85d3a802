/* The two random vectors that a norm test filters. */
#include "solver/complete/complete.h"

PetscErrorCode BJDFilterStart(const BJDSearch *search, BJDBlock *z)
{
  const BJDProblem *problem = search->problem;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(problem->space, BJD_FILTER_COLUMNS, PETSC_FALSE, z));
  PetscCall(BJDBlockRandom(*z));
  if (problem->aside.rows) PetscCall(BJDBlockWeigh(*z, problem->aside.mask, *z));
  PetscCall(BJDBlockProjectOut(search->basis.found.Q, search->basis.found.Q, *z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFilterNormalize(BJDBlock z, PetscReal *logBound)
{
  PetscReal norms[BJD_FILTER_COLUMNS];

  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(z, NULL, norms));
  const PetscReal norm = PetscMax(hypot(norms[0], norms[1]), DBL_MIN);
  PetscCall(BJDBlockScale(z, (BJDComplex[]){1 / norm, 1 / norm}, z));
  *logBound += log(norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFilterSeed(BJDSearch *search, BJDBlock z)
{
  BJDSearchDropActive(search);
  return BJDBasisAppendCopy(&search->basis,
                            BJDColumns(z, 0, search->plan.expansion->sequence ? 1 : z.width));
}
