/* The end of a buckling problem, which may have fewer positive load factors than were asked for. */
#include "solver/drive/driver.h"

PetscBool BJDDriverHasAllLoadFactors(const BJDDriver *driver, const BJDPair *last)
{
  return driver->task.settings->buckling && !driver->search.basis.found.deflated &&
         driver->policy.goal.count == driver->positive.count &&
         creal(last->value) > driver->positive.least;
}

PetscErrorCode BJDDriverKeepLoadFactors(BJDDriver *driver)
{
  const PetscReal least = driver->positive.least * driver->problem->unit;
  BJDResult *result = &driver->result;

  PetscFunctionBegin;
  while (result->count && creal(result->pairs[result->count - 1].value) <= least) result->count--;
  if (driver->reason != BJD_CONVERGED_TOL || result->count == driver->requested)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (driver->task.settings->nev || !result->count) driver->reason = BJD_DIVERGED_TOO_FEW;
  char limit[32] = "";
  if (least > 0) PetscCall(PetscSNPrintf(limit, sizeof limit, " below %.1e", 1 / least));
  if (result->count)
    PetscCall(BJDNote(&driver->warnings, "Only %" PetscInt_FMT " positive load factor%s%s%s.",
                      result->count, result->count == 1 ? " exists" : "s exist", limit,
                      driver->search.basis.found.deflated ? " after deflation" : ""));
  else
    PetscCall(BJDNote(&driver->warnings,
                      "No positive load factor exists%s, so this load does not buckle the "
                      "structure. Check the sign: in (K + lambda G) x = 0, compression makes G "
                      "negative.",
                      limit));
  PetscFunctionReturn(PETSC_SUCCESS);
}
