#include "precond/shifted.h"
#include "block/fingerprint.h"

static double Bytes(const BJDFactorSlot *slot)
{
  return slot->factor && slot->factor->computed ? slot->factor->cost.bytes : 0;
}

/* Frees idle factors: those that this solve has not used if `stale`, and any while so many more
   bytes would not fit beside its matrix. */
static PetscErrorCode Trim(BJDShifted *shifted, PetscBool stale, double bytes)
{
  BJDBudget *budget = &shifted->budget;

  PetscFunctionBegin;
  for (BJDFactorSlot *slot = shifted->slots; slot < shifted->slots + BJD_MAX_FACTORS; slot++) {
    if (slot->lent || !slot->factor) continue;
    PetscMPIInt ranks; /* the space may be that of a former solve, and gone */
    PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)slot->factor->matrix), &ranks));
    const double matrix = (sizeof(PetscScalar) + sizeof(PetscInt)) * slot->factor->nonzeros / ranks;
    if (!(stale && !slot->used) && budget->held + bytes + matrix <= factorShare * budget->host)
      continue;
    budget->held = PetscMax(budget->held - Bytes(slot), 0);
    PetscCall(BJDFactorDestroy(&slot->factor));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedBegin(BJDShifted *shifted, BJDSpace *space, double gigabytes)
{
  PetscFunctionBegin;
  /* An error in the last solve may have left factors lent. */
  for (PetscInt i = 0; i < BJD_MAX_FACTORS; i++) shifted->slots[i].lent = PETSC_FALSE;
  PetscCall(Trim(shifted, PETSC_TRUE, 0));
  shifted->space = space;
  PetscCall(BJDBudgetMeasure(space->context, gigabytes, &shifted->budget));
  for (BJDFactorSlot *slot = shifted->slots; slot < shifted->slots + BJD_MAX_FACTORS; slot++) {
    slot->used = PETSC_FALSE;
    shifted->budget.held += Bytes(slot);
  }
  if (gigabytes == 0) shifted->budget.host += shifted->budget.held;
  PetscCall(Trim(shifted, PETSC_FALSE, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedReset(BJDShifted *shifted)
{
  for (PetscInt i = 0; i < BJD_MAX_FACTORS; i++)
    PetscCall(BJDFactorDestroy(&shifted->slots[i].factor));
  return PETSC_SUCCESS;
}

static PetscErrorCode HashPattern(const BJDSpace *space, Mat matrix, uint64_t *hash)
{
  const PetscInt *columns;
  PetscInt count;

  PetscFunctionBegin;
  *hash = BJDHash(~(uint64_t)space->context->rank, (uint64_t)space->firstRow);
  for (PetscInt row = space->firstRow; row < space->firstRow + space->rows; row++) {
    PetscCall(MatGetRow(matrix, row, &count, &columns, NULL));
    uint64_t ofRow = (uint64_t)count;
    for (PetscInt k = 0; k < count; k++)
      ofRow = ((ofRow ^ ofRow >> 32) + (uint64_t)columns[k]) * 0x9e3779b97f4a7c15U;
    *hash += BJDHash((uint64_t)row, ofRow);
    PetscCall(MatRestoreRow(matrix, row, &count, &columns, NULL));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, hash, 1, MPI_UINT64_T, MPI_SUM, space->context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An idle slot that has analysed the pattern, else a free one. */
static PetscErrorCode FindSlot(BJDShifted *shifted, uint64_t pattern, BJDFactorKind kind,
                               BJDFactorSlot **found)
{
  BJDFactorSlot *const end = shifted->slots + BJD_MAX_FACTORS;

  PetscFunctionBegin;
  for (*found = shifted->slots; *found < end; ++*found)
    if (!(*found)->lent && (*found)->factor && (*found)->pattern == pattern &&
        (*found)->factor->symmetric == (kind >= BJD_FACTOR_SYMMETRIC) &&
        (*found)->factor->definite == (kind == BJD_FACTOR_DEFINITE))
      PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt pass = 0; pass < 2; pass++) {
    PetscCall(Trim(shifted, PETSC_TRUE, pass ? INFINITY : 0));
    for (*found = shifted->slots; *found < end; ++*found)
      if (!(*found)->factor) PetscFunctionReturn(PETSC_SUCCESS);
  }
  SETERRQ(shifted->space->context->comm, PETSC_ERR_PLIB, "Too many factorizations at once");
}

/* A factor of any kind that has the pattern, or NULL. */
static const BJDFactor *FindLike(const BJDShifted *shifted, uint64_t pattern)
{
  for (const BJDFactorSlot *slot = shifted->slots; slot < shifted->slots + BJD_MAX_FACTORS; slot++)
    if (slot->factor && slot->pattern == pattern) return slot->factor;
  return NULL;
}

static PetscErrorCode Analyze(BJDShifted *shifted, BJDCombination sum, BJDFactorKind kind,
                              BJDFactor **factor)
{
  BJDContext *context = shifted->space->context;

  BJDFactorSlot *slot = NULL;
  uint64_t pattern = 0;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_PRECONDITIONER));
  PetscCall(BJDCombinationAssemble(shifted->space->context, sum, &matrix));
  PetscCall(HashPattern(shifted->space, matrix, &pattern));
  PetscCall(FindSlot(shifted, pattern, kind, &slot));
  /* Each solve pays for its analyses in nominal time, so no choice depends on an earlier solve. */
  const PetscBool paid = slot->factor && slot->used;
  if (slot->factor) PetscCall(BJDFactorRenew(slot->factor, shifted->space, &matrix));
  else
    PetscCall(BJDFactorAnalyze(shifted->space, matrix, kind, shifted->budget.host,
                               FindLike(shifted, pattern), &slot->factor));
  if (!paid)
    context->account.work +=
        BJDAnalysisSeconds((double)shifted->space->globalRows, slot->factor->nonzeros);
  /* One that has failed or was stopped serves no other matrix. */
  *slot = (BJDFactorSlot){slot->factor, isfinite(slot->factor->cost.bytes) ? pattern : ~pattern,
                          PETSC_TRUE, PETSC_TRUE};
  *factor = slot->factor;
  (*factor)->holds = sum;
  (*factor)->mayRelax = PETSC_FALSE;
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedAnalyze(BJDShifted *shifted, BJDCombination sum, PetscBool hermitian,
                                 BJDFactor **factor)
{
  return Analyze(shifted, sum, hermitian ? BJD_FACTOR_SYMMETRIC : BJD_FACTOR_GENERAL, factor);
}

PetscErrorCode BJDShiftedAnalyzeDefinite(BJDShifted *shifted, BJDCombination sum,
                                         BJDFactor **factor)
{
  return Analyze(shifted, sum, BJD_FACTOR_DEFINITE, factor);
}

PetscBool BJDShiftedFits(const BJDShifted *shifted, const BJDFactor *factor)
{
  double bytes = factor->cost.bytes;

  for (const BJDFactorSlot *slot = shifted->slots; slot < shifted->slots + BJD_MAX_FACTORS; slot++)
    if (slot->lent && slot->factor != factor) bytes += Bytes(slot);
  return bytes <= factorShare * shifted->budget.host &&
         factor->cost.deviceBytes <= factorShare * shifted->budget.device;
}

PetscErrorCode BJDShiftedFactor(BJDShifted *shifted, BJDFactor *factor, BJDCombination sum)
{
  const BJDCombination held = factor->holds;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(shifted->space->context, BJD_PHASE_PRECONDITIONER));
  if (sum.A != held.A || sum.B != held.B || sum.ofA != held.ofA || sum.ofB != held.ofB ||
      sum.lift != held.lift) {
    PetscCall(BJDCombinationAssemble(shifted->space->context, sum, &matrix));
    PetscCall(BJDFactorRenew(factor, shifted->space, &matrix));
    factor->holds = sum;
  }
  PetscCall(Trim(shifted, PETSC_FALSE, factor->computed ? 0 : factor->cost.bytes));
  if (factor->computed) shifted->budget.held -= factor->cost.bytes;
  factor->allowedBytes = shifted->budget.host - shifted->budget.held;
  PetscCall(BJDFactorCompute(factor));
  shifted->budget.held += factor->cost.bytes;
  PetscCall(BJDPhaseEnd(shifted->space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedRelease(BJDShifted *shifted, BJDFactor *factor)
{
  const BJDFactorSlot slot = {.factor = factor};
  const double before = Bytes(&slot);

  PetscFunctionBegin;
  if (factor) PetscCall(BJDFactorRelease(factor));
  shifted->budget.held = PetscMax(shifted->budget.held + Bytes(&slot) - before, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedReturn(BJDShifted *shifted, BJDFactor **factor)
{
  PetscFunctionBegin;
  for (BJDFactorSlot *slot = shifted->slots; *factor && slot < shifted->slots + BJD_MAX_FACTORS;
       slot++) {
    if (slot->factor != *factor) continue;
    slot->lent = PETSC_FALSE;
    PetscCall(BJDShiftedRelease(shifted, slot->factor));
  }
  *factor = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedFactorApart(const BJDShifted *shifted, Mat matrix, BJDFactorKind kind,
                                     double seconds, BJDShiftedApart *apart)
{
  uint64_t pattern = 0;
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(matrix, &layout, NULL));
  PetscCall(BJDContextCreate(matrix, BJD_DEVICE_CPU, &apart->context));
  PetscCall(BJDSpaceCreate(apart->context, layout, &apart->space));
  /* The other ranks of the node keep their cores while they wait. */
  apart->context->threads = shifted->space->context->threads;
  apart->context->stop = shifted->space->context->stop;
  PetscCall(HashPattern(apart->space, matrix, &pattern));
  PetscCall(BJDFactorAnalyze(apart->space, matrix, kind,
                             shifted->budget.host - shifted->budget.held,
                             FindLike(shifted, pattern), &apart->factor));
  if (apart->factor->cost.seconds <= seconds &&
      shifted->budget.held + apart->factor->cost.bytes <= factorShare * shifted->budget.host)
    PetscCall(BJDFactorCompute(apart->factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDShiftedApartDestroy(BJDShiftedApart *apart)
{
  PetscCall(BJDFactorDestroy(&apart->factor));
  PetscCall(BJDSpaceDestroy(&apart->space));
  return BJDContextDestroy(&apart->context);
}
