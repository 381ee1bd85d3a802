/* The residuals of the leading Ritz pairs, and the levels at which they are locked. */
#include "block/lapack.h"
#include "solver/search/search.h"

/* trial: of the tolerance, for a sensitive value's error */
static const double sensitiveSlack = 10;

static BJDBlock Measured(const BJDSearch *search, BJDBlock block)
{
  return BJDColumns(BJDBasisActive(&search->basis, block), 0, search->ritz.measured);
}

/* S is the measured part of a Schur form, below `above` rows that belong to found columns. Clears
   what lies below its diagonal blocks, and takes the values from them. T.data may be NULL. */
static void ReadSchurForm(BJDSearch *search, BJDDense S, PetscInt above, BJDDense T)
{
  const BJDDense square = BJDDensePart(S, above, 0, S.columns, S.columns);
  BJDPair *pairs = search->ritz.pairs;

  for (PetscInt j = 0; j < square.columns; j++) {
    for (PetscInt i = j + 1 + (pairs[j].part == 1); i < square.rows; i++) BJD_AT(square, i, j) = 0;
    BJDComplex values[2] = {BJD_AT(square, j, j) / (T.data ? BJD_AT(T, j, j) : 1)};
    if (pairs[j].part == 1) BJDDenseEigenOfBlock(square, T, j, values, &pairs[j].slope);
    if (pairs[j].part == 1) pairs[j + 1].value = values[1];
    if (pairs[j].part != 2)
      pairs[j].value = search->problem->hermitian ? creal(values[0]) : values[0];
  }
}

