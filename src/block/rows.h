/* Rows that were moved between ranks or reordered, and the way back to the user's. */
#ifndef BJD_ROWS_H
#define BJD_ROWS_H

#include "block/operator.h"

/* Where each of this rank's rows goes, by global number, and how many rows it holds afterwards. */
typedef struct {
  PetscInt *numbers;
  PetscInt rows;
} BJDMove;

/* Replaces the operators by permuted copies; *B may be NULL. No block of the space may exist. */
PetscErrorCode BJDMoveRows(const BJDMove *move, BJDOperator **A, BJDOperator **B);

/* The user's numbers of this rank's rows, and then of the operator's ghosts. */
PetscErrorCode BJDUserNumbers(const BJDOperator *op, BJDArena *arena, PetscInt **own,
                              PetscInt **ghosts);

/* Between one column and its userRows entries in the user's order, on the host. */
PetscErrorCode BJDBlockToUser(BJDBlock x, PetscScalar *column);
PetscErrorCode BJDBlockFromUser(const PetscScalar *column, BJDBlock y);
/* Like BJDBlockToVec() and BJDBlockFromVec(), for vectors that match the user's matrix. */
PetscErrorCode BJDBlockToUserVec(BJDBlock x, Vec vector);
PetscErrorCode BJDBlockFromUserVec(Vec vector, BJDBlock y);

/* permute.c */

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
