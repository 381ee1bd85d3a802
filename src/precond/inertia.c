/* Sylvester's law of inertia: L D L^T has as many negative eigenvalues as D. */
#include "precond/shifted.h"

/* Each entry a + ib becomes [[a, -b], [b, a]], which turns a Hermitian matrix into a real symmetric
   one with every eigenvalue twice. */
static PetscErrorCode ReplaceByRealForm(Mat *matrix)
{
  PetscInt first, end, *inside, *outside, length;
  const PetscScalar *values;
  const PetscInt *columns;
  Mat real;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
  const PetscInt rows = 2 * (end - first);
  PetscCall(PetscCalloc2(rows, &inside, rows, &outside));
  for (PetscInt i = 0; i < rows; i++) {
    PetscCall(MatGetRow(*matrix, first + i / 2, &length, &columns, NULL));
    for (PetscInt k = 0; k < length; k++)
      (columns[k] >= first && columns[k] < end ? inside : outside)[i] += 2;
    PetscCall(MatRestoreRow(*matrix, first + i / 2, &length, &columns, NULL));
  }
  PetscCall(MatCreateAIJ(PetscObjectComm((PetscObject)*matrix), rows, rows, PETSC_DETERMINE,
                         PETSC_DETERMINE, 0, inside, 0, outside, &real));
  PetscCall(PetscFree2(inside, outside));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatGetRow(*matrix, i, &length, &columns, &values));
    for (PetscInt k = 0; k < length; k++) {
      const PetscInt j = columns[k];
      const PetscReal a = PetscRealPart(values[k]), b = i == j ? 0 : PetscImaginaryPart(values[k]);
      PetscCall(MatSetValues(real, 2, (PetscInt[]){2 * i, 2 * i + 1}, 2,
                             (PetscInt[]){2 * j, 2 * j + 1}, (PetscScalar[]){a, -b, b, a},
                             INSERT_VALUES));
    }
    PetscCall(MatRestoreRow(*matrix, i, &length, &columns, &values));
  }
  PetscCall(MatAssemblyBegin(real, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(real, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDestroy(matrix));
  *matrix = real;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedCountNegative(BJDShifted *shifted, BJDCombination sum, PetscInt *count,
                                       PetscReal *amplification)
{
  BJDShiftedApart apart = {0};
  BJDFactor *factor;
  Mat matrix;

  PetscFunctionBegin;
  if (BJD_PARTS == 2) {
    PetscCall(BJDCombinationAssemble(sum, &matrix));
    PetscCall(ReplaceByRealForm(&matrix));
    PetscCall(BJDShiftedFactorApart(shifted, matrix, PETSC_TRUE, INFINITY, &apart));
    factor = apart.factor;
  } else {
    PetscCall(BJDShiftedAnalyze(shifted, sum, PETSC_TRUE, &factor));
  }
  const PetscBool fits = apart.factor ? factor->computed : BJDShiftedFits(shifted, factor);
  if (fits && !apart.factor) PetscCall(BJDShiftedFactor(shifted, factor, sum));
  const PetscBool known =
      factor->sound && factor->negatives >= 0 && factor->negatives % BJD_PARTS == 0;
  *count = known ? factor->negatives / BJD_PARTS : -1;
  if (amplification) *amplification = !fits ? 0 : factor->sound ? factor->amplification : INFINITY;

  BJDShiftedReturn(shifted, &factor);
  PetscCall(BJDShiftedApartDestroy(&apart));
  PetscFunctionReturn(PETSC_SUCCESS);
}
