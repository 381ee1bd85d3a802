/* The ways to plan a move of the rows. The shares of the ranks sum to 1. All arrays come from the
   context's arena. */
#ifndef BJD_MOVES_H
#define BJD_MOVES_H

#include "block/boxes.h"
#include "block/graph.h"
#include "block/rows.h"

/* Of this rank's rows: whole and with global columns, or else their diagonal block. */
PetscErrorCode BJDGetPattern(const BJDOperator *A, PetscBool whole, BJDGraph *graph);

/* Runs of consecutive rows, balanced by their work. */
PetscErrorCode BJDPlanContiguous(const BJDOperator *A, const double shares[], BJDMove *move);
/* Boxes of a grid. *cutShare <- the entries between ranks that they would leave, over the present.
 */
PetscErrorCode BJDPlanBoxes(const BJDOperator *A, const double shares[], BJDGrid grid,
                            double *cutShare, BJDMove *move);
/* A breadth-first order within each rank. */
PetscErrorCode BJDPlanLocalOrder(const BJDOperator *A, BJDMove *move);
/* By a parallel partitioner of PETSc's; *name is NULL if it has none. */
PetscErrorCode BJDPlanInParallel(const BJDOperator *A, const double shares[], const char **name,
                                 BJDMove *move);

typedef struct {
  int32_t cluster; /* rows that METIS treats as one; 0 cuts the order into runs instead */
  PetscBool reorder;
  PetscBool onTrial; /* give up, and leave move->numbers NULL, if no good order exists */
} BJDSerialPlan;

/* Gathers the pattern on rank 0. */
PetscErrorCode BJDPlanOnOneRank(const BJDOperator *A, const double shares[], BJDSerialPlan plan,
                                BJDMove *move);

#endif
