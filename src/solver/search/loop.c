/* Block Jacobi-Davidson's outer loop (Sleijpen and van der Vorst, SIAM J. Matrix Anal. Appl. 17,
   1996; Fokkema, Sleijpen and van der Vorst, SIAM J. Sci. Comput. 20, 1998). */
#include "solver/problem/singular.h"
#include "solver/search/search.h"

static PetscErrorCode Purify(BJDSearch *search)
{
  const BJDBasis *basis = &search->basis;
  const PetscInt first = basis->fixed, end = first + search->ritz.count;
  BJDPreconditioner unmasked = *search->expander.K;

  PetscFunctionBegin;
  unmasked.mask = NULL;
  PetscCall(BJDExpanderDeflate(&search->expander, &unmasked, 0, PETSC_FALSE));
  BJDBasisTruncate(&search->basis, first);
  PetscCall(BJDSingularPurify(search->problem, &search->plan, &search->expander.projector,
                              search->ritz.pairs, BJDColumns(basis->V, first, end),
                              BJDColumns(basis->AV, first, end),
                              BJDColumns(basis->MV, first, end)));
  search->expander.feedback.brokeDown = PETSC_FALSE;
  PetscCall(BJDSearchRefresh(search, first, end));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchExpand(BJDSearch *search)
{
  const BJDExpansion *expansion = search->plan.expansion;
  const BJDBasis *basis = &search->basis;
  const PetscInt before = basis->size;

  PetscFunctionBegin;
  search->expander.feedback.impure = PETSC_FALSE;
  if (search->plan.purifies) PetscFunctionReturn(Purify(search));
  if (BJDBasisRoom(basis) <= 0)
    PetscFunctionReturn(BJDSearchRefresh(search, basis->fixed, basis->size));
  if (expansion->arnoldi || search->ritz.measured) PetscCall(expansion->expand(&search->expander));
  /* Nothing new, or too few vectors to fill a block: the space was (nearly) invariant. */
  const PetscInt lacking =
      BJDSearchWidth(search, search->ritz.pending) - (basis->size - basis->fixed);
  if (basis->size == before || (lacking > 0 && !BJDPlanHasOneSequence(&search->plan)))
    PetscCall(BJDExpandRandom(&search->expander, PetscMax(lacking, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchRun(BJDSearch *search, const PetscBool *endsEarly,
                            BJDSupervisorFn *supervisor, void *context)
{
  PetscFunctionBegin;
  for (BJDNext next = BJD_NEXT_AGAIN; next != BJD_NEXT_STOP;) {
    PetscCall(BJDArenaRewind(&search->problem->context->arena, NULL));
    search->ritz.iteration++;
    PetscCall(BJDSearchExtract(search, NULL));    /* Rayleigh-Ritz and restart */
    PetscCall(BJDSearchLock(search, *endsEarly)); /* residuals, and the convergence test */
    PetscCall(supervisor(context, &next));
    if (next == BJD_NEXT_EXPAND) PetscCall(BJDSearchExpand(search)); /* the correction equation */
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
