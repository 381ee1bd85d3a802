/* Vectors that are accepted are finite and not zero. */
#include "harness.h"
#include "matrix/matrix.h"

PetscErrorCode ReadInput(const char *path, Mat model)
{
  PetscInt count;
  Vec *vectors;

  PetscFunctionBegin;
  PetscCall(ReadVectorFile(path, model, true, &count, &vectors));
  for (PetscInt j = 0; j < count; j++) {
    PetscReal largest;
    PetscCall(VecNorm(vectors[j], NORM_INFINITY, &largest));
    if (!(largest > 0) || (!isfinite(largest) && !PetscDefined(USE_COMPLEX))) abort();
  }
  PetscCall(VecDestroyVecs(count, &vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
