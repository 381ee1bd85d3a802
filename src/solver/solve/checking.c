/* Which check for missed values decides: the probe, a dense solve, or the inertia. */
#include "solver/certify/inertia.h"
#include "solver/solve/state.h"

/* Sends the search back to the probe if the inertia shows a missed eigenvalue. Unless the count is
   `needed`, the probe stands where there is none. */
static PetscErrorCode Count(BJDSolver *solver, PetscBool needed)
{
  const BJDFound *found = &solver->search.basis.found;
  const BJDGoal *goal = &solver->policy.goal;
  BJDOutcome *outcome = solver->outcome;
  const char *obstacle = "nothing may be factored";
  PetscInt missing = 0;

  PetscFunctionBegin;
  if (solver->settings->verify || !BJDNeverFactors(solver->settings) ||
      (BJDGoalIsEnd(goal) && !BJDGoalIsRegion(goal)))
    PetscCall(BJDInertiaMissing(solver->problem, goal, found, &missing, &obstacle));
  solver->counted = !missing;
  if (obstacle && !needed) PetscFunctionReturn(PETSC_SUCCESS);
  outcome->certificate =
      obstacle
          ? (BJDCertificate){.obstacle = obstacle, .probeFailure = BJDProbeFailure(&solver->probe)}
          : BJDCertificateOfInertia();
  if (!missing) PetscFunctionReturn(PETSC_SUCCESS);
  BJDSolverCheckAgain(solver);
  solver->probe.refuted = PETSC_TRUE;
  if (found->count == solver->foundAtCount && ++solver->fruitlessProbes >= MAX_FRUITLESS_PROBES) {
    PetscCall(BJDNote(&solver->resources->warnings,
                      "The inertia shows %" PetscInt_FMT " wanted eigenvalues that were not found.",
                      missing));
    outcome->reason = BJD_DIVERGED_UNCHECKED;
  }
  solver->foundAtCount = found->count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A repair unlocks pairs, and the search may not have found them all again. */
static PetscErrorCode CompareWithCertified(BJDSolver *solver)
{
  const BJDFound *found = &solver->search.basis.found;
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(found, &order));
  for (PetscInt j = 0; j < PetscMin(found->count, solver->certifiedCount); j++) {
    const BJDPair *pair = &found->pairs[order[j]];
    if (pair->key <= solver->certifiedKeys[j] + 10 * BJDResolution(pair)) continue;
    BJDSolverCheckAgain(solver);
    solver->outcome->lostPairs = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RememberCertified(BJDSolver *solver)
{
  const BJDFound *found = &solver->search.basis.found;
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(found, &order));
  solver->certifiedCount = PetscMin(found->count, solver->policy.goal.count);
  PetscCall(PetscFree(solver->certifiedKeys));
  PetscCall(PetscMalloc1(solver->certifiedCount, &solver->certifiedKeys));
  for (PetscInt j = 0; j < solver->certifiedCount; j++)
    solver->certifiedKeys[j] = found->pairs[order[j]].key;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Beside pairs of another goal, after values near the shift went first, for a value known to be
 * missing, or for the copies that one sequence cannot see, the probe is the search, and runs even
 * if no check is asked for. */
static PetscBool NeedsProbe(const BJDSolver *solver)
{
  return solver->settings->check != BJD_CHECK_NONE || solver->inheritsPairs ||
         solver->policy.nearShiftPhases || solver->probe.refuted ||
         (solver->policy.plan.transform == BJD_CHEBYSHEV_POLYNOMIAL &&
          solver->policy.goal.count > 1);
}

static PetscBool HasCheapDenseSolve(const BJDSolver *solver)
{
  return solver->settings->check != BJD_CHECK_NONE &&
         solver->search.plan.denseSeconds <=
             fmax(solver->problem->context->account.work, leastProbeSeconds);
}

/* A heuristic gives way to a cheap dense solve. A probe that has settled nothing gives way to any,
 * or else tries harder. */
static PetscErrorCode Probe(BJDSolver *solver, PetscBool *restarted)
{
  BJDProbe *probe = &solver->probe;
  BJDOutcome *outcome = solver->outcome;

  PetscFunctionBegin;
  PetscCall(BJDProbeAdvance(probe, &solver->search, restarted));
  const PetscBool weak =
      probe->certificate.kind == BJD_CERTIFICATE_HEURISTIC && HasCheapDenseSolve(solver);
  if (probe->stage != BJD_PROBE_PASSED || !(weak || BJDProbeFailure(probe)))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (isinf(solver->search.plan.denseSeconds))
    PetscFunctionReturn(BJDProbeRepeat(probe, &solver->search, restarted));
  BJDSolverCheckAgain(solver);
  PetscCall(BJDAskLimits(solver->resources, &outcome->reason));
  *restarted = !outcome->reason;
  if (*restarted) PetscCall(BJDSolverTakeWholeSpace(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the search has paid for a factorization already. */
static PetscBool HasAffordableCount(const BJDSolver *solver)
{
  const BJDFactor *factor = solver->pc.factor;

  return solver->problem->hermitian && solver->settings->check != BJD_CHECK_NONE && factor &&
         factor->computed;
}

/* No Hermitian solve ends on one, unless it was asked for no check, or a count follows anyway. */
static PetscBool RestsOnHeuristic(const BJDSolver *solver)
{
  const BJDProbe *probe = &solver->probe;

  return solver->problem->hermitian && solver->settings->check != BJD_CHECK_NONE &&
         !solver->settings->verify && probe->stage == BJD_PROBE_PASSED &&
         probe->certificate.kind == BJD_CERTIFICATE_HEURISTIC && !probe->unbounded &&
         !solver->counted;
}

/* By a count if a factorization has proved affordable, or B is too uneven for products to settle
   much. Else by the last bound, whose failure leaves a count at any price. */
static PetscErrorCode ReplaceHeuristic(BJDSolver *solver, PetscBool *restarted)
{
  const BJDProblem *problem = solver->problem;
  BJDProbe *probe = &solver->probe;

  PetscFunctionBegin;
  if (HasAffordableCount(solver) || BJDMassHidesLightParts(problem)) {
    PetscCall(Count(solver, PETSC_FALSE));
    if (solver->outcome->certificate.byInertia || probe->stage != BJD_PROBE_PASSED)
      PetscFunctionReturn(PETSC_SUCCESS);
    solver->counted = PETSC_FALSE;
  }
  const double before = problem->context->account.work;
  probe->lastSeconds = solver->lastBoundSeconds;
  PetscCall(BJDProbeLastBound(probe, &solver->search, restarted));
  solver->lastBoundSeconds += problem->context->account.work - before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The probe, or a count that spares it a search. If that has an obstacle, the search runs after
 * all. */
static PetscErrorCode ProbeOrCount(BJDSolver *solver, PetscBool *restarted)
{
  BJDProbe *probe = &solver->probe;

  PetscFunctionBegin;
  if (probe->stage == BJD_PROBE_PASSED) PetscFunctionReturn(Probe(solver, restarted));
  probe->mayDefer = HasAffordableCount(solver) && !solver->counted && !solver->inheritsPairs;
  PetscCall(Probe(solver, restarted));
  probe->mayDefer = PETSC_FALSE;
  if (probe->stage != BJD_PROBE_PASSED || probe->certificate.kind)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Count(solver, PETSC_FALSE));
  if (solver->outcome->certificate.byInertia) PetscFunctionReturn(PETSC_SUCCESS);
  probe->stage = BJD_PROBE_WAITING;
  solver->counted = PETSC_FALSE;
  if (!solver->outcome->reason) PetscCall(Probe(solver, restarted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverCertify(BJDSolver *solver, PetscBool *restarted)
{
  BJDCertificate *certificate = &solver->outcome->certificate;
  BJDProbe *probe = &solver->probe;
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(&solver->search, &last));
  if (solver->repairs && probe->stage == BJD_PROBE_PASSED) PetscCall(CompareWithCertified(solver));
  if (!NeedsProbe(solver)) probe->stage = BJD_PROBE_PASSED;
  if (solver->request->counted && last.key < solver->request->countedKey) {
    *probe = (BJDProbe){.stage = BJD_PROBE_PASSED, .runnerUp = INFINITY};
    *certificate = BJDCertificateOfInertia();
    solver->counted = PETSC_TRUE;
  }
  PetscCall(ProbeOrCount(solver, restarted));
  if (probe->stage != BJD_PROBE_PASSED) PetscFunctionReturn(PETSC_SUCCESS);
  if (RestsOnHeuristic(solver)) PetscCall(ReplaceHeuristic(solver, restarted));
  if (probe->stage == BJD_PROBE_RUNNING) PetscFunctionReturn(PETSC_SUCCESS);

  const PetscBool passed = probe->stage == BJD_PROBE_PASSED;
  const PetscBool needsCount = solver->settings->verify || BJDProbeFailure(probe);
  if (passed && solver->settings->check != BJD_CHECK_NONE && !certificate->kind && !needsCount)
    *certificate = probe->certificate;
  if (passed && needsCount && !solver->counted) PetscCall(Count(solver, PETSC_TRUE));
  if (solver->outcome->reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(probe->stage == BJD_PROBE_PASSED ? RememberCertified(solver)
                                             : BJDProbeAdvance(probe, &solver->search, restarted));
  PetscFunctionReturn(PETSC_SUCCESS);
}
