#include "precond/shifted.h"

static void CountHeld(BJDShifted *shifted)
{
  shifted->budget.held = 0;
  for (BJDFactor **slot = shifted->factors; slot < shifted->factors + BJD_MAX_FACTORS; slot++)
    if (*slot && (*slot)->computed) shifted->budget.held += (*slot)->cost.bytes;
}

PetscErrorCode BJDShiftedBegin(BJDShifted *shifted, BJDSpace *space, double gigabytes)
{
  PetscFunctionBegin;
  PetscCall(BJDShiftedReset(shifted));
  shifted->space = space;
  PetscCall(BJDBudgetMeasure(space->context, gigabytes, &shifted->budget));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedReset(BJDShifted *shifted)
{
  for (PetscInt i = 0; i < BJD_MAX_FACTORS; i++) PetscCall(BJDFactorDestroy(&shifted->factors[i]));
  return PETSC_SUCCESS;
}

PetscErrorCode BJDShiftedAnalyze(BJDShifted *shifted, BJDCombination sum, PetscBool hermitian,
                                 BJDFactor **factor)
{
  BJDFactor **slot = shifted->factors;
  Mat matrix;

  PetscFunctionBegin;
  while (*slot) slot++;
  PetscCall(BJDPhaseBegin(shifted->space->context, BJD_PHASE_PRECONDITIONER));
  PetscCall(BJDCombinationAssemble(sum, &matrix));
  PetscCall(BJDFactorAnalyze(shifted->space, matrix, hermitian && BJD_PARTS == 1, slot));
  shifted->space->context->account.work += BJDAnalysisSeconds((*slot)->nonzeros);
  PetscCall(BJDPhaseEnd(shifted->space->context));
  *factor = *slot;
  (*factor)->holds = sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool BJDShiftedFits(const BJDShifted *shifted, const BJDFactor *factor)
{
  return shifted->budget.held + factor->cost.bytes <= factorShare * shifted->budget.host;
}

PetscErrorCode BJDShiftedFactor(BJDShifted *shifted, BJDFactor *factor, BJDCombination sum)
{
  const BJDCombination held = factor->holds;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(shifted->space->context, BJD_PHASE_PRECONDITIONER));
  if (sum.A != held.A || sum.B != held.B || sum.ofA != held.ofA || sum.ofB != held.ofB) {
    PetscCall(BJDCombinationAssemble(sum, &matrix));
    PetscCall(MatCopy(matrix, factor->matrix, SAME_NONZERO_PATTERN));
    PetscCall(MatDestroy(&matrix));
    factor->holds = sum;
  }
  PetscCall(BJDFactorCompute(factor));
  CountHeld(shifted);
  PetscCall(BJDPhaseEnd(shifted->space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedReturn(BJDShifted *shifted, BJDFactor **factor)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < BJD_MAX_FACTORS; i++)
    if (shifted->factors[i] == *factor) PetscCall(BJDFactorDestroy(&shifted->factors[i]));
  *factor = NULL;
  CountHeld(shifted);
  PetscFunctionReturn(PETSC_SUCCESS);
}
