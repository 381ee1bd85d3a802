/* Solves with factors that have no border, by the CPU's kernels. */
#ifndef BJD_DIRECT_SOLVER_H
#define BJD_DIRECT_SOLVER_H

#include "direct/factors.h"

typedef struct {
  const BJDDirectFactors *factors; /* borrowed */
  const BJDKernels *kernels;
  int threads;
  BJDBackend *backend;
  BJDTriangle *triangles[2];
  void *work; /* a panel in the order of the steps */
} BJDDirectSolver;

/* The kernels are a table of an instruction set. False for lack of memory. */
bool BJDDirectSolverCreate(const BJDDirectFactors *factors, const BJDKernels *kernels, int threads,
                           BJDDirectSolver *solver);
/* y <- A^-1 x or A^-H x, for panels of doubles on the host, which may be the same. Returns the
   kernels' status. */
int BJDDirectSolve(const BJDDirectSolver *solver, bool adjoint, BJDPanel x, BJDPanel y);
/* Also of a zeroed struct, or after a failure. Returns the kernels' status. */
int BJDDirectSolverDestroy(BJDDirectSolver *solver);

#endif
