/* The best pairs in one order. */
#include "solver/query/query.h"

PetscErrorCode BJDQueryFindCluster(BJDQuery *query)
{
  const BJDEliminated *eliminated = &query->resources.problem->eliminated;
  const BJDFound *found = &BJDQuerySearch(query)->basis.found;
  const PetscInt count = query->outcome.result.count - eliminated->returned;
  PetscReal next = query->outcome.next;
  PetscInt *order;

  PetscFunctionBegin;
  query->cutsCluster = eliminated->cutsCluster;
  if (query->outcome.reason != BJD_CONVERGED_TOL || eliminated->cutsCluster || eliminated->suffice)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDFoundSort(found, &order));
  const BJDPair *last = &found->pairs[order[count - 1]];
  if (found->count > count) next = PetscMin(next, found->pairs[order[count]].key);
  query->cutsCluster = next - last->key <= 10 * BJDResolution(last);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDQueryKeepRequested(BJDQuery *query, const BJDSettings *settings)
{
  BJDResult *result = &query->outcome.result;

  if (result->count <= query->requested) return;
  const BJDEigenpair *last = &result->pairs[query->requested - 1];
  const PetscInt count = query->requested + (last->sign > 0);
  if (count == result->count) return;
  query->cutsCluster = BJDEigenpairsTie(last, &result->pairs[count], settings);
  result->count = count;
}

/* The largest moduli of a real spectrum. At the second end, better values displace the found ones.
   If a repair there loses any, the first end follows again. */
static PetscErrorCode SolveEitherEnd(BJDQuery *query, BJDRequest request)
{
  BJDOutcome *outcome = &query->outcome;

  PetscFunctionBegin;
  request.until = BJD_UNTIL_CERTIFIED;
  PetscCall(BJDSolveGoal(query->solver, &request, outcome));
  request.until = BJD_UNTIL_TESTED;
  for (PetscBool again = PETSC_TRUE; again; again = outcome->lostPairs) {
    const BJDCertificate certificate = outcome->certificate;
    const PetscReal next = outcome->next;
    if (outcome->reason < 0 && !(outcome->reason == BJD_DIVERGED_UNCHECKED && certificate.obstacle))
      break;
    request.goal.order =
        request.goal.order == BJD_SMALLEST_REAL ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
    PetscCall(BJDSolveGoal(query->solver, &request, outcome));
    outcome->certificate = BJDWeakerCertificate(certificate, outcome->certificate);
    outcome->next = fmin(next, outcome->next);
    if (certificate.obstacle && outcome->reason > 0) outcome->reason = BJD_DIVERGED_UNCHECKED;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values nearest to 0 draw the first edge of the half-plane in which better ones may lie. */
static PetscErrorCode SolveFromZero(BJDQuery *query, const BJDRequest *request)
{
  BJDRequest nearest = *request;

  PetscFunctionBegin;
  nearest.goal.order = BJD_TARGET_MAGNITUDE;
  nearest.goal.target = 0;
  nearest.until = BJD_UNTIL_FOUND;
  PetscCall(BJDSolveGoal(query->solver, &nearest, &query->outcome));
  if (query->outcome.reason > 0) PetscCall(BJDSolveGoal(query->solver, request, &query->outcome));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryBest(BJDQuery *query, BJDRequest request)
{
  const BJDFacts facts = BJDProblemFacts(query->resources.problem, query->resources.settings);

  PetscFunctionBegin;
  if (request.goal.eitherEnd) PetscCall(SolveEitherEnd(query, request));
  else if (BJDPolicyStartsNearZero(&facts, &request.goal))
    PetscCall(SolveFromZero(query, &request));
  else PetscCall(BJDSolveGoal(query->solver, &request, &query->outcome));
  PetscCall(BJDQueryFindCluster(query));
  PetscFunctionReturn(PETSC_SUCCESS);
}
