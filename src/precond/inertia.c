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

typedef struct {
  BJDShiftedApart apart;
  BJDFactor *factor;
  PetscBool fits; /* and so it is computed */
} Count;

static PetscErrorCode Begin(BJDShifted *shifted, BJDCombination sum, BJDFactorKind kind,
                            Count *count)
{
  Mat matrix;

  PetscFunctionBegin;
  if (BJD_PARTS == 2 && (kind == BJD_FACTOR_DEFINITE || !BJD_COUNTS_COMPLEX)) {
    PetscCall(BJDCombinationAssemble(sum, &matrix));
    PetscCall(ReplaceByRealForm(&matrix));
    PetscCall(BJDShiftedFactorApart(shifted, matrix, kind, INFINITY, &count->apart));
    count->factor = count->apart.factor;
    count->fits = count->factor->computed;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(kind == BJD_FACTOR_DEFINITE
                ? BJDShiftedAnalyzeDefinite(shifted, sum, &count->factor)
                : BJDShiftedAnalyze(shifted, sum, PETSC_TRUE, &count->factor));
  count->fits = BJDShiftedFits(shifted, count->factor);
  if (count->fits) PetscCall(BJDShiftedFactor(shifted, count->factor, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode End(BJDShifted *shifted, Count *count)
{
  PetscCall(BJDShiftedReturn(shifted, &count->factor));
  return BJDShiftedApartDestroy(&count->apart);
}

PetscErrorCode BJDShiftedCountNegative(BJDShifted *shifted, BJDCombination sum, PetscInt *negatives,
                                       PetscReal *amplification)
{
  Count count = {0};

  PetscFunctionBegin;
  PetscCall(Begin(shifted, sum, BJD_FACTOR_SYMMETRIC, &count));
  const BJDFactor *factor = count.factor;
  const PetscInt copies = count.apart.factor ? 2 : 1;
  const PetscBool known =
      factor->sound && factor->negatives >= 0 && factor->negatives % copies == 0;
  *negatives = known ? factor->negatives / copies : -1;
  if (amplification)
    *amplification = !count.fits ? 0 : factor->sound ? factor->amplification : INFINITY;
  PetscCall(End(shifted, &count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedTestDefinite(BJDShifted *shifted, BJDCombination sum,
                                      BJDDefiniteness *answer)
{
  Count count = {0};

  PetscFunctionBegin;
  PetscCall(Begin(shifted, sum, BJD_FACTOR_DEFINITE, &count));
  *answer = !count.fits                                       ? BJD_DEFINITE_UNKNOWN
            : count.factor->sound && !count.factor->negatives ? BJD_DEFINITE_YES
                                                              : BJD_DEFINITE_NO;
  PetscCall(End(shifted, &count));
  PetscFunctionReturn(PETSC_SUCCESS);
}
