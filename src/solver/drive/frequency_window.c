/* The values whose roots lie nearest to the root w of the target. Searches and checks measure
   distances between eigenvalues, and so vouch for a disc about their target. That disc must hold
   the window |sqrt(value) - w| <= d, where d is the distance of the last wanted root. */
#include "solver/drive/driver.h"

static PetscReal RootDistance(BJDComplex value, PetscReal root)
{
  return cabs(csqrt(value) - root);
}

/* *distance <- d, as far as the found values tell it. */
static PetscErrorCode LastDistance(const BJDFound *found, PetscReal root, PetscInt count,
                                   PetscReal *distance)
{
  PetscReal *distances;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&found->Q.space->context->arena, found->count, &distances));
  for (PetscInt j = 0; j < found->count; j++)
    distances[j] = RootDistance(found->pairs[j].value, root);
  PetscCall(PetscSortReal(found->count, distances));
  *distance = distances[count - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the real axis the window is an interval, and the wanted values are those nearest to its
   middle. So the target moves there, and the probe searches afresh. */
static PetscErrorCode CoverInterval(BJDDriver *driver, PetscReal root, PetscBool *moved,
                                    PetscBool *resumed)
{
  const BJDFound *found = &driver->search.basis.found;
  const BJDGoal *goal = &driver->policy.goal;
  PetscReal d;
  BJDPair last;

  PetscFunctionBegin;
  if (found->count == driver->window.foundAtCentring) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(&driver->search, &last));
  PetscCall(LastDistance(found, root, goal->count, &d));
  /* The root of a negative value is imaginary, at the distance sqrt(w^2 - value). */
  const PetscReal low = (root - d) * (d < root ? root - d : root + d), high = PetscSqr(root + d);
  const PetscReal target = PetscRealPart(goal->target);
  *moved = fabs(PetscMax(high - target, target - low) - last.key) > BJDResolution(&last);
  /* A value below the window may tie with the last one, though its root is farther. */
  for (const BJDPair *pair = found->pairs; pair < found->pairs + found->count; pair++)
    if (pair->key <= last.key && creal(pair->value) < low - BJDResolution(pair))
      *moved = PETSC_TRUE;
  if (!*moved) PetscFunctionReturn(PETSC_SUCCESS);
  driver->window.foundAtCentring = found->count;
  PetscCall(BJDDriverRetarget(driver, (low + high) / 2, resumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the plane the window is no disc, so further values are sought until theirs holds it. Its
   farthest point from the target is (w + d)^2. */
static PetscErrorCode CoverPlane(BJDDriver *driver, PetscReal root, PetscBool *moved)
{
  const BJDProblem *problem = driver->problem;
  BJDSearch *search = &driver->search;
  BJDPolicy *policy = &driver->policy;
  const PetscInt wanted = PetscMax(driver->requested - problem->aside.returned, 1);
  const PetscInt all =
      problem->space->globalRows - search->basis.found.deflated - problem->aside.rows;
  const PetscInt most = PetscMin(all, 2 * wanted + MAX_WINDOW_VALUES);
  PetscReal d;
  BJDPair last;

  PetscFunctionBegin;
  while (!search->ritz.pending) {
    PetscCall(BJDLastWanted(search, &last));
    PetscCall(LastDistance(&search->basis.found, root, wanted, &d));
    driver->window.uncovered =
        policy->goal.count < all && d * (2 * root + d) > last.key + BJDResolution(&last);
    if (!driver->window.uncovered || policy->goal.count >= most) break;
    const PetscInt more = PetscMax((policy->goal.count - wanted) / 2, 1);
    policy->plan.goal.count = policy->goal.count = PetscMin(policy->goal.count + more, most);
    BJDDriverCheckAgain(driver);
    PetscCall(BJDSearchAdopt(search, &policy->plan, PETSC_FALSE));
    PetscCall(BJDSearchLock(search, PETSC_FALSE));
  }
  *moved = search->ritz.pending > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverCoverWindow(BJDDriver *driver, PetscBool *moved, PetscBool *resumed)
{
  const BJDProblem *problem = driver->problem;

  PetscFunctionBegin;
  *moved = PETSC_FALSE;
  /* A target beyond an end gives both kinds of distance the same order. */
  if (!driver->task.settings->byFrequency || problem->asked != BJD_TARGET_MAGNITUDE ||
      BJDGoalIsEnd(&problem->goal))
    PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal root = sqrt(PetscRealPart(problem->goal.target));
  PetscCall(problem->hermitian ? CoverInterval(driver, root, moved, resumed)
                               : CoverPlane(driver, root, moved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDDriverOrderByFrequency(BJDDriver *driver)
{
  const PetscReal root = sqrt(PetscRealPart(driver->task.settings->target));
  BJDResult *result = &driver->result;
  BJDEigenpair *pairs = result->pairs;

  BJDResultSort(result, RootDistance, root);
  if (result->count <= driver->requested) return;
  const BJDEigenpair *last = &pairs[driver->requested - 1];
  const PetscInt count = driver->requested + (last->sign > 0);
  if (count == result->count) return;
  driver->window.trimmed = PETSC_TRUE;
  driver->window.cutsCluster =
      cabs(pairs[count].value - last->value) <=
      10 * PetscMax(driver->problem->tol * cabs(last->value), last->uncertainty);
  result->count = count;
}
