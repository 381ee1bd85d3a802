/* Which eigenvalues are wanted: a region, an order, and perhaps a count. */
#ifndef BJD_GOAL_H
#define BJD_GOAL_H

#include "solver/pair.h"
#include <bjd.h>

/* What -bjd_which calls the values of BJDWhich. */
#define BJD_WHICH_WORDS                                                                            \
  "auto", "smallest_real", "largest_real", "smallest_magnitude", "largest_magnitude",              \
      "target_magnitude", "both_ends", "above_target", "below_target", "smallest_imaginary",       \
      "largest_imaginary"

typedef struct {
  BJDWhich order; /* by the real part, by the largest magnitude, or by the distance to the target */
  PetscScalar target;
  PetscReal side; /* 1 or -1 if only the values above or below the target count; else 0 */
  /* The order names one end of a real spectrum, but found values compete by their moduli. */
  PetscBool eitherEnd;
  PetscReal radius; /* values of a larger modulus count as infinite */
  /* The largest key of the region, or infinite for the best `count`. A region is done once a value
     beyond it is found, and its count is only the expected one; unless that is `exact`. */
  PetscReal reach;
  PetscInt count;
  PetscBool exact;
  PetscReal separation; /* the largest uncertainty of a value that is found; 0 for any */
} BJDGoal;

static inline PetscBool BJDGoalIsRegion(const BJDGoal *goal)
{
  return goal->reach < INFINITY;
}

static inline PetscBool BJDGoalIsEnd(const BJDGoal *goal)
{
  return goal->order != BJD_TARGET_MAGNITUDE;
}

/* Smaller is better; differences are distances between eigenvalues. */
static inline PetscReal BJDGoalKey(const void *context, BJDComplex value)
{
  const BJDGoal *goal = context;

  if (!isfinite(cabs(value)) || cabs(value) > goal->radius) return INFINITY;
  if (goal->order == BJD_SMALLEST_REAL) return creal(value);
  if (goal->order == BJD_LARGEST_REAL) return -creal(value);
  if (goal->order == BJD_LARGEST_MAGNITUDE) return -cabs(value);
  return goal->side * creal(value - goal->target) < 0 ? INFINITY : cabs(value - goal->target);
}

/* The same for a found value, which may come from either end. */
static inline PetscReal BJDGoalFoundKey(const BJDGoal *goal, BJDComplex value)
{
  return goal->eitherEnd ? -cabs(value) : BJDGoalKey(goal, value);
}

/* The unit step from a value towards better ones, at an end of the spectrum. */
static inline BJDComplex BJDGoalOutward(const BJDGoal *goal, BJDComplex value)
{
  if (goal->order == BJD_LARGEST_MAGNITUDE && value != 0) return value / cabs(value);
  return goal->order == BJD_SMALLEST_REAL ? -1 : 1;
}

/* The sign that makes A - shift B positive definite beyond an end of a Hermitian spectrum. */
static inline PetscReal BJDGoalSide(const BJDGoal *goal, PetscBool hermitian)
{
  return hermitian && goal->order == BJD_LARGEST_REAL ? -1 : 1;
}

#endif
