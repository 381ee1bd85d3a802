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

#endif
