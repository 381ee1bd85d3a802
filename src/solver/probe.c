/* The search for a missed eigenvalue. A block method sees only as many copies of a multiple value
   as it has had random vectors, so once the wanted pairs are locked it starts again from fresh
   ones, and goes on until their best value is clearly no better than the last wanted one. */
#include "solver/search.h"

enum { ARNOLDI_LENGTH = 48, ARNOLDI_KEEP = 20, MIN_ARNOLDI_CYCLES = 4 };

/* A missed eigenvector makes up at most uncertainty / distance of the best vector, though the
   iteration favours it. That needs it to be as rare in each of the random vectors. */
PetscErrorCode BJDProbeThreshold(BJDSearch *search, PetscReal *threshold)
{
  const BJDPair *best = &search->pairs[search->locked];
  const PetscInt columns =
      search->method.krylov ? 1 : PetscMin(search->method.blockSize, 1 + search->method.guards);
  const PetscReal fraction = PetscMin(pow(1e-5, 1 / (double)columns), 0.02);
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDSearchLastWanted(search, &last));
  const PetscReal distance =
      PetscMin(best->rank, BJDProblemRank(&search->problem, best->value)) - last.rank;
  *threshold =
      PetscMax(fraction * distance * best->mass, PetscMax(best->tolerance, best->rounding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsResolved(BJDSearch *search, PetscBool *resolved)
{
  PetscReal threshold;

  PetscFunctionBegin;
  *resolved = PETSC_FALSE;
  if (!search->window) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDProbeThreshold(search, &threshold));
  *resolved = (PetscBool)(search->pairs[search->locked].residual <= threshold);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Corrections find what lies near their shifts. Where the wanted values may lie far apart, on a
 curve in the plane, Arnoldi looks all round the spectrum first. */
static PetscErrorCode LookAround(BJDSearch *search)
{
  BJDMethod *method = &search->method;
  const BJDMethod usual = *method;
  const double deadline = 2 * search->space->context->account.work;
  PetscBool resolved = PETSC_FALSE;

  PetscFunctionBegin;
  method->krylov = PETSC_TRUE;
  method->keep = ARNOLDI_KEEP;
  method->previous = 0;
  method->maxActive = ARNOLDI_LENGTH;
  PetscCall(BJDSearchSeedArnoldi(search));
  for (PetscInt cycle = 0;
       !resolved && (cycle < MIN_ARNOLDI_CYCLES || search->space->context->account.work < deadline);
       cycle++) {
    PetscCall(BJDSearchExpandArnoldi(search, ARNOLDI_LENGTH));
    PetscCall(BJDSearchExtract(search));
    PetscCall(BJDSearchMeasure(search));
    PetscCall(IsResolved(search, &resolved));
  }
  *method = usual;
  search->probeIsLocal = (PetscBool)!resolved;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool BJDSearchIsScattered(const BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;

  if (BJDUsesInterval(&search->method) || (problem->B && !search->method.inverseB.factor))
    return PETSC_FALSE;
  return (PetscBool)(!problem->hermitian && problem->which != BJD_TARGET_MAGNITUDE &&
                     !search->stiff);
}

static PetscErrorCode Restart(BJDSearch *search, PetscBool seeded)
{
  const BJDMethod *method = &search->method;

  PetscFunctionBegin;
  search->probe = BJD_PROBE_RUNNING;
  search->lockedAtProbe = search->locked;
  search->probeIsLocal = PETSC_FALSE;
  if (seeded && !method->krylov) PetscFunctionReturn(PETSC_SUCCESS);
  if (!seeded) PetscCall(BJDSearchDropActive(search));
  search->probeIsLocal =
      (PetscBool)(!method->krylov && !BJDUsesInterval(method) && !search->problem.hermitian &&
                  search->problem.which != BJD_TARGET_MAGNITUDE);
  if (!method->krylov && BJDSearchIsScattered(search)) PetscCall(LookAround(search));
  if (seeded) PetscCall(BJDSearchExpandArnoldi(search, method->maxActive));
  else if (method->krylov) PetscCall(BJDSearchExpand(search));
  else PetscCall(BJDSearchExpandRandom(search, PetscMin(method->blockSize, 1 + method->guards)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchProbe(BJDSearch *search, PetscBool *restarted)
{
  const BJDMethod *method = &search->method;
  const PetscBool running =
      (PetscBool)(search->probe == BJD_PROBE_RUNNING && search->locked == search->lockedAtProbe);
  PetscBool clean = BJDSearchSpansAll(search);
  BJDFilterOutcome filtered = BJD_FILTER_UNFIT;

  PetscFunctionBegin;
  *restarted = PETSC_FALSE;
  if (search->probe == BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  if (!clean && running) PetscCall(IsResolved(search, &clean));
  else if (!clean && !search->missing && (BJDUsesInterval(method) || method->filtersStart))
    PetscCall(BJDChebyshevProbe(search, &clean));
  if (!clean && !running && !BJDUsesInterval(method))
    PetscCall(BJDRationalProbe(search, &filtered));
  if (filtered == BJD_FILTER_CLEAN) clean = PETSC_TRUE, search->probeIsLocal = PETSC_FALSE;
  if (!clean && !running) {
    PetscCall(Restart(search, (PetscBool)(filtered == BJD_FILTER_SEEDED)));
    /* With a singular B there may be no further finite eigenvalue to find. */
    clean = (PetscBool)(search->size == search->locked);
    *restarted = (PetscBool)!clean;
  }
  if (!clean) PetscFunctionReturn(PETSC_SUCCESS);
  search->probe = BJD_PROBE_PASSED;
  if (search->ritz)
    search->runnerUp = PetscMin(search->problem.atSecondEnd ? search->runnerUp : INFINITY,
                                search->pairs[search->locked].rank);
  PetscFunctionReturn(PETSC_SUCCESS);
}
