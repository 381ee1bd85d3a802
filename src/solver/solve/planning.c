/* Tells the policy how things stand, and has its decisions carried out. */
#include "block/lanczos.h"
#include "solver/certify/inertia.h"
#include "solver/expand/table.h"
#include "solver/solve/state.h"

static const double repairTightening = 5;              /* trial: of the strictness */
enum { BOUND_LANCZOS_STEPS = 20, PLACING_STEPS = 14 }; /* trial */

BJDFacts BJDProblemFacts(const BJDProblem *problem, const BJDSettings *settings)
{
  BJDPair ends[] = {{.value = problem->A->profile.lower, .normBx = 1},
                    {.value = problem->A->profile.upper, .normBx = 1}};

  for (int end = 0; end < 2; end++) BJDSetTolerance(problem, 0, &ends[end]);
  return (BJDFacts){.A = problem->A->profile,
                    .tolerances = {ends[0].tolerance, ends[1].tolerance},
                    .rows = (double)problem->space->globalRows,
                    .nonzeros = problem->A->nonzeros,
                    .ranks = problem->context->ranks,
                    .threads = problem->context->totalThreads,
                    .bandwidth = problem->context->bandwidth,
                    .stiffMass = settings->buckling,
                    .hasPcMatrix = settings->preconditionerMat != NULL,
                    .dominant = problem->dominant != NULL,
                    .hermitian = problem->hermitian,
                    .assembled = problem->A->aij != NULL,
                    .onPanels = problem->A->onPanels,
                    .inSingle = problem->A->aij || problem->A->callback.inSingle,
                    .sampledRows = !problem->A->aij && problem->A->columnSums,
                    .factorable = BJDProblemHasEntries(problem),
                    .hasMass = problem->B != NULL,
                    .singularMass = problem->mass.singular,
                    .onlyEmptyRows = problem->mass.onlyEmptyRows,
                    .tinyMass = problem->mass.tiny,
                    .invertsMass = problem->mass.factor != NULL,
                    .standardizable = BJDProblemIsStandardizable(problem),
                    .massNorm = problem->B ? problem->B->profile.norm : 1,
                    .ratios = {problem->mass.ratios[0], problem->mass.ratios[1]},
                    .expansion = BJDExpansionOf(settings->inner),
                    .method = settings->method,
                    .precision = settings->precision,
                    .wantsFactor = settings->wantsFactor,
                    .wantsMultigrid = settings->wantsMultigrid,
                    .wantsDiagonals = settings->storage.format == BJD_STORAGE_DIAGONALS,
                    .blockSize = settings->blockSize,
                    .basisSize = settings->mpd ? settings->mpd : settings->ncv,
                    .userInverse = settings->inverse != NULL,
                    .fixedPC = settings->pcType != NULL,
                    .userPC = settings->pcType && strcmp(settings->pcType, PCNONE) != 0};
}

static BJDFacts Facts(const BJDSolver *solver)
{
  BJDFacts facts = BJDProblemFacts(solver->problem, solver->settings);

  facts.constrained = solver->constrained;
  facts.restricted = solver->deflates || solver->problem->eliminated.rows;
  return facts;
}

static PetscReal BestKey(const BJDFound *found)
{
  PetscReal best = INFINITY;

  for (PetscInt j = 0; j < found->count; j++) best = fmin(best, found->pairs[j].key);
  return best;
}

static BJDStatus Status(const BJDSolver *solver)
{
  const BJDSearch *search = &solver->search;
  const BJDPreconditioning *pc = &solver->pc;
  const BJDProblem *problem = solver->problem;

  return (BJDStatus){
      .ritz = &search->ritz,
      .found = search->basis.found.count,
      .bestKey = BestKey(&search->basis.found),
      .deflated = search->basis.found.deflated,
      .room = BJDBasisRoom(&search->basis),
      .feedback = search->expander.feedback,
      .stage = solver->probe.stage,
      .work = problem->context->account.work,
      .memory = BJDBudgetForVectors(problem->context, &problem->shifted->budget) -
                (problem->context->device == BJD_DEVICE_CUDA && pc->factor && pc->factor->computed
                     ? pc->factor->cost.deviceBytes
                     : 0),
      .K = pc->K.traits,
      .hasShift = pc->hasShift,
      .shift = pc->shift,
      .hasForecast = pc->hasForecast,
      .forecast = pc->forecast,
      .filter = BJDSolverForecastFilter(solver),
      .hasFilter = pc->filter.degree > 0,
      .noMultigrid = pc->noMultigrid,
      .analysed = pc->factor != NULL,
      .noFactor = pc->noFactor || (solver->settings->wantsMultigrid && !pc->noMultigrid &&
                                   solver->policy.goal.order == BJD_SMALLEST_REAL),
      .factor = pc->factor ? pc->factor->cost : (BJDFactorCost){0}};
}

