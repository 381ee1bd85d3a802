/* From a partial Schur form A Q = Z S, B Q = Z T to eigenvectors. */
#include "block/lapack.h"
#include "solver/basis/found.h"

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

/* The copies of a multiple eigenvalue differ by noise, from which back substitution makes nearly
   parallel vectors, or a complex pair. If S - value T has a null space of the full dimension, up
   to that noise, its orthonormal basis replaces them. A conjugate pair of real columns is the
   real matrix [[S - a T, b T], [-b T, S - a T]] on (Re y, Im y), whose null space has every vector
   twice, as y and i y; those clusters stay as they are. */
static PetscErrorCode MendCluster(BJDContext *context, BJDDense S, BJDDense T, const BJDPair *scale,
                                  PetscReal noise, PetscInt centre, BJDComplex values[],
                                  BJDDense vectors, PetscBool mended[])
{
  const PetscReal tolerance =
      fmin(fmax(scale->tolerance, scale->rounding), sensitiveCondition * noise);
  PetscInt *members, count = 0;
  BJDComplex mean = 0;
  PetscReal *singular;
  BJDDense shifted, right;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, S.rows, &members));
  const BJDComplex middle = BJDScalarFromComplex(values[centre]);
  for (PetscInt j = 0; j < S.rows; j++)
    if (!mended[j] && cabs(values[j] - middle) <= 10 * tolerance / scale->mass) {
      members[count++] = j;
      mean += values[j];
    }
  if (count < 2) PetscFunctionReturn(PETSC_SUCCESS);
  mean = BJDScalarFromComplex(mean / (double)count);
  PetscCall(BJDDenseDuplicate(&context->arena, S, &shifted));
  for (PetscInt j = 0; j < S.rows; j++)
    for (PetscInt i = 0; i <= j; i++)
      BJD_AT(shifted, i, j) -= BJDScalarFromComplex(mean) * BJD_AT(T, i, j);
  PetscCall(BJDDenseSingular(context, shifted, &singular, &right));
  for (PetscInt k = 0; k < count; k++) {
    mended[members[k]] = PETSC_TRUE;
    if (singular[S.rows - count] > 0.7 * tolerance) continue;
    values[members[k]] = mean;
    BJDDenseCopy(BJDDensePart(right, 0, S.rows - 1 - k, S.rows, 1),
                 BJDDensePart(vectors, 0, members[k], S.rows, 1));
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

/* An eigenvector inherits the rounding errors of the Schur vectors that it is made of. */
static PetscReal InheritedRounding(const BJDFound *found, BJDDense coefficients)
{
  PetscReal errors = 0, length = 0;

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
  PetscBool *mended, *taken;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(SchurForm(found, problem, &S, &T));
  PetscCall(BJDDenseEigenGeneral(context, S, T, &values, &all));
  PetscCall(BJDArenaArray(&context->arena, order, &mended));
  PetscCall(BJDArenaArray(&context->arena, order, &taken));
  PetscReal noise = 0; /* the Schur form is exact for a matrix so near */
  for (const BJDPair *pair = found->pairs; pair < found->pairs + order; pair++)
    noise = fmax(noise, pair->residual + 0.1 * pair->rounding);
  for (PetscInt j = 0; j < order; j++)
    if (!mended[j])
      PetscCall(MendCluster(context, S, T, NearestFound(found, values[j]), noise, j, values, all,
                            mended));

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
      list->pairs[count++] = (BJDPair){.value = values[best + k],
                                       .part = width == 2 ? k + 1 : 0,
                                       .rounding = InheritedRounding(found, coefficients),
                                       .tolerance = nearest->tolerance,
                                       .leeway = nearest->leeway,
                                       .fatalResidual = nearest->fatalResidual};
    }
  }
  PetscCall(BJDMeasureSensitivity(problem, S, T, 0, count, list->pairs));
  PetscCall(BJDBlockCreate(problem->space, count, PETSC_FALSE, &list->vectors));
  PetscCall(BJDBlockCombine(BJDFoundColumns(found, found->Q), chosen, list->vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
