/* Classical Gram-Schmidt for Arnoldi's recurrence. The last two blocks take most of the new one if
   T is nearly Hermitian, and a single pass over all then often keeps enough of the rest (Daniel,
   Gragg, Kaufman and Stewart, Math. Comp. 30, 1976). H gets every share that is taken out, so the
   recurrence holds even where orthogonality is poor. */
#include "solver/krylov/krylov_schur.h"

enum { MOST_PASSES = 3 }; /* derived: over all columns; what is left then is rounding errors */

static PetscReal Epsilon(const BJDKrylovSchur *k)
{
  return k->V.single ? FLT_EPSILON : DBL_EPSILON;
}

static PetscErrorCode CheckFinite(const BJDKrylovSchur *k, PetscBool finite)
{
  PetscFunctionBegin;
  PetscCheck(finite, k->V.space->context->comm, PETSC_ERR_FP,
             "The operator or the preconditioner returned NaN or infinity");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDBlock Column(const BJDKrylovSchur *k, PetscInt j)
{
  return BJDColumns(k->V, j, j + 1);
}

/* Takes the columns from `first` on out of the last one, and
   adds their shares to H. norms <- its length before and after. */
static PetscErrorCode Project(BJDKrylovSchur *k, PetscInt first, PetscReal norms[2])
{
  BJDArena *arena = &k->expander->problem->context->arena;
  const PetscInt count = k->size - first;
  const BJDBlock y = Column(k, k->size);
  BJDBlockTerm *terms;
  BJDBlock *columns;
  BJDComplex *dots;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, count + 1, &columns));
  PetscCall(BJDArenaArray(arena, count + 1, &terms));
  PetscCall(BJDArenaArray(arena, count + 1, &dots));
  for (PetscInt i = 0; i <= count; i++) columns[i] = Column(k, first + i);
  PetscCall(BJDBlockDots(count + 1, columns, y, dots));
  norms[0] = sqrt(creal(dots[count]));
  PetscCall(CheckFinite(k, isfinite(norms[0])));
  terms[0] = (BJDBlockTerm){y, NULL};
  for (PetscInt i = 0; i < count; i++) {
    BJD_AT(k->H, first + i, k->size - 1) += BJDScalarFromComplex(dots[i]);
    dots[i] = -dots[i];
    terms[i + 1] = (BJDBlockTerm){columns[i], &dots[i]};
  }
  PetscCall(BJDBlockMix(count + 1, terms, NULL, y, &norms[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Estimates the products of the new column of this length with those before the last two, as they
   follow from A = A^H (Simon, Math. Comp. 42, 1984). Returns the largest. */
static PetscReal EstimateLosses(BJDKrylovSchur *k, PetscReal length)
{
  const BJDOperator *A = k->T.problem->A;
  const PetscInt j = k->size - 1;
  PetscReal norm = k->T.power == 1 ? A->profile.norm / k->T.unit : 1;
  for (PetscInt i = 0; i <= j; i++) norm = fmax(norm, PetscAbsScalar(BJD_AT(k->H, i, i)));
  const PetscReal noise = (DBL_EPSILON + A->productError) * (double)k->T.power * norm;
  const PetscScalar *present = k->losses[j % 2];
  PetscScalar *next = k->losses[1 - j % 2]; /* comes with those of the column before */
  PetscReal largest = 0;

  for (PetscInt i = 0; i < j - 1; i++) {
    PetscScalar sum = -BJD_AT(k->H, j, j) * present[i] - BJD_AT(k->H, j - 1, j) * next[i];
    for (PetscInt l = 0; l < j; l++) sum += PetscConj(BJD_AT(k->H, l, i)) * present[l];
    next[i] = (sum + copysign(noise, PetscRealPart(sum))) / length;
    largest = fmax(largest, PetscAbsScalar(next[i]));
  }
  for (PetscInt i = PetscMax(j - 1, 0); i <= j; i++) next[i] = noise / length;
  return fmax(largest, noise / length);
}

/* Below eps^1/2 a loss changes no Ritz value. Both columns of the recurrence must then be freed of
 * it. */
static PetscBool NeedsFullPass(BJDKrylovSchur *k, PetscReal length)
{
  if (!k->losses[0]) return PETSC_TRUE;
  if (!(EstimateLosses(k, length) < PETSC_SQRT_MACHINE_EPSILON) && !k->fullPasses)
    k->fullPasses = 2;
  if (!k->fullPasses) return PETSC_FALSE;
  k->fullPasses--;
  for (PetscInt i = 0; i < k->size; i++) k->losses[k->size % 2][i] = DBL_EPSILON;
  return PETSC_TRUE;
}

static PetscErrorCode OrthonormalizeColumn(BJDKrylovSchur *k)
{
  const BJDBlock next = BJDKrylovNext(k);
  PetscReal norms[2];

  PetscFunctionBegin;
  PetscCall(Project(k, PetscMax(k->size - 2, 0), norms));
  /* At an end the found vectors may grow fastest of all, from their shares in these columns too. So
     they do for a distant shift, where they would pass for huge values. */
  const PetscBool deflates = k->size && k->T.found->Q.width + k->T.problem->eliminated.rows &&
                             (k->T.power == 1 || k->T.problem->hermitian || k->ring.inner > 0);
  if (deflates) PetscCall(BJDFoundDeflate(k->T.found, k->T.problem, next));
  const PetscReal noise = Epsilon(k) * norms[0] + DBL_MIN;
  const PetscBool full = k->size && NeedsFullPass(k, norms[1]);
  if (deflates && !full) PetscCall(BJDBlockNorms(next, NULL, &norms[1]));
  for (PetscInt pass = 0;
       full && pass < MOST_PASSES && (!pass || norms[1] < k->leastKept * norms[0]); pass++)
    PetscCall(Project(k, 0, norms));
  k->brokeDown = k->size && norms[1] <= 10 * noise;
  if (k->size) BJD_AT(k->H, k->size, k->size - 1) = k->brokeDown ? 0 : norms[1];
  k->logLead -= log(norms[1] + noise);
  if (!k->brokeDown) PetscCall(BJDBlockScale(next, &(BJDComplex){1 / norms[1]}, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From gram = [V y]^H y, the triangle U with U^H U = y^H y - C^H C for the shares C = V^H y. A
   pivot that is lost in the cancellation gets its level. Returns the least share that a column
   keeps. */
static PetscReal Factor(BJDDense gram, PetscReal epsilon, BJDDense U)
{
  const PetscInt count = gram.rows - U.rows;
  PetscReal kept = 1;

  for (PetscInt j = 0; j < U.rows; j++) {
    const PetscReal square = PetscRealPart(BJD_AT(gram, count + j, j));
    for (PetscInt i = 0; i <= j; i++) {
      PetscScalar sum = BJD_AT(gram, count + i, j);
      for (PetscInt l = 0; l < count; l++)
        sum -= PetscConj(BJD_AT(gram, l, i)) * BJD_AT(gram, l, j);
      for (PetscInt l = 0; l < i; l++) sum -= PetscConj(BJD_AT(U, l, i)) * BJD_AT(U, l, j);
      BJD_AT(U, i, j) = i < j        ? sum / BJD_AT(U, i, i)
                        : square > 0 ? sqrt(fmax(PetscRealPart(sum), 10 * epsilon * square))
                                     : 1;
    }
    kept = square > 0 ? fmin(kept, PetscRealPart(BJD_AT(U, j, j)) / sqrt(square)) : 0;
  }
  return kept;
}

/* Takes the columns from `first` on out of the next block, and makes that orthonormal in the same
   pass. The block as it came is V H + next tail, before and after. */
static PetscErrorCode ProjectBlock(BJDKrylovSchur *k, PetscInt first, BJDDense *tail,
                                   PetscReal *kept)
{
  BJDContext *context = k->V.space->context;
  const PetscInt count = k->size - first, width = k->width;
  const BJDBlock all = BJDColumns(k->V, first, k->size + width);
  BJDDense gram, U, inverse, shares, update;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(all, BJDKrylovNext(k), &gram));
  PetscCall(CheckFinite(k, BJDDenseIsFinite(gram)));
  PetscCall(BJDDenseCreate(&context->arena, width, width, &U));
  *kept = Factor(gram, Epsilon(k), U);
  PetscCall(BJDDenseInvert(context, U, &inverse));
  const BJDDense C = BJDDensePart(gram, 0, 0, count, width);
  PetscCall(BJDDenseMultiply(&context->arena, C, PETSC_FALSE, *tail, &shares));
  for (PetscInt j = 0; j < width; j++) {
    for (PetscInt i = 0; i < count; i++)
      BJD_AT(k->H, first + i, k->size - width + j) += BJD_AT(shares, i, j);
    for (PetscInt i = 0; i < width; i++) BJD_AT(gram, count + i, j) = i == j;
  }
  BJDDenseScale(C, -1);
  PetscCall(BJDDenseMultiply(&context->arena, gram, PETSC_FALSE, inverse, &update));
  PetscCall(BJDBlockCombine(all, update, BJDKrylovNext(k)));
  PetscCall(BJDDenseMultiply(&context->arena, U, PETSC_FALSE, *tail, tail));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounding errors replace a dependent column. */
static PetscErrorCode OrthonormalizeBlock(BJDKrylovSchur *k)
{
  const PetscInt width = k->width, near = PetscMax(k->size - 2 * width, 0);
  PetscReal kept;
  BJDDense tail;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&k->V.space->context->arena, width, width, &tail));
  for (PetscInt j = 0; j < width; j++) BJD_AT(tail, j, j) = 1;
  PetscCall(ProjectBlock(k, near, &tail, &kept));
  for (PetscInt pass = 0; pass < MOST_PASSES && ((near && !pass) || kept < k->leastKept); pass++)
    PetscCall(ProjectBlock(k, 0, &tail, &kept));
  k->brokeDown = kept < k->leastKept;
  if (k->size) BJDDenseCopy(tail, BJDDensePart(k->H, k->size, k->size - width, width, width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDKrylovOrthonormalize(BJDKrylovSchur *k)
{
  return k->width > 1 ? OrthonormalizeBlock(k) : OrthonormalizeColumn(k);
}
