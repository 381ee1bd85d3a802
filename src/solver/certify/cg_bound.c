/* The probe by conjugate gradients. Nothing is missing below s if M = A - s B is positive definite
   beside the found vectors. If it is not, then by Sylvester's law K^-1 M has an eigenvalue mu <= 0
   for any definite K, with a left eigenvector y. Conjugate gradients for M x = 0 multiply y^H x by
   a polynomial that is 1 at 0 and has only positive roots, unless they meet a direction of negative
   curvature. So |y^H x| cannot shrink, however poorly K treats the missed vector, and the iterates
   bound it for the random start as in chebyshev_bound.c.

   Nothing is missing between a and b if the folded M = (A - a B) B^-1 (A - b B) is definite. That
   squares the condition, so it is the last resort. */
#include "block/lapack.h"
#include "solver/certify/certify.h"

static const double oneColumnEffort = 4, lastEffort = 50; /* trial: of the solve's time */
static const double leastLastSeconds = 2;                 /* trial */
static const double exhaustedShare =
    1e-28;                                /* derived: about eps^2, of r^H K^-1 r in a recurrence */
static const double hermitianSkew = 1e-6; /* trial: of a preconditioner, by its rounding errors */
enum { DEFLATED_GUARDS = 16 };            /* trial */

typedef struct {
  const BJDSearch *search;
  const BJDPreconditioner *K; /* NULL for B^-1, with a folded M */
  PetscBool failed;           /* a solve with B has */
  PetscBool last, folded;
  PetscReal resolution;
  PetscReal side, keys[2]; /* M = side A - key B, or the product of two such factors */
  BJDBlock guards, dual;   /* I - guards dual^H projects M-orthogonally */
  double deadline;
} Test;

/* y <- side Ax - key Bx */
static PetscErrorCode Shift(const Test *test, PetscReal key, BJDBlock Ax, BJDBlock Bx, BJDBlock y)
{
  BJDComplex ofA[BJD_MAX_WIDTH], ofB[BJD_MAX_WIDTH];

  BJDFill(y.width, test->side, ofA);
  BJDFill(y.width, -key, ofB);
  return BJDBlockMix(2, (BJDBlockTerm[]){{Ax, ofA}, {Bx, ofB}}, NULL, y, NULL);
}

