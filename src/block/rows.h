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

#endif
