/* The convergence test, and the level below which rounding errors keep a residual from falling. */
#include "block/lapack.h"
#include "block/sizes.h"
#include "solver/problem/problem.h"

/* derived: of the norm, the rounding level times a condition */
static const double zeroShare = 1e-12;

static PetscReal PencilNorm(const BJDProblem *problem, BJDComplex value)
{
  return problem->A->profile.norm + cabs(value) * (problem->B ? problem->B->profile.norm : 1);
}

/* By which an inexact operator raises the rounding level. */
static PetscReal Inexactness(const BJDOperator *op)
{
  return op ? fmax(1, inexactLevel * op->productError / roundingFactor) : 1;
}

static PetscReal HighestLevel(const BJDProblem *problem, BJDComplex value)
{
  const BJDOperator *A = problem->A, *B = problem->B;
  return roundingFactor * (Inexactness(A) * A->profile.norm +
                           cabs(value) * Inexactness(B) * (B ? B->profile.norm : 1));
}

/* Rounding x changes A x by about eps |rho x|, with rho the column sums. That is far below eps |A|
   if x avoids the large columns. The smallest column sum serves vectors on empty columns. */
void BJDSetTolerance(const BJDProblem *problem, PetscReal weighted, BJDPair *pair)
{
  const PetscReal norm = PencilNorm(problem, pair->value);

  weighted = fmax(weighted, Inexactness(problem->A) * problem->A->profile.smallestSum);
  pair->rounding = fmin(roundingFactor * weighted, HighestLevel(problem, pair->value));
  if (problem->conv == BJD_CONV_ABS) pair->tolerance = problem->tol * problem->A->scale;
  else if (problem->conv == BJD_CONV_NORM) pair->tolerance = problem->tol * norm;
  else pair->tolerance = PetscMax(problem->tol * cabs(pair->value) * pair->normBx, pair->rounding);
}

/* Entries with few digits may leave more than rounding would. */
void BJDInheritRounding(const BJDProblem *problem, PetscReal rounding, BJDPair *pair)
{
  const PetscReal error = fmax(problem->entryErrors[0], problem->entryErrors[1]);
  const PetscReal gain = error <= coarsestEntries ? fmax(1, 10 * error / roundingFactor) : 1;

  pair->rounding = fmax(pair->rounding, fmin(rounding, gain * HighestLevel(problem, pair->value)));
  if (problem->conv == BJD_CONV_REL) pair->tolerance = fmax(pair->tolerance, pair->rounding);
}

PetscReal BJDTestedResidual(const BJDProblem *problem, const BJDPair *pair,
                            PetscBool *atRoundingLevel)
{
  const PetscBool relative = problem->conv == BJD_CONV_REL;
  const PetscReal size = cabs(pair->value) * pair->normBx;

  *atRoundingLevel =
      relative && pair->residual > problem->tol * size && pair->residual <= pair->tolerance;
  if (pair->residual == 0) return 0;
  if (relative && !*atRoundingLevel && size > 0) return pair->residual / size;
  return problem->tol * (pair->residual / pair->tolerance);
}

enum { CIRCLE_POINTS = 3 };

/* Points all round a value at its pseudospectral radius, mirrored in a conjugate pair. */
static BJDComplex PointOnCircle(const BJDPair *pair, PetscInt k)
{
  const PetscReal angle = 0.3 + 2 * M_PI * (double)k / CIRCLE_POINTS;
  return pair->value + pair->pseudoRadius * cexp(I * (pair->part == 2 ? -angle : angle));
}

/* A point is an eigenvalue of a pencil within sigma_min(A - point B) of the given one (Trefethen
   and Embree, Spectra and Pseudospectra, 2005). The projected pencil has seen the Ritz value move
   with its residual, so it shows how far it may still have to go. A value near 0 is judged by its
   neighbours. */
