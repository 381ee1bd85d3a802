/* Chebyshev polynomials that are small on the unwanted part of a (nearly) real spectrum. A step is
   one fused pass with no reduction. They serve as corrections, to filter start vectors, and for
   the completeness probe. */
#include "solver/search.h"

enum { MAX_DEGREE = 2000, PROBE_COLUMNS = 4 };

/* The damped interval. Outside it T_k grows like exp(k Rate()) / 2. */
typedef struct {
  PetscReal centre, radius;
  /* P_1(z) = kind z: 1 gives T_k, and 2 gives U_k, which is larger at the ends of the interval but
 smaller in its bulk, where most eigenvalues are. */
  PetscReal kind;
} Interval;

/* The interval of all values whose rank is above `cut`. */
static Interval Damped(const BJDSearch *search, PetscReal cut)
{
  const BJDProblem *problem = &search->problem;
  const BJDProfile *profile = &problem->A->profile;
  PetscReal low = search->spectrum.bound[0], high = search->spectrum.bound[1];
  const PetscReal margin = 0.05 * (high - low);

  /* A Ritz value beyond an estimated bound proves it wrong. */
  if (search->extremes[0] < low) low = PetscMax(search->extremes[0] - margin, profile->lower);
  if (search->extremes[1] > high) high = PetscMin(search->extremes[1] + margin, profile->upper);
  if (problem->which == BJD_SMALLEST_REAL) low = cut;
  else if (problem->which == BJD_LARGEST_REAL) high = -cut;
  else low = PetscMax(low, cut), high = PetscMin(high, -cut);
  const PetscReal least = 1e-3 * PetscMax(margin, 1e-3 * profile->norm) + (profile->norm == 0);
  if (high - low < least && problem->which == BJD_SMALLEST_REAL) high = low + least;
  else if (high - low < least) low = high - least;
  return (Interval){(low + high) / 2, (high - low) / 2, 1};
}

static PetscReal Rate(Interval interval, BJDComplex value)
{
  return fabs(creal(cacosh((value - interval.centre) / interval.radius)));
}

/* The fastest growth that any eigenvector may have. */
static PetscReal FastestRate(const BJDSearch *search, Interval interval)
{
  const BJDProblem *problem = &search->problem;
  PetscReal rate = 0;

  for (PetscInt j = search->deflated; j < search->locked + search->window; j++) {
    const BJDPair *pair = &search->pairs[j];
    BJDComplex value = pair->value + BJDProblemOutward(problem, pair->value) * pair->residual;
    if (creal(value) < problem->A->profile.lower) value = problem->A->profile.lower;
    if (creal(value) > problem->A->profile.upper) value = problem->A->profile.upper;
    rate = PetscMax(rate, Rate(interval, value));
  }
  /* Lanczos saw the user's deflated vectors too. */
  if (search->deflated || search->locked + search->window == 0)
    for (PetscInt end = 0; end < 2; end++)
      rate = PetscMax(rate, Rate(interval, search->spectrum.bound[end]));
  return rate;
}

static PetscReal Polynomial(Interval interval, PetscInt degree, PetscReal value)
{
  const PetscReal z = (value - interval.centre) / interval.radius;
  PetscReal former = 1, present = interval.kind * z;

  for (PetscInt k = 1; k < degree; k++) {
    const PetscReal next = 2 * z * present - former;
    former = present;
    present = next;
  }
  return present;
}

static void Fill(PetscInt count, BJDComplex value, BJDComplex array[])
{
  for (PetscInt j = 0; j < count; j++) array[j] = value;
}

