#include "solver/problem/quadratic.h"

enum { POWER_STEPS = 4 }; /* trial; even, since the two halves of a vector grow in turn */

/* z holds so many columns of the doubled space on the host. */
static PetscErrorCode Displace(BJDQuadratic *q, const PetscScalar z[], BJDBlock x)
{
  BJDOperator *C = q->terms[BJD_DAMPING], *M = q->terms[BJD_MASS];
  BJDArena *arena = &q->space->context->arena;
  const size_t rows = (size_t)q->space->rows, entries = rows * (size_t)x.width;
  PetscScalar *ofDamping, *ofMass;
  BJDComplex ones[BJD_MAX_WIDTH];
  BJDBlock given;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, entries, &ofDamping));
  PetscCall(BJDArenaArray(arena, entries, &ofMass));
  for (size_t k = 0; k < entries; k += rows)
    for (size_t i = 0; i < rows && q->factor->sound; i++) {
      const PetscScalar u = z[2 * (k + i)], v = z[2 * (k + i) + 1];
      const double negated = q->weights[i] > 0 ? -1 / q->weights[i] : 0;
      ofDamping[k + i] = negated / C->scale * u;
      ofMass[k + i] = negated / M->scale * (2 * q->shift * u + q->speed * v);
    }
  for (PetscInt j = 0; j < x.width; j++) ones[j] = 1;
  PetscCall(BJDBlockCreateLike(x, &given));
  PetscCall(BJDBlockFromHost(ofDamping, given));
  PetscCall(BJDOperatorApply(C, given, x));
  PetscCall(BJDBlockFromHost(ofMass, given));
  PetscCall(BJDOperatorStep(M, &(BJDStep){.x = given, .y = x, .ofY = ones}));
  PetscCall(BJDBlockDestroy(&given));
  if (q->factor->sound) PetscCall(BJDPreconditionerApply(&q->inverse, x, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyToHost(BJDBlock x, PetscScalar **columns)
{
  PetscCall(BJDArenaArray(&x.space->context->arena, (size_t)x.space->rows * x.width, columns));
  return BJDBlockToHost(x, *columns);
}

PetscErrorCode BJDQuadraticDisplacements(BJDQuadratic *quadratic, BJDBlock z, BJDBlock x)
{
  BJDArena *arena = &quadratic->space->context->arena;
  const BJDArena mark = *arena;
  PetscScalar *columns;

  PetscFunctionBegin;
  PetscCall(CopyToHost(z, &columns));
  PetscCall(Displace(quadratic, columns, x));
  PetscCall(BJDArenaRewind(arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToPanel(BJDQuadratic *q, BJDBlock z, BJDBlock image)
{
  BJDArena *arena = &q->space->context->arena;
  const BJDArena mark = *arena;
  const size_t rows = (size_t)q->space->rows;
  PetscScalar *columns, *displacements;
  BJDBlock x;

  PetscFunctionBegin;
  PetscCall(CopyToHost(z, &columns));
  PetscCall(BJDBlockCreate(q->space, z.width, PETSC_FALSE, &x));
  PetscCall(Displace(q, columns, x));
  PetscCall(CopyToHost(x, &displacements));
  PetscCall(BJDBlockDestroy(&x));
  for (size_t k = 0; k < rows * (size_t)z.width; k += rows)
    for (size_t i = 0; i < rows; i++) {
      PetscScalar *halves = columns + 2 * (k + i);
      halves[1] = q->weights[i] > 0 ? halves[0] / q->speed : 0;
      halves[0] = q->weights[i] * displacements[k + i];
    }
  PetscCall(BJDBlockFromHost(columns, image));
  PetscCall(BJDArenaRewind(arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *quadratic, BJDBlock z, BJDBlock image)
{
  PetscFunctionBegin;
  z.pairs = image.pairs = 0;
  for (PetscInt begin = 0, end; begin < z.width; begin = end) {
    end = PetscMin(begin + BJD_PANEL_WIDTH / BJD_PARTS, z.width);
    PetscCall(ApplyToPanel(quadratic, BJDColumns(z, begin, end), BJDColumns(image, begin, end)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* T is linear but for its errors, which the image of a multiple shows. */
PetscErrorCode BJDQuadraticSample(BJDQuadratic *quadratic, PetscReal *nearest, PetscReal *error)
{
  PetscReal growth[POWER_STEPS], norm;
  BJDBlock z;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(quadratic->doubled, 2, PETSC_FALSE, &z));
  const BJDBlock first = BJDColumns(z, 0, 1), multiple = BJDColumns(z, 1, 2);
  PetscCall(BJDBlockRandom(first));
  for (int step = 0; step < POWER_STEPS; step++) {
    const BJDBlock given = step + 1 < POWER_STEPS ? first : z;
    PetscCall(BJDBlockNorms(first, NULL, &norm));
    PetscCall(BJDBlockScale(first, &(BJDComplex){norm > 0 ? 1 / norm : 0}, first));
    PetscCall(BJDBlockScale(first, &(BJDComplex){M_SQRT2}, multiple));
    PetscCall(Apply(quadratic, given, given));
    PetscCall(BJDBlockNorms(first, NULL, &growth[step]));
  }
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{first, NULL}, {multiple, &(BJDComplex){-M_SQRT1_2}}},
                        NULL, first, &norm));
  PetscCall(BJDBlockDestroy(&z));
  const PetscReal last = growth[POWER_STEPS - 1];
  *nearest = last > 0 ? 1 / (sqrt(growth[POWER_STEPS - 2]) * sqrt(last)) : quadratic->typical;
  *error = last > 0 ? norm / last : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(BJDQuadratic *q, BJDCombination sum, BJDFactorKind kind)
{
  PetscFunctionBegin;
  PetscCall(BJDShiftedReturn(q->shifted, &q->factor));
  PetscCall(kind == BJD_FACTOR_DEFINITE
                ? BJDShiftedAnalyzeDefinite(q->shifted, sum, &q->factor)
                : BJDShiftedAnalyze(q->shifted, sum, kind == BJD_FACTOR_SYMMETRIC, &q->factor));
  if (BJDShiftedFits(q->shifted, q->factor))
    PetscCall(BJDShiftedFactor(q->shifted, q->factor, sum));
  PetscCall(BJDPreconditionerSetFactor(&q->inverse, q->factor, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQuadraticFactor(BJDQuadratic *quadratic, PetscScalar shift)
{
  BJDOperator *const *terms = quadratic->terms;
  BJDCombination sum = {.A = terms[BJD_STIFFNESS]->aij, .ofA = 1, .ofB = shift};
  PetscBool hermitian = PetscImaginaryPart(shift) == 0;

  PetscFunctionBegin;
  quadratic->shift = shift;
  for (int k = 0; k < (shift == 0 ? 1 : BJD_TERMS); k++)
    hermitian = hermitian && terms[k]->profile.hermitian;
  if (shift != 0)
    PetscCall(BJDCombinationAssemble(
        terms[BJD_MASS]->space->context,
        (BJDCombination){terms[BJD_DAMPING]->aij, terms[BJD_MASS]->aij, 1, shift, 0}, &sum.B));
  const PetscBool mayBeDefinite =
      hermitian && PetscRealPart(shift) >= 0 && terms[BJD_STIFFNESS]->profile.smallestDiagonal > 0;
  PetscErrorCode error = mayBeDefinite ? Factor(quadratic, sum, BJD_FACTOR_DEFINITE) : 0;
  if (!error && (!mayBeDefinite || !(quadratic->factor->sound || quadratic->factor->stopped)))
    error = Factor(quadratic, sum, hermitian ? BJD_FACTOR_SYMMETRIC : BJD_FACTOR_GENERAL);
  PetscCall(MatDestroy(&sum.B));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the host and unscaled, for this rank's rows. */
typedef struct {
  PetscScalar *diagonal, *columnSums;
  double *rowSums;
} Rows;

static PetscErrorCode ReadRows(const BJDOperator *op, Rows *rows)
{
  const PetscInt n = op->space->rows;
  BJDArena *arena = &op->space->context->arena;
  BJDBlock sums;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, n, &rows->diagonal));
  PetscCall(BJDArenaArray(arena, n, &rows->columnSums));
  PetscCall(BJDArenaArray(arena, n, &rows->rowSums));
  PetscCall(BJDMatGetRowData(op->aij, rows->diagonal, rows->rowSums));
  for (PetscInt i = 0; i < n; i++) rows->columnSums[i] = 1;
  PetscCall(BJDBlockCreate(op->space, 1, PETSC_FALSE, &sums));
  PetscCall(BJDBlockFromHost(rows->columnSums, sums));
  PetscCall(BJDBlockWeigh(sums, op->columnSums, sums));
  PetscCall(BJDBlockToHost(sums, rows->columnSums));
  PetscCall(BJDBlockDestroy(&sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsCoupled(const Rows rows[], PetscInt i)
{
  for (int k = 0; k < BJD_TERMS; k++)
    if (rows[k].rowSums[i] > PetscAbsScalar(rows[k].diagonal[i])) return PETSC_TRUE;
  return PETSC_FALSE;
}

/* Without any mass, the damping sets the pace. */
static PetscErrorCode FindTypical(BJDQuadratic *q, const Rows rows[])
{
  double median = 0, *ratios;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&q->space->context->arena, q->space->rows, &ratios));
  for (int k = BJD_MASS; k > BJD_STIFFNESS && median == 0; k--) {
    for (PetscInt i = 0; i < q->space->rows; i++)
      ratios[i] = rows[k].rowSums[i] > 0
                      ? pow(rows[BJD_STIFFNESS].rowSums[i] / rows[k].rowSums[i], 1.0 / k)
                      : 0;
    PetscCall(BJDQuantile(q->space->context, q->space->rows, ratios, 0.5, &median));
  }
  q->typical = median > 0 ? median : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An undamped T is self-adjoint in the inner product of M, for which the diagonal stands in. */
static PetscErrorCode Weigh(BJDQuadratic *q, PetscBool keepsFixed)
{
  BJDContext *context = q->space->context;
  const BJDArena mark = context->arena;
  enum { COUPLED, FIXED, MOVING, COUNTS };
  double counts[COUNTS] = {0};
  Rows rows[BJD_TERMS];
  const Rows *K = &rows[BJD_STIFFNESS], *C = &rows[BJD_DAMPING], *M = &rows[BJD_MASS];

  PetscFunctionBegin;
  for (int k = 0; k < BJD_TERMS; k++) PetscCall(ReadRows(q->terms[k], &rows[k]));
  PetscCall(FindTypical(q, rows));
  for (PetscInt i = 0; i < q->space->rows; i++) counts[COUPLED] += IsCoupled(rows, i);
  PetscCall(BJDReduce(context, counts, 1, MPI_SUM));
  keepsFixed = keepsFixed || q->ownMass || counts[COUPLED] == 0;
  PetscCall(PetscCalloc1(q->space->rows, &q->weights));
  for (PetscInt i = 0; i < q->space->rows; i++) {
    const PetscBool fixed =
        !keepsFixed && K->diagonal[i] == 1 && M->diagonal[i] == 1 && !IsCoupled(rows, i);
    const double own = PetscAbsScalar(M->diagonal[i]) + PetscAbsScalar(C->diagonal[i]) / q->typical;
    const double others = PetscRealPart(M->columnSums[i] + C->columnSums[i] / q->typical);
    if (!fixed) q->weights[i] = sqrt(own > 0 ? own : others);
    counts[FIXED] += fixed;
    counts[MOVING] += q->weights[i] > 0;
  }
  PetscCall(BJDReduce(context, counts + FIXED, COUNTS - FIXED, MPI_SUM));
  q->fixed = (PetscInt)counts[FIXED], q->moving = (PetscInt)counts[MOVING];
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateIdentity(BJDSpace *space, BJDOperator **op)
{
  Mat identity;

  PetscFunctionBegin;
  PetscCall(MatCreateConstantDiagonal(space->context->comm, space->rows, space->rows,
                                      space->globalRows, space->globalRows, 1, &identity));
  PetscCall(BJDOperatorCreate(space, identity, op));
  PetscCall(MatDestroy(&identity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFirstOrderForm(BJDQuadratic *q, double gigabytes)
{
  BJDContext *context = q->space->context;
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCheck(q->space->globalRows <= PETSC_MAX_INT / 2, context->comm, PETSC_ERR_SUP,
             "A damped problem of so many rows needs a PETSc with 64-bit indices");
  PetscCall(PetscLayoutCreateFromSizes(context->comm, 2 * q->space->rows, 2 * q->space->globalRows,
                                       1, &layout));
  PetscCall(BJDSpaceCreate(context, layout, &q->doubled));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(BJDOperatorCreateCallback(q->doubled, Apply, q, PETSC_FALSE, &q->T));
  PetscCall(BJDShiftedBegin(&q->ofT, q->doubled, gigabytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQuadraticCreate(BJDOperator *K, Mat C, BJDOperator *M, BJDShifted *shifted,
                                  const BJDSettings *settings, BJDQuadratic **quadratic)
{
  static const char *const names[] = {"stiffness", "damping", "mass"};

  PetscFunctionBegin;
  PetscCall(PetscNew(quadratic));
  BJDQuadratic *q = *quadratic;
  *q = (BJDQuadratic){.space = K->space, .shifted = shifted};
  PetscCall(BJDOperatorCreate(q->space, C, &q->terms[BJD_DAMPING]));
  if (!M) PetscCall(CreateIdentity(q->space, &q->ownMass));
  q->terms[BJD_STIFFNESS] = K;
  q->terms[BJD_MASS] = M ? M : q->ownMass;
  for (int k = 0; k < BJD_TERMS; k++) {
    PetscCheck(q->terms[k]->aij, q->space->context->comm, PETSC_ERR_SUP,
               "A damped problem is factored, so its %s must be a matrix with entries", names[k]);
    PetscCall(BJDOperatorSurvey(q->terms[k]));
    PetscCall(BJDOperatorEntryError(q->terms[k], &q->entryErrors[k]));
    q->entryErrors[k] = fmax(q->entryErrors[k], DBL_EPSILON);
  }
  PetscCall(Weigh(q, settings->fixed == BJD_FIXED_KEEP));
  q->speed = q->typical;
  PetscCall(CreateFirstOrderForm(q, settings->maxGigabytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQuadraticDestroy(BJDQuadratic **quadratic)
{
  BJDQuadratic *q = *quadratic;

  PetscFunctionBegin;
  if (!q) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDShiftedReturn(q->shifted, &q->factor));
  PetscCall(BJDShiftedReset(&q->ofT));
  PetscCall(BJDOperatorDestroy(&q->T));
  PetscCall(BJDSpaceDestroy(&q->doubled));
  PetscCall(BJDOperatorDestroy(&q->terms[BJD_DAMPING]));
  PetscCall(BJDOperatorDestroy(&q->ownMass));
  PetscCall(PetscFree(q->weights));
  PetscCall(PetscFree(*quadratic));
  PetscFunctionReturn(PETSC_SUCCESS);
}
