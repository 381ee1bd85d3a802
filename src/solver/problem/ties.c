/* A penalty P (x_i - x_j)^2 ties two unknowns together. Its entries cancel on the wanted vectors,
   and leave errors of eps P in every product and factorization. So the search runs on the pencil
   (T^H A T, T^H B T), in which one unknown of a tie leads and the others only measure the distance
   from it. The large entries then multiply small numbers, and cancel just once, here, where twice
   the precision is used. The eigenvalues are the same for any regular T. */
#include "block/sizes.h"
#include "solver/problem/problem.h"

enum { TIE_SAMPLES = 256 };                                /* trial */
enum { LARGEST_CLUSTER = 400, MOST_LARGE_ROWS = 1000000 }; /* limit */

/* A tied row of T = I + N without its own 1, unless it leads: sum of weight x_leader. */
typedef struct {
  PetscInt count, *leaders;
  PetscScalar *weights;
  PetscBool leads;
} Tie;

/* The large rows of A, in full on every rank. */
typedef struct {
  PetscInt count;
  const PetscInt *numbers; /* ascending */
  Mat among;               /* their entries in each other's columns */
  PetscBool all;           /* no small rows are left to show what is ordinary */
  PetscBool hermitian;
  Tie *ties;
  BJDArena arena;
} LargeRows;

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

