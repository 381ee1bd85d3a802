/* The probe by a Chebyshev filter on random vectors. */
#include "solver/certify/certify.h"

/* Takes the first `known` columns of V out of x, and returns the Frobenius norm of the rest, to
   which it scales x. */
static PetscErrorCode Deflate(const BJDSearch *search, PetscInt known, BJDBlock x, PetscReal *norm)
{
  const BJDBlock Q = BJDColumns(search->basis.V, 0, known);
  PetscReal norms[BJD_PROBE_COLUMNS];
  BJDComplex factors[BJD_PROBE_COLUMNS];
  BJDBlock exact;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(search->problem->space, x.width, PETSC_FALSE, &exact));
  PetscCall(BJDBlockCopy(x, exact));
  PetscCall(BJDBlockProjectOut(Q, Q, exact));
  PetscCall(BJDBlockNorms(exact, NULL, norms));
  *norm = 0;
  for (PetscInt j = 0; j < x.width; j++) *norm = hypot(*norm, norms[j]);
  BJDFill(x.width, *norm > 0 ? 1 / *norm : 0, factors);
  PetscCall(BJDBlockScale(exact, factors, x));
  PetscCall(BJDBlockDestroy(&exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool BJDChebyshevTrusts(const BJDPair *guard, const BJDPair *last)
{
  return guard->residual <= PetscMax(0.1 * (guard->key - last->key), 10 * guard->tolerance);
}

/* A missed eigenvector u is orthogonal to the found ones, and the filter multiplies u^H Z by at
   least its value G at the last wanted eigenvalue. So |u^H Z| <= |filtered and deflated Z| / G. */
static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const PetscReal rho = BJD_PROBE_BOUND;
  const BJDPair *guards = search->ritz.pairs;
  PetscReal bound, norm;
  PetscInt trusted = 0;
  BJDPair last;
  BJDBlock x;

  PetscFunctionBegin;
  (void)probe;
  if (!search->ritz.measured) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &last));
  while (trusted < search->ritz.measured && BJDChebyshevTrusts(&guards[trusted], &last)) trusted++;
  const PetscReal cut =
      trusted < search->ritz.measured ? guards[trusted].key : guards[trusted - 1].key;
  BJDInterval interval = BJDChebyshevInterval(
      &search->expander,
      PetscMax(cut, last.key + 0.5 * (guards[search->ritz.measured - 1].key - last.key)));
  interval.kind = 2;
  const PetscReal edge = search->plan.goal.order == BJD_LARGEST_MAGNITUDE
                             ? copysign(cabs(last.value), creal(last.value))
                             : creal(last.value);
  const PetscReal rate = BJDGrowthRate(interval, edge);
  const PetscReal fastest = BJDChebyshevFastestRate(&search->expander, interval);
  const PetscReal step =
      BJDOperatorSeconds(search->problem->A, BJD_PROBE_COLUMNS, search->plan.single);
  PetscReal budget = PetscMax(search->problem->context->account.work / step, 200);

  PetscCall(BJDOperatorCreateOperand(
      search->problem->A, BJDShape(search->problem->space, BJD_PROBE_COLUMNS, search->plan.single),
      &x));
  PetscCall(BJDBlockRandom(x));
  PetscCall(Deflate(search, search->basis.fixed + trusted, x, &bound));
  for (PetscInt stage = 0; *outcome != BJD_BOUND_HOLDS; stage++) {
    /* Deflated directions come back from rounding errors, and must not swamp the rest. */
    const PetscReal limit = 1.5 * log(headroom[x.single]) / PetscMax(fastest, 1e-9);
    const PetscReal needed =
        asinh(PetscMax(1.3 * bound / rho * (stage ? 4 : sinh(rate)), 1)) / rate;
    const PetscInt degree = (PetscInt)ceil(PetscMin(needed, limit));
    if (!(needed <= budget)) break;
    budget -= (double)degree + 5;
    PetscCall(BJDPolynomialApply(search->problem->A, interval, degree, &x));
    PetscCall(Deflate(search, search->basis.fixed + trusted, x, &norm));
    const PetscReal shrinkage = norm / fabs(BJDPolynomial(interval, degree, edge));
    bound *= shrinkage;
    if (bound <= rho) *outcome = BJD_BOUND_HOLDS;
    if (!(shrinkage < 0.9)) break;
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  return !probe->refuted && search->plan.filtersStart;
}

const BJDBound BJDChebyshevBound = {"chebyshev", Applies, Run};
