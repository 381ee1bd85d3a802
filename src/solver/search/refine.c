/* Refined extraction within a multiple eigenvalue (Jia, Linear Algebra Appl. 259, 1997). A Ritz
   value errs by the square of its vector's error, so Rayleigh-Ritz cannot tell a converged copy
   from a rough one, and mixes them for ever. The singular vectors of their residuals can. */
#include "block/lapack.h"
#include "solver/search/search.h"

/* residuals <- (A - value B) V coordinates, with the found columns deflated. */
static PetscErrorCode Residuals(const BJDBasis *basis, BJDDense coordinates, PetscScalar value,
                                BJDBlock residuals)
{
  BJDDense scaled;

  PetscFunctionBegin;
  PetscCall(BJDDenseDuplicate(&basis->problem->context->arena, coordinates, &scaled));
  BJDDenseScale(scaled, value);
  PetscCall(BJDBlockCombine(BJDBasisActive(basis, basis->AV), coordinates, residuals));
  PetscCall(BJDBlockSubtract(BJDBasisActive(basis, basis->found.BQ), scaled, residuals));
  PetscCall(BJDBlockProjectOut(basis->found.range, basis->found.dual, residuals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchRefine(const BJDBasis *basis, PetscScalar value, PetscInt count,
                               BJDDense coordinates)
{
  BJDContext *context = basis->problem->context;
  BJDDense gram, rotation, singular = coordinates;
  PetscReal *squares;
  BJDBlock residuals;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(basis->problem->space, coordinates.columns, PETSC_FALSE, &residuals));
  /* A Gram matrix resolves eight orders of magnitude, but then it is graded. */
  for (PetscInt pass = 0; pass < 2; pass++) {
    PetscCall(Residuals(basis, singular, value, residuals));
    PetscCall(BJDBlockGram(residuals, residuals, &gram));
    PetscCall(BJDDenseEigenHermitian(context, gram, (PetscBool)pass, &squares, &rotation));
    PetscCall(BJDDenseMultiply(&context->arena, singular, PETSC_FALSE, rotation, &singular));
  }
  PetscCall(BJDBlockDestroy(&residuals));
  BJDDenseCopy(BJDDensePart(singular, 0, 0, singular.rows, count), coordinates);
  PetscCall(BJDDenseOrthonormalize(context, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}
