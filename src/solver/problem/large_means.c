/* A mean that is taken off after each product costs as many digits as it is larger than its
   column's spread. In a column with a zero that ratio is at most sqrt(rows), and a column without
   one can be centred in its entries, with no fill. */
#include "solver/problem/large_means.h"

/* To each column's two totals, adds its entries less its shift, and their count. Unless it is NULL,
   `moved` takes those differences. */
static PetscErrorCode PassOverRows(Mat aij, const PetscScalar shifts[], PetscScalar totals[][2],
                                   Mat moved)
{
  PetscInt first, end, n, length;
  const PetscScalar *values;
  const PetscInt *columns;
  PetscScalar *row;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(aij, &first, &end));
  PetscCall(MatGetSize(aij, NULL, &n));
  PetscCall(PetscMalloc1(n, &row));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatGetRow(aij, i, &length, &columns, &values));
    for (PetscInt k = 0; k < length; k++) {
      row[k] = values[k] - shifts[columns[k]];
      totals[columns[k]][0] += row[k], totals[columns[k]][1] += 1;
    }
    if (moved) PetscCall(MatSetValues(moved, 1, &i, length, columns, row, INSERT_VALUES));
    PetscCall(MatRestoreRow(aij, i, &length, &columns, &values));
  }
  PetscCall(PetscFree(row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatCentreFullColumns(BJDContext *context, Mat aij, Mat *centred)
{
  PetscScalar *means, (*totals)[2];
  PetscInt m, n;

  PetscFunctionBegin;
  PetscCall(MatGetSize(aij, &m, &n));
  PetscCall(PetscCalloc2(n, &means, n, &totals));
  /* The second pass takes out the rounding errors of the first. */
  for (int pass = 0; pass < 2; pass++) {
    PetscCall(PetscArrayzero(totals, n));
    PetscCall(PassOverRows(aij, means, totals, NULL));
    PetscCall(BJDReduce(context, (double *)totals, 2 * BJD_PARTS * n, MPI_SUM));
    for (PetscInt j = 0; j < n; j++)
      if (totals[j][1] == (double)m) means[j] += totals[j][0] / (double)m;
  }
  PetscCall(MatDuplicate(aij, MAT_DO_NOT_COPY_VALUES, centred));
  PetscCall(PassOverRows(aij, means, totals, *centred));
  PetscCall(MatAssemblyBegin(*centred, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*centred, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree2(means, totals));
  PetscFunctionReturn(PETSC_SUCCESS);
}
