/* Refines eigenvectors of a non-Hermitian problem that a map has brought back. */
#include "block/lapack.h"
#include "precond/serial.h"
#include "solver/problem/problem.h"

static const double spoiltShortfall = 1e5; /* trial: of a residual, for a vector to be mere noise */
static const double leastGain = 0.97;      /* trial: of a residual, by a step that smooths it */
enum { SMOOTHING_STEPS = 60 };             /* limit */

static PetscBool HasCopy(BJDPairList list, PetscInt j)
{
  for (PetscInt i = 0; i < list.vectors.width; i++)
    if (i != j && cabs(list.pairs[i].value - list.pairs[j].value) <= BJDResolution(&list.pairs[j]))
      return PETSC_TRUE;
  return PETSC_FALSE;
}

/* At a multiple value itself, the rounding errors of a factorization would turn all its vectors
   into one. A little beside it, the inverse treats them alike. But where the value is sensitive,
   the offset remains as the residual. */
static PetscReal OffsetOfCopies(const BJDProblem *root, const BJDPair *pair)
{
  return fmin(nearbyShare * (cabs(pair->value) + root->A->profile.smallestSum),
              fmax(0.1 * pair->tolerance, 100 * pair->rounding) / pair->normBx);
}

/* Steps of least residual, for as long as they gain. */
static PetscErrorCode Smooth(const BJDProblem *root, const BJDPair pairs[], BJDBlock x,
                             const BJDBlock work[3])
{
  const BJDBlock r = work[0], Br = work[1], image = work[2];
  PetscReal lengths[2], norms[2], former = INFINITY;
  BJDComplex dots[4];

  PetscFunctionBegin;
  PetscCall(BJDJointNorms(x, pairs, lengths));
  PetscCall(BJDOperatorApply(root->B, x, Br));
  PetscCall(BJDTrueResiduals(root, x, Br, pairs, r));
  PetscCall(BJDJointNorms(r, pairs, norms));
  for (PetscInt step = 0; step < SMOOTHING_STEPS && norms[0] < leastGain * former &&
                          norms[0] > 0.3 * pairs->tolerance * lengths[0];
       step++) {
    PetscCall(BJDOperatorApply(root->B, r, Br));
    PetscCall(BJDTrueResiduals(root, r, Br, pairs, image));
    PetscCall(BJDBlockDots(2, (BJDBlock[]){r, image}, image, dots));
    const BJDComplex factor =
        x.width == 1 ? -conj(dots[0]) / dots[1] : -(dots[0] + dots[1]) / (dots[2] + dots[3]);
    const BJDComplex factors[] = {factor, factor};
    if (!isfinite(cabs(factor))) break;
    former = norms[0];
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {r, factors}}, NULL, x, NULL));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{r, NULL}, {image, factors}}, NULL, r, NULL));
    PetscCall(BJDJointNorms(r, pairs, norms));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSmoothVectors(const BJDProblem *root, BJDPairList list)
{
  BJDBlock work[3];

  PetscFunctionBegin;
  for (PetscInt j = 0, end; j < list.vectors.width; j = end) {
    const BJDPair *pair = &list.pairs[j];
    end = j + 1 + (pair->part == 1);
    if (BJDPairPasses(pair) || pair->residual > spoiltShortfall * pair->tolerance) continue;
    const BJDBlock x = BJDColumns(list.vectors, j, end);
    for (int k = 0; k < 3; k++) PetscCall(BJDBlockCreateLike(x, &work[k]));
    PetscCall(Smooth(root, pair, x, work));
    for (int k = 0; k < 3; k++) PetscCall(BJDBlockDestroy(&work[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRecomputeVectors(const BJDProblem *root, PetscBool copies, BJDPairList list)
{
  BJDSerial pencil;
  BJDComplex *z;

  PetscFunctionBegin;
  if (!BJDSerialFits(root->shifted, root->A, root->B)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSerialGather(root->shifted, root->A, root->B, &pencil));
  PetscCall(BJDArenaArray(&root->context->arena, pencil.rows, &z));
  for (PetscInt j = 0, end; j < list.vectors.width; j = end) {
    const BJDPair *pair = &list.pairs[j];
    end = j + 1 + (pair->part == 1);
    if (pair->residual <= pair->tolerance || (copies && !HasCopy(list, j))) continue;
    const PetscReal offset = copies ? OffsetOfCopies(root, pair) : 0;
    const PetscBool spoilt = pair->residual > spoiltShortfall * pair->tolerance;
    PetscCall(BJDSerialFetch(BJDColumns(list.vectors, j, end), z));
    if (pencil.rows)
      PetscCall(BJDSerialEigenvector(&pencil, pair->value + offset, spoilt ? j + 1 : 0, z));
    PetscCall(BJDSerialStore(z, BJDColumns(list.vectors, j, end)));
    PetscCall(BJDBlockWeigh(BJDColumns(list.vectors, j, end), root->eliminated.mask,
                            BJDColumns(list.vectors, j, end)));
  }
  PetscCall(BJDSerialDestroy(&pencil));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFitValue(const BJDProblem *problem, BJDBlock x, PetscReal margin, BJDPair *pair)
{
  BJDBlock images[2];
  BJDComplex dots[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(BJDBlockCreateLike(x, &images[k]));
    PetscCall(BJDOperatorApply(k ? problem->B : problem->A, x, images[k]));
  }
  PetscCall(BJDBlockDots(2, images, images[1], dots));
  const BJDComplex quotient = (problem->hermitian ? creal(dots[0]) : conj(dots[0])) / dots[1];
  if (cabs(quotient - pair->value) <= margin) pair->value = quotient;
  for (int k = 0; k < 2; k++) PetscCall(BJDBlockDestroy(&images[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Schur vector is orthogonal to those before it, so it may lie on far heavier rows than its
   eigenvector, whose value then has only the Schur vector's digits. */
PetscErrorCode BJDPolishPairs(const BJDProblem *problem, BJDPairList list, PetscBool *changed)
{
  const PetscReal lostDigit = 10;
  BJDBlock Bx;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < list.vectors.width && problem->B; j++) {
    const BJDBlock x = BJDColumns(list.vectors, j, j + 1);
    BJDPair *pair = &list.pairs[j], own = *pair;
    if (pair->part || pair->tolerance > pair->rounding || HasCopy(list, j)) continue;
    PetscCall(BJDBlockCreateLike(x, &Bx));
    PetscCall(BJDOperatorApply(problem->B, x, Bx));
    PetscCall(BJDMeasureColumns(problem, x, Bx, PETSC_FALSE, &own, &(PetscReal){0}));
    PetscCall(BJDBlockDestroy(&Bx));
    if (own.residual <= lostDigit * own.tolerance) continue;
    PetscCall(BJDRecomputeVectors(problem, PETSC_FALSE, (BJDPairList){&own, x}));
    PetscCall(BJDFitValue(problem, x, BJDResolution(pair), pair));
    *changed = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *angle <- the least singular value of x over the largest; *axes its right singular vectors. */
static PetscErrorCode MeasureAngle(BJDBlock x, PetscReal *angle, BJDDense *axes)
{
  PetscReal *squares;
  BJDDense gram;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(x, x, &gram));
  PetscCall(BJDDenseEigenHermitian(x.space->context, gram, PETSC_FALSE, &squares, axes));
  *angle = sqrt(PetscMax(squares[0], 0) / squares[x.width - 1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries with few digits split a multiple value by so many times what rounding would. */
static PetscReal Coarseness(const BJDProblem *problem)
{
  return BJDNullLevel(problem) > zeroMass ? BJDNullLevel(problem) / roundingFactor : 1;
}

/* Sets the residuals of vectors of the length 1. */
static PetscErrorCode TestCopies(const BJDProblem *root, BJDPairList list, PetscInt parts,
                                 PetscBool *passed)
{
  BJDBlock Bx, r;

  PetscFunctionBegin;
  *passed = PETSC_TRUE;
  PetscCall(BJDBlockCreate(root->space, parts, PETSC_FALSE, &Bx));
  PetscCall(BJDBlockCreateLike(Bx, &r));
  for (PetscInt j = 0; j < list.vectors.width; j += parts) {
    const BJDBlock x = BJDColumns(list.vectors, j, j + parts);
    BJDPair own[] = {list.pairs[j], list.pairs[j + parts - 1]};
    PetscReal norms[2];
    PetscCall(BJDOperatorApply(root->B, x, Bx));
    /* A new vector may meet other entries than the former, and only those excuse its residual. */
    PetscCall(BJDMeasureColumns(root, x, Bx, PETSC_TRUE, own, norms));
    for (PetscInt k = j; k < j + parts; k++)
      BJDInheritRounding(root, Coarseness(root) * own->rounding, &list.pairs[k]);
    PetscCall(BJDTrueResiduals(root, x, Bx, &list.pairs[j], r));
    PetscCall(BJDJointNorms(r, &list.pairs[j], norms));
    list.pairs[j].residual = 2 * norms[0]; /* a margin for the final test */
    if (!BJDPairPasses(&list.pairs[j])) *passed = PETSC_FALSE;
  }
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- x - Q Q^H x, for vectors of so many columns: two are a real and an imaginary part. */
static PetscErrorCode ProjectOut(BJDBlock Q, BJDBlock x)
{
  BJDDense c;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(Q, x, &c));
  for (PetscInt i = 0; x.width == 2 && i < Q.width; i += 2) {
    BJD_AT(c, i, 0) = BJD_AT(c, i + 1, 1) += BJD_AT(c, i, 0);
    BJD_AT(c, i, 1) -= BJD_AT(c, i + 1, 0);
    BJD_AT(c, i + 1, 0) = -BJD_AT(c, i, 1);
  }
  PetscCall(BJDBlockSubtract(Q, c, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dependent vector becomes a random one. *angle <- the least sine between one and those before.
 */
static PetscErrorCode Orthonormalize(BJDPairList list, PetscInt parts, PetscReal *angle)
{
  PetscFunctionBegin;
  *angle = 1;
  for (PetscInt j = 0; j < list.vectors.width; j += parts) {
    const BJDBlock x = BJDColumns(list.vectors, j, j + parts);
    for (int pass = 0; pass < (j ? 4 : 1); pass++) {
      PetscReal norms[2];
      if (pass) PetscCall(ProjectOut(BJDColumns(list.vectors, 0, j), x));
      PetscCall(BJDJointNorms(x, &list.pairs[j], norms));
      if (pass) *angle = fmin(*angle, norms[0]);
      if (pass && norms[0] < roundingFactor) PetscCall(BJDBlockRandom(x));
      else PetscCall(BJDBlockScale(x, (BJDComplex[]){1 / norms[0], 1 / norms[0]}, x));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As the user sees them. They come back with the length 1 in the link's units. */
static PetscErrorCode OrthonormalizeAsGiven(const BJDProblem *link, BJDPairList list,
                                            PetscInt parts, PetscReal *angle)
{
  PetscFunctionBegin;
  if (link->units) PetscCall(BJDProblemLeave(link, list.vectors));
  PetscCall(Orthonormalize(list, parts, angle));
  if (!link->units) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDProblemEnter(link, list.vectors));
  for (PetscInt j = 0; j < list.vectors.width; j += parts) {
    const BJDBlock x = BJDColumns(list.vectors, j, j + parts);
    PetscReal norms[2];
    PetscCall(BJDJointNorms(x, &list.pairs[j], norms));
    PetscCall(BJDBlockScale(x, (BJDComplex[]){1 / norms[0], 1 / norms[0]}, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(BJDBlock x, PetscInt count, const PetscInt columns[], BJDBlock *copy)
{
  PetscCall(BJDBlockCreate(x.space, count, PETSC_FALSE, copy));
  for (PetscInt k = 0; k < count; k++)
    PetscCall(BJDBlockCopy(BJDColumns(x, columns[k], columns[k] + 1), BJDColumns(*copy, k, k + 1)));
  return PETSC_SUCCESS;
}

/* Sorts the columns as Gram-Schmidt with pivoting would take them in the user's units. No vector
   then gets more than one of those before it, so they stay independent in the link's units too. */
static PetscErrorCode OrderByPivots(const BJDProblem *link, BJDPairList list, PetscInt parts,
                                    PetscInt count, PetscInt columns[])
{
  PetscInt *given;
  PetscBool *taken;
  BJDBlock copy;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&link->context->arena, count, &given));
  PetscCall(BJDArenaArray(&link->context->arena, count, &taken));
  PetscCall(PetscArraycpy(given, columns, count));
  PetscCall(Gather(list.vectors, count, given, &copy));
  PetscCall(BJDProblemLeave(link, copy));
  for (PetscInt j = 0; j < count; j += parts) {
    PetscReal longest = -1, norms[2];
    PetscInt pivot = 0;
    for (PetscInt k = 0; k < count; k += parts) {
      if (taken[k]) continue;
      PetscCall(BJDJointNorms(BJDColumns(copy, k, k + parts), &list.pairs[given[k]], norms));
      if (!(norms[0] <= longest)) longest = norms[0], pivot = k;
    }
    taken[pivot] = PETSC_TRUE;
    PetscCall(PetscArraycpy(columns + j, given + pivot, parts));
    if (!(longest > 0)) continue;
    const BJDBlock q = BJDColumns(copy, pivot, pivot + parts);
    PetscCall(BJDBlockScale(q, (BJDComplex[]){1 / longest, 1 / longest}, q));
    for (PetscInt k = 0; k < count; k += parts)
      for (int pass = 0; pass < 2 && !taken[k]; pass++)
        PetscCall(ProjectOut(q, BJDColumns(copy, k, k + parts)));
  }
  PetscCall(BJDBlockDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A wide similarity or change of units makes the vectors of a multiple value nearly parallel.
   Orthonormal ones replace them if they pass the test, as they do not for a defective value. */
static PetscErrorCode Separate(const BJDProblem *root, BJDPairList list, PetscInt count,
                               PetscInt columns[], PetscBool *changed)
{
  const PetscInt parts = list.pairs[columns[0]].part ? 2 : 1;
  PetscBool passed = PETSC_FALSE;
  BJDPairList trial;
  PetscReal angle;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&root->context->arena, count, &trial.pairs));
  if (root->units) PetscCall(OrderByPivots(root, list, parts, count, columns));
  PetscCall(Gather(list.vectors, count, columns, &trial.vectors));
  for (PetscInt k = 0; k < count; k++) trial.pairs[k] = list.pairs[columns[k]];
  PetscCall(OrthonormalizeAsGiven(root, trial, parts, &angle));
  const PetscBool parallel = angle <= 2 * parallelAngle;
  if (parallel) PetscCall(TestCopies(root, trial, parts, &passed));
  /* The vectors that pass are kept, so a further round has fewer to find. */
  for (int round = 0;
       round < 3 && parallel && !passed && root->space->globalRows <= MOST_DENSE_ROWS; round++) {
    PetscCall(BJDRecomputeVectors(root, PETSC_TRUE, trial));
    PetscCall(OrthonormalizeAsGiven(root, trial, parts, &angle));
    PetscCall(TestCopies(root, trial, parts, &passed));
  }
  for (PetscInt k = 0; k < count && passed; k++) {
    PetscCall(BJDBlockCopy(BJDColumns(trial.vectors, k, k + 1),
                           BJDColumns(list.vectors, columns[k], columns[k] + 1)));
    list.pairs[columns[k]].rounding = trial.pairs[k].rounding;
  }
  if (passed) *changed = PETSC_TRUE;
  PetscCall(BJDBlockDestroy(&trial.vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSeparateCopies(const BJDProblem *root, BJDPairList list, PetscBool *changed)
{
  const PetscInt width = list.vectors.width;
  const BJDPair *pairs = list.pairs;
  PetscInt *columns;
  PetscBool *seen;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&root->context->arena, width, &columns));
  PetscCall(BJDArenaArray(&root->context->arena, width, &seen));
  for (PetscInt j = 0; j < width; j++) {
    const PetscInt parts = pairs[j].part ? 2 : 1;
    const PetscReal radius =
        fmax(pairs[j].tolerance, Coarseness(root) * pairs[j].rounding) / pairs[j].normBx;
    PetscInt count = 0;
    /* Other values with the same key may lie between the copies. */
    for (PetscInt i = j; i < width && (count || !seen[j]); i++) {
      if (seen[i] || pairs[i].part != pairs[j].part ||
          cabs(pairs[i].value - pairs[j].value) > radius)
        continue;
      for (PetscInt k = i; k < i + parts; k++) seen[columns[count++] = k] = PETSC_TRUE;
    }
    if (count > parts) PetscCall(Separate(root, list, count, columns, changed));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two vectors of a defective value are nearly parallel. Where the test on the user's problem
   cannot tell their values apart, these become their mean, and the second vector leans towards the
   rest of the invariant subspace as far as that test allows. */
PetscErrorCode BJDSpreadCopies(const BJDProblem *root, BJDPair pairs[2], BJDBlock x,
                               PetscBool *changed)
{
  const BJDComplex mean = BJDScalarFromComplex((pairs[0].value + pairs[1].value) / 2);
  const PetscReal tolerance = PetscMin(pairs[0].tolerance, pairs[1].tolerance);
  PetscReal lengths[2], residuals[2];
  BJDDense rotation, mixing;
  BJDBlock axes, Bx, r;
  PetscReal angle = 1;

  PetscFunctionBegin;
  if (pairs[0].part == 2 || pairs[1].part == 1 ||
      cabs(pairs[0].value - pairs[1].value) * pairs[0].normBx > 0.2 * tolerance)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MeasureAngle(x, &angle, &rotation));
  if (angle > parallelAngle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(x, &axes));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDBlockCombine(x, rotation, axes));
  PetscCall(BJDBlockNorms(axes, NULL, lengths));
  PetscCall(BJDOperatorApply(root->B, axes, Bx));
  PetscCall(BJDTrueResiduals(root, axes, Bx, (BJDPair[]){{.value = mean}, {.value = mean}}, r));
  PetscCall(BJDBlockNorms(r, NULL, residuals));
  const PetscReal lean = PetscMin(0.3 * tolerance * lengths[0] / residuals[0], 1);
  if (lengths[0] > 0 && lean > 4 * angle && residuals[1] < 0.5 * tolerance * lengths[1]) {
    PetscCall(BJDDenseCreate(&root->context->arena, 2, 2, &mixing));
    BJD_AT(mixing, 1, 0) = BJD_AT(mixing, 1, 1) = 1 / lengths[1];
    BJD_AT(mixing, 0, 1) = lean / lengths[0];
    PetscCall(BJDBlockCombine(axes, mixing, x));
    for (PetscInt j = 0; j < 2; j++) pairs[j].value = mean, pairs[j].part = 0;
    *changed = PETSC_TRUE;
  }
  PetscCall(BJDBlockDestroy(&axes));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
