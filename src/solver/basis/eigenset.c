#include "solver/basis/eigenset.h"

/* trial: of the count margins of the values beside the gap */
static const double lockedRangeGap = 100;
static const double lockAllSeconds = 0.3; /* trial: that any slice can spare */
enum { LEAST_NEIGHBOURS = 16 };           /* trial */

PetscInt BJDCountPairsIn(PetscInt count, const BJDPair pairs[], const PetscReal range[2])
{
  PetscInt inside = 0;

  for (PetscInt j = 0; j < count; j++) inside += BJDPairIsIn(&pairs[j], range);
  return inside;
}

PetscErrorCode BJDEigensetCreate(BJDSpace *space, BJDEigenset *set)
{
  *set = (BJDEigenset){.vectors = {.space = space, .stride = BJD_PANEL_WIDTH / BJD_PARTS},
                       .locked = {INFINITY, -INFINITY}};
  return BJDBlockProvide(&set->vectors, 0, 0);
}

PetscErrorCode BJDEigensetDestroy(BJDEigenset *set)
{
  PetscCall(BJDBlockDestroy(&set->vectors));
  return PetscFree(set->pairs);
}

/* Copies the pairs in the range, or else those outside, to the first places of `to`, a run at a
   time. That may be `from` itself. */
static PetscErrorCode Select(BJDPairList from, const PetscReal range[2], PetscBool inside,
                             BJDPairList to)
{
  PetscFunctionBegin;
  for (PetscInt begin = 0, end, count = 0; begin < from.vectors.width; begin = end + 1) {
    for (end = begin; end < from.vectors.width && BJDPairIsIn(&from.pairs[end], range) == inside;)
      end++;
    /* The two sides of a copy must not overlap. */
    const PetscInt most = from.pairs == to.pairs ? begin - count : end - begin;
    for (PetscInt j = begin; most && j < end; j += most) {
      const PetscInt width = PetscMin(most, end - j), place = count + j - begin;
      PetscCall(BJDBlockCopy(BJDColumns(from.vectors, j, j + width),
                             BJDColumns(to.vectors, place, place + width)));
    }
    if (end > begin) PetscCall(PetscArraymove(to.pairs + count, from.pairs + begin, end - begin));
    count += end - begin;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDPairList All(const BJDEigenset *set)
{
  return (BJDPairList){set->pairs, set->vectors};
}

PetscErrorCode BJDEigensetAdd(BJDEigenset *set, BJDBlock vectors, const BJDPair pairs[],
                              const PetscReal range[2])
{
  const PetscInt old = set->vectors.width;
  const PetscInt count = old + BJDCountPairsIn(vectors.width, pairs, range);

  PetscFunctionBegin;
  if (count == old) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockProvide(&set->vectors, 0, count));
  PetscCall(PetscRealloc((size_t)count * sizeof *pairs, &set->pairs));
  PetscCall(Select((BJDPairList){(BJDPair *)pairs, vectors}, range, PETSC_TRUE,
                   (BJDPairList){set->pairs + old, BJDColumns(set->vectors, old, count)}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Remove(BJDEigenset *set, const PetscReal range[2])
{
  const PetscInt count = BJDCountPairsIn(set->vectors.width, set->pairs, range);

  PetscFunctionBegin;
  PetscCall(Select(All(set), range, PETSC_FALSE, All(set)));
  set->vectors.width -= count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies those in the range to reserved columns of the basis; their pairs go to the arena. */
static PetscErrorCode Offer(const BJDEigenset *set, const PetscReal range[2], BJDBasis *basis,
                            BJDPairList *list)
{
  const PetscInt count = BJDCountPairsIn(set->vectors.width, set->pairs, range);

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&basis->problem->context->arena, count, &list->pairs));
  PetscCall(BJDBasisReserve(basis, count, &list->vectors));
  PetscCall(Select(All(set), range, PETSC_TRUE, *list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDEigensetHandOver(BJDEigenset *set, const PetscReal range[2], BJDBasis *basis,
                                   PetscInt *count)
{
  BJDPairList list;

  PetscFunctionBegin;
  PetscCall(Offer(set, range, basis, &list));
  PetscCall(Remove(set, range));
  *count = list.vectors.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDEigensetSort(const BJDEigenset *set, const PetscReal range[2], PetscInt *count,
                               PetscInt **order)
{
  BJDArena *arena = &set->vectors.space->context->arena;
  PetscReal *values;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, set->vectors.width, order));
  PetscCall(BJDArenaArray(arena, set->vectors.width, &values));
  *count = 0;
  for (PetscInt j = 0; j < set->vectors.width; j++)
    if (BJDPairIsIn(&set->pairs[j], range))
      values[*count] = creal(set->pairs[j].value), (*order)[(*count)++] = j;
  PetscCall(PetscSortRealWithArrayInt(*count, values, *order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Vectors of two searches are orthogonal up to their residuals over their distance. So the locked
 * range reaches half the region's width beyond an edge, holds some pairs there, and ends in a gap.
 */
static PetscErrorCode EndLockedRange(const BJDEigenset *set, PetscReal edge, PetscReal outward,
                                     PetscReal width, PetscReal *end)
{
  const PetscReal beyond[2] = {outward < 0 ? -INFINITY : edge, outward < 0 ? edge : INFINITY};
  PetscInt count, *order;

  PetscFunctionBegin;
  PetscCall(BJDEigensetSort(set, beyond, &count, &order));
  *end = outward * INFINITY;
  for (PetscInt j = LEAST_NEIGHBOURS; j < count && isinf(*end); j++) {
    const BJDPair *in = &set->pairs[order[outward < 0 ? count - j : j - 1]];
    const BJDPair *out = &set->pairs[order[outward < 0 ? count - j - 1 : j]];
    if (2 * cabs(out->value - edge) > width &&
        cabs(out->value - in->value) > lockedRangeGap * (BJDCountMargin(in) + BJDCountMargin(out)))
      *end = creal(in->value + out->value) / 2;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDEigensetLockNear(BJDEigenset *set, const PetscReal region[2], const BJDGoal *goal,
                                   BJDBasis *basis)
{
  const PetscInt first = basis->size;
  BJDPairList list;

  PetscFunctionBegin;
  /* All are locked while that costs next to nothing. */
  const double flops =
      sliceFlops * (double)basis->V.space->globalRows * PetscSqr((double)set->vectors.width);
  set->locked[0] = -INFINITY;
  set->locked[1] = INFINITY;
  for (int k = 0; k < 2 && flops > lockAllSeconds * supernodalFlops; k++)
    PetscCall(EndLockedRange(set, region[k], k ? 1 : -1, region[1] - region[0], &set->locked[k]));
  PetscCall(Offer(set, set->locked, basis, &list));
  set->lockedCount = list.vectors.width;
  for (PetscInt j = 0; j < set->lockedCount; j++)
    list.pairs[j].key = BJDGoalKey(goal, list.pairs[j].value);
  if (set->lockedCount) PetscCall(BJDBasisAppend(basis, set->lockedCount));
  PetscCheck(basis->size == first + set->lockedCount, basis->problem->context->comm, PETSC_ERR_PLIB,
             "The eigenvectors of an interval are not independent");
  PetscCall(BJDBasisLock(basis, set->lockedCount, list.pairs));
  set->version = basis->found.version;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasLost(const BJDEigenset *set, const PetscReal region[2], const BJDFound *found)
{
  const PetscReal sides[2][2] = {{set->locked[0], region[0]}, {region[1], set->locked[1]}};

  for (int k = 0; k < 2; k++)
    if (BJDCountPairsIn(found->count, found->pairs, sides[k]) <
        BJDCountPairsIn(set->vectors.width, set->pairs, sides[k]))
      return PETSC_TRUE;
  return PETSC_FALSE;
}

/* Takes the small shares c of a found vector x out of U, which stays orthonormal up to c^4:
   U <- U - (x - U c^H / 2) c. */
static PetscErrorCode TurnAway(const BJDFound *found, PetscInt column, BJDBlock U)
{
  const BJDBlock x = BJDColumns(found->Q, column, column + 1);
  BJDDense shares;
  BJDBlock y;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockGram(U, BJDColumns(found->inner, column, column + 1), &shares));
  PetscCall(BJDBlockCombine(U, shares, y));
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {y, &(BJDComplex){-0.5}}}, NULL, y, NULL));
  for (PetscInt j = 0; j < U.width; j++) shares.data[j] = PetscConj(shares.data[j]);
  PetscCall(BJDBlockSubtract(y, (BJDDense){shares.data, 1, U.width, 1}, U));
  PetscCall(BJDBlockDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDEigensetUpdate(BJDEigenset *set, const PetscReal region[2], const BJDFound *found)
{
  const BJDBlock Q = BJDFoundColumns(found, found->Q);
  const PetscInt unchanged = set->version == found->version ? set->lockedCount : 0;
  const PetscBool lost = set->lockedCount && HasLost(set, region, found);
  const PetscReal *range = lost ? region : set->locked;

  PetscFunctionBegin;
  if (!unchanged) PetscCall(Remove(set, range));
  /* Only a repair loses any, and it has made the new ones the more accurate. */
  for (PetscInt j = 0; j < Q.width && lost && set->vectors.width; j++)
    if (BJDPairIsIn(&found->pairs[j], region))
      PetscCall(TurnAway(found, found->deflated + j, set->vectors));
  if (Q.width > unchanged)
    PetscCall(
        BJDEigensetAdd(set, BJDColumns(Q, unchanged, Q.width), found->pairs + unchanged, range));
  set->locked[0] = INFINITY;
  set->locked[1] = -INFINITY;
  set->lockedCount = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
