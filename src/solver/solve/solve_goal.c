/* The course of a solve: what follows each outer iteration, and how it ends. */
#include "solver/solve/state.h"

enum { MAX_REPAIRS = 4 }; /* limit */

static BJDSurroundings Surroundings(const BJDSolver *solver)
{
  const BJDBasis *basis = &solver->search.basis;
  const BJDPreconditioning *pc = &solver->pc;
  const PetscBool exact = pc->K.traits.quality == BJD_PC_EXACT && !pc->K.traits.relaxed &&
                          !solver->settings->preconditionerMat;

  return (BJDSurroundings){.foundCount = basis->found.count,
                           .found = basis->found.pairs,
                           .ritz = &solver->search.ritz,
                           .guards = BJDBasisActive(basis, basis->V),
                           .inverse = exact ? &pc->K : NULL,
                           .shift = pc->shift,
                           .mayFactor = !BJDNeverFactors(solver->settings)};
}

static BJDConvergedReason Success(const BJDOutcome *outcome)
{
  return outcome->certificate.obstacle ? BJD_DIVERGED_UNCHECKED : BJD_CONVERGED_TOL;
}

/* Ends the search if its pairs pass the final test, or cannot. A slice tests all that it has found.
 */
static PetscErrorCode TestPairs(BJDSolver *solver, PetscBool *restarted)
{
  const BJDSurroundings around = Surroundings(solver);
  BJDOutcome *outcome = solver->outcome;
  BJDResult *result = &outcome->result;
  BJDGoal goal = solver->policy.goal;

  PetscFunctionBegin;
  if (BJDGoalIsRegion(&goal)) goal.count = solver->search.basis.found.count;
  PetscCall(BJDResultCompute(&solver->search.basis, &goal, &around, solver->repairs < 2, result));
  PetscCall(BJDSolverJudgeSensitivity(solver));
  /* An SVD tests its own values, and goes on where these lack digits. */
  if (solver->settings->svd) result->rejection = NULL;
  if (result->rejection) {
    outcome->reason = BJD_DIVERGED_ACCURACY;
    PetscCall(BJDResultReject(result, result->rejection, &solver->resources->warnings));
  } else if (result->converged) {
    outcome->reason = Success(outcome);
  } else if (result->improvable < 0 || solver->repairs++ == MAX_REPAIRS) {
    outcome->reason = result->improvable < 0 ? BJD_DIVERGED_ROUNDING : BJD_DIVERGED_STAGNATION;
  } else {
    *restarted = PETSC_TRUE;
    PetscCall(BJDSolverRepair(solver, result->improvable));
    PetscCall(BJDResultReset(result));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The count that turned a target into the low end was taken a little below it, if at all. Values in
   between are not in the order of their distances. */
static PetscBool HasValueBelowTarget(const BJDSolver *solver)
{
  const BJDFound *found = &solver->search.basis.found;
  const PetscReal target = PetscRealPart(solver->request->goal.target);

  for (const BJDPair *pair = found->pairs; pair < found->pairs + found->count; pair++)
    if (creal(pair->value) < target - BJDResolution(pair)) return PETSC_TRUE;
  return PETSC_FALSE;
}

/* Takes the wanted pairs, which are all found, through the stages that are asked for. *restarted
   says that the active space was replaced, and needs no expansion. */
static PetscErrorCode TryToEnd(BJDSolver *solver, PetscBool *restarted)
{
  const BJDRequest *request = solver->request;
  BJDOutcome *outcome = solver->outcome;

  PetscFunctionBegin;
  if (request->goal.exact) {
    if (!solver->search.basis.found.count) outcome->reason = BJD_CONVERGED_TOL;
    PetscFunctionReturn(outcome->reason ? PETSC_SUCCESS : TestPairs(solver, restarted));
  }
  /* No probe follows in the whole space, so its values must be extracted in the true order. */
  *restarted = solver->policy.nearShiftCount && BJDBasisRoom(&solver->search.basis) <= 0;
  PetscCall(BJDSolverEndNearShift(solver));
  if (solver->turnedToLowEnd && HasValueBelowTarget(solver))
    PetscCall(BJDSolverRedirect(solver, request->goal, restarted));
  if (*restarted) PetscFunctionReturn(PETSC_SUCCESS);
  if (request->until == BJD_UNTIL_FOUND) {
    outcome->reason = BJD_CONVERGED_TOL;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDSolverCertify(solver, restarted));
  if (outcome->reason || solver->probe.stage != BJD_PROBE_PASSED)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (request->until == BJD_UNTIL_CERTIFIED) outcome->reason = Success(outcome);
  else PetscCall(TestPairs(solver, restarted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The policy has nothing left to try. A probe that stalls leaves the question to other checks, and
   a counted slice may yet be cut anew. */
static PetscErrorCode GiveUp(BJDSolver *solver, PetscBool *restarted)
{
  if (solver->request->goal.exact && solver->request->slice.failures < MAX_FAILED_SLICES / 4)
    return TryToEnd(solver, restarted);
  if (solver->search.ritz.pending) {
    solver->outcome->reason = BJD_DIVERGED_STAGNATION;
    return PETSC_SUCCESS;
  }
  BJDProbeGiveUp(&solver->probe, &solver->search);
  return TryToEnd(solver, restarted);
}

static PetscErrorCode Save(BJDSolver *solver)
{
  const BJDRequest *request = solver->request;
  const BJDConvergedReason reason = solver->outcome->reason;
  BJDResources *resources = solver->resources;

  if (request->slice.save)
    return reason ? PETSC_SUCCESS : request->slice.save(request->slice.context);
  return BJDCheckpointSave(&resources->checkpoint, &solver->search, &solver->probe,
                           reason < 0 || (reason && request->until == BJD_UNTIL_TESTED),
                           &resources->warnings);
}

static PetscErrorCode Decide(BJDSolver *solver, BJDNext *next)
{
  BJDConvergedReason *reason = &solver->outcome->reason;
  PetscBool ready = !solver->search.ritz.pending, restarted = PETSC_FALSE, stagnated = PETSC_FALSE;

  PetscFunctionBegin;
  if (solver->request->slice.pairs) PetscCall(BJDSliceWatch(solver, &ready, &restarted));
  if (ready) PetscCall(TryToEnd(solver, &restarted));
  if (!*reason) PetscCall(BJDAskLimits(solver->resources, reason));
  if (!*reason && !restarted) PetscCall(BJDSolverReview(solver, &stagnated));
  if (stagnated) PetscCall(GiveUp(solver, &restarted));
  PetscCall(Save(solver));
  solver->endsEarly = solver->probe.stage == BJD_PROBE_WAITING;
  *next = *reason ? BJD_NEXT_STOP : restarted ? BJD_NEXT_AGAIN : BJD_NEXT_EXPAND;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AfterIteration(void *solver, BJDNext *next)
{
  const BJDCallbacks *callbacks = &((BJDSolver *)solver)->resources->callbacks;

  PetscCall(callbacks->monitor(callbacks->caller));
  return Decide(solver, next);
}

/* Brings the search to where its first iteration can follow. */
static PetscErrorCode Begin(BJDSolver *solver, BJDNext *next)
{
  const BJDRequest *request = solver->request;
  PetscBool restarted = PETSC_FALSE;

  PetscFunctionBegin;
  *next = BJD_NEXT_AGAIN;
  if (!solver->started) {
    solver->started = PETSC_TRUE;
    PetscFunctionReturn(request->slice.pairs ? BJDSliceBegin(solver) : BJDSolverLoadBasis(solver));
  }
  /* The test of sensitivity may have taken the factor's memory. */
  if (request->continues && solver->pc.K.traits.quality == BJD_PC_EXACT && solver->pc.factor &&
      !solver->pc.factor->computed)
    PetscCall(BJDSolverAim(solver, solver->policy.goal));
  PetscCall(request->continues ? BJDSolverSetCount(solver, request->goal.count)
                               : BJDSolverRedirect(solver, request->goal, &restarted));
  if (!restarted) PetscCall(Decide(solver, next));
  if (*next == BJD_NEXT_EXPAND) PetscCall(BJDSearchExpand(&solver->search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Search(BJDSolver *solver)
{
  const BJDOutcome *outcome = solver->outcome;
  BJDNext next;

  PetscFunctionBegin;
  PetscCall(Begin(solver, &next));
  solver->endsEarly = solver->probe.stage == BJD_PROBE_WAITING;
  if (next != BJD_NEXT_STOP)
    PetscCall(BJDSearchRun(&solver->search, &solver->endsEarly, AfterIteration, solver));
  if (outcome->result.count || outcome->reason > 0) PetscFunctionReturn(PETSC_SUCCESS);
  /* After an early end the best Ritz pairs stand in for the rest. */
  PetscCall(BJDSearchLockBest(&solver->search));
  PetscCall(BJDSolverEndNearShift(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where rounding errors blur a value, neither its residual nor a count shows that it is right. */
static PetscErrorCode RejectBlurredValues(BJDSolver *solver)
{
  const BJDFound *found = &solver->search.basis.found;
  BJDOutcome *outcome = solver->outcome;
  const char *cause;
  PetscInt *order;

  PetscFunctionBegin;
  if ((outcome->reason != BJD_CONVERGED_TOL && outcome->reason != BJD_DIVERGED_STAGNATION) ||
      solver->problem->eliminated.suffice || solver->settings->svd)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDFoundSort(found, &order));
  PetscCall(BJDResultFindBlur(&outcome->result, solver->problem,
                              PetscMin(found->count, solver->policy.goal.count), found->pairs,
                              order, isfinite(outcome->next) ? fabs(outcome->next) : 0, &cause));
  if (!cause) PetscFunctionReturn(PETSC_SUCCESS);
  outcome->reason = BJD_DIVERGED_ACCURACY;
  PetscCall(BJDResultReject(&outcome->result, cause, &solver->resources->warnings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conclude(BJDSolver *solver)
{
  BJDOutcome *outcome = solver->outcome;

  PetscFunctionBegin;
  outcome->next = solver->probe.runnerUp;
  outcome->atEnd = BJDGoalIsEnd(&solver->policy.goal);
  if (outcome->reason > 0 && solver->request->until != BJD_UNTIL_TESTED)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!outcome->result.count)
    PetscCall(BJDResultCompute(&solver->search.basis, &solver->policy.goal, &(BJDSurroundings){0},
                               PETSC_TRUE, &outcome->result));
  PetscCall(RejectBlurredValues(solver));
  if (solver->probe.rings.count && solver->probe.rings.finite < solver->policy.goal.radius)
    PetscCall(
        BJDNote(&solver->resources->warnings,
                "Eigenvalues beyond %.1e in modulus were not looked for: rounding errors bring "
                "the infinite ones of the constraints that near.",
                solver->probe.rings.finite * solver->problem->unit));
  /* A search that has turned to the low end leaves a cluster on the target in ascending order. */
  if (solver->turnedToLowEnd)
    BJDResultSort(&outcome->result, BJDDistance,
                  solver->problem->unit * PetscRealPart(solver->request->goal.target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDSolver *solver)
{
  const BJDRequest *request = solver->request;
  BJDOutcome *outcome = solver->outcome;
  const BJDPreconditioning *pc = &solver->pc;

  PetscFunctionBegin;
  PetscCall(BJDResultReset(&outcome->result));
  outcome->reason = BJD_CONVERGED_ITERATING;
  outcome->lostPairs = PETSC_FALSE;
  if (request->slice.pairs && !solver->search.ritz.iteration)
    solver->search.ritz.iteration = solver->resources->checkpoint.resumedAt;
  if (!solver->started && !request->continues) PetscCall(BJDSolverAim(solver, request->goal));
  const PetscBool counts =
      pc->factor && pc->K.traits.quality == BJD_PC_EXACT && !pc->K.traits.relaxed;
  outcome->shift = PetscRealPart(pc->shift);
  outcome->negatives = counts ? pc->factor->negatives : -1;
  if (request->until == BJD_UNTIL_FACTORED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Search(solver));
  PetscCall(request->slice.pairs ? BJDSliceEnd(solver) : Conclude(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolveGoal(BJDSolver *solver, const BJDRequest *request, BJDOutcome *outcome)
{
  solver->request = request;
  solver->outcome = outcome;
  const PetscErrorCode error = Solve(solver);
  solver->request = NULL;
  solver->outcome = NULL;
  return error;
}
