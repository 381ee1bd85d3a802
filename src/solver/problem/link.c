/* The matrices of a new link of the chain. */
#include "solver/problem/problem.h"

PetscErrorCode BJDLinkTakeMatrices(BJDProblem *link, const BJDSettings *settings, Mat *A, Mat *B)
{
  BJDProblem *parent = link->parent;
  BJDSettings same = *settings;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCreate(link->space, *A, &link->A));
  if (*B) PetscCall(BJDOperatorCreate(link->space, *B, &link->B));
  BJDOperatorWant(link->A, parent->A->wanted);
  BJDOperatorWant(link->B, parent->A->wanted);
  PetscCall(MatDestroy(A));
  PetscCall(MatDestroy(B));
  same.which = parent->asked;
  same.problem = parent->hermitian || (link->map->similar && !settings->problem)
                     ? BJD_PROBLEM_AUTO
                     : BJD_PROBLEM_GENERAL;
  /* Only the user's word may have made a shell Hermitian. */
  if (settings->problem == BJD_PROBLEM_HERMITIAN && !(link->A->aij && (!link->B || link->B->aij)))
    same.problem = BJD_PROBLEM_HERMITIAN;
  PetscCall(BJDProblemClassify(link, &same));
  link->eliminated.value *= parent->unit / link->unit;
  for (; parent && !link->hermitian; parent = parent->parent) parent->hermitian = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat shell, Vec x, Vec y)
{
  Mat inner;

  PetscCall(MatShellGetContext(shell, (void *)&inner));
  return MatMult(inner, x, y);
}

static PetscErrorCode GetDiagonal(Mat shell, Vec diagonal)
{
  Mat inner;

  PetscCall(MatShellGetContext(shell, (void *)&inner));
  return MatGetDiagonal(inner, diagonal);
}

/* A shell that PETSc can scale, while the user's stays as it is. */
static PetscErrorCode Wrap(const BJDOperator *op, Mat *shell)
{
  const BJDSpace *space = op->space;
  PetscBool hasDiagonal;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatCreateShell(PetscObjectComm((PetscObject)op->mat), space->rows, space->rows,
                           space->globalRows, space->globalRows, op->mat, shell));
  PetscCall(MatGetVecType(op->mat, &type));
  PetscCall(MatShellSetVecType(*shell, type));
  PetscCall(MatShellSetOperation(*shell, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(MatHasOperation(op->mat, MATOP_GET_DIAGONAL, &hasDiagonal));
  if (hasDiagonal)
    PetscCall(MatShellSetOperation(*shell, MATOP_GET_DIAGONAL, (void (*)(void))GetDiagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCopyInUnits(const BJDOperator *op, const BJDUnits *units, Mat *copy)
{
  PetscFunctionBegin;
  PetscCall(op->aij ? BJDCombinationAssemble(op->space->context,
                                             (BJDCombination){.A = op->aij, .ofA = 1}, copy)
                    : Wrap(op, copy));
  PetscCall(BJDMatChangeUnits(*copy, units, 1));
  /* Heavy rows may have hidden the asymmetry of the others from the survey. */
  if (!op->aij && (!op->profile.hermitian || op->profile.marked || op->declaredHermitian))
    PetscCall(MatSetOption(*copy, MAT_HERMITIAN, op->profile.hermitian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDScaledCopy(const BJDOperator *op, const double weights[],
                             const PetscScalar diagonal[], Mat *copy)
{
  const BJDSpace *space = op->space;

  PetscFunctionBegin;
  PetscCall(
      BJDCombinationAssemble(op->space->context, (BJDCombination){.A = op->aij, .ofA = 1}, copy));
  PetscCall(BJDMatScaleSides(*copy, (const double *[]){weights, weights}, 1));
  for (PetscInt i = 0, row = space->firstRow; i < space->rows; i++, row++)
    if (weights[i] == 0 && diagonal[i] != 0)
      PetscCall(MatSetValue(*copy, row, row, diagonal[i] / op->scale, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*copy, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*copy, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDLinkMaskRows(BJDProblem *link, const double mask[])
{
  const BJDContext *context = link->context;
  const PetscInt rows = link->space->rows;
  double *both;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(rows, &both));
  if (link->eliminated.mask && rows)
    PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, (size_t)rows * sizeof *both,
                        link->eliminated.mask, both));
  for (PetscInt i = 0; i < rows; i++) both[i] = link->eliminated.mask ? both[i] * mask[i] : mask[i];
  PetscCall(BJDSpaceTakeWeights(link->space, both, &link->eliminated.mask));
  PetscCall(PetscFree(both));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDLinkEliminateRows(BJDProblem *link, const BJDSettings *settings,
                                    const double mask[], PetscInt count, PetscReal value,
                                    PetscReal mass)
{
  const PetscInt rows = link->space->rows;
  PetscScalar *a, *b;
  Mat A, B;

  PetscFunctionBegin;
  if (!link->eliminated.finite) link->eliminated.value = value;
  link->eliminated.rows += count;
  link->eliminated.valueless += count;
  link->eliminated.finite += count;
  PetscCall(BJDLinkMaskRows(link, mask));
  PetscCall(PetscMalloc2(rows, &a, rows, &b));
  for (PetscInt i = 0; i < rows; i++) a[i] = link->eliminated.value * mass, b[i] = mass;
  PetscCall(BJDScaledCopy(link->parent->A, mask, a, &A));
  PetscCall(BJDScaledCopy(link->parent->B, mask, b, &B));
  PetscCall(PetscFree2(a, b));
  PetscCall(BJDLinkTakeMatrices(link, settings, &A, &B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool BJDProblemMayChangeBasis(const BJDProblem *problem, const BJDSettings *settings)
{
  return problem->A->aij && BJDProblemHasEntries(problem) && !settings->preconditionerMat &&
         !(settings->pcType && !strcmp(settings->pcType, PCSHELL));
}
