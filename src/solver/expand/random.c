/* Random directions, to start a search or to take it out of an invariant subspace. */
#include "solver/expand/expander.h"

/* On a matrix with some huge rows, a plain random vector would bring in errors as huge. K^-1 B
   damps those rows, and removes what a singular B cannot see. But B also damps a light part that no
   scaling shows, so half of the columns then do without it. */
static PetscErrorCode Smooth(BJDExpander *expander, BJDBlock vectors)
{
  const PetscBool exact = expander->K->traits.quality == BJD_PC_EXACT;
  PetscInt width;
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(vectors, &image));
  PetscCall(BJDExpanderDeflate(expander, expander->K, 0, PETSC_FALSE));
  for (PetscInt k = 0; k < (exact && expander->problem->mass.singular ? 2 : 1); k++) {
    if (k) PetscCall(BJDBlockOrthonormalize(vectors, 0, NULL, NULL, &width));
    PetscCall(BJDOperatorApply(exact ? expander->problem->B : NULL, vectors, image));
    if (BJDMassHidesLightParts(expander->problem) && !expander->problem->mass.singular)
      PetscCall(BJDBlockCopy(BJDColumns(vectors, 0, vectors.width / 2),
                             BJDColumns(image, 0, vectors.width / 2)));
    PetscCall(BJDProjectorApply(&expander->projector, image, vectors));
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDExpandRandom(BJDExpander *expander, PetscInt width)
{
  const BJDPlan *plan = expander->plan;
  BJDBasis *basis = expander->basis;
  const PetscInt end = basis->size + PetscMin(width, BJDBasisRoom(basis));
  BJDBlock room;

  PetscFunctionBegin;
  if (end <= basis->size) PetscFunctionReturn(PETSC_SUCCESS);
  if (plan->expansion->arnoldi) PetscFunctionReturn(BJDArnoldiSeed(expander));
  if (plan->filtersStart) PetscCall(BJDChebyshevStart(expander, end - basis->size));
  if (basis->size == end) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBasisReserve(basis, end - basis->size, &room));
  PetscCall(BJDExpanderDraw(expander, room));
  if (plan->smoothsStart) PetscCall(Smooth(expander, room));
  PetscCall(BJDExpanderKeepFinite(expander, room));
  PetscCall(BJDBasisAppend(basis, room.width));
  PetscFunctionReturn(PETSC_SUCCESS);
}
