/* What the caller of a solve owns, so that the next solve finds it again. */
#ifndef BJD_RESOURCES_H
#define BJD_RESOURCES_H

#include "solver/checkpoint/checkpoint.h"
#include "solver/spectrum/density.h"

typedef struct {
  PetscInt count;
  Vec *vectors;
} BJDVectorList;

typedef struct {
  /* After each outer iteration: the first before, and the second after a try to end. That one may
     set a reason to stop. */
  PetscErrorCode (*monitor)(void *caller);
  PetscErrorCode (*checkLimits)(void *caller, BJDConvergedReason *reason);
  PetscBool (*isDue)(void *caller); /* by this rank's clock and signals alone, to end */
  void *caller;
} BJDCallbacks;

typedef struct {
  const BJDSettings *settings;
  BJDCallbacks callbacks;
  Mat userA;           /* in the user's order, with its block size and near-null space */
  BJDProblem *problem; /* the last link, which has the factors */
  BJDStandardForm standard;
  BJDDensity density;
  BJDCheckpoint checkpoint;
  BJDNotes choices, warnings;
  PetscBool cutShort; /* a factorization or its analysis was stopped */
} BJDResources;

/* Sets *reason if a limit is reached. */
static inline PetscErrorCode BJDAskLimits(const BJDResources *resources, BJDConvergedReason *reason)
{
  return resources->callbacks.checkLimits(resources->callbacks.caller, reason);
}

/* For long steps, which ask on all ranks. */
BJDStop BJDResourcesStop(BJDResources *resources);

/* Whether it is Hermitian, and products give the inverse of any B. */
PetscBool BJDProblemIsStandardizable(const BJDProblem *problem);
/* Creates resources->standard, once. */
PetscErrorCode BJDResourcesStandardize(BJDResources *resources);
PetscErrorCode BJDResourcesMeasureDensity(BJDResources *resources, PetscInt degree);
/* Nominal seconds of a step of the standard form, on a panel. */
double BJDResourcesStepSeconds(const BJDResources *resources);

PetscErrorCode BJDResourcesReset(BJDResources *resources);

#endif
