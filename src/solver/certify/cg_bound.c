/* The probe by conjugate gradients. Nothing is missing below s if M = A - s B is positive definite
   beside the found vectors. If it is not, then by Sylvester's law K^-1 M has an eigenvalue mu <= 0
   for any definite K, with a left eigenvector y. Conjugate gradients for M x = 0 multiply y^H x by
   a polynomial that is 1 at 0 and has only positive roots, unless they meet a direction of negative
   curvature. So |y^H x| cannot shrink, however poorly K treats the missed vector, and the iterates
   bound it for the random start as in chebyshev_bound.c. */
#include "block/lapack.h"
#include "solver/certify/certify.h"

static const double oneColumnEffort = 4; /* trial: of the solve's time */
enum { DEFLATED_GUARDS = 16 };           /* trial */

typedef struct {
  const BJDSearch *search;
  const BJDPreconditioner *K;
  PetscReal resolution;
  PetscReal side, key;   /* M = side A - key B */
  BJDBlock guards, dual; /* I - guards dual^H projects M-orthogonally */
} Test;

/* y <- side Ax - key Bx */
static PetscErrorCode Shift(const Test *test, BJDBlock Ax, BJDBlock Bx, BJDBlock y)
{
  BJDComplex ofA[BJD_MAX_WIDTH], ofB[BJD_MAX_WIDTH];

  BJDFill(y.width, test->side, ofA);
  BJDFill(y.width, -test->key, ofB);
  return BJDBlockMix(2, (BJDBlockTerm[]){{Ax, ofA}, {Bx, ofB}}, NULL, y, NULL);
}

/* An inexact operator, as one of differences, gets vectors of about the length 1. */
static PetscErrorCode Multiply(const Test *test, BJDBlock x, BJDBlock scratch, BJDBlock y)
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
  PetscCall(Shift(test, y, problem->B ? scratch : x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* M is definite if it is so on the guards and on their M-orthogonal complement. That holds for
   rough ones too, and takes the values just beyond s out of the iteration. */
static PetscErrorCode ChooseGuards(Test *test)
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
  PetscCall(Shift(test, BJDColumns(basis->AV, basis->fixed, end),
                  BJDColumns(basis->found.BQ, basis->fixed, end), test->dual));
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
   nor of their errors, which matter when a single column has to shrink by so many digits. */
static PetscErrorCode Precondition(const Test *test, BJDBlock r, BJDBlock z)
{
  const BJDFound *found = &test->search->basis.found;

  const PetscInt count = r.width == 1 ? found->Q.width : found->deflated;
  PetscCall(
      BJDBlockProjectOut(BJDColumns(found->range, 0, count), BJDColumns(found->dual, 0, count), r));
  PetscCall(BJDPreconditionerApply(test->K, r, z));
  return Project(test, z);
}

/* x <- x + factors p */
static PetscErrorCode Add(BJDBlock p, const BJDComplex factors[], BJDBlock x, PetscReal norms[])
{
  return BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {p, factors}}, NULL, x, norms);
}

enum { X, P, R, Z, IMAGE, BLOCKS };

static PetscErrorCode Iterate(const Test *test, const BJDBlock b[BLOCKS], PetscBool *clean)
{
  const double *work = &test->search->problem->context->account.work,
               deadline = (test->search->plan.oneColumn ? 1 + oneColumnEffort : 2) * *work;
  const PetscInt width = b[X].width;
  BJDComplex rho[BJD_PROBE_COLUMNS], formerRho[BJD_PROBE_COLUMNS], factors[BJD_PROBE_COLUMNS];
  PetscReal norms[BJD_PROBE_COLUMNS], residual = INFINITY;
  PetscBool positive = PETSC_TRUE, afresh = PETSC_TRUE, stopped;

  PetscFunctionBegin;
  PetscCall(BJDBlockRandom(b[X]));
  PetscCall(Project(test, b[X]));
  PetscCall(Multiply(test, b[X], b[Z], b[R]));
  for (PetscInt step = 0; positive && !*clean && (step < LEAST_DEFINITE_STEPS || *work < deadline);
       step++) {
    PetscCall(Precondition(test, b[R], b[Z]));
    PetscCall(BJDBlockDots(1, &b[R], b[Z], rho));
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
    *clean = positive && bound <= (width == 1 ? BJD_SINGLE_BOUND : BJD_PROBE_BOUND);
    PetscCall(BJDIsStopped(test->search->expander.stop, &stopped));
    /* What is left may be a copy of the last value, which never shrinks; or else the errors of the
     * products, which the true residual shows. */
    afresh = !*clean && residual <= 3 * test->resolution * bound;
    if (afresh) PetscCall(Multiply(test, b[X], b[Z], b[R]));
    if (afresh) PetscCall(BJDBlockNorms(b[R], NULL, &residual));
    if (stopped || (afresh && residual <= 6 * test->resolution * bound)) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  BJDPreconditioner diagonal = {0};
  Test test = {.search = search,
               .K = search->expander.K,
               .side = BJDGoalSide(&search->plan.goal, PETSC_TRUE)};
  PetscBool clean = PETSC_FALSE;
  BJDBlock blocks[BLOCKS];
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  test.key = last.key - 2 * BJDResolution(&last); /* nearer values cannot be told from it */
  test.resolution = BJDResolution(&last) * last.normBx;
  if (search->plan.oneColumn && search->problem->dominant) {
    PetscCall(
        BJDPreconditionerSetDominant(&diagonal, search->problem->dominant, test.side, test.key));
    test.K = &diagonal;
  }
  PetscCall(ChooseGuards(&test));
  for (int k = 0; k < BLOCKS; k++)
    PetscCall(BJDBlockCreate(
        search->problem->space,
        search->plan.oneColumn && !search->problem->A->onPanels ? 1 : BJD_PROBE_COLUMNS,
        PETSC_FALSE, &blocks[k]));
  PetscCall(Iterate(&test, blocks, &clean));
  /* An indefinite preconditioner could let a missed vector shrink. */
  const PetscBool trusted =
      !probe->refuted && (search->expander.K->traits.proven || search->plan.oneColumn);
  *outcome = !clean ? BJD_BOUND_SEEDED : trusted ? BJD_BOUND_HOLDS : BJD_BOUND_UNFIT;
  /* What has not shrunk leads to the missed vectors, as does a direction of negative curvature. */
  if (!clean) PetscCall(BJDSamplesSeed(search, blocks[X]));
  if (!clean) PetscCall(BJDBasisAppendCopy(&search->basis, blocks[P]));
  for (int k = 0; k < BLOCKS; k++) PetscCall(BJDBlockDestroy(&blocks[k]));
  PetscCall(BJDBlockDestroy(&test.dual));
  PetscCall(BJDPreconditionerReset(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  (void)probe;
  return search->plan.cgBound;
}

const BJDBound BJDCGBound = {"cg", Applies, Run};
