/* (A - shift B)^-1 B has theta = 1 / (value - shift) (Ericsson and Ruhe, Math. Comp. 35, 1980). */
#include "solver/transform/transform.h"

static PetscErrorCode Apply(const BJDTransform *T, BJDBlock x, BJDBlock Bx, BJDBlock y)
{
  const BJDEliminated *eliminated = &T->problem->eliminated;

  PetscFunctionBegin;
  if (!Bx.width) PetscCall(BJDOperatorApply(T->problem->B, x, Bx = y));
  if (!T->projector) PetscFunctionReturn(BJDPreconditionerApply(T->inverse, Bx, y));
  PetscCall(BJDProjectorApply(T->projector, Bx, y));
  if (eliminated->rows) PetscCall(BJDBlockWeigh(y, eliminated->mask, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDComplex Value(const BJDTransform *T, BJDComplex theta)
{
  return theta != 0 ? T->shift + T->side / theta : INFINITY;
}

/* T y / theta has the residual B (T y - theta y) / theta^2. */
static PetscReal Residual(const BJDTransform *T, BJDComplex theta, const BJDPair *pair)
{
  (void)T;
  return pair->normBx / cabs(theta) / cabs(theta);
}

static PetscReal LeastModulus(const BJDTransform *T, PetscReal radius)
{
  if (BJDGoalIsEnd(T->goal)) return 1 / (radius - T->side * PetscRealPart(T->shift));
  return 1 / (radius + PetscAbsScalar(T->goal->target - T->shift));
}

/* With a singular B, true solves fill in the massless rows. */
static PetscErrorCode Polish(const BJDTransform *T, PetscInt width, BJDBlock vectors)
{
  BJDBlock images;

  PetscFunctionBegin;
  if (!T->problem->mass.singular) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreate(vectors.space, width, PETSC_FALSE, &images));
  for (PetscInt j = 0; j < vectors.width; j += width) {
    const BJDBlock x = BJDColumns(vectors, j, PetscMin(j + width, vectors.width));
    const BJDBlock Bx = BJDColumns(images, 0, x.width);
    PetscCall(BJDOperatorApply(T->problem->B, x, Bx));
    PetscCall(Apply(T, x, Bx, x));
  }
  PetscCall(BJDBlockDestroy(&images));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDTransformSetInverse(BJDTransform *T, PetscScalar shift, const BJDPreconditioner *inverse,
                            BJDProjector *projector)
{
  static const BJDTransformType type = {Apply, Value, Residual, LeastModulus, Polish};

  T->type = &type;
  T->eitherSign = !BJDGoalIsEnd(T->goal) && T->goal->side == 0;
  T->negative = T->goal->side < 0;
  T->shift = shift;
  T->side = BJDGoalSide(T->goal, T->problem->hermitian);
  T->inverse = inverse;
  T->projector = projector;
}
