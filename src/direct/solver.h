/* Solves with factors that have no border, by the kernels of the host or of a device. */
#ifndef BJD_DIRECT_SOLVER_H
#define BJD_DIRECT_SOLVER_H

#include "direct/factors.h"

typedef struct {
  const BJDKernels *kernels;
  BJDBackend *backend; /* borrowed */
  BJDDirectKind kind;
  int32_t rows;
  BJDTriangle *triangles[2];

  /* In the back end's memory; on the host they are the factors' own. */
  void *order[2], *steps[2], *scales[2], *inverse;
  void *work; /* a panel in the order of the steps */
} BJDDirectSolver;

/* Only a solver on a device may outlive the factors. False for lack of memory. */
bool BJDDirectSolverCreate(const BJDDirectFactors *factors, const BJDKernels *kernels,
                           BJDBackend *backend, BJDDirectSolver *solver);
/* y <- A^-1 x or A^-H x, for panels of doubles, which may be the same. Returns the kernels' status.
 */
int BJDDirectSolve(const BJDDirectSolver *solver, bool adjoint, BJDPanel x, BJDPanel y);
/* Also of a zeroed struct, or after a failure. Returns the kernels' status. */
int BJDDirectSolverDestroy(BJDDirectSolver *solver);

#endif
