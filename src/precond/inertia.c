/* Sylvester's law of inertia: L D L^T has as many negative eigenvalues as D. */
#include "precond/shifted.h"

/* Lends a factor, which is computed if it fits. */
static PetscErrorCode Factor(BJDShifted *shifted, BJDCombination sum, PetscBool definite,
                             BJDFactor **factor, PetscBool *fits)
{
  PetscFunctionBegin;
  PetscCall(definite ? BJDShiftedAnalyzeDefinite(shifted, sum, factor)
                     : BJDShiftedAnalyze(shifted, sum, PETSC_TRUE, factor));
  *fits = BJDShiftedFits(shifted, *factor);
  if (*fits) PetscCall(BJDShiftedFactor(shifted, *factor, sum));
  *fits = *fits && !(*factor)->lacksMemory && !(*factor)->stopped;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedCountNegative(BJDShifted *shifted, BJDCombination sum, PetscInt *negatives,
                                       PetscReal *amplification)
{
  BJDFactor *factor;
  PetscBool fits = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Factor(shifted, sum, PETSC_FALSE, &factor, &fits));
  *negatives = fits && factor->sound ? factor->negatives : -1;
  if (amplification)
    *amplification = !fits ? 0 : *negatives >= 0 ? factor->amplification : INFINITY;
  PetscCall(BJDShiftedReturn(shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedTestDefinite(BJDShifted *shifted, BJDCombination sum,
                                      BJDDefiniteness *answer)
{
  BJDFactor *factor;
  PetscBool fits = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Factor(shifted, sum, PETSC_TRUE, &factor, &fits));
  *answer = !fits                                 ? BJD_DEFINITE_UNKNOWN
            : factor->sound && !factor->negatives ? BJD_DEFINITE_YES
                                                  : BJD_DEFINITE_NO;
  PetscCall(BJDShiftedReturn(shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
