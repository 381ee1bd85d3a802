/* Starts MPI in a process that may have no launcher. */
#ifndef BJD_BASE_MPI_START_H
#define BJD_BASE_MPI_START_H

#include <stdbool.h>

/* Leaves settings of Open MPI in the environment; the user's own are kept. */
bool BJDStartMpi(int threadLevel);

#endif
