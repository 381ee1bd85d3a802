/* A matrix that is accepted is square, with finite entries in sorted rows. */
#include "matrix/matrix.h"
#include "harness.h"

PetscErrorCode ReadInput(const char *path, PETSC_UNUSED Mat model)
{
  LocalCsr csr;

  PetscFunctionBegin;
  PetscCall(ReadMatrixFile(PETSC_COMM_WORLD, path, NULL, &csr));
  if (csr.rows < 1 || csr.rows != csr.globalColumns || csr.start[0]) abort();
  for (PetscInt i = 0; i < csr.rows; i++)
    for (PetscInt k = csr.start[i], before = -1; k < csr.start[i + 1]; before = csr.column[k++])
      if (csr.column[k] <= before || csr.column[k] >= csr.rows ||
          !isfinite(PetscRealPart(csr.value[k])) || !isfinite(PetscImaginaryPart(csr.value[k])))
        abort();
  PetscCall(LocalCsrDestroy(&csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}
