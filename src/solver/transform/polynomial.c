/* A polynomial filter p(B^-1 A) that peaks at the target (Fang and Saad, SIAM J. Sci. Comput. 34,
   2012). It maps values on both sides to one, and the outer loop's extraction parts them again. */
#include "solver/transform/transform.h"

static const double filterResidual = 3; /* derived: see Residual() */

static PetscErrorCode Apply(const BJDTransform *T, BJDBlock x, BJDBlock Bx, BJDBlock y)
{
  if (!Bx.width) PetscCall(BJDOperatorApply(T->problem->B, x, Bx = y));
  return BJDPreconditionerApply(&T->filter->inverse, Bx, y);
}

static BJDComplex Value(const BJDTransform *T, BJDComplex theta)
{
  const PetscReal target = PetscAbsScalar(T->goal->target);
  PetscReal distances[2];

  BJDFilterDistances(T->filter, creal(theta), distances);
  return fmax(fmax(target - distances[1], distances[0] - target), 0);
}

/* An error at the distance d is multiplied by d p / (theta - p), and p falls faster than 1 / d. */
static PetscReal Residual(const BJDTransform *T, BJDComplex theta, const BJDPair *pair)
{
  return pair->normBx * filterResidual * T->filter->halfWidth / fmax(creal(theta), DBL_MIN);
}

/* 0 where the side lobes could pass for it. */
static PetscReal LeastModulus(const BJDTransform *T, PetscReal radius)
{
  const PetscReal least = BJDFilterLeast(T->filter, radius);
  return least < faintestFilter ? 0 : least;
}

/* A long recurrence leaves rounding errors all over the spectrum, where they raise the residual. */
static PetscErrorCode Polish(const BJDTransform *T, PetscInt width, BJDBlock vectors)
{
  PetscBool stopped;

  (void)width;
  PetscCall(BJDIsStopped(T->stop, &stopped));
  return stopped ? PETSC_SUCCESS
                 : BJDFilterPolish(T->filter, PetscRealPart(T->goal->target), vectors);
}

void BJDTransformSetFilter(BJDTransform *T, const BJDFilter *filter, BJDStop stop)
{
  static const BJDTransformType type = {Apply, Value, Residual, LeastModulus, Polish};

  T->type = &type;
  T->filter = filter;
  T->stop = stop;
}
