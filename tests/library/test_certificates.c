/* Each check passes on a complete set of pairs, and notices when one is taken away. */
#include "solver/api/bjdimpl.h"
#include "solver/certify/inertia.h"
#include "trial.h"

/* The cube has a simple value at each end, then two triple ones. */
enum { SIDE = 9, FOUND = 7, COPY = 2 };

/* Makes the search forget its pair of that rank, as if it had wanted one fewer. */
static PetscErrorCode Plant(BJDSearch *search, PetscInt rank)
{
  BJDBasis *basis = &search->basis;
  const PetscInt size = basis->size, kept = basis->found.count - 1;
  BJDPlan plan = search->plan;
  PetscInt *order;
  BJDPair *pairs;
  BJDBlock others;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(&basis->found, &order));
  const PetscInt missed = order[rank];
  PetscCall(BJDBlockCreate(basis->V.space, size - 1, PETSC_FALSE, &others));
  PetscCall(BJDBlockCopy(BJDColumns(basis->V, 0, missed), BJDColumns(others, 0, missed)));
  PetscCall(
      BJDBlockCopy(BJDColumns(basis->V, missed + 1, size), BJDColumns(others, missed, size - 1)));
  PetscCall(BJDArenaArray(&search->problem->context->arena, kept, &pairs));
  for (PetscInt j = 0; j < kept; j++) pairs[j] = basis->found.pairs[j + (j >= missed)];
  BJDSearchForget(search);
  plan.goal.count--;
  PetscCall(BJDSearchAdopt(search, &plan, PETSC_FALSE));
  PetscCall(BJDBasisAppendCopy(basis, others));
  PetscCall(BJDBlockDestroy(&others));
  PetscCall(BJDBasisProject(basis));
  PetscCall(BJDBasisLock(basis, kept, pairs));
  PetscCall(BJDSearchRefresh(search, basis->fixed, basis->size));
  if (basis->size > basis->fixed) PetscCall(BJDSearchExtract(search, NULL));
  PetscCall(BJDSearchLock(search, PETSC_FALSE));
  Expect(!search->ritz.pending, "the search knows of the missed pair");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A target lies between the two lowest values. */
static PetscErrorCode Solve(Kind kind, const char *options, BJDWhich which, Trial *t,
                            BJDSearch **search)
{
  PetscFunctionBegin;
  PetscCall(TrialBegin(kind, SIDE, options, t));
  PetscCall(
      TrialAsk(t, FOUND, which, creal(0.7 * t->problem.values[0] + 0.3 * t->problem.values[1])));
  if (strstr(options, "general")) t->problem.type = BJD_PROBLEM_GENERAL;
  PetscCall(TrialSolve(t, BJD_CONVERGED_TOL));
  *search = (BJDSearch *)BJDQuerySearch(&t->bjd->query);
  const BJDProblem *problem = (*search)->problem;
  const BJDPreconditioner *K = (*search)->expander.K;
  /* The test of sensitivity has released the factor. */
  if (!problem->hermitian && K->traits.quality == BJD_PC_EXACT)
    PetscCall(
        BJDShiftedFactor(problem->shifted, K->data,
                         BJDProblemShift(problem, problem->entries, (*search)->plan.shift, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryBound(const BJDBound *bound, Kind kind, const char *options,
                               BJDWhich which)
{
  PetscFunctionBegin;
  for (int planted = 0; planted < 2; planted++) {
    BJDProbe probe = {.repeats = bound == &BJDPowerBound || bound == &BJDRationalBound};
    BJDBoundOutcome outcome = BJD_BOUND_UNFIT;
    BJDSearch *search;
    Trial t;
    PetscCall(Solve(kind, options, which, &t, &search));
    if (planted) PetscCall(Plant(search, COPY));
    Expect(bound->applies(&probe, search), "%s does not apply under '%s'", bound->name, options);
    PetscCall(bound->run(&probe, search, &outcome));
    Expect((outcome == BJD_BOUND_HOLDS) != planted, "%s %s under '%s'", bound->name,
           planted ? "overlooks a missed copy" : "fails on a complete set", options);
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HermitianBounds(void)
{
  PetscFunctionBegin;
  PetscCall(TryBound(&BJDChebyshevBound, HERMITIAN, "-bjd_inner chebyshev", BJD_SMALLEST_REAL));
  PetscCall(TryBound(&BJDCGBound, DEFINITE, "-bjd_pc_type cholesky", BJD_SMALLEST_REAL));
  PetscCall(TryBound(&BJDCGBound, DEFINITE, "-bjd_pc_type jacobi", BJD_SMALLEST_REAL));
  PetscCall(TryBound(&BJDLanczosBound, DEFINITE, "-bjd_pc_type cholesky", BJD_TARGET_MAGNITUDE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GeneralBounds(void)
{
  PetscFunctionBegin;
  PetscCall(TryBound(&BJDRingBound, HERMITIAN, "-bjd_problem general -bjd_inner gmres",
                     BJD_SMALLEST_REAL));
  PetscCall(TryBound(&BJDRationalBound, HERMITIAN, "-bjd_problem general -bjd_method jd",
                     BJD_TARGET_MAGNITUDE));
  PetscCall(TryBound(&BJDArnoldiBound, HERMITIAN, "-bjd_problem general", BJD_TARGET_MAGNITUDE));
  PetscCall(TryBound(&BJDPowerBound, HERMITIAN, "-bjd_problem general -bjd_inner gmres",
                     BJD_LARGEST_MAGNITUDE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Inertia(void)
{
  const char *obstacle;
  PetscInt missing;
  BJDSearch *search;
  Trial t;

  PetscFunctionBegin;
  PetscCall(Solve(DEFINITE, "-bjd_pc_type cholesky", BJD_SMALLEST_REAL, &t, &search));
  for (int planted = 0; planted < 2; planted++) {
    if (planted) PetscCall(Plant(search, COPY));
    PetscCall(BJDInertiaMissing(search->problem, &search->plan.goal, &search->basis.found, &missing,
                                &obstacle));
    Expect(!obstacle && missing == planted, "the inertia misses %d for %d", (int)missing, planted);
  }
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Test tests[] = {{"hermitian_bounds", HermitianBounds},
                               {"general_bounds", GeneralBounds},
                               {"inertia", Inertia},
                               {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
