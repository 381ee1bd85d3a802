/* The state of a solve before its first iteration. */
#include "solver/drive/driver.h"

PetscErrorCode BJDDriverEnter(const BJDProblem *problem, Vec vector, BJDBlock x)
{
  PetscReal norm;
  Vec scaled;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(vector, &scaled));
  PetscCall(VecCopy(vector, scaled));
  PetscCall(VecNorm(scaled, NORM_INFINITY, &norm));
  if (norm > DBL_MIN) PetscCall(VecScale(scaled, 1 / norm));
  PetscCall(BJDBlockFromUserVec(scaled, x));
  PetscCall(BJDProblemEnter(problem, x));
  PetscCall(VecDestroy(&scaled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AppendVectors(BJDBasis *basis, BJDVectorList list)
{
  BJDBlock room;

  PetscFunctionBegin;
  if (!list.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBasisReserve(basis, list.count, &room));
  for (PetscInt j = 0; j < list.count; j++)
    PetscCall(BJDDriverEnter(basis->problem, list.vectors[j], BJDColumns(room, j, j + 1)));
  PetscCall(BJDBasisAppend(basis, list.count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a dependent vector, orthonormalization may keep the rounding errors as a new direction. That
   is harmless in a search space, but must not become a constraint. */
static PetscErrorCode AppendConstraint(BJDBasis *basis, Vec vector)
{
  const PetscInt before = basis->size;
  const BJDBlock added = BJDColumns(basis->found.inner, before, before + 1);
  PetscReal length, addedLength;
  BJDComplex overlap;
  BJDBlock given;

  PetscFunctionBegin;
  PetscCall(AppendVectors(basis, (BJDVectorList){1, &vector}));
  if (basis->size == before) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(added, &given));
  PetscCall(BJDDriverEnter(basis->problem, vector, given));
  PetscCall(BJDBlockDots(1, &added, given, &overlap));
  PetscCall(BJDBlockNorms(given, NULL, &length));
  PetscCall(BJDBlockNorms(added, NULL, &addedLength));
  PetscCall(BJDBlockDestroy(&given));
  /* Its largest entry was 1, and a map leaves nothing of a null vector of both matrices. */
  if (length < dependentShare || cabs(overlap) < dependentShare * length * addedLength)
    BJDBasisTruncate(basis, before);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RequireRealSpectrum(const BJDProblem *problem, const BJDSettings *settings)
{
  PetscFunctionBegin;
  PetscCheck(problem->hermitian || !(settings->hasInterval || settings->densityBins),
             problem->context->comm, PETSC_ERR_ARG_INCOMP,
             "%s needs a Hermitian problem%s, and this one is %s. Use -bjd_target for the "
             "eigenvalues near a point, or bjd -symmetrize mean if it is meant to be Hermitian",
             settings->densityBins ? "A density" : "An interval",
             problem->B ? " with a semidefinite mass matrix" : "",
             settings->problem == BJD_PROBLEM_GENERAL ? "declared general" : "not");
  PetscCheck(
      BJDProblemRoot(problem)->hermitian || !settings->partOf, problem->context->comm,
      PETSC_ERR_ARG_INCOMP,
      "Both ends, and one side of a target, need a Hermitian problem: use -bjd_target, or one end");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildChain(BJDDriver *driver)
{
  const BJDTask *task = &driver->task;
  BJDSpace *space = task->A->space;

  PetscFunctionBegin;
  PetscCall(PetscNew(&driver->problem));
  *driver->problem = (BJDProblem){.context = space->context,
                                  .space = space,
                                  .A = task->A,
                                  .B = task->B,
                                  .shifted = task->shifted};
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_SETUP));
  PetscCall(BJDProblemClassify(driver->problem, task->settings));
  PetscCall(RequireRealSpectrum(driver->problem, task->settings));
  PetscCall(BJDProblemSetFixedAside(&driver->problem, task->settings));
  PetscCall(BJDProblemAssemble(&driver->problem, task->settings));
  PetscCall(BJDProblemUntie(&driver->problem, task->settings));
  if (!driver->keepsUnits) PetscCall(BJDProblemEquilibrate(&driver->problem, task->settings));
  PetscCall(BJDProblemSetPenaltiesAside(&driver->problem, task->settings, task->deflation.count));
  PetscCall(BJDProblemSetCommonNullAside(&driver->problem, task->settings));
  /* Deflated vectors would lose their meaning or their accuracy. */
  if (!task->deflation.count) PetscCall(BJDProblemSimplify(&driver->problem, task->settings));
  PetscCall(RequireRealSpectrum(driver->problem, task->settings));
  PetscCall(BJDPhaseEnd(space->context));
  const BJDFacts facts = BJDDriverFacts(driver);
  const BJDGoal *goal = &driver->problem->goal;
  const char *refusal = BJDPolicyRefusal(&facts, goal);
  PetscCheck(!refusal, space->context->comm, PETSC_ERR_ARG_INCOMP, "%s", refusal);
  if (task->B && task->B->aij && BJDPolicyWantsMassInverse(&facts, goal))
    PetscCall(BJDMassInvert(driver->problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Completes the iteration in which a checkpoint was saved, so that even a run of one iteration
   makes progress. */
static PetscErrorCode Resume(BJDDriver *driver)
{
  BJDSearch *search = &driver->search;
  BJDBasis *basis = &search->basis;
  BJDBlock *ofProbe = &driver->checkpoint.ofProbe;

  PetscFunctionBegin;
  PetscCall(BJDNote(&driver->choices,
                    "resumed from %" PetscInt_FMT " vectors of iteration %" PetscInt_FMT,
                    basis->size - basis->fixed + ofProbe->width, search->ritz.iteration));
  PetscCall(BJDSearchExtract(search, NULL));
  PetscCall(BJDSearchLock(search, PETSC_TRUE));
  PetscCall(BJDCheckpointHold(&driver->checkpoint, basis));
  /* A probe can go on while the active columns stem from its random vectors alone. */
  const PetscBool probes = ofProbe->width && !search->ritz.pending;
  const PetscInt found = basis->found.count;
  if (probes) BJDSearchDropActive(search);
  if (ofProbe->width) {
    PetscCall(BJDBasisAppendCopy(basis, *ofProbe));
    PetscCall(BJDBlockDestroy(ofProbe));
    BJDSearchResume(search, search->ritz.iteration);
  }
  if (search->keepAll && basis->size > basis->fixed) {
    PetscCall(BJDSearchExtract(search, NULL));
    PetscCall(BJDSearchLock(search, PETSC_FALSE));
  }
  if (probes && basis->size > basis->fixed) {
    driver->probe.stage = BJD_PROBE_RUNNING;
    driver->probe.foundAtStart = found;
  }
  if (search->ritz.pending || driver->probe.stage == BJD_PROBE_RUNNING)
    PetscCall(BJDSearchExpand(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverFillBasis(BJDDriver *driver)
{
  BJDSearch *search = &driver->search;
  BJDBasis *basis = &search->basis;
  const BJDPlan *plan = &search->plan;

  PetscFunctionBegin;
  if (driver->policy.wholeSpace) PetscCall(BJDBasisAppendWholeSpace(basis));
  const PetscInt given = basis->size - basis->fixed;
  if (plan->expansion->start && !given) PetscCall(plan->expansion->start(&search->expander));
  if (basis->size - basis->fixed > given) PetscFunctionReturn(PETSC_SUCCESS);
  if (plan->expansion->sequence && !given) PetscFunctionReturn(BJDSearchExpand(search));
  /* Corrections go to the nearest eigenvalue, so Arnoldi first shows where the wanted ones lie. */
  if (!given && plan->looksAround && !driver->policy.graded) {
    PetscCall(BJDArnoldiSeed(&search->expander));
    PetscCall(BJDArnoldiExtend(&search->expander, PetscMax(plan->restart.keep, FIRST_LOOK_LENGTH)));
  }
  PetscCall(
      BJDExpandRandom(&search->expander, BJDSearchWidth(search, search->ritz.pending) - given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadBasis(BJDDriver *driver)
{
  BJDSearch *search = &driver->search;
  BJDBasis *basis = &search->basis;

  PetscFunctionBegin;
  PetscCall(BJDCheckpointLoad(&driver->checkpoint, basis, driver->task.settings));
  if (basis->size > basis->fixed || driver->task.initial.count)
    BJDSearchResume(search, driver->checkpoint.resumedAt);
  if (driver->policy.wholeSpace) BJDSearchDropActive(search);
  if (basis->size > basis->fixed) PetscFunctionReturn(Resume(driver));
  if (!driver->policy.wholeSpace) PetscCall(AppendVectors(basis, driver->task.initial));
  PetscCall(BJDDriverFillBasis(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsStopped(void *driver, PetscBool *stopped)
{
  const BJDTask *task = &((BJDDriver *)driver)->task;
  BJDConvergedReason reason = BJD_CONVERGED_ITERATING;

  PetscFunctionBegin;
  PetscCall(task->checkLimits(task->caller, &reason));
  *stopped = reason == BJD_DIVERGED_TIME || reason == BJD_DIVERGED_INTERRUPTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverPrepare(BJDDriver *driver)
{
  const BJDTask *task = &driver->task;
  BJDBasis *basis = &driver->search.basis;

  PetscFunctionBegin;
  PetscCall(BuildChain(driver));
  const BJDProblem *problem = driver->problem;
  PetscCall(BJDSearchCreate(problem, &driver->equipment.K, &driver->policy.spectrum,
                            &driver->equipment.filter,
                            (BJDStop){.ask = IsStopped, .caller = driver}, &driver->search));
  for (PetscInt j = 0; j < task->deflation.count; j++)
    PetscCall(AppendConstraint(basis, task->deflation.vectors[j]));
  PetscBool invariant = PETSC_TRUE;
  if ((problem->hermitian || problem->units) && basis->size)
    PetscCall(BJDFoundIsInvariant(&basis->found, problem, basis->size, &invariant));
  if (!invariant && !problem->hermitian) { /* such constraints hold only in the user's units */
    driver->keepsUnits = PETSC_TRUE;
    PetscCall(BJDSearchDestroy(&driver->search));
    PetscCall(BJDProblemDestroy(&driver->problem));
    PetscFunctionReturn(BJDDriverPrepare(driver));
  }
  driver->constrained = !invariant;
  if (task->settings->hasInterval) PetscCall(BJDBasisLock(basis, basis->size, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverStart(BJDDriver *driver)
{
  const BJDTask *task = &driver->task;
  const BJDProblem *problem = driver->problem;
  BJDBasis *basis = &driver->search.basis;

  PetscFunctionBegin;
  const PetscInt deflated = basis->size,
                 available = problem->space->globalRows - problem->aside.fixed - deflated;
  driver->requested = BJDProblemCount(problem, task->settings, deflated);
  PetscCheck(driver->requested <= available, problem->context->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_nev is %" PetscInt_FMT ", but the problem has only %" PetscInt_FMT
             " eigenvalues%s",
             driver->requested, available,
             deflated               ? " after deflation"
             : problem->aside.fixed ? " beside its fixed unknowns"
                                    : "");
  BJDGoal goal = problem->goal;
  goal.count = PetscMax(driver->requested - problem->aside.returned, 1);
  if (task->settings->buckling) {
    PetscCall(BJDBucklingCount(problem, &driver->positive));
    if (driver->positive.count >= 0)
      goal.count = PetscMax(PetscMin(goal.count, driver->positive.count), 1);
  }
  PetscCall(BJDDriverAim(driver, goal));
  PetscCall(BJDBasisLock(basis, deflated, NULL));
  PetscCall(LoadBasis(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
