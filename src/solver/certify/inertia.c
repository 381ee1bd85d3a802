#include "solver/certify/inertia.h"
#include "solver/problem/singular.h"

PetscInt BJDInertiaValues(const BJDProblem *problem, PetscReal point, PetscReal side,
                          PetscInt pivots, PetscInt massless)
{
  const PetscInt eliminated =
      side * (problem->eliminated.value - point) < 0 ? problem->eliminated.finite : 0;

  if (pivots <= 0) return pivots;
  return massless < 0 ? -1 : PetscMax(pivots - massless - eliminated, -1);
}

PetscErrorCode BJDInertiaCount(const BJDProblem *problem, PetscReal point, PetscReal side,
                               PetscInt massless, PetscInt *count)
{
  PetscFunctionBegin;
  PetscCall(BJDShiftedCountNegative(
      problem->shifted, BJDProblemShift(problem, problem->A->aij, point, side), count, NULL));
  *count = BJDInertiaValues(problem, point, side, *count, massless);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDInertiaMassless(const BJDProblem *problem, PetscReal side, PetscInt *massless)
{
  *massless = BJDMasslessPivots(problem, side);
  if (*massless >= 0) return PETSC_SUCCESS;
  return BJDShiftedCountNegative(problem->shifted,
                                 BJDSingularBeyond(problem, problem->A->aij, side), massless, NULL);
}

/* *count <- the eigenvalues whose key in the goal's order is below `key`, or -1. */
static PetscErrorCode CountBetter(const BJDProblem *problem, const BJDGoal *goal, PetscReal key,
                                  PetscInt *count)
{
  const PetscReal target = PetscRealPart(goal->target), side = BJDGoalSide(goal, PETSC_TRUE);
  PetscInt unwanted = 0;

  PetscFunctionBegin;
  *count = 0;
  if (BJDGoalIsEnd(goal)) {
    PetscCall(BJDInertiaCount(problem, side * key, side, 0, count));
    if (*count > 0) PetscCall(BJDInertiaMassless(problem, side, &unwanted));
  } else if (key > 0) {
    PetscCall(BJDInertiaCount(problem, target + (goal->side < 0 ? 0 : key), 1, 0, count));
    PetscCall(BJDInertiaCount(problem, target - (goal->side > 0 ? 0 : key), 1, 0, &unwanted));
  }
  *count = *count < 0 || unwanted < 0 ? -1 : *count - unwanted;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDInertiaMissing(const BJDProblem *problem, const BJDGoal *goal,
                                 const BJDFound *found, PetscInt *missing, const char **obstacle)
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
  /* Values from the other end may compete too. */
  for (PetscInt j = count - 1; j >= 0; j--)
    count -= BJDGoalKey(goal, found->pairs[order[j]].value) >= key;
  PetscCall(CountBetter(problem, goal, key, &better));
  if (better < count) *obstacle = "no stable factorization that counts them fits into memory";
  else *missing = better - count;
  PetscFunctionReturn(PETSC_SUCCESS);
}
