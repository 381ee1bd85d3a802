#include "solver/solve/resources.h"

static const double massAccuracy = 1e-3; /* trial: of the tolerance, for B^-1 */
enum { USUAL_MASS_DEGREE = 50 };         /* trial */

static PetscErrorCode IsStopped(void *resources, PetscBool *stopped)
{
  BJDConvergedReason reason = BJD_CONVERGED_ITERATING;

  PetscFunctionBegin;
  PetscCall(BJDAskLimits(resources, &reason));
  *stopped = reason == BJD_DIVERGED_TIME || reason == BJD_DIVERGED_INTERRUPTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

BJDStop BJDResourcesStop(BJDResources *resources)
{
  return (BJDStop){.ask = IsStopped, .caller = resources};
}

PetscBool BJDProblemIsStandardizable(const BJDProblem *problem)
{
  const BJDMass *mass = &problem->mass;

  return problem->hermitian &&
         (!problem->B ||
          (!mass->singular &&
           mass->floor > leastMassFloor * (mass->weights ? 1 : problem->B->profile.norm)));
}

PetscErrorCode BJDResourcesStandardize(BJDResources *resources)
{
  const BJDProblem *problem = resources->problem;

  if (resources->standard.S) return PETSC_SUCCESS;
  return BJDStandardFormCreate(problem->A, problem->B, problem->mass.weights, problem->mass.floor,
                               fmax(massAccuracy * fmin(problem->tol, 1e-8), roundingFactor / 10),
                               &resources->standard);
}

PetscErrorCode BJDResourcesMeasureDensity(BJDResources *resources, PetscInt degree)
{
  PetscCall(BJDResourcesStandardize(resources));
  return BJDDensityMeasure(&resources->standard, degree, BJDResourcesStop(resources),
                           &resources->density);
}

double BJDResourcesStepSeconds(const BJDResources *resources)
{
  const BJDProblem *problem = resources->problem;
  const PetscBool diagonal =
      !problem->B || problem->B->nonzeros <= (double)problem->space->globalRows;
  const double solve = resources->standard.S ? (double)resources->standard.degree - 1
                       : diagonal            ? 0
                                             : USUAL_MASS_DEGREE;

  return BJDOperatorSeconds(problem->A, BJD_DENSITY_COLUMNS, PETSC_FALSE) +
         (solve > 0 ? solve * BJDOperatorSeconds(problem->B, BJD_DENSITY_COLUMNS, PETSC_FALSE) : 0);
}

PetscErrorCode BJDResourcesReset(BJDResources *resources)
{
  PetscFunctionBegin;
  PetscCall(BJDCheckpointReset(&resources->checkpoint));
  PetscCall(BJDDensityDestroy(&resources->density));
  PetscCall(BJDStandardFormDestroy(&resources->standard));
  PetscCall(BJDProblemDestroy(&resources->problem));
  PetscCall(PetscMemzero(resources, sizeof *resources));
  PetscFunctionReturn(PETSC_SUCCESS);
}
