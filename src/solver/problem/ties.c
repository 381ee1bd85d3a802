/* A penalty P (x_i - x_j)^2 ties two unknowns together. Its entries cancel on the wanted vectors,
   and leave errors of eps P in every product and factorization. So the search runs on the pencil
   (T^H A T, T^H B T), in which one unknown of a tie leads and the others only measure the distance
   from it. The large entries then multiply small numbers, and cancel just once, here, where twice
   the precision is used. The eigenvalues are the same for any regular T. */
#include "solver/problem/tied_rows.h"

/* Entries of a matrix, in any order and on any rank; equal places add up. */
typedef struct {
  PetscInt count, room, *rows, *columns;
  PetscScalar *values;
} Triplets;

static PetscErrorCode Add(Triplets *list, PetscInt row, PetscInt column, PetscScalar value)
{
  PetscFunctionBegin;
  if (list->count == list->room) {
    const size_t room = (size_t)(list->room += list->room / 2 + 1024);
    PetscCall(PetscRealloc(room * sizeof(PetscInt), &list->rows));
    PetscCall(PetscRealloc(room * sizeof(PetscInt), &list->columns));
    PetscCall(PetscRealloc(room * sizeof(PetscScalar), &list->values));
  }
  list->rows[list->count] = row;
  list->columns[list->count] = column;
  list->values[list->count++] = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Frees the list. */
static PetscErrorCode Assemble(const BJDSpace *space, Triplets *list, Mat *matrix)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(space->context->comm, matrix));
  PetscCall(MatSetSizes(*matrix, space->rows, space->rows, space->globalRows, space->globalRows));
  PetscCall(MatSetType(*matrix, MATAIJ));
  PetscCall(MatSetPreallocationCOO(*matrix, list->count, list->rows, list->columns));
  PetscCall(MatSetValuesCOO(*matrix, list->values, INSERT_VALUES));
  PetscCall(PetscFree(list->rows));
  PetscCall(PetscFree(list->columns));
  PetscCall(PetscFree(list->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindTie(const BJDLargeRows *large, PetscInt row, const BJDTie **tie)
{
  static const BJDTie none = {0};
  PetscInt place;

  PetscFunctionBegin;
  *tie = &none;
  PetscCall(PetscFindInt(row, large->count, large->numbers, &place));
  if (place >= 0) *tie = &large->ties[place];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* sum[0] + sum[1] += a b, where sum[1] collects the rounding errors (Ogita, Rump and Oishi, SIAM J.
   Sci. Comput. 26, 2005). */
static void AddProduct(double sum[2], double a, double b)
{
  const volatile double product = a * b; /* so that it is not fused with the sum */
  const double total = sum[0] + product, taken = total - sum[0];

  sum[1] += (sum[0] - (total - taken)) + (product - taken) + fma(a, b, -product);
  sum[0] = total;
}

/* An entry of M T in a leader's column. */
typedef struct {
  PetscInt leader;
  double real[2], imaginary[2];
} Sum;

/* Adds one row's share of H(M), where T^H M T = H(M) + H(M^H)^H. sums has room for all leaders. */
static PetscErrorCode TransformRow(const BJDLargeRows *large, Mat M, PetscInt row, Sum sums[],
                                   Triplets *H)
{
  const PetscScalar *values;
  const PetscInt *columns;
  PetscInt length, used = 0;
  const BJDTie *own, *tie;

  PetscFunctionBegin;
  PetscCall(FindTie(large, row, &own));
  PetscCall(MatGetRow(M, row, &length, &columns, &values));
  for (PetscInt k = 0; k < length; k++) {
    if (values[k] == 0) continue;
    PetscCall(FindTie(large, columns[k], &tie));
    if (!own->leads && !tie->leads) PetscCall(Add(H, row, columns[k], values[k] / 2));
    for (PetscInt t = 0; t < tie->count; t++) {
      const BJDComplex a = values[k], z = tie->weights[t];
      Sum *sum = sums;
      while (sum < sums + used && sum->leader != tie->leaders[t]) sum++;
      if (sum == sums + used) sums[used++] = (Sum){.leader = tie->leaders[t]};
      AddProduct(sum->real, creal(a), creal(z));
      AddProduct(sum->real, -cimag(a), cimag(z));
      AddProduct(sum->imaginary, creal(a), cimag(z));
      AddProduct(sum->imaginary, cimag(a), creal(z));
    }
  }
  PetscCall(MatRestoreRow(M, row, &length, &columns, &values));
  for (const Sum *sum = sums; sum < sums + used; sum++) {
    const PetscScalar value = BJDScalarFromComplex(sum->real[0] + sum->real[1] +
                                                   I * (sum->imaginary[0] + sum->imaginary[1]));
    if (!own->leads) PetscCall(Add(H, row, sum->leader, value));
    for (PetscInt t = 0; t < own->count; t++)
      PetscCall(Add(H, own->leaders[t], sum->leader, PetscConj(own->weights[t]) * value / 2));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransformHalf(const BJDSpace *space, const BJDLargeRows *large, Mat M,
                                    Mat *half)
{
  Triplets H = {0};
  Sum *sums;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(large->count, &sums));
  for (PetscInt i = 0; i < space->rows; i++)
    PetscCall(TransformRow(large, M, space->firstRow + i, sums, &H));
  PetscCall(PetscFree(sums));
  PetscCall(Assemble(space, &H, half));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* T^H M T, exactly Hermitian if M is. */
static PetscErrorCode Transform(const BJDSpace *space, const BJDLargeRows *large, Mat M,
                                Mat *result)
{
  Mat adjoint, other = NULL;

  PetscFunctionBegin;
  PetscCall(TransformHalf(space, large, M, result));
  if (!large->hermitian) {
    PetscCall(MatHermitianTranspose(M, MAT_INITIAL_MATRIX, &adjoint));
    PetscCall(TransformHalf(space, large, adjoint, &other));
    PetscCall(MatDestroy(&adjoint));
  }
  PetscCall(MatHermitianTranspose(other ? other : *result, MAT_INITIAL_MATRIX, &adjoint));
  PetscCall(MatDestroy(&other));
  PetscCall(MatAXPY(*result, 1, adjoint, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&adjoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- (I + sign N) x. No row both leads and follows, so N^2 = 0 and I - N is T's inverse. */
static PetscErrorCode Shear(const BJDProblem *link, BJDComplex sign, BJDBlock x)
{
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(x.space, 1, PETSC_FALSE, &image));
  for (PetscInt j = 0; j < x.width; j++) {
    const BJDBlock column = BJDColumns(x, j, j + 1);
    PetscCall(BJDOperatorApply(link->mapData, column, image));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{column, NULL}, {image, &sign}}, NULL, column, NULL));
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Enter(const BJDProblem *link, BJDBlock x)
{
  return Shear(link, -1, x);
}

static PetscErrorCode Leave(const BJDProblem *link, BJDBlock x)
{
  return Shear(link, 1, x);
}

/* T may have turned massless rows into null vectors of B, whose products cancel. */
static PetscErrorCode Complete(const BJDProblem *link, BJDPairList *list)
{
  if (!link->hermitian || !link->parent->mass.mask) return PETSC_SUCCESS;
  return BJDBlockOrthonormalize(list->vectors, 0, link->parent->B, NULL, &(PetscInt){0});
}

static PetscErrorCode Destroy(BJDProblem *link)
{
  BJDOperator *N = link->mapData;
  return BJDOperatorDestroy(&N);
}

static PetscErrorCode Extend(BJDProblem **problem, const BJDSettings *settings,
                             const BJDLargeRows *large, Mat hostA)
{
  static const BJDMap map = {.enter = Enter,
                             .leave = Leave,
                             .complete = Complete,
                             .destroy = Destroy,
                             .boundsHold = PETSC_TRUE};
  const BJDOperator *parentB = (*problem)->B;
  BJDSpace *space = (*problem)->space;
  const BJDCombination identity = {.A = hostA, .ofB = 1};
  Triplets list = {0};
  Mat matrix, A, B;
  BJDOperator *N;
  const BJDTie *tie;

  PetscFunctionBegin;
  for (PetscInt row = space->firstRow; row < space->firstRow + space->rows; row++) {
    PetscCall(FindTie(large, row, &tie));
    for (PetscInt t = 0; t < tie->count && !tie->leads; t++)
      PetscCall(Add(&list, row, tie->leaders[t], tie->weights[t]));
  }
  PetscCall(Assemble(space, &list, &matrix));
  PetscCall(BJDOperatorCreate(space, matrix, &N));
  PetscCall(MatDestroy(&matrix));
  PetscCall(BJDProblemExtend(problem, &map, N));
  PetscCall(BJDCombinationAssemble(
      space->context, parentB ? (BJDCombination){.B = parentB->aij, .ofB = 1} : identity, &matrix));
  PetscCall(Transform(space, large, hostA, &A));
  PetscCall(Transform(space, large, matrix, &B));
  PetscCall(MatDestroy(&matrix));
  PetscCall(BJDLinkTakeMatrices(*problem, settings, &A, &B));
  if (!large->hermitian || (*problem)->hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  /* It was a null vector of B too, and rounding errors of either sign are left for its mass. */
  PetscCall(BJDProblemRetract(problem));
  for (BJDProblem *link = *problem; link; link = link->parent) link->hermitian = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the ties' own large eigenvalues are not the wanted ones. */
static PetscBool WantsSmallValues(const BJDProblem *problem)
{
  const BJDProfile *A = &problem->A->profile;
  const BJDWhich large =
      A->largestDiagonal > -A->smallestDiagonal ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
  return problem->asked != BJD_LARGEST_MAGNITUDE && problem->goal.order != large;
}

PetscErrorCode BJDProblemUntie(BJDProblem **problem, const BJDSettings *settings)
{
  BJDLargeRows large;
  Mat host;

  PetscFunctionBegin;
  if (!BJDProblemMayChangeBasis(*problem, settings) || !WantsSmallValues(*problem) ||
      settings->inner == BJD_INNER_CHEBYSHEV || (*problem)->assembled)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDFindTiedRows(*problem, &large));
  if (large.followers) {
    PetscCall(BJDCombinationAssemble((*problem)->context,
                                     (BJDCombination){.A = (*problem)->A->aij, .ofA = 1}, &host));
    PetscCall(Extend(problem, settings, &large, host));
    PetscCall(MatDestroy(&host));
  }
  PetscCall(BJDArenaRewind(&large.arena, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
