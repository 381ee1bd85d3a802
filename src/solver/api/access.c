/* The functions that read a result. */
#include "solver/api/bjdimpl.h"

static PetscErrorCode CheckSolved(BJD bjd)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(bjd->query.outcome.reason != BJD_CONVERGED_ITERATING,
             PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_WRONGSTATE, "Call BJDSolve() first");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPair(BJD bjd, PetscInt i, const BJDEigenpair **pair)
{
  PetscFunctionBegin;
  PetscCall(CheckSolved(bjd));
  PetscCheck(i >= 0 && i < bjd->query.outcome.result.count, PetscObjectComm((PetscObject)bjd),
             PETSC_ERR_ARG_OUTOFRANGE,
             "There is no pair %" PetscInt_FMT " among the %" PetscInt_FMT " computed", i,
             bjd->query.outcome.result.count);
  *pair = &bjd->query.outcome.result.pairs[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetConvergedReason(BJD bjd, BJDConvergedReason *reason)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (reason) *reason = bjd->query.outcome.reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetConverged(BJD bjd, PetscInt *count)
{
  PetscInt leading = 0;

  PetscFunctionBegin;
  PetscCall(CheckSolved(bjd));
  while (leading < bjd->query.outcome.result.count &&
         bjd->query.outcome.result.pairs[leading].converged)
    leading++;
  if (count) *count = bjd->query.outcome.reason == BJD_DIVERGED_UNCHECKED ? 0 : leading;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetPairCount(BJD bjd, PetscInt *count)
{
  PetscFunctionBegin;
  PetscCall(CheckSolved(bjd));
  if (count) *count = bjd->query.outcome.result.count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetIterationNumber(BJD bjd, PetscInt *iterations)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (iterations) *iterations = BJDQueryIterations(&bjd->query);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetEigenvalue(BJD bjd, PetscInt i, PetscScalar *real, PetscScalar *imaginary)
{
  const BJDEigenpair *pair = NULL;

  PetscFunctionBegin;
  PetscCall(GetPair(bjd, i, &pair));
  if (real) *real = BJDScalarFromComplex(pair->value);
  if (imaginary) *imaginary = BJD_PARTS == 1 ? cimag(pair->value) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entry of u + i v with the largest modulus, the first of them if there are several. v may be
   NULL. */
static PetscErrorCode FindLargestEntry(const BJDSpace *space, Vec u, Vec v, BJDComplex *entry)
{
  const PetscScalar *re, *im = NULL;
  struct {
    double square;
    int rank;
  } largest = {-1, space->context->rank};

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(u, &re));
  if (v) PetscCall(VecGetArrayRead(v, &im));
  *entry = 0;
  for (PetscInt i = 0; i < space->userLayout->n; i++) {
    const BJDComplex z = re[i] + CMPLX(0, im ? PetscRealPart(im[i]) : 0);
    const double square = creal(z) * creal(z) + cimag(z) * cimag(z);
    if (square > largest.square) largest.square = square, *entry = z;
  }
  PetscCall(VecRestoreArrayRead(u, &re));
  if (v) PetscCall(VecRestoreArrayRead(v, &im));
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, space->context->comm));
  PetscCallMPI(MPI_Bcast(entry, 2, MPI_DOUBLE, largest.rank, space->context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetVector(BJD bjd, const BJDEigenpair *pair, Vec u, Vec v)
{
  const BJDBlock vectors = BJDQueryVectors(&bjd->query);
  BJDComplex largest = 1;
  Vec copy;

  PetscFunctionBegin;
  PetscCall(BJDBlockToUserVec(BJDColumns(vectors, pair->column, pair->column + 1), u));
  if (pair->sign)
    PetscCall(BJDBlockToUserVec(BJDColumns(vectors, pair->column + 1, pair->column + 2), v));
  else if (v) PetscCall(VecSet(v, 0));
  PetscCall(FindLargestEntry(bjd->space, u, pair->sign ? v : NULL, &largest));
  const BJDComplex factor = pair->factor * conj(largest) / cabs(largest);
  if (!pair->sign) PetscFunctionReturn(VecScale(u, BJDScalarFromComplex(factor)));
  PetscCall(VecDuplicate(u, &copy));
  PetscCall(VecCopy(u, copy));
  PetscCall(VecAXPBY(u, -cimag(factor), creal(factor), v));
  PetscCall(VecAXPBY(v, (PetscReal)pair->sign * cimag(factor),
                     (PetscReal)pair->sign * creal(factor), copy));
  PetscCall(VecDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetEigenpair(BJD bjd, PetscInt i, PetscScalar *real, PetscScalar *imaginary,
                               Vec realPart, Vec imaginaryPart)
{
  const BJDEigenpair *pair = NULL;
  Vec spare = NULL;

  PetscFunctionBegin;
  PetscCall(BJDGetEigenvalue(bjd, i, real, imaginary));
  if (!realPart && !imaginaryPart) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetPair(bjd, i, &pair));
  if (!realPart || (!imaginaryPart && pair->sign))
    PetscCall(VecDuplicate(realPart ? realPart : imaginaryPart, &spare));
  PetscCall(
      GetVector(bjd, pair, realPart ? realPart : spare, imaginaryPart ? imaginaryPart : spare));
  PetscCall(VecDestroy(&spare));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetResidual(BJD bjd, PetscInt i, PetscReal *residual, PetscBool *converged,
                              PetscReal *errorBound)
{
  const BJDEigenpair *pair = NULL;

  PetscFunctionBegin;
  PetscCall(GetPair(bjd, i, &pair));
  if (residual) *residual = pair->residual;
  if (converged) *converged = pair->converged;
  if (errorBound) *errorBound = pair->errorBound;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetTestedResidual(BJD bjd, PetscInt i, PetscReal *tested,
                                    PetscBool *atRoundingLevel)
{
  const BJDEigenpair *pair = NULL;

  PetscFunctionBegin;
  PetscCall(GetPair(bjd, i, &pair));
  if (tested) *tested = pair->tested;
  if (atRoundingLevel) *atRoundingLevel = pair->atRoundingLevel;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetFrequency(BJD bjd, PetscInt i, PetscReal *frequency, PetscBool *rigid)
{
  const BJDEigenpair *pair = NULL;

  PetscFunctionBegin;
  PetscCall(GetPair(bjd, i, &pair));
  const PetscBool zero = pair->converged && pair->zero;
  const PetscBool negative =
      creal(pair->value) < 0 && fabs(cimag(pair->value)) <= pair->uncertainty;
  if (frequency) *frequency = zero ? 0 : negative ? -1 : creal(csqrt(pair->value)) / (2 * PETSC_PI);
  if (rigid) *rigid = zero;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetSummary(BJD bjd, const BJDSummary **summary)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(bjd->summary.reason, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "Call BJDSolve() first");
  *summary = &bjd->summary;
  PetscFunctionReturn(PETSC_SUCCESS);
}
