/* The search for a missed eigenvalue. A block method sees only as many copies of a multiple value
   as it has had random vectors, so once the wanted pairs are found it starts again from fresh ones,
   and goes on until their best value is clearly no better than the last wanted one. */
#include "solver/complete/complete.h"

/* A missed eigenvector makes up at most uncertainty / distance of the best vector, though the
   iteration favours it. That needs it to be as rare in each of the random vectors. A value
   within the tolerance of the last is no miss, but its vector may hide one as any other. A light
   row counts less in the residual than in the mass. */
static PetscErrorCode Threshold(const BJDSearch *search, PetscInt columns, PetscReal *threshold)
{
  const BJDPair *best = search->ritz.pairs;
  const PetscReal fraction = PetscMin(pow(probeRarity, 1 / (double)columns), probeFraction);
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal distance =
      PetscMin(best->key, BJDGoalKey(&search->plan.goal, best->value)) - last.key;
  const PetscReal visible =
      fmax(distance * best->mass, best->tolerance) / sqrt(fmax(search->problem->balance.spread, 1));
  *threshold = fmax(fraction * visible, best->rounding);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Columns(const BJDSearch *search)
{
  return search->plan.expansion->sequence ? 1 : BJDSearchWidth(search, 1);
}

PetscErrorCode BJDProbeThreshold(const BJDSearch *search, PetscReal *threshold)
{
  return Threshold(search, Columns(search), threshold);
}

/* The corrections that follow must aim at the threshold, which may lie below the tolerance. */
static PetscErrorCode IsResolved(BJDSearch *search, PetscInt columns, PetscBool *resolved)
{
  BJDPair *best = search->ritz.pairs;
  PetscReal threshold;

  PetscFunctionBegin;
  *resolved = PETSC_FALSE;
  if (!search->ritz.measured) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Threshold(search, columns, &threshold));
  *resolved = best->residual <= threshold;
  for (BJDPair *pair = best; pair < best + search->ritz.measured; pair++)
    pair->threshold = fmin(pair->threshold, threshold);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Corrections find what lies near their shifts. Where the wanted values may lie far apart, on a
   curve in the plane, Arnoldi looks all round the spectrum first. */
static PetscErrorCode LookAround(BJDSearch *search, PetscBool *resolved)
{
  const BJDRestart restart = {.keep = LOOK_AROUND_KEEP, .limit = LOOK_AROUND_LENGTH};
  const double *work = &search->problem->context->account.work, deadline = 2 * *work;

  PetscFunctionBegin;
  PetscCall(BJDArnoldiSeed(&search->expander));
  for (PetscInt cycle = 0; !*resolved && (cycle < LOOK_AROUND_CYCLES || *work < deadline);
       cycle++) {
    PetscCall(BJDArnoldiExtend(&search->expander, restart.limit));
    PetscCall(BJDSearchExtract(search, &restart));
    PetscCall(BJDSearchMeasure(search));
    PetscCall(IsResolved(search, 1, resolved));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Restart(BJDProbe *probe, BJDSearch *search, PetscBool seeded)
{
  const BJDPlan *plan = &search->plan;
  PetscBool resolved = PETSC_FALSE;

  PetscFunctionBegin;
  probe->stage = BJD_PROBE_RUNNING;
  probe->foundAtStart = search->basis.found.count;
  probe->local = PETSC_FALSE;
  search->expander.probes = PETSC_TRUE;
  if (!seeded) BJDSearchDropActive(search);
  if (plan->expansion->sequence)
    PetscFunctionReturn(seeded ? BJDArnoldiExtend(&search->expander, plan->restart.limit)
                               : BJDSearchExpand(search));
  if (seeded) PetscFunctionReturn(PETSC_SUCCESS);
  if (plan->looksAround) PetscCall(LookAround(search, &resolved));
  probe->local = !resolved && !plan->expansion->polynomial && !search->problem->hermitian &&
                 BJDGoalIsEnd(&plan->goal);
  PetscCall(BJDExpandRandom(&search->expander, Columns(search)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Good start vectors lock at once, when the guards may still be too rough for the Chebyshev test.
   Those then get one correction first. */
static PetscErrorCode AwaitGuards(BJDSearch *search, PetscBool *waits)
{
  const BJDRitz *ritz = &search->ritz;
  BJDPair last;

  PetscFunctionBegin;
  *waits = ritz->iteration == 1 && ritz->measured && search->plan.expansion->polynomial;
  if (!*waits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &last));
  *waits = !BJDChebyshevTrusts(ritz->pairs, &last);
  if (*waits) PetscCall(BJDSearchMeasure(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProbeAdvance(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  const PetscBool running = BJDProbeIsRunning(probe, search);
  PetscBool clean = BJDBasisRoom(&search->basis) <= 0;
  BJDFilterOutcome filtered = BJD_FILTER_UNFIT;
  PetscBool stopped = PETSC_FALSE, waits = PETSC_FALSE;
  PetscReal runnerUp = INFINITY;

  PetscFunctionBegin;
  *restarted = PETSC_FALSE;
  if (probe->stage == BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  if (!clean && probe->stage == BJD_PROBE_WAITING) PetscCall(AwaitGuards(search, &waits));
  if (waits) PetscFunctionReturn(PETSC_SUCCESS);
  if (!clean && running) PetscCall(IsResolved(search, Columns(search), &clean));
  else if (!clean && !probe->refuted && search->plan.filtersStart)
    PetscCall(BJDChebyshevTest(search, &clean));
  const PetscBool transformed = !clean && !running && !probe->refuted &&
                                search->plan.expansion->transforms &&
                                !BJDGoalIsEnd(&search->plan.goal);
  if (transformed) PetscCall(BJDTransformedTest(search, &clean));
  if (!clean && !running && search->plan.testsDefinite)
    PetscCall(BJDDefiniteTest(search, &filtered));
  if (!clean && !running && search->plan.arnoldiPower && !search->problem->hermitian &&
      !probe->insists)
    PetscCall(BJDArnoldiTest(search, &filtered, &runnerUp));
  if (!clean && !running && !search->problem->hermitian && filtered == BJD_FILTER_UNFIT &&
      (!search->plan.expansion->polynomial || probe->insists))
    PetscCall((search->plan.goal.order == BJD_LARGEST_MAGNITUDE ? BJDPowerTest : BJDRationalTest)(
        search, probe->insists ? insistingEffort : 1, &filtered));
  /* An indefinite preconditioner could let a missed vector shrink. */
  if (filtered == BJD_FILTER_CLEAN && search->problem->hermitian &&
      (probe->refuted || !(search->expander.K->traits.proven || search->plan.frugal)))
    filtered = BJD_FILTER_UNFIT;
  /* A filter that was cut short has shown nothing, and a resumed solve starts it again. */
  if (filtered == BJD_FILTER_SEEDED || filtered == BJD_FILTER_SUSPECT || (transformed && !clean))
    PetscCall(BJDIsStopped(search->expander.stop, &stopped));
  if (stopped) {
    probe->stage = BJD_PROBE_WAITING;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (filtered == BJD_FILTER_CLEAN) clean = PETSC_TRUE, probe->local = PETSC_FALSE;
  if (!clean && !running) {
    probe->suspects = filtered == BJD_FILTER_SUSPECT;
    PetscCall(Restart(probe, search, filtered != BJD_FILTER_UNFIT));
    /* With a singular B there may be no further finite eigenvalue to find. */
    clean = search->basis.size == search->basis.fixed;
    *restarted = !clean;
  }
  if (!clean) PetscFunctionReturn(PETSC_SUCCESS);
  probe->stage = BJD_PROBE_PASSED;
  probe->iterated = running;
  if (search->ritz.count) probe->runnerUp = search->ritz.pairs->key;
  if (isfinite(runnerUp))
    probe->runnerUp = search->ritz.count ? fmin(probe->runnerUp, runnerUp) : runnerUp;
  if (running && probe->suspects && search->ritz.measured) {
    BJDPair last;
    PetscCall(BJDLastWanted(search, &last));
    probe->local = probe->runnerUp - last.key > 10 * BJDResolution(&last);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProbeInsist(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  if (search->problem->hermitian || probe->insists || !(probe->stalled || probe->local))
    return PETSC_SUCCESS;
  *probe = (BJDProbe){.insists = PETSC_TRUE, .runnerUp = probe->runnerUp};
  return BJDProbeAdvance(probe, search, restarted);
}
