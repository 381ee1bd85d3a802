/* The functions that read a result. */
#include "solver/api/bjdimpl.h"

enum { SIGN_NEIGHBOURS = 4 };       /* trial: places by which a mode may move */
static const double likeness = 0.5; /* trial: the cosine from which two vectors are one mode */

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

/* *dot <- (p + i q)^H (u + i v), where q and v may be NULL. */
static PetscErrorCode Dot(const Vec left[2], const Vec right[2], BJDComplex *dot)
{
  PetscFunctionBegin;
  *dot = 0;
  for (int k = 0; k < 4; k++) {
    PetscScalar part = 0;
    if (left[k / 2] && right[k % 2]) PetscCall(VecDot(right[k % 2], left[k / 2], &part));
    *dot += (k == 1 ? I : k == 2 ? -I : 1) * part;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *phase <- a multiple of that of u + i v against the kept vector that it resembles, or 0. */
static PetscErrorCode FindKeptPhase(const BJDKept *kept, PetscInt place, Vec u, Vec v,
                                    BJDComplex *phase)
{
  const PetscInt end = PetscMin(place + SIGN_NEIGHBOURS + 1, kept->vectors.count);
  const Vec parts[] = {u, v};
  PetscReal best = likeness;
  BJDComplex square = 0, formerSquare, dot;

  PetscFunctionBegin;
  *phase = 0;
  if (end) PetscCall(Dot(parts, parts, &square));
  for (PetscInt j = PetscMax(place - SIGN_NEIGHBOURS, 0); j < end; j++) {
    if (kept->signs[j] != (v != NULL)) continue;
    const Vec former[] = {kept->vectors.vectors[j], v ? kept->vectors.vectors[j + 1] : NULL};
    PetscCall(Dot(former, former, &formerSquare));
    PetscCall(Dot(former, parts, &dot));
    const PetscReal cosine = cabs(dot) / (sqrt(creal(square)) * sqrt(creal(formerSquare)));
    if (cosine > best) best = cosine, *phase = dot;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u + i v <- that column of the block, with the next for a conjugate pair. v may be NULL else. */
static PetscErrorCode GetParts(BJDBlock vectors, PetscInt column, PetscInt sign, Vec u, Vec v)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockToUserVec(BJDColumns(vectors, column, column + 1), u));
  if (sign) PetscCall(BJDBlockToUserVec(BJDColumns(vectors, column + 1, column + 2), v));
  else if (v) PetscCall(VecSet(v, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u + i v <- factor (u + i v), or for a negative sign the conjugate of that. */
static PetscErrorCode Turn(BJDComplex factor, PetscInt sign, Vec u, Vec v)
{
  Vec copy;

  PetscFunctionBegin;
  if (!sign) PetscFunctionReturn(VecScale(u, BJDScalarFromComplex(factor)));
  PetscCall(VecDuplicate(u, &copy));
  PetscCall(VecCopy(u, copy));
  PetscCall(VecAXPBY(u, -cimag(factor), creal(factor), v));
  PetscCall(VecAXPBY(v, (PetscReal)sign * cimag(factor), (PetscReal)sign * creal(factor), copy));
  PetscCall(VecDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the right vector's columns in u and v. *turn <- the phase that both vectors get. */
static PetscErrorCode FindTurn(BJD bjd, PetscInt i, Vec u, Vec v, BJDComplex *turn)
{
  const BJDEigenpair *pair = &bjd->query.outcome.result.pairs[i];
  BJDComplex phase = 0;

  PetscFunctionBegin;
  PetscCall(GetParts(BJDQueryVectors(&bjd->query), pair->column, pair->sign, u, v));
  if (!bjd->rectangular)
    PetscCall(FindKeptPhase(&bjd->kept, i - (pair->sign < 0), u, pair->sign ? v : NULL, &phase));
  if (phase == 0) PetscCall(FindLargestEntry(bjd->space, u, pair->sign ? v : NULL, &phase));
  *turn = conj(phase) / cabs(phase);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetVector(BJD bjd, PetscInt i, PetscBool left, Vec realPart,
                                Vec imaginaryPart)
{
  const BJDResult *result = &bjd->query.outcome.result;
  const BJDEigenpair *pair = NULL;
  Vec spare = NULL, right = NULL;
  BJDComplex turn = 1;

  PetscFunctionBegin;
  if (!realPart && !imaginaryPart) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetPair(bjd, i, &pair));
  if (!realPart || (!imaginaryPart && pair->sign))
    PetscCall(VecDuplicate(realPart ? realPart : imaginaryPart, &spare));
  const Vec u = realPart ? realPart : spare, v = imaginaryPart ? imaginaryPart : spare;
  if (left) PetscCall(MatCreateVecs(bjd->A, &right, NULL));
  PetscCall(FindTurn(bjd, i, left ? right : u, left && !pair->sign ? NULL : v, &turn));
  if (left)
    PetscCall(GetParts(result->left, bjd->rectangular ? pair->column : i - (pair->sign < 0),
                       pair->sign, u, v));
  PetscCall(Turn(left ? turn : pair->factor * turn, pair->sign, u, v));
  PetscCall(VecDestroy(&spare));
  PetscCall(VecDestroy(&right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetEigenpair(BJD bjd, PetscInt i, PetscScalar *real, PetscScalar *imaginary,
                               Vec realPart, Vec imaginaryPart)
{
  PetscCall(BJDGetEigenvalue(bjd, i, real, imaginary));
  return GetVector(bjd, i, PETSC_FALSE, realPart, imaginaryPart);
}

PetscErrorCode BJDGetLeftVector(BJD bjd, PetscInt i, Vec realPart, Vec imaginaryPart)
{
  PetscFunctionBegin;
  PetscCall(CheckSolved(bjd));
  PetscCheck(
      bjd->query.outcome.result.left.width, PetscObjectComm((PetscObject)bjd),
      PETSC_ERR_ARG_WRONGSTATE,
      "There are no left vectors: they need BJDSetLeftVectors(), and a solve that converges");
  PetscCall(GetVector(bjd, i, PETSC_TRUE, realPart, imaginaryPart));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetCondition(BJD bjd, PetscInt i, PetscReal *condition)
{
  const BJDEigenpair *pair = NULL;

  PetscFunctionBegin;
  PetscCall(GetPair(bjd, i, &pair));
  if (condition) *condition = bjd->query.outcome.result.left.width ? pair->condition : -1;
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
  const PetscReal angular = bjd->C ? fabs(cimag(pair->value)) : creal(csqrt(pair->value));
  if (frequency) *frequency = zero ? 0 : negative && !bjd->C ? -1 : angular / (2 * PETSC_PI);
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
