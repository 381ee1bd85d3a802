#include "block/boxes.h"

enum { SAMPLED_ROWS = 64, LONGEST_STENCIL = 1024 };

/* The ascending distances of a row's entries from the diagonal come in runs: one about 0, and on
   each side of it one for the next line. Returns half the distance of those two, or 0. */
static PetscInt NextStride(PetscInt count, const PetscInt distances[])
{
  double centres[2];

  for (int side = 0; side < 2; side++) {
    PetscInt reach = 0, first = 0, last = 0;
    for (PetscInt k = 0; k < count; k++) {
      const PetscInt distance = side ? distances[k] : -distances[count - 1 - k];
      if (!first && distance <= 2 * reach + 3) reach = PetscMax(reach, distance);
      else if (!first) first = last = distance;
      else if (distance - first <= 2 * reach + 3) last = distance;
    }
    if (!first) return 0;
    centres[side] = ((double)first + (double)last) / 2;
  }
  return (PetscInt)lround((centres[0] + centres[1]) / 2);
}

/* Of the longest rows, the one that reaches least far has no periodic neighbour. The golden ratio
   spreads the sample over any period. */
static PetscErrorCode SampleStencil(const BJDOperator *A, PetscInt *count, PetscInt distances[])
{
  const BJDSpace *space = A->space;

  PetscFunctionBegin;
  *count = 0;
  for (PetscInt k = 0, length; k < SAMPLED_ROWS && space->rows; k++) {
    const PetscInt row = space->firstRow + BJDSamplePlace(k, space->rows);
    const PetscInt *columns;
    PetscCall(MatGetRow(A->aij, row, &length, &columns, NULL));
    const PetscBool better = length > *count || (length && length == *count &&
                                                 columns[length - 1] - columns[0] <
                                                     distances[length - 1] - distances[0]);
    if (better && length <= LONGEST_STENCIL)
      for (*count = 0; *count < length; ++*count) distances[*count] = columns[*count] - row;
    PetscCall(MatRestoreRow(A->aij, row, &length, &columns, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGuessGrid(const BJDOperator *A, BJDGrid *grid)
{
  const BJDContext *context = A->space->context;
  PetscInt distances[LONGEST_STENCIL], count, rest = A->space->globalRows;
  int axis = 0;

  PetscFunctionBegin;
  PetscCall(SampleStencil(A, &count, distances));
  *grid = (BJDGrid){{1, 1, 1}};
  for (PetscInt stride; axis < 2 && (stride = NextStride(count, distances)); axis++) {
    grid->sizes[axis] = stride;
    rest = (rest - 1) / stride + 1;
    for (PetscInt k = 0; k < count; k++)
      distances[k] = (PetscInt)lround((double)distances[k] / (double)stride);
  }
  grid->sizes[axis] = rest;
  PetscCallMPI(MPI_Bcast(grid->sizes, 3, MPIU_INT, context->ranks / 2, context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Recursive coordinate bisection (Berger and Bokhari, IEEE Trans. Comput. 36, 1987), which also
   keeps the consecutive ranks of a node together. */
PetscMPIInt BJDBoxOf(BJDGrid grid, PetscMPIInt ranks, const double before[], PetscInt row)
{
  PetscInt *sizes = grid.sizes;
  PetscInt place[] = {row % sizes[0], row / sizes[0] % sizes[1], row / sizes[0] / sizes[1]};
  PetscMPIInt first = 0;

  while (ranks - first > 1) {
    const PetscMPIInt middle = (first + ranks) / 2;
    int axis = 2;
    for (int other = 1; other >= 0; other--)
      if (sizes[other] > sizes[axis]) axis = other;
    const PetscInt cut = (PetscInt)(0.5 + (double)sizes[axis] * (before[middle] - before[first]) /
                                              (before[ranks] - before[first]));
    if (place[axis] < cut) sizes[axis] = cut, ranks = middle;
    else place[axis] -= cut, sizes[axis] -= cut, first = middle;
  }
  return first;
}
