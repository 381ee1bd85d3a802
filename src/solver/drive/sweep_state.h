/* The state of a solve for an interval, which searches it slice by slice from below. Values are in
   the units of the last link. */
#ifndef BJD_SWEEP_STATE_H
#define BJD_SWEEP_STATE_H

#include "solver/basis/archive.h"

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
  BJDFactorCost cost;
  double wasted; /* nominal seconds of cuts that left one side empty, less those of vain searches */
} BJDCensus;

typedef struct {
  PetscReal edges[2];
  PetscInt firstIteration, gainedAt; /* the latter last brought a value inside */
  PetscInt inside, outside;          /* found pairs, at the last look */
  PetscInt given;                    /* found pairs that it began with */
  PetscInt freshStarts;              /* since then */
} BJDSlice;

typedef struct {
  PetscReal ends[2];  /* a little beyond the interval's */
  PetscReal front;    /* nothing is missing below */
  PetscBool counted;  /* by the inertia */
  PetscBool fromZero; /* the low end is sought, as of a stiffness matrix */
  BJDCensus census;
  BJDSlice slice;
  BJDArchive archive, starts; /* converged pairs; start vectors with their Rayleigh quotients */
  PetscInt vainSlices;        /* since one brought a value */
  PetscInt firstIndex;        /* of the result in the whole spectrum, from 1; 0 if unknown */
} BJDSweep;

#endif
