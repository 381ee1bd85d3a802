/* The one budget of memory that automatic choices go by. */
#ifndef BJD_MEMORY_H
#define BJD_MEMORY_H

#include "block/context.h"

/* Bytes per rank, the same on all ranks: those of the rank that has least. */
typedef struct {
  double host;   /* for factors, and for vectors on the host */
  double device; /* for vectors on a GPU; INFINITY if no rank has any there */
  double held;   /* what factors hold of `host`, which their owner keeps up to date */
} BJDBudget;

/* What is free now, with the arrays that are idle in the spaces' pools. If gigabytes > 0, it is
   the host's figure, and caps the device's. Collective. */
PetscErrorCode BJDBudgetMeasure(BJDContext *context, double gigabytes, BJDBudget *budget);
double BJDBudgetForVectors(const BJDContext *context, const BJDBudget *budget);

#endif
