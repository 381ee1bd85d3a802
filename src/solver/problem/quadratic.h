/* The damped problem Q(value) x = (K + value C + value^2 M) x = 0, and the inverse T of its
   first-order form (Tisseur and Meerbergen, SIAM Review 43, 2001). With mu = value - shift,

       T (u, v) = (-Q(shift)^-1 ((C + 2 shift M) u + speed M v), u / speed)

   has the eigenvalue 1 / mu and the eigenvector (x, mu x / speed), for one factor of Q(shift). */
#ifndef BJD_QUADRATIC_H
#define BJD_QUADRATIC_H

#include "solver/problem/problem.h"

enum { BJD_STIFFNESS, BJD_DAMPING, BJD_MASS, BJD_TERMS }; /* by the power of the value */

typedef struct {
  BJDSpace *space;
  BJDShifted *shifted;
  BJDOperator *terms[BJD_TERMS], *ownMass; /* the damping is its own too */
  PetscReal entryErrors[BJD_TERMS];        /* relative, at least the unit roundoff */
  PetscReal typical;                       /* sqrt(k_ii / m_ii) of the median row */
  PetscInt fixed, moving; /* unknowns that are set aside; those with mass or damping */

  PetscScalar shift;
  PetscReal speed; /* T is nearest to normal for values at this distance from the shift */
  BJDFactor *factor;
  BJDPreconditioner inverse;

  /* Rows 2i and 2i + 1 hold u_i and v_i, times a weight that makes them free of units. It is 0
     where T ignores the unknown. */
  BJDSpace *doubled;
  double *weights;
  BJDOperator *T;
  BJDShifted ofT;
} BJDQuadratic;

static inline BJDComplex BJDQuadraticValue(const BJDQuadratic *quadratic, BJDComplex ofT)
{
  return quadratic->shift + 1 / ofT;
}

/* M may be NULL. *quadratic needs to be destroyed after an error too. */
PetscErrorCode BJDQuadraticCreate(BJDOperator *K, Mat C, BJDOperator *M, BJDShifted *shifted,
                                  const BJDSettings *settings, BJDQuadratic **quadratic);
PetscErrorCode BJDQuadraticDestroy(BJDQuadratic **quadratic);
/* Failure is no error: see factor->sound. Without a sound factor, T is 0. */
PetscErrorCode BJDQuadraticFactor(BJDQuadratic *quadratic, PetscScalar shift);
/* From a few products with T: about how far the nearest value is from the shift, and how far a
   product errs, relative to its length. */
PetscErrorCode BJDQuadraticSample(BJDQuadratic *quadratic, PetscReal *nearest, PetscReal *error);
/* x <- the first half of T z, unweighted and with all its rows, for up to a panel's width. */
PetscErrorCode BJDQuadraticDisplacements(BJDQuadratic *quadratic, BJDBlock z, BJDBlock x);

#endif
