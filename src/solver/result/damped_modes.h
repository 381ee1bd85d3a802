/* From the eigenpairs of the first-order form to tested ones of a damped problem. */
#ifndef BJD_DAMPED_MODES_H
#define BJD_DAMPED_MODES_H

#include "solver/problem/quadratic.h"
#include "solver/result/result.h"

/* The result, whose pairs are those of T with these columns, becomes that of the damped problem.
   Its `zero` then marks each value that the errors leave no digit. The caller must judge those, and
   whether the result as a whole has converged. */
PetscErrorCode BJDResultOfDampedModes(BJDQuadratic *quadratic, const BJDSettings *settings,
                                      BJDBlock columns, BJDResult *result);

#endif
