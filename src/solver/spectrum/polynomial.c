#include "solver/spectrum/polynomial.h"

PetscReal BJDPolynomial(BJDInterval interval, PetscInt degree, PetscReal value)
{
  const PetscReal z = (value - interval.centre) / interval.radius;
  PetscReal former = 1, present = interval.kind * z;

  for (PetscInt k = 1; k < degree; k++) {
    const PetscReal next = 2 * z * present - former;
    former = present;
    present = next;
  }
  return present;
}

void BJDFill(PetscInt count, BJDComplex value, BJDComplex array[])
{
  for (PetscInt j = 0; j < count; j++) array[j] = value;
}

PetscErrorCode BJDPolynomialSteps(BJDOperator *A, BJDInterval interval, PetscInt degree, BJDBlock x,
                                  const BJDBlock work[2], BJDBlock y)
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], minusOne[BJD_MAX_WIDTH];
  BJDBlock former = {0};

  PetscFunctionBegin;
  BJDFill(x.width, -1, minusOne);
  PetscCall(BJDPhaseBegin(A->space->context, BJD_PHASE_PRODUCTS));
  for (PetscInt k = 0; k < degree; k++) {
    const BJDBlock image = k + 1 < degree ? work[k % 2] : y;
    const PetscBool inPlace = image.panels == former.panels && image.first == former.first;
    BJDFill(x.width, (k ? 2 : interval.kind) / interval.radius, ofProduct);
    BJDFill(x.width, -interval.centre * ofProduct[0], ofX);
    PetscCall(BJDOperatorStep(A, &(BJDStep){.x = x,
                                            .y = image,
                                            .z = former,
                                            .ofProduct = ofProduct,
                                            .ofX = ofX,
                                            .ofY = inPlace ? minusOne : NULL,
                                            .ofZ = k && !inPlace ? minusOne : NULL}));
    former = x;
    x = image;
  }
  PetscCall(BJDPhaseEnd(A->space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPolynomialApply(BJDOperator *A, BJDInterval interval, PetscInt degree,
                                  BJDBlock *x)
{
  BJDBlock w[2] = {*x};

  PetscFunctionBegin;
  PetscCall(BJDOperatorCreateOperand(A, *x, &w[1]));
  PetscCall(BJDPolynomialSteps(A, interval, degree, *x, (BJDBlock[]){w[1], w[0]}, w[degree % 2]));
  *x = w[degree % 2];
  PetscCall(BJDBlockDestroy(&w[1 - degree % 2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
