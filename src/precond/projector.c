#include "block/lapack.h"
#include "precond/preconditioner.h"

/* Gives a growing block `width` columns, keeping its entries. */
static PetscErrorCode Extend(BJDBlock *owner, BJDSpace *space, PetscInt width, PetscBool single)
{
  PetscFunctionBegin;
  if (!owner->space) PetscCall(BJDBlockCreate(space, PetscMax(width, 8), single, owner));
  PetscCall(BJDBlockProvide(owner, 0, width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* view <- the block in the working precision, of which columns before `from` are there already. */
static PetscErrorCode Mirror(BJDBlock block, PetscInt from, PetscBool single, BJDBlock *copy,
                             BJDBlock *view)
{
  PetscFunctionBegin;
  *view = block;
  if (!single) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Extend(copy, block.space, block.width, single));
  *view = *copy;
  PetscCall(
      BJDBlockCopy(BJDColumns(block, from, block.width), BJDColumns(*copy, from, block.width)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes the rows and columns of E^H U from `from` on, and the inverse. */
static PetscErrorCode UpdateOverlap(BJDProjector *projector, PetscInt from)
{
  BJDSpace *space = projector->P.space;
  const PetscInt width = projector->P.width;
  BJDDense overlap, right, below, inverse;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&space->context->arena, width, width, &overlap));
  PetscCall(BJDBlockGram(projector->E, BJDColumns(projector->U, from, width), &right));
  PetscCall(BJDBlockGram(BJDColumns(projector->E, from, width), BJDColumns(projector->U, 0, from),
                         &below));
  BJDDenseCopy(BJDDensePart(projector->overlap, 0, 0, from, from), overlap);
  BJDDenseCopy(right, BJDDensePart(overlap, 0, from, width, width - from));
  BJDDenseCopy(below, BJDDensePart(overlap, from, 0, width - from, from));
  PetscCheck(BJDDenseIsFinite(overlap), space->context->comm, PETSC_ERR_FP,
             "The preconditioner returned NaN or infinity");
  PetscCall(BJDDenseInvert(space->context, overlap, &inverse));
  PetscCall(BJDArenaRewind(&projector->arena, NULL));
  PetscCall(BJDDenseDuplicate(&projector->arena, overlap, &projector->overlap));
  PetscCall(BJDDenseDuplicate(&projector->arena, inverse, &projector->inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProjectorUpdate(BJDProjector *projector, const BJDPreconditioner *K, BJDBlock P,
                                  BJDBlock E, PetscBool orthonormal, PetscInt lasting,
                                  PetscBool single)
{
  PetscFunctionBegin;
  if (projector->P.single != single) PetscCall(BJDProjectorReset(projector));
  const PetscInt from = PetscMin(projector->lasting, P.width);
  projector->K = K;
  projector->lasting = lasting;
  projector->orthogonal = orthonormal && !K->apply;
  PetscCall(Mirror(P, from, single, &projector->copyOfP, &projector->P));
  projector->U = projector->E = projector->P;
  if (E.panels != P.panels) PetscCall(Mirror(E, from, single, &projector->copyOfE, &projector->E));
  if (K->apply) {
    PetscCall(Extend(&projector->solved, P.space, P.width, single));
    projector->U = projector->solved;
    PetscCall(BJDPreconditionerApply(K, BJDColumns(P, from, P.width),
                                     BJDColumns(projector->U, from, P.width)));
  }
  if (!projector->orthogonal && (from < P.width || projector->overlap.rows != P.width))
    PetscCall(UpdateOverlap(projector, from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProjectorApply(BJDProjector *projector, BJDBlock x, BJDBlock y)
{
  BJDSpace *space = x.space;
  const BJDArena mark = space->context->arena;
  BJDDense coefficients;

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerApply(projector->K, x, y));
  if (!projector->P.width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockGram(projector->E, y, &coefficients));
  if (!projector->orthogonal)
    PetscCall(BJDDenseMultiply(&space->context->arena, projector->inverse, PETSC_FALSE,
                               coefficients, &coefficients));
  PetscCall(BJDBlockSubtract(projector->U, coefficients, y));
  if (x.panels != y.panels) PetscCall(BJDBlockSubtract(projector->P, coefficients, x));
  PetscCall(BJDArenaRewind(&space->context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProjectorReset(BJDProjector *projector)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&projector->copyOfP));
  PetscCall(BJDBlockDestroy(&projector->copyOfE));
  PetscCall(BJDBlockDestroy(&projector->solved));
  PetscCall(BJDArenaRewind(&projector->arena, NULL));
  *projector = (BJDProjector){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
