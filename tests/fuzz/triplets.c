/* Lines of row, column and value. */
#include "harness.h"

PetscErrorCode ReadInput(const char *path, PETSC_UNUSED Mat model)
{
  Triplets triplets;
  LocalCsr csr;

  PetscFunctionBegin;
  PetscCall(ReadTriplets(PETSC_COMM_WORLD, path, true, NULL, &triplets));
  if (!triplets.present) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AssembleTriplets(PETSC_COMM_WORLD, path, true, &triplets, &csr));
  RequireSound(&csr);
  PetscCall(LocalCsrDestroy(&csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}
