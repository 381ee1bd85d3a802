/* The probe for the largest moduli, by the power method. For a missed value with the unit left
   eigenvector w, |w^H Z| <= |(B^-1 A / radius)^k Z|, as with the rational filter. Ritz values give
   no such bound: on a spectrum near a circle, any may converge first. */
#include "solver/certify/certify.h"

/* Whether Ritz values nearly as large as the last wanted one lie in quite other directions. */
static PetscBool IsRound(const BJDRitz *ritz, BJDComplex last)
{
  for (PetscInt k = 0; k < BJD_SECTORS; k++) {
    const PetscReal angle = 2 * M_PI * (double)k / BJD_SECTORS;
    const PetscReal sine =
        PetscMin(fabs(sin(angle - carg(last))), BJD_PARTS == 1 ? fabs(sin(angle + carg(last))) : 1);
    if (ritz->moduli[k] > roundShare * cabs(last) && sine > roundAngle) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/* z[0] <- the deflated (B^-1 A / radius)^steps z[0] with the norm 1; *logBound gains its growth. */
static PetscErrorCode Apply(const BJDSearch *search, PetscReal radius, PetscInt steps,
                            BJDBlock z[2], PetscReal *logBound)
{
  const BJDProblem *problem = search->problem;
  const BJDComplex factors[] = {1 / radius, 1 / radius};

  PetscFunctionBegin;
  for (PetscInt step = 0; step < steps; step++) {
    const BJDBlock next = z[1];
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = z[0], .y = next, .ofProduct = factors}));
    PetscCall(BJDPreconditionerApply(&problem->mass.inverse, next, next));
    z[1] = z[0], z[0] = next;
  }
  PetscCall(BJDBlockProjectOut(search->basis.found.Q, search->basis.found.Q, z[0]));
  PetscCall(BJDSamplesNormalize(z[0], logBound));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const double *work = &problem->context->account.work, start = *work;
  const double budget = BJDSamplesBudget(probe, search), goal = log(BJD_SAMPLE_BOUND);
  PetscReal logBound = 0, least = 0, halfway[2] = {0, 0};
  PetscBool stopped;
  BJDBlock z[2];
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal radius = cabs(last.value) + BJDResolution(&last);
  const BJDProfile *A = &problem->A->profile;
  if (!problem->B && problem->A->aij && radius >= PetscMin(A->norm, PetscMax(A->upper, -A->lower)))
    *outcome = BJD_BOUND_HOLDS;
  /* The Ritz values of a power show no directions. */
  const PetscBool round = search->plan.arnoldiPower > 0 || IsRound(&search->ritz, last.value);
  if (*outcome == BJD_BOUND_HOLDS || problem->mass.singular ||
      (problem->B && !problem->mass.factor) || (!probe->repeats && !round))
    PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt steps = BJDFoundUndeflatedSteps(&search->basis.found, radius);
  PetscCall(BJDSamplesCreate(search, &z[0]));
  PetscCall(BJDBlockCreateLike(z[0], &z[1]));
  for (double check = budget / 2; logBound > goal && logBound < least + log(headroom[1]);) {
    PetscCall(Apply(search, radius, steps, z, &logBound));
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
  if (*outcome != BJD_BOUND_HOLDS) PetscCall(BJDSamplesSeed(search, z[0]));
  PetscCall(BJDBlockDestroy(&z[0]));
  PetscCall(BJDBlockDestroy(&z[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  return search->plan.goal.order == BJD_LARGEST_MAGNITUDE && BJDSamplesBudget(probe, search) > 0;
}

const BJDBound BJDPowerBound = {"power", Applies, Run};
