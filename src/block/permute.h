/* A symmetric permutation of a distributed matrix, in one exchange and without MatSetValues(). */
#ifndef BJD_PERMUTE_H
#define BJD_PERMUTE_H

#include "block/operator.h"

typedef struct {
  const PetscInt *offsets, *columns; /* offsets is NULL if there is no such part */
  const PetscScalar *values;
} BJDHostPart;

/* The local and the remote part of an assembled operator, with their own column numbers. */
PetscErrorCode BJDOperatorGetHostParts(const BJDOperator *op, BJDHostPart parts[2]);

static inline PetscInt BJDRowLength(const BJDHostPart *part, PetscInt row)
{
  return part->offsets ? part->offsets[row + 1] - part->offsets[row] : 0;
}

/* The matrix with row and column i renumbered to numbers[i], distributed as `layout` says. Its
   arrays are taken from the arena. */
PetscErrorCode BJDOperatorPermute(const BJDOperator *op, const PetscInt numbers[],
                                  PetscLayout layout, BJDArena *arena, Mat *permuted);

#endif
