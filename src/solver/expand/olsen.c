/* Davidson's own correction (D - theta)^-1 r (J. Comput. Phys. 17, 1975), kept orthogonal to the
   Ritz vector as by Olsen, Jorgensen and Simons (Chem. Phys. Lett. 169, 1990). Without that, the
   better the diagonal, the more of the correction would be the Ritz vector itself. */
#include "solver/expand/expander.h"
#include "solver/expand/table.h"

static const double olsenPivot = 0.1; /* trial: of the residual */

/* t <- (x^H M K^-1 M x) K^-1 r - (x^H M K^-1 r) K^-1 M x, to scale, for pair j. */
static PetscErrorCode Correct(const BJDExpander *expander, PetscInt j, BJDBlock t)
{
  const BJDProblem *problem = expander->problem;
  const BJDBasis *basis = expander->basis;
  const BJDPair *pair = &expander->ritz->pairs[j];
  const BJDBlock Mx = BJDColumns(BJDBasisActive(basis, basis->found.BQ), j, j + 1);
  BJDBlock solved[2] = {t};
  BJDComplex dots[2];
  double *weights;

  PetscFunctionBegin;
  PetscCall(BJDDominantInvert(problem->dominant, creal(pair->value),
                              fmax(olsenPivot * pair->residual, pair->rounding) + DBL_MIN,
                              &weights));
  PetscCall(BJDBlockCreateLike(t, &solved[1]));
  PetscCall(BJDBlockWeigh(BJDColumns(*expander->R, j, j + 1), weights, solved[0]));
  PetscCall(BJDBlockWeigh(Mx, weights, solved[1]));
  PetscCall(BJDBlockDots(2, solved, Mx, dots));
  const PetscReal size = cabs(dots[0]) + cabs(dots[1]);
  const BJDComplex factors[] = {size > 0 ? conj(dots[1]) / size : 1,
                                size > 0 ? -conj(dots[0]) / size : 0};
  PetscCall(
      BJDBlockMix(2, (BJDBlockTerm[]){{t, &factors[0]}, {solved[1], &factors[1]}}, NULL, t, NULL));
  PetscCall(BJDBlockDestroy(&solved[1]));
  BJDSpaceReturn(problem->space, &weights);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDBasisReserve(expander->basis, expander->ritz->measured, &room));
  for (PetscInt j = 0; j < room.width; j++)
    PetscCall(Correct(expander, j, BJDColumns(room, j, j + 1)));
  PetscCall(BJDBasisAppend(expander->basis, room.width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the rows whose diagonal entries lie nearest to the wanted end. */
static PetscErrorCode Start(BJDExpander *expander)
{
  const BJDGoal *goal = &expander->plan->goal;
  BJDBlock room;
  double *mask;

  PetscFunctionBegin;
  PetscCall(BJDDominantSelect(expander->problem->dominant, BJDGoalSide(goal, PETSC_TRUE),
                              goal->count, &mask));
  PetscCall(BJDBasisReserve(expander->basis, goal->count, &room));
  PetscCall(BJDBlockRandom(room));
  PetscCall(BJDBlockWeigh(room, mask, room));
  BJDSpaceReturn(room.space, &mask);
  PetscCall(BJDBasisAppend(expander->basis, room.width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDExpansion BJDOlsen = {.name = "davidson", .start = Start, .expand = Expand};