static PetscErrorCode FindTie(const LargeRows *large, PetscInt row, const Tie **tie)
{
  static const Tie none = {0};
  PetscInt place;

  PetscFunctionBegin;
  *tie = &none;
  PetscCall(PetscFindInt(row, large->count, large->numbers, &place));
  if (place >= 0) *tie = &large->ties[place];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gauss-Jordan elimination with the largest pivots first. The rows whose diagonal cancels lead, and
   their columns end as minus the weights with which the others follow. */
static void Eliminate(BJDDense G, const PetscReal diagonal[], PetscBool follows[])
{
  for (PetscInt pivot;; follows[pivot] = PETSC_TRUE) {
    PetscReal largest = 0;
    pivot = -1;
    for (PetscInt i = 0; i < G.rows; i++) {
      const PetscReal size = PetscAbsScalar(BJD_AT(G, i, i));
      if (!follows[i] && tieRatio * size > diagonal[i] && size > largest) largest = size, pivot = i;
    }
    if (pivot < 0) return;
    for (PetscInt j = 0; j < G.rows; j++) {
      if (follows[j] || j == pivot || BJD_AT(G, pivot, j) == 0) continue;
      const PetscScalar factor = BJD_AT(G, pivot, j) / BJD_AT(G, pivot, pivot);
      for (PetscInt i = 0; i < G.rows; i++) BJD_AT(G, i, j) -= factor * BJD_AT(G, i, pivot);
      BJD_AT(G, pivot, j) = factor;
    }
  }
}

static PetscErrorCode Follow(LargeRows *large, PetscInt row, PetscInt room, PetscInt leader,
                             PetscScalar weight)
{
  Tie *tie = &large->ties[row];

  PetscFunctionBegin;
  if (!tie->count) PetscCall(BJDArenaArray(&large->arena, room, &tie->leaders));
  if (!tie->count) PetscCall(BJDArenaArray(&large->arena, room, &tie->weights));
  tie->leaders[tie->count] = large->numbers[leader];
  tie->weights[tie->count++] = weight;
  tie->leads = row == leader;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the ties of a cluster, whose rows are sorted. One that is too large for the elimination is
   tied only if it moves as one, like an inclusion in a diffusion problem. Large entries without
   mirrors of their size are no ties. */
static PetscErrorCode TieCluster(LargeRows *large, PetscInt size, const PetscInt rows[],
                                 const PetscReal diagonal[], BJDArena *arena)
{
  const PetscInt order = size <= LARGEST_CLUSTER ? size : 0;
  PetscBool *follows, asOne = !order && !large->all, mirrored = PETSC_TRUE;
  PetscInt leaders = 0;
  PetscReal *own;
  BJDDense G;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(arena, order, order, &G));
  PetscCall(BJDArenaArray(arena, size, &own));
  PetscCall(BJDArenaArray(arena, size, &follows));
  for (PetscInt i = 0, length, j; i < size; i++) {
    const PetscInt *columns;
    const PetscScalar *values;
    PetscScalar sum = 0, mirror;
    own[i] = diagonal[rows[i]];
    PetscCall(MatGetRow(large->among, rows[i], &length, &columns, &values));
    for (PetscInt k = 0; k < length; k++) {
      PetscCall(PetscFindInt(columns[k], size, rows, &j));
      if (j >= 0) sum += values[k];
      if (j >= 0 && order) BJD_AT(G, i, j) = values[k];
      if (j < 0 || large->hermitian) continue;
      PetscCall(MatGetValue(large->among, rows[j], rows[i], &mirror));
      if (tieRatio * fabs(PetscAbsScalar(mirror) - PetscAbsScalar(values[k])) > own[i])
        mirrored = PETSC_FALSE;
    }
    PetscCall(MatRestoreRow(large->among, rows[i], &length, &columns, &values));
    if (tieRatio * PetscAbsScalar(sum) > own[i]) asOne = PETSC_FALSE;
  }
  if (!mirrored) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; asOne && i < size; i++) PetscCall(Follow(large, rows[i], 1, rows[0], 1));
  Eliminate(G, own, follows);
  for (PetscInt j = 0; j < order; j++) leaders += !follows[j];
  for (PetscInt j = 0; j < order && leaders < order; j++)
    for (PetscInt i = 0; i < order && !follows[j]; i++) {
      const PetscScalar weight = follows[i] ? -BJD_AT(G, i, j) : i == j;
      /* Only an indefinite cluster has large weights, which would make T nearly singular. */
      if (weight != 0 && PetscAbsScalar(weight) < tieRatio)
        PetscCall(Follow(large, rows[i], leaders, rows[j], weight));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cluster hangs together by entries that are not small beside the diagonals of their rows. It
   matters if one of those is above `stiff`. */
static PetscErrorCode FindTies(LargeRows *large, PetscReal stiff, BJDArena *arena)
{
  PetscScalar *entries;
  PetscReal *diagonal;
  PetscBool *seen;
  PetscInt *rows;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&large->arena, large->count, &large->ties));
  PetscCall(PetscCalloc4(large->count, &entries, large->count, &diagonal, large->count, &seen,
                         large->count, &rows));
  PetscCall(BJDMatGetRowData(large->among, entries, diagonal));
  for (PetscInt i = 0; i < large->count; i++) diagonal[i] = PetscAbsScalar(entries[i]);
  for (PetscInt seed = 0; seed < large->count; seed++) {
    if (seen[seed] || diagonal[seed] <= stiff) continue;
    const BJDArena mark = *arena;
    PetscInt size = 1;
    seen[rows[0] = seed] = PETSC_TRUE;
    for (PetscInt i = 0, length; i < size; i++) {
      const PetscInt *columns;
      const PetscScalar *values;
      PetscCall(MatGetRow(large->among, rows[i], &length, &columns, &values));
      for (PetscInt k = 0; k < length; k++)
        if (!seen[columns[k]] && tieRatio * PetscAbsScalar(values[k]) >
                                     PetscMax(diagonal[rows[i]], diagonal[columns[k]]))
          seen[rows[size++] = columns[k]] = PETSC_TRUE;
      PetscCall(MatRestoreRow(large->among, rows[i], &length, &columns, &values));
    }
    PetscCall(PetscSortInt(size, rows));
    if (!large->all || size < large->count)
      PetscCall(TieCluster(large, size, rows, diagonal, arena));
    PetscCall(BJDArenaRewind(arena, mark));
  }
  PetscCall(PetscFree4(entries, diagonal, seen, rows));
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
static PetscErrorCode TransformRow(const LargeRows *large, Mat M, PetscInt row, Sum sums[],
                                   Triplets *H)
{
  const PetscScalar *values;
  const PetscInt *columns;
  PetscInt length, used = 0;
  const Tie *own, *tie;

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

static PetscErrorCode TransformHalf(const BJDSpace *space, const LargeRows *large, Mat M, Mat *half)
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
static PetscErrorCode Transform(const BJDSpace *space, const LargeRows *large, Mat M, Mat *result)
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
                             const LargeRows *large, Mat hostA)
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
  const Tie *tie;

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
      parentB ? (BJDCombination){.B = parentB->aij, .ofB = 1} : identity, &matrix));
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

