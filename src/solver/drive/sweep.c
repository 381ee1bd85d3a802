/* All eigenvalues in an interval: how it is cut into slices, and what comes of them. */
#include "solver/drive/driver.h"

static const PetscReal everywhere[2] = {-INFINITY, INFINITY};

static PetscBool HasDensity(const BJDDriver *driver)
{
  return driver->density.degree > 0;
}

/* As a band of a stiffness matrix that starts low, where multigrid makes the values below it
 * cheaper than a filter makes those inside. */
static PetscBool StartsLow(const BJDDriver *driver)
{
  const BJDFacts *facts = &driver->policy.facts;
  const PetscReal *ends = driver->sweep.ends;

  return facts->hasMass && BJD_PARTS == 1 && facts->factorable && !facts->fixedPC &&
         facts->A.smallestDiagonal > 0 && ends[1] > 0 && ends[0] < lowBand * ends[1] &&
         gradedRatio * ends[1] < facts->ratios[1];
}

/* Has the policy weigh the whole interval, and counts it or estimates the count. */
static PetscErrorCode TakeStock(BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  const BJDSettings *settings = driver->task.settings;
  const PetscReal *asked = problem->interval;
  BJDSweep *sweep = &driver->sweep;
  BJDAction choice;

  PetscFunctionBegin;
  PetscCall(BJDDriverWeighInterval(driver, asked, &choice));
  for (int k = 0; k < 2; k++) {
    const PetscReal margin =
        BJDPlanOffset(&driver->policy.plan, asked[k]) +
        (asked[k] == 0) * problem->entryErrors[0] * BJDPolicyScale(&driver->policy);
    sweep->ends[k] = isinf(asked[k]) ? asked[k] : asked[k] + (k ? margin : -margin);
  }
  sweep->front = sweep->ends[0];
  if (choice == BJD_USE_FACTOR && !driver->search.basis.found.deflated &&
      !settings->preconditionerMat)
    PetscCall(BJDCensusBegin(driver));
  if (sweep->counted) PetscFunctionReturn(PETSC_SUCCESS);
  sweep->fromZero = StartsLow(driver);
  if (!sweep->fromZero && !HasDensity(driver) && BJDPolicyIsFilterable(&driver->policy))
    PetscCall(BJDDriverSurvey(driver, SURVEY_DEGREE));
  driver->requested = HasDensity(driver) && !sweep->fromZero
                          ? (PetscInt)round(BJDDensityCount(&driver->density, asked[0], asked[1]))
                          : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The searches get the memory that the eigenvectors leave. */
static PetscErrorCode ReserveMemory(BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  const BJDContext *context = problem->context;
  const PetscReal *asked = problem->interval;
  BJDBudget *budget = &problem->shifted->budget;
  double *memory = isfinite(budget->device) ? &budget->device : &budget->host;
  const double column = (problem->parent ? 2.0 : 1.0) * sizeof(PetscScalar) *
                        (double)problem->space->globalRows / context->ranks;

  PetscFunctionBegin;
  /* A coarse density spreads the values of a band over the gap beside it. */
  for (int round = 0; round < 2 && !driver->sweep.counted &&
                      (double)driver->requested * column > factorShare * *memory;
       round++) {
    PetscCall(BJDDriverSurvey(driver, 4 * driver->density.degree));
    driver->requested = (PetscInt)BJDDensityCount(&driver->density, asked[0], asked[1]);
  }
  const double bytes = (double)driver->requested * column;
  PetscCheck(bytes <= factorShare * *memory, context->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The interval holds %s%" PetscInt_FMT
             " eigenvalues. Their vectors need %.3g GB per rank, and %.3g GB are free for them and "
             "the search. Solve parts of it in turn; -density shows where the values lie",
             driver->sweep.counted ? "" : "about ", driver->requested, 1e-9 * bytes,
             1e-9 * *memory);
  *memory -= bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without an inertia: by the density if that is known, and else all at once. */
static void NextUncountedSlice(BJDDriver *driver, BJDGoal *goal)
{
  const BJDProblem *problem = driver->problem;
  const BJDDensity *density = &driver->density;
  const BJDSweep *sweep = &driver->sweep;
  const PetscBool sliced = HasDensity(driver) && !sweep->fromZero;
  PetscReal bounds[2] = {-INFINITY, INFINITY};
  double count = UNKNOWN_SLICE_VALUES;

  if (!problem->B) bounds[0] = problem->A->profile.lower, bounds[1] = problem->A->profile.upper;
  for (int k = 0; k < 2 && sliced; k++)
    bounds[k] = density->range.centre + (k ? 1 : -1) * density->range.radius;
  const PetscReal low = fmax(sweep->front, bounds[0]);
  PetscReal high = fmin(sweep->ends[1], bounds[1]);
  if (sweep->front >= sweep->ends[1] || low > high) {
    driver->reason = BJD_CONVERGED_TOL;
    return;
  }
  if (sliced) {
    const double all = BJDDensityCount(density, low, high);
    const double most =
        BJDPolicySliceValues(&driver->policy.facts, (BJDFactorCost){.seconds = INFINITY},
                             BJDBudgetForVectors(problem->context, &problem->shifted->budget));
    count = all / fmax(round(all / most), 1);
    if (count < all) high = fmin(high, low + BJDDensityReach(density, low, 0, count));
  }
  /* An end of a pencil has no method that does without a preconditioner as well as the filter. */
  const PetscBool ends = !sliced || !problem->B;
  *goal = BJDSliceGoal(driver,
                       sweep->fromZero || (ends && low <= bounds[0]) ? BJD_SMALLEST_REAL
                       : ends && high >= bounds[1]                   ? BJD_LARGEST_REAL
                                                                     : BJD_TARGET_MAGNITUDE,
                       low, high >= bounds[1] && !sliced ? INFINITY : high);
  goal->count = (PetscInt)count + 1;
  if (high >= bounds[1]) driver->sweep.slice.edges[1] = INFINITY;
}

static PetscErrorCode SearchSlices(BJDDriver *driver)
{
  const double *work = &driver->problem->context->account.work;
  BJDSweep *sweep = &driver->sweep;

  PetscFunctionBegin;
  for (BJDGoal goal; !driver->reason;) {
    PetscBool lopsided = PETSC_FALSE;
    PetscCall(BJDArenaRewind(&driver->problem->context->arena, NULL));
    if (sweep->counted) PetscCall(BJDCensusNextSlice(driver, &goal));
    else NextUncountedSlice(driver, &goal);
    if (driver->reason) break;
    PetscCall(BJDDriverAim(driver, goal));
    if (sweep->counted) PetscCall(BJDCensusNoteShift(driver, &lopsided));
    if (lopsided) continue;
    const double start = *work;
    PetscCall(BJDSliceBegin(driver));
    PetscCall(BJDDriverSearch(driver));
    sweep->census.wasted -= *work - start;
    PetscCall(BJDSliceEnd(driver));
    if (driver->reason < 0) break;
    driver->reason = BJD_CONVERGED_ITERATING;
    PetscCall(BJDSweepSave(driver, PETSC_FALSE));
    if (!sweep->counted && sweep->front < sweep->ends[1]) PetscCall(BJDDriverAskLimits(driver));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsAtEnd(const BJDDriver *driver, const BJDPair *pair)
{
  const PetscReal *ends = driver->problem->interval;
  /* Entries with few digits move a rigid-body mode to either side of 0. */
  const PetscBool zero = cabs(pair->value) * pair->mass * roundingFactor <=
                         driver->problem->entryErrors[0] * pair->rounding;

  return pair->residual <= fmax(pair->tolerance, pair->rounding) &&
         (BJDDoubtAt(1, pair, ends[0]) > 0 || BJDDoubtAt(1, pair, ends[1]) > 0 ||
          (zero && (ends[0] == 0 || ends[1] == 0)));
}

PetscBool BJDSweepIncludes(const BJDDriver *driver, const BJDPair *pair)
{
  return BJDPairIsIn(pair, driver->problem->interval) || IsAtEnd(driver, pair);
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

/* The archive's pairs in the interval become the result, and are tested once more. */
static PetscErrorCode Conclude(BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  BJDSweep *sweep = &driver->sweep;
  BJDArchive *archive = &sweep->archive;
  PetscInt all, *order, count = 0, atEnds = 0, below = 0;
  const char *blur;

  PetscFunctionBegin;
  PetscCall(BJDArchiveSort(archive, everywhere, &all, &order));
  for (PetscInt i = 0; i < all; i++) {
    const BJDPair *pair = &archive->pairs[order[i]];
    if (BJDSweepIncludes(driver, pair)) order[count++] = order[i];
    else if (sweep->counted && driver->reason > 0)
      below += BJDPairIsIn(pair, (PetscReal[]){sweep->census.marks->point, problem->interval[0]});
    atEnds += IsAtEnd(driver, pair);
  }
  const BJDSurroundings around = {.foundCount = all,
                                  .found = archive->pairs,
                                  .mayFactor =
                                      driver->reason > 0 && !BJDDriverNeverFactors(driver)};
  PetscCall(BJDResultOfPairs(&driver->search.basis, &around, &archive->vectors, archive->pairs,
                             count, order, &driver->result));
  PetscCall(BJDDriverFindBlur(driver, count, archive->pairs, order, 0, &blur));
  if (!blur) blur = driver->result.doubt;
  below += DropOutsiders(problem, &driver->result, &atEnds);
  if (driver->reason > 0 && blur) PetscCall(BJDDriverRejectValues(driver, blur));
  if (driver->reason > 0 && !driver->result.converged)
    driver->reason =
        driver->result.improvable < 0 ? BJD_DIVERGED_ROUNDING : BJD_DIVERGED_STAGNATION;
  if (atEnds)
    PetscCall(BJDNote(&driver->warnings,
                      "%" PetscInt_FMT " eigenvalue%s cannot be told from an end of the interval, "
                      "and %s included.",
                      atEnds, atEnds == 1 ? "" : "s", atEnds == 1 ? "is" : "are"));
  const BJDSettings *settings = driver->task.settings;
  driver->completeness = driver->reason < 0                  ? NULL
                         : sweep->counted                    ? "proved"
                         : settings->verify && all           ? "proved"
                         : settings->check == BJD_CHECK_NONE ? NULL
                                                             : "probed";
  if (driver->reason > 0) driver->requested = driver->result.count;
  if (driver->reason > 0 && sweep->counted)
    sweep->firstIndex = sweep->census.marks->below + below + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverSweep(BJDDriver *driver)
{
  BJDSweep *sweep = &driver->sweep;

  PetscFunctionBegin;
  PetscCall(BJDArchiveCreate(driver->problem->space, &sweep->archive));
  PetscCall(BJDArchiveCreate(driver->problem->space, &sweep->starts));
  PetscCall(BJDCheckpointLoad(&driver->checkpoint, &driver->search.basis, driver->task.settings));
  PetscCall(TakeStock(driver));
  PetscCall(ReserveMemory(driver));
  PetscCall(BJDSweepLoad(driver));
  PetscCall(SearchSlices(driver));
  PetscCall(BJDSweepSave(driver, PETSC_TRUE));
  PetscCall(Conclude(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSweepReset(BJDSweep *sweep)
{
  PetscCall(BJDArchiveDestroy(&sweep->archive));
  PetscCall(BJDArchiveDestroy(&sweep->starts));
  return PetscFree(sweep->census.marks);
}
