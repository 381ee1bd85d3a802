/* The time in which a thread of Python's runs the solver. PETSc then has the call's options alone
   and prints no error, no floating-point exception traps, and a fork() in another thread waits. */
#ifndef BJD_PYTHON_VISIT_H
#define BJD_PYTHON_VISIT_H

#include "petsc_compat.h"
#include "python/status.h"

#include <stdbool.h>

typedef struct CallVisit CallVisit;

/* Once, after PETSc's start. */
PetscErrorCode CallPrepareVisits(void);
/* Runs a function of PETSc's kind. `options` is NULL for none. */
CallStatus CallQuietly(int (*function)(void *), void *context, PetscOptions options);
/* Python's code runs between these two, with the process as its caller has set it. */
PetscErrorCode CallPause(CallVisit **paused);
PetscErrorCode CallResume(CallVisit *paused);
/* At the exit: waits until the solver has paused. Returns whether all visits have ended. */
bool CallEndVisits(void);

#endif
