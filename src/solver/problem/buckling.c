/* The pencil -G x = mu K x of a buckling problem, whose load factors are 1 / mu. Values of mu crowd
   at 0 from both sides, so a search for more positive ones than there are would never end. */
#include "block/host_rows.h"
#include "solver/problem/problem.h"

/* *size <- the geometric mean of the ratios of the rows of G and K, weighted by those of G. Rows
   that their diagonal in K dominates are fixed unknowns, and count only if there are no others. */
static PetscErrorCode TypicalValue(const BJDProblem *problem, PetscReal *size)
{
  const BJDOperator *A = problem->A, *B = problem->B;
  const PetscInt n = problem->space->rows;
  enum { WEIGHT, LOGARITHM };
  double *sumsA, *sumsB, means[2][2] = {{0}};
  PetscScalar *diagonal;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(n, &diagonal, n, &sumsA, n, &sumsB));
  PetscCall(BJDMatGetRowData(A->aij, diagonal, sumsA));
  PetscCall(BJDMatGetRowData(B->aij, diagonal, sumsB));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal a = A->scale * sumsA[i], b = B->scale * sumsB[i];
    double *mean = means[BJDDominates(diagonal[i], sumsB[i])];
    if (a > 0 && b > 0) mean[WEIGHT] += a, mean[LOGARITHM] += a * (log(a) - log(b));
  }
  PetscCall(PetscFree3(diagonal, sumsA, sumsB));
  PetscCall(BJDReduce(problem->context, (double *)means, 4, MPI_SUM));
  const double *mean = means[means[0][WEIGHT] == 0];
  *size = mean[WEIGHT] > 0 ? exp(mean[LOGARITHM] / mean[WEIGHT]) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *count <- a lower bound on the values above `least`. Rows with a Rayleigh quotient above that, of
   which no two are coupled, give as many; and of m rows with at most d entries, m / d are such. */
static PetscErrorCode BoundFromBelow(const BJDProblem *problem, PetscReal least, double *count)
{
  const BJDOperator *A = problem->A, *B = problem->B;
  const PetscInt n = problem->space->rows;
  double *sumsA, *sumsB, longest = 1;
  PetscScalar *a, *b;
  BJDHostRows rows[2];

  PetscFunctionBegin;
  PetscCall(PetscMalloc4(n, &a, n, &b, n, &sumsA, n, &sumsB));
  PetscCall(BJDMatGetRowData(A->aij, a, sumsA));
  PetscCall(BJDMatGetRowData(B->aij, b, sumsB));
  PetscCall(BJDMatGetHostRows(A->aij, &rows[0]));
  PetscCall(BJDMatGetHostRows(B->aij, &rows[1]));
  *count = 0;
  for (PetscInt i = 0; i < n; i++) {
    if (!(A->scale * PetscRealPart(a[i]) > 2 * least * B->scale * PetscRealPart(b[i]))) continue;
    double entries = 0;
    for (int k = 0; k < 4; k++) entries += (double)BJDRowLength(&rows[k / 2].parts[k % 2], i);
    longest = fmax(longest, entries);
    ++*count;
  }
  PetscCall(PetscFree4(a, b, sumsA, sumsB));
  PetscCall(BJDReduce(problem->context, count, 1, MPI_SUM));
  PetscCall(BJDReduce(problem->context, &longest, 1, MPI_MAX));
  *count = (*count - (double)problem->eliminated.rows) / longest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBucklingCount(const BJDProblem *problem, PetscInt wanted,
                                BJDPositiveValues *positive)
{
  double atLeast;

  PetscFunctionBegin;
  *positive = (BJDPositiveValues){.count = -1};
  if (!problem->A->aij || !problem->B->aij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TypicalValue(problem, &positive->least));
  positive->least /= infiniteRatio;
  if (positive->least == 0) { /* G is zero */
    positive->count = 0;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BoundFromBelow(problem, positive->least, &atLeast));
  if (atLeast > (double)wanted) PetscFunctionReturn(PETSC_SUCCESS);
  /* Each larger mu gives G + least K a negative pivot. The lift covers the rounding errors in G,
     which a soft motion in its null space magnifies. */
  BJDCombination sum = BJDProblemShift(problem, problem->A->aij, positive->least, -1);
  sum.lift = zeroStiffness;
  PetscCall(BJDShiftedCountNegative(problem->shifted, sum, &positive->count, NULL));
  if (positive->count > 0 && problem->eliminated.value > positive->least)
    positive->count -= problem->eliminated.finite;
  PetscFunctionReturn(PETSC_SUCCESS);
}
