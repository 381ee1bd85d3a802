/* How fast a search converges, measured in digits of residual per nominal second. */
#ifndef BJD_PROGRESS_H
#define BJD_PROGRESS_H

#include "precond/traits.h"
#include "solver/plan.h"

/* Of a polynomial filter for the goal. Until a survey of the spectrum makes it known, its time is
   that of an even density. */
typedef struct {
  PetscBool known;
  double densitySeconds, seconds;
  double values; /* that are wanted, as far as that is known */
} BJDFilterForecast;

/* How things stand. */
typedef struct {
  const BJDRitz *ritz;
  PetscInt found, deflated, room; /* the last: for more columns */
  PetscReal bestKey;              /* of the found pairs */
  BJDFeedback feedback;
  PetscInt stage;           /* of the probe; with another one the measurement starts afresh */
  PetscReal probeThreshold; /* the residual that the best pair must reach, if none is pending */
  double work, memory;      /* nominal seconds so far; bytes per rank for vectors */

  BJDPreconditionerTraits K;
  PetscBool hasShift;
  PetscScalar shift;
  PetscBool hasForecast, analysed, noFactor, noMultigrid;
  BJDForecast forecast;
  BJDFilterForecast filter;
  PetscBool hasFilter;
  BJDFactorCost factor; /* if analysed */
} BJDStatus;

typedef struct {
  PetscInt count; /* iterations since the method or the goal last changed */
  double startWork, work[PROGRESS_MEMORY], digits[PROGRESS_MEMORY];
  double remaining; /* nominal seconds to the end, at the recent rate */

  /* The last iteration that made headway, and how things stood then. */
  PetscInt markedAt, markedFound, markedStage;
  PetscReal markedDigits, markedKey, markedResidual;
  PetscInt stalled;    /* iterations since */
  PetscBool stagnated; /* they are too many */
} BJDProgress;

void BJDProgressRestart(BJDProgress *progress, const BJDStatus *status);
/* `minimizing` says that the best key can only fall. */
void BJDProgressRecord(BJDProgress *progress, const BJDStatus *status, PetscBool minimizing);

#endif
