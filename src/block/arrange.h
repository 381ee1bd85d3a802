/* Which rank gets which rows, and in what order. */
#ifndef BJD_ARRANGE_H
#define BJD_ARRANGE_H

#include "block/rows.h"

typedef struct {
  BJDPartition partition;
  BJDReorder reorder;
  PetscInt weightCount; /* 0, or a divisor of the number of ranks, over which the weights repeat */
  PetscReal *weights;
} BJDArrangeSettings;

/* What was done, in the words of the options, and how well the rows of A are spread. */
typedef struct {
  const char *partition, *reorder;
  double imbalance; /* the largest ratio of a rank's work to its share, less 1 */
  double haloRows;  /* that all ranks together receive for one product */
} BJDArrangement;

/* Moves the rows of freshly created operators as the settings ask, unless they are not `movable`.
   gigabytes bounds what rank 0 may use for it; 0 stands for what is free. */
PetscErrorCode BJDArrange(const BJDArrangeSettings *settings, PetscBool movable, double gigabytes,
                          BJDOperator **A, BJDOperator **B, BJDArrangement *arrangement);

/* moves.c. The shares of the ranks sum to 1. All arrays come from the space's arena. */

/* Runs of consecutive rows, balanced by their work. */
PetscErrorCode BJDPlanContiguous(const BJDOperator *A, const double shares[], BJDMove *move);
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
