/* The two random vectors of the power bound and the rational bound. */
#include "solver/certify/certify.h"

PetscErrorCode BJDSamplesCreate(const BJDSearch *search, BJDBlock *z)
{
  const BJDProblem *problem = search->problem;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(problem->space, BJD_SAMPLE_COLUMNS, PETSC_FALSE, z));
  PetscCall(BJDBlockRandom(*z));
  PetscCall(BJDFoundDeflate(&search->basis.found, problem, *z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSamplesNormalize(BJDBlock x, BJDBlock z, PetscReal *logBound)
{
  PetscReal norms[BJD_SAMPLE_COLUMNS];

  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(x, NULL, norms));
  const PetscReal norm = PetscMax(hypot(norms[0], norms[1]), DBL_MIN);
  PetscCall(BJDBlockScale(x, (BJDComplex[]){1 / norm, 1 / norm}, z));
  *logBound += log(norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSamplesSeed(BJDSearch *search, BJDBlock z)
{
  BJDSearchDropActive(search);
  return BJDBasisAppendCopy(&search->basis,
                            BJDColumns(z, 0, search->plan.expansion->arnoldi ? 1 : z.width));
}

double BJDSamplesBudget(const BJDProbe *probe, const BJDSearch *search)
{
  if (search->problem->hermitian || (search->plan.expansion->polynomial && !probe->repeats))
    return 0;
  return (probe->repeats ? repeatedEffort : 1) *
         PetscMax(search->problem->context->account.work, leastProbeSeconds);
}
