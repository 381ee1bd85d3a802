#include "precond/dominant.h"
#include "block/sizes.h"

static const double dominantSpread = 1.5; /* trial: of a diagonal, over the rest of a row */
/* trial: of the rest of a row, in a definite preconditioner */
static const double leastPivot = 0.3;

static PetscErrorCode ReadStandIn(Mat hasPcMatrix, PetscReal scale, BJDDominant *d,
                                  PetscBool *isDiagonal)
{
  PetscBool coupled = PETSC_FALSE;
  PetscScalar *entries;
  double *sums;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(d->space->rows, &entries, d->space->rows, &sums));
  PetscCall(BJDMatGetRowData(hasPcMatrix, entries, sums));
  for (PetscInt i = 0; i < d->space->rows; i++) {
    d->a[i] = scale * PetscRealPart(entries[i]);
    if (sums[i] > PetscAbsScalar(entries[i])) coupled = PETSC_TRUE;
  }
  PetscCall(PetscFree2(entries, sums));
  PetscCall(BJDAny(d->space->context, &coupled));
  *isDiagonal = !coupled;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the coupling from the survey's unit vector. *spread <- the deviation of the diagonal from
   its best fit by that of B, or -1 if the latter is not positive. */
static PetscErrorCode Measure(const BJDOperator *A, BJDDominant *d, PetscReal *spread)
{
  enum { COUPLING, AB, BB, MASSLESS, SUMS };
  const size_t rows = (size_t)d->space->rows;
  double sums[SUMS] = {0}, deviation = 0;
  PetscScalar *sample;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(2 * rows, &sample));
  PetscCall(BJDBlockToHost(A->sample, sample));
  for (size_t i = 0; i < rows; i++) {
    const PetscScalar own = d->a[i] * sample[i];
    const double rest = PetscAbsScalar(A->scale * sample[rows + i] - own);
    /* Of a penalty's row only the errors are left. */
    if (rest > (roundingFactor + inexactLevel * A->productError) * PetscAbsScalar(own))
      sums[COUPLING] += PetscSqr(rest);
    sums[AB] += d->a[i] * d->b[i];
    sums[BB] += d->b[i] * d->b[i];
    sums[MASSLESS] += !(d->b[i] > 0);
  }
  PetscCall(PetscFree(sample));
  PetscCall(BJDReduce(d->space->context, sums, SUMS, MPI_SUM));
  for (size_t i = 0; i < rows; i++) deviation += PetscSqr(d->a[i] - sums[AB] / sums[BB] * d->b[i]);
  PetscCall(BJDReduce(d->space->context, &deviation, 1, MPI_SUM));
  d->coupling =
      fmax(sqrt(sums[COUPLING]), PETSC_SQRT_MACHINE_EPSILON * A->profile.smallestSum) + DBL_MIN;
  *spread = sums[MASSLESS] > 0 ? -1 : sqrt(deviation / (double)d->space->globalRows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadShell(BJDOperator *A, BJDDominant *d, PetscBool *known)
{
  PetscFunctionBegin;
  PetscCall(BJDOperatorGetDiagonal(A, d->a, known));
  if (*known || !A->columnSums) PetscFunctionReturn(PETSC_SUCCESS);
  double *sizes;
  PetscCall(PetscMalloc1(d->space->rows, &sizes));
  PetscCall(BJDOperatorSampleRows(A, NULL, sizes, d->a, NULL));
  PetscCall(PetscFree(sizes));
  *known = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDominantCreate(BJDOperator *A, const BJDOperator *B, Mat hasPcMatrix,
                                 PetscBool demanded, BJDDominant **dominant)
{
  PetscReal spread = -1;
  PetscBool known;
  BJDDominant *d;

  PetscFunctionBegin;
  PetscCall(PetscNew(&d));
  *dominant = d;
  d->space = A->space;
  PetscCall(PetscMalloc2(d->space->rows, &d->a, d->space->rows, &d->b));
  for (PetscInt i = 0; i < d->space->rows; i++) d->b[i] = 1;
  PetscCall(hasPcMatrix ? ReadStandIn(hasPcMatrix, A->scale, d, &known) : ReadShell(A, d, &known));
  if (known && B) PetscCall(BJDOperatorGetDiagonal(B, d->b, &known));
  if (known) PetscCall(Measure(A, d, &spread));
  if (spread < (hasPcMatrix || demanded ? 0 : dominantSpread * d->coupling) || !known)
    PetscCall(BJDDominantDestroy(dominant));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDominantDestroy(BJDDominant **dominant)
{
  if (*dominant) PetscCall(PetscFree2((*dominant)->a, (*dominant)->b));
  return PetscFree(*dominant);
}

PetscErrorCode BJDDominantInvert(const BJDDominant *d, PetscReal value, PetscReal least,
                                 double **weights)
{
  double *host;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(d->space->rows, &host));
  for (PetscInt i = 0; i < d->space->rows; i++) {
    const double pivot = d->a[i] - value * d->b[i];
    host[i] = least / copysign(fmax(fabs(pivot), least), pivot);
  }
  PetscCall(BJDSpaceTakeWeights(d->space, host, weights));
  PetscCall(PetscFree(host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lowest side a_i / b_i above `floor`, and how many rows have it. */
static PetscErrorCode NextKey(const BJDDominant *d, PetscReal side, PetscReal floor, double *key,
                              double *rows)
{
  PetscFunctionBegin;
  *key = INFINITY, *rows = 0;
  for (PetscInt i = 0; i < d->space->rows; i++)
    if (side * d->a[i] / d->b[i] > floor) *key = fmin(*key, side * d->a[i] / d->b[i]);
  PetscCall(BJDReduce(d->space->context, key, 1, MPI_MIN));
  for (PetscInt i = 0; i < d->space->rows; i++) *rows += side * d->a[i] / d->b[i] == *key;
  PetscCall(BJDReduce(d->space->context, rows, 1, MPI_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDominantSelect(const BJDDominant *d, PetscReal side, PetscInt count,
                                 double **weights)
{
  double key = -INFINITY, rows = 1, *host;

  PetscFunctionBegin;
  for (PetscInt taken = 0; taken < count && rows > 0; taken += (PetscInt)rows)
    PetscCall(NextKey(d, side, key, &key, &rows));
  PetscCall(PetscMalloc1(d->space->rows, &host));
  for (PetscInt i = 0; i < d->space->rows; i++) host[i] = side * d->a[i] / d->b[i] <= key;
  PetscCall(BJDSpaceTakeWeights(d->space, host, weights));
  PetscCall(PetscFree(host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetDominant(BJDPreconditioner *K, const BJDDominant *d,
                                            PetscReal side, PetscReal key)
{
  const double least = leastPivot * d->coupling;
  double lowest, rows, *host;

  PetscFunctionBegin;
  PetscCall(NextKey(d, side, -INFINITY, &lowest, &rows));
  PetscCall(PetscMalloc1(d->space->rows, &host));
  for (PetscInt i = 0; i < d->space->rows; i++)
    host[i] = least / fmax(side * d->a[i] - (isfinite(key) ? key : lowest) * d->b[i], least);
  PetscCall(BJDPreconditionerSetWeights(K, d->space, host));
  PetscCall(PetscFree(host));
  PetscFunctionReturn(PETSC_SUCCESS);
}
