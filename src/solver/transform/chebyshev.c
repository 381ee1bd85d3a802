/* A Chebyshev polynomial of a Hermitian A, which grows beyond its interval at the wanted end (Saad,
   Math. Comp. 42, 1984). A negative radius turns it to the low end. */
#include "solver/transform/transform.h"

static PetscErrorCode Apply(const BJDTransform *T, BJDBlock x, BJDBlock Bx, BJDBlock y)
{
  return BJDPolynomialSteps(T->problem->A, T->interval, T->power, x.width ? x : Bx, T->work, y);
}

/* For a theta inside [-1, 1], the value nearest to the wanted end. */
static BJDComplex Value(const BJDTransform *T, BJDComplex theta)
{
  const PetscReal z = creal(ccosh(cacosh(fmax(creal(theta), -1)) / (double)T->power));
  return T->interval.centre + T->interval.radius * z;
}

/* An error in the interval is multiplied by its distance and by at most 1 / (theta - 1), and then
   by 1 / theta. The mean distance is the radius. */
static PetscReal Residual(const BJDTransform *T, BJDComplex theta, const BJDPair *pair)
{
  (void)pair;
  return fabs(T->interval.radius) / fmax(creal(theta) * fmax(creal(theta) - 1, 0), DBL_MIN);
}

/* 0 where values in the interval could pass for it. */
static PetscReal LeastModulus(const BJDTransform *T, PetscReal radius)
{
  const PetscReal value = T->interval.radius < 0 ? radius : -radius;
  return (value - T->interval.centre) / T->interval.radius > 1
             ? BJDPolynomial(T->interval, T->power, value)
             : 0;
}

PetscErrorCode BJDTransformSetChebyshev(BJDTransform *T, PetscInt degree, BJDInterval interval,
                                        BJDBlock shape)
{
  static const BJDTransformType type = {
      .apply = Apply, .value = Value, .residual = Residual, .leastModulus = LeastModulus};

  PetscFunctionBegin;
  T->type = &type;
  T->power = degree;
  T->interval = interval;
  for (int j = 0; j < 2; j++)
    PetscCall(BJDOperatorCreateOperand(T->problem->A, shape, &T->work[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
