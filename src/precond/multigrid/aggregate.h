/* Aggregates of strongly coupled nodes, and the tentative prolongator that they give (Vanek, Mandel
   and Brezina, Computing 56, 1996). No aggregate spans two ranks. */
#ifndef BJD_AGGREGATE_H
#define BJD_AGGREGATE_H

#include "precond/multigrid/grouped.h"
#include "precond/multigrid/modes.h"

/* For a matrix with a unit diagonal. The prolongator has orthonormal or empty columns, and takes
   the coarse modes to the fine ones. */
PetscErrorCode BJDAggregate(BJDContext *context, Mat matrix, const BJDModes *fine,
                            BJDGrouped *prolongator, BJDModes *coarse);

#endif
