/* The singular values of A as eigenvalues. T is A or A^H, whichever is tall, with each column of A
   centred if that is asked for. All is scaled, so that the norm of T is near 1. */
#ifndef BJD_RECTANGULAR_H
#define BJD_RECTANGULAR_H

#include "precond/shifted.h"

enum { BJD_SHORT, BJD_LONG };

static const double largeMeans = 10; /* derived: times the rest, they cost a digit */

/* Of T^H T. */
typedef enum {
  BJD_CROSS_BY_PRODUCTS, /* without the deflated vectors, which are taken out before each product */
  BJD_CROSS_FOR_LARGEST, /* with entries, where those are cheaper than products */
  BJD_CROSS_FOR_SMALLEST /* with entries, where those are few enough for a preconditioner */
} BJDCrossForm;

typedef struct {
  BJDOperator *ops[2];  /* A, which is borrowed, and A^H */
  BJDOperator *centred; /* a copy without its large means, which then stands for A */
  BJDSpace *spaces[2];  /* by side */
  PetscBool wide;       /* T is A^H */
  BJDBlock ones;        /* of length 1, on the rows of A; empty unless it is centred */
  BJDBlock means;       /* A^H ones */
  PetscReal meanNorm;
  PetscBool largest;    /* values are wanted */
  PetscBool formsCross; /* as a dense matrix */
  PetscBool inOnePass;  /* or else multiplies by it so, in the first search */
  BJDBlock deflated[2]; /* by side; views */

  /* The Hermitian problem that was posed last, with sigma^2 = |ofValue value|. */
  BJDOperator *A, *B;
  int side;
  PetscReal ofValue;
  BJDSpace *both; /* of an augmented one */
  BJDShifted shifted;
  PetscBool whole; /* the answer has come from the whole short side instead */
} BJDRectangular;

/* For so many of the largest or the smallest triplets. */
PetscErrorCode BJDRectangularCreate(BJDOperator *A, PetscBool centers, PetscInt count,
                                    PetscBool largest, BJDRectangular **rectangular);
PetscErrorCode BJDRectangularDestroy(BJDRectangular **rectangular);
/* y <- T x from the short side, and T^H x from the long one. */
PetscErrorCode BJDRectangularApply(const BJDRectangular *r, int from, BJDBlock x, BJDBlock y);
/* T^H T on the short side, or T T^H on the long one, by products. */
PetscErrorCode BJDRectangularCreateCross(const BJDRectangular *r, int side, BJDOperator **cross);

/* Each of these replaces the Hermitian problem. */
PetscErrorCode BJDRectangularPoseCross(BJDRectangular *r, BJDCrossForm form);
/* The pencil ([-alpha, T; T^H, 0], [0, 0; 0, 1]) for the short side has the values sigma^2 / alpha,
   and for alpha near sigma the condition of T and not its square (Bjorck, BIT 7, 1967). It needs
   entries, and no centring. */
PetscErrorCode BJDRectangularPoseAugmented(BJDRectangular *r, int side, PetscReal alpha);
/* parts[side] <- that part of a column of the augmented problem. */
PetscErrorCode BJDRectangularSplit(const BJDRectangular *r, BJDBlock x, const BJDBlock parts[2]);

/* Unscaled. */
static inline PetscReal BJDSingularValue(const BJDRectangular *r, PetscReal value)
{
  return sqrt(fabs(r->ofValue * value)) / r->ops[0]->scale;
}

#endif
