/* Slices whose eigenvalues the inertia has counted (Grimes, Lewis and Simon, SIAM J. Matrix Anal.
   Appl. 15, 1994). The interval is done when the archive holds as many values between any two
   marks as these say, and none so near a mark that it may have been counted on the other side. */
#include "solver/drive/driver.h"
#include "solver/problem/singular.h"

static PetscInt FiniteRows(const BJDProblem *problem)
{
  return problem->space->globalRows - problem->aside.rows;
}

static PetscReal Offset(const BJDDriver *driver, PetscReal point)
{
  return BJDPlanOffset(&driver->policy.plan, point);
}

static PetscErrorCode CountNegative(BJDDriver *driver, BJDCombination sum, PetscInt *count)
{
  PetscCall(BJDDriverUnequip(driver));
  return BJDShiftedCountNegative(driver->task.shifted, sum, count, NULL);
}

/* From the negative pivots of A - point B; -1 stays. */
static PetscInt ValuesBelow(const BJDDriver *driver, PetscReal point, PetscInt pivots)
{
  const BJDAside *aside = &driver->problem->aside;

  if (pivots <= 0) return pivots;
  return PetscMax(
      pivots - driver->sweep.census.massless - (aside->value < point ? aside->finite : 0), -1);
}

static PetscErrorCode CountBelow(BJDDriver *driver, PetscReal point, PetscInt *below)
{
  const BJDProblem *problem = driver->problem;
  const BJDProfile *A = &problem->A->profile;

  PetscFunctionBegin;
  if (point == -INFINITY || (point < A->lower && (!problem->B || (point < 0 && A->lower >= 0)))) {
    *below = 0;
  } else if (point == INFINITY || (!problem->B && point > A->upper)) {
    *below = FiniteRows(problem);
  } else {
    PetscCall(CountNegative(driver, BJDProblemShift(problem, problem->A->aij, point, 1), below));
    *below = ValuesBelow(driver, point, *below);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless it contradicts the others. */
static PetscErrorCode Insert(BJDCensus *census, BJDMark mark, PetscBool *inserted)
{
  PetscInt place = 0;

  PetscFunctionBegin;
  while (place < census->count && census->marks[place].point < mark.point) place++;
  *inserted = mark.below >= (place ? census->marks[place - 1].below : 0) &&
              (place == census->count || (mark.below <= census->marks[place].below &&
                                          mark.point < census->marks[place].point));
  if (!*inserted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscRealloc((size_t)(census->count + 1) * sizeof mark, &census->marks));
  PetscCall(
      PetscArraymove(census->marks + place + 1, census->marks + place, census->count - place));
  census->marks[place] = mark;
  census->count++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At the point or, where the factors are unstable, somewhat further on the way to the limit. */
static PetscErrorCode Mark(BJDDriver *driver, PetscReal point, PetscReal limit, PetscBool *marked)
{
  const PetscReal outward = limit < point ? -1 : 1;
  PetscReal nudge = Offset(driver, point);

  PetscFunctionBegin;
  *marked = PETSC_FALSE;
  for (int attempt = 0; !*marked && attempt < UNSTABLE_SHIFTS; attempt++) {
    BJDMark mark = {point, -1};
    PetscCall(CountBelow(driver, point, &mark.below));
    PetscCall(Insert(&driver->sweep.census, mark, marked));
    point += outward * (nudge *= 100);
    if (!(outward * (limit - point) > 0)) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double SliceValues(const BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;

  if (problem->space->globalRows <= WHOLE_SPACE_ROWS) return INFINITY;
  return BJDPolicySliceValues(&driver->policy.facts, driver->sweep.census.cost,
                              BJDBudgetForVectors(problem->context, &problem->shifted->budget));
}

PetscErrorCode BJDCensusBegin(BJDDriver *driver)
{
  const BJDProblem *problem = driver->problem;
  BJDSweep *sweep = &driver->sweep;
  BJDCensus *census = &sweep->census;
  const PetscReal infinite = problem->goal.radius;
  PetscReal low = sweep->ends[0];

  PetscFunctionBegin;
  census->cost = driver->equipment.factor->cost;
  census->massless = 0;
  if (problem->mass.singular)
    PetscCall(
        CountNegative(driver, BJDSingularBeyond(problem, problem->A->aij, 1), &census->massless));
  if (census->massless < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Mark(driver, PetscClipInterval(sweep->ends[1], -infinite, infinite), INFINITY,
                 &sweep->counted));
  if (!sweep->counted) PetscFunctionReturn(PETSC_SUCCESS);
  /* A stiffness matrix has nothing below 0, and else it is little work to find that too. */
  if (low <= -infinite || !census->marks->below ||
      (low <= 0 && problem->A->profile.smallestDiagonal > 0 &&
       (double)census->marks->below <= SliceValues(driver)))
    low = -INFINITY;
  if (low < census->marks->point) PetscCall(Mark(driver, low, -INFINITY, &sweep->counted));
  driver->requested = census->marks[census->count - 1].below - census->marks->below;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GiveUp(BJDDriver *driver, const char *cause)
{
  driver->reason = BJD_DIVERGED_UNCHECKED;
  return BJDNote(&driver->warnings, "%s", cause);
}

/* Moves the first mark that an archived value leaves in doubt. */
static PetscErrorCode ClearDoubt(BJDDriver *driver, PetscBool *changed)
{
  const BJDArchive *archive = &driver->sweep.archive;
  BJDCensus *census = &driver->sweep.census;

  PetscFunctionBegin;
  *changed = PETSC_FALSE;
  for (PetscInt i = 0; i < census->count && !*changed; i++) {
    const PetscReal point = census->marks[i].point;
    const PetscReal doubt = BJDDoubtAt(archive->vectors.width, archive->pairs, point);
    const PetscReal outward = i ? 1 : -1,
                    moved = point + outward * (Offset(driver, point) + 4 * doubt);
    const PetscBool outer = !i || i + 1 == census->count;
    const PetscReal limit = outer ? outward * INFINITY : census->marks[i + 1].point;
    PetscBool marked = PETSC_FALSE;
    if (doubt == 0) continue;
    *changed = PETSC_TRUE;
    census->count--;
    PetscCall(PetscArraymove(census->marks + i, census->marks + i + 1, census->count - i));
    if (outward * (limit - moved) > 0) PetscCall(Mark(driver, moved, limit, &marked));
    if (outer && !marked)
      PetscCall(GiveUp(driver, "No stable factorization counts the eigenvalues at an end of the "
                               "interval, so some may be missing."));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Missing(const BJDSweep *sweep, BJDMark left, BJDMark right)
{
  return right.below - left.below -
         BJDCountPairsIn(sweep->archive.vectors.width, sweep->archive.pairs,
                         (PetscReal[]){left.point, right.point});
}

static PetscBool HasHugeRows(const BJDDriver *driver)
{
  const BJDProfile *A = &driver->problem->A->profile;
  return A->norm > stiffRatio * A->smallestSum;
}

/* Where to cut a range that reaches far beyond the ordinary eigenvalues, or NAN. */
static PetscReal CutWideRange(const BJDDriver *driver, BJDMark left, BJDMark right)
{
  const BJDFacts *facts = &driver->policy.facts;
  const PetscReal zero = -Offset(driver, 0), l = left.point, r = right.point;
  const PetscReal size =
      fmax(BJDPolicyScale(&driver->policy), HasHugeRows(driver) ? 0 : fabs(facts->ratios[1]));
  const PetscReal inner = fmax(size, fmax(l, -r)), outer = fmax(-l, r);

  if (l < 10 * zero && r > 0 &&
      (outer > 8 * size || (!left.below && facts->A.smallestDiagonal >= 0)))
    return zero;
  if (outer <= 8 * inner) return NAN;
  return copysign(fmin(4 * inner * (inner / size), sqrt(inner) * sqrt(outer)), l + r);
}

/* A cut that leaves one side empty brings the shift nearer to the values, but never parts a
   cluster. So such cuts may take only a share of what the search would. Inside the spectrum,
   where a far shift is worst, they also get what any solve can spare. */
static PetscBool MayWaste(const BJDCensus *census, PetscInt missing, PetscBool inside)
{
  const double search =
      lanczosWork[0] * (double)(missing + PROBE_AND_GUARD_COLUMNS) * census->cost.columnSeconds;
  return census->wasted + census->cost.seconds <=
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
static PetscErrorCode Cut(BJDDriver *driver, PetscInt i, PetscInt missing, PetscBool *cut)
{
  BJDCensus *census = &driver->sweep.census;
  const BJDMark left = census->marks[i], right = census->marks[i + 1];
  const double parts = round((double)missing / SliceValues(driver));
  PetscReal point = CutWideRange(driver, left, right);

  PetscFunctionBegin;
  *cut = PETSC_FALSE;
  /* An end needs no shift near its values, unless a penalty's lie there beside ordinary ones. */
  const BJDWhich order = OrderOfSlice(driver->problem, left, right);
  const PetscBool mixed = HasHugeRows(driver) &&
                          right.point > stiffGap * BJDPolicyScale(&driver->policy) &&
                          left.point < stiffGap * BJDPolicyScale(&driver->policy);
  if ((parts < 2 && order != BJD_TARGET_MAGNITUDE && !mixed) ||
      BJDPolicyIsDense(&driver->policy.facts, missing))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (isfinite(point)) PetscFunctionReturn(Mark(driver, point, right.point, cut));
  point = left.point + (right.point - left.point) * (1 - offCentre) * floor(parts / 2) / parts;
  if (parts < 2 || !(point - left.point > 100 * Offset(driver, point)) ||
      (census->wasted > 0 && !MayWaste(census, missing, order == BJD_TARGET_MAGNITUDE)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Mark(driver, point, right.point, cut));
  const PetscInt lower = *cut ? Missing(&driver->sweep, left, census->marks[i + 1]) : 0;
  if (!lower || lower == missing) census->wasted += census->cost.seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCensusNextSlice(BJDDriver *driver, BJDGoal *goal)
{
  BJDSweep *sweep = &driver->sweep;
  BJDCensus *census = &sweep->census;
  PetscInt i = 0, missing = 0;

  PetscFunctionBegin;
  for (PetscBool changed = PETSC_TRUE; changed;) {
    PetscCall(ClearDoubt(driver, &changed));
    if (driver->reason) PetscFunctionReturn(PETSC_SUCCESS);
    if (changed) continue;
    for (i = 0; i + 1 < census->count; i++)
      if ((missing = Missing(sweep, census->marks[i], census->marks[i + 1]))) break;
    sweep->front = fmax(sweep->front, census->marks[i].point);
    if (!missing) driver->reason = BJD_CONVERGED_TOL;
    else PetscCall(BJDDriverAskLimits(driver));
    if (missing < 0 || (missing && sweep->vainSlices > MAX_VAIN_SLICES))
      PetscCall(GiveUp(driver, "The eigenvalues that were found are not as many as the inertia "
                               "counts. The count may have suffered from rounding errors."));
    if (driver->reason) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(Cut(driver, i, missing, &changed));
  }
  const BJDMark left = census->marks[i], right = census->marks[i + 1];
  *goal = BJDSliceGoal(driver, OrderOfSlice(driver->problem, left, right), left.point, right.point);
  goal->count = right.below - left.below;
  goal->exact = PETSC_TRUE;
  goal->separation = sliceSeparation / (double)goal->count *
                     (BJDGoalIsEnd(goal) ? fabs(goal->reach) + Offset(driver, 0) : goal->reach);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCensusNoteShift(BJDDriver *driver, PetscBool *lopsided)
{
  const BJDEquipment *own = &driver->equipment;
  BJDSweep *sweep = &driver->sweep;
  BJDCensus *census = &sweep->census;
  const PetscReal shift = PetscRealPart(own->shift), *edges = sweep->slice.edges;
  PetscInt i = 0;

  PetscFunctionBegin;
  *lopsided = PETSC_FALSE;
  if (BJDGoalIsEnd(&driver->policy.goal) || !own->factor || own->K.traits.quality != BJD_PC_EXACT ||
      own->K.traits.relaxed ||
      !(fmin(shift - edges[0], edges[1] - shift) > 100 * Offset(driver, shift)))
    PetscFunctionReturn(PETSC_SUCCESS);
  const BJDMark mark = {shift, ValuesBelow(driver, shift, own->factor->negatives)};
  PetscCall(Insert(census, mark, lopsided));
  if (!*lopsided) PetscFunctionReturn(PETSC_SUCCESS);
  while (census->marks[i].point < shift) i++;
  const PetscInt lower = Missing(sweep, census->marks[i - 1], mark);
  const PetscInt upper = Missing(sweep, mark, census->marks[i + 1]);
  *lopsided = !(lower && upper) && MayWaste(census, lower + upper, PETSC_TRUE);
  if (*lopsided) census->wasted += census->cost.seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}
