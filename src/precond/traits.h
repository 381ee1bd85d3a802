/* What preconditioners and factorizations tell of themselves. The same on all ranks. */
#ifndef BJD_TRAITS_H
#define BJD_TRAITS_H

#include "base/tuning.h"
#include "petsc_compat.h"

/* A strong preconditioner leaves a condition that does not grow with the mesh. */
typedef enum { BJD_PC_IDENTITY, BJD_PC_ROUGH, BJD_PC_STRONG, BJD_PC_EXACT } BJDQuality;

typedef struct {
  const char *name;
  BJDQuality quality;
  PetscBool definite;   /* taken for Hermitian positive definite */
  PetscBool proven;     /* and known to be */
  PetscBool counted;    /* its inertia is known */
  PetscBool outside;    /* its inertia shows no finite eigenvalue beyond its shift */
  PetscBool single;     /* corrections lose nothing in single precision with it */
  PetscBool relaxed;    /* exact but for small pivots, which leave a few digits */
  PetscBool onKernels;  /* a panel costs little more than a column */
  PetscBool cholesky;   /* a factor without pivots, for definite matrices alone */
  PetscReal error;      /* of an exact one that is the user's: its relative residual; else 0 */
  double columnSeconds; /* nominal; 0 if it is one pass of the kernels, whatever the width */
  double bytes;         /* on each rank, beside the factors that the budget knows */
} BJDPreconditionerTraits;

/* Known from the analysis: nominal times, and the memory on the fullest rank. */
typedef struct {
  double seconds, columnSeconds, bytes, deviceBytes;
} BJDFactorCost;

/* What a look at the graph of a Hermitian matrix foretells. */
typedef struct {
  BJDFactorCost factor;  /* by Cholesky's method, with its analysis */
  BJDFactorCost pivoted; /* inside the spectrum */
  double depth;          /* the graph's diameter, roughly */
  PetscBool knowsModes;  /* some vectors that the matrix nearly annihilates, as multigrid needs */
} BJDForecast;

static inline double BJDAnalysisSeconds(double rows, double nonzeros)
{
  return analysisSeconds[0] + analysisSeconds[1] * nonzeros + analysisSeconds[2] * rows;
}

#endif
