#include "matrix/fault.h"

bool FaultSet(Fault *fault, int64_t line, const char *format, ...)
{
  if (fault->found) return false;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(fault->cause, sizeof fault->cause, format, arguments);
  va_end(arguments);
  fault->found = true;
  fault->line = line;
  return false;
}

PetscErrorCode FaultRaise(MPI_Comm comm, PetscErrorCode code, const char *name, const Fault *fault)
{
  PetscMPIInt rank, size, first;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  first = fault->found ? rank : size;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == size) PetscFunctionReturn(PETSC_SUCCESS);

  Fault agreed = *fault;
  PetscCallMPI(MPI_Bcast(&agreed, sizeof agreed, MPI_BYTE, first, comm));
  if (agreed.line) SETERRQ(comm, code, "%s: line %" PRId64 ": %s", name, agreed.line, agreed.cause);
  SETERRQ(comm, code, "%s: %s", name, agreed.cause);
}
