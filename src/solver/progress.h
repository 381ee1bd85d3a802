/* How fast the search converges, measured in digits of residual per nominal second. */
#ifndef BJD_PROGRESS_H
#define BJD_PROGRESS_H

#include "solver/search.h"

enum { BJD_PROGRESS_MEMORY = 32 };

typedef struct {
  PetscInt count; /* iterations since the method or the goal last changed */
  double startWork, work[BJD_PROGRESS_MEMORY], digits[BJD_PROGRESS_MEMORY];
  double remaining; /* nominal seconds to the end, at the recent rate */

  /* The last iteration that made headway, and how things stood then. */
  PetscInt markedAt, markedLocked;
  PetscReal markedDigits, markedRank;
  BJDProbeState markedProbe;
  PetscInt stalled;  /* iterations since */
  PetscInt patience; /* how many of those mean stagnation */
} BJDProgress;

void BJDProgressRestart(BJDProgress *progress, const BJDSearch *search);
PetscErrorCode BJDProgressRecord(BJDProgress *progress, BJDSearch *search);

#endif
