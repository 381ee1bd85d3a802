/* A power of B^-1 A keeps the order of the moduli, and needs fewer passes over a basis for each
   product. */
#include "solver/transform/transform.h"

static PetscErrorCode Apply(const BJDTransform *T, BJDBlock x, BJDBlock Bx, BJDBlock y)
{
  const BJDProblem *problem = T->problem;
  BJDComplex factors[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  (void)Bx;
  BJDFill(x.width, 1 / T->unit, factors);
  for (PetscInt left = T->power - 1; left >= 0; left--) {
    const BJDBlock image = left ? T->work[left % 2] : y;
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = x, .y = image, .ofProduct = factors}));
    if (problem->B) PetscCall(BJDPreconditionerApply(&problem->mass.inverse, image, image));
    if (left % T->period == 0 && T->power > 1 && !x.single)
      PetscCall(BJDFoundDeflate(T->found, problem, image));
    x = image;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A higher power tells only the modulus. */
static BJDComplex Value(const BJDTransform *T, BJDComplex theta)
{
  return T->unit * (T->power == 1 ? theta : pow(cabs(theta), 1 / (double)T->power));
}

static PetscReal Residual(const BJDTransform *T, BJDComplex theta, const BJDPair *pair)
{
  return T->power == 1 ? T->unit : cabs(pair->value) / cabs(theta);
}

PetscErrorCode BJDTransformSetPower(BJDTransform *T, PetscInt power, PetscReal unit, BJDBlock shape)
{
  static const BJDTransformType type = {.apply = Apply, .value = Value, .residual = Residual};

  PetscFunctionBegin;
  T->type = &type;
  T->power = power;
  T->unit = unit;
  T->period = BJDFoundUndeflatedSteps(T->found, unit);
  for (int j = 0; j < 2; j++)
    PetscCall(BJDOperatorCreateOperand(T->problem->A, shape, &T->work[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDTransformReset(BJDTransform *T)
{
  for (int j = 0; j < 2; j++) PetscCall(BJDBlockDestroy(&T->work[j]));
  return PETSC_SUCCESS;
}
