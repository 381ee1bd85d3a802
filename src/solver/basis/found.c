#include "solver/basis/found.h"

static const double powerGrowth = 100; /* trial: of the found vectors between deflations */
enum { UNDEFLATED_STEPS = 32 };        /* trial */

PetscErrorCode BJDFoundSort(const BJDFound *found, PetscInt **order)
{
  BJDArena *arena = &found->Q.space->context->arena;
  PetscReal *keys;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, found->count, order));
  PetscCall(BJDArenaArray(arena, found->count, &keys));
  for (PetscInt i = 0; i < found->count; i++) (*order)[i] = i, keys[i] = found->pairs[i].key;
  PetscCall(PetscSortRealWithArrayInt(found->count, keys, *order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt BJDFoundInside(const BJDFound *found, const BJDGoal *goal)
{
  PetscInt inside = 0;

  for (PetscInt j = 0; j < found->count; j++) inside += found->pairs[j].key <= goal->reach;
  return inside;
}

PetscInt BJDFoundWanted(const BJDFound *found, const BJDGoal *goal)
{
  return BJDGoalIsRegion(goal) ? PetscMin(BJDFoundInside(found, goal) + !goal->exact, found->count)
                               : goal->count;
}

PetscErrorCode BJDFoundLast(const BJDFound *found, PetscInt count, BJDPair *pair)
{
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(found, &order));
  *pair = found->pairs[order[count - 1]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFoundProject(const BJDFound *found, BJDOperator *A, BJDDense *projection)
{
  const BJDBlock Q = BJDFoundColumns(found, found->Q);
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&Q.space->context->arena, Q.width, Q.width, projection));
  PetscCall(BJDBlockCreate(Q.space, Q.stride, PETSC_FALSE, &image));
  for (PetscInt begin = 0, end; begin < Q.width; begin = end) {
    BJDDense part;
    end = BJDBlockRunEnd(Q, begin, Q.width);
    const BJDBlock run = BJDColumns(image, 0, end - begin);
    PetscCall(BJDOperatorApply(A, BJDColumns(Q, begin, end), run));
    PetscCall(BJDBlockGram(BJDFoundColumns(found, found->dual), run, &part));
    BJDDenseCopy(part, BJDDensePart(*projection, 0, begin, Q.width, end - begin));
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFoundProjector(const BJDFound *found, const BJDPreconditioner *K, PetscInt active,
                                 PetscBool single, BJDProjector *projector)
{
  const PetscInt fixed = found->Q.width;
  const PetscBool orthonormal =
      found->BQ.panels == found->Q.panels && found->inner.panels == found->Q.panels;

  return BJDProjectorUpdate(projector, K, BJDColumns(found->BQ, 0, fixed + active),
                            BJDColumns(found->inner, 0, fixed + active), orthonormal, fixed,
                            single);
}

PetscInt BJDFoundUndeflatedSteps(const BJDFound *found, PetscReal radius)
{
  PetscReal largest = 0;

  if (found->deflated) return 1;
  for (PetscInt j = 0; j < found->count; j++)
    largest = PetscMax(largest, cabs(found->pairs[j].value));
  return (PetscInt)PetscMax(
      1, PetscMin(log(powerGrowth) / log(PetscMax(largest / radius, 1.01)), UNDEFLATED_STEPS));
}

PetscErrorCode BJDFoundDeflate(const BJDFound *found, const BJDProblem *problem, BJDBlock x)
{
  if (problem->eliminated.rows) PetscCall(BJDBlockWeigh(x, problem->eliminated.mask, x));
  return BJDBlockProjectOut(found->Q, found->inner, x);
}
