/* The probe for the largest moduli, by the power method. For a missed value with the unit left
   eigenvector w, |w^H Z| <= |(B^-1 A / radius)^k Z|, as with the rational filter. Ritz values give
   no such bound: on a spectrum near a circle, any may converge first. */
#include "solver/complete/complete.h"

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
  PetscCall(BJDFilterNormalize(z[0], logBound));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPowerTest(BJDSearch *search, double effort, BJDFilterOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const double *work = &problem->context->account.work, start = *work;
  const double budget = effort * PetscMax(start, leastFilterSeconds), goal = log(BJD_FILTER_BOUND);
  PetscReal logBound = 0, least = 0, halfway[2] = {0, 0};
  PetscBool stopped;
  BJDBlock z[2];
  BJDPair last;

  PetscFunctionBegin;
  *outcome = BJD_FILTER_UNFIT;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal radius = cabs(last.value) + BJDResolution(&last);
  const BJDProfile *A = &problem->A->profile;
  if (!problem->B && problem->A->aij && radius >= PetscMin(A->norm, PetscMax(A->upper, -A->lower)))
    *outcome = BJD_FILTER_CLEAN;
  /* The Ritz values of a power show no directions. */
  const PetscBool round = search->plan.arnoldiPower > 0 || IsRound(&search->ritz, last.value);
  if (*outcome == BJD_FILTER_CLEAN || problem->mass.singular ||
      (problem->B && !problem->mass.factor) || (effort == 1 && !round))
    PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt steps = BJDFoundUndeflatedSteps(&search->basis.found, radius);
  PetscCall(BJDFilterStart(search, &z[0]));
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
  *outcome = logBound <= goal ? BJD_FILTER_CLEAN : BJD_FILTER_SUSPECT;
  if (*outcome != BJD_FILTER_CLEAN) PetscCall(BJDFilterSeed(search, z[0]));
  PetscCall(BJDBlockDestroy(&z[0]));
  PetscCall(BJDBlockDestroy(&z[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