/* A build with --enable-plan-checks asserts that all ranks are about to do the same. */
static PetscErrorCode CheckAgreement(const BJDSolver *solver, BJDAction action)
{
  PetscFunctionBegin;
  if (!BJD_CHECK_PLANS) PetscFunctionReturn(PETSC_SUCCESS);
  const BJDPlan *p = &solver->policy.plan;
  const BJDStatus status = Status(solver);
  const MPI_Comm comm = solver->problem->context->comm;
  const double complex own[] = {action,
                                status.work,
                                status.memory,
                                p->goal.order,
                                p->goal.target,
                                p->goal.count,
                                p->extraction.petrov,
                                p->extraction.ofB,
                                p->refines,
                                p->strictness,
                                p->expansion ? *p->expansion->name : 0,
                                p->single,
                                p->blockSize,
                                p->guards,
                                p->maxSteps,
                                p->krylovSteps,
                                p->transform,
                                p->power,
                                p->krylovWidth,
                                p->panel,
                                p->oneColumn,
                                p->purifies,
                                p->restart.keep,
                                p->restart.previous,
                                p->restart.limit,
                                p->roomy,
                                p->filtersStart,
                                p->shift};
  double complex first[PETSC_STATIC_ARRAY_LENGTH(own)];
  int differing = -1;
  PetscCall(PetscMemcpy(first, own, sizeof own));
  PetscCallMPI(MPI_Bcast(first, sizeof first, MPI_BYTE, 0, comm));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(own); i++)
    if (first[i] != own[i]) differing = (int)i;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &differing, 1, MPI_INT, MPI_MAX, comm));
  PetscCheck(differing < 0, comm, PETSC_ERR_PLIB, "The ranks' plans differ in entry %d", differing);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Replan(BJDSolver *solver)
{
  BJDStatus status = Status(solver);

  PetscFunctionBegin;
  BJDPolicyPlan(&solver->policy, &status);
  PetscCall(CheckAgreement(solver, BJD_REPLAN));
  if (!solver->policy.plan.expansion->krylovSchur) BJDOperatorWiden(solver->problem->A);
  PetscCall(BJDSearchAdopt(&solver->search, &solver->policy.plan, PETSC_TRUE));
  status = Status(solver);
  BJDProgressRestart(&solver->policy.progress, &status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EstimateSpectrum(BJDSolver *solver)
{
  BJDPolicy *policy = &solver->policy;
  const BJDProfile *A = &policy->facts.A;
  const BJDStatus status = Status(solver);
  const BJDWhich order = policy->goal.order;
  const PetscInt far = order == BJD_SMALLEST_REAL ? 1 : order == BJD_LARGEST_REAL ? 0 : -1;
  PetscReal *bound = policy->spectrum.bound;

  PetscFunctionBegin;
  BJDPolicyPlan(policy, &status); /* for its precision */
  /* The polynomial of a Krylov sequence is placed once, so the wanted end must be known too. */
  const PetscBool once = policy->plan.transform == BJD_CHEBYSHEV_POLYNOMIAL;
  PetscCall(BJDEstimateSpectrum(solver->problem->A, policy->plan.single,
                                once ? PLACING_STEPS : BOUND_LANCZOS_STEPS, once ? -1 : far,
                                &policy->spectrum));
  if (policy->facts.hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  bound[0] = PetscMax(bound[0] - A->skew, A->lower);
  bound[1] = PetscMin(bound[1] + A->skew, A->upper);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The end that a target proves to lie beyond, by the inertia or by the range of a survey. The
   policy may also guess it, which the values found must bear out. */
static BJDWhich EndBeforeTarget(BJDSolver *solver)
{
  const BJDStatus status = Status(solver);
  const BJDProblem *problem = solver->problem;
  const BJDGoal *goal = &solver->policy.goal;
  const BJDFactor *factor = solver->pc.factor;
  const BJDInterval range = solver->resources->standard.range;
  const PetscReal place = solver->resources->standard.S
                              ? (PetscRealPart(goal->target) - range.centre) / range.radius
                              : 0;
  const PetscInt below = factor && solver->pc.K.traits.quality == BJD_PC_EXACT &&
                                 !factor->relaxed && !solver->policy.facts.hasPcMatrix
                             ? factor->negatives
                             : -1;

  if (!problem->hermitian || BJDGoalIsEnd(goal) || BJDGoalIsRegion(goal) ||
      solver->search.ritz.iteration)
    return goal->order;
  if (place <= -1 || !below ||
      (BJDPolicyGuessesLowEnd(&solver->policy, &status) && !solver->settings->byFrequency))
    return BJD_SMALLEST_REAL;
  return place >= 1 || below == problem->space->globalRows ? BJD_LARGEST_REAL : goal->order;
}

static PetscErrorCode Open(BJDSolver *solver, BJDGoal goal)
{
  BJDPolicy *policy = &solver->policy;

  PetscFunctionBegin;
  const PetscBool estimates =
      BJDPolicyBegin(policy, Facts(solver), goal, &solver->resources->choices);
  if (BJDPolicyWantsFewPairs(policy, Status(solver).memory)) {
    const PetscBool single = BJDPolicyFewPairsInSingle(policy);
    PetscCall(BJDOperatorTryNarrow(solver->problem->A, single));
    policy->narrow = solver->problem->A->narrow[single];
  }
  if (estimates) PetscCall(EstimateSpectrum(solver));
  if (!solver->pc.hasShift && (policy->facts.hermitian || !BJDGoalIsEnd(&goal))) {
    solver->pc.hasShift = PETSC_TRUE;
    solver->pc.shift = BJDPolicyShift(policy, &solver->search.ritz);
  }
  for (BJDDecision decision = {BJD_REPLAN, NULL};
       decision.action && EndBeforeTarget(solver) == goal.order;) {
    const BJDStatus status = Status(solver);
    decision = BJDPolicyOpen(policy, &status);
    PetscCall(CheckAgreement(solver, decision.action));
    PetscCall(BJDSolverPrecondition(solver, decision, &status));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors of a shift not far below the spectrum are kept, and the review moves it if that pays. */
static PetscErrorCode TurnToEnd(BJDSolver *solver, BJDWhich end)
{
  BJDPreconditioning *own = &solver->pc;
  BJDGoal goal = solver->policy.goal;

  PetscFunctionBegin;
  goal.order = end;
  solver->turnedToLowEnd = end == BJD_SMALLEST_REAL;
  PetscCall(BJDNote(&solver->resources->choices, "the target lies beyond an end of the spectrum"));
  if (end == BJD_SMALLEST_REAL && own->K.traits.quality == BJD_PC_EXACT &&
      !own->factor->negatives &&
      PetscRealPart(own->shift) >= -BJDPolicyScale(&solver->policy) / gradedRatio)
    PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, PETSC_TRUE));
  else PetscCall(BJDSolverReleasePreconditioner(solver));
  PetscCall(Open(solver, goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverWeighInterval(BJDSolver *solver, const PetscReal interval[2],
                                      BJDIntervalForecast *forecast)
{
  const BJDProblem *problem = solver->problem;
  BJDPolicy *policy = &solver->policy;
  BJDFacts facts = Facts(solver);
  const PetscReal far = infiniteRatio * (facts.A.norm + problem->mass.largestRatio);
  const PetscReal low = fmax(interval[0], -far), high = fmin(interval[1], far);

  PetscFunctionBegin;
  /* A count does not depend on how the slices are searched. */
  facts.fixedPC = BJDNeverFactors(solver->settings);
  facts.standardizable = facts.standardizable && !facts.expansion && facts.method != BJD_METHOD_JD;
  facts.expansion = NULL;
  facts.method = BJD_METHOD_AUTO;
  (void)BJDPolicyBegin(policy, facts,
                       (BJDGoal){.order = BJD_TARGET_MAGNITUDE,
                                 .target = (low + high) / 2,
                                 .reach = fabs(high - low) / 2,
                                 .count = UNKNOWN_SLICE_VALUES},
                       &solver->resources->choices);
  policy->wholeSpace = PETSC_FALSE;
  for (;;) {
    const BJDStatus status = Status(solver);
    const BJDDecision decision = BJDPolicyWeighInterior(policy, &status);
    PetscCall(CheckAgreement(solver, decision.action));
    *forecast = (BJDIntervalForecast){*policy, decision.action == BJD_USE_FACTOR, status.factor};
    if (!BJDActionInforms(decision.action)) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(BJDSolverPrecondition(solver, decision, &status));
  }
}

/* A search keeps to one side only where Lanczos steps on an inverse tell the sides apart, and its
   inertia shows values enough. The shift then is the edge, since no eigenvalue lies on that. */
static PetscErrorCode SettleSide(BJDSolver *solver)
{
  const BJDProblem *problem = solver->problem;
  const BJDPreconditioning *pc = &solver->pc;
  BJDGoal *goal = &solver->policy.goal;
  PetscInt below = -1;

  if (!BJDGoalIsEnd(goal) && solver->policy.plan.expansion == &BJDLanczos && !solver->deflates &&
      !problem->mass.singular && !problem->eliminated.returned)
    below = BJDInertiaValues(problem, PetscRealPart(pc->shift), 1, pc->factor->negatives, 0);
  const PetscInt above = problem->space->globalRows - problem->eliminated.rows - below;
  if (below >= 0 && (goal->side > 0 ? above : below) > 2 * goal->count) goal->target = pc->shift;
  else goal->side = 0;
  return Replan(solver);
}

PetscErrorCode BJDSolverAim(BJDSolver *solver, BJDGoal goal)
{
  BJDPolicy *policy = &solver->policy;
  const PetscReal tightened = policy->plan.strictness;

  PetscFunctionBegin;
  PetscCall(BJDSolverReleasePreconditioner(solver));
  PetscCall(Open(solver, goal));
  if (solver->repairs) policy->plan.strictness = tightened;
  if (EndBeforeTarget(solver) != goal.order) PetscCall(TurnToEnd(solver, EndBeforeTarget(solver)));
  PetscCall(Replan(solver));
  if (policy->goal.side != 0) PetscCall(SettleSide(solver));
  if (policy->wholeSpace)
    PetscCall(BJDNote(&solver->resources->choices,
                      "the first basis is the whole space, since it has at most %d rows",
                      policy->facts.rows <= WHOLE_SPACE_ROWS ? WHOLE_SPACE_ROWS : MOST_DENSE_ROWS));
  if (policy->plan.expansion->polynomial && !policy->facts.expansion)
    PetscCall(BJDNote(&solver->resources->choices, "%s",
                      policy->plan.expansion->krylovSchur
                          ? "Lanczos steps on a Chebyshev polynomial, the cheapest for a few pairs"
                          : "Chebyshev corrections, the cheapest at an end of a real spectrum"));
  if (policy->plan.expansion->arnoldi)
    PetscCall(BJDNote(
        &solver->resources->choices, "Arnoldi steps%s, which see all round a complex spectrum",
        policy->plan.krylovWidth > 1          ? " on a power of A, by panels in single precision"
        : policy->plan.expansion->krylovSchur ? " on a power of A"
                                              : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverRedirect(BJDSolver *solver, BJDGoal goal, PetscBool *restarted)
{
  BJDSearch *search = &solver->search;
  BJDPolicy *policy = &solver->policy;

  PetscFunctionBegin;
  solver->probe = (BJDProbe){.runnerUp = INFINITY};
  BJDSolverCheckAgain(solver);
  solver->inheritsPairs = PETSC_TRUE;
  solver->turnedToLowEnd = PETSC_FALSE;
  policy->plan.goal = policy->goal = goal;
  PetscCall(BJDSearchAdopt(search, &policy->plan, PETSC_FALSE));
  BJDSearchReorder(search);
  *restarted = BJDBasisRoom(&search->basis) <= 0;
  if (*restarted) PetscFunctionReturn(PETSC_SUCCESS);
  BJDSearchDropActive(search);
  PetscCall(BJDSolverAim(solver, goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverSetCount(BJDSolver *solver, PetscInt count)
{
  BJDPolicy *policy = &solver->policy;

  PetscFunctionBegin;
  if (count == policy->goal.count) PetscFunctionReturn(PETSC_SUCCESS);
  policy->plan.goal.count = policy->goal.count = count;
  BJDSolverCheckAgain(solver);
  PetscCall(BJDSearchAdopt(&solver->search, &policy->plan, PETSC_FALSE));
  PetscCall(BJDSearchLock(&solver->search, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverTakeWholeSpace(BJDSolver *solver)
{
  BJDSearch *search = &solver->search;

  PetscFunctionBegin;
  PetscCall(BJDNote(&solver->resources->choices,
                    "iteration %" PetscInt_FMT ": the whole space, since a dense solve is faster",
                    search->ritz.iteration));
  solver->policy.wholeSpace = PETSC_TRUE;
  solver->policy.nearShiftCount = 0;
  solver->probe = (BJDProbe){.runnerUp = INFINITY};
  BJDSolverCheckAgain(solver);
  BJDSearchDropActive(search);
  PetscCall(BJDBasisAppendWholeSpace(&search->basis));
  PetscCall(Replan(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverReview(BJDSolver *solver, PetscBool *stagnated)
{
  BJDPolicy *policy = &solver->policy;
  BJDSearch *search = &solver->search;
  BJDStatus status = Status(solver);
  BJDDecision decision;

  PetscFunctionBegin;
  if (!search->ritz.pending && search->ritz.measured)
    PetscCall(BJDProbeThreshold(search, &status.probeThreshold));
  BJDProgressRecord(&policy->progress, &status,
                    policy->facts.hermitian && !policy->plan.extraction.petrov);
  do {
    status = Status(solver);
    PetscCall(BJDPolicyReview(policy, &status, &decision));
    PetscCall(CheckAgreement(solver, decision.action));
    PetscCall(BJDSolverPrecondition(solver, decision, &status));
  } while (BJDActionInforms(decision.action));
  if (decision.action == BJD_NEAR_SHIFT) solver->probe.stage = BJD_PROBE_WAITING;
  if (decision.action == BJD_WHOLE_SPACE) PetscFunctionReturn(BJDSolverTakeWholeSpace(solver));
  if (policy->plan.oneColumn && policy->ruledOut[BJD_MEANS_ONE_COLUMN] && !policy->facts.hasMass)
    PetscCall(EstimateSpectrum(solver));
  *stagnated = decision.action == BJD_GIVE_UP;
  PetscCall(decision.action >= BJD_REPLAN ? Replan(solver)
                                          : BJDSearchAdopt(search, &policy->plan, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverEndNearShift(BJDSolver *solver)
{
  if (!solver->policy.nearShiftCount) return PETSC_SUCCESS;
  solver->policy.nearShiftCount = 0;
  return Replan(solver);
}

PetscErrorCode BJDSolverRepair(BJDSolver *solver, PetscInt first)
{
  BJDSearch *search = &solver->search;
  const PetscReal shortfall = solver->outcome->result.shortfall;

  PetscFunctionBegin;
  /* A pair that lacks digits may have been locked far below its threshold. */
  solver->policy.plan.strictness =
      fmin(solver->policy.plan.strictness, 1 / fmax(1, solver->outcome->result.slack));
  /* A few heavy rows hold an erratic share of the residual, and may magnify it by any factor. */
  solver->policy.plan.strictness /=
      fmax(repairTightening,
           solver->problem->units ? 10 * shortfall : 3 * fmin(shortfall, repairableShortfall));
  PetscCall(BJDSearchAdopt(search, &solver->policy.plan, PETSC_FALSE));
  PetscCall(BJDSearchRefresh(search, first, search->basis.size));
  const BJDStatus status = Status(solver);
  BJDProgressRestart(&solver->policy.progress, &status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
