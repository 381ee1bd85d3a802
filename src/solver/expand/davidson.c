/* One application of the preconditioner (Davidson, J. Comput. Phys. 17, 1975; Morgan and Scott,
   SIAM J. Sci. Stat. Comput. 7, 1986). With a fixed shift, K^-1 r is never the Ritz vector itself,
   so only the found columns are projected out. An exact K gives a shift-and-invert Krylov space. */
#include "solver/expand/expander.h"
#include "solver/problem/singular.h"

static PetscErrorCode Expand(BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  const BJDQuality quality = expander->K->traits.quality;
  BJDBasis *basis = expander->basis;
  PetscBool *impure = &expander->feedback.impure;
  PetscInt begin = basis->size;
  PetscReal usualNorm = 0;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDBasisReserve(basis, expander->ritz->measured, &room));
  PetscCall(BJDBlockCopy(*expander->R, room));
  if (quality != BJD_PC_IDENTITY) {
    PetscCall(BJDExpanderDeflate(expander, expander->K, 0, PETSC_FALSE));
    PetscCall(BJDProjectorApply(&expander->projector, room, room));
  }
  if (quality != BJD_PC_EXACT || expander->problem->hermitian)
    PetscCall(BJDExpanderKeepFinite(expander, room));
  PetscCall(BJDBasisAppend(basis, room.width));
  for (PetscInt step = 0; step < plan->krylovSteps && begin < basis->size && !*impure &&
                          2 * basis->size - begin - basis->fixed <= plan->restart.limit;
       step++) {
    const PetscInt end = basis->size;
    PetscCall(BJDBasisReserve(basis, end - begin, &room));
    PetscCall(BJDBlockCopy(BJDColumns(basis->found.BQ, begin, end), room));
    PetscCall(BJDProjectorApply(&expander->projector, room, room));
    PetscCall(BJDExpanderKeepFinite(expander, room));
    PetscCall(BJDBasisAppend(basis, room.width));
    PetscCall(BJDSingularWatch(expander->problem, BJDColumns(basis->V, end, basis->size),
                               &usualNorm, impure));
    begin = end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDExpansion BJDDavidson = {.name = "davidson", .expand = Expand};
