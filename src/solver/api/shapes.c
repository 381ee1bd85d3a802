/* That the matrices fit the question and each other. */
#include "solver/api/bjdimpl.h"

PetscErrorCode BJDCheckShape(BJD bjd, const char *name, Mat matrix, Mat model)
{
  PetscInt rows, columns, order, localRows, localColumns, modelRows;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(matrix, MAT_CLASSID, 2);
  PetscCall(MatGetSize(matrix, &rows, &columns));
  PetscCall(MatGetSize(model, &order, NULL));
  PetscCheck(rows == columns && rows > 0, PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_SIZ,
             "The %s must be square and not empty, but it is %" PetscInt_FMT " x %" PetscInt_FMT,
             name, rows, columns);
  PetscCheck(rows == order, PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_SIZ,
             "The %s has %" PetscInt_FMT " rows and the matrix %" PetscInt_FMT
             ": their sizes must be the same",
             name, rows, order);
  PetscCall(MatGetLocalSize(matrix, &localRows, &localColumns));
  PetscCall(MatGetLocalSize(model, &modelRows, NULL));
  int differ = localRows != localColumns || localRows != modelRows;
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &differ, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)bjd)));
  PetscCheck(!differ, PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_SIZ,
             "The rows and columns of the %s must be distributed like the rows of the matrix",
             name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMatrix(BJD bjd, Mat A)
{
  PetscInt rows, columns;

  PetscFunctionBegin;
  if (!bjd->settings.svd) PetscFunctionReturn(BJDCheckShape(bjd, "matrix", A, A));
  PetscValidHeaderSpecific(A, MAT_CLASSID, 2);
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCheck(rows > 0 && columns > 0, PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_SIZ,
             "The matrix must not be empty");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckShapes(BJD bjd, Mat A, Mat B, Mat C)
{
  PetscFunctionBegin;
  if (A) PetscCall(CheckMatrix(bjd, A));
  if (B) PetscCall(BJDCheckShape(bjd, "mass matrix", B, A));
  if (C) PetscCall(BJDCheckShape(bjd, "damping matrix", C, A ? A : C));
  PetscFunctionReturn(PETSC_SUCCESS);
}
