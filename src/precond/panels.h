/* Solves that take a panel of doubles at a time. */
#ifndef BJD_PANELS_H
#define BJD_PANELS_H

#include "precond/factor_method.h"

typedef PetscErrorCode BJDPanelSolveFn(BJDFactor *factor, BJDPanel x, BJDPanel y);

/* Columns that are single, or that straddle panels, go through a block of their own. With `apart`
   all do: x and y are then the same panel, whose array holds nothing else. */
PetscErrorCode BJDSolveByPanels(BJDFactor *factor, BJDPanelSolveFn *solve, PetscBool apart,
                                BJDBlock x, BJDBlock y);

#endif
