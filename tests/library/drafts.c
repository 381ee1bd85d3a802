#include "drafts.h"
#include "block/host_rows.h"

#include <lapacke.h>

PetscErrorCode DraftBegin(MPI_Comm comm, PetscInt n, PetscInt rowLength, Draft *d)
{
  PetscFunctionBegin;
  d->n = n;
  PetscCall(PetscMalloc1(n, &d->numbers));
  for (PetscInt i = 0; i < n; i++) d->numbers[i] = i;
  if (d->stream.seed % 2) Shuffle(&d->stream, n, d->numbers);
  PetscCall(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, n, n, rowLength, NULL, rowLength, NULL,
                         &d->A));
  PetscCall(MatSetOption(d->A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(d->A, MAT_IGNORE_OFF_PROC_ENTRIES, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DraftFinish(Draft *d)
{
  PetscCall(MatAssemblyBegin(d->A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(d->A, MAT_FINAL_ASSEMBLY));
  return PetscFree(d->numbers);
}

PetscScalar DraftEntry(Draft *d)
{
  return Uniform(&d->stream, 0.5, 1) * Phase(&d->stream);
}

PetscErrorCode DraftAdd(Draft *d, PetscInt i, PetscInt j, PetscScalar value)
{
  return MatSetValue(d->A, d->numbers[i], d->numbers[j], value, ADD_VALUES);
}

PetscErrorCode DraftCouple(Draft *d, PetscInt i, PetscInt j, PetscScalar value)
{
  PetscCall(DraftAdd(d, i, j, value));
  return DraftAdd(
      d, j, i, d->kind == BJD_DIRECT_GENERAL ? value * DraftEntry(d) : BJDMirror(d->kind, value));
}

PetscErrorCode DraftLattice(Draft *d, const PetscInt sides[3], PetscInt unknowns, double size,
                            double diagonal)
{
  const PetscInt strides[] = {1, sides[0], sides[0] * sides[1]};

  PetscFunctionBegin;
  for (PetscInt i = 0; i < strides[2] * sides[2] * unknowns; i++) {
    const PetscInt node = i / unknowns;
    if (diagonal != 0) PetscCall(DraftAdd(d, i, i, diagonal));
    for (PetscInt j = node * unknowns; j < i; j++)
      PetscCall(DraftCouple(d, i, j, size * DraftEntry(d)));
    for (int axis = 0; axis < 3; axis++)
      for (PetscInt k = 0; k < unknowns && node / strides[axis] % sides[axis]; k++)
        PetscCall(DraftCouple(d, i, (node - strides[axis]) * unknowns + k,
                              size != 0 ? size * DraftEntry(d) : -1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Mesh(MPI_Comm comm, Draft *d)
{
  const PetscInt sides[] = {Integer(&d->stream, 1, 6), 5, 4}, unknowns = Integer(&d->stream, 1, 3);

  PetscCall(DraftBegin(comm, sides[0] * 20 * unknowns, 21, d));
  return DraftLattice(d, sides, unknowns, 1, d->kind == BJD_DIRECT_DEFINITE ? 21 : 0.3);
}

static PetscErrorCode ZeroDiagonal(MPI_Comm comm, Draft *d)
{
  PetscCall(DraftBegin(comm, 8 * 6 * 5, 6, d));
  return DraftLattice(d, (PetscInt[]){8, 6, 5}, 1, 1, 0);
}

/* Multipliers tie pairs of unknowns, and have entries of another unit. */
static PetscErrorCode SaddlePoint(MPI_Comm comm, Draft *d)
{
  enum { UNKNOWNS = 12 * 14, TIES = 60 };

  PetscFunctionBegin;
  PetscCall(DraftBegin(comm, UNKNOWNS + TIES, 8, d));
  PetscCall(DraftLattice(d, (PetscInt[]){12, 14, 1}, 1, 1, 5));
  for (PetscInt k = 0; k < TIES; k++) {
    PetscCall(DraftCouple(d, UNKNOWNS + k, k, 1e-3 * DraftEntry(d)));
    PetscCall(DraftCouple(d, UNKNOWNS + k, Integer(&d->stream, TIES, UNKNOWNS - 1),
                          1e-3 * DraftEntry(d)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddFlatBand(MPI_Comm comm, PetscInt side, double diagonal, Draft *d)
{
  PetscFunctionBegin;
  PetscCall(DraftBegin(comm, 3 * side * side, 5, d));
  for (PetscInt i = 0; i < d->n; i++) PetscCall(DraftAdd(d, i, i, diagonal));
  for (PetscInt cell = 0; cell < side * side; cell++) {
    const PetscInt next[] = {cell / side * side + (cell + 1) % side, (cell + side) % (side * side)};
    for (int axis = 0; axis < 2; axis++) {
      PetscCall(DraftCouple(d, 3 * cell + 1 + axis, 3 * cell, DraftEntry(d)));
      PetscCall(DraftCouple(d, 3 * cell + 1 + axis, 3 * next[axis], DraftEntry(d)));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FlatBand(MPI_Comm comm, Draft *d)
{
  return AddFlatBand(comm, 9, -1e-7, d);
}

/* One front of several windows, in which the first candidates have only late partners. */
static PetscErrorCode DistantPartners(MPI_Comm comm, Draft *d)
{
  const PetscInt half = Integer(&d->stream, 150, 165);

  PetscFunctionBegin;
  PetscCall(DraftBegin(comm, 2 * half, 2 * half, d));
  for (PetscInt i = 0; i < d->n; i++)
    for (PetscInt j = 0; j <= i; j++)
      PetscCall(i == j ? DraftAdd(d, i, i, d->kind == BJD_DIRECT_DEFINITE ? 2 : 0)
                       : DraftCouple(d, i, j, (i == j + half ? 1 : 1e-4) * DraftEntry(d)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lone rows, and a star. */
static PetscErrorCode Forest(MPI_Comm comm, Draft *d)
{
  PetscFunctionBegin;
  PetscCall(DraftBegin(comm, d->stream.seed % 3 ? 150 : 1, 2, d));
  for (PetscInt i = 0; i < d->n; i++) {
    const double sign = d->kind != BJD_DIRECT_DEFINITE && Chance(&d->stream, 0.5) ? -1 : 1;
    PetscCall(DraftAdd(d, i, i, sign * (i ? 1 : 200)));
    if (i % 4) PetscCall(DraftCouple(d, i, 0, DraftEntry(d)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A long cycle with a few small entries more: no block on the diagonal is a pivot. */
static PetscErrorCode Cycle(MPI_Comm comm, Draft *d)
{
  PetscFunctionBegin;
  PetscCall(DraftBegin(comm, 200, 3, d));
  for (PetscInt i = 0; i < d->n; i++) {
    PetscCall(DraftAdd(d, i, (i + 7) % d->n, DraftEntry(d)));
    for (int k = 0; k < 2; k++)
      PetscCall(DraftAdd(d, i, Integer(&d->stream, 0, d->n - 1), 0.1 * DraftEntry(d)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const DraftFamily draftFamilies[DRAFT_FAMILIES] = {
    {"mesh", Mesh, BJD_DIRECT_DEFINITE},
    {"zero diagonal", ZeroDiagonal, BJD_DIRECT_HERMITIAN},
    {"saddle point", SaddlePoint, BJD_DIRECT_HERMITIAN},
    {"flat band", FlatBand, BJD_DIRECT_HERMITIAN},
    {"distant partners", DistantPartners, BJD_DIRECT_DEFINITE},
    {"forest", Forest, BJD_DIRECT_DEFINITE},
    {"cycle", Cycle, BJD_DIRECT_GENERAL}};

PetscErrorCode FindEigenvalues(Mat A, double **values)
{
  BJDComplex *dense;
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(A, &a));
  PetscCall(PetscCalloc1(a.rows * a.rows, &dense));
  PetscCall(PetscMalloc1(a.rows, values));
  for (PetscInt i = 0; i < a.rows; i++)
    for (PetscInt k = a.parts->offsets[i]; k < a.parts->offsets[i + 1]; k++)
      dense[a.parts->columns[k] * a.rows + i] = a.parts->values[k];
  const lapack_int n = (lapack_int)a.rows;
  PetscCheck(!LAPACKE_zheev(LAPACK_COL_MAJOR, 'N', 'L', n, dense, n, *values), PETSC_COMM_SELF,
             PETSC_ERR_LIB, "LAPACK has failed");
  PetscCall(PetscFree(dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt CountBelow(PetscInt n, const double values[], double point)
{
  PetscInt count = 0;

  while (count < n && values[count] < point) count++;
  return count;
}

PetscErrorCode ChangeUnits(Draft *d, double range, double **units)
{
  PetscInt first, end;
  Vec scales;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(d->n, units));
  PetscCall(MatCreateVecs(d->A, &scales, NULL));
  PetscCall(VecGetOwnershipRange(scales, &first, &end));
  for (PetscInt i = 0; i < d->n; i++) (*units)[i] = LogUniform(&d->stream, 1 / range, range);
  for (PetscInt i = first; i < end; i++)
    PetscCall(VecSetValue(scales, i, (*units)[i], INSERT_VALUES));
  PetscCall(VecAssemblyBegin(scales));
  PetscCall(VecAssemblyEnd(scales));
  PetscCall(MatDiagonalScale(d->A, scales, scales));
  PetscCall(VecDestroy(&scales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const double cubeDiagonal = 1.2345;

PetscErrorCode ShiftedCube(MPI_Comm comm, Draft *d)
{
  PetscCall(DraftBegin(comm, CUBE, 7, d));
  return DraftLattice(d, (PetscInt[]){SIDE, SIDE, SIDE}, 1, 0, cubeDiagonal);
}

PetscInt CountInCube(void)
{
  PetscInt count = 0;

  for (int i = 0; i < CUBE; i++) {
    double value = cubeDiagonal;
    for (int rest = i, axis = 0; axis < 3; axis++, rest /= SIDE)
      value -= 2 * cos(M_PI * (rest % SIDE + 1) / (SIDE + 1));
    count += value < 0;
  }
  return count;
}

PetscErrorCode SayStop(void *caller, PetscBool *stopped)
{
  (void)caller;
  *stopped = PETSC_TRUE;
  return PETSC_SUCCESS;
}
