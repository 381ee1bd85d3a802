/* The probe of a Hermitian problem without a definite preconditioner, for a search on an inverse or
   a polynomial T. With the found pairs deflated, a missed eigenvalue gives T one beyond a bar. The
   Lanczos polynomials of random vectors bound their share of any such eigenvector, as in
   block/definite.c.
 */
#include "solver/certify/certify.h"

static const double guardOverlap = 1e-3; /* trial: of a missed vector, squared */

enum { COLUMNS = BJD_PROBE_COLUMNS };

typedef struct {
  const BJDProblem *problem;
  BJDTransform T;
  BJDBlock Q, BQ;                 /* deflated */
  BJDBlock v[2], image, solution; /* the Lanczos vectors have the lengths beta */
  PetscBool direct;               /* there is no B, and T takes the vectors themselves */
  BJDRecurrences recurrences;
} Test;

/* Active vectors are deflated too, which widens the gap. One with the uncertainty e at the distance
   d from the region holds at most e / d of a missed eigenvector. *overlap <- the sum of those
   squares. One that has converged counts as found. On one side of a target only those serve,
   since the values of T on the other have no limit. */
static PetscErrorCode TrustGuards(const BJDSearch *search, PetscReal radius, PetscInt *trusted,
                                  PetscReal *overlap)
{
  const BJDBasis *basis = &search->basis;
  const BJDBlock guards = BJDColumns(basis->V, basis->fixed, basis->fixed + search->ritz.count);
  BJDPair *pairs;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&search->problem->context->arena, guards.width, &pairs));
  PetscCall(BJDMeasureVectors(search->problem, guards, pairs));
  *overlap = 0;
  for (*trusted = 0; *trusted < guards.width; ++*trusted) {
    const BJDPair *pair = &pairs[*trusted];
    const PetscReal distance = BJDGoalKey(&search->plan.goal, pair->value) - radius;
    if (pair->residual <= 10 * pair->tolerance && distance > -BJDResolution(pair)) continue;
    const PetscReal sum = *overlap + PetscSqr(BJDUncertainty(pair) / distance);
    if (search->plan.goal.side != 0 || !(distance > 0 && sum <= guardOverlap)) break;
    *overlap = sum;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Deflates x, and sets its image and its lengths. */
static PetscErrorCode Settle(Test *test, BJDBlock x, PetscReal lengths[])
{
  const BJDProblem *problem = test->problem;
  BJDComplex squares[COLUMNS];

  PetscFunctionBegin;
  if (problem->eliminated.rows) PetscCall(BJDBlockWeigh(x, problem->eliminated.mask, x));
  if (problem->mass.mask) PetscCall(BJDBlockWeigh(x, problem->mass.mask, x));
  PetscCall(BJDBlockProjectOut(test->Q, test->BQ, x));
  if (test->direct) test->image = x;
  else PetscCall(BJDOperatorApply(problem->B, x, test->image));
  PetscCall(BJDBlockDots(1, &x, test->image, squares));
  for (int j = 0; j < x.width; j++)
    lengths[j] = sqrt(creal(squares[j]) < DBL_MIN ? DBL_MIN : creal(squares[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An eigenvector u of the value theta has u^H B v = theta u^H z for these vectors v, or if they are
 * direct, u^H z. */
static PetscErrorCode Begin(Test *test)
{
  PetscFunctionBegin;
  test->recurrences.columns = test->v[0].width;
  PetscCall(BJDBlockRandom(test->direct ? test->v[0] : test->image));
  if (!test->direct) {
    PetscCall(BJDBlockProjectOut(test->BQ, test->Q, test->image));
    PetscCall(test->T.type->apply(&test->T, (BJDBlock){0}, test->image, test->v[0]));
  }
  PetscCall(Settle(test, test->v[0], test->recurrences.beta[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Step(Test *test)
{
  BJDRecurrences *r = &test->recurrences;
  const PetscInt k = r->steps++;
  const BJDBlock present = test->v[k % 2], former = test->v[1 - k % 2];
  BJDComplex dots[COLUMNS], factors[3][COLUMNS];

  PetscFunctionBegin;
  PetscCall(test->T.type->apply(&test->T, (BJDBlock){0}, test->image, test->solution));
  PetscCall(BJDBlockDots(1, &test->image, test->solution, dots));
  for (int j = 0; j < present.width; j++) {
    r->alpha[k][j] = creal(dots[j]) / r->beta[k][j] / r->beta[k][j];
    factors[0][j] = 1 / r->beta[k][j];
    factors[1][j] = -r->alpha[k][j] / r->beta[k][j];
    factors[2][j] = k ? -r->beta[k][j] / r->beta[k - 1][j] : 0;
  }
  const BJDBlockTerm terms[] = {
      {test->solution, factors[0]}, {present, factors[1]}, {former, factors[2]}};
  PetscCall(BJDBlockMix(k ? 3 : 2, terms, NULL, former, NULL));
  PetscCall(Settle(test, former, r->beta[k + 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For about as long as the solve has taken. An eigenvector with the mass 1 is at least
   |B|^-1/2 long. */
static PetscErrorCode Iterate(const BJDSearch *search, Test *test, PetscReal bar,
                              BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const PetscReal allowed = (test->v[0].width == 1 ? BJD_SINGLE_BOUND : BJD_PROBE_BOUND) *
                            (test->direct ? 1 : bar) /
                            sqrt(problem->B ? problem->B->profile.norm : 1);
  const double *work = &problem->context->account.work, deadline = 2 * *work;
  const BJDRecurrences *r = &test->recurrences;
  PetscBool stopped = PETSC_FALSE;
  PetscReal bound = DBL_MAX;

  PetscFunctionBegin;
  PetscCall(Begin(test));
  while (bound > allowed && isfinite(bound) && !stopped && r->steps < FLOOR_STEPS &&
         (r->steps < LEAST_DEFINITE_STEPS || *work < deadline)) {
    PetscCall(Step(test));
    bound = test->T.negative ? 0 : BJDRecurrenceBound(r, bar, -1);
    if (test->T.eitherSign || test->T.negative) bound = fmax(bound, BJDRecurrenceBound(r, -bar, 1));
    PetscCall(BJDIsStopped(search->expander.stop, &stopped));
  }
  if (bound <= allowed && !stopped) *outcome = BJD_BOUND_HOLDS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Bound(BJDSearch *search, Test *test, BJDBlock shape, BJDBoundOutcome *outcome)
{
  BJDBlock *const blocks[] = {&test->v[0], &test->v[1], &test->solution, &test->image};
  PetscReal overlap = 0;
  PetscInt trusted = 0;
  BJDBlock rounded = {0};
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal radius = PetscMin(last.key, search->plan.goal.reach);
  const PetscReal bar = test->T.type->leastModulus(&test->T, radius);
  if (!(bar > 0 && isfinite(bar))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TrustGuards(search, radius, &trusted, &overlap));
  test->Q = BJDColumns(search->basis.V, 0, search->basis.fixed + trusted);
  test->BQ = BJDColumns(search->basis.found.BQ, 0, test->Q.width);
  if (shape.single) {
    PetscCall(BJDBlockCreate(shape.space, test->Q.width, PETSC_TRUE, &rounded));
    PetscCall(BJDBlockCopy(test->Q, rounded));
    test->BQ = test->Q = rounded;
    /* Rounding moves a value by up to eps |A|, and the slope of T is at most degree^2 T. */
    overlap += FLT_EPSILON * PetscSqr((double)test->T.power) * search->problem->A->profile.norm /
               fabs(test->T.interval.radius);
  }
  for (int k = 0; k < 4 - (int)test->direct; k++) PetscCall(BJDBlockCreateLike(shape, blocks[k]));
  /* What is left of a missed eigenvector has a Rayleigh quotient beyond this. */
  PetscCall(Iterate(search, test, bar * (1 - 3 * overlap), outcome));
  for (int k = 0; k < 4 - (int)test->direct; k++) PetscCall(BJDBlockDestroy(blocks[k]));
  PetscCall(BJDBlockDestroy(&rounded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where each column costs, one will do in double precision, whose errors stay far below its bound.
 */
static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDPlan *plan = &search->plan;
  Test test = {.problem = search->problem, .direct = BJDPlanHasOneSequence(plan)};
  const BJDBlock shape =
      BJDShape(search->problem->space, test.direct && !plan->single ? 1 : COLUMNS, plan->single);

  PetscFunctionBegin;
  (void)probe;
  PetscCall(BJDKrylovTransform(&search->expander, 0, shape, &test.T));
  PetscCall(Bound(search, &test, shape, outcome));
  PetscCall(BJDTransformReset(&test.T));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  if (search->plan.transform == BJD_CHEBYSHEV_POLYNOMIAL) return !probe->refuted;
  return !probe->refuted && search->plan.expansion->lanczos &&
         (!BJDGoalIsEnd(&search->plan.goal) || search->expander.K->traits.outside);
}

const BJDBound BJDLanczosBound = {"lanczos", Applies, Run};
