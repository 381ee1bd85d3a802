/* The products of a shell with all unit vectors give its entries. A search inside its spectrum, or
   beside huge rows, takes far more products than a small shell has rows, and has neither a
   factorization nor a count. */
#include "solver/problem/problem.h"

/* Columns [first, first + width) of this rank's rows, unscaled, into a dense matrix's array. */
static PetscErrorCode ReadColumns(BJDOperator *op, PetscInt first, PetscInt width,
                                  PetscScalar columns[])
{
  const BJDSpace *space = op->space;
  const size_t rows = (size_t)space->rows;
  BJDBlock x, y;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(columns, rows * width));
  for (PetscInt j = 0, i = first - space->firstRow; j < width; j++, i++)
    if (i >= 0 && i < space->rows) columns[j * rows + i] = 1;
  PetscCall(BJDBlockCreate(op->space, width, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockFromHost(columns, x));
  PetscCall(BJDOperatorApply(op, x, y));
  PetscCall(BJDBlockToHost(y, columns));
  for (size_t k = 0; k < rows * width; k++) columns[k] /= op->scale;
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without the zeros. */
static PetscErrorCode Compress(const BJDSpace *space, const PetscScalar dense[], Mat *matrix)
{
  const PetscInt first = space->firstRow, end = first + space->rows, n = space->globalRows;
  const size_t rows = (size_t)space->rows;
  PetscInt *inside, *outside;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(rows, &inside, rows, &outside));
  for (PetscInt j = 0; j < n; j++)
    for (size_t i = 0; i < rows; i++)
      (j >= first && j < end ? inside : outside)[i] += dense[j * rows + i] != 0;
  PetscCall(MatCreateAIJ(space->context->comm, space->rows, space->rows, n, n, 0, inside, 0,
                         outside, matrix));
  PetscCall(PetscFree2(inside, outside));
  for (PetscInt j = 0; j < n; j++)
    for (size_t i = 0; i < rows; i++)
      if (dense[j * rows + i] != 0)
        PetscCall(MatSetValue(*matrix, first + (PetscInt)i, j, dense[j * rows + i], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(BJDOperator *op, PetscBool hermitian, Mat *matrix)
{
  const BJDSpace *space = op->space;
  const PetscInt n = space->globalRows;
  BJDArena *arena = &space->context->arena;
  const BJDArena mark = *arena;
  PetscScalar *dense;
  Mat adjoint;

  PetscFunctionBegin;
  if (op->aij)
    PetscFunctionReturn(
        BJDCombinationAssemble(space->context, (BJDCombination){.A = op->aij, .ofA = 1}, matrix));
  PetscCall(BJDArenaArray(arena, (size_t)space->rows * n, &dense));
  for (PetscInt j = 0; j < n; j += BJD_PANEL_WIDTH)
    PetscCall(
        ReadColumns(op, j, PetscMin(BJD_PANEL_WIDTH, n - j), dense + (size_t)j * space->rows));
  PetscCall(Compress(space, dense, matrix));
  PetscCall(BJDArenaRewind(arena, mark));
  if (!hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatHermitianTranspose(*matrix, MAT_INITIAL_MATRIX, &adjoint));
  PetscCall(MatAXPY(*matrix, 1, adjoint, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatScale(*matrix, 0.5));
  PetscCall(MatDestroy(&adjoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsUnevenShell(const BJDOperator *op)
{
  return op && !op->aij && op->columnSums;
}

/* The user's preconditioner or correction solver is meant for the shell, though an interval needs
   its count. The entries of an inexact one would be another operator's. */
static PetscBool Pays(const BJDProblem *problem, const BJDSettings *settings)
{
  const BJDOperator *A = problem->A, *B = problem->B;

  if ((A->aij && (!B || B->aij)) || problem->space->globalRows > MOST_DENSE_ROWS ||
      settings->pcType || settings->preconditionerMat ||
      (settings->inner && !settings->hasInterval) || settings->densityBins ||
      settings->productError > 0 || A->profile.tolerated || (B && B->profile.tolerated))
    return PETSC_FALSE;
  return !BJDGoalIsEnd(&problem->goal) ||
         (problem->asked != BJD_LARGEST_MAGNITUDE && !problem->dominant &&
          (IsUnevenShell(A) || IsUnevenShell(B) || problem->mass.singular));
}

PetscErrorCode BJDProblemAssemble(BJDProblem **problem, const BJDSettings *settings)
{
  static const BJDMap map = {.boundsHold = PETSC_TRUE};
  const BJDProblem *parent = *problem;
  Mat A = NULL, B = NULL;

  PetscFunctionBegin;
  if (!Pays(parent, settings)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscErrorCode error = Assemble(parent->A, parent->hermitian, &A);
  if (!error && parent->B) error = Assemble(parent->B, parent->hermitian, &B);
  if (error) PetscCall(MatDestroy(&A));
  PetscCall(error);
  PetscCall(BJDProblemExtend(problem, &map, NULL));
  (*problem)->assembled = PETSC_TRUE;
  PetscCall(BJDLinkTakeMatrices(*problem, settings, &A, &B));
  PetscFunctionReturn(PETSC_SUCCESS);
}
