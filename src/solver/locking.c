/* Which pairs are wanted, and which of those are done. */
#include "solver/search.h"

PetscErrorCode BJDSearchOrderLocked(BJDSearch *search, PetscInt **order)
{
  const PetscInt count = search->locked - search->deflated;
  PetscReal *ranks;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&search->space->context->arena, count, order));
  PetscCall(BJDArenaArray(&search->space->context->arena, count, &ranks));
  for (PetscInt i = 0; i < count; i++) {
    (*order)[i] = search->deflated + i;
    ranks[i] = search->pairs[search->deflated + i].rank;
  }
  PetscCall(PetscSortRealWithArrayInt(count, ranks, *order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSearchRankAnew(BJDSearch *search)
{
  for (PetscInt j = search->deflated; j < search->locked + search->ritz; j++)
    search->pairs[j].rank = BJDProblemRank(&search->problem, search->pairs[j].value);
}

PetscErrorCode BJDSearchLastWanted(BJDSearch *search, BJDPair *pair)
{
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDSearchOrderLocked(search, &order));
  *pair = search->pairs[order[search->problem.nev - 1]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Merges the locked and the active values. An active one displaces a locked one only if it is
   better by more than the tolerance, or a large eigenspace would be locked in full. */
PetscErrorCode BJDSearchCountPending(BJDSearch *search)
{
  const PetscInt count = search->locked - search->deflated,
                 nev = search->problem.nev + search->surplus;
  PetscInt *order, done = 0, active = 0;

  PetscFunctionBegin;
  PetscCall(BJDSearchOrderLocked(search, &order));
  /* A Schur form cannot always be sorted exactly. */
  PetscReal *ranks;
  PetscCall(BJDArenaArray(&search->space->context->arena, search->ritz, &ranks));
  for (PetscInt j = 0; j < search->ritz; j++) ranks[j] = search->pairs[search->locked + j].rank;
  PetscCall(PetscSortReal(search->ritz, ranks));
  while (done < count && done + active < nev) {
    const BJDPair *locked = &search->pairs[order[done]];
    const PetscReal margin = PetscMax(locked->tolerance, locked->rounding) / locked->mass;
    if (active < search->ritz && ranks[active] < locked->rank - margin) active++;
    else done++;
  }
  search->pending = nev - done;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt CountConverged(const BJDSearch *search)
{
  const BJDPair *pairs = search->pairs + search->locked;
  PetscInt count = 0;

  while (count < PetscMin(search->window, search->pending)) {
    const BJDPair *pair = &pairs[count];
    /* Below the rounding level, a residual that has stopped falling is as good as it gets. */
    const PetscBool stuck = (PetscBool)(!count && pair->residual > 0.5 * search->lastResidual &&
                                        pair->residual <= pair->rounding);
    if (!(pair->residual <= pair->threshold || stuck)) break;
    count += 1 + (pair->part == 1);
  }
  return count;
}

PetscErrorCode BJDSearchLock(BJDSearch *search)
{
  PetscFunctionBegin;
  PetscCall(BJDSearchCountPending(search));
  PetscCall(BJDSearchMeasure(search));
  for (PetscInt count; (count = CountConverged(search));) {
    const PetscInt rest = search->window - count;
    for (BJDPair *pair = search->pairs + search->locked;
         pair < search->pairs + search->locked + count; pair++)
      pair->rank = BJDProblemFinalRank(&search->problem, pair->value);
    PetscCall(BJDSearchLockColumns(search, count));
    PetscCall(BJDSearchCountPending(search));
    /* At the end the guards' residuals are all that is needed, and they are known. */
    if (!search->pending && rest && search->probe == BJD_PROBE_WAITING) search->window = rest;
    else PetscCall(BJDSearchMeasure(search));
  }
  if (search->window) search->lastResidual = search->pairs[search->locked].residual;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchCutsCluster(BJDSearch *search, PetscInt count, PetscBool *cut)
{
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDSearchOrderLocked(search, &order));
  const BJDPair *last = &search->pairs[order[count - 1]];
  PetscReal next = search->runnerUp;
  if (search->locked - search->deflated > count)
    next = PetscMin(next, search->pairs[order[count]].rank);
  *cut =
      (PetscBool)(next - last->rank <= 10 * PetscMax(last->tolerance, last->rounding) / last->mass);
  PetscFunctionReturn(PETSC_SUCCESS);
}
