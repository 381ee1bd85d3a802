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
  PetscBool definite;   /* Hermitian positive definite */
  PetscBool single;     /* corrections lose nothing in single precision with it */
  double columnSeconds; /* nominal; 0 if it is one pass of the kernels, whatever the width */
} BJDPreconditionerTraits;

/* Known from the analysis: nominal times, and the memory on the fullest rank. */
typedef struct {
  double seconds, columnSeconds, bytes;
} BJDFactorCost;

static inline double BJDAnalysisSeconds(double nonzeros)
{
  return analysisLatency + analysisSecondsPerNonzero * nonzeros;
}

#endif
