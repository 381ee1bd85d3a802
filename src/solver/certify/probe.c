/* The search for a missed eigenvalue. A block method sees only as many copies of a multiple value
   as it has had random vectors, so once the wanted pairs are found it starts again from fresh ones,
   and goes on until their best value is clearly no better than the last wanted one. */
#include "solver/certify/certify.h"

static const double probeRarity = 1e-5, probeFraction = 0.02; /* derived: see Threshold() */
enum { MOST_COPIES = 6 };                                     /* limit */
enum { SCAN_LENGTH = 48, SCAN_KEEP = 20, SCAN_CYCLES = 4 };   /* trial */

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
  const PetscReal visible = fmax(distance * best->normBx, best->tolerance) /
                            sqrt(fmax(search->problem->balance.spread, 1));
  *threshold = fmax(isfinite(visible) ? fraction * visible : 0, best->rounding);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Columns(const BJDSearch *search)
{
  return BJDPlanHasOneSequence(&search->plan) ? 1 : BJDSearchWidth(search, 1);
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
  *resolved = best->residual <= threshold && isfinite(best->key);
  for (BJDPair *pair = best; pair < best + search->ritz.measured; pair++)
    pair->threshold = fmin(pair->threshold, threshold);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Corrections find what lies near their shifts. Where the wanted values may lie far apart, on a
   curve in the plane, Arnoldi looks all round the spectrum first. */
static PetscErrorCode ScanSpectrum(BJDSearch *search, PetscBool *resolved)
{
  const BJDRestart restart = {.keep = SCAN_KEEP, .limit = SCAN_LENGTH};
  const double *work = &search->problem->context->account.work, deadline = 2 * *work;

  PetscFunctionBegin;
  PetscCall(BJDArnoldiSeed(&search->expander));
  for (PetscInt cycle = 0; !*resolved && (cycle < SCAN_CYCLES || *work < deadline); cycle++) {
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
  probe->local = probe->unbounded = PETSC_FALSE;
  search->expander.probes = PETSC_TRUE;
  if (!seeded) BJDSearchDropActive(search);
  if (plan->expansion->arnoldi)
    PetscFunctionReturn(seeded ? BJDArnoldiExtend(&search->expander, plan->restart.limit)
                               : BJDSearchExpand(search));
  if (seeded) PetscFunctionReturn(PETSC_SUCCESS);
  if (plan->transform == BJD_CHEBYSHEV_POLYNOMIAL && !plan->single)
    PetscFunctionReturn(plan->expansion->start(&search->expander));
  if (plan->scansSpectrum) PetscCall(ScanSpectrum(search, &resolved));
  probe->local = !resolved && !plan->expansion->polynomial && !search->problem->hermitian &&
                 BJDGoalIsEnd(&plan->goal);
  PetscCall(BJDExpandRandom(&search->expander, Columns(search)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Good start vectors lock at once, when the guards may still be too rough for the Chebyshev bound.
   Those then get one correction first. */
static PetscErrorCode AwaitGuards(BJDSearch *search, PetscBool *waits)
{
  const BJDRitz *ritz = &search->ritz;
  BJDPair last;

  PetscFunctionBegin;
  *waits = ritz->iteration == 1 && ritz->measured && search->plan.expansion->polynomial &&
           search->plan.filtersStart;
  if (!*waits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &last));
  *waits = !BJDChebyshevTrusts(ritz->pairs, &last);
  if (*waits) PetscCall(BJDSearchMeasure(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tries the bounds in turn, until one holds or seeds the search. *tried is the last, or NULL. */
static PetscErrorCode TryBounds(BJDProbe *probe, BJDSearch *search, const BJDBound **tried,
                                BJDBoundOutcome *outcome)
{
  static const BJDBound *const bounds[] = {&BJDChebyshevBound, &BJDLanczosBound, &BJDCGBound,
                                           &BJDDeflatedBound,  &BJDArnoldiBound, &BJDPowerBound,
                                           &BJDRationalBound,  &BJDRingBound};

  PetscFunctionBegin;
  *tried = NULL;
  *outcome = BJD_BOUND_UNFIT;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(bounds) && *outcome == BJD_BOUND_UNFIT; k++)
    if (bounds[k]->applies(probe, search))
      PetscCall((*tried = bounds[k])->run(probe, search, outcome));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Pass(BJDProbe *probe, const BJDSearch *search, BJDCertificateKind kind,
                 const char *method)
{
  probe->stage = BJD_PROBE_PASSED;
  probe->certificate = (BJDCertificate){.kind = kind, .method = method};
  if (search->ritz.count) probe->runnerUp = search->ritz.pairs->key;
}

static PetscErrorCode Begin(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  const PetscReal former = probe->runnerUp;
  PetscBool stopped = PETSC_FALSE;
  BJDBoundOutcome outcome;
  const BJDBound *bound;

  PetscFunctionBegin;
  probe->runnerUp = INFINITY;
  PetscCall(TryBounds(probe, search, &bound, &outcome));
  const PetscReal seen = probe->runnerUp;
  if (isinf(seen)) probe->runnerUp = former;
  if (outcome == BJD_BOUND_HOLDS) {
    probe->local = probe->unbounded = PETSC_FALSE;
    Pass(probe, search, BJD_CERTIFICATE_BOUND, bound->name);
    probe->runnerUp = fmin(probe->runnerUp, seen);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* A bound that was cut short has shown nothing, and a resumed solve starts it again. */
  if (bound) PetscCall(BJDIsStopped(search->expander.stop, &stopped));
  probe->stage = BJD_PROBE_WAITING;
  if (stopped) PetscFunctionReturn(PETSC_SUCCESS);
  if (outcome == BJD_BOUND_GIVES_UP) {
    probe->local = probe->repeats = PETSC_TRUE;
    Pass(probe, search, BJD_CERTIFICATE_NONE, NULL);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (outcome == BJD_BOUND_UNFIT && probe->mayDefer && !probe->refuted) {
    Pass(probe, search, BJD_CERTIFICATE_NONE, NULL);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  probe->suspects = outcome == BJD_BOUND_SUSPECT;
  PetscCall(Restart(probe, search, outcome != BJD_BOUND_UNFIT));
  *restarted = search->basis.size > search->basis.fixed;
  /* With a singular B there may be no further finite eigenvalue to find. */
  if (!*restarted) Pass(probe, search, BJD_CERTIFICATE_BOUND, "exhaustion");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A copy of the last value lets no bound hold until it is deflated too. */
static PetscBool MayLockBest(const BJDSearch *search)
{
  const PetscInt count = search->plan.goal.count;

  return search->plan.transform == BJD_CHEBYSHEV_POLYNOMIAL &&
         search->basis.found.count < 2 * count + MOST_COPIES &&
         search->ritz.pairs->residual <=
             BJDPlanThreshold(&search->plan, search->problem->conv, search->ritz.pairs);
}

static PetscErrorCode Continue(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  PetscBool resolved;
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(IsResolved(search, Columns(search), &resolved));
  if (search->ritz.measured && MayLockBest(search)) {
    PetscCall(BJDSearchLockLeading(search, 1));
    PetscFunctionReturn(Begin(probe, search, restarted));
  }
  if (!resolved) PetscFunctionReturn(PETSC_SUCCESS);
  /* The search has brought the guards that a bound may have lacked. */
  BJDBoundOutcome outcome = BJD_BOUND_UNFIT;
  if (search->problem->hermitian && BJDChebyshevBound.applies(probe, search))
    PetscCall(BJDChebyshevBound.run(probe, search, &outcome));
  if (outcome == BJD_BOUND_HOLDS)
    Pass(probe, search, BJD_CERTIFICATE_BOUND, BJDChebyshevBound.name);
  else Pass(probe, search, BJD_CERTIFICATE_HEURISTIC, "restart");
  PetscCall(BJDLastWanted(search, &last));
  if (probe->suspects) probe->local = probe->runnerUp - last.key > 10 * BJDResolution(&last);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProbeAdvance(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  PetscBool waits = PETSC_FALSE;

  PetscFunctionBegin;
  *restarted = PETSC_FALSE;
  if (probe->stage == BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  if (BJDBasisRoom(&search->basis) <= 0) {
    Pass(probe, search, BJD_CERTIFICATE_COUNT, "dense");
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (BJDProbeIsRunning(probe, search)) PetscFunctionReturn(Continue(probe, search, restarted));
  if (probe->stage == BJD_PROBE_WAITING) PetscCall(AwaitGuards(search, &waits));
  if (!waits) PetscCall(Begin(probe, search, restarted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Inside a cluster the residual may stop at the tolerance, like those of the wanted pairs. */
void BJDProbeGiveUp(BJDProbe *probe, const BJDSearch *search)
{
  probe->stalled = !search->ritz.measured || !BJDPairPasses(search->ritz.pairs);
  Pass(probe, search, BJD_CERTIFICATE_HEURISTIC, "restart");
}

PetscErrorCode BJDProbeLastBound(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  BJDBoundOutcome outcome = BJD_BOUND_UNFIT;
  PetscBool stopped;

  PetscFunctionBegin;
  if (BJDLastBound.applies(probe, search)) PetscCall(BJDLastBound.run(probe, search, &outcome));
  PetscCall(BJDIsStopped(search->expander.stop, &stopped));
  if (outcome == BJD_BOUND_HOLDS) {
    probe->stalled = probe->local = PETSC_FALSE;
    probe->certificate =
        (BJDCertificate){.kind = BJD_CERTIFICATE_BOUND, .method = BJDLastBound.name};
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (outcome == BJD_BOUND_SEEDED &&
      (stopped || search->basis.found.count > probe->foundAtSeeding)) {
    if (!stopped) probe->foundAtSeeding = search->basis.found.count;
    probe->stalled = PETSC_FALSE;
    PetscCall(Restart(probe, search, PETSC_TRUE));
    *restarted = search->basis.size > search->basis.fixed;
  } else if (outcome == BJD_BOUND_SEEDED) {
    BJDSearchDropActive(search);
  }
  probe->unbounded = !*restarted;
  if (probe->unbounded) probe->stage = BJD_PROBE_PASSED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *BJDProbeFailure(const BJDProbe *probe)
{
  return probe->stalled     ? "The probe for missed eigenvalues found none, but did not converge."
         : probe->unbounded ? "The probe for missed eigenvalues found none, but could not rule "
                              "them out. -bjd_check none does without it."
         : probe->local
             ? "The probe for missed eigenvalues saw only the surroundings of those found. Better "
               "ones "
               "may lie far away in the complex plane: try -bjd_target there, or more memory."
             : NULL;
}

PetscErrorCode BJDProbeRepeat(BJDProbe *probe, BJDSearch *search, PetscBool *restarted)
{
  if (search->problem->hermitian || probe->repeats) return PETSC_SUCCESS;
  *probe = (BJDProbe){.repeats = PETSC_TRUE, .runnerUp = probe->runnerUp};
  return BJDProbeAdvance(probe, search, restarted);
}
