/* A spectral transformation T is a function of B^-1 A, with its eigenvectors. Its largest values
   theta belong to the wanted eigenvalues. */
#ifndef BJD_TRANSFORM_H
#define BJD_TRANSFORM_H

#include "solver/basis/found.h"
#include "solver/spectrum/filter.h"

typedef struct BJDTransform BJDTransform;

typedef struct {
  /* y <- T x. Bx is B x if the caller has it, and else empty. Only a power needs x beside it. */
  PetscErrorCode (*apply)(const BJDTransform *T, BJDBlock x, BJDBlock Bx, BJDBlock y);
  /* The eigenvalue that theta stands for; the least in modulus if that is not clear. */
  BJDComplex (*value)(const BJDTransform *T, BJDComplex theta);
  /* The residual of T y / theta with the pencil, over that of the Ritz vector y with T. */
  PetscReal (*residual)(const BJDTransform *T, BJDComplex theta, const BJDPair *pair);
  /* The rest may be NULL. The least |theta| of a real eigenvalue up to that key. */
  PetscReal (*leastModulus)(const BJDTransform *T, PetscReal radius);
  /* Improves Ritz vectors of a Hermitian problem, so many columns at a time. */
  PetscErrorCode (*polish)(const BJDTransform *T, PetscInt width, BJDBlock vectors);
} BJDTransformType;

struct BJDTransform {
  const BJDTransformType *type;
  const BJDProblem *problem;
  const BJDFound *found;
  const BJDGoal *goal;
  PetscBool eitherSign,
      negative; /* which real theta may be wanted, if not just the positive ones */

  /* (B^-1 A / unit)^power, in double precision with the found vectors deflated after each `period`
   * products. */
  PetscInt power, period;
  PetscReal unit;
  BJDBlock work[2];
  BJDInterval interval; /* of a Chebyshev polynomial, whose degree is the power */

  /* side (A - shift B)^-1 B, where the projector, if there is one, also deflates. */
  PetscScalar shift;
  PetscReal side;
  const BJDPreconditioner *inverse;
  BJDProjector *projector;

  const BJDFilter *filter;
  BJDStop stop;
};

/* These complete a transformation that has its problem, found pairs and goal, and is else zero. */
PetscErrorCode BJDTransformSetPower(BJDTransform *T, PetscInt power, PetscReal unit,
                                    BJDBlock shape);
/* This one deflates nothing. */
PetscErrorCode BJDTransformSetChebyshev(BJDTransform *T, PetscInt degree, BJDInterval interval,
                                        BJDBlock shape);
void BJDTransformSetInverse(BJDTransform *T, PetscScalar shift, const BJDPreconditioner *inverse,
                            BJDProjector *projector);
void BJDTransformSetFilter(BJDTransform *T, const BJDFilter *filter, BJDStop stop);
PetscErrorCode BJDTransformReset(BJDTransform *T);

static inline PetscErrorCode BJDTransformApply(const BJDTransform *T, BJDBlock x, BJDBlock y)
{
  return T->type->apply(T, x, (BJDBlock){0}, y);
}

#endif
