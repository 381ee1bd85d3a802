#include "solver/basis/guards.h"

PetscErrorCode BJDGuardsProject(const BJDGuards *guards, BJDOperator *A, BJDDense *S,
                                BJDDense *squares)
{
  const BJDBlock G = BJDGuardColumns(guards);
  BJDBlock image = {.space = G.space, .stride = G.stride, .single = PETSC_TRUE};
  BJDDense shares;

  PetscFunctionBegin;
  PetscCall(BJDBlockProvide(&image, G.first, G.first + G.width));
  const BJDBlock R = BJDColumns(image, G.first, G.first + G.width);
  PetscCall(BJDOperatorApply(A, G, R));
  PetscCall(BJDBlockGram(guards->vectors, R, &shares));
  *S = BJDDensePart(shares, guards->wanted, 0, G.width, G.width);
  if (squares) PetscCall(BJDBlockSubtract(guards->vectors, shares, R));
  if (squares) PetscCall(BJDBlockGram(R, R, squares));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}
