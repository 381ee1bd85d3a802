/* Real and complex PETSc cannot share a process, so each program exists once for each. */
#ifndef BJD_APP_COMMON_SCALAR_H
#define BJD_APP_COMMON_SCALAR_H

#include "app/common/command_line.h"

#if defined(PETSC_USE_COMPLEX)
#define SCALAR_NAME "complex"
#else
#define SCALAR_NAME "real"
#endif

/* Before MPI starts. Becomes NAME-complex if the problem is complex or -scalar asks for it. Returns
   0 if this build goes on, or the errno of a hand-over that failed. */
int HandOverIfComplex(const char *name, const CommandLine *line, char **argv);

/* Collective. Checks that every rank is of the type that -scalar asks for. */
PetscErrorCode RequireScalarType(const char *name, int handOverError);

/* Collective on all of MPI's ranks. Those that are real, though rank 0 is complex, get
   MPI_COMM_NULL and have nothing to do. Returns nonzero if MPI fails. */
int ChooseWorkers(MPI_Comm *workers);

#endif
