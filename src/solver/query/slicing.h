/* The state of the question for an interval, which is searched slice by slice from below. Values
   are in the units of the last link. */
#ifndef BJD_SLICING_H
#define BJD_SLICING_H

#include "solver/solve/solve.h"

/* So many eigenvalues lie below the point. */
typedef struct {
  PetscReal point;
  PetscInt below;
} BJDMark;

/* What the inertia has shown. The first and the last mark enclose the interval. */
typedef struct {
  BJDMark *marks; /* ascending */
  PetscInt count;
  PetscInt massless; /* negative pivots that no shift turns; -1 until counted */
  double
      wasted; /* nominal seconds of cuts that left one side empty, less those of failed searches */
} BJDCounts;

typedef struct {
  BJDIntervalForecast forecast;
  PetscReal ends[2];  /* a little beyond the interval's */
  PetscReal front;    /* nothing is missing below */
  PetscBool counted;  /* by the inertia */
  PetscBool fromZero; /* the low end is sought, as of a stiffness matrix */
  BJDCounts counts;
  BJDSlice slice;
  BJDCertificate certificate; /* of the slices so far */
  BJDEigenset pairs, starts;  /* converged pairs; start vectors with their Rayleigh quotients */
  PetscInt firstIndex;        /* of the result in the whole spectrum, from 1; 0 if unknown */
} BJDSlicing;

/* Of a slice that should bring so many values. A closer fit takes more cuts than it saves. */
static inline double BJDCappedSliceValues(double lacking)
{
  return 1.25 * lacking + 16;
}

/* Sets the edges of the next slice. At an end of the spectrum one of them is ignored. */
static inline BJDGoal BJDSliceGoal(const BJDProblem *problem, BJDWhich order, PetscReal low,
                                   PetscReal high, BJDSlice *slice)
{
  BJDGoal goal = {.order = order, .radius = problem->goal.radius, .count = 1};

  slice->edges[0] = order == BJD_SMALLEST_REAL ? -INFINITY : low;
  slice->edges[1] = order == BJD_LARGEST_REAL ? INFINITY : high;
  if (order == BJD_TARGET_MAGNITUDE) goal.target = low / 2 + high / 2;
  goal.reach = fmin(order == BJD_SMALLEST_REAL  ? high
                    : order == BJD_LARGEST_REAL ? -low
                                                : high / 2 - low / 2,
                    DBL_MAX);
  return goal;
}

#endif
