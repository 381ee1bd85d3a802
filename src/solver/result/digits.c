#include "solver/result/digits.h"

static const double usualEntryError = 1e-13; /* derived: 14 digits, and a sum of such entries */
static const double firstDigit = 0.1; /* derived: an error of this share of a value leaves one */
static const double noiseMargin = 2;  /* trial: over the largest of the samples */
enum { NOISE_SAMPLES = 4 };           /* trial */

/* An eigenvalue, in the user's units. */
typedef struct {
  PetscReal modulus, error;
  PetscReal entryError; /* how far the rounding of the entries may have moved it */
} Value;

typedef struct {
  const BJDProblem *problem;
  const BJDSurroundings *around;
  BJDBlock vectors;
  PetscInt count, otherCount;
  BJDEigenpair *pairs;
  Value *others;
  PetscBool sawGuards;
  PetscReal scatter; /* of the zeros, as far as negative ones show it */
} Judge;

static Value ValueOfResult(const BJDEigenpair *pair)
{
  return (Value){cabs(pair->value), pair->errorBound >= 0 ? pair->errorBound : pair->uncertainty,
                 pair->entryError};
}

/* Relative; an inexact operator's errors are in its residuals. */
static PetscReal EntryShare(const BJDProblem *problem)
{
  return problem->A->productError > 0 ? 0 : fmax(problem->entryErrors[0], 2 * DBL_EPSILON);
}

static Value ValueOfPair(const BJDProblem *problem, const BJDPair *pair)
{
  return (Value){problem->unit * cabs(pair->value),
                 problem->unit * (pair->residual + 0.1 * pair->rounding) / pair->normBx,
                 problem->unit * EntryShare(problem) * pair->rounding / roundingFactor /
                     pair->normBx};
}

static PetscBool MayBeZero(const Judge *judge, Value value)
{
  /* Without a bound, the error may be some times what is foreseen. */
  const PetscReal error = judge->problem->hermitian ? value.error : value.error / firstDigit;
  return value.modulus <= error + fmax(value.entryError, judge->scatter);
}

/* Entries that err by a share e move a Hermitian value by at most e x^H rho x / x^H B x, which
   is less than the rounding level suggests. A sum of rounded entries does not show its digits, but
   leaves some zeros negative. */
