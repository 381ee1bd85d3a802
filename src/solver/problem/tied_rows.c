#include "solver/problem/tied_rows.h"

enum { TIE_SAMPLES = 256 };                                /* trial */
enum { LARGEST_CLUSTER = 400, MOST_LARGE_ROWS = 1000000 }; /* limit */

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

static PetscErrorCode Follow(BJDLargeRows *large, PetscInt row, PetscInt room, PetscInt leader,
                             PetscScalar weight)
{
  BJDTie *tie = &large->ties[row];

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
static PetscErrorCode TieCluster(BJDLargeRows *large, PetscInt size, const PetscInt rows[],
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
static PetscErrorCode FindTies(BJDLargeRows *large, PetscReal stiff, BJDArena *arena)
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

static PetscErrorCode GatherList(const BJDSpace *space, PetscInt count, const PetscInt list[],
                                 IS *all)
{
  IS own;

  PetscCall(ISCreateGeneral(space->context->comm, count, list, PETSC_COPY_VALUES, &own));
  PetscCall(ISAllGather(own, all));
  return ISDestroy(&own);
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
  PetscCall(GatherList(space, count, numbers, all));
  PetscCall(PetscFree4(diagonal, sums, ratios, numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the ties among the rows of `large`, in the units that the weights give them, if any. */
static PetscErrorCode Search(const BJDProblem *problem, PetscReal stiff, IS rows,
                             const double weights[], BJDLargeRows *large)
{
  const PetscInt *numbers;
  Mat *gathered;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(rows, &large->count));
  if (large->count > MOST_LARGE_ROWS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&large->arena, large->count, &large->numbers));
  PetscCall(ISGetIndices(rows, &numbers));
  PetscCall(PetscArraycpy(large->numbers, numbers, large->count));
  PetscCall(ISRestoreIndices(rows, &numbers));
  PetscCall(MatCreateSubMatrices(problem->A->aij, 1, &rows, &rows, MAT_INITIAL_MATRIX, &gathered));
  large->among = *gathered;
  if (weights) PetscCall(BJDMatScaleSides(large->among, (const double *[]){weights, weights}, 1));
  PetscCall(FindTies(large, stiff, &problem->context->arena));
  PetscCall(MatDestroySubMatrices(1, &gathered));
  for (PetscInt i = 0, leader; i < large->count; i++) {
    const BJDTie *tie = &large->ties[i];
    large->followers += tie->count && !tie->leads;
    for (PetscInt t = 0; t < tie->count && weights; t++) {
      PetscCall(PetscFindInt(tie->leaders[t], large->count, large->numbers, &leader));
      tie->weights[t] *= weights[i] / weights[leader];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SearchAsGiven(const BJDProblem *problem, BJDLargeRows *large)
{
  const BJDOperator *A = problem->A;
  PetscReal ordinary = A->profile.smallestSum;
  IS rows;

  PetscFunctionBegin;
  if (A->profile.norm > stiffGap * ordinary) PetscCall(BJDOrdinaryRowSum(A, &ordinary));
  large->all = A->profile.norm <= stiffGap * ordinary;
  /* Where it costs little, the clusters tell whether the faintest entries are rounding errors. */
  if (large->all)
    PetscCall(BJDHiddenEntries(A, TIE_SAMPLES, BJDOperatorAnalysisSeconds(A) <= negligibleSeconds,
                               &ordinary));
  if (ordinary == 0) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscReal stiff = stiffGap * ordinary / A->scale;
  PetscCall(ListRowsAbove(problem, stiff / tieRatio, &rows));
  PetscCall(Search(problem, stiff, rows, NULL, large));
  PetscCall(ISDestroy(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same where each row has about the mass 1, so that no choice of units hides a tie. */
static PetscErrorCode SearchByMass(const BJDProblem *problem, BJDLargeRows *large)
{
  const BJDSpace *space = problem->space;
  const BJDOperator *B = problem->B;
  PetscInt *numbers, *exponents, count = 0;
  PetscScalar *a, *b;
  double *ratios, *weights, ordinary;
  const PetscInt *all;
  IS rows, powers;

  PetscFunctionBegin;
  if (!B || B->profile.norm <= unevenUnits * B->profile.smallestSum ||
      fmax(problem->mass.ratios[1], -problem->mass.ratios[0]) <=
          stiffGap * fmax(problem->mass.ratios[0], -problem->mass.ratios[1]))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc5(space->rows, &a, space->rows, &b, space->rows, &ratios, space->rows,
                         &numbers, space->rows, &exponents));
  PetscCall(BJDMatGetRowData(problem->A->aij, a, ratios));
  PetscCall(BJDMatGetRowData(B->aij, b, ratios));
  for (PetscInt i = 0; i < space->rows; i++)
    ratios[i] = b[i] != 0 ? PetscAbsScalar(a[i] / b[i]) : 0;
  PetscCall(BJDQuantile(space->context, space->rows, ratios, outlierShare, &ordinary));
  for (PetscInt i = 0; i < space->rows; i++) {
    if (!(ratios[i] > stiffGap / tieRatio * ordinary)) continue;
    exponents[count] = -ilogb(sqrt(PetscAbsScalar(b[i])));
    numbers[count++] = space->firstRow + i;
  }
  PetscCall(GatherList(space, count, numbers, &rows));
  PetscCall(GatherList(space, count, exponents, &powers));
  PetscCall(PetscFree5(a, b, ratios, numbers, exponents));
  PetscCall(ISGetLocalSize(powers, &count));
  PetscCall(BJDArenaArray(&large->arena, count, &weights));
  PetscCall(ISGetIndices(powers, &all));
  for (PetscInt i = 0; i < count; i++) weights[i] = ldexp(1, (int)all[i]);
  PetscCall(ISRestoreIndices(powers, &all));
  PetscCall(Search(problem, stiffGap * ordinary, rows, weights, large));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&powers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFindTiedRows(const BJDProblem *problem, BJDLargeRows *large)
{
  BJDLargeRows found[] = {{.hermitian = problem->hermitian}, {.hermitian = problem->hermitian}};

  PetscFunctionBegin;
  PetscCall(SearchAsGiven(problem, &found[0]));
  PetscCall(SearchByMass(problem, &found[1]));
  const int best = found[1].followers >= found[0].followers;
  *large = found[best];
  PetscCall(BJDArenaRewind(&found[!best].arena, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
