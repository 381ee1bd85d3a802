/* Start cheap, watch the rate of convergence, and step up when that promises to save time. A step
   is also put off until a part of its cost has been spent without it, which bounds the loss from a
   wrong forecast. */
#include "solver/policy.h"
#include "block/memory.h"

/* Nominal seconds that are not worth saving, and that are not worth hesitating over. */
static const double negligibleSeconds = 0.03, cheapSeconds = 3;

enum { MAX_APPROACHES = 4 };

static PetscBool MayPrecondition(const BJDPolicy *policy)
{
  return (PetscBool)(!policy->settings->pc && BJDProblemHasEntries(&policy->search->problem) &&
                     policy->settings->inner != BJD_INNER_CHEBYSHEV && !policy->wholeSpace);
}

static PetscBool MayFactor(const BJDPolicy *policy)
{
  /* MINRES cannot use the indefinite factors of an interior shift. */
  return (PetscBool)(MayPrecondition(policy) && !policy->noFactor &&
                     (policy->settings->inner != BJD_INNER_MINRES ||
                      policy->search->problem.which != BJD_TARGET_MAGNITUDE));
}

/* Whether the wanted values belong to the small rows of a matrix that also has far larger ones. */
static PetscBool IsGraded(const BJDProblem *problem)
{
  const BJDProfile *p = &problem->A->profile;
  const PetscReal ratio = 100;

  if (!problem->A->aij) return PETSC_FALSE;
  switch (problem->which) {
  case BJD_SMALLEST_REAL:
    return (PetscBool)(p->largestDiagonal >
                           ratio * PetscMax(p->smallestSum, -p->smallestDiagonal) &&
                       (p->smallestDiagonal > 0 || p->largestDiagonal > ratio * -p->lower));
  case BJD_LARGEST_REAL:
    return (PetscBool)(-p->smallestDiagonal >
                           ratio * PetscMax(p->smallestSum, p->largestDiagonal) &&
                       (p->largestDiagonal < 0 || -p->smallestDiagonal > ratio * p->upper));
  case BJD_TARGET_MAGNITUDE:
    return (PetscBool)(p->norm > ratio * PetscMax(p->smallestSum, PetscAbsScalar(problem->target)));
  default:
    return PETSC_FALSE;
  }
}

