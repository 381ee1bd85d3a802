/* The imaginary parts of A's eigenvalues are the real parts of those of -iA. */
#include "solver/api/bjdimpl.h"

PetscBool BJDWantsImaginary(BJD bjd)
{
  return bjd->settings.which >= BJD_SMALLEST_IMAGINARY && !bjd->settings.densityBins && !bjd->C;
}

PetscErrorCode BJDCreateTurned(Mat A, Mat *turned)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Mat aij;

  PetscFunctionBegin;
  PetscCheck(
      BJD_PARTS == 2, comm, PETSC_ERR_SUP,
      "An order by imaginary parts needs complex scalars: use bjd-complex or libbjd_complex");
  PetscCall(BJDMatGetAij(A, &aij));
  PetscCall(aij ? MatDuplicate(aij, MAT_COPY_VALUES, turned)
                : MatCreateComposite(comm, 1, &A, turned));
  PetscCall(MatDestroy(&aij));
  PetscCall(MatScale(*turned, BJDScalarFromComplex(-I)));
  PetscCall(MatSetOption(*turned, MAT_HERMITIAN, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolveTurned(BJD bjd, const BJDTask *task)
{
  BJDQuery *query = &bjd->query;
  BJDSettings settings = *task->settings;
  BJDTask turned = *task;

  PetscFunctionBegin;
  PetscCheck(settings.problem != BJD_PROBLEM_HERMITIAN && !settings.buckling, bjd->context->comm,
             PETSC_ERR_ARG_INCOMP,
             "The eigenvalues of a Hermitian problem have no imaginary parts to order them by");
  settings.which = settings.which == BJD_LARGEST_IMAGINARY ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
  settings.problem = BJD_PROBLEM_GENERAL;
  if (settings.preconditionerMat)
    PetscCall(BJDCreateTurned(task->settings->preconditionerMat, &settings.preconditionerMat));
  turned.settings = &settings;
  const PetscErrorCode error = BJDQueryAnswer(query, &turned);
  PetscCall(MatDestroy(&settings.preconditionerMat));
  PetscCall(error);
  for (PetscInt i = 0; i < query->outcome.result.count; i++)
    query->outcome.result.pairs[i].value *= I;
  PetscFunctionReturn(PETSC_SUCCESS);
}
