/* A product for which the CPU ranks of a node read each other's rows in place, as threads do. It
   takes one pass, where a halo takes a copy and a second pass. */
#ifndef BJD_NEIGHBOURS_H
#define BJD_NEIGHBOURS_H

#include "block/halo.h"

typedef struct {
  BJDContext *context;
  PetscInt rowsBefore, nodeRows;
  PetscInt ghostCount, farCount; /* all, and those on other nodes */
  int32_t *places; /* of each ghost: its row on the node, or -1 less its number among the far */
  PetscBool spansNodes; /* some rank has far ghosts */

  /* From BJDNeighboursJoin(). The entries whose columns are on this node, and the rest. */
  BJDCsr near, far;
  BJDSparse *nearSparse, *farSparse; /* the latter is NULL without entries */
  BJDHalo *halo;                     /* of the far ghosts, if it spans nodes */
} BJDNeighbours;

/* For the ascending ghosts of a space. *neighbours is NULL on all ranks if that would not pay, or
   if some node cannot share its memory. All are collective. */
PetscErrorCode BJDNeighboursCreate(BJDSpace *from, PetscInt count, const PetscInt ghosts[],
                                   BJDNeighbours **neighbours);
/* Regroups the two parts of A. *status is that of this rank's kernels. */
PetscErrorCode BJDNeighboursJoin(BJDNeighbours *neighbours, Mat A, const BJDCsr *local,
                                 const BJDCsr *remote, const PetscInt ghosts[], int *status);
PetscErrorCode BJDNeighboursDestroy(BJDNeighbours **neighbours);

#endif
