/* The residuals of the leading Ritz pairs, and the convergence test. */
#include "block/lapack.h"
#include "solver/search.h"

static PetscReal PencilNorm(const BJDProblem *problem, BJDComplex value)
{
  return problem->A->profile.norm + cabs(value) * (problem->B ? problem->B->profile.norm : 1);
}

/* Rounding x changes A x by about eps |rho x|, with rho the column sums. That is far below eps |A|
   if x avoids the large columns. The smallest column sum serves vectors on empty columns. */
void BJDSetTolerance(const BJDProblem *problem, PetscReal weighted, BJDPair *pair)
{
  const PetscReal norm = PencilNorm(problem, pair->value);

  pair->rounding =
      BJD_ROUNDING_FACTOR * PetscMin(PetscMax(weighted, problem->A->profile.smallestSum), norm);
  if (problem->conv == BJD_CONV_ABS) pair->tolerance = problem->tol * problem->A->scale;
  else if (problem->conv == BJD_CONV_NORM) pair->tolerance = problem->tol * norm;
  else pair->tolerance = PetscMax(problem->tol * cabs(pair->value) * pair->mass, pair->rounding);
}

/* Column norms; the two columns of a conjugate pair both get their joint norm. */
static PetscErrorCode JointNorms(BJDBlock x, const double *weights, const BJDPair pairs[],
                                 PetscReal norms[])
{
  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(x, weights, norms));
  for (PetscInt j = 0; j < x.width; j++)
    if (pairs[j].part == 1) norms[j] = norms[j + 1] = hypot(norms[j], norms[j + 1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* sums[j] += factor_j |rho x_j| / lengths[j], where factor_j is |value| for B and 1 for A. */
static PetscErrorCode AddWeightedNorms(const BJDOperator *op, PetscBool timesValue, BJDBlock x,
                                       const BJDPair pairs[], const PetscReal lengths[],
                                       PetscReal sums[])
{
  PetscReal norms[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  if (op && op->columnSums) PetscCall(JointNorms(x, op->columnSums, pairs, norms));
  for (PetscInt j = 0; j < x.width; j++) {
    const PetscReal size = !op              ? 1
                           : op->columnSums ? op->scale * norms[j] / lengths[j]
                                            : op->profile.norm;
    sums[j] += (timesValue ? cabs(pairs[j].value) : 1) * PetscMin(size, op ? op->profile.norm : 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMeasureColumns(const BJDProblem *problem, BJDBlock x, BJDBlock Bx, PetscBool unit,
                                 BJDPair pairs[], PetscReal lengths[])
{
  PetscReal masses[BJD_MAX_WIDTH], weighted[BJD_MAX_WIDTH] = {0};
  PetscBool roundingMatters = PETSC_FALSE;

  PetscFunctionBegin;
  if (!unit) PetscCall(JointNorms(x, NULL, pairs, lengths));
  if (problem->B) PetscCall(JointNorms(Bx, NULL, pairs, masses));
  for (PetscInt j = 0; j < x.width; j++) {
    if (unit) lengths[j] = 1;
    pairs[j].mass = problem->B ? PetscMax(masses[j] / lengths[j], 1e-150) : 1;
    BJDSetTolerance(problem, INFINITY, &pairs[j]);
    if (pairs[j].rounding > 1e-3 * pairs[j].tolerance) roundingMatters = PETSC_TRUE;
  }
  if (!roundingMatters) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddWeightedNorms(problem->A, PETSC_FALSE, x, pairs, lengths, weighted));
  PetscCall(AddWeightedNorms(problem->B, PETSC_TRUE, x, pairs, lengths, weighted));
  for (PetscInt j = 0; j < x.width; j++) BJDSetTolerance(problem, weighted[j], &pairs[j]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* S is the window's part of a Schur form, below `above` rows that belong to locked columns. Clears
   what lies below its diagonal blocks, and takes the values from them. T.data may be NULL. */
static void ReadSchurForm(BJDSearch *search, BJDDense S, PetscInt above, BJDDense T)
{
  const BJDDense square = BJDDensePart(S, above, 0, S.columns, S.columns);
  BJDPair *pairs = search->pairs + search->locked;

  for (PetscInt j = 0; j < square.columns; j++) {
    for (PetscInt i = j + 1 + (pairs[j].part == 1); i < square.rows; i++) BJD_AT(square, i, j) = 0;
    BJDComplex values[2] = {BJD_AT(square, j, j) / (T.data ? BJD_AT(T, j, j) : 1)};
    if (pairs[j].part == 1) BJDDenseEigenOfBlock(square, T, j, values, &pairs[j].slope);
    if (pairs[j].part == 1) pairs[j + 1].value = values[1];
    if (pairs[j].part != 2)
      pairs[j].value = search->problem.hermitian ? creal(values[0]) : values[0];
  }
}

/* R = A X - B [Q X] S, where V is orthonormal in the sense that makes S = [Q X]^H A X. */
static PetscErrorCode SchurResiduals(BJDSearch *search)
{
  const PetscInt end = search->locked + search->window;
  BJDDense S;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(BJDColumns(search->V, 0, end), search->R, &S));
  ReadSchurForm(search, S, search->locked, (BJDDense){0});
  PetscCall(BJDBlockSubtract(BJDColumns(BJDSearchMass(search), 0, end), S, search->R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R = A X - [Z Y] S, where Z and Y are orthonormal bases of B Q and then B X. */
static PetscErrorCode GeneralizedSchurResiduals(BJDSearch *search)
{
  const BJDBlock Z = BJDColumns(search->W, 0, search->locked);
  const BJDBlock BX = BJDColumns(search->BV, search->locked, search->locked + search->window);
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
  const PetscInt first = search->locked;

  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&search->R));
  PetscCall(BJDBlockCreate(search->space, search->window, PETSC_FALSE, &search->R));
  PetscCall(BJDBlockCopy(BJDColumns(search->AV, first, first + search->window), search->R));
  if (search->problem.B && !search->problem.hermitian) PetscCall(GeneralizedSchurResiduals(search));
  else PetscCall(SchurResiduals(search));
  PetscCall(JointNorms(search->R, NULL, search->pairs + first, norms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* R = A X - X Theta in one pass, straight into the inner precision. *sufficient says that what
   deflation would take away, which is at most the locked residuals, does not matter yet. */
static PetscErrorCode PlainResiduals(BJDSearch *search, PetscReal norms[], PetscBool *sufficient)
{
  const PetscInt first = search->locked, end = first + search->window;
  BJDComplex shifts[BJD_MAX_WIDTH];
  PetscReal inherited = 0;

  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&search->R));
  PetscCall(BJDBlockCreate(search->space, search->window, search->method.single, &search->R));
  for (PetscInt j = first; j < end; j++) shifts[j - first] = -search->pairs[j].value;
  const BJDBlockTerm terms[] = {{BJDColumns(search->AV, first, end), NULL},
                                {BJDColumns(search->V, first, end), shifts}};
  PetscCall(BJDBlockMix(2, terms, NULL, search->R, norms));
  for (PetscInt j = 0; j < first; j++) inherited = hypot(inherited, search->pairs[j].residual);
  *sufficient = PETSC_TRUE;
  for (PetscInt j = 0; j < PetscMin(search->window, PetscMax(search->pending, 1)); j++) {
    BJDPair pair = search->pairs[first + j];
    BJDSetTolerance(&search->problem, 0, &pair);
    if (norms[j] < 2 * inherited && norms[j] > search->strictness * pair.tolerance)
      *sufficient = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An eigenvector of a non-Hermitian problem mixes the Schur vectors before it, so each of those
   must meet the tolerance of all wanted pairs after it. */
static void SetThresholds(BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;
  const PetscReal floorFraction = problem->conv == BJD_CONV_REL ? 0.3 : 0.02;
  BJDPair *pairs = search->pairs + search->locked;
  PetscReal tightest = INFINITY;

  for (PetscInt j = search->window - 1; j >= 0; j--) {
    if (problem->hermitian || j + 1 >= search->pending) tightest = INFINITY;
    tightest = PetscMin(tightest, pairs[j].tolerance);
    pairs[j].threshold = PetscMax(search->strictness * tightest, floorFraction * pairs[j].rounding);
  }
}

static PetscInt ChooseWindow(const BJDSearch *search)
{
  const BJDMethod *method = &search->method;
  const BJDPair *pairs = search->pairs + search->locked;
  PetscInt window = PetscMin(method->blockSize, PetscMax(search->pending, 1) + method->guards);

  window = PetscMin(window, search->ritz);
  while (window && !isfinite(pairs[window - 1].rank)) window--;
  return window + (window && pairs[window - 1].part == 1);
}

PetscErrorCode BJDSearchMeasure(BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;
  PetscReal norms[BJD_MAX_WIDTH], lengths[BJD_MAX_WIDTH];
  BJDPair *pairs = search->pairs + search->locked;
  PetscBool done = PETSC_FALSE;

  PetscFunctionBegin;
  search->window = ChooseWindow(search);
  if (!search->window) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->hermitian && !problem->B && !search->petrov && !search->deflated)
    PetscCall(PlainResiduals(search, norms, &done));
  if (!done) PetscCall(DeflatedResiduals(search, norms));
  const PetscInt first = search->locked, end = first + search->window;
  PetscCall(BJDMeasureColumns(problem, BJDColumns(search->V, first, end),
                              BJDColumns(BJDSearchMass(search), first, end),
                              (PetscBool)(!problem->hermitian || !problem->B), pairs, lengths));
  for (PetscInt j = 0; j < search->window; j++) pairs[j].residual = norms[j] / lengths[j];
  SetThresholds(search);
  PetscFunctionReturn(PETSC_SUCCESS);
}
