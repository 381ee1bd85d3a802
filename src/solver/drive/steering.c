/* Tells the policy how things stand, and has its decisions carried out. */
#include "block/lanczos.h"
#include "solver/drive/driver.h"
#include "solver/expand/table.h"

BJDFacts BJDDriverFacts(const BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  const BJDSettings *settings = driver->task.settings;

  return (BJDFacts){.A = problem->A->profile,
                    .rows = (double)problem->space->globalRows,
                    .nonzeros = problem->A->nonzeros,
                    .ranks = problem->context->ranks,
                    .threads = problem->context->totalThreads,
                    .bandwidth = problem->context->bandwidth,
                    .stiffMass = settings->buckling,
                    .standIn = settings->preconditionerMat != NULL,
                    .dominant = problem->dominant != NULL,
                    .hermitian = problem->hermitian,
                    .assembled = problem->A->aij != NULL,
                    .sampledRows = !problem->A->aij && problem->A->columnSums,
                    .factorable = BJDProblemHasEntries(problem),
                    .hasMass = problem->B != NULL,
                    .singularMass = problem->mass.singular,
                    .tinyMass = problem->mass.tiny,
                    .invertsMass = problem->mass.factor != NULL,
                    .standardizable = BJDDriverIsStandardizable(problem),
                    .constrained = driver->constrained,
                    .massNorm = problem->B ? problem->B->profile.norm : 1,
                    .ratios = {problem->mass.ratios[0], problem->mass.ratios[1]},
                    .expansion = BJDExpansionOf(settings->inner),
                    .precision = settings->precision,
                    .blockSize = settings->blockSize,
                    .basisSize = settings->mpd ? settings->mpd : settings->ncv,
                    .fixedPC = settings->pcType != NULL,
                    .userPC = settings->pcType && strcmp(settings->pcType, PCNONE) != 0};
}

static BJDStatus Status(const BJDDriver *driver)
{
  const BJDSearch *search = &driver->search;
  const BJDEquipment *equipment = &driver->equipment;
  const BJDProblem *problem = driver->problem;

  return (BJDStatus){.ritz = &search->ritz,
                     .found = search->basis.found.count,
                     .deflated = search->basis.found.deflated,
                     .room = BJDBasisRoom(&search->basis),
                     .feedback = search->expander.feedback,
                     .stage = driver->probe.stage,
                     .work = problem->context->account.work,
                     .memory = BJDBudgetForVectors(problem->context, &problem->shifted->budget) -
                               (problem->context->device == BJD_DEVICE_CUDA && equipment->factor &&
                                        equipment->factor->computed
                                    ? equipment->factor->cost.deviceBytes
                                    : 0),
                     .K = equipment->K.traits,
                     .hasShift = equipment->hasShift,
                     .shift = equipment->shift,
                     .hasForecast = equipment->hasForecast,
                     .forecast = equipment->forecast,
                     .filter = BJDDriverForecastFilter(driver),
                     .hasFilter = equipment->filter.degree > 0,
                     .noMultigrid = equipment->noMultigrid,
                     .analysed = equipment->factor != NULL,
                     .noFactor = equipment->noFactor,
                     .factor = equipment->factor ? equipment->factor->cost : (BJDFactorCost){0}};
}

