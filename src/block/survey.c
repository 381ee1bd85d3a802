/* Measures an operator once per solve: its scale, symmetry and spectral bounds. */
#include "base/tuning.h"
#include "block/sizes.h"
#include "block/symmetry.h"
#include "kernels/entries.h"

static const double settledNorm = 1.5; /* trial: a norm's growth in a power step */
static const double unevenShell = 1e5; /* trial: of the entries of one product */

enum { POWER_STEPS = 6 }; /* that estimate the norm of an operator without entries */

/* Leaves the row sums in op->columnSums, and this rank's findings in survey. The asymmetry there
   is that of the diagonal block; that of the rest cancels only in the sum over the ranks. */
static PetscErrorCode SurveyRows(BJDOperator *op, BJDSurvey *survey, uint64_t *asymmetry)
{
  BJDSpace *space = op->space;
  const BJDCsr *remote = &op->remote.csr;
  const PetscScalar *values = (const PetscScalar *)remote->values;

  PetscFunctionBegin;
  if (op->halo) {
    double *sums;
    PetscCall(PetscCalloc1(space->rows, &sums));
    for (int32_t i = 0; i < remote->rows; i++)
      for (int32_t k = remote->offsets[i]; k < remote->offsets[i + 1]; k++) {
        sums[remote->targets[i]] += PetscAbsScalar(values[k]);
        *asymmetry +=
            BJDEntryAsymmetry(space->firstRow + remote->targets[i], op->ghosts[remote->indices[k]],
                              PetscRealPart(values[k]), PetscImaginaryPart(values[k]));
      }
    PetscCall(BJDSpaceTakeWeights(space, sums, &op->columnSums));
    PetscCall(PetscFree(sums));
  } else {
    PetscCall(BJDSpaceTake(space, sizeof(double), &op->columnSums));
  }
  PetscCall(BJDKernel(space->context, survey, op->local.sparse, op->halo != NULL, op->columnSums,
                      survey));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddColumnSums(Mat part, double sums[])
{
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatGetSize(part, &rows, NULL));
  for (PetscInt row = 0; row < rows; row++) {
    const PetscInt *columns;
    const PetscScalar *values;
    PetscInt count;
    PetscCall(MatGetRow(part, row, &count, &columns, &values));
    for (PetscInt k = 0; k < count; k++) sums[columns[k]] += PetscAbsScalar(values[k]);
    PetscCall(MatRestoreRow(part, row, &count, &columns, &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* difference <- (A - A^H) x for a random x. */
static PetscErrorCode SampleSkewPart(BJDOperator *op, Vec *difference)
{
  BJDBlock random;
  Vec x, adjoint;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(op->aij, &x, difference));
  PetscCall(VecDuplicate(x, &adjoint));
  PetscCall(BJDBlockCreate(op->space, 1, PETSC_FALSE, &random));
  PetscCall(BJDBlockRandom(random));
  PetscCall(BJDBlockToVec(random, x));
  PetscCall(MatMult(op->aij, x, *difference));
  PetscCall(MatMultHermitianTranspose(op->aij, x, adjoint));
  PetscCall(VecAXPY(*difference, -1, adjoint));
  PetscCall(BJDBlockDestroy(&random));
  PetscCall(VecDestroy(&adjoint));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a matrix that is not exactly Hermitian. Assembly often leaves differences of a few roundings,
   which are judged row by row, so that large rows cannot hide the asymmetry of small ones. */
static PetscErrorCode SurveyColumns(BJDOperator *op)
{
  BJDSpace *space = op->space;
  const PetscScalar *skew;
  double *sums, *ghostSums, largest[4] = {0, -INFINITY, 0, 0};
  Vec difference;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(space->rows, &sums, op->remote.csr.columns, &ghostSums));
  PetscCall(AddColumnSums(op->local.mat, sums));
  if (op->halo) {
    PetscCall(AddColumnSums(op->remote.mat, ghostSums));
    PetscCall(BJDHaloAddToOwners(op->halo, ghostSums, sums));
  }
  PetscCall(SampleSkewPart(op, &difference));
  PetscCall(VecGetArrayRead(difference, &skew));
  for (PetscInt i = 0; i < space->rows; i++) {
    largest[0] = PetscMax(largest[0], sums[i]);
    if (sums[i] > 0) largest[1] = PetscMax(largest[1], -sums[i]);
    largest[2] = PetscMax(largest[2], PetscAbsScalar(skew[i]));
    if (PetscAbsScalar(skew[i]) > assemblyAsymmetry * sums[i]) largest[3] = 1;
  }
  PetscCall(VecRestoreArrayRead(difference, &skew));
  PetscCall(VecDestroy(&difference));
  PetscCall(BJDReduce(space->context, largest, 4, MPI_MAX));
  op->profile.norm = largest[0];
  op->profile.smallestSum = -largest[1];
  op->profile.skew = largest[2] / 2;
  op->profile.hermitian = (PetscBool)(largest[3] == 0);
  BJDSpaceReturn(space, &op->columnSums);
  PetscCall(BJDSpaceTakeWeights(space, sums, &op->columnSums));
  PetscCall(PetscFree2(sums, ghostSums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SurveyEntries(BJDOperator *op)
{
  BJDContext *context = op->space->context;
  BJDSurvey own;
  uint64_t asymmetry = 0;

  PetscFunctionBegin;
  PetscCall(SurveyRows(op, &own, &asymmetry));
  double all[] = {own.largestRowSum,
                  -own.smallestRowSum,
                  -own.lower,
                  own.upper,
                  -own.smallestDiagonal,
                  own.largestDiagonal,
                  (double)own.emptyRows,
                  (double)own.nonFiniteRows,
                  own.asymmetry != 0};
  PetscCall(BJDReduce(context, all, (PetscInt)(sizeof all / sizeof *all), MPI_MAX));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &asymmetry, 1, MPI_UINT64_T, MPI_SUM, context->comm));
  PetscCheck(all[7] == 0, context->comm, PETSC_ERR_FP,
             "The matrix holds NaN or infinity, or entries whose sum overflows");
  op->profile = (BJDProfile){.hermitian = PETSC_TRUE,
                             .norm = all[0],
                             .smallestSum = -all[1],
                             .lower = -all[2],
                             .upper = all[3],
                             .smallestDiagonal = -all[4],
                             .largestDiagonal = all[5],
                             .hasEmptyRows = (PetscBool)(all[6] > 0)};
  if (asymmetry || all[8] > 0) PetscCall(SurveyColumns(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDProfile ProfileWithoutEntries(PetscReal norm, PetscBool marked, PetscBool hermitian)
{
  return (BJDProfile){.hermitian = hermitian,
                      .marked = marked,
                      .norm = norm,
                      .smallestSum = norm,
                      .skew = hermitian ? 0 : norm,
                      .lower = -INFINITY,
                      .upper = INFINITY};
}

/* For unit vectors x and z, of which x is random: whether x^H A z is the conjugate of z^H A x. */
static PetscErrorCode AreSymmetric(Vec x, Vec Ax, Vec z, Vec Az, PetscReal norm,
                                   PetscBool *symmetric)
{
  PetscScalar dots[2];
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(VecGetSize(x, &rows));
  PetscCall(VecDot(Az, x, &dots[0]));
  PetscCall(VecDot(z, Ax, &dots[1]));
  *symmetric = PetscAbsScalar(dots[0] - dots[1]) <= assemblyAsymmetry * norm * sqrt((double)rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The 2-norm of y itself might overflow or underflow. */
static PetscErrorCode NormalizeInto(Vec y, Vec x, PetscReal *norm)
{
  PetscReal largest, length = 0;

  PetscFunctionBegin;
  PetscCall(VecNorm(y, NORM_INFINITY, &largest));
  PetscCall(VecAXPBY(x, largest > 0 ? 1 / largest : 0, 0, y));
  if (largest > 0) PetscCall(VecNormalize(x, &length));
  *norm = largest * length;
  PetscCheck(isfinite(*norm), PetscObjectComm((PetscObject)y), PETSC_ERR_FP,
             "The operator returned NaN or infinity");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One norm says little of a shell with a penalty row. If its first product shows such a row, a few
   more estimate them all, and the rows stand in for the columns. */
static PetscErrorCode SurveyShellRows(BJDOperator *op)
{
  BJDSpace *space = op->space;
  double *sizes, small, largest;
  PetscScalar *image;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(space->rows, &image, space->rows, &sizes));
  PetscCall(BJDBlockToHost(BJDColumns(op->sample, 1, 2), image));
  for (PetscInt i = 0; i < space->rows; i++) sizes[i] = PetscAbsScalar(image[i]);
  PetscCall(BJDQuantile(space->context, space->rows, sizes, lowShare, &small));
  PetscCall(BJDQuantile(space->context, space->rows, sizes, 1, &largest));
  if (largest > unevenShell * small) {
    PetscCall(BJDOperatorSampleRows(op, NULL, sizes, NULL, NULL));
    for (PetscInt i = 0; i < space->rows; i++) sizes[i] *= 2; /* a sum exceeds the 2-norm */
    PetscCall(BJDQuantile(space->context, space->rows, sizes, outlierShare, &small));
    op->profile.smallestSum = fmin(small, op->profile.norm);
    PetscCall(BJDSpaceTakeWeights(space, sizes, &op->columnSums));
  }
  PetscCall(PetscFree2(image, sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Power steps, and the flag that the user set. Products may be dear, so the steps end once the
   norm grows little, and serve as a first test of the flag too. */
static PetscErrorCode TakePowerSteps(BJDOperator *op, Vec x[2], Vec y[2])
{
  PetscBool known = PETSC_TRUE, hermitian = PETSC_TRUE, plausible = PETSC_FALSE;
  PetscReal norm = 0, length;

  PetscFunctionBegin;
  if (!op->declaredHermitian) PetscCall(MatIsHermitianKnown(op->mat, &known, &hermitian));
  PetscCall(BJDBlockDestroy(&op->sample));
  PetscCall(BJDBlockCreate(op->space, 2, PETSC_FALSE, &op->sample));
  PetscCall(BJDBlockRandom(BJDColumns(op->sample, 0, 1)));
  PetscCall(BJDBlockToVec(BJDColumns(op->sample, 0, 1), y[1]));
  PetscCall(NormalizeInto(y[1], x[0], &length));
  PetscCall(BJDBlockFromVec(x[0], BJDColumns(op->sample, 0, 1)));
  for (int step = 0; step < POWER_STEPS; step++) {
    const PetscReal former = norm;
    PetscCall(MatMult(op->mat, x[step % 2], y[step % 2]));
    op->products++;
    if (!step) PetscCall(BJDBlockFromVec(y[0], BJDColumns(op->sample, 1, 2)));
    if (step == 1) PetscCall(AreSymmetric(x[0], y[0], x[1], y[1], norm, &plausible));
    PetscCall(NormalizeInto(y[step % 2], x[1 - step % 2], &length));
    norm = PetscMax(norm, length);
    if (length <= (known && hermitian ? settledNorm : 0) * former) break;
  }
  op->profile = ProfileWithoutEntries(norm, known, known && hermitian);
  op->profile.plausible = plausible;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SurveyShell(BJDOperator *op)
{
  Vec x[2], y[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(MatCreateVecs(op->mat, &x[k], &y[k]));
  const PetscErrorCode error = TakePowerSteps(op, x, y);
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&x[k]));
    PetscCall(VecDestroy(&y[k]));
  }
  PetscCall(error);
  PetscCall(SurveyShellRows(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- y / |y| for one column, also where the squares of y overflow or underflow. y may change. */
static PetscErrorCode Normalize(BJDBlock y, BJDBlock x, PetscReal *norm)
{
  BJDComplex factor = 1;
  PetscReal length;

  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(y, NULL, &length));
  if (length < 0x1p-450 || length > 0x1p450) {
    factor = length < 1 ? 0x1p600 : 0x1p-600;
    PetscCall(BJDBlockMix(1, &(BJDBlockTerm){y, &factor}, NULL, y, &length));
  }
  *norm = length / creal(factor);
  if (length > 0) PetscCall(BJDBlockScale(y, &(BJDComplex){1 / length}, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SurveyCallback(BJDOperator *op)
{
  PetscReal norm = 0, length;
  BJDBlock x, y;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(op->space, 1, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockRandom(y));
  PetscCall(Normalize(y, x, &length));
  for (PetscInt step = 0; step < POWER_STEPS && length > 0 && isfinite(length); step++) {
    PetscCall(BJDOperatorApply(op, x, y));
    PetscCall(Normalize(y, x, &length));
    norm = PetscMax(norm, length);
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscCheck(isfinite(length), op->space->context->comm, PETSC_ERR_FP,
             "The operator returned NaN or infinity");
  op->profile = ProfileWithoutEntries(norm, PETSC_TRUE, op->callback.hermitian);
  op->profile.plausible = op->callback.hermitian;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorSurvey(BJDOperator *op)
{
  BJDProfile *p = &op->profile;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCheckOneSpace(op, "spectrum to survey"));
  if (BJDOperatorIsArray(op) && op->surveyed) PetscFunctionReturn(PETSC_SUCCESS);
  op->surveyed = PETSC_TRUE;
  BJDSpaceReturn(op->space, &op->columnSums);
  op->products = 0;
  op->scale = 1;
  op->box.height = -1;
  PetscCall(op->aij            ? SurveyEntries(op)
            : op->array.values ? BJDArraySurvey(op->array, op->space, p)
            : op->mat          ? SurveyShell(op)
                               : SurveyCallback(op));
  if (p->norm == 0) p->smallestSum = 0;
  /* Midway between the extremes, but a stray tiny row must not push the largest towards overflow.
   */
  const int top = p->norm > 0 ? ilogb(p->norm) : 0;
  const int spread = p->norm > 0 ? top - ilogb(p->smallestSum) : 0;
  BJDOperatorSetScale(op, ldexp(1, PetscMin(PetscMin(spread / 2, 200) - top, 1000)));
  PetscReal *const scaled[] = {&p->norm,  &p->smallestSum,      &p->skew,           &p->lower,
                               &p->upper, &p->smallestDiagonal, &p->largestDiagonal};
  for (size_t i = 0; i < sizeof scaled / sizeof *scaled; i++) *scaled[i] *= op->scale;
  if (op->aij || p->marked) PetscFunctionReturn(PETSC_SUCCESS);
  /* The errors of a long sum add up like a random walk. */
  const PetscReal rounding = roundingFactor + DBL_EPSILON * sqrt((double)op->space->globalRows) +
                             inexactLevel * op->productError;
  const PetscBool evenly = !op->array.values || p->norm > gradedRatio * p->smallestSum;
  PetscCall(BJDOperatorLooksHermitian(op, rounding, evenly, &p->hermitian));
  if (!p->hermitian && op->allowedSkew > rounding) {
    PetscCall(BJDOperatorLooksHermitian(op, op->allowedSkew, evenly, &p->hermitian));
    p->tolerated = p->hermitian;
  }
  if (p->hermitian) p->skew = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gershgorin's bounds for the Hermitian and the skew part (Bendixson, Acta Math. 25, 1902). */
static PetscErrorCode Enclose(BJDOperator *op)
{
  double bounds[2] = {-INFINITY, -INFINITY}, *sums;
  PetscScalar *diagonal;
  PetscReal skew;
  Mat part;

  PetscFunctionBegin;
  PetscCall(MatHermitianTranspose(op->aij, MAT_INITIAL_MATRIX, &part));
  PetscCall(MatAXPY(part, -1, op->aij, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatNorm(part, NORM_INFINITY, &skew));
  PetscCall(MatAXPY(part, 2, op->aij, SUBSET_NONZERO_PATTERN));
  PetscCall(PetscMalloc2(op->space->rows, &diagonal, op->space->rows, &sums));
  PetscCall(BJDMatGetRowData(part, diagonal, sums));
  for (PetscInt i = 0; i < op->space->rows; i++) {
    const PetscReal centre = PetscRealPart(diagonal[i]), radius = sums[i] - fabs(centre);
    bounds[0] = fmax(bounds[0], radius - centre);
    bounds[1] = fmax(bounds[1], radius + centre);
  }
  PetscCall(PetscFree2(diagonal, sums));
  PetscCall(MatDestroy(&part));
  PetscCall(BJDReduce(op->space->context, bounds, 2, MPI_MAX));
  const PetscReal half = op->scale / 2, rounding = roundingFactor * op->profile.norm;
  op->box = (BJDBox){-half * bounds[0] - rounding, half * bounds[1] + rounding, half * skew};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorEnclose(BJDOperator *op, BJDBox *box)
{
  if (op->box.height < 0) PetscCall(Enclose(op));
  *box = op->box;
  return PETSC_SUCCESS;
}
