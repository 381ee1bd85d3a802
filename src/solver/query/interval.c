/* All eigenvalues in an interval: how it is cut into slices, and what comes of them. */
#include "solver/query/query.h"

/* trial: of a band's top; below it a solid has as many modes again */
static const double lowBand = 0.7;

static const PetscReal everywhere[2] = {-INFINITY, INFINITY};

static PetscBool HasDensity(const BJDQuery *query)
{
  return query->resources.density.degree > 0;
}

/* As a band of a stiffness matrix that starts low, where multigrid makes the values below it
 * cheaper than a filter makes those inside. */
static PetscBool StartsLow(const BJDQuery *query)
{
  const BJDFacts *facts = &query->slicing.forecast.policy.facts;
  const PetscReal *ends = query->slicing.ends;

  return facts->hasMass && BJD_PARTS == 1 && facts->factorable && !facts->fixedPC &&
         facts->A.smallestDiagonal > 0 && ends[1] > 0 && ends[0] < lowBand * ends[1] &&
         gradedRatio * ends[1] < facts->ratios[1];
}

/* Has the policy weigh the whole interval, and counts it or estimates the count. */
static PetscErrorCode CountOrEstimate(BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;
  const BJDSettings *settings = query->resources.settings;
  const PetscReal *asked = problem->interval;
  BJDSlicing *slicing = &query->slicing;

  PetscFunctionBegin;
  PetscCall(BJDSolverWeighInterval(query->solver, asked, &slicing->forecast));
  for (int k = 0; k < 2; k++) {
    const PetscReal margin =
        BJDPlanOffset(&query->slicing.forecast.policy.plan, asked[k]) +
        (asked[k] == 0) * problem->entryErrors[0] * BJDPolicyScale(&query->slicing.forecast.policy);
    slicing->ends[k] = isinf(asked[k]) ? asked[k] : asked[k] + (k ? margin : -margin);
  }
  slicing->front = slicing->ends[0];
  if (slicing->forecast.factors && !BJDQuerySearch(query)->basis.found.deflated &&
      !settings->preconditionerMat)
    PetscCall(BJDCountsBegin(query));
  if (slicing->counted) PetscFunctionReturn(PETSC_SUCCESS);
  /* A count that was stopped has not failed, so no slower way follows it. */
  PetscCall(BJDAny(problem->context, &query->resources.cutShort));
  if (query->resources.cutShort) PetscFunctionReturn(BJDQueryAskLimits(query));
  slicing->fromZero = StartsLow(query);
  if (!slicing->fromZero && !HasDensity(query) &&
      BJDPolicyIsFilterable(&query->slicing.forecast.policy))
    PetscCall(BJDResourcesMeasureDensity(&query->resources, FIRST_DENSITY_DEGREE));
  query->requested =
      HasDensity(query) && !slicing->fromZero
          ? (PetscInt)round(BJDDensityCount(&query->resources.density, asked[0], asked[1]))
          : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The searches get the memory that the eigenvectors leave. */
static PetscErrorCode ReserveMemory(BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;
  const BJDContext *context = problem->context;
  const PetscReal *asked = problem->interval;
  BJDBudget *budget = &problem->shifted->budget;
  double *memory = isfinite(budget->device) ? &budget->device : &budget->host;
  const double column = (problem->parent ? 2.0 : 1.0) * sizeof(PetscScalar) *
                        (double)problem->space->globalRows / context->ranks;

  PetscFunctionBegin;
  query->requested = (PetscInt)fmin((double)query->requested, BJDIntervalLacks(query));
  /* A coarse density spreads the values of a band over the gap beside it. */
  for (int round = 0; round < 2 && !query->slicing.counted &&
                      (double)query->requested * column > factorShare * *memory;
       round++) {
    PetscCall(BJDResourcesMeasureDensity(&query->resources, 4 * query->resources.density.degree));
    query->requested = (PetscInt)fmin(
        BJDDensityCount(&query->resources.density, asked[0], asked[1]), BJDIntervalLacks(query));
  }
  const double bytes = (double)query->requested * column;
  PetscCheck(bytes <= factorShare * *memory, context->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The interval holds %s%" PetscInt_FMT
             " eigenvalues. Their vectors need %.3g GB per rank, and %.3g GB are free for them and "
             "the search. Solve parts of it in turn; -density shows where the values lie",
             query->slicing.counted ? "" : "about ", query->requested, 1e-9 * bytes,
             1e-9 * *memory);
  *memory -= bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without an inertia: by the density if that is known, and else all at once. */
static void NextUncountedSlice(BJDQuery *query, BJDGoal *goal)
{
  const BJDProblem *problem = query->resources.problem;
  const BJDDensity *density = &query->resources.density;
  const BJDSlicing *slicing = &query->slicing;
  const PetscBool sliced = HasDensity(query) && !slicing->fromZero;
  PetscReal bounds[2] = {-INFINITY, INFINITY};
  double count = UNKNOWN_SLICE_VALUES;

  if (!problem->B) bounds[0] = problem->A->profile.lower, bounds[1] = problem->A->profile.upper;
  for (int k = 0; k < 2 && sliced; k++)
    bounds[k] = density->range.centre + (k ? 1 : -1) * density->range.radius;
  const PetscReal low = fmax(slicing->front, bounds[0]);
  PetscReal high = fmin(slicing->ends[1], bounds[1]);
  if (slicing->front >= slicing->ends[1] || low > high || BJDIntervalLacks(query) <= 0) {
    query->outcome.reason = BJD_CONVERGED_TOL;
    return;
  }
  if (sliced) {
    const double all = BJDDensityCount(density, low, high);
    const double most = BJDPolicySliceValues(
        &query->slicing.forecast.policy.facts, (BJDFactorCost){.seconds = INFINITY},
        BJDBudgetForVectors(problem->context, &problem->shifted->budget));
    count = fmin(all / fmax(round(all / most), 1), BJDCappedSliceValues(BJDIntervalLacks(query)));
    if (count < all) high = fmin(high, low + BJDDensityReach(density, low, 0, count));
  }
  /* An end of a pencil has no method that does without a preconditioner as well as the filter. */
  const PetscBool ends = !sliced || !problem->B;
  *goal = BJDSliceGoal(problem,
                       slicing->fromZero || (ends && low <= bounds[0]) ? BJD_SMALLEST_REAL
                       : ends && high >= bounds[1]                     ? BJD_LARGEST_REAL
                                                                       : BJD_TARGET_MAGNITUDE,
                       low, high >= bounds[1] && !sliced ? INFINITY : high, &query->slicing.slice);
  goal->count = (PetscInt)count + 1;
  if (high >= bounds[1]) query->slicing.slice.edges[1] = INFINITY;
}

static PetscErrorCode SaveIfDue(void *query)
{
  return BJDIntervalSave(query, PETSC_FALSE);
}

static PetscErrorCode SearchSlice(BJDQuery *query, BJDGoal goal)
{
  const double *work = &query->resources.problem->context->account.work;
  BJDSlicing *slicing = &query->slicing;
  const BJDEigenset *set = &slicing->pairs;
  const PetscReal *edges = slicing->slice.edges;
  const PetscInt before = BJDCountPairsIn(set->vectors.width, set->pairs, edges);
  BJDRequest request = {.goal = goal, .until = BJD_UNTIL_FACTORED, .slice = slicing->slice};
  PetscBool cutAgain = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(BJDSolveGoal(query->solver, &request, &query->outcome));
  if (slicing->counted) PetscCall(BJDCountsNoteShift(query, &cutAgain));
  if (cutAgain) PetscFunctionReturn(PETSC_SUCCESS);
  const double start = *work;
  request.until = BJD_UNTIL_TESTED;
  request.continues = PETSC_TRUE;
  PetscCall(BJDSolveGoal(query->solver, &request, &query->outcome));
  const PetscBool gained = BJDCountPairsIn(set->vectors.width, set->pairs, edges) > before;
  slicing->slice.failures = gained ? 0 : slicing->slice.failures + 1;
  slicing->counts.wasted = gained ? 0 : slicing->counts.wasted - (*work - start);
  if (query->outcome.reason < 0) PetscFunctionReturn(PETSC_SUCCESS);
  query->outcome.reason = BJD_CONVERGED_ITERATING;
  if (!slicing->counted) {
    slicing->front = edges[1];
    slicing->certificate = BJDWeakerCertificate(slicing->certificate, query->outcome.certificate);
  }
  PetscCall(SaveIfDue(query));
  if (!slicing->counted && slicing->front < slicing->ends[1]) PetscCall(BJDQueryAskLimits(query));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What holds before any slice is searched, which can only weaken it. A checkpoint's settled pairs
   rest on a bound at least. */
static BJDCertificate FirstCertificate(const BJDQuery *query)
{
  const BJDSettings *settings = query->resources.settings;
  const BJDSlicing *slicing = &query->slicing;

  if (slicing->counted) return BJDCertificateOfInertia();
  if (settings->check == BJD_CHECK_NONE && !settings->verify) return (BJDCertificate){0};
  if (slicing->front > slicing->ends[0])
    return (BJDCertificate){.kind = BJD_CERTIFICATE_BOUND, .method = "checkpoint"};
  return settings->verify ? BJDCertificateOfInertia()
                          : (BJDCertificate){.kind = BJD_CERTIFICATE_BOUND, .method = "spectrum"};
}

static PetscErrorCode SearchSlices(BJDQuery *query)
{
  BJDSlicing *slicing = &query->slicing;

  PetscFunctionBegin;
  slicing->slice = (BJDSlice){
      .pairs = &slicing->pairs, .starts = &slicing->starts, .save = SaveIfDue, .context = query};
  slicing->certificate = FirstCertificate(query);
  for (BJDGoal goal; !query->outcome.reason;) {
    PetscCall(BJDArenaRewind(&query->resources.problem->context->arena, NULL));
    if (slicing->counted) PetscCall(BJDCountsNextSlice(query, &goal));
    else NextUncountedSlice(query, &goal);
    if (!query->outcome.reason) PetscCall(SearchSlice(query, goal));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An error bound can tell a value from an end where its rounding level cannot. Returns the number
   that it leaves out below the interval. */
static PetscInt DropOutsiders(const BJDProblem *problem, BJDResult *result, PetscInt *atEnds)
{
  PetscInt kept = 0, below = 0;

  for (const BJDEigenpair *pair = result->pairs; pair < result->pairs + result->count; pair++) {
    const PetscReal value = creal(pair->value);
    const PetscReal beyond[] = {problem->unit * problem->interval[0] - value,
                                value - problem->unit * problem->interval[1]};
    if (pair->zero || pair->errorBound < 0 || problem->conv != BJD_CONV_REL ||
        fmax(beyond[0], beyond[1]) <=
            pair->errorBound + fmax(pair->entryError, 10 * problem->tol * fabs(value)))
      result->pairs[kept++] = *pair;
    else below += beyond[0] > 0, --*atEnds;
  }
  result->count = kept;
  return below;
}

/* The found pairs in the interval become the result, and are tested once more. */
static PetscErrorCode Conclude(BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;
  BJDSlicing *slicing = &query->slicing;
  BJDEigenset *set = &slicing->pairs;
  const PetscInt cap = query->resources.settings->nev;
  PetscInt all, *order, count = 0, atEnds = 0, below = 0;
  const char *blur;

  PetscFunctionBegin;
  PetscCall(BJDEigensetSort(set, everywhere, &all, &order));
  for (PetscInt i = 0; i < all; i++) {
    const BJDPair *pair = &set->pairs[order[i]];
    /* One more shows whether the cap cuts a cluster, and those at an end may yet be dropped. */
    if (cap && count > cap + atEnds) break;
    if (BJDIntervalIncludes(query, pair)) order[count++] = order[i];
    else if (slicing->counted && query->outcome.reason > 0)
      below += BJDPairIsIn(pair, (PetscReal[]){slicing->counts.marks->point, problem->interval[0]});
    atEnds += BJDIsAtIntervalEnd(query, pair);
  }
  const BJDSurroundings around = {.foundCount = all,
                                  .found = set->pairs,
                                  .mayFactor = query->outcome.reason > 0 &&
                                               !BJDNeverFactors(query->resources.settings)};
  PetscCall(BJDResultOfPairs(&BJDQuerySearch(query)->basis, &around, &set->vectors, set->pairs,
                             count, order, &query->outcome.result));
  PetscCall(BJDResultFindBlur(&query->outcome.result, problem, count, set->pairs, order, 0, &blur));
  if (!blur) blur = query->outcome.result.rejection;
  below += DropOutsiders(problem, &query->outcome.result, &atEnds);
  if (cap) {
    query->requested = cap;
    BJDQueryKeepRequested(query, query->resources.settings);
    atEnds = PetscMin(atEnds, cap);
  }
  if (query->outcome.reason > 0 && blur) {
    query->outcome.reason = BJD_DIVERGED_ACCURACY;
    PetscCall(BJDResultReject(&query->outcome.result, blur, &query->resources.warnings));
  }
  if (query->outcome.reason > 0 && !query->outcome.result.converged)
    query->outcome.reason =
        query->outcome.result.improvable < 0 ? BJD_DIVERGED_ROUNDING : BJD_DIVERGED_STAGNATION;
  if (atEnds)
    PetscCall(BJDNote(&query->resources.warnings,
                      "%" PetscInt_FMT " eigenvalue%s cannot be told from an end of the interval, "
                      "and %s included.",
                      atEnds, atEnds == 1 ? "" : "s", atEnds == 1 ? "is" : "are"));
  if (!slicing->counted && !all) slicing->certificate.byInertia = PETSC_FALSE;
  if (query->outcome.reason > 0) query->outcome.certificate = slicing->certificate;
  else query->outcome.certificate.kind = BJD_CERTIFICATE_NONE;
  if (query->outcome.reason > 0) query->requested = query->outcome.result.count;
  if (query->outcome.reason > 0 && slicing->counted)
    slicing->firstIndex = slicing->counts.marks->below + below + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryInterval(BJDQuery *query, BJDVectorList initial)
{
  BJDSlicing *slicing = &query->slicing;

  PetscFunctionBegin;
  PetscCall(BJDEigensetCreate(query->resources.problem->space, &slicing->pairs));
  PetscCall(BJDEigensetCreate(query->resources.problem->space, &slicing->starts));
  PetscCall(BJDCheckpointLoad(&query->resources.checkpoint, query->resources.problem,
                              BJDQuerySearch(query)->basis.found.Q, query->resources.settings));
  PetscCall(CountOrEstimate(query));
  PetscCall(ReserveMemory(query));
  PetscCall(BJDIntervalLoad(query, initial));
  PetscCall(SearchSlices(query));
  PetscCall(BJDIntervalSave(query, PETSC_TRUE));
  PetscCall(Conclude(query));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSlicingReset(BJDSlicing *slicing)
{
  PetscCall(BJDEigensetDestroy(&slicing->pairs));
  PetscCall(BJDEigensetDestroy(&slicing->starts));
  return PetscFree(slicing->counts.marks);
}