static PetscErrorCode EstimateSpectrum(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;
  const BJDProblem *problem = &search->problem;
  const BJDProfile *profile = &problem->A->profile;
  const PetscInt far = problem->which == BJD_SMALLEST_REAL  ? 1
                       : problem->which == BJD_LARGEST_REAL ? 0
                                                            : -1;

  PetscFunctionBegin;
  search->spectrum.bound[0] = PetscMax(profile->lower, -1.5 * profile->norm);
  search->spectrum.bound[1] = PetscMin(profile->upper, 1.5 * profile->norm);
  if (problem->B || !policy->nearlyHermitian || search->graded || policy->wholeSpace)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPolicySetMethod(policy));
  PetscCall(
      BJDEstimateSpectrum(problem->A, NULL, search->method.single, 20, far, &search->spectrum));
  if (!problem->hermitian) {
    search->spectrum.bound[0] = PetscMax(search->spectrum.bound[0] - profile->skew, profile->lower);
    search->spectrum.bound[1] = PetscMin(search->spectrum.bound[1] + profile->skew, profile->upper);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double FactorSeconds(const BJDPolicy *policy)
{
  const PetscInt solves = 12 * (policy->search->pending + 4);
  return policy->factor->seconds + (double)solves * policy->factor->columnSeconds;
}

static PetscErrorCode NoteFactor(BJDPolicy *policy, const char *reason)
{
  BJDSearch *search = policy->search;
  const BJDComplex pole = search->method.pole * search->problem.unit;

  return BJDNote(&search->choices, "iteration %" PetscInt_FMT ": factorization at %g%+gi, since %s",
                 search->iteration, creal(pole), cimag(pole), reason);
}

/* Some problems are known to be hard before the first iteration. */
static PetscErrorCode FactorAtOnce(BJDPolicy *policy, PetscBool *done)
{
  BJDSearch *search = policy->search;
  const BJDProblem *problem = &search->problem;
  const BJDSpectrum *spectrum = &search->spectrum;
  const PetscReal margin = 0.05 * (spectrum->ritz[1] - spectrum->ritz[0]),
                  target = PetscRealPart(problem->target);
  const PetscBool interior = (PetscBool)(problem->which == BJD_TARGET_MAGNITUDE);
  const PetscBool deep =
      (PetscBool)(interior && spectrum->known && target > spectrum->ritz[0] + margin &&
                  target < spectrum->ritz[1] - margin);
  const double affordable = deep || problem->singularB ? 200 * cheapSeconds : cheapSeconds;

  PetscFunctionBegin;
  *done = PETSC_FALSE;
  if (!MayFactor(policy) ||
      !(interior || (problem->singularB && (search->graded || !search->method.inverseB.factor))))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (BJDFactorAnalysisSeconds(problem->A->nonzeros) > affordable)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDAnalyzeFactor(policy));
  if (policy->factor && policy->factor->seconds <= affordable)
    PetscCall(BJDUseFactor(policy, done));
  if (*done)
    PetscCall(NoteFactor(policy, interior ? "iterations are slow near a target" : "B is singular"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPolicyStart(BJDPolicy *policy, BJDSearch *search, const BJDSettings *settings)
{
  BJDProblem *problem = &search->problem;
  const BJDProfile *profile = &problem->A->profile;
  const PetscBool exterior = (PetscBool)(problem->which != BJD_TARGET_MAGNITUDE);
  PetscBool none = PETSC_TRUE, factored;

  PetscFunctionBegin;
  BJDBudget budget;
  PetscCall(BJDBudgetMeasure(search->space->context, settings->maxGigabytes, &budget));
  *policy = (BJDPolicy){
      .settings = settings, .search = search, .masslessPivots = -1, .memory = budget.host};
  if (settings->pc) PetscCall(PetscObjectTypeCompare((PetscObject)settings->pc, PCNONE, &none));
  policy->userPC = (PetscBool)!none;
  PetscCall(BJDPolicyCheckSettings(policy));
  search->graded = IsGraded(problem);
  search->stiff = (PetscBool)(search->graded && profile->norm > 1e12 * profile->smallestSum);
  search->spectrum.known = PETSC_FALSE;
  /* The errors of a dense solve are relative to the largest rows, unless Jacobi's method mends
   * them. A singular B gives the whole space no orthonormal basis. */
  const PetscBool uneven = (PetscBool)(search->stiff || (search->graded && !problem->hermitian));
  policy->wholeSpace = (PetscBool)(search->space->globalRows <= BJD_WHOLE_SPACE_ROWS &&
                                   !(problem->hermitian && problem->singularB) &&
                                   (!uneven || (problem->hermitian && exterior)));
  policy->nearlyHermitian =
      (PetscBool)(problem->hermitian ||
                  (problem->A->aij && !search->graded && profile->skew <= 0.03 * profile->norm));

  search->petrov =
      (PetscBool)((problem->B && !problem->hermitian) || (!exterior && !policy->wholeSpace));
  search->testOfB = 1;
  /* The error of a non-normal eigenvalue is its residual times a condition number. */
  search->strictness = problem->hermitian                       ? 0.8
                       : policy->nearlyHermitian && !problem->B ? 0.2
                                                                : 0.01;
  PetscCall(EstimateSpectrum(policy));
  if (problem->hermitian || !exterior) {
    search->method.pole = BJDChoosePole(search);
    search->method.hasPole = PETSC_TRUE;
  }
  /* MINRES can take no indefinite factors of A - pole B, which would keep the null space of B out.
   */
  const PetscBool needsFinitePart =
      (PetscBool)(problem->singularB && settings->inner == BJD_INNER_MINRES &&
                  problem->which != BJD_SMALLEST_REAL);
  if (problem->B && problem->B->aij && (problem->hermitian ? needsFinitePart : exterior))
    PetscCall(BJDFactorMass(policy));

  PetscCall(FactorAtOnce(policy, &factored));
  if (policy->userPC && !policy->wholeSpace) {
    /* A non-Hermitian spectrum is known too little to place a pole before the first iteration. */
    if (search->method.hasPole) PetscCall(BJDUseUserPC(policy));
    else policy->userPCPending = PETSC_TRUE;
  } else if (!factored && MayPrecondition(policy) &&
             (search->graded ||
              (problem->B && (problem->hermitian || !search->method.inverseB.factor)))) {
    PetscCall(BJDUseDiagonal(policy));
    PetscCall(BJDNote(&search->choices, "diagonal preconditioner, since %s",
                      problem->B ? "there is a mass matrix" : "the rows differ widely in size"));
  }
  if (policy->wholeSpace)
    PetscCall(BJDNote(&search->choices,
                      "the first basis is the whole space, since it has at most %d rows",
                      BJD_WHOLE_SPACE_ROWS));
  PetscCall(BJDPolicySetMethod(policy));
  if (search->method.inner == BJD_INNER_CHEBYSHEV && settings->inner == BJD_INNER_AUTO)
    PetscCall(BJDNote(&search->choices,
                      "Chebyshev corrections, the cheapest at an end of a real spectrum"));
  if (search->method.krylov)
    PetscCall(BJDNote(&search->choices, "Arnoldi steps, which see all round a complex spectrum"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One pole serves only values that lie close together, compared with the whole spectrum. */
static PetscBool WantedValuesCluster(const BJDSearch *search)
{
  const BJDPair *pairs = search->pairs + search->locked;
  const PetscScalar pole = BJDScalarFromComplex(pairs->value);

  if (search->problem.which == BJD_TARGET_MAGNITUDE || search->problem.hermitian || search->stiff)
    return PETSC_TRUE;
  for (PetscInt j = 0; j < PetscMin(search->window, PetscMax(search->pending, 1)); j++)
    if (cabs(pairs[j].value - pole) > 0.15 * (search->extremes[1] - search->extremes[0]))
      return PETSC_FALSE;
  return PETSC_TRUE;
}

static PetscBool Pays(const BJDPolicy *policy, double seconds, PetscBool desperate)
{
  const double spent = policy->search->space->context->account.work -
                       (policy->search->method.K.factor ? policy->progress.startWork : 0);
  return (PetscBool)(desperate || (policy->progress.remaining > 2 * seconds + negligibleSeconds &&
                                   spent > 0.25 * seconds));
}

static PetscErrorCode ConsiderNewPole(BJDPolicy *policy, PetscBool desperate, PetscBool *changed)
{
  BJDSearch *search = policy->search;
  const BJDComplex value = search->pairs[search->locked].value;
  const PetscScalar former = search->method.pole;

  PetscFunctionBegin;
  if (search->problem.which == BJD_TARGET_MAGNITUDE || policy->progress.count < 4)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (cabs(BJDChoosePole(search) - value) > 0.3 * cabs(former - value))
    PetscFunctionReturn(PETSC_SUCCESS);
  const double iteration = (search->space->context->account.work - policy->progress.startWork) /
                           (double)policy->progress.count;
  if (!desperate && policy->progress.remaining < 2 * policy->factor->seconds + 10 * iteration)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (policy->poleMoves++ > 10 + 2 * search->locked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDUseFactor(policy, changed));
  if (*changed) PetscCall(NoteFactor(policy, "the wanted values lie far from the last shift"));
  *changed = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConsiderPreconditioner(BJDPolicy *policy, PetscBool desperate,
                                             PetscBool *changed)
{
  BJDSearch *search = policy->search;
  const BJDProblem *problem = &search->problem;
  const BJDProfile *profile = &problem->A->profile;
  const double nonzeros = problem->A->nonzeros, remaining = policy->progress.remaining;
  /* Its set-up, and some thirty applications to each wanted column. */
  const double incomplete =
      nonzeros * (6e-7 + 2.4e-7 * (double)(search->pending + 4)) / search->space->context->ranks;

  PetscFunctionBegin;
  if (MayFactor(policy) && !policy->factor &&
      Pays(policy, 2 * BJDFactorAnalysisSeconds(nonzeros), desperate))
    PetscCall(BJDAnalyzeFactor(policy));
  const double direct = policy->factor ? FactorSeconds(policy) : INFINITY;
  const PetscBool directIsClose =
      (PetscBool)(direct < 5 * incomplete + cheapSeconds || policy->triedIncomplete);
  if (policy->factor && directIsClose && Pays(policy, direct, desperate)) {
    PetscCall(BJDUseFactor(policy, changed));
    if (*changed)
      PetscCall(
          NoteFactor(policy, desperate ? "the iteration stalled" : "it is forecast to be faster"));
    policy->formerRemaining = 0;
    *changed = PETSC_TRUE;
  } else if (policy->formerRemaining > 0) {
    PetscFunctionReturn(PETSC_SUCCESS);
  } else if (!policy->triedDiagonal && profile->norm > 30 * profile->smallestSum &&
             problem->which != BJD_LARGEST_MAGNITUDE &&
             Pays(policy, 2 * incomplete / 3, desperate) && !(policy->factor && directIsClose)) {
    PetscCall(BJDUseDiagonal(policy));
    *changed = PETSC_TRUE;
  } else if (!policy->triedIncomplete && problem->which != BJD_LARGEST_MAGNITUDE &&
             (policy->noFactor || (policy->factor && !directIsClose)) &&
             (policy->settings->inner != BJD_INNER_MINRES ||
              problem->which != BJD_TARGET_MAGNITUDE) &&
             Pays(policy, incomplete, desperate)) {
    PetscCall(BJDUseIncomplete(policy, changed));
    if (!*changed && search->graded) PetscCall(BJDUseDiagonal(policy));
    *changed = PETSC_TRUE;
  }
  if (*changed && !search->method.K.factor) {
    policy->formerRemaining = remaining;
    PetscCall(BJDNote(&search->choices,
                      "iteration %" PetscInt_FMT ": preconditioner %s, since convergence is slow",
                      search->iteration, BJDPreconditionerName(&search->method.K)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An inexact preconditioner is on trial, and goes if the forecast with it is no better. */
static PetscErrorCode JudgeTrial(BJDPolicy *policy, PetscBool *changed)
{
  BJDSearch *search = policy->search;

  PetscFunctionBegin;
  if (policy->formerRemaining == 0 || policy->progress.count < 8)
    PetscFunctionReturn(PETSC_SUCCESS);
  *changed = (PetscBool)(policy->progress.remaining > 2 * policy->formerRemaining);
  policy->formerRemaining = 0;
  if (!*changed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDNote(&search->choices,
                    "iteration %" PetscInt_FMT ": preconditioner %s dropped, since it did not help",
                    search->iteration, BJDPreconditionerName(&search->method.K)));
  PetscCall(search->graded || search->problem.B ? BJDUseDiagonal(policy)
                                                : BJDPreconditionerReset(&search->method.K));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Chebyshev polynomial for a real interval cannot sort values that lie off the axis. */
static PetscBool RitzValuesAreComplex(const BJDSearch *search)
{
  const BJDPair *pairs = search->pairs + search->locked;
  const PetscReal gap = pairs[search->window - 1].rank - pairs->rank;

  for (PetscInt j = 0; j < search->window; j++)
    if (fabs(cimag(pairs[j].value)) > 0.5 * gap + pairs[j].residual) return PETSC_TRUE;
  return PETSC_FALSE;
}

static PetscErrorCode ConsiderInner(BJDPolicy *policy, PetscBool *changed)
{
  BJDSearch *search = policy->search;
  const BJDMethod *method = &search->method;
  const PetscBool automatic = (PetscBool)(policy->settings->inner == BJD_INNER_AUTO);
  const PetscInt stalled = policy->progress.stalled;
  const char *change = NULL;

  PetscFunctionBegin;
  PetscCheck(automatic || !policy->userPC || !method->brokeDown, search->space->context->comm,
             PETSC_ERR_ARG_INCOMP,
             "MINRES needs a positive definite preconditioner: use -bjd_inner gmres, or another "
             "-bjd_pc_type");
  if (method->single && policy->settings->precision == BJD_PRECISION_AUTO &&
      (stalled >= 4 || method->innerSteps > 500)) {
    policy->noSingle = PETSC_TRUE;
    change = "double precision, since the corrections are long or stall";
  } else if ((automatic || !search->problem.hermitian) && BJDUsesInterval(method) &&
             (method->brokeDown || stalled >= 6 ||
              ((automatic || stalled >= 3) && RitzValuesAreComplex(search)))) {
    policy->noChebyshev = PETSC_TRUE;
    change = automatic ? "no Chebyshev corrections, since one interval does not fit the spectrum"
                       : "degree 1, or Arnoldi steps, since no interval fits the spectrum";
  } else if (method->inner == BJD_INNER_MINRES && method->brokeDown && automatic) {
    policy->noMinres = PETSC_TRUE;
    change = "GMRES, since the preconditioner is indefinite";
  } else if (method->inner == BJD_INNER_MINRES && method->brokeDown && !search->method.K.weights) {
    policy->noFactor = PETSC_TRUE;
    PetscCall(BJDUseDiagonal(policy));
    PetscCall(BJDFactorDestroy(&policy->factor));
    change = "diagonal preconditioner, since MINRES needs a definite one";
  }
  if (change)
    PetscCall(
        BJDNote(&search->choices, "iteration %" PetscInt_FMT ": %s", search->iteration, change));
  *changed = (PetscBool)(change != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Restarts lose most where no minimum principle holds. */
static PetscErrorCode ConsiderWidening(BJDPolicy *policy, PetscBool desperate, PetscBool *changed)
{
  BJDSearch *search = policy->search;
  const PetscBool slow = (PetscBool)(desperate || policy->progress.stalled >= 25 ||
                                     ((search->method.krylov || search->method.K.factor) &&
                                      policy->progress.count >= 40));

  PetscFunctionBegin;
  if (!slow || policy->wholeSpace || (search->problem.hermitian && !search->petrov))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (policy->widening < 2 && !policy->settings->ncv && !policy->settings->mpd &&
      search->method.maxActive) {
    policy->widening++;
    PetscCall(BJDNote(&search->choices,
                      "iteration %" PetscInt_FMT ": a larger basis, since convergence is slow",
                      search->iteration));
    *changed = PETSC_TRUE;
  } else if (desperate && search->method.krylov && policy->settings->inner == BJD_INNER_AUTO) {
    policy->noArnoldi = *changed = PETSC_TRUE;
    PetscCall(BJDNote(&search->choices,
                      "iteration %" PetscInt_FMT ": GMRES, since Arnoldi steps stalled",
                      search->iteration));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rayleigh-Ritz keeps the null space of B in check only where that raises the Ritz values. */
static void ConsiderPurifying(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;
  BJDMethod *method = &search->method;
  const PetscInt age = search->iteration - policy->purifiedAt;
  const PetscBool due = (PetscBool)(method->impure || (age > 2 && method->brokeDown) ||
                                    (age > 4 && policy->progress.stalled >= 2) ||
                                    (age > 8 && search->problem.hermitian && !method->definite));

  method->purifies =
      (PetscBool)(due && search->problem.singularB && method->K.factor && search->ritz);
  method->impure = PETSC_FALSE;
  if (!method->purifies) return;
  policy->purifiedAt = search->iteration;
  method->brokeDown = PETSC_FALSE;
}

/* Rough Ritz values of a non-normal matrix lie far beyond its spectrum, and always lead the search.
   Harmonic ones near the pole are reliable. So some of those are found first, and the probe tells
   whether they are the wanted ones. */
static PetscErrorCode ConsiderApproach(BJDPolicy *policy, PetscBool *changed)
{
  BJDSearch *search = policy->search;
  BJDProblem *problem = &search->problem;
  const PetscInt locked = search->locked, found = locked - search->deflated;
  const BJDPair *first = search->pairs + locked;

  PetscFunctionBegin;
  if (problem->hermitian || problem->nearPole || !search->method.K.factor ||
      policy->progress.stalled < 8 || policy->approaches == MAX_APPROACHES ||
      problem->which == BJD_TARGET_MAGNITUDE)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (BJDUncertainty(first) < 1e-3 * cabs(first->value - search->method.pole))
    PetscFunctionReturn(PETSC_SUCCESS);
  policy->approaches++;
  problem->nearPole = *changed = PETSC_TRUE;
  search->surplus =
      PetscMin(PetscMax(found, problem->nev) + 2 + found / 2, found + BJDSearchRoom(search)) -
      problem->nev;
  search->surplus = PetscMax(search->surplus, 0);
  search->probe = BJD_PROBE_WAITING;
  if (!search->petrov) { /* the locked columns need a test basis */
    const PetscInt ritz = search->ritz, window = search->window;
    search->petrov = PETSC_TRUE;
    search->locked = 0;
    PetscCall(BJDSearchLockColumns(search, locked));
    search->ritz = ritz, search->window = window;
  }
  PetscCall(BJDNote(&search->choices,
                    "iteration %" PetscInt_FMT
                    ": the values near the shift first, since the Ritz values stray",
                    search->iteration));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPolicyLeavePole(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;

  PetscFunctionBegin;
  if (!search->problem.nearPole) PetscFunctionReturn(PETSC_SUCCESS);
  search->problem.nearPole = PETSC_FALSE;
  search->surplus = search->projected = 0;
  search->testOfA = 0, search->testOfB = 1;
  PetscCall(BJDPolicySetMethod(policy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPolicyReview(BJDPolicy *policy, PetscBool *stagnated)
{
  BJDSearch *search = policy->search;
  PetscBool changed = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(BJDProgressRecord(&policy->progress, search));
  const PetscBool desperate = (PetscBool)(policy->progress.stalled >= policy->progress.patience);
  ConsiderPurifying(policy);
  if (policy->progress.stalled && search->window &&
      search->pairs[search->locked].residual < 1e7 * search->pairs[search->locked].rounding)
    search->method.refines = PETSC_TRUE;
  if (search->window && !BJDSearchSpansAll(search)) {
    if (policy->userPCPending) {
      PetscCall(BJDUseUserPC(policy));
      changed = PETSC_TRUE;
    }
    if (!changed) PetscCall(JudgeTrial(policy, &changed));
    if (!changed && search->method.K.factor)
      PetscCall(ConsiderNewPole(policy, desperate, &changed));
    else if (!changed && MayPrecondition(policy) && policy->progress.count > 1 &&
             (desperate || WantedValuesCluster(search)))
      PetscCall(ConsiderPreconditioner(policy, desperate, &changed));
    if (!changed) PetscCall(ConsiderApproach(policy, &changed));
    if (!changed) PetscCall(ConsiderInner(policy, &changed));
    if (!changed) PetscCall(ConsiderWidening(policy, desperate, &changed));
  }
  if (changed) PetscCall(BJDPolicySetMethod(policy));
  *stagnated = (PetscBool)(desperate && !changed && !search->problem.nearPole);
  if (desperate && !changed) PetscCall(BJDPolicyLeavePole(policy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPolicyReset(BJDPolicy *policy)
{
  PetscFunctionBegin;
  if (policy->search) {
    BJDMethod *method = &policy->search->method;
    PetscCall(BJDProjectorReset(&method->projector));
    PetscCall(BJDPreconditionerReset(&method->K));
    PetscCall(BJDPreconditionerReset(&method->inverseB));
  }
  PetscCall(BJDFactorDestroy(&policy->factor));
  PetscCall(BJDFactorDestroy(&policy->massFactor));
  *policy = (BJDPolicy){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
