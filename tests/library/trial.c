#include "trial.h"

static int failures;
static const char *testName;
static char situation[256], caught[FAULT_SIZE];

int RunTests(int argc, char **argv, const Test tests[])
{
  char only[64] = "";

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-only", only, sizeof only, NULL));
  for (const Test *test = tests; test->name; test++) {
    if (*only && strcmp(only, test->name)) continue;
    testName = test->name;
    *situation = 0;
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", testName));
    PetscCallAbort(PETSC_COMM_WORLD, test->run());
  }
  PetscCall(PetscFinalize());
  return failures || !testName;
}

void Expect(int holds, const char *format, ...)
{
  char text[512];
  va_list arguments;

  if (holds) return;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  printf("FAILED on rank %d: %s%s: %s\n", PetscGlobalRank, testName, situation, text);
  (void)fflush(stdout);
  failures++;
}

PetscErrorCode TrialBegin(Kind kind, PetscInt size, const char *options, Trial *trial)
{
  char *inherited;

  PetscFunctionBegin;
  *trial = (Trial){0};
  PetscCall(PetscSNPrintf(situation, sizeof situation, " (kind %d, size %d, '%s')", (int)kind,
                          (int)size, options));
  PetscCall(PetscOptionsGetAll(NULL, &inherited));
  PetscCall(PetscOptionsCreate(&trial->options));
  PetscCall(PetscOptionsInsertString(trial->options, inherited));
  PetscCall(PetscOptionsInsertString(trial->options, options));
  PetscCall(PetscFree(inherited));
  PetscCall(PetscOptionsPush(trial->options));
  PetscCall(ProblemCreateCube(kind, size, &trial->problem));
  PetscCall(BJDCreate(PETSC_COMM_WORLD, &trial->bjd));
  PetscCall(Pose(&trial->problem, trial->bjd));
  PetscCall(BJDGetOperators(trial->bjd, &trial->A, &trial->B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TrialEnd(Trial *trial)
{
  PetscFunctionBegin;
  PetscCall(BJDDestroy(&trial->bjd));
  PetscCall(ProblemDestroy(&trial->problem));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&trial->options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TrialAsk(Trial *trial, PetscInt nev, BJDWhich which, PetscScalar target)
{
  PetscFunctionBegin;
  PetscCall(ProblemAsk(&trial->problem, nev, which, target));
  PetscCall(BJDSetDimensions(trial->bjd, nev, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetWhichEigenpairs(trial->bjd, which));
  if (which == BJD_TARGET_MAGNITUDE) PetscCall(BJDSetTarget(trial->bjd, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TrialSolve(Trial *trial, BJDConvergedReason expected)
{
  char fault[FAULT_SIZE] = "";
  BJDConvergedReason reason;
  Answer answer;

  PetscFunctionBegin;
  PetscCall(BJDSetFromOptions(trial->bjd));
  PetscCall(BJDSolve(trial->bjd));
  PetscCall(BJDGetConvergedReason(trial->bjd, &reason));
  PetscCall(BJDGetSummary(trial->bjd, &trial->summary));
  Expect(reason == expected, "ended as %s after %d iterations", trial->summary->reason,
         (int)trial->summary->outerIterations);
  if (reason != BJD_CONVERGED_TOL) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadAnswer(&trial->problem, trial->bjd, &answer));
  answer.keepsSigns = trial->sweeps;
  if (trial->problem.hasInterval)
    PetscCall(JudgeInterval(&trial->problem, trial->summary->firstIndex, &answer, fault));
  if (!*fault) PetscCall(Judge(&trial->problem, &answer, fault));
  Expect(!*fault, "%s, for which %d", fault, (int)trial->problem.which);
  PetscCall(AnswerDestroy(&answer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Catch(void)
{
  *caught = 0;
  return PetscPushErrorHandler(KeepMessage, caught);
}

PetscErrorCode ExpectError(int failed, const char *words)
{
  Expect(failed && strstr(caught, words), "'%s' instead of an error with '%s'", caught, words);
  return PetscPopErrorHandler();
}

PetscErrorCode TrialExpectError(Trial *trial, const char *words)
{
  return ExpectError(Catch() || BJDSetFromOptions(trial->bjd) || BJDSolve(trial->bjd), words);
}

PetscErrorCode TrialGetVectors(const Trial *trial, PetscInt count, Vec **vectors)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, vectors));
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(MatCreateVecs(trial->A, &(*vectors)[i], NULL));
    PetscCall(BJDGetEigenpair(trial->bjd, i, NULL, NULL, (*vectors)[i], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool TrialWarns(const Trial *trial, const char *words)
{
  for (PetscInt i = 0; i < trial->summary->warningCount; i++)
    if (strstr(trial->summary->warnings[i], words)) return PETSC_TRUE;
  return PETSC_FALSE;
}

static PetscErrorCode Multiply(Wrapper *wrapper, Vec x, Vec y)
{
  PetscScalar *entries;

  PetscFunctionBegin;
  PetscCall(MatMult(wrapper->matrix, x, y));
  if (++wrapper->calls < wrapper->poisoned || !wrapper->poisoned)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetArray(y, &entries));
  if (PetscGlobalRank == PetscGlobalSize - 1) entries[0] = NAN;
  PetscCall(VecRestoreArray(y, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyAsShell(Mat shell, Vec x, Vec y)
{
  Wrapper *wrapper;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, &wrapper));
  PetscCall(Multiply(wrapper, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyBlock(Mat shell, Mat X, Mat Y, PETSC_UNUSED void *data)
{
  Wrapper *wrapper;
  Mat product;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, &wrapper));
  wrapper->blockCalls++;
  PetscCall(MatMatMult(wrapper->matrix, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
  PetscCall(MatCopy(product, Y, SAME_NONZERO_PATTERN));
  PetscCall(MatDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WrapAsShell(Wrapper *wrapper, PetscBool withBlockProduct, Mat *shell)
{
  PetscInt rows, columns;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(wrapper->matrix, &rows, &columns));
  PetscCall(MatGetVecType(wrapper->matrix, &type));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, columns, PETSC_DETERMINE, PETSC_DETERMINE,
                           wrapper, shell));
  PetscCall(MatShellSetVecType(*shell, type));
  PetscCall(MatShellSetOperation(*shell, MATOP_MULT, (void (*)(void))MultiplyAsShell));
  const MatType dense = strstr(type, "cuda") ? MATDENSECUDA : MATDENSE;
  if (withBlockProduct)
    PetscCall(MatShellSetMatProductOperation(*shell, MATPRODUCT_AB, NULL, MultiplyBlock, NULL,
                                             dense, dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyAsPC(PC pc, Vec x, Vec y)
{
  Wrapper *wrapper;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &wrapper));
  PetscCall(Multiply(wrapper, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WrapAsPC(Wrapper *wrapper, BJD bjd)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(BJDGetPC(bjd, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, wrapper));
  PetscCall(PCShellSetApply(pc, MultiplyAsPC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateDiagonal(Mat model, PetscScalar first, PetscScalar others, Mat *diagonal)
{
  PetscFunctionBegin;
  PetscCall(MatDuplicate(model, MAT_DO_NOT_COPY_VALUES, diagonal));
  PetscCall(MatShift(*diagonal, others));
  if (!PetscGlobalRank) PetscCall(MatSetValue(*diagonal, 0, 0, first, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*diagonal, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*diagonal, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}
