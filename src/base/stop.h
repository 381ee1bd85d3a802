/* Asks whether time is up or a signal has come, so that long work can end early. Collective, but
   for that of a context. Once the answer is yes, it stays so. */
#ifndef BJD_STOP_H
#define BJD_STOP_H

#include "petsc_compat.h"

typedef struct {
  PetscErrorCode (*ask)(void *caller, PetscBool *stopped); /* may be NULL */
  void *caller;
  double grace; /* seconds that a factorization works before it asks */
} BJDStop;

static inline PetscErrorCode BJDIsStopped(BJDStop stop, PetscBool *stopped)
{
  *stopped = PETSC_FALSE;
  return stop.ask ? stop.ask(stop.caller, stopped) : PETSC_SUCCESS;
}

#endif
