/* From a partial Schur form A Q = Z S, B Q = Z T to eigenvectors. */
#include "block/lapack.h"
#include "solver/basis/found.h"

static const double nullSpaceGap = 10; /* trial: between the singular values in it and the next */

static PetscErrorCode SchurForm(const BJDFound *found, const BJDProblem *problem, BJDDense *S,
                                BJDDense *T)
{
  const PetscInt order = found->count;

  PetscFunctionBegin;
  PetscCall(BJDFoundProject(found, problem->A, S));
  if (problem->B)
    PetscCall(
        BJDBlockGram(BJDFoundColumns(found, found->dual), BJDFoundColumns(found, found->BQ), T));
  else PetscCall(BJDDenseCreate(&problem->context->arena, order, order, T));
  for (PetscInt j = 0; j < order; j++) {
    if (!problem->B) BJD_AT(*T, j, j) = 1;
    for (PetscInt i = j + 1; i < order; i++) {
      if (i > j + 1 || found->pairs[j].part != 1) BJD_AT(*S, i, j) = 0;
      BJD_AT(*T, i, j) = 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The eigenpairs of the Schur form. */
typedef struct {
  BJDDense S, T, vectors;
  BJDComplex *values;
  PetscBool *replaced;
} Eigensystem;

/* Gram-Schmidt with pivoting, on complex vectors that are held as their real and then their
   imaginary parts. The first `count` become orthonormal; returns the least length that one had
   left.
 */
static PetscReal PickOrthonormal(BJDDense z, PetscInt count)
{
  const PetscInt n = z.rows / 2;
  PetscReal least = INFINITY;

  for (PetscInt k = 0; k < count; k++) {
    PetscScalar *q = &BJD_AT(z, 0, k), *best = q;
    PetscReal longest = 0;
    for (PetscInt j = k; j < z.columns; j++) {
      PetscReal length = 0;
      for (PetscInt i = 0; i < z.rows; i++) length = hypot(length, PetscRealPart(BJD_AT(z, i, j)));
      if (length > longest) longest = length, best = &BJD_AT(z, 0, j);
    }
    if (!((least = fmin(least, longest)) > 0)) return 0;
    for (PetscInt i = 0; i < z.rows; i++) {
      const PetscScalar entry = best[i] / longest;
      best[i] = q[i], q[i] = entry;
    }
    for (PetscInt j = k + 1; j < z.columns; j++) {
      PetscScalar *x = &BJD_AT(z, 0, j), re = 0, im = 0;
      for (PetscInt i = 0; i < n; i++)
        re += q[i] * x[i] + q[n + i] * x[n + i], im += q[i] * x[n + i] - q[n + i] * x[i];
      for (PetscInt i = 0; i < n; i++)
        x[i] -= re * q[i] - im * q[n + i], x[n + i] -= re * q[n + i] + im * q[i];
    }
  }
  return least;
}

/* The copies of a multiple eigenvalue differ by noise, from which back substitution makes nearly
   parallel vectors, or a complex pair. If S - mean T has a null space of the full dimension, up to
   the tolerance, its orthonormal basis replaces them. In two parts that space has every vector
   twice, as y and i y, and is dear; so those are left while they are independent. */
static PetscErrorCode Replace(BJDContext *context, const Eigensystem *e, PetscInt parts,
                              PetscInt count, const PetscInt members[], PetscReal tolerance,
                              PetscBool *done)
{
  const PetscInt n = parts * e->S.rows;
  BJDDense shifted, right, basis;
  BJDComplex mean = 0;
  PetscReal *singular;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&context->arena, n, count, &basis));
  for (PetscInt k = 0; k < count; k++) {
    mean += e->values[members[k]] / (double)count;
    PetscCall(PetscArraycpy(&BJD_AT(basis, 0, k), &BJD_AT(e->vectors, 0, members[k]), n));
  }
  *done = parts == 2 && PickOrthonormal(basis, count) > parallelAngle;
  if (*done) PetscFunctionReturn(PETSC_SUCCESS);
  if (parts == 1) mean = BJDScalarFromComplex(mean);
  PetscCall(BJDDenseShift(&context->arena, e->S, e->T, mean, parts, &shifted));
  PetscCall(BJDDenseSingular(context, shifted, &singular, &right));
  const PetscInt rank = n - parts * count;
  /* Without a gap that space holds as much of close neighbours, which would then get it too. */
  if (parts == 1 && rank && singular[rank - 1] < nullSpaceGap * singular[rank]) {
    PetscReal *own;
    BJDDense square;
    PetscCall(BJDDenseCreate(&context->arena, n, n, &square));
    BJDDenseCopy(basis, square);
    PetscCall(BJDDenseSingular(context, square, &own, &(BJDDense){0}));
    *done = own[count - 1] > PetscSqr(parallelAngle) * own[0];
    if (*done) PetscFunctionReturn(PETSC_SUCCESS);
  }
  *done = singular[rank] <= 0.7 * tolerance;
  basis = BJDDensePart(right, 0, rank, n, parts * count);
  if (parts == 2) (void)PickOrthonormal(basis, count);
  for (PetscInt k = 0; k < count && *done; k++) {
    e->values[members[k] + parts - 1] = conj(mean);
    e->values[members[k]] = mean;
    PetscCall(
        PetscArraycpy(&BJD_AT(e->vectors, 0, members[k]), &BJD_AT(basis, 0, count - 1 - k), n));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Values that the tolerance cannot tell apart may have no end, so a cluster that fails is narrowed
   around its centre. Its other values get no try of their own, which would take too long. */
static PetscErrorCode ReplaceCluster(BJDContext *context, const Eigensystem *e,
                                     const BJDPair *scale, PetscReal noise, PetscInt centre)
{
  const PetscReal tolerance =
      fmin(fmax(scale->tolerance, scale->rounding), sensitiveCondition * noise);
  const BJDComplex value = e->values[centre];
  PetscReal radius = 10 * tolerance / scale->normBx;
  const PetscInt parts = BJD_PARTS == 1 && fabs(cimag(value)) > radius ? 2 : 1;
  const BJDComplex middle = parts == 2 ? value : BJDScalarFromComplex(value);
  PetscInt *members, count = 0;
  PetscBool done = parts == 2 && cimag(value) < 0;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, e->S.rows, &members));
  for (PetscInt j = 0; j < e->S.rows && !done; j++)
    if (!e->replaced[j] && cabs(e->values[j] - middle) <= radius) members[count++] = j;
  for (PetscInt k = 0; k < count && count > 1; k++) e->replaced[members[k]] = PETSC_TRUE;
  for (PetscInt round = 0, former = 0; round < 3 && !done && count > 1; round++) {
    if (count != former) PetscCall(Replace(context, e, parts, count, members, tolerance, &done));
    former = count, count = 0, radius /= 10;
    for (PetscInt k = 0; k < former; k++)
      if (cabs(e->values[members[k]] - middle) <= radius) members[count++] = members[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const BJDPair *NearestFound(const BJDFound *found, BJDComplex value)
{
  const BJDPair *nearest = found->pairs;

  for (const BJDPair *pair = nearest; pair < found->pairs + found->count; pair++)
    if (cabs(pair->value - value) < cabs(nearest->value - value)) nearest = pair;
  return nearest;
}

/* An eigenvector inherits the rounding errors of the Schur vectors that it is made of. Behind a
 * penalty's value, those of an inexact operator would excuse any residual. */
static PetscReal InheritedRounding(const BJDFound *found, const BJDProblem *problem,
                                   const BJDPair *own, BJDDense coefficients)
{
  PetscReal errors = 0, length = 0;

  for (const BJDPair *pair = found->pairs;
       pair < own && problem->A->productError > 0 && problem->A->columnSums; pair++)
    if (cabs(pair->value) > stiffGap * cabs(own->value) + BJDResolution(pair)) return 0;
  for (PetscInt j = 0; j < coefficients.columns; j++)
    for (PetscInt i = 0; i < coefficients.rows; i++) {
      const PetscReal size = PetscAbsScalar(BJD_AT(coefficients, i, j));
      errors += size * found->pairs[i].rounding;
      length = hypot(length, size);
    }
  return errors / length;
}

PetscErrorCode BJDFoundEigenvectors(const BJDFound *found, const BJDProblem *problem,
                                    const BJDGoal *goal, BJDPairList *list)
{
  BJDContext *context = problem->context;
  const PetscInt order = found->count;
  BJDDense S, T, all, chosen;
  BJDComplex *values;
  PetscBool *replaced, *taken;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(SchurForm(found, problem, &S, &T));
  PetscCall(BJDDenseEigenGeneral(context, S, T, &values, &all));
  PetscCall(BJDArenaArray(&context->arena, order, &replaced));
  PetscCall(BJDArenaArray(&context->arena, order, &taken));
  PetscReal noise = 0; /* the Schur form is exact for a matrix so near */
  for (const BJDPair *pair = found->pairs; pair < found->pairs + order; pair++)
    noise = fmax(noise, pair->residual + 0.1 * pair->rounding);
  for (PetscInt j = 0; j < order; j++)
    if (!replaced[j])
      PetscCall(ReplaceCluster(context, &(Eigensystem){S, T, all, values, replaced},
                               NearestFound(found, values[j]), noise, j));

  PetscCall(BJDArenaArray(&context->arena, order, &list->pairs));
  PetscCall(BJDDenseCreate(&context->arena, order, order, &chosen));
  while (count < PetscMin(goal->count, order)) {
    PetscInt best = -1;
    for (PetscInt j = 0; j < order; j++)
      if (!taken[j] && (best < 0 || BJDGoalKey(goal, values[j]) < BJDGoalKey(goal, values[best])))
        best = j;
    const PetscInt width = BJD_PARTS == 1 && cimag(values[best]) != 0 ? 2 : 1;
    const BJDPair *nearest = NearestFound(found, values[best]);
    const BJDDense coefficients = BJDDensePart(all, 0, best, order, width);
    BJDDenseCopy(coefficients, BJDDensePart(chosen, 0, count, order, width));
    for (PetscInt k = 0; k < width; k++) {
      taken[best + k] = PETSC_TRUE;
      list->pairs[count++] =
          (BJDPair){.value = values[best + k],
                    .part = width == 2 ? k + 1 : 0,
                    .rounding = InheritedRounding(found, problem, nearest, coefficients),
                    .tolerance = nearest->tolerance,
                    .pseudoRadius = nearest->pseudoRadius,
                    .sigmaMin = nearest->sigmaMin};
    }
  }
  PetscCall(BJDMeasureSensitivity(problem, S, T, 0, count, list->pairs));
  PetscCall(BJDBlockCreate(problem->space, count, PETSC_FALSE, &list->vectors));
  PetscCall(BJDBlockCombine(BJDFoundColumns(found, found->Q), chosen, list->vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