/* An inexact operator, as one of differences, gets vectors of about the length 1. */
static PetscErrorCode MultiplyShifted(const Test *test, PetscReal key, BJDBlock x, BJDBlock scratch,
                                      BJDBlock y)
{
  const BJDProblem *problem = test->search->problem;
  BJDComplex factors[BJD_PROBE_COLUMNS], inverses[BJD_PROBE_COLUMNS];
  PetscReal norms[BJD_PROBE_COLUMNS];

  PetscFunctionBegin;
  if (problem->A->productError > 0) {
    PetscCall(BJDBlockNorms(x, NULL, norms));
    for (PetscInt j = 0; j < x.width; j++) inverses[j] = 1 / (factors[j] = fmax(norms[j], DBL_MIN));
    PetscCall(BJDBlockScale(x, inverses, scratch));
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = scratch, .y = y, .ofProduct = factors}));
  } else {
    PetscCall(BJDOperatorApply(problem->A, x, y));
  }
  if (problem->B) PetscCall(BJDOperatorApply(problem->B, x, scratch));
  PetscCall(Shift(test, key, y, problem->B ? scratch : x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y <- M x. Deflated vectors may be constraints, which hold between the two factors too. */
static PetscErrorCode Multiply(Test *test, BJDBlock x, BJDBlock scratch, BJDBlock y)
{
  BJDBlock middle;

  PetscFunctionBegin;
  PetscCall(MultiplyShifted(test, test->keys[0], x, scratch, y));
  if (!test->folded) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(x, &middle));
  PetscCall(BJDSolveMass(test->search->problem, y, middle, &test->failed));
  PetscCall(BJDFoundDeflate(&test->search->basis.found, test->search->problem, middle));
  PetscCall(MultiplyShifted(test, test->keys[1], middle, scratch, y));
  PetscCall(BJDBlockDestroy(&middle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* M is definite if it is so on the guards and on their M-orthogonal complement. That holds for
   rough ones too, and takes the values just beyond s out of the iteration. */
static PetscErrorCode ChooseGuards(Test *test, BJDBlock scratch)
{
  const BJDBasis *basis = &test->search->basis;
  BJDContext *context = basis->problem->context;
  const PetscInt end = basis->fixed + PetscMin(test->search->ritz.count, DEFLATED_GUARDS);
  BJDDense H, vectors, scaled, inverse;
  PetscReal *values;

  PetscFunctionBegin;
  test->guards = BJDColumns(basis->V, basis->fixed, end);
  if (!test->guards.width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(test->guards, &test->dual));
  if (!test->folded)
    PetscCall(Shift(test, test->keys[0], BJDColumns(basis->AV, basis->fixed, end),
                    BJDColumns(basis->found.BQ, basis->fixed, end), test->dual));
  for (PetscInt j = 0, next; test->folded && j < test->guards.width; j = next) {
    next = PetscMin(j + scratch.width, test->guards.width);
    PetscCall(Multiply(test, BJDColumns(test->guards, j, next), BJDColumns(scratch, 0, next - j),
                       BJDColumns(test->dual, j, next)));
  }
  PetscCall(BJDBlockGram(test->guards, test->dual, &H));
  PetscCall(BJDDenseEigenHermitian(context, H, PETSC_TRUE, &values, &vectors));
  PetscCall(BJDDenseCreate(&context->arena, H.rows, H.rows, &scaled));
  for (PetscInt j = 0; j < H.rows; j++)
    for (PetscInt i = 0; i < H.rows && values[j] > 0; i++)
      BJD_AT(scaled, j, i) = PetscConj(BJD_AT(vectors, i, j)) / values[j];
  PetscCall(BJDDenseMultiply(&context->arena, vectors, PETSC_FALSE, scaled, &inverse));
  PetscCall(BJDBlockCombine(test->dual, inverse, test->dual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Project(const Test *test, BJDBlock x)
{
  PetscCall(BJDFoundDeflate(&test->search->basis.found, test->search->problem, x));
  return test->guards.width ? BJDBlockProjectOut(test->guards, test->dual, x) : PETSC_SUCCESS;
}

/* z <- the projected K^-1 r. M keeps r free of the eigenvectors, but not of other constraints,
   nor of their errors, which matter when a single column has to shrink by so many digits or the
   gap is tiny. A folded M gets K^-1 B K^-1, which is definite for any Hermitian K. */
static PetscErrorCode Precondition(Test *test, BJDBlock r, BJDBlock scratch, BJDBlock z)
{
  const BJDFound *found = &test->search->basis.found;
  const PetscInt count = r.width == 1 || test->last ? found->Q.width : found->deflated;

  PetscFunctionBegin;
  if (test->last && test->guards.width) PetscCall(BJDBlockProjectOut(test->dual, test->guards, r));
  PetscCall(
      BJDBlockProjectOut(BJDColumns(found->range, 0, count), BJDColumns(found->dual, 0, count), r));
  PetscCall(test->K ? BJDPreconditionerApply(test->K, r, z)
                    : BJDSolveMass(test->search->problem, r, z, &test->failed));
  if (test->K && test->folded) {
    PetscCall(BJDFoundDeflate(found, test->search->problem, z));
    PetscCall(BJDOperatorApply(test->search->problem->B, z, scratch));
    PetscCall(BJDPreconditionerApply(test->K, scratch, z));
  }
  PetscCall(Project(test, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- x + factors p */
static PetscErrorCode Add(BJDBlock p, const BJDComplex factors[], BJDBlock x, PetscReal norms[])
{
  return BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {p, factors}}, NULL, x, norms);
}

enum { X, P, R, Z, IMAGE, BLOCKS };

static PetscErrorCode Iterate(Test *test, const BJDBlock b[BLOCKS], PetscBool *clean)
{
  const double *work = &test->search->problem->context->account.work;
  const PetscInt width = b[X].width;
  BJDComplex rho[BJD_PROBE_COLUMNS], formerRho[BJD_PROBE_COLUMNS], factors[BJD_PROBE_COLUMNS];
  PetscReal norms[BJD_PROBE_COLUMNS], residual = INFINITY, firstRho = 0, firstBound = INFINITY;
  PetscBool positive = PETSC_TRUE, afresh = PETSC_TRUE, stopped;

  PetscFunctionBegin;
  PetscCall(BJDBlockRandom(b[X]));
  PetscCall(Project(test, b[X]));
  PetscCall(Multiply(test, b[X], b[Z], b[R]));
  for (PetscInt step = 0;
       positive && !*clean && (step < LEAST_DEFINITE_STEPS || *work < test->deadline); step++) {
    PetscCall(Precondition(test, b[R], b[IMAGE], b[Z]));
    PetscCall(BJDBlockDots(1, &b[R], b[Z], rho));
    PetscReal allRho = 0;
    for (PetscInt j = 0; j < width; j++) allRho += creal(rho[j]);
    if (afresh) firstRho = allRho;
    for (PetscInt j = 0; !afresh && j < width; j++)
      factors[j] = creal(rho[j]) / creal(formerRho[j]);
    PetscCall(BJDBlockMix(afresh ? 1 : 2, (BJDBlockTerm[]){{b[Z], NULL}, {b[P], factors}}, NULL,
                          b[P], NULL));
    PetscCall(Multiply(test, b[P], b[Z], b[IMAGE]));
    PetscCall(BJDBlockDots(1, &b[P], b[IMAGE], factors));
    for (PetscInt j = 0; j < width; j++) {
      if (!(creal(rho[j]) > 0 && creal(factors[j]) > 0)) positive = PETSC_FALSE;
      factors[j] = positive ? -creal(rho[j]) / creal(factors[j]) : 0;
      formerRho[j] = rho[j];
    }
    PetscCall(Add(b[P], factors, b[X], norms));
    PetscCall(Add(b[IMAGE], factors, b[R], width == 1 ? &residual : NULL));
    PetscReal bound = 0;
    for (PetscInt j = 0; j < width; j++) bound = hypot(bound, norms[j]);
    if (test->failed) break;
    *clean = positive && bound <= (width == 1 ? BJD_SINGLE_BOUND : BJD_PROBE_BOUND);
    PetscCall(BJDIsStopped(test->search->expander.stop, &stopped));
    /* What is left may be a copy of the last value, which shrinks only at length; or else the
     * errors of the products, which the true residual shows. */
    const PetscBool exhausted = allRho < exhaustedShare * firstRho;
    afresh = !*clean && (exhausted || residual <= 3 * test->resolution * bound);
    if (afresh) PetscCall(Multiply(test, b[X], b[Z], b[R]));
    if (afresh && width == 1) PetscCall(BJDBlockNorms(b[R], NULL, &residual));
    if (stopped || (exhausted && bound > firstBound / 2)) break;
    if (afresh && residual <= 6 * test->resolution * bound) break;
    if (exhausted) firstBound = bound;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What has not shrunk leads to the missed vectors, as does a direction of negative curvature. */
static PetscErrorCode Bound(BJDSearch *search, Test *test, PetscInt width, BJDBoundOutcome *outcome)
{
  PetscBool clean = PETSC_FALSE;
  BJDBlock blocks[BLOCKS];

  PetscFunctionBegin;
  for (int k = 0; k < BLOCKS; k++)
    PetscCall(BJDBlockCreate(search->problem->space, width, PETSC_FALSE, &blocks[k]));
  PetscCall(ChooseGuards(test, blocks[Z]));
  PetscCall(Iterate(test, blocks, &clean));
  /* No search would do what so many steps have not. */
  const PetscBool seeds = !clean && !test->failed &&
                          !(test->last && search->problem->context->account.work >= test->deadline);
  *outcome = clean ? BJD_BOUND_HOLDS : seeds ? BJD_BOUND_SEEDED : BJD_BOUND_UNFIT;
  if (seeds) PetscCall(BJDSamplesSeed(search, blocks[X]));
  if (seeds) PetscCall(BJDBasisAppendCopy(&search->basis, blocks[P]));
  for (int k = 0; k < BLOCKS; k++) PetscCall(BJDBlockDestroy(&blocks[k]));
  PetscCall(BJDBlockDestroy(&test->dual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nearer values cannot be told from the last one. */
static PetscReal Edge(const BJDPair *last)
{
  return last->key - 2 * BJDResolution(last);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const PetscBool oneColumn = search->plan.oneColumn;
  BJDPreconditioner diagonal = {0};
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  Test test = {.search = search,
               .K = search->expander.K,
               .resolution = BJDResolution(&last) * last.normBx,
               .side = BJDGoalSide(&search->plan.goal, PETSC_TRUE),
               .keys = {Edge(&last)},
               .deadline = (oneColumn ? 1 + oneColumnEffort : 2) * problem->context->account.work};
  if (oneColumn && problem->dominant) {
    PetscCall(BJDPreconditionerSetDominant(&diagonal, problem->dominant, test.side, Edge(&last)));
    test.K = &diagonal;
  }
  PetscCall(
      Bound(search, &test, oneColumn && !problem->A->onPanels ? 1 : BJD_PROBE_COLUMNS, outcome));
  /* An indefinite preconditioner could let a missed vector shrink. */
  const PetscBool definite = !test.K->apply || test.K->traits.proven || oneColumn;
  if (*outcome == BJD_BOUND_HOLDS && (probe->refuted || !definite)) *outcome = BJD_BOUND_UNFIT;
  PetscCall(BJDPreconditionerReset(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  (void)probe;
  return search->plan.cgBound;
}

const BJDBound BJDCGBound = {"cg", Applies, Run};

/* An inner iteration or a one-sided sweep is not. */
static PetscErrorCode IsHermitian(const BJDProblem *problem, const BJDPreconditioner *K,
                                  PetscBool *hermitian)
{
  PetscReal skew = 0, size = 0;
  BJDBlock x, y;
  BJDDense gram;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(problem->space, BJD_PROBE_COLUMNS, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockRandom(x));
  PetscCall(BJDPreconditionerApply(K, x, y));
  PetscCall(BJDBlockGram(x, y, &gram));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  for (PetscInt j = 0; j < gram.rows; j++)
    for (PetscInt i = 0; i < j; i++) {
      skew = hypot(skew, PetscAbsScalar(BJD_AT(gram, i, j) - PetscConj(BJD_AT(gram, j, i))));
      size = hypot(size, PetscAbsScalar(BJD_AT(gram, i, j)));
    }
  *hermitian = skew < hermitianSkew * size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The search's own if the argument allows it, and else a diagonal one. */
static PetscErrorCode ChoosePreconditioner(Test *test, BJDPreconditioner *diagonal)
{
  const BJDProblem *problem = test->search->problem;
  const BJDPreconditioner *K = test->K = test->search->expander.K;
  PetscBool allowed = K->apply && K->traits.proven;

  PetscFunctionBegin;
  if (test->folded && K->apply && !allowed) PetscCall(IsHermitian(problem, K, &allowed));
  if (allowed) PetscFunctionReturn(PETSC_SUCCESS);
  test->K = test->folded ? NULL : diagonal;
  if (test->folded) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->dominant)
    PetscCall(BJDPreconditionerSetDominant(diagonal, problem->dominant, test->side, test->keys[0]));
  else if (BJDProblemHasEntries(problem))
    PetscCall(BJDPreconditionerSetDiagonal(
        diagonal, problem->space,
        BJDProblemShift(problem, problem->entries, test->side * test->keys[0], test->side)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunLast(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDGoal *goal = &search->plan.goal;
  const PetscReal target = PetscRealPart(goal->target);
  const double work = search->problem->context->account.work;
  BJDPreconditioner diagonal = {0};
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  Test test = {.search = search,
               .last = PETSC_TRUE,
               .folded = !BJDGoalIsEnd(goal),
               .side = BJDGoalSide(goal, PETSC_TRUE),
               .keys = {Edge(&last)},
               .deadline = work + fmax(lastEffort * (work - probe->lastSeconds), leastLastSeconds)};
  if (test.folded) {
    test.keys[0] = target - (goal->side > 0 ? 0 : Edge(&last));
    test.keys[1] = target + (goal->side < 0 ? 0 : Edge(&last));
  }
  /* No value is clearly nearer than one on the target, and a matrix of zeros has no other. */
  if ((test.folded && Edge(&last) <= 0) || search->problem->A->profile.norm == 0) {
    *outcome = BJD_BOUND_HOLDS;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ChoosePreconditioner(&test, &diagonal));
  PetscCall(Bound(search, &test, BJD_PROBE_COLUMNS, outcome));
  PetscCall(BJDPreconditionerReset(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool LastApplies(const BJDProbe *probe, const BJDSearch *search)
{
  return search->problem->hermitian && !probe->refuted &&
         (BJDGoalIsEnd(&search->plan.goal) || !search->problem->mass.singular);
}

const BJDBound BJDLastBound = {"cg", LastApplies, RunLast};