/* R = A X - B [Q X] S, where V is orthonormal in the sense that makes S = [Q X]^H A X. */
static PetscErrorCode SchurResiduals(BJDSearch *search)
{
  const PetscInt end = search->basis.fixed + search->ritz.measured;
  BJDDense S;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(BJDColumns(search->basis.found.dual, 0, end), search->R, &S));
  ReadSchurForm(search, S, search->basis.fixed, (BJDDense){0});
  PetscCall(BJDBlockSubtract(BJDColumns(search->basis.found.BQ, 0, end), S, search->R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R = A X - [Z Y] S, where Z and Y are orthonormal bases of B Q and then B X. */
static PetscErrorCode GeneralizedSchurResiduals(BJDSearch *search)
{
  const BJDBlock Z = search->basis.found.dual;
  const BJDBlock BX = Measured(search, search->basis.MV);
  BJDDense S, T;
  BJDBlock Y;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(BX, &Y));
  PetscCall(BJDBlockCopy(BX, Y));
  for (PetscInt pass = 0; pass < 2; pass++) PetscCall(BJDBlockProjectOut(Z, Z, Y));
  PetscCall(BJDCompleteOrthonormal(Y, 0));
  PetscCall(BJDBlockProjectOut(Z, Z, search->R));
  PetscCall(BJDBlockGram(Y, search->R, &S));
  PetscCall(BJDBlockGram(Y, BX, &T));
  ReadSchurForm(search, S, 0, T);
  PetscCall(BJDBlockSubtract(Y, S, search->R));
  PetscCall(BJDBlockDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeflatedResiduals(BJDSearch *search, PetscReal norms[])
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&search->R));
  PetscCall(BJDBlockCreate(search->problem->space, search->ritz.measured, PETSC_FALSE, &search->R));
  PetscCall(BJDBlockCopy(Measured(search, search->basis.AV), search->R));
  if (search->problem->B && !search->problem->hermitian)
    PetscCall(GeneralizedSchurResiduals(search));
  else PetscCall(SchurResiduals(search));
  PetscCall(BJDJointNorms(search->R, search->ritz.pairs, norms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R = A X - X Theta in one pass, straight into the inner precision. *sufficient says that what
   deflation would take away, which is at most the found residuals, does not matter yet. */
static PetscErrorCode PlainResiduals(BJDSearch *search, PetscReal norms[], PetscBool *sufficient)
{
  const BJDFound *found = &search->basis.found;
  BJDComplex shifts[BJD_MAX_WIDTH];
  PetscReal inherited = 0;

  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&search->R));
  PetscCall(BJDBlockCreate(search->problem->space, search->ritz.measured, search->plan.single,
                           &search->R));
  for (PetscInt j = 0; j < search->ritz.measured; j++) shifts[j] = -search->ritz.pairs[j].value;
  const BJDBlockTerm terms[] = {{Measured(search, search->basis.AV), NULL},
                                {Measured(search, search->basis.V), shifts}};
  PetscCall(BJDBlockMix(2, terms, NULL, search->R, norms));
  for (PetscInt j = 0; j < found->count; j++)
    inherited = hypot(inherited, found->pairs[j].residual);
  *sufficient = PETSC_TRUE;
  for (PetscInt j = 0; j < PetscMin(search->ritz.measured, PetscMax(search->ritz.pending, 1));
       j++) {
    BJDPair pair = search->ritz.pairs[j];
    BJDSetTolerance(search->problem, 0, &pair);
    if (norms[j] < 2 * inherited && norms[j] > BJDPlanLevel(&search->plan, &pair))
      *sufficient = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An eigenvector of a non-Hermitian problem mixes the Schur vectors before it, so each of those
   must meet the tolerance of all wanted pairs after it. Its value errs like its residual, so with
   an inexact operator that goes on to the errors of the products, unless it gets stuck before. */
static void SetThresholds(BJDSearch *search)
{
  const BJDProblem *problem = search->problem;
  const PetscBool inexact =
      !problem->hermitian && problem->conv == BJD_CONV_REL && problem->A->productError > 0;
  BJDPair *pairs = search->ritz.pairs;
  PetscReal tightest = INFINITY;

  for (PetscInt j = search->ritz.measured - 1; j >= 0; j--) {
    if (problem->hermitian || j + 1 >= search->ritz.pending) tightest = INFINITY;
    PetscReal level = BJDPlanLevel(&search->plan, &pairs[j]);
    /* The test should mean as much for a sensitive value as for any other. */
    if (BJDCondition(&pairs[j]) > sensitiveCondition)
      level =
          PetscMin(level, PetscMin(sensitiveSlack * pairs[j].tolerance / BJDCondition(&pairs[j]),
                                   0.1 * pairs[j].sigmaMin / sigmaMinMargins[0]));
    if (inexact) level = fmin(level, problem->tol * cabs(pairs[j].value) * pairs[j].normBx);
    tightest = PetscMin(tightest, level);
    pairs[j].threshold = PetscMax(tightest, inexact ? pairs[j].rounding / inexactLevel
                                                    : BJDRoundingFloor(problem->conv, &pairs[j]));
  }
}

static PetscInt CountToMeasure(const BJDSearch *search)
{
  const BJDPair *pairs = search->ritz.pairs;
  PetscInt count = BJDSearchWidth(search, PetscMax(search->ritz.pending, 1));

  count = PetscMin(count, search->ritz.count);
  /* If all lie on the wrong side of a target, the first still leads on. */
  while (count > (search->plan.goal.side != 0) && !isfinite(pairs[count - 1].key)) count--;
  return count + (count && pairs[count - 1].part == 1);
}

PetscErrorCode BJDSearchMeasure(BJDSearch *search)
{
  const BJDProblem *problem = search->problem;
  PetscReal norms[BJD_MAX_WIDTH], lengths[BJD_MAX_WIDTH];
  BJDPair *pairs = search->ritz.pairs;
  PetscBool done = PETSC_FALSE;

  PetscFunctionBegin;
  search->ritz.measured = CountToMeasure(search);
  if (!search->ritz.measured) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->hermitian && !problem->B && !search->plan.extraction.petrov &&
      !search->basis.found.deflated)
    PetscCall(PlainResiduals(search, norms, &done));
  if (!done) PetscCall(DeflatedResiduals(search, norms));
  PetscCall(BJDMeasureColumns(problem, Measured(search, search->basis.V),
                              Measured(search, search->basis.found.BQ), !problem->metric, pairs,
                              lengths));
  for (PetscInt j = 0; j < search->ritz.measured; j++) pairs[j].residual = norms[j] / lengths[j];
  SetThresholds(search);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchShortfalls(const BJDSearch *search, PetscInt count, PetscReal shortfalls[])
{
  const BJDProblem *problem = search->problem;
  const BJDBasis *basis = &search->basis;
  const BJDBlock V = BJDBasisActive(basis, basis->V), BV = BJDBasisActive(basis, basis->found.BQ);
  PetscReal norms[BJD_PANEL_WIDTH], lengths[BJD_PANEL_WIDTH];
  BJDComplex shifts[BJD_PANEL_WIDTH];
  BJDBlock r;

  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < count; begin = end) {
    BJDPair *pairs = search->ritz.pairs + begin;
    end = BJDBlockRunEnd(V, begin, count);
    for (PetscInt j = 0; j < end - begin; j++) shifts[j] = -pairs[j].value;
    const BJDBlockTerm terms[] = {{BJDColumns(BJDBasisActive(basis, basis->AV), begin, end), NULL},
                                  {BJDColumns(BV, begin, end), shifts}};
    PetscCall(BJDBlockCreate(problem->space, end - begin, PETSC_FALSE, &r));
    PetscCall(BJDBlockMix(2, terms, NULL, r, norms));
    PetscCall(BJDBlockDestroy(&r));
    PetscCall(BJDMeasureColumns(problem, BJDColumns(V, begin, end), BJDColumns(BV, begin, end),
                                !problem->metric, pairs, lengths));
    for (PetscInt j = 0; j < end - begin; j++)
      shortfalls[begin + j] =
          norms[j] / lengths[j] / BJDPlanThreshold(&search->plan, problem->conv, &pairs[j]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
