/* A question on one chain of problems, from its preparation to its warnings. */
#include "solver/query/query.h"

static PetscErrorCode FindPairs(BJDQuery *query, BJDVectorList initial)
{
  const BJDSettings *settings = query->resources.settings;
  const BJDProblem *problem = query->resources.problem;
  const PetscInt deflated = BJDQuerySearch(query)->basis.size,
                 available = problem->space->globalRows - problem->eliminated.fixed - deflated;
  BJDRequest request = {.goal = problem->goal, .initial = initial};

  PetscFunctionBegin;
  query->requested = BJDProblemCount(problem, settings, deflated);
  PetscCheck(query->requested <= available, problem->context->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_nev is %" PetscInt_FMT ", but the problem has only %" PetscInt_FMT
             " eigenvalues%s",
             query->requested, available,
             deflated                    ? " after deflation"
             : problem->eliminated.fixed ? " beside its fixed unknowns"
                                         : "");
  request.goal.count = PetscMax(query->requested - problem->eliminated.returned, 1);
  request.goal.side = settings->side;
  if (settings->buckling) PetscCall(BJDQueryBuckling(query, request));
  else if (settings->byFrequency && problem->asked == BJD_TARGET_MAGNITUDE)
    PetscCall(BJDQueryFrequency(query, request));
  else PetscCall(BJDQueryBest(query, request));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutsShort(void *object, PetscBool *stopped)
{
  BJDResources *resources = object;

  *stopped = resources->callbacks.isDue(resources->callbacks.caller);
  resources->cutShort = resources->cutShort || *stopped;
  if (*stopped) resources->problem->context->stop.grace = 0; /* for any further try */
  return PETSC_SUCCESS;
}

/* A check may have done without a factor that was stopped, or have rested on values that prove
   unsound. */
static PetscErrorCode ReviewCertificate(BJDQuery *query)
{
  BJDResources *resources = &query->resources;
  BJDOutcome *outcome = &query->outcome;

  PetscFunctionBegin;
  PetscCall(BJDAny(resources->problem->context, &resources->cutShort));
  if (resources->cutShort) PetscCall(BJDQueryAskLimits(query));
  if (resources->cutShort || outcome->reason == BJD_DIVERGED_ACCURACY ||
      outcome->reason == BJD_DIVERGED_UNCHECKED)
    outcome->certificate.kind = BJD_CERTIFICATE_NONE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryAnswerOnChain(BJDQuery *query, const BJDTask *task)
{
  const BJDSettings *settings = task->settings;
  BJDContext *context = task->A->space->context;

  PetscFunctionBegin;
  PetscCall(BJDQueryRetire(query));
  /* The counts that tell the kind of problem must end, or it would be taken for another. */
  context->stop = (BJDStop){0};
  PetscCall(BJDQueryPrepare(query, task));
  if (settings->densityBins) PetscFunctionReturn(BJDQueryFillHistogram(query));
  context->stop = (BJDStop){CutsShort, &query->resources, secondsBeforeStops};
  PetscCall((settings->hasInterval ? BJDQueryInterval : FindPairs)(query, task->initial));
  context->stop = (BJDStop){0};
  PetscCall(ReviewCertificate(query));
  PetscCall(BJDQueryWarn(query));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryListPairs(const BJDQuery *query, PetscInt *converged, PetscInt *count,
                                 BJDPair **pairs)
{
  const BJDEigenset *set = &query->slicing.pairs;
  const BJDFound *found = &BJDQuerySearch(query)->basis.found;
  const BJDRitz *ritz = &BJDQuerySearch(query)->ritz;
  const PetscInt kept = set->vectors.width;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&query->resources.problem->context->arena,
                          kept + found->count + ritz->measured, pairs));
  *count = 0;
  for (PetscInt j = -kept; j < found->count; j++) {
    const BJDPair *pair = j < 0 ? &set->pairs[kept + j] : &found->pairs[j];
    if (j < 0 && BJDPairIsIn(pair, set->locked)) continue;
    if (!query->resources.settings->hasInterval || BJDIntervalIncludes(query, pair))
      (*pairs)[(*count)++] = *pair;
  }
  *converged = *count;
  for (PetscInt j = 0; j < ritz->measured; j++) (*pairs)[(*count)++] = ritz->pairs[j];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryReset(BJDQuery *query)
{
  PetscFunctionBegin;
  PetscCall(BJDResultReset(&query->outcome.result));
  PetscCall(BJDSlicingReset(&query->slicing));
  PetscCall(PetscFree3(query->histogram.edges, query->histogram.counts, query->histogram.errors));
  PetscCall(BJDSolverDestroy(&query->solver));
  PetscCall(BJDResourcesReset(&query->resources));
  PetscCall(PetscMemzero(query, sizeof *query));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryRetire(BJDQuery *query)
{
  const PetscInt iterations = BJDQueryIterations(query);
  const PetscInt64 products = BJDQueryProducts(query);

  PetscCall(BJDQueryReset(query));
  query->iterations = iterations;
  query->products = products;
  return PETSC_SUCCESS;
}

PetscErrorCode BJDStartsFromBlock(Mat userA, PetscBool ofRows, BJDBlock x, BJDVectorList *starts)
{
  PetscFunctionBegin;
  PetscCall(VecDestroyVecs(starts->count, &starts->vectors));
  if (x.width) PetscCall(PetscCalloc1(x.width, &starts->vectors));
  starts->count = x.width;
  for (PetscInt j = 0; j < x.width; j++) {
    Vec *start = &starts->vectors[j];
    PetscCall(MatCreateVecs(userA, ofRows ? NULL : start, ofRows ? start : NULL));
    PetscCall(BJDBlockToUserVec(BJDColumns(x, j, j + 1), *start));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
