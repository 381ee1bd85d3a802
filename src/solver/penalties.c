/* Finite-element codes fix a degree of freedom by a diagonal entry such as 1e30. Any share of such
   a row in a basis vector, even a rounding error, drowns the other eigenvalues. So these rows are
   kept out of the search, and each basis vector gets there the tiny entry that satisfies the row.
 */
#include "solver/search.h"

/* The least gap between the sizes of ordinary and penalty rows. With it the entries in penalty
   rows are too small to disturb orthogonality. */
static const PetscReal gap = 1e13;

PetscErrorCode BJDProblemFindPenalties(BJDProblem *problem)
{
  BJDSpace *space = problem->space;
  const BJDOperator *A = problem->A, *B = problem->B;
  double *sums, *inverses, count = 0, largest[3] = {0, -INFINITY, 0};
  PetscScalar *diagonal;

  PetscFunctionBegin;
  if (!A->aij || A->profile.norm < gap * A->profile.smallestSum || problem->bothEnds ||
      (B && B->profile.norm > 1e8 * B->profile.smallestSum))
    PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal middle = sqrt(A->profile.norm) * sqrt(A->profile.smallestSum);
  PetscCall(PetscCalloc3(space->rows, &diagonal, space->rows, &sums, space->rows, &inverses));
  PetscCall(BJDMatGetRowData(A->aij, diagonal, sums));
  for (PetscInt i = 0; i < space->rows; i++) {
    const PetscScalar entry = A->scale * diagonal[i];
    const PetscReal size = PetscAbsScalar(entry), sum = A->scale * sums[i];
    const PetscBool penalty = (PetscBool)(sum > middle);
    sums[i] = !penalty;
    if (!penalty) {
      largest[0] = PetscMax(largest[0], sum);
      continue;
    }
    count++;
    inverses[i] = 1 / PetscRealPart(entry);
    largest[1] = PetscMax(largest[1], -size);
    /* A coupled or complex row is no such support, and one whose value is wanted must stay. */
    if (gap * (sum - fabs(PetscRealPart(entry))) > size ||
        BJDProblemRank(problem, entry) < size / 2)
      largest[2] = 1;
  }
  PetscCall(BJDSpaceReduce(space, largest, 3, MPI_MAX));
  PetscCall(BJDSpaceReduce(space, &count, 1, MPI_SUM));
  if (largest[2] == 0 &&
      -largest[1] >= gap * PetscMax(largest[0], PetscAbsScalar(problem->target)) &&
      problem->nev + (PetscInt)count <= space->globalRows) {
    problem->penalties = (PetscInt)count;
    PetscCall(BJDSpaceTakeWeights(space, sums, &problem->penaltyMask));
    PetscCall(BJDSpaceTakeWeights(space, inverses, &problem->penaltyInverses));
  }
  PetscCall(PetscFree3(diagonal, sums, inverses));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSatisfyPenaltyRows(const BJDProblem *problem, BJDBlock x, BJDBlock Ax)
{
  BJDComplex *minusOne;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->space->arena, x.width, &minusOne));
  for (PetscInt j = 0; j < x.width; j++) minusOne[j] = -1;
  PetscCall(BJDBlockMix(1, &(BJDBlockTerm){Ax, minusOne}, problem->penaltyInverses, Ax, NULL));
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {Ax, NULL}}, NULL, x, NULL));
  PetscCall(BJDOperatorApply(problem->A, x, Ax));
  PetscFunctionReturn(PETSC_SUCCESS);
}
