/* A Chebyshev polynomial of a Hermitian A, which grows beyond its interval at the wanted end (Saad,
   Math. Comp. 42, 1984). A negative radius turns it to the low end. */
#include "solver/transform/transform.h"

static PetscErrorCode Apply(const BJDTransform *T, BJDBlock x, BJDBlock Bx, BJDBlock y)
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], minusOne[BJD_MAX_WIDTH];
  BJDBlock former = {0};

  PetscFunctionBegin;
  if (!x.width) x = Bx;
  BJDFill(x.width, -1, minusOne);
  for (PetscInt k = 0; k < T->power; k++) {
    const BJDBlock image = k + 1 < T->power ? T->work[k % 2] : y;
    const PetscBool inPlace = image.panels == former.panels && k > 1;
    BJDFill(x.width, (k ? 2 : 1) / T->interval.radius, ofProduct);
    BJDFill(x.width, -T->interval.centre * ofProduct[0], ofX);
    PetscCall(BJDOperatorStep(T->problem->A, &(BJDStep){.x = x,
                                                        .y = image,
                                                        .z = former,
                                                        .ofProduct = ofProduct,
                                                        .ofX = ofX,
                                                        .ofY = inPlace ? minusOne : NULL,
                                                        .ofZ = k && !inPlace ? minusOne : NULL}));
    former = x;
    x = image;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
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
