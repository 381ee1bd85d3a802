#include "precond/panels.h"

PetscErrorCode BJDSolveByPanels(BJDFactor *factor, BJDPanelSolveFn *solve, PetscBool apart,
                                BJDBlock x, BJDBlock y)
{
  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    end = PetscMin(begin + BJD_PANEL_WIDTH / BJD_PARTS, x.width);
    const BJDBlock from = BJDColumns(x, begin, end), to = BJDColumns(y, begin, end);
    const PetscBool readable = !apart && !x.single && BJDBlockRunEnd(x, begin, end) == end;
    const PetscBool writable = !apart && !y.single && BJDBlockRunEnd(y, begin, end) == end;
    BJDBlock copy = {0};
    if (!readable || !writable) PetscCall(BJDBlockCreate(x.space, end - begin, PETSC_FALSE, &copy));
    if (!readable) PetscCall(BJDBlockCopy(from, copy));
    PetscCall(solve(factor, BJDBlockPanel(readable ? from : copy, 0, end - begin),
                    BJDBlockPanel(writable ? to : copy, 0, end - begin)));
    if (!writable) PetscCall(BJDBlockCopy(copy, to));
    PetscCall(BJDBlockDestroy(&copy));
    /* Fewer columns cost as much as half a panel. */
    const int reals = BJD_PANEL_WIDTH / (2 * BJD_PARTS * (end - begin) > BJD_PANEL_WIDTH ? 1 : 2);
    x.space->context->account.work +=
        solveSeconds[0] + factor->cost.columnSeconds * reals / BJD_PARTS;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
