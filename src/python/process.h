/* MPI and PETSc as guests in a process that may have them already, or want them later. */
#ifndef BJD_PYTHON_PROCESS_H
#define BJD_PYTHON_PROCESS_H

#include "python/status.h"

extern const int callIndexBytes;
/* Starts MPI and PETSc, unless somebody has. */
CallStatus CallStart(void);
/* At the exit of the process. */
void CallStop(void);

#endif