/* *x <- P_degree((A - centre) / radius) *x. The block may be exchanged for another. */
static PetscErrorCode Filter(BJDOperator *A, Interval interval, PetscInt degree, BJDBlock *x)
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], minusOne[BJD_MAX_WIDTH];
  BJDBlock w[2] = {*x};

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(*x, &w[1]));
  Fill(x->width, -1, minusOne);
  PetscCall(BJDPhaseBegin(A->space->context, BJD_PHASE_PRODUCTS));
  for (PetscInt k = 0; k < degree; k++) {
    Fill(x->width, (k ? 2 : interval.kind) / interval.radius, ofProduct);
    Fill(x->width, -interval.centre * ofProduct[0], ofX);
    PetscCall(BJDOperatorStep(A, &(BJDStep){.x = w[k % 2],
                                            .y = w[1 - k % 2],
                                            .ofProduct = ofProduct,
                                            .ofX = ofX,
                                            .ofY = k ? minusOne : NULL}));
  }
  PetscCall(BJDPhaseEnd(A->space->context));
  *x = w[degree % 2];
  PetscCall(BJDBlockDestroy(&w[1 - degree % 2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With z = (A - centre) / radius and xi_j the same for the Ritz value, t_j = q(z) r_j for
   q(z) = (T_d(z) - T_d(xi)) / (z - xi). Then x_j + c t_j is the filtered Ritz vector, but rounding
   errors are relative to the residual, so single precision costs no final accuracy. The recurrence
   is w_(k+1) = 2 z w_k - w_(k-1) + 2 T_k(xi) r, from w_0 = 0 and w_1 = r. */
static PetscErrorCode FilterResiduals(BJDSearch *search, Interval interval, PetscInt degree,
                                      BJDBlock r, BJDBlock t)
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], ofR[BJD_MAX_WIDTH],
      minusOne[BJD_MAX_WIDTH];
  BJDBlock w[2];

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(r, &w[0]));
  PetscCall(BJDBlockCreateLike(r, &w[1]));
  Fill(r.width, 2 / interval.radius, ofProduct);
  Fill(r.width, -1, minusOne);
  PetscCall(BJDPhaseBegin(search->space->context, BJD_PHASE_PRODUCTS));
  for (PetscInt k = 1; k < degree; k++) {
    for (PetscInt j = 0; j < r.width; j++) {
      const PetscReal source =
          2 * Polynomial(interval, k, creal(search->pairs[search->locked + j].value));
      ofX[j] = -interval.centre * ofProduct[j] + (k == 1 ? source : 0);
      ofR[j] = source - (k == 2);
    }
    PetscCall(BJDOperatorStep(search->problem.A, &(BJDStep){.x = k == 1 ? r : w[k % 2],
                                                            .y = w[1 - k % 2],
                                                            .z = r,
                                                            .ofProduct = ofProduct,
                                                            .ofX = ofX,
                                                            .ofY = k > 2 ? minusOne : NULL,
                                                            .ofZ = k > 1 ? ofR : NULL}));
  }
  PetscCall(BJDPhaseEnd(search->space->context));
  PetscCall(BJDBlockCopy(w[degree % 2], t));
  PetscCall(BJDBlockDestroy(&w[0]));
  PetscCall(BJDBlockDestroy(&w[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the damping starts. */
static PetscReal ChooseCut(const BJDSearch *search, PetscReal wantedRank)
{
  const PetscInt spare = search->ritz - search->window;
  const BJDPair *last = &search->pairs[search->locked + search->window - 1];
  const PetscReal beyond = spare ? last[1].rank : search->beyond;
  PetscReal gap = last->rank - wantedRank;

  /* Rayleigh-Ritz takes out what a second block has caught, but its later values are rough. */
  if (BJDKeepsSecondBlock(&search->method))
    gap = PetscMin(last[3 * spare / 5].rank - wantedRank, 2.5 * gap);
  /* If the guards are all but equal to the last wanted value, the gap that counts is the one to
     the next distinct eigenvalue, where the errors lie. */
  return wantedRank +
         PetscMax(gap, 0.15 * (isfinite(beyond) ? beyond - wantedRank : last->residual));
}

/* The logarithm of the amplification that the inner precision can carry. */
static PetscReal Headroom(PetscBool single)
{
  return log(single ? 1e6 : 1e12);
}

static PetscInt ChooseDegree(BJDSearch *search, Interval interval, PetscInt wanted)
{
  BJDMethod *method = &search->method;
  const BJDPair *pairs = search->pairs + search->locked;
  PetscReal slowest = INFINITY, needed = 1;

  for (PetscInt j = 0; j < wanted; j++) {
    const PetscReal rate = PetscMax(Rate(interval, creal(pairs[j].value)), 1e-9);
    const PetscReal goal = search->pending ? pairs[j].threshold
                                           : PetscMax(pairs[j].threshold, 1e-3 * pairs[j].residual);
    slowest = PetscMin(slowest, rate);
    if (pairs[j].residual > goal)
      needed = PetscMax(needed, log(2 * pairs[j].residual / goal) / rate);
  }
  const PetscReal fastest = FastestRate(search, interval);
  const PetscReal byRange = Headroom(method->single) / PetscMax(fastest - slowest, 0.3 * fastest);
  const PetscReal byGain = log(method->single ? 1e4 : 1e7) / slowest;
  const PetscReal limit =
      PetscMin(PetscMin(byRange, byGain), PetscMin(3 * (double)method->innerSteps, MAX_DEGREE));
  /* An outlier leaves no room for a polynomial that separates the rest. */
  method->brokeDown = (PetscBool)(byRange * slowest < 0.5 && byRange < 10 && search->iteration > 3);
  return (PetscInt)PetscMax(2, ceil(needed / ceil(needed / limit)));
}

PetscErrorCode BJDChebyshevCorrect(BJDSearch *search)
{
  BJDMethod *method = &search->method;
  const PetscInt window = search->window;
  const PetscInt wanted = PetscMax(1, PetscMin(search->pending, window - method->guards));
  const Interval interval =
      Damped(search, ChooseCut(search, search->pairs[search->locked + wanted - 1].rank));
  const PetscInt degree = ChooseDegree(search, interval, wanted);
  BJDBlock r = search->R, room;

  PetscFunctionBegin;
  search->R = (BJDBlock){0};
  if (r.single != method->single) {
    BJDBlock exact = r;
    PetscCall(BJDBlockCreate(search->space, window, method->single, &r));
    PetscCall(BJDBlockCopy(exact, r));
    PetscCall(BJDBlockDestroy(&exact));
  }
  PetscCall(BJDSearchReserve(search, window, &room));
  PetscCall(FilterResiduals(search, interval, degree, r, room));
  PetscCall(BJDBlockDestroy(&r));

  method->innerSteps = PetscMax(degree, method->innerSteps / 2);
  PetscCall(BJDSearchAppend(search, window));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDChebyshevStart(BJDSearch *search, PetscInt width)
{
  const BJDSpectrum *spectrum = &search->spectrum;
  BJDBlock x;

  PetscFunctionBegin;
  if (!spectrum->known || search->locked > search->deflated) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt end = BJDProblemRank(&search->problem, spectrum->ritz[1]) <
                       BJDProblemRank(&search->problem, spectrum->ritz[0]);
  const PetscReal outermost = BJDProblemRank(&search->problem, spectrum->ritz[end]);
  const PetscReal next = BJDProblemRank(&search->problem, spectrum->next[end]);
  Interval interval = Damped(search, outermost + 0.5 * (next - outermost));
  interval.kind = 2;
  const PetscReal degree = PetscMin(
      1.7 * Headroom(search->method.single) / PetscMax(FastestRate(search, interval), 1e-9), 60);
  PetscCall(BJDBlockCreate(search->space, width, search->method.single, &x));
  PetscCall(BJDBlockRandom(x));
  PetscCall(Filter(search->problem.A, interval, (PetscInt)degree, &x));
  PetscCall(BJDSearchAppendCopy(search, x));
  PetscCall(BJDBlockDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the first `known` columns of V out of x, and returns the Frobenius norm of the rest, to
   which it scales x. */
static PetscErrorCode Deflate(BJDSearch *search, PetscInt known, BJDBlock x, PetscReal *norm)
{
  const BJDBlock Q = BJDColumns(search->V, 0, known);
  PetscReal norms[PROBE_COLUMNS];
  BJDComplex factors[PROBE_COLUMNS];
  BJDBlock exact;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(search->space, x.width, PETSC_FALSE, &exact));
  PetscCall(BJDBlockCopy(x, exact));
  PetscCall(BJDBlockProjectOut(Q, Q, exact));
  PetscCall(BJDBlockNorms(exact, NULL, norms));
  *norm = 0;
  for (PetscInt j = 0; j < x.width; j++) *norm = hypot(*norm, norms[j]);
  Fill(x.width, *norm > 0 ? 1 / *norm : 0, factors);
  PetscCall(BJDBlockScale(exact, factors, x));
  PetscCall(BJDBlockDestroy(&exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A missed eigenvector u is orthogonal to the locked ones, and the filter multiplies u^H Z by at
   least its value G at the last wanted eigenvalue. So |u^H Z| <= |filtered and deflated Z| / G.
   For Z uniform on (-1, 1), u^H z has a density of at most 1 / sqrt 2, so with four columns
   |u^H Z| <= rho has a probability of at most (pi^2 / 8) rho^4: one in a million for rho = 0.03. */
PetscErrorCode BJDChebyshevProbe(BJDSearch *search, PetscBool *clean)
{
  const PetscReal rho = 0.03;
  const BJDPair *guards = search->pairs + search->locked;
  PetscReal bound, norm;
  PetscInt trusted = 0;
  BJDPair last;
  BJDBlock x;

  PetscFunctionBegin;
  *clean = PETSC_FALSE;
  if (!search->window) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchLastWanted(search, &last));
  /* Guards are deflated too, as far as they have converged or cannot hold much of such a u. */
  for (const BJDPair *pair = guards; trusted < search->window; pair++, trusted++)
    if (pair->residual > PetscMax(0.1 * (pair->rank - last.rank), 10 * pair->tolerance)) break;
  const PetscReal cut = trusted < search->window ? guards[trusted].rank : guards[trusted - 1].rank;
  Interval interval = Damped(
      search, PetscMax(cut, last.rank + 0.5 * (guards[search->window - 1].rank - last.rank)));
  interval.kind = 2;
  const PetscReal edge = search->problem.which == BJD_LARGEST_MAGNITUDE
                             ? copysign(cabs(last.value), creal(last.value))
                             : creal(last.value);
  const PetscReal rate = Rate(interval, edge);
  const PetscReal fastest = FastestRate(search, interval);
  const PetscReal step =
      BJDOperatorSeconds(search->problem.A, PROBE_COLUMNS, search->method.single);
  PetscReal budget = PetscMax(search->space->context->account.work / step, 200);

  PetscCall(BJDBlockCreate(search->space, PROBE_COLUMNS, search->method.single, &x));
  PetscCall(BJDBlockRandom(x));
  PetscCall(Deflate(search, search->locked + trusted, x, &bound));
  for (PetscInt stage = 0; !*clean; stage++) {
    /* Deflated directions come back from rounding errors, and must not swamp the rest. */
    const PetscReal limit = 1.5 * Headroom(x.single) / PetscMax(fastest, 1e-9);
    const PetscReal needed =
        asinh(PetscMax(1.3 * bound / rho * (stage ? 4 : sinh(rate)), 1)) / rate;
    const PetscInt degree = (PetscInt)ceil(PetscMin(needed, limit));
    if (!(needed <= budget)) break;
    budget -= (double)degree + 5;
    PetscCall(Filter(search->problem.A, interval, degree, &x));
    PetscCall(Deflate(search, search->locked + trusted, x, &norm));
    const PetscReal shrinkage = norm / fabs(Polynomial(interval, degree, edge));
    bound *= shrinkage;
    *clean = (PetscBool)(bound <= rho);
    if (!(shrinkage < 0.9)) break;
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
