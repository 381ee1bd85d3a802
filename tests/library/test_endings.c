/* Solves that cannot succeed say so: by their reason, or by an error on every rank. */
#include "trial.h"

/* The pairs of an early end are marked by their true residuals. */
static PetscErrorCode ExpectBestPairs(Trial *t, double largestResidual)
{
  PetscBool converged;
  PetscReal residual, norm, tol;
  PetscScalar value, imaginary;
  PetscInt count;
  Vec x, r;

  PetscFunctionBegin;
  PetscCall(BJDGetTolerances(t->bjd, &tol, NULL));
  PetscCall(BJDGetPairCount(t->bjd, &count));
  Expect(count >= t->problem.nev, "only %d pairs", (int)count);
  PetscCall(MatCreateVecs(t->A, &x, &r));
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(BJDGetEigenpair(t->bjd, i, &value, &imaginary, x, NULL));
    PetscCall(BJDGetResidual(t->bjd, i, &residual, &converged, NULL));
    Expect(converged == (residual <= tol * cabs(value + I * imaginary)) &&
               residual <= largestResidual,
           "pair %d has the residual %g", (int)i, residual);
    if (imaginary != 0) continue;
    PetscCall(MatMult(t->A, x, r));
    PetscCall(VecAXPY(r, -value, x));
    PetscCall(VecNorm(r, NORM_2, &norm));
    Expect(fabs(norm - residual) <= 1e-14, "the residual %g is given as %g", norm, residual);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InterruptLastRank(BJD bjd, PetscInt iteration,
                                        PETSC_UNUSED PetscInt converged,
                                        PETSC_UNUSED PetscScalar *real,
                                        PETSC_UNUSED PetscScalar *imaginary,
                                        PETSC_UNUSED PetscReal *residuals,
                                        PETSC_UNUSED PetscInt count, PETSC_UNUSED void *context)
{
  if (iteration == 2 && PetscGlobalRank == PetscGlobalSize - 1) BJDInterrupt(bjd);
  return PETSC_SUCCESS;
}

static PetscErrorCode Limits(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= GENERAL; kind += GENERAL) {
    PetscCall(TrialBegin(kind, 8, "-bjd_inner davidson -bjd_pc_type none -bjd_block_size 2", &t));
    PetscCall(BJDSetTolerances(t.bjd, PETSC_DEFAULT, 2));
    PetscCall(TrialSolve(&t, BJD_DIVERGED_ITS));
    Expect(t.summary->outerIterations == 2, "%d iterations", (int)t.summary->outerIterations);
    Expect(!strcmp(t.summary->completeness, "unchecked"), "%s", t.summary->completeness);
    PetscCall(ExpectBestPairs(&t, t.problem.normA));
    PetscCall(BJDSetTolerances(t.bjd, PETSC_DEFAULT, PETSC_DEFAULT));

    PetscCall(BJDSetMaxSeconds(t.bjd, PetscGlobalRank ? 1000 : 1e-9));
    PetscCall(TrialSolve(&t, BJD_DIVERGED_TIME));
    PetscCall(BJDSetMaxSeconds(t.bjd, PETSC_DEFAULT));

    PetscCall(BJDMonitorSet(t.bjd, InterruptLastRank, NULL, NULL));
    PetscCall(TrialSolve(&t, BJD_DIVERGED_INTERRUPTED));
    PetscCall(ExpectBestPairs(&t, t.problem.normA));
    PetscCall(BJDMonitorCancel(t.bjd));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BelowRounding(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= GENERAL; kind += GENERAL) {
    PetscCall(TrialBegin(kind, 7, "-bjd_conv abs", &t));
    t.problem.conv = BJD_CONV_ABS;
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(BJDSetTolerances(t.bjd, 1e-20, 4 * t.summary->outerIterations + 20));
    PetscCall(TrialSolve(&t, BJD_DIVERGED_ROUNDING));
    Expect(TrialWarns(&t, "-bjd_tol"), "no advice");
    PetscCall(ExpectBestPairs(&t, 200 * DBL_EPSILON * t.problem.normA));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TooFewFiniteValues(void)
{
  PetscInt count;
  Trial t;

  PetscFunctionBegin;
  for (PetscInt size = 2; size <= 4; size += 2) {
    PetscCall(TrialBegin(SEMIDEFINITE, size, "", &t));
    PetscCall(TrialAsk(&t, t.problem.finite + 1, BJD_SMALLEST_REAL, 0));
    PetscCall(TrialSolve(&t, BJD_DIVERGED_STAGNATION));
    PetscCall(BJDGetPairCount(t.bjd, &count));
    Expect(count == t.problem.finite && TrialWarns(&t, "finite eigenvalues"), "%d pairs",
           (int)count);
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the first call to the last, which belongs to the final residuals. The object lives on. */
static PetscErrorCode PoisonEachStage(Trial *t, Wrapper *wrapper)
{
  PetscFunctionBegin;
  PetscCall(TrialSolve(t, BJD_CONVERGED_TOL));
  wrapper->calls = 0;
  PetscCall(TrialSolve(t, BJD_CONVERGED_TOL));
  const PetscInt calls = wrapper->calls;
  /* The last goes first, since the solve after an error starts anew and may take fewer calls. */
  for (PetscInt stage = 6; stage >= 0; stage--) {
    wrapper->calls = 0;
    wrapper->poisoned = 1 + (calls - 1) * stage / 6;
    PetscCall(TrialExpectError(t, "NaN"));
  }
  wrapper->poisoned = 0;
  PetscCall(TrialSolve(t, BJD_CONVERGED_TOL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NaNFromUser(void)
{
  static const struct {
    Kind kind;
    char source; /* A, B, or the preconditioner K */
    const char *options;
  } cases[] = {{HERMITIAN, 'A', "-bjd_inner chebyshev"}, {HERMITIAN, 'A', "-bjd_inner minres"},
               {GENERAL, 'A', "-bjd_inner gmres"},       {DEFINITE, 'B', "-bjd_problem hermitian"},
               {HERMITIAN, 'K', "-bjd_inner minres"},    {HERMITIAN, 'K', "-bjd_inner davidson"},
               {GENERAL, 'K', "-bjd_inner gmres"}};
  Trial t;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    const char source = cases[i].source;
    Wrapper wrapper = {0};
    Mat shell = NULL;
    PetscCall(TrialBegin(cases[i].kind, 6, cases[i].options, &t));
    if (source == 'K') {
      PetscCall(CreateDiagonal(t.A, 2, 1, &wrapper.matrix));
      PetscCall(WrapAsPC(&wrapper, t.bjd));
    } else {
      PetscCall(MatDuplicate(source == 'A' ? t.A : t.B, MAT_COPY_VALUES, &wrapper.matrix));
      PetscCall(WrapAsShell(&wrapper, PETSC_FALSE, &shell));
      PetscCall(MatSetOption(shell, MAT_HERMITIAN, IsHermitian(&t.problem)));
      PetscCall(BJDSetOperators(t.bjd, source == 'A' ? shell : t.A, source == 'A' ? NULL : shell));
    }
    PetscCall(PoisonEachStage(&t, &wrapper));
    PetscCall(MatDestroy(&shell));
    PetscCall(MatDestroy(&wrapper.matrix));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NaNInInput(void)
{
  Mat broken;
  Trial t;
  Vec x;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 6, "", &t));
  PetscCall(CreateDiagonal(t.A, NAN, 1, &broken));
  PetscCall(MatCreateVecs(t.A, &x, NULL));
  PetscCall(MatGetDiagonal(broken, x));
  PetscCall(BJDSetInitialSpace(t.bjd, 1, &x));
  PetscCall(TrialExpectError(&t, "NaN"));
  /* The space held for one solve, though that failed. */
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(BJDSetOperators(t.bjd, t.A, broken));
  PetscCall(TrialExpectError(&t, "NaN"));
  PetscCall(BJDSetOperators(t.bjd, broken, NULL));
  PetscCall(TrialExpectError(&t, "NaN"));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&broken));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadOptions(void)
{
  static const struct {
    Kind kind;
    const char *options, *words;
  } cases[] = {
      {HERMITIAN, "-bjd_nev 28", "only 27 eigenvalues"},
      {GENERAL, "-bjd_problem hermitian", "Drop -bjd_problem hermitian"},
      {GENERAL, "-bjd_inner minres", "use -bjd_inner gmres"},
      {HERMITIAN, "-bjd_problem general -bjd_inner minres", "use -bjd_inner gmres"},
      {DEFINITE, "-bjd_inner chebyshev", "without a mass matrix"},
      {HERMITIAN, "-bjd_inner chebyshev -bjd_target 5", "ends of the spectrum"},
      {HERMITIAN, "-bjd_inner chebyshev -bjd_pc_type sor", "no preconditioner"},
      {HERMITIAN, "-bjd_target 1 -bjd_which largest_real", "drop it or -bjd_which largest_real"},
      {HERMITIAN, "-bjd_nev 0", "-bjd_nev takes a whole number from 1 to"},
      {HERMITIAN, "-bjd_nev -1", "-bjd_nev takes"},
      {HERMITIAN, "-bjd_nev 2.5", "-bjd_nev takes"},
      {HERMITIAN, "-bjd_nev 4294967299", "-bjd_nev"},
      {HERMITIAN, "-bjd_nev", "-bjd_nev takes"},
      {HERMITIAN, "-bjd_tol 0", "-bjd_tol takes"},
      {HERMITIAN, "-bjd_tol -2", "-bjd_tol takes"},
      {HERMITIAN, "-bjd_tol nan", "-bjd_tol takes"},
      {HERMITIAN, "-bjd_tol 1,5e-8", "-bjd_tol takes"},
      {HERMITIAN, "-bjd_tol inf", "-bjd_tol must be"},
      {HERMITIAN, "-bjd_target near", "-bjd_target takes"},
      {HERMITIAN, "-bjd_target 1e999", "-bjd_target must be"},
      {HERMITIAN, "-bjd_target", "-bjd_target takes"},
      {HERMITIAN, "-bjd_max_it 0", "-bjd_max_it takes"},
      {HERMITIAN, "-bjd_max_seconds -1", "-bjd_max_seconds takes"},
      {HERMITIAN, "-bjd_max_memory 0", "-bjd_max_memory takes"},
      {HERMITIAN, "-bjd_block_size 1000", "-bjd_block_size can be at most"},
      {HERMITIAN, "-bjd_seed x", "-bjd_seed takes"},
      {HERMITIAN, "-bjd_check no", "probe or none"},
      {HERMITIAN, "-bjd_verify perhaps", "-bjd_verify takes"},
      {HERMITIAN, "-bjd_which smallest", "smallest_real, largest_real"},
      {HERMITIAN, "-bjd_conv relative", "rel, abs or norm"},
      {HERMITIAN, "-bjd_problem symmetric", "hermitian or general"},
      {HERMITIAN, "-bjd_inner cg", "minres, gmres"},
      {HERMITIAN, "-bjd_inner_precision half", "single or double"},
      {HERMITIAN, "-bjd_device gpu", "cpu, cuda"},
      {HERMITIAN, "-bjd_pc_type magic", "magic"}};
  Trial t;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(TrialBegin(cases[i].kind, 3, cases[i].options, &t));
    PetscCall(TrialExpectError(&t, cases[i].words));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadCalls(void)
{
  Mat small, oblong, mass;
  BJD fresh;
  Trial t;
  Vec x;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 6, "", &t));
  PetscCall(BJDCreate(PETSC_COMM_WORLD, &fresh));
  PetscCall(ExpectError(Catch() || BJDSolve(fresh), "BJDSetOperators()"));
  PetscCall(BJDDestroy(&fresh));
  PetscCall(ExpectError(Catch() || BJDGetEigenvalue(t.bjd, 0, NULL, NULL), "BJDSolve()"));
  PetscCall(ExpectError(Catch() || BJDSetInner(t.bjd, (BJDInner)99), "BJDInner"));
  PetscCall(ExpectError(Catch() || BJDSetTolerances(t.bjd, NAN, 1), "-bjd_tol"));
  PetscCall(ExpectError(Catch() || BJDSetDimensions(t.bjd, 1, 0, 1), "-bjd_ncv"));

  PetscCall(BJDMatCreateModel(PETSC_COMM_WORLD, "laplace3d:2", &small));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 4, 5, NULL, &oblong));
  PetscCall(ExpectError(Catch() || BJDSetOperators(t.bjd, t.A, small), "sizes must be the same"));
  PetscCall(
      ExpectError(Catch() || BJDSetPreconditionerMat(t.bjd, small), "sizes must be the same"));
  PetscCall(ExpectError(Catch() || BJDSetOperators(t.bjd, oblong, NULL), "square"));
  PetscCall(MatCreateVecs(small, &x, NULL));
  PetscCall(BJDSetDeflationSpace(t.bjd, 1, &x));
  PetscCall(TrialExpectError(&t, "has 8 rows"));

  /* A call that was refused has changed nothing. */
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(ExpectError(Catch() || BJDGetEigenvalue(t.bjd, 4, NULL, NULL), "no pair 4"));
  PetscCall(ExpectError(Catch() || BJDGetEigenpair(t.bjd, 0, NULL, NULL, x, NULL), "has 8 rows"));

  PetscCall(CreateDiagonal(t.A, -1, 1, &mass));
  PetscCall(BJDSetOperators(t.bjd, t.A, mass));
  PetscCall(BJDSetProblemType(t.bjd, BJD_PROBLEM_HERMITIAN));
  PetscCall(TrialExpectError(&t, "semidefinite"));
  PetscCall(MatZeroEntries(mass));
  PetscCall(TrialExpectError(&t, "mass matrix is zero"));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&mass));
  PetscCall(MatDestroy(&small));
  PetscCall(MatDestroy(&oblong));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"limits", Limits},

                           {"rounding", BelowRounding},
                           {"finite", TooFewFiniteValues},
                           {"options", BadOptions},
                           {"calls", BadCalls},
                           {"nan-input", NaNInInput},
                           {"nan-user", NaNFromUser},
                           {0}});
}
