/* Intervals, filters and densities through the C API. */
#include "trial.h"

enum { SIDE = 11 };
static const PetscReal centre = 1.3;

/* For the values nearest to the centre: so many, and any that lie too close to the last. */
static PetscErrorCode AskInterval(Trial *t, PetscInt count)
{
  Problem *problem = &t->problem;
  const Complex *values = problem->values;

  PetscFunctionBegin;
  PetscCall(ProblemAsk(problem, count, BJD_TARGET_MAGNITUDE, centre));
  while (Lead(problem, values[problem->nev - 1], values[problem->nev]) < 1e-4) problem->nev++;
  const double reach =
      (cabs(values[problem->nev - 1] - centre) + cabs(values[problem->nev] - centre)) / 2;
  problem->hasInterval = PETSC_TRUE;
  problem->interval[0] = centre - reach;
  problem->interval[1] = centre + reach;
  PetscCall(BJDSetInterval(t->bjd, problem->interval[0], problem->interval[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ExpectWay(const Trial *t, const char *inner, const char *completeness)
{
  Expect(!strcmp(t->summary->inner, inner) && !strcmp(t->summary->completeness, completeness),
         "%s by %s", t->summary->completeness, t->summary->inner);
}

static PetscErrorCode CountedSlices(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= SEMIDEFINITE; kind++) {
    PetscCall(TrialBegin(kind, 8, "", &t));
    PetscCall(AskInterval(&t, 15));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    ExpectWay(&t, "davidson", "proved");
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FilterOfAShell(void)
{
  Wrapper wrapper = {0};
  Mat shell;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, SIDE + 1, "", &t)); /* too large to be assembled */
  wrapper.matrix = t.A;
  PetscCall(PetscObjectReference((PetscObject)t.A));
  PetscCall(WrapAsShell(&wrapper, PETSC_TRUE, &shell));
  PetscCall(BJDSetOperators(t.bjd, shell, NULL));
  t.problem.neverFactors = PETSC_TRUE;
  PetscCall(AskInterval(&t, 15));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  ExpectWay(&t, "filter", "probed");
  PetscCall(MatDestroy(&shell));
  PetscCall(MatDestroy(&wrapper.matrix));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A target ends the interval of the solve before. */
static PetscErrorCode FilterForEitherQuestion(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= DEFINITE; kind++) {
    PetscCall(TrialBegin(kind, SIDE, "-bjd_pc_type none", &t));
    t.problem.neverFactors = PETSC_TRUE;
    PetscCall(AskInterval(&t, 10));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    ExpectWay(&t, "filter", "probed");
    t.problem.hasInterval = PETSC_FALSE;
    PetscCall(TrialAsk(&t, 5, BJD_TARGET_MAGNITUDE, centre));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    ExpectWay(&t, "filter", "probed");
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Density(void)
{
  const PetscReal *edges, *counts, *errors;
  PetscInt bins, pairs;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, SIDE, "", &t));
  PetscCall(ExpectError(Catch() || BJDGetDensity(t.bjd, &bins, NULL, NULL, NULL), "first"));
  PetscCall(BJDSetDensity(t.bjd, 5));
  PetscCall(BJDSetFromOptions(t.bjd));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(BJDGetDensity(t.bjd, &bins, &edges, &counts, &errors));
  PetscCall(BJDGetPairCount(t.bjd, &pairs));
  Expect(bins == 5 && !pairs, "%d bins and %d pairs", (int)bins, (int)pairs);
  for (PetscInt i = 0; i < bins; i++) {
    double known = 0;
    for (PetscInt j = 0; j < t.problem.finite; j++)
      known += edges[i] <= creal(t.problem.values[j]) && creal(t.problem.values[j]) < edges[i + 1];
    Expect(fabs(counts[i] - known) <= 4 * errors[i] && errors[i] < 0.2 * known,
           "%g +- %g in a bin of %g", counts[i], errors[i], known);
  }
  PetscCall(BJDSetDensity(t.bjd, 0));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"slices", CountedSlices},
                           {"shell", FilterOfAShell},
                           {"filter", FilterForEitherQuestion},
                           {"density", Density},
                           {0}});
}
