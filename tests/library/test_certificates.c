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
  PetscCall(TryBound(&BJDLanczosBound, HERMITIAN, "-bjd_format diagonals", BJD_SMALLEST_REAL));
  PetscCall(TryBound(&BJDLastBound, HERMITIAN, "-bjd_inner chebyshev", BJD_LARGEST_REAL));
  PetscCall(TryBound(&BJDLastBound, DEFINITE, "-bjd_pc_type sor", BJD_SMALLEST_REAL));
  PetscCall(TryBound(&BJDLastBound, HERMITIAN, "-bjd_inner minres -bjd_pc_type none",
                     BJD_TARGET_MAGNITUDE));
  PetscCall(TryBound(&BJDLastBound, DEFINITE, "-bjd_inner minres -bjd_pc_type none",
                     BJD_TARGET_MAGNITUDE));
  PetscCall(TryBound(&BJDLastBound, DEFINITE, "-bjd_pc_type cholesky", BJD_TARGET_MAGNITUDE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The found vectors in single precision, and the active ones as guards. So much of the first guard
   is the `hidden` vector. */
static PetscErrorCode SetGuards(BJDSearch *search, BJDBlock hidden, PetscReal share)
{
  const BJDBasis *basis = &search->basis;
  BJDGuards *guards = &search->expander.guards;

  PetscFunctionBegin;
  guards->wanted = basis->fixed;
  PetscCall(BJDBlockCreate(basis->V.space, basis->size, PETSC_TRUE, &guards->vectors));
  PetscCall(BJDBlockCopy(BJDColumns(basis->V, 0, basis->size), guards->vectors));
  const BJDBlock first = BJDColumns(BJDGuardColumns(guards), 0, 1);
  const BJDBlockTerm terms[] = {{first, &(BJDComplex){sqrt(1 - share * share)}},
                                {hidden, &(BJDComplex){share}}};
  PetscCall(BJDBlockMix(2, terms, NULL, first, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Deflating a guard must not take a missed vector with it. */
static PetscErrorCode RoughGuards(void)
{
  static const PetscReal shares[] = {-1, 0, 0.3, 0.9, 1}; /* the first leaves the set complete */

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(shares); k++) {
    BJDBoundOutcome outcome = BJD_BOUND_UNFIT;
    BJDProbe probe = {0};
    BJDSearch *search;
    BJDBlock missed;
    PetscInt *order;
    Trial t;
    PetscCall(Solve(HERMITIAN, "-bjd_problem general -bjd_inner gmres -bjd_check none",
                    BJD_LARGEST_MAGNITUDE, &t, &search));
    PetscCall(BJDFoundSort(&search->basis.found, &order));
    PetscCall(BJDBlockCreate(search->problem->space, 1, PETSC_FALSE, &missed));
    PetscCall(BJDBlockCopy(BJDColumns(search->basis.V, order[COPY], order[COPY] + 1), missed));
    if (k) PetscCall(Plant(search, COPY));
    PetscCall(SetGuards(search, missed, fmax(shares[k], 0)));
    Expect(BJDDeflatedBound.applies(&probe, search), "the deflated bound does not apply");
    PetscCall(BJDDeflatedBound.run(&probe, search, &outcome));
    Expect((outcome == BJD_BOUND_HOLDS) == !k, "the deflated bound errs at the share %g",
           shares[k]);
    PetscCall(BJDBlockDestroy(&missed));
    PetscCall(TrialEnd(&t));
  }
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
                               {"rough_guards", RoughGuards},
                               {"inertia", Inertia},
                               {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
