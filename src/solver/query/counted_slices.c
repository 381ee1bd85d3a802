/* Slices whose eigenvalues the inertia has counted (Grimes, Lewis and Simon, SIAM J. Matrix Anal.
   Appl. 15, 1994). The interval is done when as many values are found between any two
   marks as these say, and none so near a mark that it may have been counted on the other side. */
#include "solver/certify/inertia.h"
#include "solver/policy/candidates.h"
#include "solver/query/query.h"

static const double sliceSeparation = 1e-4; /* trial: of the mean spacing, a value's uncertainty */

static PetscInt FiniteRows(const BJDProblem *problem)
{
  return problem->space->globalRows - problem->eliminated.rows;
}

static PetscReal Offset(const BJDQuery *query, PetscReal point)
{
  return BJDPlanOffset(&query->slicing.forecast.policy.plan, point);
}

static PetscErrorCode CountBelow(BJDQuery *query, PetscReal point, PetscInt *below)
{
  const BJDProblem *problem = query->resources.problem;
  const BJDProfile *A = &problem->A->profile;

  PetscFunctionBegin;
  if (point == -INFINITY || (point < A->lower && (!problem->B || (point < 0 && A->lower >= 0)))) {
    *below = 0;
  } else if (point == INFINITY || (!problem->B && point > A->upper)) {
    *below = FiniteRows(problem);
  } else {
    PetscCall(BJDSolverReleasePreconditioner(query->solver));
    PetscCall(BJDInertiaCount(problem, point, 1, query->slicing.counts.massless, below));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless it contradicts the others. */
static PetscErrorCode Insert(BJDCounts *counts, BJDMark mark, PetscBool *inserted)
{
  PetscInt place = 0;

  PetscFunctionBegin;
  while (place < counts->count && counts->marks[place].point < mark.point) place++;
  *inserted = mark.below >= (place ? counts->marks[place - 1].below : 0) &&
              (place == counts->count || (mark.below <= counts->marks[place].below &&
                                          mark.point < counts->marks[place].point));
  if (!*inserted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscRealloc((size_t)(counts->count + 1) * sizeof mark, &counts->marks));
  PetscCall(
      PetscArraymove(counts->marks + place + 1, counts->marks + place, counts->count - place));
  counts->marks[place] = mark;
  counts->count++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At the point or, where the factors are unstable, somewhat further on the way to the limit. */
static PetscErrorCode Mark(BJDQuery *query, PetscReal point, PetscReal limit, PetscBool *marked)
{
  const PetscReal outward = limit < point ? -1 : 1;
  PetscReal nudge = Offset(query, point);

  PetscFunctionBegin;
  *marked = PETSC_FALSE;
  for (int attempt = 0; !*marked && attempt < UNSTABLE_SHIFTS; attempt++) {
    BJDMark mark = {point, -1};
    PetscCall(CountBelow(query, point, &mark.below));
    PetscCall(Insert(&query->slicing.counts, mark, marked));
    point += outward * (nudge *= 100);
    if (!(outward * (limit - point) > 0)) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double SliceValues(const BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;

  if (problem->space->globalRows <= WHOLE_SPACE_ROWS) return INFINITY;
  return BJDPolicySliceValues(&query->slicing.forecast.policy.facts, query->slicing.forecast.cost,
                              BJDBudgetForVectors(problem->context, &problem->shifted->budget));
}

PetscErrorCode BJDCountsBegin(BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;
  BJDSlicing *slicing = &query->slicing;
  BJDCounts *counts = &slicing->counts;
  const PetscReal infinite = problem->goal.radius;
  PetscReal low = slicing->ends[0];

  PetscFunctionBegin;
  PetscCall(BJDSolverReleasePreconditioner(query->solver));
  PetscCall(BJDInertiaMassless(problem, 1, &counts->massless));
  if (counts->massless < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Mark(query, PetscClipInterval(slicing->ends[1], -infinite, infinite), INFINITY,
                 &slicing->counted));
  if (!slicing->counted) PetscFunctionReturn(PETSC_SUCCESS);
  /* A stiffness matrix has nothing below 0, and else it is little work to find that too. */
  if (low <= -infinite || !counts->marks->below ||
      (low <= 0 && problem->A->profile.smallestDiagonal > 0 &&
       (double)counts->marks->below <= SliceValues(query)))
    low = -INFINITY;
  if (low < counts->marks->point) PetscCall(Mark(query, low, -INFINITY, &slicing->counted));
  query->requested = counts->marks[counts->count - 1].below - counts->marks->below;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GiveUp(BJDQuery *query, const char *cause)
{
  query->outcome.reason = BJD_DIVERGED_UNCHECKED;
  return BJDNote(&query->resources.warnings, "%s", cause);
}

/* Moves the first mark that a found value leaves in doubt. */
static PetscErrorCode MoveUnsafeMark(BJDQuery *query, PetscBool *changed)
{
  const BJDEigenset *set = &query->slicing.pairs;
  BJDCounts *counts = &query->slicing.counts;

  PetscFunctionBegin;
  *changed = PETSC_FALSE;
  for (PetscInt i = 0; i < counts->count && !*changed; i++) {
    const PetscReal point = counts->marks[i].point;
    const PetscReal margin = BJDCountMarginAt(set->vectors.width, set->pairs, point);
    const PetscReal outward = i ? 1 : -1,
                    moved = point + outward * (Offset(query, point) + 4 * margin);
    const PetscBool outer = !i || i + 1 == counts->count;
    const PetscReal limit = outer ? outward * INFINITY : counts->marks[i + 1].point;
    PetscBool marked = PETSC_FALSE;
    if (margin == 0) continue;
    *changed = PETSC_TRUE;
    counts->count--;
    PetscCall(PetscArraymove(counts->marks + i, counts->marks + i + 1, counts->count - i));
    if (outward * (limit - moved) > 0) PetscCall(Mark(query, moved, limit, &marked));
    if (outer && !marked)
      PetscCall(GiveUp(query, "No stable factorization counts the eigenvalues at an end of the "
                              "interval, so some may be missing."));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Missing(const BJDSlicing *slicing, BJDMark left, BJDMark right)
{
  return right.below - left.below -
         BJDCountPairsIn(slicing->pairs.vectors.width, slicing->pairs.pairs,
                         (PetscReal[]){left.point, right.point});
}

static PetscBool HasHugeRows(const BJDQuery *query)
{
  const BJDProfile *A = &query->resources.problem->A->profile;
  return A->norm > stiffRatio * A->smallestSum;
}

/* Where to cut a range that reaches far beyond the ordinary eigenvalues, or NAN. */
static PetscReal CutWideRange(const BJDQuery *query, BJDMark left, BJDMark right)
{
  const BJDFacts *facts = &query->slicing.forecast.policy.facts;
  const PetscReal zero = -Offset(query, 0), l = left.point, r = right.point;
  const PetscReal size = fmax(BJDPolicyScale(&query->slicing.forecast.policy),
                              HasHugeRows(query) ? 0 : fabs(facts->ratios[1]));
  const PetscReal inner = fmax(size, fmax(l, -r)), outer = fmax(-l, r);

  if (l < 10 * zero && r > 0 &&
      (outer > 8 * size || (!left.below && facts->A.smallestDiagonal >= 0)))
    return zero;
  if (outer <= 8 * inner) return NAN;
  return copysign(fmin(4 * inner * (inner / size), sqrt(inner) * sqrt(outer)), l + r);
}

/* A cut that leaves one side empty brings the shift nearer to the values, but on a cluster such
   cuts never end. So their factorizations together may cost spentShare times the solves for the
   missing values, plus negligibleSeconds inside the spectrum, where a far shift slows Lanczos most.
 */
static PetscBool MayWaste(const BJDSlicing *slicing, PetscInt missing, PetscBool inside)
{
  const BJDFactorCost cost = slicing->forecast.cost;
  const double search =
      BJDCandidateSeconds(BJDFactorCandidate(&slicing->forecast.policy.facts, cost),
                          (double)missing) -
      cost.seconds;

  return slicing->counts.wasted + cost.seconds <=
         spentShare * search + (inside ? negligibleSeconds : 0);
}

static BJDWhich OrderOfSlice(const BJDProblem *problem, BJDMark left, BJDMark right)
{
  if (!left.below) return BJD_SMALLEST_REAL;
  return right.below == FiniteRows(problem) && !problem->mass.singular ? BJD_LARGEST_REAL
                                                                       : BJD_TARGET_MAGNITUDE;
}

/* Between the marks i and i + 1, if that pays. Cuts avoid simple fractions, where model problems
   have their most multiple values. */
static PetscErrorCode Cut(BJDQuery *query, PetscInt i, PetscInt missing, PetscBool *cut)
{
  BJDCounts *counts = &query->slicing.counts;
  const BJDMark left = counts->marks[i], right = counts->marks[i + 1];
  const double parts = round(
      (double)missing / fmin(SliceValues(query), BJDCappedSliceValues(BJDIntervalLacks(query))));
  PetscReal point = CutWideRange(query, left, right);

  PetscFunctionBegin;
  *cut = PETSC_FALSE;
  /* An end needs no shift near its values, unless a penalty's lie there beside ordinary ones. */
  const BJDWhich order = OrderOfSlice(query->resources.problem, left, right);
  const PetscBool mixed =
      HasHugeRows(query) &&
      right.point > stiffGap * BJDPolicyScale(&query->slicing.forecast.policy) &&
      left.point < stiffGap * BJDPolicyScale(&query->slicing.forecast.policy);
  if ((parts < 2 && order != BJD_TARGET_MAGNITUDE && !mixed) ||
      BJDPolicyIsDense(&query->slicing.forecast.policy.facts, missing))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (isfinite(point)) PetscFunctionReturn(Mark(query, point, right.point, cut));
  point = left.point + (right.point - left.point) * (1 - offCentre) * floor(parts / 2) / parts;
  if (parts < 2 || !(point - left.point > 100 * Offset(query, point)) ||
      (counts->wasted > 0 && !MayWaste(&query->slicing, missing, order == BJD_TARGET_MAGNITUDE)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Mark(query, point, right.point, cut));
  const PetscInt lower = *cut ? Missing(&query->slicing, left, counts->marks[i + 1]) : 0;
  if (!lower || lower == missing) counts->wasted += query->slicing.forecast.cost.seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCountsNextSlice(BJDQuery *query, BJDGoal *goal)
{
  BJDSlicing *slicing = &query->slicing;
  BJDCounts *counts = &slicing->counts;
  PetscInt i = 0, missing = 0;

  PetscFunctionBegin;
  for (PetscBool changed = PETSC_TRUE; changed;) {
    PetscCall(MoveUnsafeMark(query, &changed));
    if (query->outcome.reason) PetscFunctionReturn(PETSC_SUCCESS);
    if (changed) continue;
    for (i = 0; i + 1 < counts->count; i++)
      if ((missing = Missing(slicing, counts->marks[i], counts->marks[i + 1]))) break;
    slicing->front = fmax(slicing->front, counts->marks[i].point);
    if (missing > 0 && BJDIntervalLacks(query) <= 0) missing = 0;
    if (!missing) query->outcome.reason = BJD_CONVERGED_TOL;
    else PetscCall(BJDQueryAskLimits(query));
    if (missing < 0 || (missing && slicing->slice.failures > MAX_FAILED_SLICES))
      PetscCall(GiveUp(query, "The eigenvalues that were found are not as many as the inertia "
                              "counts. The count may have suffered from rounding errors."));
    if (query->outcome.reason) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(Cut(query, i, missing, &changed));
  }
  const BJDMark left = counts->marks[i], right = counts->marks[i + 1];
  *goal =
      BJDSliceGoal(query->resources.problem, OrderOfSlice(query->resources.problem, left, right),
                   left.point, right.point, &slicing->slice);
  goal->count = right.below - left.below;
  goal->exact = PETSC_TRUE;
  goal->separation = sliceSeparation / (double)goal->count *
                     (BJDGoalIsEnd(goal) ? fabs(goal->reach) + Offset(query, 0) : goal->reach);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCountsNoteShift(BJDQuery *query, PetscBool *cutAgain)
{
  const BJDOutcome *outcome = &query->outcome;
  BJDSlicing *slicing = &query->slicing;
  BJDCounts *counts = &slicing->counts;
  const PetscReal shift = outcome->shift, *edges = slicing->slice.edges;
  PetscInt i = 0;

  PetscFunctionBegin;
  *cutAgain = PETSC_FALSE;
  if (outcome->negatives < 0 || isinf(edges[0]) || isinf(edges[1]) ||
      !(fmin(shift - edges[0], edges[1] - shift) > 100 * Offset(query, shift)))
    PetscFunctionReturn(PETSC_SUCCESS);
  const BJDMark mark = {shift, BJDInertiaValues(query->resources.problem, shift, 1,
                                                outcome->negatives, counts->massless)};
  PetscCall(Insert(counts, mark, cutAgain));
  if (!*cutAgain) PetscFunctionReturn(PETSC_SUCCESS);
  while (counts->marks[i].point < shift) i++;
  const PetscInt lower = Missing(slicing, counts->marks[i - 1], mark);
  const PetscInt upper = Missing(slicing, mark, counts->marks[i + 1]);
  *cutAgain = !(lower && upper) && MayWaste(&query->slicing, lower + upper, PETSC_TRUE);
  if (*cutAgain) counts->wasted += query->slicing.forecast.cost.seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}
