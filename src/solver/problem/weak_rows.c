#include "solver/problem/weak_rows.h"

static const double weakCoupling = 1e-3; /* derived: Jacobi's steps then reach the rounding level */
/* derived: of a weak row's entry; its square is an overlap */
static const double largestPolish = 1e-5;
enum { PENALTY_STEPS = 4 }; /* trial */

/* *op's diagonal and the rest of its rows, in the units of `given`. */
static PetscErrorCode ReadRows(const BJDOperator *op, const BJDOperator *given,
                               const BJDUnits *units, PetscScalar diagonal[], double rest[])
{
  PetscFunctionBegin;
  PetscCall(BJDMatGetRowData(op->aij, diagonal, rest));
  for (PetscInt i = 0; i < op->space->rows; i++) {
    const double factor = given->scale / units->scales[0][i] / units->scales[1][i];
    rest[i] = factor * fmax(rest[i] - PetscAbsScalar(diagonal[i]), 0);
    diagonal[i] *= factor;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWeakRowsCreate(const BJDProblem *link, BJDWeakRows **created)
{
  const BJDProblem *parent = link->parent;
  const PetscInt n = link->space->rows;
  PetscBool any = PETSC_FALSE;
  BJDWeakRows *weak;

  PetscFunctionBegin;
  *created = NULL;
  if (!link->A->aij || !link->B->aij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(created));
  weak = *created;
  weak->problem = parent;
  weak->units = link->units;
  PetscCall(PetscMalloc4(n, &weak->a, n, &weak->b, n, &weak->restOfA, n, &weak->restOfB));
  PetscCall(ReadRows(link->A, parent->A, link->units, weak->a, weak->restOfA));
  PetscCall(ReadRows(link->B, parent->B, link->units, weak->b, weak->restOfB));
  for (PetscInt i = 0; i < n; i++) {
    if (link->units->scales[0][i] * link->units->scales[1][i] < 1 / unevenUnits &&
        weak->restOfA[i] <= weakCoupling * PetscAbsScalar(weak->a[i]) &&
        weak->restOfB[i] <= weakCoupling * PetscAbsScalar(weak->b[i]))
      any = PETSC_TRUE;
    else weak->restOfA[i] = -1;
  }
  PetscCall(BJDAny(link->context, &any));
  if (!any) PetscCall(BJDWeakRowsDestroy(created));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWeakRowsDestroy(BJDWeakRows **weak)
{
  if (*weak) PetscCall(PetscFree4((*weak)->a, (*weak)->b, (*weak)->restOfA, (*weak)->restOfB));
  return PetscFree(*weak);
}

/* a_ii - value b_ii of a weak row, or 0 if the row does not determine its unknown. */
static BJDComplex Pivot(const BJDWeakRows *weak, PetscInt i, const BJDPair *pair)
{
  if (!BJDIsWeakRow(weak, i)) return 0;
  const BJDComplex pivot = weak->a[i] - pair->value * weak->b[i];
  const PetscReal errors =
      (pair->residual + pair->rounding) / weak->units->scales[0][i] / weak->units->scales[1][i];
  const PetscReal rest = weak->restOfA[i] + cabs(pair->value) * weak->restOfB[i];
  return cabs(pivot) >
                 errors / largestPolish + 100 * rest + roundingFactor * PetscAbsScalar(weak->a[i])
             ? pivot
             : 0;
}

/* By Jacobi's iteration from 0. x is one column, or the two of a conjugate pair. */
static PetscErrorCode SolveRows(const BJDWeakRows *weak, const BJDPair pairs[], BJDBlock x)
{
  const PetscInt n = x.space->rows;
  PetscScalar *entries, *residuals;
  BJDBlock Bx, r;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(2 * n, &entries, 2 * n, &residuals));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDBlockToHost(x, entries));
  for (PetscInt step = 0; step <= PENALTY_STEPS; step++) {
    if (step) PetscCall(BJDOperatorApply(weak->problem->B, x, Bx));
    if (step) PetscCall(BJDTrueResiduals(weak->problem, x, Bx, pairs, r));
    if (step) PetscCall(BJDBlockToHost(r, residuals));
    for (PetscInt i = 0; i < n; i++) {
      const BJDComplex pivot = Pivot(weak, i, pairs);
      if (pivot == 0) continue;
      const BJDComplex change =
          step ? (residuals[i] + (x.width > 1 ? I * residuals[n + i] : 0)) / pivot : 0;
      entries[i] = step ? entries[i] - BJDScalarFromComplex(change) : 0;
      if (x.width > 1) entries[n + i] = step ? entries[n + i] - cimag(change) : 0;
    }
    PetscCall(BJDBlockFromHost(entries, x));
  }
  PetscCall(BJDBlockDestroy(&r));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(PetscFree2(entries, residuals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A share as small as rounding errors may be the entry that satisfies a penalty row. */
static PetscErrorCode TakeOut(BJDBlock x, BJDBlock Bx, BJDBlock y)
{
  BJDComplex share;

  PetscCall(BJDBlockDots(1, &Bx, y, &share));
  return cabs(share) > roundingFactor ? BJDBlockProjectOut(x, Bx, y) : PETSC_SUCCESS;
}

/* Gram-Schmidt. The vectors that lie on weak rows come last, so that no other gets a share back. */
static PetscErrorCode Reorthogonalize(const BJDWeakRows *weak, BJDPairList *list)
{
  const BJDProblem *problem = weak->problem;
  const PetscInt count = list->vectors.width;
  BJDBlock Bx;
  double *own;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->context->arena, count, &own));
  for (PetscInt i = 0; i < problem->space->rows; i++)
    for (PetscInt j = 0; j < count && BJDIsWeakRow(weak, i); j++)
      if (Pivot(weak, i, &list->pairs[j]) == 0) own[j] = 1;
  PetscCall(BJDReduce(problem->context, own, count, MPI_MAX));
  PetscCall(BJDBlockCreate(problem->space, 1, PETSC_FALSE, &Bx));
  for (PetscInt pass = 0; pass < 2; pass++)
    for (PetscInt j = 0; j < count; j++) {
      const BJDBlock x = BJDColumns(list->vectors, j, j + 1);
      BJDComplex square;
      if ((own[j] > 0) != pass) continue;
      PetscCall(BJDOperatorApply(problem->B, x, Bx));
      PetscCall(BJDBlockDots(1, &x, Bx, &square));
      const BJDComplex factor = 1 / sqrt(creal(square));
      PetscCall(BJDBlockScale(x, &factor, x));
      PetscCall(BJDBlockScale(Bx, &factor, Bx));
      for (PetscInt k = 0; k < count; k++)
        if ((own[k] > 0) == pass ? k > j : !pass)
          PetscCall(TakeOut(x, Bx, BJDColumns(list->vectors, k, k + 1)));
    }
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWeakRowsSolve(const BJDWeakRows *weak, PetscBool hermitian, BJDPairList *list)
{
  for (PetscInt j = 0, end; j < list->vectors.width; j = end) {
    end = j + 1 + (list->pairs[j].part == 1);
    PetscCall(SolveRows(weak, list->pairs + j, BJDColumns(list->vectors, j, end)));
  }
  return hermitian ? Reorthogonalize(weak, list) : PETSC_SUCCESS;
}
