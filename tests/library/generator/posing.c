/* Hands a problem to the solver, and takes its answer. */
#include "generator.h"

PetscErrorCode KeepMessage(PETSC_UNUSED MPI_Comm comm, int line, PETSC_UNUSED const char *function,
                           const char *file, PetscErrorCode code, PetscErrorType type,
                           const char *message, void *kept)
{
  const char *slash = strrchr(file, '/');

  if (type == PETSC_ERROR_INITIAL)
    (void)snprintf(kept, FAULT_SIZE, "%s:%d: %s", slash ? slash + 1 : file, line, message);
  return code;
}

PetscErrorCode Assemble(const Problem *problem, PetscBool mass, Mat *matrix)
{
  PetscInt rows = PETSC_DECIDE, first, end, *lengths;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  if (problem->emptyRank && ranks > 1) {
    const PetscInt place = (PetscGlobalRank + problem->seed / 2) % ranks;
    rows = place ? (problem->n + place - 1) / (ranks - 1) : 0;
  }
  PetscCall(MatCreate(PETSC_COMM_WORLD, matrix));
  PetscCall(MatSetSizes(*matrix, rows, rows, problem->n, problem->n));
  PetscCall(MatSetFromOptions(*matrix));
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &rows, &(PetscInt){problem->n}));
  PetscCallMPI(MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  first = end - rows;
  PetscCall(PetscCalloc1(2 * problem->n, &lengths));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    lengths[e->row + (e->column >= first && e->column < end ? 0 : problem->n)]++;
  PetscCall(MatXAIJSetPreallocation(*matrix, 1, lengths + first, lengths + problem->n + first, NULL,
                                    NULL));
  PetscCall(PetscFree(lengths));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    const PetscScalar value = mass ? problem->scaleB * e->b : problem->scaleA * e->a;
    if (value != 0 && e->row >= first && e->row < end)
      PetscCall(MatSetValue(*matrix, e->row, e->column, value, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Pose(const Problem *problem, BJD bjd)
{
  Mat A, B = NULL;

  PetscFunctionBegin;
  PetscCall(AssemblePhrased(problem, PETSC_FALSE, &A));
  if (IsPosedWithMass(problem)) PetscCall(AssemblePhrased(problem, PETSC_TRUE, &B));
  PetscCall(BJDSetOperators(bjd, A, B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(BJDSetProblemType(bjd, problem->type));
  PetscCall(BJDSetDimensions(bjd, problem->nev, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetWhichEigenpairs(bjd, problem->which));
  if (problem->which == BJD_TARGET_MAGNITUDE)
    PetscCall(BJDSetTarget(bjd, problem->target * (problem->scaleA / problem->scaleB)));
  const double unit = problem->scaleA / problem->scaleB;
  PC pc;
  if (problem->hasInterval)
    PetscCall(BJDSetInterval(bjd, unit * problem->interval[0], unit * problem->interval[1]));
  if (problem->neverFactors) PetscCall(BJDGetPC(bjd, &pc));
  if (problem->neverFactors) PetscCall(PCSetType(pc, PCNONE));
  PetscCall(BJDSetConvergenceTest(bjd, problem->conv));
  PetscCall(BJDSetTolerances(
      bjd, problem->tol * (problem->conv == BJD_CONV_ABS ? problem->scaleA : 1), PETSC_DEFAULT));
  PetscCall(BJDSetInner(bjd, problem->inner));
  PetscCall(BJDSetInnerPrecision(bjd, problem->precision));
  if (problem->blockSize) PetscCall(BJDSetBlockSize(bjd, problem->blockSize));
  PetscCall(BJDSetVerify(bjd, problem->verify));
  PetscCall(AskPhrased(problem, bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x += factor times the whole vector, on every rank. */
static PetscErrorCode AddGathered(Vec vector, Complex factor, Complex x[])
{
  const PetscScalar *entries;
  VecScatter scatter;
  PetscInt n;
  Vec whole;

  PetscFunctionBegin;
  PetscCall(VecGetSize(vector, &n));
  PetscCall(VecScatterCreateToAll(vector, &scatter, &whole));
  PetscCall(VecScatterBegin(scatter, vector, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, vector, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetArrayRead(whole, &entries));
  for (PetscInt i = 0; i < n; i++) x[i] += factor * entries[i];
  PetscCall(VecRestoreArrayRead(whole, &entries));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadAnswer(const Problem *problem, BJD bjd, Answer *answer)
{
  const double unit = problem->scaleB / problem->scaleA;
  const PetscInt rows = PhrasedRows(problem);
  const BJDSummary *summary;
  Vec u, v;
  Mat A;

  PetscFunctionBegin;
  PetscCall(BJDGetSummary(bjd, &summary));
  answer->hermitian = (PetscBool)!strcmp(summary->problem, "hermitian");
  const double length = answer->hermitian ? sqrt(problem->scaleB) : 1;
  PetscCall(BJDGetPairCount(bjd, &answer->count));
  PetscCall(PetscCalloc4(answer->count, &answer->values, answer->count * rows, &answer->vectors,
                         answer->count, &answer->residuals, answer->count, &answer->bounds));
  PetscCall(BJDGetOperators(bjd, &A, NULL));
  PetscCall(MatCreateVecs(A, &u, &v));
  for (PetscInt i = 0; i < answer->count; i++) {
    PetscScalar real, imaginary;
    PetscCall(BJDGetEigenpair(bjd, i, &real, &imaginary, u, v));
    PetscCall(BJDGetResidual(bjd, i, &answer->residuals[i], NULL, &answer->bounds[i]));
    answer->values[i] = unit * (real + I * imaginary);
    answer->residuals[i] /= problem->scaleA;
    if (answer->bounds[i] > 0) answer->bounds[i] *= unit;
    PetscCall(AddGathered(u, length, answer->vectors + i * rows));
    PetscCall(AddGathered(v, I * length, answer->vectors + i * rows));
  }
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AnswerDestroy(Answer *answer)
{
  return PetscFree4(answer->values, answer->vectors, answer->residuals, answer->bounds);
}
