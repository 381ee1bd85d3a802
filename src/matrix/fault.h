/* A fault that one rank finds in an input, kept until all ranks can raise it together. */
#ifndef BJD_MATRIX_FAULT_H
#define BJD_MATRIX_FAULT_H

#include "petsc_compat.h"
#include <inttypes.h>
#include <stdbool.h>

typedef struct {
  bool found;
  int64_t line; /* 0 where no line applies */
  char cause[512];
} Fault;

/* Keeps the first fault. Returns false, for the caller to pass on. */
bool FaultSet(Fault *fault, int64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Collective. Raises the fault of the lowest rank that has one, as "name: line N: cause". */
PetscErrorCode FaultRaise(MPI_Comm comm, PetscErrorCode code, const char *name, const Fault *fault);

#endif
