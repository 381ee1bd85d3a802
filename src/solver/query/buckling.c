/* The lowest positive load factors, of which there may be fewer than were asked for. */
#include "solver/query/query.h"

/* Drops the values that give no load factor from the result, and tells if too few are left. */
static PetscErrorCode KeepLoadFactors(BJDQuery *query, PetscReal least)
{
  BJDResult *result = &query->outcome.result;

  PetscFunctionBegin;
  while (result->count && creal(result->pairs[result->count - 1].value) <= least) result->count--;
  if (query->outcome.reason != BJD_CONVERGED_TOL || result->count == query->requested)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (query->resources.settings->nev || !result->count)
    query->outcome.reason = BJD_DIVERGED_TOO_FEW;
  char limit[32] = "";
  if (least > 0) PetscCall(PetscSNPrintf(limit, sizeof limit, " below %.1e", 1 / least));
  if (result->count)
    PetscCall(BJDNote(&query->resources.warnings,
                      "Only %" PetscInt_FMT " positive load factor%s%s%s.", result->count,
                      result->count == 1 ? " exists" : "s exist", limit,
                      BJDQuerySearch(query)->basis.found.deflated ? " after deflation" : ""));
  else
    PetscCall(BJDNote(&query->resources.warnings,
                      "No positive load factor exists%s, so this load does not buckle the "
                      "structure. Check the sign: in (K + lambda G) x = 0, compression makes G "
                      "negative.",
                      limit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryBuckling(BJDQuery *query, BJDRequest request)
{
  const BJDProblem *problem = query->resources.problem;
  BJDPositiveValues positive;

  PetscFunctionBegin;
  const PetscInt deflated = BJDQuerySearch(query)->basis.size;
  PetscCall(BJDBucklingCount(problem, request.goal.count + deflated, &positive));
  if (positive.count > 0) request.goal.count = PetscMin(request.goal.count, positive.count);
  request.counted = request.goal.count == positive.count && !deflated;
  request.countedKey = -positive.least;
  if (positive.count) PetscCall(BJDSolveGoal(query->solver, &request, &query->outcome));
  else
    query->outcome =
        (BJDOutcome){.reason = BJD_CONVERGED_TOL, .certificate = BJDCertificateOfInertia()};
  PetscCall(KeepLoadFactors(query, positive.least * problem->unit));
  PetscCall(BJDQueryFindCluster(query));
  PetscFunctionReturn(PETSC_SUCCESS);
}
