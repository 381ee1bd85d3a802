/* A proof of completeness by Sylvester's law: the eigenvalues of a definite pencil below s are as
   many as the negative pivots of A - s B (Grimes, Lewis and Simon, SIAM J. Matrix Anal. Appl. 15,
   1994). */
#include "solver/complete/complete.h"
#include "solver/problem/singular.h"

/* *count <- the negative eigenvalues of side (A - point B), or -1 if they cannot be had. */
static PetscErrorCode CountNegative(const BJDProblem *problem, PetscReal point, PetscReal side,
                                    PetscInt *count)
{
  return BJDShiftedCountNegative(
      problem->shifted, BJDProblemShift(problem, problem->A->aij, point, side), count, NULL);
}

/* *count <- the finite eigenvalues before a point, seen from the low (side 1) or high end (-1). */
static PetscErrorCode CountFromEnd(const BJDProblem *problem, PetscReal point, PetscReal side,
                                   PetscInt *count)
{
  PetscInt massless = 0;

  PetscFunctionBegin;
  PetscCall(CountNegative(problem, point, side, count));
  if (problem->mass.singular && *count > 0)
    PetscCall(BJDShiftedCountNegative(
        problem->shifted, BJDSingularBeyond(problem, problem->A->aij, side), &massless, NULL));
  *count = massless < 0 ? -1 : *count - massless;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *count <- the eigenvalues whose key is below `key`, or -1. */
static PetscErrorCode CountBetter(const BJDProblem *problem, const BJDGoal *goal, PetscReal key,
                                  PetscInt *count)
{
  const PetscReal target = PetscRealPart(goal->target);
  PetscInt below = 0, above = 0;

  PetscFunctionBegin;
  if (!BJDGoalIsEnd(goal) && key > 0) {
    PetscCall(CountNegative(problem, target + key, 1, &above));
    PetscCall(CountNegative(problem, target - key, 1, &below));
  }
  if (goal->eitherEnd || goal->order == BJD_SMALLEST_REAL)
    PetscCall(CountFromEnd(problem, key, 1, &below));
  if (goal->eitherEnd || goal->order == BJD_LARGEST_REAL)
    PetscCall(CountFromEnd(problem, -key, -1, &above));
  *count = BJDGoalIsEnd(goal) ? above + below : above - below;
  if (BJDGoalFoundKey(goal, problem->aside.value) < key) *count -= problem->aside.finite;
  if (above < 0 || below < 0) *count = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDInertiaTest(const BJDProblem *problem, const BJDGoal *goal, const BJDFound *found,
                              PetscInt *missing, const char **obstacle)
{
  PetscInt *order, better = -1, count = BJDFoundWanted(found, goal);

  PetscFunctionBegin;
  *missing = 0;
  *obstacle = NULL;
  if (!problem->hermitian) *obstacle = "the problem is not Hermitian and definite";
  else if (!problem->A->aij || !BJDProblemHasEntries(problem))
    *obstacle = "an operator is matrix-free";
  else if (found->deflated) *obstacle = "vectors are deflated";
  /* A matrix of zeros has only one eigenvalue, and no scale for a point beside it. */
  if (*obstacle || problem->A->profile.norm == 0) PetscFunctionReturn(PETSC_SUCCESS);
  /* Count just before the last wanted value, and before all that cannot be told from it. */
  PetscCall(BJDFoundSort(found, &order));
  const BJDPair *last = &found->pairs[order[count - 1]];
  if (last->tolerance > last->rounding && 4 * BJDResolution(last) > cabs(last->value)) {
    PetscReal ordinary;
    PetscCall(BJDOrdinaryRowSum(problem->A, &ordinary));
    /* A value that is 0 beside the rows of A has no digits to lose. */
    if (last->tolerance > blurredValue * ordinary) {
      *obstacle = "the tolerance is as large as the eigenvalues themselves";
      PetscFunctionReturn(PETSC_SUCCESS);
    }
  }
  PetscReal key = last->key;
  for (; count; count--) {
    const BJDPair *pair = &found->pairs[order[count - 1]];
    const PetscReal margin = 4 * BJDResolution(pair) + DBL_MIN;
    if (pair->key + margin < key) break;
    key = PetscMin(key, pair->key - margin);
  }
  PetscCall(CountBetter(problem, goal, key, &better));
  if (better < count) *obstacle = "no stable factorization that counts them fits into memory";
  else *missing = better - count;
  PetscFunctionReturn(PETSC_SUCCESS);
}
