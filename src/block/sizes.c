#include "block/sizes.h"
#include "base/tuning.h"
#include "block/host_rows.h"

enum { ROW_SAMPLES = 8 }; /* derived: one row in 1e6 seems six times too small */
enum { DIGIT_SAMPLES = 64, FEWEST_PRINTED_DIGITS = 6, MOST_TYPED_DIGITS = 10 }; /* trial */

PetscErrorCode BJDQuantile(BJDContext *context, PetscInt count, const double values[], double share,
                           double *quantile)
{
  enum { LOWEST = DBL_MIN_EXP - DBL_MANT_DIG, EXPONENTS = DBL_MAX_EXP - LOWEST };
  double counts[EXPONENTS] = {0}, total = 0, below = 0;
  int k = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < count; i++)
    if (values[i] > 0) counts[ilogb(fmin(values[i], DBL_MAX)) - LOWEST]++;
  PetscCall(BJDReduce(context, counts, EXPONENTS, MPI_SUM));
  for (int e = 0; e < EXPONENTS; e++) total += counts[e];
  while (total > 0 && ((below += counts[k]) == 0 || below < share * total)) k++;
  *quantile = total > 0 ? ldexp(1, k + LOWEST) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For z with independent entries of the mean 0, the mean of |(A z)_i|^2 is that of |z_j|^2 times
   the row's square, and that of conj(z_i) (A z)_i that times a_ii (Bekas, Kokiopoulou and Saad,
   Appl. Numer. Math. 57, 2007). */
PetscErrorCode BJDOperatorSampleRows(BJDOperator *op, const double *weights, double sizes[],
                                     double diagonal[], double rests[])
{
  const size_t rows = (size_t)op->space->rows;
  BJDArena *arena = &op->space->context->arena;
  const BJDArena mark = *arena;
  PetscScalar *z, *products;
  BJDBlock samples, images;
  PetscReal deviation;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, ROW_SAMPLES * rows, &z));
  PetscCall(BJDArenaArray(arena, ROW_SAMPLES * rows, &products));
  PetscCall(BJDBlockCreateUnitSamples(op->space, ROW_SAMPLES, &samples, &deviation));
  PetscCall(BJDBlockCreateLike(samples, &images));
  PetscCall(BJDBlockToHost(samples, z));
  PetscCall(BJDBlockWeigh(samples, weights, samples));
  PetscCall(BJDOperatorApply(op, samples, images));
  PetscCall(BJDBlockToHost(images, products));
  for (size_t i = 0; i < rows; i++) {
    double norm = 0, overlap = 0, square = 0;
    for (size_t k = i; k < ROW_SAMPLES * rows; k += rows) {
      norm = hypot(norm, PetscAbsScalar(products[k]));
      overlap += PetscRealPart(PetscConj(z[k]) * products[k]);
      square += PetscRealPart(PetscConj(z[k]) * z[k]);
    }
    /* A row that its diagonal entry dominates comes out exactly. */
    sizes[i] = norm / sqrt(fmax(square, ROW_SAMPLES * PetscSqr(deviation) / 4));
    if (diagonal) diagonal[i] = overlap / square;
    double rest = 0;
    for (size_t k = i; rests && k < ROW_SAMPLES * rows; k += rows)
      rest = hypot(rest, PetscAbsScalar(products[k] - overlap / square * z[k]));
    if (rests)
      rests[i] = rest > (roundingFactor + inexactLevel * op->productError) * norm
                     ? sizes[i] * (rest / norm)
                     : 0;
  }
  PetscCall(BJDBlockDestroy(&samples));
  PetscCall(BJDBlockDestroy(&images));
  PetscCall(BJDArenaRewind(arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the shortest decimal form, or DBL_DIG + 1 if that is longer. */
static int CountDigits(double value)
{
  char text[32];

  (void)snprintf(text, sizeof text, "%.*e", DBL_DIG - 1, fabs(value));
  if (strtod(text, NULL) != fabs(value)) return DBL_DIG + 1;
  int digits = DBL_DIG;
  for (const char *last = strchr(text, 'e') - 1; *last == '0' && digits > 1; last--) digits--;
  return digits;
}

/* Nine in ten rounded numbers need all their digits, and none needs more. Exact short entries may
   outnumber them, so of a length that nobody types, a smaller share is proof enough. */
PetscErrorCode BJDOperatorEntryError(const BJDOperator *op, PetscReal *error)
{
  double counts[DBL_DIG + 2] = {0}, total = 0;
  BJDHostRows a;
  int most = 0;

  PetscFunctionBegin;
  *error = 0;
  if (!op->aij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  const PetscInt entries = a.parts->offsets[a.rows];
  for (PetscInt k = 0; k < PetscMin(entries, DIGIT_SAMPLES); k++) {
    const double value = PetscRealPart(a.parts->values[BJDSamplePlace(k, entries)]);
    if (value != 0) counts[CountDigits(value)]++;
  }
  PetscCall(BJDReduce(op->space->context, counts, DBL_DIG + 2, MPI_SUM));
  for (int digits = 1; digits <= DBL_DIG + 1; digits++)
    if (counts[digits] > 0) total += counts[most = digits];
  const double share = most > MOST_TYPED_DIGITS ? 0.1 : 0.5;
  if (most >= FEWEST_PRINTED_DIGITS && most <= DBL_DIG && counts[most] >= share * total)
    *error = 5 * pow(10, -most);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatScaleSides(Mat matrix, const double *const weights[2], int power)
{
  PetscScalar *entries;
  PetscInt rows;
  Vec sides[2];

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(matrix, &rows, NULL));
  PetscCall(MatCreateVecs(matrix, &sides[1], &sides[0]));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecGetArrayWrite(sides[k], &entries));
    for (PetscInt i = 0; i < rows; i++) entries[i] = power > 0 ? weights[k][i] : 1 / weights[k][i];
    PetscCall(VecRestoreArrayWrite(sides[k], &entries));
  }
  PetscCall(MatDiagonalScale(matrix, sides[0], sides[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&sides[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
