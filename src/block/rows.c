#include "block/rows.h"
#include "block/permute.h"

PetscErrorCode BJDUserNumbers(const BJDOperator *op, BJDArena *arena, PetscInt **own,
                              PetscInt **ghosts)
{
  const BJDSpace *space = op->space;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, space->rows, own));
  for (PetscInt i = 0; i < space->rows; i++)
    (*own)[i] = space->userNumbers ? space->userNumbers[i] : space->firstRow + i;
  if (!ghosts) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(arena, op->remote.csr.columns, ghosts));
  if (op->halo) PetscCall(BJDHaloFetchNumbers(op->halo, *own, *ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaf i of the graph is the entry numbers[i] of a vector with this layout. */
static PetscErrorCode CreateGraph(PetscLayout layout, PetscInt count, const PetscInt numbers[],
                                  PetscSF *graph)
{
  PetscFunctionBegin;
  PetscCall(PetscSFCreate(layout->comm, graph));
  PetscCall(PetscSFSetType(*graph, PETSCSFBASIC));
  PetscCall(PetscSFSetGraphLayout(*graph, layout, count, NULL, PETSC_COPY_VALUES, numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the space its new rows, whose user's numbers are `own` in the former order. */
static PetscErrorCode Renumber(BJDSpace *space, const BJDMove *move, PetscLayout layout,
                               const PetscInt own[], BJDArena *scratch)
{
  const size_t bytes = (size_t)move->rows * sizeof(int64_t);
  int64_t *wide;
  PetscSF graph;

  PetscFunctionBegin;
  PetscCall(BJDSpaceReleaseRows(space));
  PetscCall(PetscMalloc1(move->rows + 1, &space->userNumbers));
  PetscCall(CreateGraph(layout, space->rows, move->numbers, &graph));
  PetscCall(PetscSFReduceBegin(graph, MPIU_INT, own, space->userNumbers, MPI_REPLACE));
  PetscCall(PetscSFReduceEnd(graph, MPIU_INT, own, space->userNumbers, MPI_REPLACE));
  PetscCall(PetscSFDestroy(&graph));
  space->rows = move->rows;
  space->firstRow = layout->rstart;

  PetscCall(BJDArenaArray(scratch, space->rows, &wide));
  for (PetscInt i = 0; i < space->rows; i++) wide[i] = space->userNumbers[i];
  PetscCall(BJDSpaceTake(space, sizeof *wide, &space->randomRows));
  if (bytes)
    PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_BACKEND, bytes, wide, space->randomRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMoveRows(const BJDMove *move, BJDOperator **A, BJDOperator **B)
{
  BJDSpace *space = (*A)->space;
  BJDOperator **const operators[2] = {A, B};
  const int count = *B ? 2 : 1;
  BJDArena scratch = NULL;
  PetscLayout layout;
  PetscInt *own;
  Mat permuted[2];

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(space->userLayout->comm, move->rows, space->globalRows, 1,
                                       &layout));
  PetscCall(BJDUserNumbers(*A, &scratch, &own, NULL));
  for (int k = 0; k < count; k++) {
    PetscCall(BJDOperatorPermute(*operators[k], move->numbers, layout, &permuted[k]));
    PetscCall(BJDOperatorDestroy(operators[k]));
  }
  PetscCall(Renumber(space, move, layout, own, &scratch));
  PetscCall(BJDArenaRewind(&scratch, NULL));
  PetscCall(PetscLayoutDestroy(&layout));
  for (int k = 0; k < count; k++) {
    PetscCall(BJDOperatorCreate(space, permuted[k], operators[k]));

    PetscCall(MatDestroy(&permuted[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A column in the space's order, and the graph that links it to the user's. */
static PetscErrorCode TakeColumn(BJDSpace *space, PetscScalar **column)
{
  PetscFunctionBegin;
  if (!space->toUser)
    PetscCall(CreateGraph(space->userLayout, space->rows, space->userNumbers, &space->toUser));
  PetscCall(PetscMalloc1(space->rows, column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockToUser(BJDBlock x, PetscScalar *column)
{
  BJDSpace *space = x.space;
  PetscScalar *moved;

  PetscFunctionBegin;
  if (!space->userNumbers) PetscFunctionReturn(BJDBlockToHost(x, column));
  PetscCall(TakeColumn(space, &moved));
  PetscCall(BJDBlockToHost(x, moved));
  PetscCall(PetscSFReduceBegin(space->toUser, MPIU_SCALAR, moved, column, MPI_REPLACE));
  PetscCall(PetscSFReduceEnd(space->toUser, MPIU_SCALAR, moved, column, MPI_REPLACE));
  PetscCall(PetscFree(moved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockFromUser(const PetscScalar *column, BJDBlock y)
{
  BJDSpace *space = y.space;
  PetscScalar *moved;

  PetscFunctionBegin;
  if (!space->userNumbers) PetscFunctionReturn(BJDBlockFromHost(column, y));
  PetscCall(TakeColumn(space, &moved));
  PetscCall(PetscSFBcastBegin(space->toUser, MPIU_SCALAR, column, moved, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(space->toUser, MPIU_SCALAR, column, moved, MPI_REPLACE));
  PetscCall(BJDBlockFromHost(moved, y));
  PetscCall(PetscFree(moved));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockToUserVec(BJDBlock x, Vec vector)
{
  PetscScalar *array;

  PetscFunctionBegin;
  if (!x.space->userNumbers) PetscFunctionReturn(BJDBlockToVec(x, vector));
  PetscCall(BJDVecCheckRows(x.space, x.space->userLayout->n, vector));
  PetscCall(VecGetArrayWrite(vector, &array));
  PetscCall(BJDBlockToUser(x, array));
  PetscCall(VecRestoreArrayWrite(vector, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockFromUserVec(Vec vector, BJDBlock y)
{
  const PetscScalar *array;

  PetscFunctionBegin;
  if (!y.space->userNumbers) PetscFunctionReturn(BJDBlockFromVec(vector, y));
  PetscCall(BJDVecCheckRows(y.space, y.space->userLayout->n, vector));
  PetscCall(VecGetArrayRead(vector, &array));
  PetscCall(BJDBlockFromUser(array, y));
  PetscCall(VecRestoreArrayRead(vector, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}
