/* A solver, and its basis before the first iteration. */
#include "solver/solve/state.h"

enum { FIRST_SCAN_LENGTH = 30 }; /* trial */

PetscErrorCode BJDEnterVector(const BJDProblem *problem, Vec vector, BJDBlock x)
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
    PetscCall(BJDEnterVector(basis->problem, list.vectors[j], BJDColumns(room, j, j + 1)));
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
  PetscCall(BJDEnterVector(basis->problem, vector, given));
  PetscCall(BJDBlockDots(1, &added, given, &overlap));
  PetscCall(BJDBlockNorms(given, NULL, &length));
  PetscCall(BJDBlockNorms(added, NULL, &addedLength));
  PetscCall(BJDBlockDestroy(&given));
  /* Its largest entry was 1, and a map leaves nothing of a null vector of both matrices. */
  if (length < dependentShare || cabs(overlap) < dependentShare * length * addedLength)
    BJDBasisTruncate(basis, before);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Completes the iteration in which a checkpoint was saved, so that even a run of one iteration
   makes progress. */
static PetscErrorCode Resume(BJDSolver *solver)
{
  BJDSearch *search = &solver->search;
  BJDBasis *basis = &search->basis;
  BJDBlock *ofProbe = &solver->resources->checkpoint.ofProbe;

  PetscFunctionBegin;
  PetscCall(BJDNote(&solver->resources->choices,
                    "resumed from %" PetscInt_FMT " vectors of iteration %" PetscInt_FMT,
                    basis->size - basis->fixed + ofProbe->width, search->ritz.iteration));
  PetscCall(BJDSearchExtract(search, NULL));
  PetscCall(BJDSearchLock(search, PETSC_TRUE));
  PetscCall(BJDCheckpointHold(&solver->resources->checkpoint, basis));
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
    solver->probe.stage = BJD_PROBE_RUNNING;
    solver->probe.foundAtStart = found;
  }
  if (search->ritz.pending || solver->probe.stage == BJD_PROBE_RUNNING)
    PetscCall(BJDSearchExpand(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverFillBasis(BJDSolver *solver)
{
  BJDSearch *search = &solver->search;
  BJDBasis *basis = &search->basis;
  const BJDPlan *plan = &search->plan;

  PetscFunctionBegin;
  if (solver->policy.wholeSpace) PetscCall(BJDBasisAppendWholeSpace(basis));
  const PetscInt given = basis->size - basis->fixed;
  if (plan->expansion->start && !given) PetscCall(plan->expansion->start(&search->expander));
  if (basis->size - basis->fixed > given || (given && plan->transform == BJD_CHEBYSHEV_POLYNOMIAL))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (plan->expansion->arnoldi && !given) PetscFunctionReturn(BJDSearchExpand(search));
  /* Corrections go to the nearest eigenvalue, so Arnoldi first shows where the wanted ones lie. */
  if (!given && plan->scansSpectrum && !solver->policy.graded) {
    PetscCall(BJDArnoldiSeed(&search->expander));
    PetscCall(BJDArnoldiExtend(&search->expander, PetscMax(plan->restart.keep, FIRST_SCAN_LENGTH)));
  }
  PetscCall(
      BJDExpandRandom(&search->expander, BJDSearchWidth(search, search->ritz.pending) - given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverLoadBasis(BJDSolver *solver)
{
  BJDCheckpoint *checkpoint = &solver->resources->checkpoint;
  const BJDVectorList initial = solver->request->initial;
  BJDSearch *search = &solver->search;
  BJDBasis *basis = &search->basis;

  PetscFunctionBegin;
  PetscCall(BJDBasisLock(basis, basis->size, NULL));
  PetscCall(BJDCheckpointLoad(checkpoint, solver->problem, basis->found.Q, solver->settings));
  if (checkpoint->loaded.width) PetscCall(BJDBasisAppendCopy(basis, checkpoint->loaded));
  PetscCall(BJDBlockDestroy(&checkpoint->loaded));
  if (basis->size > basis->fixed || initial.count) BJDSearchResume(search, checkpoint->resumedAt);
  if (solver->policy.wholeSpace) BJDSearchDropActive(search);
  if (basis->size > basis->fixed) PetscFunctionReturn(Resume(solver));
  if (!solver->policy.wholeSpace) PetscCall(AppendVectors(basis, initial));
  PetscCall(BJDSolverFillBasis(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverCreate(BJDResources *resources, BJDVectorList deflation,
                               PetscBool *invariant, BJDSolver **created)
{
  const BJDProblem *problem = resources->problem;

  PetscFunctionBegin;
  PetscCall(PetscNew(created));
  BJDSolver *solver = *created;
  BJDBasis *basis = &solver->search.basis;
  *solver = (BJDSolver){.resources = resources,
                        .settings = resources->settings,
                        .problem = problem,
                        .deflates = deflation.count > 0,
                        .probe.runnerUp = INFINITY};
  PetscCall(BJDSearchCreate(problem, &solver->pc.K, &solver->policy.spectrum, &solver->pc.filter,
                            BJDResourcesStop(resources), &solver->search));
  for (PetscInt j = 0; j < deflation.count; j++)
    PetscCall(AppendConstraint(basis, deflation.vectors[j]));
  *invariant = PETSC_TRUE;
  if ((problem->hermitian || problem->units) && basis->size)
    PetscCall(BJDFoundIsInvariant(&basis->found, problem, basis->size, invariant));
  solver->constrained = !*invariant;
  if (solver->settings->hasInterval) PetscCall(BJDBasisLock(basis, basis->size, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverDestroy(BJDSolver **solver)
{
  PetscFunctionBegin;
  if (!*solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree((*solver)->certifiedKeys));
  PetscCall(BJDSearchDestroy(&(*solver)->search));
  PetscCall(BJDSolverReleasePreconditioner(*solver));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDSearch *BJDSolverSearch(const BJDSolver *solver)
{
  return &solver->search;
}
