/* Every format that tells itself by its content. */
#include "matrix/matrix.h"
#include "harness.h"

PetscErrorCode ReadInput(const char *path, PETSC_UNUSED Mat model)
{
  LocalCsr csr;

  PetscFunctionBegin;
  PetscCall(ReadMatrixFile(PETSC_COMM_WORLD, path, NULL, &csr));
  RequireSound(&csr);
  PetscCall(LocalCsrDestroy(&csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}
