/* Boxes in place of slabs, for a grid whose rows are numbered line by line. It takes no graph
   algorithm, and so no more time on many ranks than on few. */
#ifndef BJD_BOXES_H
#define BJD_BOXES_H

#include "block/operator.h"

/* Rows along a line, lines in a plane, and planes. */
typedef struct {
  PetscInt sizes[3];
} BJDGrid;

/* What the stencil of an inner row suggests; one line, if nothing. Collective. */
PetscErrorCode BJDGuessGrid(const BJDOperator *A, BJDGrid *grid);
/* The rank of a row. before[r] is the sum of the shares of the ranks below r, up to r = ranks. */
PetscMPIInt BJDBoxOf(BJDGrid grid, PetscMPIInt ranks, const double before[], PetscInt row);

#endif
