/* Any PETSc error, on all ranks or on a few, ends the program with one message and status 1. */
#ifndef BJD_APP_COMMON_FAILURE_H
#define BJD_APP_COMMON_FAILURE_H

#include "petsc_compat.h"

/* From now on an error's message is kept, and no traceback is printed. */
PetscErrorCode FailureCatchErrors(void);
/* What the program does now, such as "solving", should memory run out. */
void FailureSetActivity(const char *words);

/* Raises an error without the help of PETSc, which may not have started or have ended. */
PetscErrorCode FailureRaise(PetscErrorCode error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Collective on a communicator that serves nothing else. Returns only if no rank has an error. A
   rank with an error does not wait long for ranks that may be waiting for it elsewhere. */
void FailureExitIfAny(MPI_Comm comm, const char *program, PetscErrorCode error);

#endif