/* A build with --enable-plan-checks asserts that all ranks are about to do the same. */
static PetscErrorCode CheckAgreement(const BJDDriver *driver, BJDAction action)
{
  PetscFunctionBegin;
  if (!BJD_CHECK_PLANS) PetscFunctionReturn(PETSC_SUCCESS);
  const BJDPlan *p = &driver->policy.plan;
  const BJDStatus status = Status(driver);
  const MPI_Comm comm = driver->problem->context->comm;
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
                                p->arnoldiPower,
                                p->frugal,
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

static PetscErrorCode Replan(BJDDriver *driver)
{
  BJDStatus status = Status(driver);

  PetscFunctionBegin;
  BJDPolicyPlan(&driver->policy, &status);
  PetscCall(CheckAgreement(driver, BJD_REPLAN));
  PetscCall(BJDSearchAdopt(&driver->search, &driver->policy.plan, PETSC_TRUE));
  status = Status(driver);
  BJDProgressRestart(&driver->policy.progress, &status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EstimateSpectrum(BJDDriver *driver)
{
  BJDPolicy *policy = &driver->policy;
  const BJDProfile *A = &policy->facts.A;
  const BJDStatus status = Status(driver);
  const BJDWhich order = policy->goal.order;
  const PetscInt far = order == BJD_SMALLEST_REAL ? 1 : order == BJD_LARGEST_REAL ? 0 : -1;
  PetscReal *bound = policy->spectrum.bound;

  PetscFunctionBegin;
  BJDPolicyPlan(policy, &status); /* for its precision */
  PetscCall(BJDEstimateSpectrum(driver->problem->A, policy->plan.single, BOUND_LANCZOS_STEPS, far,
                                &policy->spectrum));
  if (policy->facts.hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  bound[0] = PetscMax(bound[0] - A->skew, A->lower);
  bound[1] = PetscMin(bound[1] + A->skew, A->upper);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The end that a target proves to lie beyond, by the inertia or by the range of a survey. The
   policy may also guess it, which the values found must bear out. */
static BJDWhich EndBeforeTarget(BJDDriver *driver)
{
  const BJDStatus status = Status(driver);
  const BJDProblem *problem = driver->problem;
  const BJDGoal *goal = &driver->policy.goal;
  const BJDFactor *factor = driver->equipment.factor;
  const BJDInterval range = driver->standard.range;
  const PetscReal place =
      driver->standard.S ? (PetscRealPart(goal->target) - range.centre) / range.radius : 0;
  const PetscInt below = factor && driver->equipment.K.traits.quality == BJD_PC_EXACT &&
                                 !factor->relaxed && !driver->policy.facts.standIn
                             ? factor->negatives
                             : -1;

  if (!problem->hermitian || BJDGoalIsEnd(goal) || BJDGoalIsRegion(goal) ||
      driver->search.ritz.iteration)
    return goal->order;
  if (place <= -1 || !below ||
      (BJDPolicyGuessesLowEnd(&driver->policy, &status) && !driver->task.settings->byFrequency))
    return BJD_SMALLEST_REAL;
  return place >= 1 || below == problem->space->globalRows ? BJD_LARGEST_REAL : goal->order;
}

static PetscErrorCode Open(BJDDriver *driver, BJDGoal goal)
{
  BJDPolicy *policy = &driver->policy;

  PetscFunctionBegin;
  if (BJDPolicyBegin(policy, BJDDriverFacts(driver), goal, &driver->choices))
    PetscCall(EstimateSpectrum(driver));
  if (!driver->equipment.hasShift && (policy->facts.hermitian || !BJDGoalIsEnd(&goal))) {
    driver->equipment.hasShift = PETSC_TRUE;
    driver->equipment.shift = BJDPolicyShift(policy, &driver->search.ritz);
  }
  for (BJDDecision decision = {BJD_REPLAN, NULL};
       decision.action && EndBeforeTarget(driver) == goal.order;) {
    const BJDStatus status = Status(driver);
    decision = BJDPolicyOpen(policy, &status);
    PetscCall(CheckAgreement(driver, decision.action));
    PetscCall(BJDDriverEquip(driver, decision, &status));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors of a shift below the spectrum are kept, and the review moves it if that pays. */
static PetscErrorCode TurnToEnd(BJDDriver *driver, BJDWhich end)
{
  BJDEquipment *own = &driver->equipment;
  BJDGoal goal = driver->policy.goal;

  PetscFunctionBegin;
  driver->problem->goal.order = goal.order = end;
  driver->turnedToLowEnd = end == BJD_SMALLEST_REAL;
  PetscCall(BJDNote(&driver->choices, "the target lies beyond an end of the spectrum"));
  if (end == BJD_SMALLEST_REAL && own->K.traits.quality == BJD_PC_EXACT &&
      PetscRealPart(own->shift) >= -2 * BJDPlanOffset(&driver->policy.plan, 0))
    PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, PETSC_TRUE));
  else PetscCall(BJDDriverUnequip(driver));
  PetscCall(Open(driver, goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverWeighInterval(BJDDriver *driver, const PetscReal interval[2],
                                      BJDAction *choice)
{
  const BJDProblem *problem = driver->problem;
  BJDPolicy *policy = &driver->policy;
  BJDFacts facts = BJDDriverFacts(driver);
  const PetscReal far = infiniteRatio * (facts.A.norm + problem->mass.largestRatio);
  const PetscReal low = fmax(interval[0], -far), high = fmin(interval[1], far);

  PetscFunctionBegin;
  /* A count does not depend on how the slices are searched. */
  facts.fixedPC = BJDDriverNeverFactors(driver);
  facts.standardizable = facts.standardizable && !facts.expansion;
  facts.expansion = NULL;
  (void)BJDPolicyBegin(policy, facts,
                       (BJDGoal){.order = BJD_TARGET_MAGNITUDE,
                                 .target = (low + high) / 2,
                                 .reach = fabs(high - low) / 2,
                                 .count = UNKNOWN_SLICE_VALUES},
                       &driver->choices);
  policy->wholeSpace = PETSC_FALSE;
  for (;;) {
    const BJDStatus status = Status(driver);
    const BJDDecision decision = BJDPolicyWeighInterior(policy, &status);
    PetscCall(CheckAgreement(driver, *choice = decision.action));
    if (*choice < BJD_FORECAST || *choice > BJD_ANALYZE) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(BJDDriverEquip(driver, decision, &status));
  }
}

PetscErrorCode BJDDriverAim(BJDDriver *driver, BJDGoal goal)
{
  BJDPolicy *policy = &driver->policy;
  const PetscReal strictness = policy->plan.strictness;

  PetscFunctionBegin;
  PetscCall(BJDDriverUnequip(driver));
  PetscCall(Open(driver, goal));
  if (driver->repairs) policy->plan.strictness = strictness;
  if (EndBeforeTarget(driver) != goal.order) PetscCall(TurnToEnd(driver, EndBeforeTarget(driver)));
  PetscCall(Replan(driver));
  if (policy->wholeSpace)
    PetscCall(BJDNote(&driver->choices,
                      "the first basis is the whole space, since it has at most %d rows",
                      policy->facts.rows <= WHOLE_SPACE_ROWS ? WHOLE_SPACE_ROWS : MOST_DENSE_ROWS));
  if (policy->plan.expansion->polynomial && !policy->facts.expansion)
    PetscCall(BJDNote(&driver->choices,
                      "Chebyshev corrections, the cheapest at an end of a real spectrum"));
  if (policy->plan.expansion->sequence)
    PetscCall(BJDNote(&driver->choices, "Arnoldi steps%s, which see all round a complex spectrum",
                      policy->plan.expansion->restarts ? " on a power of A" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverRetarget(BJDDriver *driver, PetscReal target, PetscBool *resumed)
{
  BJDSearch *search = &driver->search;
  BJDFound *found = &search->basis.found;
  BJDPolicy *policy = &driver->policy;

  PetscFunctionBegin;
  BJDDriverCheckAgain(driver);
  driver->retargeted = PETSC_TRUE;
  driver->problem->goal.order = policy->goal.order = BJD_TARGET_MAGNITUDE;
  policy->goal.target = target;
  for (PetscInt j = 0; j < found->count; j++)
    found->pairs[j].key = BJDGoalFoundKey(&policy->goal, found->pairs[j].value);
  policy->plan.goal = policy->goal;
  PetscCall(BJDSearchAdopt(search, &policy->plan, PETSC_FALSE));
  *resumed = BJDBasisRoom(&search->basis) <= 0;
  if (*resumed) PetscFunctionReturn(PETSC_SUCCESS);
  BJDSearchDropActive(search);
  PetscCall(BJDDriverAim(driver, policy->goal));
  PetscCall(BJDProbeAdvance(&driver->probe, search, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverTakeWholeSpace(BJDDriver *driver)
{
  BJDSearch *search = &driver->search;

  PetscFunctionBegin;
  PetscCall(BJDNote(&driver->choices,
                    "iteration %" PetscInt_FMT ": the whole space, since a dense solve is faster",
                    search->ritz.iteration));
  driver->policy.wholeSpace = PETSC_TRUE;
  driver->policy.detourCount = 0;
  driver->probe = (BJDProbe){.runnerUp = INFINITY};
  BJDDriverCheckAgain(driver);
  BJDSearchDropActive(search);
  PetscCall(BJDBasisAppendWholeSpace(&search->basis));
  PetscCall(Replan(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverReview(BJDDriver *driver, PetscBool *stagnated)
{
  BJDPolicy *policy = &driver->policy;
  BJDSearch *search = &driver->search;
  BJDStatus status = Status(driver);
  BJDDecision decision;

  PetscFunctionBegin;
  if (!search->ritz.pending && search->ritz.measured)
    PetscCall(BJDProbeThreshold(search, &status.probeThreshold));
  BJDProgressRecord(&policy->progress, &status,
                    policy->facts.hermitian && !policy->plan.extraction.petrov);
  do {
    status = Status(driver);
    PetscCall(BJDPolicyReview(policy, &status, &decision));
    PetscCall(CheckAgreement(driver, decision.action));
    PetscCall(BJDDriverEquip(driver, decision, &status));
  } while (decision.action == BJD_FORECAST || decision.action == BJD_ANALYZE);
  if (decision.action == BJD_DETOUR) driver->probe.stage = BJD_PROBE_WAITING;
  if (decision.action == BJD_WHOLE_SPACE) PetscFunctionReturn(BJDDriverTakeWholeSpace(driver));
  if (policy->plan.frugal && policy->noThrift && !policy->facts.hasMass)
    PetscCall(EstimateSpectrum(driver));
  *stagnated = decision.action == BJD_GIVE_UP;
  PetscCall(decision.action >= BJD_REPLAN ? Replan(driver)
                                          : BJDSearchAdopt(search, &policy->plan, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverEndDetour(BJDDriver *driver)
{
  if (!driver->policy.detourCount) return PETSC_SUCCESS;
  driver->policy.detourCount = 0;
  return Replan(driver);
}

PetscErrorCode BJDDriverRepair(BJDDriver *driver, PetscInt first)
{
  BJDSearch *search = &driver->search;
  const PetscReal shortfall = driver->result.shortfall;

  PetscFunctionBegin;
  /* A few heavy rows hold an erratic share of the residual, and may magnify it by any factor. */
  driver->policy.plan.strictness /=
      fmax(repairTightening,
           driver->problem->units ? 10 * shortfall : 3 * fmin(shortfall, repairableShortfall));
  PetscCall(BJDSearchAdopt(search, &driver->policy.plan, PETSC_FALSE));
  PetscCall(BJDSearchRefresh(search, first, search->basis.size));
  const BJDStatus status = Status(driver);
  BJDProgressRestart(&driver->policy.progress, &status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
