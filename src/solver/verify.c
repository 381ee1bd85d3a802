/* A proof of completeness by Sylvester's law: the eigenvalues of a definite pencil below s are as
   many as the negative pivots of A - s B. */
#include "solver/search.h"

/* *count <- the negative eigenvalues of side (A - point B), or -1 if they cannot be had. */
static PetscErrorCode CountNegative(BJDSearch *search, PetscReal point, PetscReal side,
                                    double memory, PetscInt *count)
{
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(BJDProblemAssemble(&search->problem, point, side, &matrix));
  PetscCall(BJDCountNegative(search->space, matrix, memory, count, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *count <- the finite eigenvalues before a point, seen from the low (side 1) or high end (-1). */
static PetscErrorCode CountFromEnd(BJDSearch *search, PetscReal point, PetscReal side,
                                   double memory, PetscInt *count)
{
  PetscInt massless = 0; /* pivots that are negative wherever the point is */

  PetscFunctionBegin;
  PetscCall(CountNegative(search, point, side, memory, count));
  if (search->problem.singularB && *count > 0)
    PetscCall(CountNegative(search, -side * search->problem.infinite, side, memory, &massless));
  *count = massless < 0 ? -1 : *count - massless;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *count <- the eigenvalues whose rank is below `rank`, or -1. */
static PetscErrorCode CountBetter(BJDSearch *search, PetscReal rank, double memory, PetscInt *count)
{
  const BJDProblem *problem = &search->problem;
  const PetscReal target = PetscRealPart(problem->target);
  PetscInt below = 0, above = 0;

  PetscFunctionBegin;
  if (problem->which == BJD_TARGET_MAGNITUDE) {
    if (rank > 0) PetscCall(CountNegative(search, target + rank, 1, memory, &above));
    if (rank > 0) PetscCall(CountNegative(search, target - rank, 1, memory, &below));
    *count = above - below;
  } else {
    if (problem->bothEnds || problem->which == BJD_SMALLEST_REAL)
      PetscCall(CountFromEnd(search, rank, 1, memory, &below));
    if (problem->bothEnds || problem->which == BJD_LARGEST_REAL)
      PetscCall(CountFromEnd(search, -rank, -1, memory, &above));
    *count = above + below;
  }
  if (BJDProblemFinalRank(problem, problem->penalties.standIn) < rank)
    *count -= problem->penalties.finite;
  if (above < 0 || below < 0) *count = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchVerify(BJDSearch *search, double memory, PetscInt *missing)
{
  const BJDProblem *problem = &search->problem;
  PetscInt *order, better = -1, found = problem->nev;
  const char *obstacle = NULL;

  PetscFunctionBegin;
  *missing = -1;
  if (!problem->hermitian) obstacle = "the problem is not Hermitian and definite";
  else if (!problem->A->aij || !BJDProblemHasEntries(problem))
    obstacle = "an operator is matrix-free";
  else if (search->deflated) obstacle = "vectors are deflated";
  if (!obstacle) {
    /* Count just before the last wanted value, and before all that cannot be told from it. */
    PetscCall(BJDSearchOrderLocked(search, &order));
    PetscReal rank = search->pairs[order[found - 1]].rank;
    for (; found; found--) {
      const BJDPair *pair = &search->pairs[order[found - 1]];
      const PetscReal margin = 4 * PetscMax(pair->tolerance, pair->rounding) / pair->mass + DBL_MIN;
      if (pair->rank + margin < rank) break;
      rank = PetscMin(rank, pair->rank - margin);
    }
    PetscCall(CountBetter(search, rank, memory, &better));
    if (better < found) obstacle = "no stable factorization that counts them fits into memory";
    else *missing = better - found;
  }
  if (obstacle)
    PetscCall(
        BJDNote(&search->warnings, "-bjd_verify cannot count the eigenvalues: %s.", obstacle));
  PetscFunctionReturn(PETSC_SUCCESS);
}