/* The rows whose sums exceed a level, of all ranks. One that is as large in B is only in other
 * units. */
static PetscErrorCode ListRowsAbove(const BJDProblem *problem, PetscReal level, IS *all)
{
  const BJDSpace *space = problem->space;
  const BJDOperator *B = problem->B;
  PetscInt *numbers, count = 0;
  PetscScalar *diagonal;
  double *sums, *ratios, low = 0;
  IS own;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(space->rows, &diagonal, space->rows, &sums, space->rows, &ratios,
                         space->rows, &numbers));
  PetscCall(BJDMatGetRowData(problem->A->aij, diagonal, sums));
  if (B && B->profile.norm > unevenUnits * B->profile.smallestSum) {
    PetscCall(BJDMatGetRowData(B->aij, diagonal, ratios));
    for (PetscInt i = 0; i < space->rows; i++) ratios[i] = ratios[i] > 0 ? sums[i] / ratios[i] : 0;
    PetscCall(BJDQuantile(space->context, space->rows, ratios, lowShare, &low));
  }
  for (PetscInt i = 0; i < space->rows; i++)
    if (sums[i] > level && (ratios[i] == 0 || ratios[i] > stiffGap / tieRatio * low))
      numbers[count++] = space->firstRow + i;
  PetscCall(ISCreateGeneral(space->context->comm, count, numbers, PETSC_COPY_VALUES, &own));
  PetscCall(ISAllGather(own, all));
  PetscCall(ISDestroy(&own));
  PetscCall(PetscFree4(diagonal, sums, ratios, numbers));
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
  const BJDOperator *A = (*problem)->A;
  PetscBool tied = PETSC_FALSE;
  LargeRows large = {.hermitian = (*problem)->hermitian};
  PetscReal ordinary = A->profile.smallestSum;
  Mat host = NULL, *gathered;
  IS rows;

  PetscFunctionBegin;
  if (!BJDProblemMayChangeBasis(*problem, settings) || !WantsSmallValues(*problem) ||
      settings->inner == BJD_INNER_CHEBYSHEV || (*problem)->assembled)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (A->profile.norm > stiffGap * ordinary) PetscCall(BJDOrdinaryRowSum(A, &ordinary));
  large.all = A->profile.norm <= stiffGap * ordinary;
  /* Where it costs little, the clusters tell whether the faintest entries are rounding errors. */
  if (large.all)
    PetscCall(BJDHiddenEntries(A, TIE_SAMPLES, BJDOperatorAnalysisSeconds(A) <= negligibleSeconds,
                               &ordinary));
  if (ordinary == 0) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal stiff = stiffGap * ordinary / A->scale;
  PetscCall(ListRowsAbove(*problem, stiff / tieRatio, &rows));
  PetscCall(ISGetLocalSize(rows, &large.count));
  if (large.count > MOST_LARGE_ROWS) PetscFunctionReturn(ISDestroy(&rows));
  PetscCall(ISGetIndices(rows, &large.numbers));
  PetscCall(MatCreateSubMatrices(A->aij, 1, &rows, &rows, MAT_INITIAL_MATRIX, &gathered));
  large.among = *gathered;
  PetscCall(FindTies(&large, stiff, &(*problem)->context->arena));
  PetscCall(MatDestroySubMatrices(1, &gathered));
  for (PetscInt i = 0; i < large.count; i++)
    if (large.ties[i].count && !large.ties[i].leads) tied = PETSC_TRUE;
  if (tied) PetscCall(BJDCombinationAssemble((BJDCombination){.A = A->aij, .ofA = 1}, &host));
  if (tied) PetscCall(Extend(problem, settings, &large, host));
  PetscCall(MatDestroy(&host));
  PetscCall(BJDArenaRewind(&large.arena, NULL));
  PetscCall(ISRestoreIndices(rows, &large.numbers));
  PetscCall(ISDestroy(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
