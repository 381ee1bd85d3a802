/* If B vanishes only on its empty rows, a null vector of both A and B lies there. There is none if
   A is definite on them, as on rotations and potentials; or if its columns there are independent,
   as those of multipliers and pressures. Either test costs far less than a factorization of the
   pencil. */
#include "block/adjoint.h"
#include "block/definite.h"
#include "block/host_rows.h"
#include "solver/problem/problem.h"

/* derived: the square of a sine, far above Cholesky's errors and the square of any null level */
static const double independence = 1e-10;
static const double gramWork = 4; /* trial: of A's nonzeros, the terms of a product that pays */

/* *sign <- the one that A's diagonal clearly has on all those rows, or 0. If it is positive, a few
   products may show that A is *definite there. */
static PetscErrorCode ExamineDiagonal(const BJDProblem *problem, PetscReal *sign,
                                      PetscBool *definite)
{
  BJDSpace *space = problem->space;
  double *weights, *mask, *onDevice[2], violated[2] = {0, 0};
  PetscScalar *diagonal;
  PetscReal floor = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(space->rows, &diagonal, space->rows, &weights, space->rows, &mask));
  PetscCall(BJDMatGetRowData(problem->B->aij, diagonal, mask));
  PetscCall(BJDMatGetRowData(problem->A->aij, diagonal, weights));
  for (PetscInt i = 0; i < space->rows; i++) {
    const PetscReal entry = PetscRealPart(diagonal[i]);
    mask[i] = mask[i] == 0;
    if (entry <= 0) violated[0] += mask[i];
    if (entry >= -independence * weights[i]) violated[1] += mask[i];
    weights[i] = entry > 0 ? mask[i] / sqrt(problem->A->scale * entry) : 0;
  }
  PetscCall(BJDReduce(problem->context, violated, 2, MPI_SUM));
  *sign = violated[0] == 0 ? 1 : violated[1] == 0 ? -1 : 0;
  PetscCall(BJDSpaceTakeWeights(space, weights, &onDevice[0]));
  PetscCall(BJDSpaceTakeWeights(space, mask, &onDevice[1]));
  if (*sign > 0) PetscCall(BJDFindFloor(problem->A, onDevice[0], onDevice[1], &floor));
  for (int k = 0; k < 2; k++) BJDSpaceReturn(space, &onDevice[k]);
  PetscCall(PetscFree3(diagonal, weights, mask));
  *definite = floor > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The massless columns of A times a sign, with all their rows if `tall`. */
static PetscErrorCode TakeColumns(const BJDProblem *problem, PetscBool tall, PetscReal sign,
                                  Mat *columns)
{
  const BJDSpace *space = problem->space;
  const MPI_Comm comm = PetscObjectComm((PetscObject)problem->A->aij);
  PetscInt count = 0, *numbers;
  PetscScalar *diagonal;
  double *sums;
  IS all, massless;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(space->rows, &diagonal, space->rows, &sums, space->rows, &numbers));
  PetscCall(BJDMatGetRowData(problem->B->aij, diagonal, sums));
  for (PetscInt i = 0; i < space->rows; i++)
    if (sums[i] == 0) numbers[count++] = space->firstRow + i;
  PetscCall(ISCreateStride(comm, space->rows, space->firstRow, 1, &all));
  PetscCall(ISCreateGeneral(comm, count, numbers, PETSC_COPY_VALUES, &massless));
  PetscCall(PetscFree3(diagonal, sums, numbers));
  PetscCall(MatCreateSubMatrix(problem->A->aij, tall ? all : massless, massless, MAT_INITIAL_MATRIX,
                               columns));
  PetscCall(MatScale(*columns, sign * problem->A->scale));
  PetscCall(ISDestroy(&all));
  PetscCall(ISDestroy(&massless));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *gram <- G^H G for those columns G, or NULL if long rows would fill it. */
static PetscErrorCode CreateGram(const BJDProblem *problem, Mat *gram)
{
  double terms = 0;
  BJDHostRows g;
  Mat G, adjoint;

  PetscFunctionBegin;
  *gram = NULL;
  PetscCall(TakeColumns(problem, PETSC_TRUE, 1, &G));
  PetscCall(BJDMatGetHostRows(G, &g));
  for (PetscInt i = 0; i < g.rows; i++)
    terms += PetscSqr((double)(BJDRowLength(g.parts, i) + BJDRowLength(g.parts + 1, i)));
  PetscCall(BJDReduce(problem->context, &terms, 1, MPI_SUM));
  if (terms > 0 && terms <= gramWork * problem->A->nonzeros) {
    PetscCall(BJDMatCreateAdjoint(problem->context, G, &adjoint));
    PetscCall(MatMatMult(adjoint, G, MAT_INITIAL_MATRIX, PETSC_DEFAULT, gram));
    PetscCall(MatDestroy(&adjoint));
  }
  PetscCall(MatDestroy(&G));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the matrix stays definite with a slightly smaller diagonal, which has no zero. */
static PetscErrorCode IsClearlyDefinite(const BJDProblem *problem, Mat matrix, PetscBool *definite)
{
  const BJDBudget *budget = &problem->shifted->budget;
  const double bytes = factorShare * budget->host - budget->held;
  PetscLayout layout;
  BJDFactor *factor;
  BJDSpace *space;
  PetscReal least;
  Vec diagonal;
  Mat lowered;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(matrix, &diagonal, NULL));
  PetscCall(MatGetDiagonal(matrix, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecDestroy(&diagonal));
  if (!(least > DBL_MIN / DBL_EPSILON)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDCombinationAssemble(
      problem->context, (BJDCombination){.A = matrix, .ofA = 1, .lift = -independence}, &lowered));
  PetscCall(MatGetLayouts(lowered, &layout, NULL));
  PetscCall(BJDSpaceCreate(problem->context, layout, &space));
  PetscCall(BJDFactorAnalyze(space, lowered, BJD_FACTOR_DEFINITE, bytes, NULL, &factor));
  if (factor->cost.bytes <= bytes && factor->cost.seconds <= dearSeconds)
    PetscCall(BJDFactorCompute(factor));
  *definite = factor->sound && !factor->negatives;
  PetscCall(BJDFactorDestroy(&factor));
  PetscCall(BJDSpaceDestroy(&space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemHoldsMasslessRows(BJDProblem *problem, PetscBool *held)
{
  PetscReal sign = 0;
  Mat small = NULL;

  PetscFunctionBegin;
  *held = PETSC_FALSE;
  if (!problem->mass.onlyEmptyRows) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->hermitian) PetscCall(ExamineDiagonal(problem, &sign, held));
  if (!*held && sign != 0) PetscCall(TakeColumns(problem, PETSC_FALSE, sign, &small));
  if (small) PetscCall(IsClearlyDefinite(problem, small, held));
  PetscCall(MatDestroy(&small));
  if (*held) problem->mass.masslessSign = sign;
  else PetscCall(CreateGram(problem, &small));
  if (small) PetscCall(IsClearlyDefinite(problem, small, held));
  PetscCall(MatDestroy(&small));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of the definite block; or in a saddle point, one for each constraint. */
PetscInt BJDMasslessPivots(const BJDProblem *problem, PetscReal side)
{
  const BJDMass *mass = &problem->mass;

  if (!mass->singular || side * mass->masslessSign > 0) return 0;
  return mass->multipliers || mass->masslessSign != 0 ? mass->emptyRows : -1;
}
