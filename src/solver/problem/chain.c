/* The ways along the chain of maps. */
#include "solver/problem/problem.h"

PetscErrorCode BJDProblemExtend(BJDProblem **problem, const BJDMap *map, void *data)
{
  BJDProblem *parent = *problem;

  PetscFunctionBegin;
  PetscCall(PetscNew(problem));
  **problem = (BJDProblem){.context = parent->context,
                           .space = parent->space,
                           .eliminated = parent->eliminated,
                           .entryErrors = {parent->entryErrors[0], parent->entryErrors[1]},
                           .assembled = parent->assembled,
                           .units = parent->units,
                           .balance = parent->balance,
                           .shifted = parent->shifted,
                           .parent = parent,
                           .map = map,
                           .mapData = data};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemRetract(BJDProblem **problem)
{
  BJDProblem *link = *problem;

  PetscFunctionBegin;
  BJDSpaceReturn(link->space, &link->mass.weights);
  BJDSpaceReturn(link->space, &link->mass.mask);
  if (!link->parent || link->eliminated.mask != link->parent->eliminated.mask)
    BJDSpaceReturn(link->space, &link->eliminated.mask);
  if (!link->parent || link->balance.weights != link->parent->balance.weights)
    BJDSpaceReturn(link->space, &link->balance.weights);
  PetscCall(BJDShiftedReturn(link->shifted, &link->mass.factor));
  PetscCall(MatDestroy(&link->entries));
  PetscCall(BJDDominantDestroy(&link->dominant));
  if (link->parent) {
    if (link->map->destroy) PetscCall(link->map->destroy(link));
    PetscCall(BJDOperatorDestroy(&link->A));
    PetscCall(BJDOperatorDestroy(&link->B));
  }
  *problem = link->parent;
  PetscCall(PetscFree(link));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemDestroy(BJDProblem **problem)
{
  while (*problem) PetscCall(BJDProblemRetract(problem));
  return PETSC_SUCCESS;
}

PetscErrorCode BJDProblemEnter(const BJDProblem *problem, BJDBlock x)
{
  PetscFunctionBegin;
  if (problem->parent) PetscCall(BJDProblemEnter(problem->parent, x));
  if (problem->parent && problem->map->enter) PetscCall(problem->map->enter(problem, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemLeave(const BJDProblem *problem, BJDBlock x)
{
  for (; problem->parent; problem = problem->parent)
    if (problem->map->leave) PetscCall(problem->map->leave(problem, x));
  return PETSC_SUCCESS;
}

PetscErrorCode BJDProblemRestore(const BJDProblem *problem, const BJDProblem *ancestor,
                                 BJDPairList *list)
{
  PetscFunctionBegin;
  for (; problem != ancestor; problem = problem->parent) {
    const BJDProblem *parent = problem->parent;
    for (BJDPair *pair = list->pairs; pair < list->pairs + list->vectors.width; pair++) {
      pair->value = pair->value * problem->unit / parent->unit;
      pair->residual = pair->residual / problem->A->scale * parent->A->scale;
      pair->rounding = pair->rounding / problem->A->scale * parent->A->scale;
    }
    /* They have the norm 1 in the scaled B of their link. */
    const BJDComplex factor =
        problem->B && parent->B ? sqrt(problem->B->scale / parent->B->scale) : 1;
    for (PetscInt j = 0; j < list->vectors.width && factor != 1; j++)
      PetscCall(BJDBlockScale(BJDColumns(list->vectors, j, j + 1), &factor,
                              BJDColumns(list->vectors, j, j + 1)));
    if (problem->map->leave && !problem->map->similar)
      PetscCall(problem->map->leave(problem, list->vectors));
    if (problem->map->complete) PetscCall(problem->map->complete(problem, list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
