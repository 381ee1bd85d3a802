/* For work that rank 0 does alone on threads: the other ranks give it their cores, and sleep. */
#ifndef BJD_CORE_SHARING_H
#define BJD_CORE_SHARING_H

#include "block/context.h"

#include <sched.h>

typedef struct {
  PetscBool granted; /* the same on all ranks, as are the threads */
  int threads;       /* of rank 0, with those cores if they are granted */
  cpu_set_t own, all;
} BJDCoreSharing;

/* All are collective. It takes a few ranks of one node, with one thread each. */
PetscErrorCode BJDCoreSharingCreate(const BJDContext *context, BJDCoreSharing *sharing);
/* Between these, rank 0 may run those threads. */
PetscErrorCode BJDCoreSharingBegin(const BJDContext *context, const BJDCoreSharing *sharing);
PetscErrorCode BJDCoreSharingEnd(const BJDContext *context, const BJDCoreSharing *sharing);

#endif
