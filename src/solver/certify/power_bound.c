/* The probe for the largest moduli, by the power method. For a missed value with the unit left
   eigenvector w, |w^H Z| <= |(B^-1 A / radius)^k Z|, as with the rational filter. Ritz values give
   no such bound: on a spectrum near a circle, any may converge first. */
#include "solver/certify/certify.h"

/* trial: modulus and sine, of a round spectrum */
static const double roundShare = 0.96, roundAngle = 0.35;

PetscBool BJDSuggestsRound(BJDComplex value, BJDComplex last)
{
  const PetscReal angle = carg(value);
  const PetscReal sine =
      PetscMin(fabs(sin(angle - carg(last))), BJD_PARTS == 1 ? fabs(sin(angle + carg(last))) : 1);

  return cabs(value) > roundShare * cabs(last) && sine > roundAngle;
}

static PetscBool IsRound(const BJDRitz *ritz, BJDComplex last)
{
  for (PetscInt k = 0; k < BJD_SECTORS; k++)
    if (BJDSuggestsRound(ritz->moduli[k] * cexp(2 * M_PI * I * (double)k / BJD_SECTORS), last))
      return PETSC_TRUE;
  return PETSC_FALSE;
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const double *work = &problem->context->account.work, start = *work;
  const double budget = BJDSamplesBudget(probe, search), goal = log(BJD_SAMPLE_BOUND);
  PetscReal logBound = 0, least = 0, halfway[2] = {0, 0};
  PetscBool stopped;
  BJDTransform T = {.problem = problem, .found = &search->basis.found};
  BJDBlock z, image;
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal radius = cabs(last.value) + BJDResolution(&last);
  const BJDProfile *A = &problem->A->profile;
  if (!problem->B && problem->A->aij && radius >= PetscMin(A->norm, PetscMax(A->upper, -A->lower)))
    *outcome = BJD_BOUND_HOLDS;
  /* The Ritz values of a power show no directions. */
  const PetscBool round = (search->plan.transform == BJD_POWER && search->plan.power > 1) ||
                          probe->round || IsRound(&search->ritz, last.value);
  if (*outcome == BJD_BOUND_HOLDS || problem->mass.singular ||
      (problem->B && !problem->mass.factor) || (!probe->repeats && !round))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSamplesCreate(search, &z));
  PetscCall(BJDBlockCreateLike(z, &image));
  PetscCall(BJDTransformSetPower(&T, BJDFoundUndeflatedSteps(T.found, radius), radius, z));
  for (double check = budget / 2; logBound > goal && logBound < least + log(headroom[1]);) {
    PetscCall(BJDTransformApply(&T, z, image));
    if (T.power == 1) PetscCall(BJDFoundDeflate(T.found, problem, image));
    PetscCall(BJDSamplesNormalize(image, z, &logBound));
    PetscCall(BJDIsStopped(search->expander.stop, &stopped));
    if (stopped || *work > start + search->plan.denseSeconds) break;
    least = PetscMin(least, logBound);
    const double spent = *work - start;
    if (spent < check) continue;
    /* Past the budget it goes on only while its recent rate promises an end. */
    const double rate = (logBound - halfway[0]) / (spent - halfway[1]);
    if (spent >= budget &&
        fabs(rate) * (filterOverrun * budget - spent) <= (rate < 0 ? logBound - goal : 1))
      break;
    halfway[0] = logBound, halfway[1] = spent, check = 2 * spent;
  }
  *outcome = logBound <= goal ? BJD_BOUND_HOLDS : BJD_BOUND_SUSPECT;
  if (*outcome != BJD_BOUND_HOLDS) PetscCall(BJDSamplesSeed(search, z));
  PetscCall(BJDBlockDestroy(&z));
  PetscCall(BJDBlockDestroy(&image));
  PetscCall(BJDTransformReset(&T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  return search->plan.goal.order == BJD_LARGEST_MAGNITUDE && BJDSamplesBudget(probe, search) > 0;
}

const BJDBound BJDPowerBound = {"power", Applies, Run};
