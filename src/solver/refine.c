/* Refined extraction within a multiple eigenvalue. A Ritz value errs by the square of its vector's
   error, so Rayleigh-Ritz cannot tell a converged copy from a rough one, and mixes them for ever.
   The singular vectors of their residuals can. */
#include "block/lapack.h"
#include "solver/search.h"

/* residuals <- (A - value B) V coordinates, with the locked columns deflated. */
static PetscErrorCode Residuals(BJDSearch *search, BJDDense coordinates, PetscScalar value,
                                BJDBlock residuals)
{
  const PetscBool general = (PetscBool)(search->problem.B && !search->problem.hermitian);
  const BJDBlock mass = BJDSearchMass(search),
                 dual = BJDColumns(general ? search->W : search->V, 0, search->locked);
  BJDDense scaled;

  PetscFunctionBegin;
  PetscCall(BJDDenseDuplicate(&search->space->context->arena, coordinates, &scaled));
  BJDDenseScale(scaled, value);
  PetscCall(BJDBlockCombine(BJDColumns(search->AV, search->locked, search->size), coordinates,
                            residuals));
  PetscCall(BJDBlockSubtract(BJDColumns(mass, search->locked, search->size), scaled, residuals));
  PetscCall(
      BJDBlockProjectOut(general ? dual : BJDColumns(mass, 0, search->locked), dual, residuals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchRefine(BJDSearch *search, PetscScalar value, PetscInt count,
                               BJDDense coordinates)
{
  BJDSpace *space = search->space;
  BJDDense gram, rotation, singular = coordinates;
  PetscReal *squares;
  BJDBlock residuals;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(space, coordinates.columns, PETSC_FALSE, &residuals));
  /* A Gram matrix resolves eight orders of magnitude, but then it is graded. */
  for (PetscInt pass = 0; pass < 2; pass++) {
    PetscCall(Residuals(search, singular, value, residuals));
    PetscCall(BJDBlockGram(residuals, residuals, &gram));
    PetscCall(BJDDenseEigenHermitian(space->context, gram, (PetscBool)pass, &squares, &rotation));
    PetscCall(BJDDenseMultiply(&space->context->arena, singular, PETSC_FALSE, rotation, &singular));
  }
  PetscCall(BJDBlockDestroy(&residuals));
  BJDDenseCopy(BJDDensePart(singular, 0, 0, singular.rows, count), coordinates);
  PetscCall(BJDDenseOrthonormalize(space->context, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}