static PetscErrorCode WeighEntryErrors(Judge *judge)
{
  const BJDProblem *problem = judge->problem;

  PetscFunctionBegin;
  for (BJDEigenpair *pair = judge->pairs; pair < judge->pairs + judge->count; pair++) {
    PetscReal size = pair->rounding / roundingFactor / pair->normBx;
    if (problem->hermitian && problem->A->aij &&
        cabs(pair->value) <= fmax(EntryShare(problem), usualEntryError) * size) {
      const BJDBlock x = BJDColumns(judge->vectors, pair->column, pair->column + 1);
      BJDComplex square;
      BJDBlock y;
      PetscCall(BJDBlockCreateLike(x, &y));
      PetscCall(BJDBlockWeigh(x, problem->A->columnSums, y));
      PetscCall(BJDBlockDots(1, &x, y, &square));
      PetscCall(BJDBlockDestroy(&y));
      size = creal(square) * problem->A->scale * problem->unit;
    }
    pair->entryError = EntryShare(problem) * size;
    if (creal(pair->value) < 0 && cabs(pair->value) <= usualEntryError * size)
      judge->scatter = fmax(judge->scatter, 10 * cabs(pair->value));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasDigit(Value value)
{
  return value.error <= firstDigit * value.modulus;
}

/* A Ritz value counts once its residual shows that an eigenvalue is near, or if an inverse near 0
   would have brought out a smaller one. */
static PetscErrorCode AddGuards(Judge *judge)
{
  const BJDProblem *problem = judge->problem;
  const BJDRitz *ritz = judge->around->ritz;
  BJDPair *guards = ritz ? ritz->pairs : NULL;
  const PetscInt count = !ritz ? 0 : problem->hermitian ? ritz->count : ritz->measured;

  PetscFunctionBegin;
  judge->sawGuards = PETSC_TRUE;
  if (count && problem->hermitian) {
    PetscCall(BJDArenaArray(&problem->context->arena, count, &guards));
    PetscCall(BJDMeasureVectors(problem, BJDColumns(judge->around->guards, 0, count), guards));
  }
  for (const BJDPair *guard = guards; guard < guards + count; guard++) {
    const PetscReal size = cabs(guard->value), residual = BJDUncertainty(guard);
    if (guard->residual <= 10 * guard->rounding || 2 * residual < size ||
        (judge->around->inverse && PetscAbsScalar(judge->around->shift) < blurredZero * size))
      judge->others[judge->otherCount++] = ValueOfPair(problem, guard);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareModuli(const void *x, const void *y)
{
  const PetscReal a = ((const Value *)x)->modulus, b = ((const Value *)y)->modulus;
  return (a > b) - (a < b);
}

/* The zeros are the values up to the last wide gap before which all may be 0. *endless says that
   all known values may be. */
static PetscErrorCode FindGap(const Judge *judge, PetscReal *largestZero, PetscBool *endless)
{
  const PetscInt count = judge->count + judge->otherCount;
  const BJDOperator *A = judge->problem->A;
  PetscReal blur = 0;
  Value *values;
  PetscInt j = 0;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&judge->problem->context->arena, count, &values));
  for (PetscInt i = 0; i < judge->count; i++) values[i] = ValueOfResult(&judge->pairs[i]);
  /* Of the others only the moduli count, since their errors are not the result's. */
  PetscCall(PetscArraycpy(values + judge->count, judge->others, judge->otherCount));
  qsort(values, (size_t)count, sizeof *values, CompareModuli);
  for (PetscInt i = 0; i < judge->count; i++) {
    const Value own = ValueOfResult(&judge->pairs[i]);
    if (own.modulus <= own.error) blur = fmax(blur, own.error);
  }
  /* A search beside a shell's penalty rows may see their values, and none of the ordinary rows'. */
  const PetscReal ceiling = !A->aij && A->columnSums
                                ? A->profile.smallestSum / A->scale / judge->pairs->normBx
                                : INFINITY;
  *largestZero = -1;
  for (; j < count && MayBeZero(judge, values[j]); j++)
    if (j + 1 < count &&
        fmax(values[j].modulus, blur) <= blurredZero * fmin(values[j + 1].modulus, ceiling))
      *largestZero = values[j].modulus;
  *endless = j == count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a next value, as in a large null space, the ordinary rows take its place. */
static PetscErrorCode FindZerosWithoutGap(const Judge *judge, PetscReal *largestZero)
{
  const BJDProblem *problem = judge->problem;
  PetscReal ordinary, largest = 0;

  PetscFunctionBegin;
  PetscCall(BJDOrdinaryRowSum(problem->A, &ordinary));
  for (PetscInt j = 0; j < judge->otherCount; j++)
    if (!MayBeZero(judge, judge->others[j])) PetscFunctionReturn(PETSC_SUCCESS);
  for (const BJDEigenpair *pair = judge->pairs; pair < judge->pairs + judge->count; pair++) {
    const PetscReal share = fmax(1 / stiffGap, inexactLevel * problem->A->productError);
    if (!MayBeZero(judge, ValueOfResult(pair)) ||
        pair->uncertainty * pair->normBx * problem->A->scale > share * ordinary + DBL_MIN)
      PetscFunctionReturn(PETSC_SUCCESS);
    largest = fmax(largest, cabs(pair->value));
  }
  *largestZero = largest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindZeros(Judge *judge, PetscReal *largestZero)
{
  PetscBool endless, any = PETSC_FALSE;

  PetscFunctionBegin;
  *largestZero = -1;
  for (PetscInt i = 0; i < judge->count; i++)
    any = any || MayBeZero(judge, ValueOfResult(&judge->pairs[i]));
  if (!any) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindGap(judge, largestZero, &endless));
  if (endless && !judge->sawGuards) {
    PetscCall(AddGuards(judge));
    PetscCall(FindGap(judge, largestZero, &endless));
  }
  if (endless) PetscCall(FindZerosWithoutGap(judge, largestZero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An absolute test asks for no digits of a value that has no error bound. */
static PetscBool Lacks(const Judge *judge, const BJDDigits *digits, const BJDEigenpair *pair)
{
  return pair->converged && (judge->problem->hermitian || judge->problem->conv == BJD_CONV_REL) &&
         !HasDigit(ValueOfResult(pair)) && cabs(pair->value) > digits->largestZero;
}

/* Whether a sharper bound may tell better: it has under two digits, or only its bound makes it a
 * zero. */
static PetscBool IsInDoubt(const Judge *judge, const BJDDigits *digits, const BJDEigenpair *pair)
{
  const Value value = ValueOfResult(pair);

  if (value.modulus <= digits->largestZero)
    return value.modulus > fmax(value.entryError, judge->scatter);
  return Lacks(judge, digits, pair) ||
         (judge->problem->hermitian && pair->residual <= pair->rounding &&
          value.error > blurredZero * value.modulus);
}

static PetscErrorCode Assess(Judge *judge, BJDDigits *digits)
{
  PetscFunctionBegin;
  *digits = (BJDDigits){.improvable = -1};
  PetscCall(FindZeros(judge, &digits->largestZero));
  for (const BJDEigenpair *pair = judge->pairs; pair < judge->pairs + judge->count; pair++) {
    if (!Lacks(judge, digits, pair)) continue;
    digits->lacking++;
    if (pair->residual <= pair->rounding) continue;
    const Value value = ValueOfResult(pair);
    digits->shortfall = fmax(digits->shortfall, value.error / (firstDigit * value.modulus));
    digits->slack = fmax(digits->slack, judge->problem->tol / pair->tested);
    if (digits->improvable < 0 || pair->column < digits->improvable)
      digits->improvable = pair->column;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the columns together, in the problem's inner product. */
static PetscErrorCode Length(const BJDProblem *problem, BJDBlock x, BJDBlock scratch,
                             PetscReal *length)
{
  BJDComplex squares[2] = {0, 0};

  PetscFunctionBegin;
  PetscCall(BJDOperatorApply(problem->metric, x, scratch));
  PetscCall(BJDBlockDots(1, &x, scratch, squares));
  *length = sqrt(fabs(creal(squares[0] + squares[1])));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With K = A - shift B, the residual of K^-1 B for the value 1 / (value - shift) is K^-1 r over
   value - shift. So an eigenvalue lies within |value - shift| e / (1 - e), for e = |K^-1 r| / |x|.
   The inverse damps the rounding errors in r, which are rough. They differ for each multiple of x,
   so a few of those show what is left of them. */
static PetscErrorCode Sharpen(const Judge *judge, const BJDPreconditioner *inverse,
                              PetscScalar shift, BJDEigenpair *pair)
{
  const BJDProblem *problem = judge->problem;
  const BJDBlock x = BJDColumns(judge->vectors, pair->column, pair->column + (pair->sign ? 2 : 1));
  const BJDComplex value = (pair->sign < 0 ? conj(pair->value) : pair->value) / problem->unit;
  const BJDPair parts[] = {{.value = value, .part = pair->sign ? 1 : 0},
                           {.value = conj(value), .part = 2}};
  BJDPreconditioner unmasked = *inverse;
  PetscReal length, image, share = 0;
  BJDBlock y, By, r;

  PetscFunctionBegin;
  unmasked.mask = NULL;
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockCreateLike(x, &By));
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(Length(problem, x, r, &length));
  for (int k = 0; k < NOISE_SAMPLES; k++) {
    const BJDComplex factor = pow(2, (double)k / NOISE_SAMPLES);
    PetscCall(BJDBlockScale(x, (BJDComplex[]){factor, factor}, y));
    PetscCall(BJDOperatorApply(problem->B, y, By));
    PetscCall(BJDTrueResiduals(problem, y, By, parts, r));
    PetscCall(BJDPreconditionerApply(&unmasked, r, r));
    PetscCall(Length(problem, r, y, &image));
    share = fmax(share, noiseMargin * image / (creal(factor) * length));
  }
  PetscCall(BJDBlockDestroy(&y));
  PetscCall(BJDBlockDestroy(&By));
  PetscCall(BJDBlockDestroy(&r));
  if (!(share < 0.5)) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal error =
      problem->unit * cabs(value - shift) * (share / (1 - share) + roundingFactor);
  pair->uncertainty = fmin(pair->uncertainty, error);
  if (problem->hermitian && !(pair->errorBound >= 0 && pair->errorBound < error))
    pair->errorBound = error, pair->sharpened = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SharpenAll(Judge *judge, const BJDPreconditioner *inverse, PetscScalar shift,
                                 BJDDigits *digits)
{
  PetscFunctionBegin;
  for (BJDEigenpair *pair = judge->pairs; pair < judge->pairs + judge->count; pair++)
    if (IsInDoubt(judge, digits, pair)) PetscCall(Sharpen(judge, inverse, shift, pair));
  PetscCall(Assess(judge, digits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Near the first value that is in doubt, but well beyond the errors of a factorization. */
static PetscErrorCode SharpenByNewFactor(Judge *judge, BJDDigits *digits)
{
  const BJDProblem *problem = judge->problem;
  const BJDEigenpair *pair = judge->pairs, *end = pair + judge->count;
  const PetscBool hadInverse = judge->around->inverse != NULL;
  BJDPreconditioner inverse = {0};
  BJDFactor *factor;

  PetscFunctionBegin;
  if (!problem->A->aij || !BJDProblemHasEntries(problem)) PetscFunctionReturn(PETSC_SUCCESS);
  while (pair < end && !Lacks(judge, digits, pair) &&
         (hadInverse || !IsInDoubt(judge, digits, pair)))
    pair++;
  if (pair == end) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal distance = pair->rounding / pair->normBx + cabs(pair->value) / M_E;
  const PetscScalar shift = BJDScalarFromComplex(pair->value - distance) / problem->unit;
  const BJDCombination sum = BJDProblemShift(problem, problem->A->aij, shift, 1);
  PetscCall(BJDShiftedAnalyze(problem->shifted, sum, problem->hermitian, &factor));
  if (BJDShiftedFits(problem->shifted, factor) &&
      factor->cost.seconds <= (digits->lacking ? massSeconds : cheapSeconds)) {
    PetscCall(BJDShiftedFactor(problem->shifted, factor, sum));
    PetscCall(BJDPreconditionerSetFactor(&inverse, factor, PETSC_FALSE));
    if (factor->sound && !factor->relaxed) PetscCall(SharpenAll(judge, &inverse, shift, digits));
    PetscCall(BJDPreconditionerReset(&inverse));
  }
  PetscCall(BJDShiftedReturn(problem->shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries that were rounded and then converted to other units show no digits. A value as small as
   they leave, and without a digit of its own, is taken as a sign of them. */
static PetscErrorCode AllowForHiddenRounding(Judge *judge, BJDDigits *digits)
{
  for (const BJDEigenpair *pair = judge->pairs; pair < judge->pairs + judge->count; pair++) {
    const PetscReal level = usualEntryError * pair->entryError / EntryShare(judge->problem);
    if (Lacks(judge, digits, pair) && cabs(pair->value) <= level)
      judge->scatter = fmax(judge->scatter, level);
  }
  return Assess(judge, digits);
}

PetscErrorCode BJDJudgeDigits(const BJDProblem *problem, const BJDSurroundings *around,
                              BJDBlock vectors, PetscInt count, BJDEigenpair pairs[],
                              BJDDigits *digits)
{
  Judge judge = {.problem = problem, .around = around, .vectors = vectors, .count = count};

  PetscFunctionBegin;
  judge.pairs = pairs;
  PetscCall(BJDArenaArray(&problem->context->arena,
                          around->foundCount + (around->ritz ? around->ritz->count : 0),
                          &judge.others));
  for (PetscInt j = 0; j < around->foundCount; j++)
    judge.others[judge.otherCount++] = ValueOfPair(problem, &around->found[j]);
  PetscCall(WeighEntryErrors(&judge));
  PetscCall(Assess(&judge, digits));
  if (around->inverse && !problem->assembled)
    PetscCall(SharpenAll(&judge, around->inverse, around->shift, digits));
  if (digits->improvable < 0 && around->mayFactor && !problem->assembled)
    PetscCall(SharpenByNewFactor(&judge, digits));
  if (digits->lacking && digits->improvable < 0 && problem->A->aij && !problem->assembled)
    PetscCall(AllowForHiddenRounding(&judge, digits));
  for (BJDEigenpair *pair = pairs; pair < pairs + count; pair++)
    if (Lacks(&judge, digits, pair)) pair->converged = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
