/* Arnoldi steps on B^-1 A (Arnoldi, Quart. Appl. Math. 9, 1951). With the search's restart this is
   the Krylov-Schur method (Stewart, SIAM J. Matrix Anal. Appl. 23, 2002). */
#include "solver/expand/expander.h"

PetscErrorCode BJDArnoldiSeed(BJDExpander *expander)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDBasisReserve(expander->basis, 1, &room));
  PetscCall(BJDExpanderDraw(expander, room));
  /* Constraints give chains of two infinite eigenvectors, and a third pass takes care of rounding.
   */
  for (PetscInt pass = 0; pass < 3; pass++) PetscCall(BJDExpanderKeepFinite(expander, room));
  PetscCall(BJDBasisAppend(expander->basis, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends B^-1 times column j. */
static PetscErrorCode Step(BJDExpander *expander, BJDBlock block, PetscInt j)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDBasisReserve(expander->basis, 1, &room));
  PetscCall(
      BJDPreconditionerApply(&expander->problem->mass.inverse, BJDColumns(block, j, j + 1), room));
  PetscCall(BJDExpanderKeepFinite(expander, room));
  PetscCall(BJDBasisAppend(expander->basis, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArnoldiContinue(BJDExpander *expander, PetscInt limit)
{
  const BJDBasis *basis = expander->basis;

  for (PetscInt before = basis->fixed;
       basis->size > before && basis->size - basis->fixed < limit;) {
    before = basis->size;
    PetscCall(Step(expander, basis->AV, before - 1));
  }
  return PETSC_SUCCESS;
}

/* The residuals of an Arnoldi space are all parallel, and the largest has the least noise. */
PetscErrorCode BJDArnoldiExtend(BJDExpander *expander, PetscInt limit)
{
  const PetscInt before = expander->basis->size;
  PetscInt largest = 0;
  PetscReal norms[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  if (expander->ritz->measured) {
    PetscCall(BJDBlockNorms(*expander->R, NULL, norms));
    for (PetscInt j = 1; j < expander->ritz->measured; j++)
      if (norms[j] > norms[largest]) largest = j;
    PetscCall(Step(expander, *expander->R, largest));
    if (expander->basis->size == before) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDArnoldiContinue(expander, limit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  const PetscInt active = expander->basis->size - expander->basis->fixed;

  if (!expander->ritz->measured) PetscCall(BJDArnoldiSeed(expander));
  return BJDArnoldiExtend(expander, PetscMax(expander->plan->restart.limit, active + 2));
}

const BJDExpansion BJDArnoldi = {
    .name = "davidson", .method = "arnoldi", .expand = Expand, .arnoldi = PETSC_TRUE};
