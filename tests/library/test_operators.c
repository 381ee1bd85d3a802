/* The solver with PETSc's matrix types, shells and preconditioners. */
#include "trial.h"

#include <lapacke.h>

static PetscErrorCode Disguise(Mat matrix, const char *type, Mat *result)
{
  Mat host;

  PetscFunctionBegin;
  *result = NULL;
  if (!matrix) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, &host));
  if (!strcmp(type, MATSBAIJ)) PetscCall(MatSetOption(host, MAT_HERMITIAN, PETSC_TRUE));
  if (!strcmp(type, MATNEST))
    PetscCall(MatCreateNest(PETSC_COMM_WORLD, 1, NULL, 1, NULL, &host, result));
  else if (!strcmp(type, "composite"))
    PetscCall(MatCreateComposite(PETSC_COMM_WORLD, 1, &host, result));
  else PetscCall(MatConvert(host, type, MAT_INITIAL_MATRIX, result));
  PetscCall(MatDestroy(&host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatrixTypes(void)
{
  static const char *const types[] = {MATBAIJ,    MATSBAIJ, MATDENSE,   MATSELL,
                                      MATAIJPERM, MATNEST,  "composite"};
  static const Kind kinds[] = {HERMITIAN, DEFINITE, GENERAL};
  char options[64];
  Mat A, B;
  Trial t;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++)
    for (int k = 0; k < 3; k++) {
      if (kinds[k] == GENERAL && !strcmp(types[i], MATSBAIJ)) continue;
      PetscCall(PetscSNPrintf(options, sizeof options, "-disguise %s", types[i]));
      PetscCall(TrialBegin(kinds[k], 6, options, &t));
      PetscCall(Disguise(t.A, types[i], &A));
      PetscCall(Disguise(t.B, types[i], &B));
      PetscCall(BJDSetOperators(t.bjd, A, B));
      if (kinds[k] != GENERAL) PetscCall(BJDSetProblemType(t.bjd, BJD_PROBLEM_HERMITIAN));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
      PetscCall(MatDestroy(&A));
      PetscCall(MatDestroy(&B));
      PetscCall(TrialEnd(&t));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces A and B by shells; wrappers[i].matrix is then the caller's to destroy. */
static PetscErrorCode UseShells(Trial *t, PetscBool withBlockProduct, Wrapper wrappers[2])
{
  Mat shells[2] = {NULL, NULL};

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    wrappers[i] = (Wrapper){.matrix = i ? t->B : t->A};
    if (!wrappers[i].matrix) continue;
    PetscCall(PetscObjectReference((PetscObject)wrappers[i].matrix));
    PetscCall(WrapAsShell(&wrappers[i], withBlockProduct, &shells[i]));
    if (IsHermitian(&t->problem)) PetscCall(MatSetOption(shells[i], MAT_HERMITIAN, PETSC_TRUE));
  }
  PetscCall(BJDSetOperators(t->bjd, shells[0], shells[1]));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&shells[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Shells(void)
{
  static const Kind kinds[] = {HERMITIAN, DEFINITE, GENERAL};
  Wrapper wrappers[2];
  Trial t;

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++)
    for (int block = 0; block < 2; block++) {
      PetscCall(TrialBegin(kinds[k], 6, block ? "-bjd_block_size 4 -bjd_inner gmres" : "", &t));
      PetscCall(UseShells(&t, (PetscBool)block, wrappers));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
      Expect(block ? 2 * wrappers[0].calls < t.summary->matvecs && wrappers[0].blockCalls
                   : wrappers[0].calls == t.summary->matvecs,
             "%d products and %d block products for a count of %d", (int)wrappers[0].calls,
             (int)wrappers[0].blockCalls, (int)t.summary->matvecs);
      PetscCall(TrialAsk(&t, 3, BJD_TARGET_MAGNITUDE, 2));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
      for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&wrappers[i].matrix));
      PetscCall(TrialEnd(&t));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same matrix as a nest of its even and its odd rows. */
static PetscErrorCode Interlace(Mat matrix, Mat *nest)
{
  PetscInt first, end;
  Mat host, blocks[4];
  IS rows[2];

  PetscFunctionBegin;
  PetscCall(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, &host));
  PetscCall(MatGetOwnershipRange(host, &first, &end));
  for (int k = 0; k < 2; k++)
    PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - first + 1 - k) / 2, first + k, 2, &rows[k]));
  for (int k = 0; k < 4; k++)
    PetscCall(MatCreateSubMatrix(host, rows[k / 2], rows[k % 2], MAT_INITIAL_MATRIX, &blocks[k]));
  PetscCall(MatCreateNest(PETSC_COMM_WORLD, 2, rows, 2, rows, blocks, nest));
  for (int k = 0; k < 4; k++) PetscCall(MatDestroy(&blocks[k]));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&rows[k]));
  PetscCall(MatDestroy(&host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InterlacedNests(void)
{
  static const Kind kinds[] = {HERMITIAN, DEFINITE, GENERAL};
  Mat nest;
  Trial t;

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) {
    PetscCall(TrialBegin(kinds[k], 6, "", &t));
    PetscCall(Interlace(t.B ? t.B : t.A, &nest));
    PetscCall(BJDSetOperators(t.bjd, t.B ? t.A : nest, t.B ? nest : NULL));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(MatDestroy(&nest));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyWrongly(PC pc, PETSC_UNUSED Mat X, Mat Y)
{
  Wrapper *wrapper;

  PetscCall(PCShellGetContext(pc, &wrapper));
  wrapper->blockCalls++;
  return MatZeroEntries(Y);
}

static PetscErrorCode WrongBlockPreconditioner(void)
{
  Wrapper wrapper = {0};
  Trial t;
  PC pc;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 6, "-bjd_block_size 2", &t));
  PetscCall(CreateDiagonal(t.A, 2, 1, &wrapper.matrix));
  PetscCall(WrapAsPC(&wrapper, t.bjd));
  PetscCall(BJDGetPC(t.bjd, &pc));
  PetscCall(PCShellSetMatApply(pc, ApplyWrongly));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  Expect(wrapper.calls > 10 * wrapper.blockCalls, "%d calls and %d for blocks", (int)wrapper.calls,
         (int)wrapper.blockCalls);
  PetscCall(MatDestroy(&wrapper.matrix));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Disturb(Mat matrix, PetscInt row, PetscInt column, PetscScalar change)
{
  PetscFunctionBegin;
  PetscCall(MatSetOption(matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  if (!PetscGlobalRank) PetscCall(MatSetValue(matrix, row, column, change, ADD_VALUES));
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UnmarkedShells(void)
{
  static const struct {
    PetscBool isMass, markedGeneral;
    double asymmetry, penalty;
    const char *problem, *which; /* NULL for ambiguous */
  } cases[] = {{PETSC_FALSE, PETSC_FALSE, 0, 0, "hermitian", "smallest_real"},
               {PETSC_FALSE, PETSC_FALSE, 0, 1e12, "hermitian", "smallest_real"},
               {PETSC_FALSE, PETSC_FALSE, 1e-7, 0, "hermitian", "smallest_real"},
               {PETSC_FALSE, PETSC_FALSE, 1e-4, 0, "general", "smallest_real"},
               {PETSC_FALSE, PETSC_FALSE, 0.5, 0, "general", "largest_magnitude"},
               {PETSC_FALSE, PETSC_FALSE, 0.5, 1e20, "general", "largest_magnitude"},
               {PETSC_FALSE, PETSC_TRUE, 0, 0, "general", "largest_magnitude"},
               {PETSC_TRUE, PETSC_FALSE, 0, 0, "hermitian", "smallest_real"},
               {PETSC_TRUE, PETSC_FALSE, 1e-7, 0, "hermitian", "smallest_real"},
               {PETSC_TRUE, PETSC_FALSE, 2e-4, 0, "general", "smallest_real"},
               {PETSC_TRUE, PETSC_FALSE, 0.5, 0, "general", "largest_magnitude"},
               {PETSC_TRUE, PETSC_FALSE, 0, -1e5, NULL, NULL},
               {PETSC_TRUE, PETSC_FALSE, 1e-7, -1e5, NULL, NULL}};
  Mat shell;
  Trial t;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    const PetscBool isMass = cases[i].isMass;
    Wrapper wrapper = {0};
    PetscCall(TrialBegin(isMass ? DEFINITE : HERMITIAN, 6, "-bjd_max_it 1 -bjd_which auto", &t));
    PetscCall(MatConvert(isMass ? t.B : t.A, MATAIJ, MAT_INITIAL_MATRIX, &wrapper.matrix));
    PetscCall(Disturb(wrapper.matrix, 7, 200, cases[i].asymmetry));
    PetscCall(Disturb(wrapper.matrix, 100, 100, cases[i].penalty));
    PetscCall(WrapAsShell(&wrapper, PETSC_FALSE, &shell));
    if (cases[i].markedGeneral) PetscCall(MatSetOption(shell, MAT_HERMITIAN, PETSC_FALSE));
    PetscCall(BJDSetOperators(t.bjd, isMass ? t.A : shell, isMass ? shell : NULL));
    if (cases[i].which) {
      PetscCall(BJDSetFromOptions(t.bjd));
      PetscCall(BJDSolve(t.bjd));
      PetscCall(BJDGetSummary(t.bjd, &t.summary));
      Expect(!strcmp(t.summary->problem, cases[i].problem) &&
                 !strcmp(t.summary->which, cases[i].which),
             "case %d is %s, %s", (int)i, t.summary->problem, t.summary->which);
    } else {
      PetscCall(TrialExpectError(&t, "-buckling"));
    }
    PetscCall(MatDestroy(&shell));
    PetscCall(TrialEnd(&t));
    PetscCall(MatDestroy(&wrapper.matrix));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix to precondition with is only near the operator, and must not enter the answer. */
static PetscErrorCode PreconditionerMatrix(void)
{
  static const char *const options[] = {"", "-bjd_pc_type bjacobi", "-bjd_verify"};
  Wrapper wrappers[2] = {0};
  Trial t;
  Mat P;

  PetscFunctionBegin;
  for (int i = 0; i < 3; i++) {
    PetscCall(TrialBegin(HERMITIAN, 7, options[i], &t));
    PetscCall(MatDuplicate(t.A, MAT_COPY_VALUES, &P));
    PetscCall(MatShift(P, 0.3));
    if (i < 2) PetscCall(UseShells(&t, PETSC_FALSE, wrappers));
    PetscCall(BJDSetPreconditionerMat(t.bjd, P));
    PetscCall(MatDestroy(&P));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    Expect(i != 1 || !strcmp(t.summary->pc, "bjacobi"), "used %s", t.summary->pc);
    Expect(i != 2 || !strcmp(t.summary->completeness, "proved"), "%s", t.summary->completeness);
    PetscCall(TrialAsk(&t, 3, BJD_TARGET_MAGNITUDE, 2));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(MatDestroy(&wrappers[0].matrix));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preconditioners(void)
{
  static const char *const types[] = {"none", "jacobi", "sor", "bjacobi", "asm", "gamg", "lu"};
  static const Kind kinds[] = {HERMITIAN, DEFINITE, GENERAL};
  char options[64];
  Trial t;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++)
    for (int k = 0; k < 3; k++) {
      const PetscBool factors = !strcmp(types[i], "lu");
      if (factors && PetscGlobalSize > 1 && !PetscDefined(HAVE_MUMPS)) continue;
      /* The second option asks for PETSc's own. */
      PetscCall(PetscSNPrintf(options, sizeof options, "-bjd_pc_type %s%s", types[i],
                              factors ? " -bjd_pc_factor_fill 3" : ""));
      PetscCall(TrialBegin(kinds[k], 6, options, &t));
      PetscCall(TrialAsk(&t, 4, BJD_SMALLEST_MAGNITUDE, 0));
      PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
      Expect(!strcmp(t.summary->pc, types[i]), "used %s", t.summary->pc);
      PetscCall(TrialEnd(&t));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A definite one, and an indefinite one, which MINRES cannot use. */
static PetscErrorCode ShellPreconditioners(void)
{
  Trial t;

  PetscFunctionBegin;
  for (int sign = 1; sign >= -1; sign -= 2) {
    Wrapper wrapper = {0};
    PetscCall(TrialBegin(HERMITIAN, 6, "-bjd_block_size 2", &t));
    PetscCall(CreateDiagonal(t.A, 20, sign, &wrapper.matrix));
    PetscCall(WrapAsPC(&wrapper, t.bjd));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    Expect(wrapper.calls && !strcmp(t.summary->pc, "shell"), "used %s", t.summary->pc);
    PetscCall(BJDSetInner(t.bjd, BJD_INNER_MINRES));
    if (sign > 0) PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    else PetscCall(TrialExpectError(&t, "positive definite preconditioner"));
    PetscCall(MatDestroy(&wrapper.matrix));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectOut(PetscInt count, Vec vectors[], Vec x)
{
  PetscScalar overlap;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < count; j++) {
    PetscCall(VecDot(x, vectors[j], &overlap));
    PetscCall(VecAXPY(x, -overlap, vectors[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectedShell(void)
{
  enum { MOST = 40 };
  const PetscScalar shift = (PetscScalar)(0.7 + 0.2 * I);
  Vec *V, x, y, expected;
  PetscRandom random;
  PetscReal error;
  Mat projected;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(GENERAL, 5, "", &t));
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  PetscCall(MatCreateVecs(t.A, &expected, NULL));
  PetscCall(VecDuplicateVecs(expected, MOST, &V));
  for (PetscInt j = 0; j < MOST; j++) {
    PetscCall(VecSetRandom(V[j], random));
    for (int pass = 0; pass < 2; pass++) PetscCall(ProjectOut(j, V, V[j]));
    PetscCall(VecNormalize(V[j], NULL));
  }
  for (PetscInt count = 0; count <= MOST; count = 3 * count + 1) {
    PetscCall(BJDMatCreateProjected(t.A, shift, count, V, &projected));
    PetscCall(MatCreateVecs(projected, &x, &y));
    PetscCall(VecSetRandom(x, random));
    PetscCall(MatMult(projected, x, y));
    PetscCall(ProjectOut(count, V, x));
    PetscCall(MatMult(t.A, x, expected));
    PetscCall(VecAXPY(expected, -shift, x));
    PetscCall(ProjectOut(count, V, expected));
    PetscCall(VecAXPY(y, -1, expected));
    PetscCall(VecNorm(y, NORM_INFINITY, &error));
    Expect(error < 1e-13, "off by %g with %d vectors", error, (int)count);
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscCall(MatDestroy(&projected));
  }
  PetscCall(VecDestroyVecs(MOST, &V));
  PetscCall(VecDestroy(&expected));
  PetscCall(PetscRandomDestroy(&random));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* (A - shift B)^-1 as a dense matrix. */
static PetscErrorCode Invert(const Trial *t, PetscScalar shift, Mat *inverse)
{
  const lapack_int n = (lapack_int)t->problem.n;
  PetscInt first, end;
  lapack_int *pivots;
  Complex *entries;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n * n, &entries, n, &pivots));
  for (const Entry *e = t->problem.entries; e < t->problem.entries + t->problem.entryCount; e++)
    entries[e->row * n + e->column] += e->a - shift * e->b;
  Expect(!LAPACKE_zgetrf(LAPACK_ROW_MAJOR, n, n, entries, n, pivots) &&
             !LAPACKE_zgetri(LAPACK_ROW_MAJOR, n, entries, n, pivots),
         "singular");
  PetscCall(MatGetOwnershipRange(t->A, &first, &end));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, end - first, end - first, n, n, NULL, inverse));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = 0; j < n; j++)
      PetscCall(MatSetValue(*inverse, i, j, (PetscScalar)entries[i * n + j], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*inverse, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*inverse, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree2(entries, pivots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UserInverse(void)
{
  static const Kind kinds[] = {HERMITIAN, DEFINITE, GENERAL};
  const PetscScalar target = 2.345;
  Wrapper inverse, wrappers[2];
  Mat shell;
  Trial t;

  PetscFunctionBegin;
  for (int k = 0; k < 6; k++) {
    PetscCall(TrialBegin(kinds[k / 2], 7, "", &t));
    inverse = wrappers[0] = wrappers[1] = (Wrapper){0};
    PetscCall(Invert(&t, target, &inverse.matrix));
    PetscCall(WrapAsShell(&inverse, PETSC_TRUE, &shell));
    if (k % 2) PetscCall(UseShells(&t, PETSC_TRUE, wrappers));
    PetscCall(BJDSetInverse(t.bjd, shell));
    PetscCall(TrialAsk(&t, 4, BJD_TARGET_MAGNITUDE, target));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    Expect(!strcmp(t.summary->pc, "inverse") && !strcmp(t.summary->certificate, "bound"),
           "by %s, with a %s", t.summary->pc, t.summary->certificate);
    PetscCall(TrialAsk(&t, 4, BJD_TARGET_MAGNITUDE, target + 0.1));
    PetscCall(TrialExpectError(&t, "not that of A - target B"));
    PetscCall(TrialAsk(&t, 4, BJD_LARGEST_REAL, 0));
    PetscCall(TrialExpectError(&t, "nearest to its target"));
    PetscCall(MatDestroy(&shell));
    PetscCall(MatDestroy(&inverse.matrix));
    for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&wrappers[i].matrix));
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"projected", ProjectedShell},
                           {"shells", Shells},
                           {"unmarked", UnmarkedShells},
                           {"interlaced", InterlacedNests},
                           {"wrong-block-pc", WrongBlockPreconditioner},
                           {"preconditioner-matrix", PreconditionerMatrix},
                           {"preconditioners", Preconditioners},
                           {"shell-preconditioners", ShellPreconditioners},
                           {"inverse", UserInverse},
                           {"types", MatrixTypes},
                           {0}});
}
