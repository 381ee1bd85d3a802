/* From a partial Schur form A Q = Z S, B Q = Z T to eigenvectors. */
#include "block/lapack.h"
#include "solver/result.h"

PetscErrorCode BJDProjectLocked(BJDSearch *search, BJDBlock test, BJDDense *projection)
{
  const BJDBlock Q = BJDColumns(search->V, search->deflated, search->locked);
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&search->space->context->arena, Q.width, Q.width, projection));
  PetscCall(BJDBlockCreate(search->space, Q.stride, PETSC_FALSE, &image));
  for (PetscInt begin = 0, end; begin < Q.width; begin = end) {
    BJDDense part;
    end = BJDBlockRunEnd(Q, begin, Q.width);
    PetscCall(BJDOperatorApply(search->problem.A, BJDColumns(Q, begin, end),
                               BJDColumns(image, 0, end - begin)));
    PetscCall(BJDBlockGram(test, BJDColumns(image, 0, end - begin), &part));
    BJDDenseCopy(part, BJDDensePart(*projection, 0, begin, Q.width, end - begin));
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SchurForm(BJDSearch *search, BJDDense *S, BJDDense *T)
{
  const PetscInt first = search->deflated, order = search->locked - first;
  const BJDBlock Z = BJDColumns(search->problem.B ? search->W : search->V, first, search->locked);

  PetscFunctionBegin;
  PetscCall(BJDProjectLocked(search, Z, S));
  if (search->problem.B)
    PetscCall(BJDBlockGram(Z, BJDColumns(search->BV, first, search->locked), T));
  else PetscCall(BJDDenseCreate(&search->space->context->arena, order, order, T));
  for (PetscInt j = 0; j < order; j++) {
    if (!search->problem.B) BJD_AT(*T, j, j) = 1;
    for (PetscInt i = j + 1; i < order; i++) {
      if (i > j + 1 || search->pairs[first + j].part != 1) BJD_AT(*S, i, j) = 0;
      BJD_AT(*T, i, j) = 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The copies of a multiple eigenvalue differ by noise, from which back substitution makes nearly
   parallel vectors, or a complex pair. If S - value T has a null space of the full dimension, up
   to the tolerance, its orthonormal basis replaces them. A conjugate pair of real columns is the
   real matrix [[S - a T, b T], [-b T, S - a T]] on (Re y, Im y), whose null space has every vector
   twice, as y and i y; those clusters stay as they are. */
static PetscErrorCode MendCluster(BJDSpace *space, BJDDense S, BJDDense T, const BJDPair *scale,
                                  PetscInt centre, BJDComplex values[], BJDDense vectors,
                                  PetscBool mended[])
{
  const PetscReal tolerance = PetscMax(scale->tolerance, scale->rounding);
  PetscInt *members, count = 0;
  BJDComplex mean = 0;
  PetscReal *singular;
  BJDDense shifted, right;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&space->context->arena, S.rows, &members));
  const BJDComplex middle = BJDScalarFromComplex(values[centre]);
  for (PetscInt j = 0; j < S.rows; j++)
    if (!mended[j] && cabs(values[j] - middle) <= 10 * tolerance / scale->mass) {
      members[count++] = j;
      mean += values[j];
    }
  if (count < 2) PetscFunctionReturn(PETSC_SUCCESS);
  mean = BJDScalarFromComplex(mean / (double)count);
  PetscCall(BJDDenseDuplicate(&space->context->arena, S, &shifted));
  for (PetscInt j = 0; j < S.rows; j++)
    for (PetscInt i = 0; i <= j; i++)
      BJD_AT(shifted, i, j) -= BJDScalarFromComplex(mean) * BJD_AT(T, i, j);
  PetscCall(BJDDenseSingular(space->context, shifted, &singular, &right));
  for (PetscInt k = 0; k < count; k++) {
    mended[members[k]] = PETSC_TRUE;
    if (singular[S.rows - count] > 0.7 * tolerance) continue;
    values[members[k]] = mean;
    BJDDenseCopy(BJDDensePart(right, 0, S.rows - 1 - k, S.rows, 1),
                 BJDDensePart(vectors, 0, members[k], S.rows, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const BJDPair *NearestLocked(const BJDSearch *search, BJDComplex value)
{
  const BJDPair *nearest = &search->pairs[search->deflated];

  for (const BJDPair *pair = nearest; pair < search->pairs + search->locked; pair++)
    if (cabs(pair->value - value) < cabs(nearest->value - value)) nearest = pair;
  return nearest;
}

/* An eigenvector inherits the rounding errors of the Schur vectors that it is made of. */
static PetscReal InheritedRounding(const BJDSearch *search, BJDDense coefficients)
{
  PetscReal errors = 0, length = 0;

  for (PetscInt j = 0; j < coefficients.columns; j++)
    for (PetscInt i = 0; i < coefficients.rows; i++) {
      const PetscReal size = PetscAbsScalar(BJD_AT(coefficients, i, j));
      errors += size * search->pairs[search->deflated + i].rounding;
      length = hypot(length, size);
    }
  return errors / length;
}

PetscErrorCode BJDEigenvectorsFromSchur(BJDSearch *search, BJDPair **pairs, BJDBlock *vectors)
{
  BJDSpace *space = search->space;
  const PetscInt order = search->locked - search->deflated;
  BJDDense S, T, all, chosen;
  BJDComplex *values;
  PetscBool *mended, *taken;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(SchurForm(search, &S, &T));
  PetscCall(BJDDenseEigenGeneral(space->context, S, T, &values, &all));
  PetscCall(BJDArenaArray(&space->context->arena, order, &mended));
  PetscCall(BJDArenaArray(&space->context->arena, order, &taken));
  for (PetscInt j = 0; j < order; j++)
    if (!mended[j])
      PetscCall(MendCluster(space, S, T, NearestLocked(search, values[j]), j, values, all, mended));

  PetscCall(BJDArenaArray(&space->context->arena, order, pairs));
  PetscCall(BJDDenseCreate(&space->context->arena, order, order, &chosen));
  while (count < PetscMin(search->problem.nev, order)) {
    PetscInt best = -1;
    for (PetscInt j = 0; j < order; j++)
      if (!taken[j] && (best < 0 || BJDProblemRank(&search->problem, values[j]) <
                                        BJDProblemRank(&search->problem, values[best])))
        best = j;
    const PetscInt width = BJD_PARTS == 1 && cimag(values[best]) != 0 ? 2 : 1;
    const BJDDense coefficients = BJDDensePart(all, 0, best, order, width);
    BJDDenseCopy(coefficients, BJDDensePart(chosen, 0, count, order, width));
    for (PetscInt k = 0; k < width; k++) {
      taken[best + k] = PETSC_TRUE;
      (*pairs)[count++] = (BJDPair){.value = values[best + k],
                                    .part = width == 2 ? k + 1 : 0,
                                    .rounding = InheritedRounding(search, coefficients)};
    }
  }
  PetscCall(BJDBlockCreate(space, count, PETSC_FALSE, vectors));
  PetscCall(
      BJDBlockCombine(BJDColumns(search->V, search->deflated, search->locked), chosen, *vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
