/* The solver's answers against closed forms, for each kind of problem and method. */
#include "trial.h"

static PetscErrorCode EveryQuestion(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= GENERAL_PENCIL; kind++) {
    char fault[FAULT_SIZE] = "";
    PetscCall(TrialBegin(kind, 6, "", &t));
    PetscCall(CompareWithLapack(&t.problem, fault));
    Expect(!*fault, "LAPACK disagrees with the closed form: %s", fault);
    for (BJDWhich which = BJD_SMALLEST_REAL; which <= BJD_TARGET_MAGNITUDE; which++) {
      PetscCall(TrialAsk(&t, 4, which, which == BJD_TARGET_MAGNITUDE ? 2 : 0));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    }
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EveryMethod(void)
{
  static const char *const inners[] = {"minres", "gmres", "chebyshev", "davidson"};
  static const char *const precisions[] = {"single", "double"}, *const formats[] = {"csr", "sell"};
  char options[128];
  Trial t;

  PetscFunctionBegin;
  for (int i = 0; i < 8; i++) {
    const char *inner = inners[i / 2], *precision = precisions[i % 2], *format = formats[i % 3 % 2];
    PetscCall(
        PetscSNPrintf(options, sizeof options,
                      "-bjd_inner %s -bjd_inner_precision %s -bjd_block_size %d -bjd_format %s",
                      inner, precision, 8 - i, format));
    PetscCall(TrialBegin(HERMITIAN, 8, options, &t));
    PetscCall(TrialAsk(&t, 10, BJD_SMALLEST_REAL, 0));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    if (!strcmp(inner, "davidson")) precision = "double"; /* it has no inner iteration */
    Expect(!strcmp(t.summary->inner, inner) && !strcmp(t.summary->innerPrecision, precision) &&
               t.summary->blockSize == 8 - i && !strcmp(t.summary->format, format),
           "ran %s in %s with blocks of %d in %s", t.summary->inner, t.summary->innerPrecision,
           (int)t.summary->blockSize, t.summary->format);
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With one row, all ranks but one are empty. */
static PetscErrorCode AllPairs(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= GENERAL_PENCIL; kind++)
    for (PetscInt size = 1; size <= 4; size++) {
      PetscCall(TrialBegin(kind, size, "", &t));
      PetscCall(TrialAsk(&t, t.problem.finite, BJD_LARGEST_MAGNITUDE, 0));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
      PetscCall(TrialEnd(&t));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ManyPairs(void)
{
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 9, "", &t));
  PetscCall(TrialAsk(&t, 100, BJD_SMALLEST_REAL, 0));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmptyRank(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= GENERAL_PENCIL; kind++) {
    PetscCall(TrialBegin(kind, 6, "", &t));
    t.problem.emptyRank = PETSC_TRUE;
    t.problem.seed = 2 * kind; /* picks the rank */
    PetscCall(Pose(&t.problem, t.bjd));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InitialSpace(void)
{
  Vec *vectors;
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= GENERAL_PENCIL; kind++) {
    PetscCall(TrialBegin(kind, 7, "", &t));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(TrialGetVectors(&t, 4, &vectors));
    /* Converged vectors that are not the best, a repeated one and a zero one must not mislead. */
    PetscCall(VecSet(vectors[0], 0));
    PetscCall(BJDSetInitialSpace(
        t.bjd, 5, (Vec[]){vectors[0], vectors[1], vectors[2], vectors[2], vectors[3]}));
    PetscCall(TrialAsk(&t, 2, BJD_SMALLEST_REAL, 0));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(VecDestroyVecs(4, &vectors));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartFromTheAnswer(void)
{
  PetscInt converged;
  Vec *vectors;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 7, "", &t));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(TrialGetVectors(&t, 4, &vectors));
  PetscCall(BJDSetInitialSpace(t.bjd, 4, vectors));
  PetscCall(BJDSetTolerances(t.bjd, 1e-6, 1));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(BJDGetConverged(t.bjd, &converged));
  Expect(converged == 4, "%d pairs after one iteration", (int)converged);
  PetscCall(VecDestroyVecs(4, &vectors));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeflationSpace(void)
{
  Vec *vectors;
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= SEMIDEFINITE; kind++) {
    PetscCall(TrialBegin(kind, 7, "", &t));
    PetscCall(BJDSetTolerances(t.bjd, 1e-11, PETSC_DEFAULT));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(TrialGetVectors(&t, 2, &vectors));
    PetscCall(BJDSetTolerances(t.bjd, t.problem.tol, PETSC_DEFAULT));
    PetscCall(BJDSetDeflationSpace(t.bjd, 3, (Vec[]){vectors[0], vectors[1], vectors[0]}));
    PetscCall(VecDestroyVecs(2, &vectors));
    t.problem.values += 2, t.problem.finite -= 2;
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    /* The space held for one solve. */
    t.problem.values -= 2, t.problem.finite += 2;
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same Mat gets other values: it loses its symmetry and changes its scale. */
static PetscErrorCode ChangedValues(void)
{
  Vec *vectors;
  Trial t;
  Mat other;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 7, "", &t));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(TrialGetVectors(&t, 4, &vectors));
  PetscCall(ProblemDestroy(&t.problem));
  PetscCall(ProblemCreateCube(GENERAL, 7, &t.problem));
  t.problem.scaleA = 1024;
  PetscCall(Assemble(&t.problem, PETSC_FALSE, &other));
  PetscCall(MatCopy(other, t.A, SAME_NONZERO_PATTERN));
  t.sweeps = PETSC_TRUE;
  PetscCall(BJDSetInitialSpace(t.bjd, 4, vectors));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(MatDestroy(&other));
  PetscCall(VecDestroyVecs(4, &vectors));
  PetscCall(TrialEnd(&t));

  PetscCall(TrialBegin(DEFINITE, 7, "", &t));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  t.problem.scaleB = 4;
  PetscCall(MatScale(t.B, 4));
  t.sweeps = PETSC_TRUE;
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ClusterWarning(void)
{
  Trial t;

  PetscFunctionBegin;
  for (Kind kind = HERMITIAN; kind <= DEFINITE; kind++) {
    PetscCall(TrialBegin(kind, 7, "", &t));
    for (PetscInt nev = 1; nev <= 4; nev++) {
      PetscCall(TrialAsk(&t, nev, BJD_SMALLEST_REAL, 0));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
      Expect(TrialWarns(&t, "cluster") == (nev == 2 || nev == 3), "wrong warning at %d pairs",
             (int)nev);
      Expect(!strcmp(t.summary->completeness, "probed"), "%s", t.summary->completeness);
    }
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Verify(void)
{
  static const Kind kinds[] = {HERMITIAN, DEFINITE, GENERAL};
  Trial t;

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) {
    PetscCall(TrialBegin(kinds[k], 6, "-bjd_verify", &t));
    for (BJDWhich which = BJD_SMALLEST_REAL; which <= BJD_TARGET_MAGNITUDE; which++) {
      PetscCall(TrialAsk(&t, 3, which, which == BJD_TARGET_MAGNITUDE ? 2 : 0));
      PetscCall(
          TrialSolve(&t, IsHermitian(&t.problem) ? BJD_CONVERGED_TOL : BJD_DIVERGED_UNCHECKED));
      const PetscBool proved = (PetscBool)!strcmp(t.summary->completeness, "proved");
      Expect(proved == IsHermitian(&t.problem) && proved != TrialWarns(&t, "-bjd_verify"),
             "%s for which %d", t.summary->completeness, (int)which);
    }
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lowest eigenvector is the first unit vector, and the preconditioner wipes that entry out of
   every correction and, as the matrix is graded, every start vector. Either check must see it. */
static PetscErrorCode ChecksSeeABlindSpot(void)
{
  Wrapper blind = {0};
  PetscScalar lowest;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 8, "-bjd_inner davidson", &t));
  PetscCall(MatZeroRowsColumns(t.A, PetscGlobalRank ? 0 : 1, (PetscInt[]){0}, 0.03, NULL, NULL));
  PetscCall(CreateDiagonal(t.A, 0, 1, &blind.matrix));
  PetscCall(WrapAsPC(&blind, t.bjd));
  PetscCall(BJDSetFromOptions(t.bjd));
  for (int k = 0; k < 3; k++) {
    const char *const completeness[] = {"unchecked", "probed", "proved"};
    PetscCall(BJDSetCheck(t.bjd, k == 1 ? BJD_CHECK_PROBE : BJD_CHECK_NONE));
    PetscCall(BJDSetVerify(t.bjd, k == 2));
    PetscCall(BJDSolve(t.bjd));
    PetscCall(BJDGetEigenvalue(t.bjd, 0, &lowest, NULL));
    PetscCall(BJDGetSummary(t.bjd, &t.summary));
    Expect((k ? PetscAbsScalar(lowest - 0.03) < 1e-12 : PetscRealPart(lowest) > 0.35) &&
               !strcmp(t.summary->completeness, completeness[k]),
           "%g, %s", PetscRealPart(lowest), t.summary->completeness);
  }
  PetscCall(MatDestroy(&blind.matrix));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* diag(1, 4, 9, ...) times a factor. */
static PetscErrorCode CreateSquares(Mat model, PetscReal factor, Mat *squares)
{
  PetscInt first, end;

  PetscFunctionBegin;
  PetscCall(CreateDiagonal(model, 1, 1, squares));
  PetscCall(MatGetOwnershipRange(*squares, &first, &end));
  for (PetscInt i = first; i < end; i++)
    PetscCall(MatSetValue(*squares, i, i, factor * PetscSqr((PetscReal)i + 1), INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*squares, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*squares, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 2.52 is nearer to 3 than to 2, but its square is nearer to 4 than to 9. */
static PetscErrorCode TargetFrequency(void)
{
  PetscScalar target;
  PetscReal frequency;
  Trial t;
  Mat A;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 5, "-bjd_nev 1", &t));
  PetscCall(CreateSquares(t.A, PetscSqr(2 * PETSC_PI), &A));
  PetscCall(BJDSetOperators(t.bjd, A, NULL));
  PetscCall(BJDSetWhichEigenpairs(t.bjd, BJD_WHICH_AUTO));
  PetscCall(BJDSetTargetFrequency(t.bjd, 2.52));
  PetscCall(BJDSetFromOptions(t.bjd));
  for (int expected = 3; expected >= 2; expected--) {
    PetscCall(BJDSolve(t.bjd));
    PetscCall(BJDGetFrequency(t.bjd, 0, &frequency, NULL));
    Expect(fabs(frequency - expected) < 1e-9, "%g for %d", frequency, expected);
    PetscCall(BJDGetTarget(t.bjd, &target));
    PetscCall(BJDSetTarget(t.bjd, target));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No inertia tells a shell's positive values from the others. */
static PetscErrorCode BucklingOfAShell(void)
{
  BJDConvergedReason reason;
  Wrapper load = {0};
  PetscScalar value;
  PetscInt count;
  Mat shell, K;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 4, "-bjd_nev 2", &t));
  PetscCall(CreateDiagonal(t.A, 2, -1, &load.matrix));
  PetscCall(CreateSquares(t.A, 8, &K));
  PetscCall(WrapAsShell(&load, PETSC_FALSE, &shell));
  PetscCall(BJDSetWhichEigenpairs(t.bjd, BJD_WHICH_AUTO));
  PetscCall(BJDSetBuckling(t.bjd, PETSC_TRUE));
  PetscCall(TrialExpectError(&t, "needs the stiffness"));
  PetscCall(BJDSetOperators(t.bjd, shell, K));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(BJDGetConvergedReason(t.bjd, &reason));
  PetscCall(BJDGetPairCount(t.bjd, &count));
  PetscCall(BJDGetEigenvalue(t.bjd, 0, &value, NULL));
  Expect(reason == BJD_DIVERGED_TOO_FEW && count == 1 && PetscAbsScalar(value - 0.25) < 1e-12,
         "reason %d, %d pairs, %g", reason, (int)count, PetscRealPart(value));
  PetscCall(BJDSetTarget(t.bjd, 1));
  PetscCall(TrialExpectError(&t, "drop -bjd_which and -bjd_target"));
  PetscCall(MatDestroy(&shell));
  PetscCall(MatDestroy(&load.matrix));
  PetscCall(MatDestroy(&K));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"questions", EveryQuestion},
                           {"methods", EveryMethod},
                           {"all-pairs", AllPairs},
                           {"many-pairs", ManyPairs},
                           {"empty-rank", EmptyRank},
                           {"initial", InitialSpace},
                           {"warm-start", StartFromTheAnswer},
                           {"deflation", DeflationSpace},
                           {"changed-values", ChangedValues},
                           {"cluster", ClusterWarning},
                           {"verify", Verify},
                           {"blind-spot", ChecksSeeABlindSpot},
                           {"frequency", TargetFrequency},
                           {"buckling", BucklingOfAShell},
                           {0}});
}
