/* The values on one side of a point. A solve with a factorization keeps to that side. Any other
   finds those nearest to its target, which fill a disc, and the target moves until that disc
   reaches back to the point and holds enough values beyond it. So the certificate of the last solve
   holds for the result. */
#include "solver/query/query.h"

enum { MOST_TARGETS = 64, TARGETS_BEFORE_END = 5 }; /* limit; trial */

/* Keeps the values from the point on in the sign's direction, nearest first. One that cannot be
   told from the point counts for either side. */
static void KeepSide(BJDResult *result, PetscReal point, PetscReal sign)
{
  PetscInt count = 0;

  for (PetscInt i = 0; i < result->count; i++)
    if (sign * (creal(result->pairs[i].value) - point) >= -result->pairs[i].uncertainty)
      result->pairs[count++] = result->pairs[i];
  result->count = count;
  BJDResultSort(result, BJDSignedValue, sign);
}

/* Places are distances from the point. */
PetscErrorCode BJDQueryOneSide(BJDQuery *query, BJDTask task, BJDSettings *settings, PetscInt k)
{
  const PetscReal point = PetscRealPart(settings->target),
                  sign = settings->which == BJD_ABOVE_TARGET ? 1 : -1;
  BJDOutcome *outcome = &query->outcome;
  BJDResult *result = &outcome->result;
  PetscReal place = 0, enough = INFINITY; /* k values are known to lie up to there */
  PetscInt count = k, tries = 0;

  PetscFunctionBegin;
  for (; tries < MOST_TARGETS; tries++) {
    const PetscBool atEnd = tries == TARGETS_BEFORE_END && enough == INFINITY;
    const PetscReal target = point + sign * place;
    settings->which = !atEnd     ? BJD_TARGET_MAGNITUDE
                      : sign > 0 ? BJD_LARGEST_REAL
                                 : BJD_SMALLEST_REAL;
    settings->target = target;
    settings->side = tries ? 0 : sign;
    settings->nev = atEnd ? k : count;
    PetscCall(BJDQueryAnswerOnChain(query, &task));
    const PetscInt found = result->count, available = BJDQueryMostValues(query);
    const PetscReal radius = found ? cabs(result->pairs[found - 1].value - target) : 0;
    KeepSide(result, point, sign);
    if (outcome->reason != BJD_CONVERGED_TOL) break;
    const PetscReal last =
        result->count >= k ? sign * creal(result->pairs[k - 1].value - point) : INFINITY;
    const PetscBool whole = found == available || (atEnd && result->count < k);
    if (whole || (!atEnd && last < INFINITY && radius >= place)) break;
    enough = fmin(enough, last);
    if (enough == INFINITY) place = (place + radius) * (result->count ? 0.5 : 2);
    else place = enough / 2;
    count = PetscMin(PetscMax(2 * k + 2, tries > TARGETS_BEFORE_END ? count + k : 0), available);
  }
  if (tries == MOST_TARGETS) {
    outcome->reason = BJD_DIVERGED_UNCHECKED;
    outcome->certificate.kind = BJD_CERTIFICATE_NONE;
  }
  query->cutsCluster = result->count > k
                           ? BJDEigenpairsTie(&result->pairs[k - 1], &result->pairs[k], settings)
                           : query->cutsCluster && result->count == k;
  result->count = PetscMin(result->count, k);
  if (outcome->reason != BJD_CONVERGED_TOL || result->count == k)
    PetscFunctionReturn(PETSC_SUCCESS);
  outcome->reason = BJD_DIVERGED_TOO_FEW;
  PetscCall(BJDNote(&query->resources.warnings,
                    "Only %" PetscInt_FMT " eigenvalues lie %s the target.", result->count,
                    sign > 0 ? "above" : "below"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
