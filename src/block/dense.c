#include "block/dense.h"

struct BJDArenaPiece {
  BJDArena older;
  max_align_t payload[];
};

PetscErrorCode BJDArenaTake(BJDArena *arena, size_t bytes, void *pointer)
{
  char *memory;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(sizeof(struct BJDArenaPiece) + bytes, &memory));
  BJDArena piece = (BJDArena)memory;
  piece->older = *arena;
  *arena = piece;
  *(void **)pointer = piece->payload;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArenaRewind(BJDArena *arena, BJDArena mark)
{
  PetscFunctionBegin;
  while (*arena != mark) {
    BJDArena piece = *arena;
    *arena = piece->older;
    PetscCall(PetscFree(piece));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseCreate(BJDArena *arena, PetscInt rows, PetscInt columns, BJDDense *matrix)
{
  PetscFunctionBegin;
  *matrix = (BJDDense){.rows = rows, .columns = columns, .lead = PetscMax(rows, 1)};
  /* OpenBLAS's zgemv for AVX2 reads one stride past a vector, and LAPACK gives it rows. */
  const size_t spare = PetscDefined(USE_COMPLEX);
  PetscCall(BJDArenaArray(arena, (size_t)matrix->lead * ((size_t)columns + spare), &matrix->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseDuplicate(BJDArena *arena, BJDDense from, BJDDense *copy)
{
  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, from.rows, from.columns, copy));
  BJDDenseCopy(from, *copy);
  PetscFunctionReturn(PETSC_SUCCESS);
}

BJDDense BJDDensePart(BJDDense matrix, PetscInt row, PetscInt column, PetscInt rows,
                      PetscInt columns)
{
  return (BJDDense){rows && columns ? &BJD_AT(matrix, row, column) : matrix.data, rows, columns,
                    matrix.lead};
}

void BJDDenseCopy(BJDDense from, BJDDense to)
{
  for (PetscInt j = 0; j < from.columns; j++)
    for (PetscInt i = 0; i < from.rows; i++) BJD_AT(to, i, j) = BJD_AT(from, i, j);
}

void BJDDenseScale(BJDDense matrix, PetscScalar factor)
{
  for (PetscInt j = 0; j < matrix.columns; j++)
    for (PetscInt i = 0; i < matrix.rows; i++) BJD_AT(matrix, i, j) *= factor;
}

PetscBool BJDDenseIsFinite(BJDDense matrix)
{
  for (PetscInt j = 0; j < matrix.columns; j++)
    for (PetscInt i = 0; i < matrix.rows; i++) {
      const PetscScalar entry = BJD_AT(matrix, i, j);
      if (!isfinite(PetscRealPart(entry)) || !isfinite(PetscImaginaryPart(entry)))
        return PETSC_FALSE;
    }
  return PETSC_TRUE;
}

/* Not BLAS, whose rounding depends on the processor: all ranks must take the same decisions. */
PetscErrorCode BJDDenseShift(BJDArena *arena, BJDDense S, BJDDense T, BJDComplex value,
                             PetscInt parts, BJDDense *M)
{
  const PetscInt d = S.rows, n = d * parts;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, n, n, M));
  for (PetscInt j = 0; j < n; j++)
    for (PetscInt i = 0; i < n; i++)
      BJD_AT(*M, i, j) = i / d == j / d ? BJD_AT(S, i % d, j % d) -
                                              BJDScalarFromComplex(value) * BJD_AT(T, i % d, j % d)
                                        : (i < j ? 1 : -1) * cimag(value) * BJD_AT(T, i % d, j % d);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseMultiply(BJDArena *arena, BJDDense left, PetscBool adjoint, BJDDense right,
                                BJDDense *product)
{
  BJDDense result;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, adjoint ? left.columns : left.rows, right.columns, &result));
  for (PetscInt j = 0; j < right.columns; j++) {
    PetscScalar *restrict column = &BJD_AT(result, 0, j);
    for (PetscInt k = 0; k < right.rows; k++) {
      const PetscScalar factor = BJD_AT(right, k, j);
      if (adjoint)
        for (PetscInt i = 0; i < result.rows; i++)
          column[i] += PetscConj(BJD_AT(left, k, i)) * factor;
      else
        for (PetscInt i = 0; i < result.rows; i++) column[i] += BJD_AT(left, i, k) * factor;
    }
  }
  *product = result;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseProject(BJDArena *arena, BJDDense left, BJDDense middle, BJDDense right,
                               BJDDense *result)
{
  BJDDense half = {0};

  PetscFunctionBegin;
  PetscCall(BJDDenseMultiply(arena, middle, PETSC_FALSE, right, &half));
  PetscCall(BJDDenseMultiply(arena, left, PETSC_TRUE, half, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
