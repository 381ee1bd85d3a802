/* The levels of smoothed aggregation, as operators on the kernels. */
#ifndef BJD_HIERARCHY_H
#define BJD_HIERARCHY_H

#include "precond/factor.h"
#include "precond/multigrid/modes.h"

typedef struct BJDLevel {
  BJDSpace *space;    /* the finest level borrows its own */
  BJDOperator *A;     /* with a unit diagonal */
  double radius;      /* an upper bound on its eigenvalues */
  BJDOperator *P, *R; /* from the coarser level and to it */
  struct BJDLevel *coarser;
  BJDFactor *factor; /* in place of all those, on the coarsest level */
  BJDPreconditioner inverse;
} BJDLevel;

typedef struct {
  double *weights; /* that give the finest level its unit diagonal */
  BJDLevel finest;
} BJDHierarchy;

/* Takes over the matrix and the modes. *failure is NULL, or says why the hierarchy is of no use.
   The coarsest factor may take so many bytes. */
PetscErrorCode BJDHierarchyBuild(BJDSpace *space, Mat *matrix, BJDModes *modes, double bytes,
                                 BJDHierarchy *hierarchy, const char **failure);
PetscErrorCode BJDHierarchyDestroy(BJDHierarchy *hierarchy);

#endif