PetscErrorCode BJDMeasureSensitivity(const BJDProblem *problem, BJDDense S, BJDDense T,
                                     PetscReal size, PetscInt count, BJDPair pairs[])
{
  const BJDOperator *A = problem->A;
  const PetscReal mass = problem->B ? problem->B->profile.norm : 1, scale = A->profile.norm / mass;
  /* An absolute test asks for no digits of a small value, and nothing does where all are zeros. */
  PetscReal least =
      problem->conv == BJD_CONV_REL
          ? 0
          : problem->tol / noDigits * (problem->conv == BJD_CONV_ABS ? A->scale / mass : scale);
  if (size <= zeroShare * scale)
    least = PetscMax(least, PETSC_SQRT_MACHINE_EPSILON * scale + DBL_MIN);
  PetscReal *distances;
  BJDComplex *points;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->context->arena, CIRCLE_POINTS * count, &points));
  PetscCall(BJDArenaArray(&problem->context->arena, CIRCLE_POINTS * count, &distances));
  for (PetscInt j = 0; j < count; j++) {
    if (pairs[j].pseudoRadius == 0) {
      pairs[j].pseudoRadius =
          PetscMax(noDigits * PetscMax(cabs(pairs[j].value), 0.1 * size), least);
      pairs[j].sigmaMin = INFINITY;
    }
    for (PetscInt k = 0; k < CIRCLE_POINTS; k++)
      points[CIRCLE_POINTS * j + k] = PointOnCircle(&pairs[j], k);
  }
  PetscCall(BJDDenseDistances(problem->context, S, T, CIRCLE_POINTS * count, points, distances));
  for (PetscInt k = 0; k < CIRCLE_POINTS * count; k++)
    pairs[k / CIRCLE_POINTS].sigmaMin = PetscMin(pairs[k / CIRCLE_POINTS].sigmaMin, distances[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOrdinaryRowSum(const BJDOperator *op, PetscReal *sum)
{
  const BJDSpace *space = op->space;
  PetscScalar *diagonal;
  double *sums, small;

  PetscFunctionBegin;
  *sum = op->profile.smallestSum;
  if (!op->aij || op->profile.norm <= gradedRatio * *sum) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(space->rows, &diagonal, space->rows, &sums));
  PetscCall(BJDMatGetRowData(op->aij, diagonal, sums));
  PetscCall(BJDQuantile(space->context, space->rows, sums, outlierShare, &small));
  PetscCall(PetscFree2(diagonal, sums));
  *sum = PetscMax(*sum, op->scale * small);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They stand apart from the rest, so few rows have entries of a middling size. */
PetscErrorCode BJDHiddenEntries(const BJDOperator *op, PetscInt samples, PetscBool faint,
                                PetscReal *size)
{
  const BJDSpace *space = op->space;
  enum { HIDDEN, MIDDLING, SIZE, SUMS };
  double sums[SUMS] = {0};

  PetscFunctionBegin;
  for (PetscInt k = 0, length; op->aij && k < PetscMin(samples, space->rows); k++) {
    const PetscInt row =
        space->firstRow + (samples < space->rows ? BJDSamplePlace(k, space->rows) : k);
    PetscReal sum = 0, soft = 0;
    const PetscScalar *values;
    PetscCall(MatGetRow(op->aij, row, &length, NULL, &values));
    for (PetscInt j = 0; j < length; j++) sum += PetscAbsScalar(values[j]);
    for (PetscInt j = 0; j < length; j++)
      if (tieRatio * PetscAbsScalar(values[j]) < sum) soft += PetscAbsScalar(values[j]);
    PetscCall(MatRestoreRow(op->aij, row, &length, NULL, &values));
    /* Below eps of its row, an entry has left no trace on the diagonal. */
    if (soft <= (faint ? DBL_EPSILON / 4 : 0.1 * roundingFactor) * sum) continue;
    if (stiffGap * soft < sum) sums[HIDDEN]++, sums[SIZE] += soft;
    else sums[MIDDLING]++;
  }
  PetscCall(BJDReduce(space->context, sums, SUMS, MPI_SUM));
  *size = sums[HIDDEN] > sums[MIDDLING] ? op->scale * sums[SIZE] / sums[HIDDEN] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The test accepts a residual at the rounding level. That is right where the level is the one of
   the ordinary rows. Where far larger rows have raised it, a value must still have its digits, or
   else be a zero that stands clear of the other values or of the ordinary rows. */
PetscErrorCode BJDFindBlurredValue(const BJDProblem *problem, PetscInt count, const BJDPair pairs[],
                                   PetscReal next, const char **cause)
{
  const BJDOperator *A = problem->A, *B = problem->B;
  const char *const drowned =
      "Some entries are so large that their rounding errors drown the wanted eigenvalues. "
      "Lower them, or eliminate the unknowns that they tie.";
  const PetscReal raised = stiffGap * roundingFactor * fmax(Inexactness(A), Inexactness(B));
  PetscReal ordinary = -1, hidden = -1;

  PetscFunctionBegin;
  *cause = NULL;
  if (problem->conv != BJD_CONV_REL) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt j = 0; j < count; j++) next = PetscMax(next, cabs(pairs[j].value));
  for (PetscInt j = 0; j < count && !*cause; j++) {
    const BJDPair *pair = &pairs[j];
    const PetscReal size = cabs(pair->value), error = 0.1 * pair->rounding / pair->normBx;
    const PetscReal ofB = size * (B ? B->profile.norm : 1);
    if (problem->hermitian && B && pair->normBx <= roundingFactor * B->profile.smallestSum &&
        error > 0.1 * size)
      *cause = "An eigenvector has no mass but for rounding errors, so its value is 0/0. Fix an "
               "unknown of each null vector that the two matrices share.";
    if (error > PetscMax(blurredZero, problem->tol) * next && hidden < 0) {
      PetscCall(BJDHiddenEntries(A, PETSC_MAX_INT, PETSC_FALSE, &hidden));
      if (hidden > 0 && pair->rounding > raised * (hidden + ofB)) *cause = drowned;
    }
    if (pair->rounding <= raised * (A->profile.smallestSum + ofB) ||
        error <= PetscMax(blurredValue, problem->tol) * size)
      continue;
    if (ordinary < 0) PetscCall(BJDOrdinaryRowSum(A, &ordinary));
    const PetscBool clearZero = size <= error && (error <= blurredZero * next ||
                                                  0.1 * stiffGap * pair->rounding <= ordinary);
    if (pair->rounding > raised * (ordinary + ofB) && !clearZero) *cause = drowned;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Join(PetscInt count, const BJDPair pairs[], PetscReal norms[])
{
  for (PetscInt j = 0; j < count; j++)
    if (pairs[j].part == 1) norms[j] = norms[j + 1] = hypot(norms[j], norms[j + 1]);
}

PetscErrorCode BJDJointNorms(BJDBlock x, const BJDPair pairs[], PetscReal norms[])
{
  PetscCall(BJDBlockNorms(x, NULL, norms));
  Join(x.width, pairs, norms);
  return PETSC_SUCCESS;
}

/* sums[j] += factor_j |rho x_j| / lengths[j], where factor_j is |value| for B and 1 for A. */
static PetscErrorCode AddWeightedNorms(const BJDOperator *op, PetscBool timesValue, BJDBlock x,
                                       const BJDPair pairs[], const PetscReal lengths[],
                                       PetscReal sums[])
{
  PetscReal norms[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  if (op && op->columnSums) { /* those are unscaled, and their squares might overflow */
    BJDComplex scales[BJD_MAX_WIDTH];
    BJDBlock nowhere = x;
    nowhere.panels = NULL;
    for (PetscInt j = 0; j < x.width; j++) scales[j] = op->scale;
    PetscCall(BJDBlockMix(1, &(BJDBlockTerm){x, scales}, op->columnSums, nowhere, norms));
    Join(x.width, pairs, norms);
  }
  for (PetscInt j = 0; j < x.width; j++) {
    const PetscReal size = !op ? 1 : op->columnSums ? norms[j] / lengths[j] : op->profile.norm;
    sums[j] += (timesValue ? cabs(pairs[j].value) : 1) * Inexactness(op) *
               PetscMin(size, op ? op->profile.norm : 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMeasureColumns(const BJDProblem *problem, BJDBlock x, BJDBlock Bx, PetscBool unit,
                                 BJDPair pairs[], PetscReal lengths[])
{
  PetscReal masses[BJD_MAX_WIDTH], weighted[BJD_MAX_WIDTH] = {0};
  PetscBool roundingMatters = PETSC_FALSE;

  PetscFunctionBegin;
  if (!unit) PetscCall(BJDJointNorms(x, pairs, lengths));
  if (problem->B) PetscCall(BJDJointNorms(Bx, pairs, masses));
  for (PetscInt j = 0; j < x.width; j++) {
    if (unit) lengths[j] = 1;
    pairs[j].normBx = problem->B ? PetscMax(masses[j] / lengths[j], 1e-150) : 1;
    BJDSetTolerance(problem, INFINITY, &pairs[j]);
    if (pairs[j].rounding > 1e-3 * pairs[j].tolerance) roundingMatters = PETSC_TRUE;
  }
  if (!roundingMatters) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddWeightedNorms(problem->A, PETSC_FALSE, x, pairs, lengths, weighted));
  PetscCall(AddWeightedNorms(problem->B, PETSC_TRUE, x, pairs, lengths, weighted));
  for (PetscInt j = 0; j < x.width; j++) BJDSetTolerance(problem, weighted[j], &pairs[j]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDTrueResiduals(const BJDProblem *problem, BJDBlock x, BJDBlock Bx,
                                const BJDPair pairs[], BJDBlock r)
{
  BJDComplex shifts[BJD_MAX_WIDTH];
  BJDDense Lambda;

  PetscFunctionBegin;
  if (problem->hermitian && !problem->B) {
    for (PetscInt j = 0; j < x.width; j++) shifts[j] = -pairs[j].value;
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = x, .y = r, .ofX = shifts}));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDDenseCreate(&problem->context->arena, x.width, x.width, &Lambda));
  for (PetscInt j = 0; j < x.width; j++) {
    BJD_AT(Lambda, j, j) = BJDScalarFromComplex(pairs[j].value);
    if (pairs[j].part)
      BJD_AT(Lambda, pairs[j].part == 1 ? j + 1 : j - 1, j) = -cimag(pairs[j].value);
  }
  PetscCall(BJDOperatorApply(problem->A, x, r));
  PetscCall(BJDBlockSubtract(Bx, Lambda, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMeasureVectors(const BJDProblem *problem, BJDBlock x, BJDPair pairs[])
{
  BJDComplex dots[2 * BJD_PANEL_WIDTH], shifts[BJD_PANEL_WIDTH];
  PetscReal norms[BJD_PANEL_WIDTH], lengths[BJD_PANEL_WIDTH];
  BJDBlock images[2];

  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    end = BJDBlockRunEnd(x, begin, x.width);
    const BJDBlock run = BJDColumns(x, begin, end);
    for (int k = 0; k < 2; k++) {
      PetscCall(BJDBlockCreateLike(run, &images[k]));
      PetscCall(BJDOperatorApply(k ? problem->B : problem->A, run, images[k]));
    }
    PetscCall(BJDBlockDots(2, images, run, dots));
    for (PetscInt j = 0; j < run.width; j++) {
      const PetscReal mass = creal(dots[run.width + j]);
      shifts[j] = mass > 0 ? -creal(dots[j]) / mass : 0;
      pairs[begin + j] = (BJDPair){.value = -shifts[j]};
    }
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{images[0], NULL}, {images[1], shifts}}, NULL,
                          images[0], norms));
    PetscCall(BJDMeasureColumns(problem, run, images[1], PETSC_FALSE, pairs + begin, lengths));
    for (PetscInt j = 0; j < run.width; j++) pairs[begin + j].residual = norms[j] / lengths[j];
    for (int k = 0; k < 2; k++) PetscCall(BJDBlockDestroy(&images[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
