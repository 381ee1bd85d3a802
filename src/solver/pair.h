/* The numbers that describe approximate eigenpairs. The same on all ranks. */
#ifndef BJD_PAIR_H
#define BJD_PAIR_H

#include "block/dense.h"
#include "block/spectrum.h"

/* An approximate eigenvector or Schur vector x of length 1. */
typedef struct {
  BJDComplex value;
  PetscReal key; /* its place in the goal's order */
  /* With real scalars a conjugate pair takes two columns, parts 1 and 2; others are part 0. Its
     eigenvector is the first column plus slope times the second. */
  PetscInt part;
  BJDComplex slope;
  PetscReal residual;  /* with the found vectors deflated */
  PetscReal threshold; /* the residual at which it is locked */
  PetscReal tolerance; /* the residual that the user's test allows */
  PetscReal rounding;  /* the residual that rounding errors may leave */
  PetscReal normBx;
  /* Of a non-Hermitian problem: a distance d at which the value would have no digits to speak of,
   * and sigma_min(A - z B) for |z - value| = d, which is the residual that could move it so far. 0
   * where that is not known. */
  PetscReal pseudoRadius, sigmaMin;
} BJDPair;

static inline PetscBool BJDPairPasses(const BJDPair *pair)
{
  return pair->residual <= pair->tolerance;
}

/* How far the value may be from an eigenvalue, if the problem is well conditioned. */
static inline PetscReal BJDUncertainty(const BJDPair *pair)
{
  return pair->residual / pair->normBx;
}

/* The distance within which the test cannot tell two values apart. */
static inline PetscReal BJDResolution(const BJDPair *pair)
{
  return PetscMax(pair->tolerance, pair->rounding) / pair->normBx;
}

/* The distance within which a count by the inertia may have put the value on the other side. */
static inline PetscReal BJDCountMargin(const BJDPair *pair)
{
  return (2 * pair->residual + pair->rounding) / pair->normBx;
}

/* The largest of those that reach the point, or 0. */
static inline PetscReal BJDCountMarginAt(PetscInt count, const BJDPair pairs[], PetscReal point)
{
  PetscReal margin = 0;

  for (const BJDPair *pair = pairs; pair < pairs + count; pair++)
    if (cabs(pair->value - point) <= BJDCountMargin(pair))
      margin = fmax(margin, BJDCountMargin(pair));
  return margin;
}

/* The factor by which a residual moves the value, as far as that is known. */
static inline PetscReal BJDCondition(const BJDPair *pair)
{
  return pair->pseudoRadius > 0 ? pair->pseudoRadius * pair->normBx / pair->sigmaMin : 1;
}

enum { BJD_SECTORS = 32 };

/* The Ritz pairs of the leading active columns, best first. */
typedef struct {
  BJDPair *pairs;
  PetscInt count;
  PetscInt iteration;    /* of the outer loop that gave them */
  PetscInt measured;     /* leading ones whose residuals are known, and which are corrected next */
  PetscInt pending;      /* wanted pairs that are not found yet */
  PetscReal beyond;      /* the key of the best value that the last restart dropped */
  PetscReal extremes[2]; /* the lowest and highest real part of any value so far */
  PetscReal moduli[BJD_SECTORS]; /* and the largest modulus in each sector of the plane */
} BJDRitz;

#endif
