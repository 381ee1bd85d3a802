/* Algebraic multigrid for a Hermitian matrix that is positive definite, or nearly so. */
#ifndef BJD_CYCLE_H
#define BJD_CYCLE_H

#include "precond/multigrid/modes.h"
#include "precond/preconditioner.h"

/* Replaces what K was, and takes over the modes. If it fails, K is the identity and *failure names
   the cause. The coarsest factor may take so many bytes. */
PetscErrorCode BJDPreconditionerSetMultigrid(BJDPreconditioner *K, BJDSpace *space,
                                             BJDCombination sum, BJDModes *modes, double bytes,
                                             const char **failure);

#endif
