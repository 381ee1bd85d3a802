/* The values whose roots lie nearest to the root w of the target. Searches and checks measure
   distances between eigenvalues, and so vouch for a disc about their target. That disc must hold
   the window |sqrt(value) - w| <= d, where d is the distance of the last wanted root. */
#include "solver/query/query.h"

enum { MAX_WINDOW_VALUES = 100 }; /* limit: sought beyond the wanted ones */

static PetscReal RootDistance(BJDComplex value, BJDComplex root)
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

typedef struct {
  PetscReal root;
  PetscInt wanted;
  PetscInt foundAtCentring; /* when the target last moved; 0 before */
  PetscBool uncovered;      /* the disc does not hold it */
} Window;

/* On the real axis the window is an interval, and the wanted values are those nearest to its
   middle. So the target moves there. */
static PetscErrorCode CoverInterval(const BJDSearch *search, Window *window, BJDGoal *goal,
                                    PetscBool *moved)
{
  const BJDFound *found = &search->basis.found;
  const PetscReal root = window->root, target = PetscRealPart(goal->target);
  PetscReal d;
  BJDPair last;

  PetscFunctionBegin;
  if (found->count == window->foundAtCentring) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &last));
  PetscCall(LastDistance(found, root, window->wanted, &d));
  /* The root of a negative value is imaginary, at the distance sqrt(w^2 - value). */
  const PetscReal low = (root - d) * (d < root ? root - d : root + d), high = PetscSqr(root + d);
  *moved = fabs(PetscMax(high - target, target - low) - last.key) > BJDResolution(&last);
  /* A value below the window may tie with the last one, though its root is farther. */
  for (const BJDPair *pair = found->pairs; pair < found->pairs + found->count; pair++)
    if (pair->key <= last.key && creal(pair->value) < low - BJDResolution(pair))
      *moved = PETSC_TRUE;
  if (!*moved) PetscFunctionReturn(PETSC_SUCCESS);
  window->foundAtCentring = found->count;
  goal->target = (low + high) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the plane the window is no disc, so further values are sought until theirs holds it. Its
   farthest point from the target is (w + d)^2. */
static PetscErrorCode CoverPlane(const BJDSearch *search, Window *window, BJDGoal *goal,
                                 PetscBool *moved)
{
  const BJDProblem *problem = search->problem;
  const PetscInt all =
      problem->space->globalRows - search->basis.found.deflated - problem->eliminated.rows;
  const PetscInt most = PetscMin(all, 2 * window->wanted + MAX_WINDOW_VALUES);
  PetscReal d;
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  PetscCall(LastDistance(&search->basis.found, window->root, window->wanted, &d));
  window->uncovered =
      goal->count < all && d * (2 * window->root + d) > last.key + BJDResolution(&last);
  *moved = window->uncovered && goal->count < most;
  if (*moved)
    goal->count = PetscMin(goal->count + PetscMax((goal->count - window->wanted) / 2, 1), most);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A check is paid for only once the found values leave the goal as it is. */
PetscErrorCode BJDQueryFrequency(BJDQuery *query, BJDRequest request)
{
  const PetscBool hermitian = query->resources.problem->hermitian;
  Window window = {.root = sqrt(PetscRealPart(request.goal.target)), .wanted = request.goal.count};
  BJDOutcome *outcome = &query->outcome;

  PetscFunctionBegin;
  for (request.until = BJD_UNTIL_FOUND;;) {
    PetscBool moved = PETSC_FALSE;
    PetscCall(BJDSolveGoal(query->solver, &request, outcome));
    if (outcome->reason < 0) break;
    /* A target beyond an end gives both kinds of distance the same order. */
    if (!outcome->atEnd)
      PetscCall((hermitian ? CoverInterval : CoverPlane)(BJDQuerySearch(query), &window,
                                                         &request.goal, &moved));
    if (!moved && request.until == BJD_UNTIL_TESTED) break;
    request.until = moved ? BJD_UNTIL_FOUND : BJD_UNTIL_TESTED;
    request.continues = !(moved && hermitian);
  }
  if (window.uncovered && outcome->reason > 0) {
    outcome->reason = BJD_DIVERGED_UNCHECKED;
    PetscCall(BJDNote(&query->resources.warnings,
                      "So many eigenvalues lie below the target that nearer frequencies "
                      "above it were not ruled out. Ask for a frequency among those found."));
  }
  PetscCall(BJDQueryFindCluster(query));
  BJDResultSort(&outcome->result, RootDistance,
                sqrt(PetscRealPart(query->resources.settings->target)));
  BJDQueryKeepRequested(query, query->resources.settings);
  PetscFunctionReturn(PETSC_SUCCESS);
}
