/* Finite-element codes fix a degree of freedom by a diagonal entry such as 1e30. Any share of such
   a row in a basis vector, even a rounding error, drowns the other eigenvalues. So the search runs
   on a copy of the problem in which these rows are cut loose and have an ordinary size, and keeps
   out of them. The result is then completed and tested on the user's problem. */
#include "solver/problem.h"

/* The least ratio of a penalty to all other entries. With it, what the copy neglects is below the
   rounding level. */
static const PetscReal gap = 1e14;

/* This rank's rows of A and B, in the scaled problem. Without B its rows are those of I. */
typedef struct {
  PetscScalar *a, *b;
  double *sumsA, *sumsB;
  double *mask; /* 0 on penalty rows, else 1 */
} Rows;

static PetscErrorCode ReadRows(const BJDProblem *problem, Rows *rows)
{
  const BJDOperator *A = problem->A, *B = problem->B;
  const PetscInt n = problem->space->rows;
  const PetscReal middle = sqrt(A->profile.norm) * sqrt(A->profile.smallestSum);

  PetscFunctionBegin;
  PetscCall(
      PetscCalloc5(n, &rows->a, n, &rows->b, n, &rows->sumsA, n, &rows->sumsB, n, &rows->mask));
  PetscCall(BJDMatGetRowData(A->aij, rows->a, rows->sumsA));
  if (B) PetscCall(BJDMatGetRowData(B->aij, rows->b, rows->sumsB));
  for (PetscInt i = 0; i < n; i++) {
    rows->a[i] *= A->scale;
    rows->sumsA[i] *= A->scale;
    rows->b[i] = B ? B->scale * rows->b[i] : 1;
    rows->sumsB[i] = B ? B->scale * rows->sumsB[i] : 1;
    rows->mask[i] = rows->sumsA[i] <= middle;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rank of a penalty row's own eigenvalue. */
static PetscReal RankOfRow(const BJDProblem *problem, const Rows *rows, PetscInt i)
{
  return rows->b[i] != 0 ? BJDProblemFinalRank(problem, rows->a[i] / rows->b[i]) : INFINITY;
}

/* Sets the counts and standIn, or leaves count at 0 if the large rows must stay in the search. */
static PetscErrorCode Count(const BJDProblem *problem, const Rows *rows, PetscInt nev,
                            PetscInt deflated, BJDPenalties *penalties)
{
  enum { COUNT, FINITE, LEADING, UNFIT, COUPLED, OTHERS, PRODUCT, SQUARE, SUMS };
  double sums[SUMS] = {0}, largest[2] = {PetscAbsScalar(problem->target), -INFINITY};

  PetscFunctionBegin;
  for (PetscInt i = 0; i < problem->space->rows; i++) {
    const PetscReal size = fabs(PetscRealPart(rows->a[i]));
    if (rows->mask[i] > 0) {
      largest[0] = PetscMax(largest[0], rows->sumsA[i]);
      sums[OTHERS] += rows->sumsB[i] > 0;
      sums[PRODUCT] += PetscRealPart(rows->a[i] * PetscConj(rows->b[i]));
      sums[SQUARE] += PetscRealPart(rows->b[i] * PetscConj(rows->b[i]));
      continue;
    }
    largest[1] = PetscMax(largest[1], -size);
    sums[COUNT]++;
    sums[FINITE] += rows->b[i] != 0;
    sums[LEADING] += RankOfRow(problem, rows, i) < 0;
    sums[UNFIT] += gap * (rows->sumsA[i] - size) > 2 * size;
    sums[COUPLED] += rows->sumsB[i] > PetscAbsScalar(rows->b[i]);
  }
  PetscCall(BJDReduce(problem->space->context, sums, SUMS, MPI_SUM));
  PetscCall(BJDReduce(problem->space->context, largest, 2, MPI_MAX));
  const PetscInt leading = PetscMin((PetscInt)sums[LEADING], nev);
  const PetscInt returned = PetscMax(leading, nev + deflated - (PetscInt)sums[OTHERS]);
  /* A penalty's eigenvector is a unit vector unless B couples its row. */
  if (sums[UNFIT] > 0 || -largest[1] < gap * largest[0] || sums[SQUARE] == 0 ||
      returned > (PetscInt)sums[FINITE] || (returned && (deflated || sums[COUPLED] > 0)))
    PetscFunctionReturn(PETSC_SUCCESS);
  *penalties = (BJDPenalties){.count = (PetscInt)sums[COUNT],
                              .finite = (PetscInt)sums[FINITE],
                              .returned = returned,
                              .leading = leading,
                              .suffice = (PetscBool)(returned == nev),
                              .standIn = sums[PRODUCT] / sums[SQUARE]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the eigenpairs of the best rows: those that are returned, and the next. */
static PetscErrorCode ListPairs(const BJDProblem *problem, Rows *rows, BJDPenalties *penalties)
{
  const BJDSpace *space = problem->space;
  const PetscInt count = PetscMin(penalties->returned + 1, penalties->finite);

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &penalties->pairs));
  for (BJDPenaltyPair *pair = penalties->pairs; pair < penalties->pairs + count; pair++) {
    struct {
      double rank;
      int owner;
    } best = {INFINITY, space->context->rank};
    *pair = (BJDPenaltyPair){.row = -1};
    for (PetscInt i = 0; i < space->rows; i++) {
      /* An eigenvalue that the problem takes for infinite still has its place. */
      const PetscReal rank = PetscMin(RankOfRow(problem, rows, i), DBL_MAX);
      if (rows->mask[i] > 0 || rows->b[i] == 0 || rows->sumsA[i] == 0 || !(rank < best.rank))
        continue;
      best.rank = rank;
      *pair = (BJDPenaltyPair){rows->a[i] / rows->b[i], i, 1 / sqrt(PetscAbsScalar(rows->b[i]))};
    }
    PetscCallMPI(
        MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MINLOC, space->context->comm));
    PetscCallMPI(MPI_Bcast(&pair->value, 2, MPI_DOUBLE, best.owner, space->context->comm));
    if (best.owner == space->context->rank) rows->sumsA[pair->row] = 0;
    else pair->row = -1;
  }
  if (penalties->returned && count > penalties->returned) {
    const BJDComplex last = penalties->pairs[count - 2].value,
                     next = penalties->pairs[count - 1].value;
    penalties->cutCluster = (PetscBool)(cabs(next - last) <= 10 * problem->tol * cabs(last));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A copy of the operator whose penalty rows and columns hold only the given scaled diagonal. */
static PetscErrorCode CutLoose(const BJDOperator *op, const double mask[],
                               const PetscScalar diagonal[], BJDOperator **copy)
{
  BJDSpace *space = op->space;
  PetscScalar *entries;
  Vec weights;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(MatDuplicate(op->aij, MAT_COPY_VALUES, &matrix));
  PetscCall(MatCreateVecs(matrix, &weights, NULL));
  PetscCall(VecGetArrayWrite(weights, &entries));
  for (PetscInt i = 0; i < space->rows; i++) entries[i] = mask[i];
  PetscCall(VecRestoreArrayWrite(weights, &entries));
  PetscCall(MatDiagonalScale(matrix, weights, weights));
  PetscCall(VecDestroy(&weights));
  for (PetscInt i = 0, row = space->firstRow; i < space->rows; i++, row++)
    if (mask[i] == 0 && diagonal[i] != 0)
      PetscCall(MatSetValue(matrix, row, row, diagonal[i] / op->scale, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(BJDOperatorCreate(space, matrix, copy));
  (*copy)->wanted = op->wanted;
  PetscCall(MatDestroy(&matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Replace(BJDProblem *problem, const BJDSettings *settings, Rows *rows,
                              BJDPenalties found)
{
  BJDSpace *space = problem->space;
  BJDSettings same = *settings;
  BJDProblem *whole;

  PetscFunctionBegin;
  PetscCall(PetscNew(&whole));
  *whole = *problem;
  *problem = (BJDProblem){.space = space, .penalties = found, .whole = whole};
  BJDPenalties *penalties = &problem->penalties;
  PetscCall(ListPairs(whole, rows, penalties));
  for (PetscInt i = 0; i < space->rows; i++) {
    rows->sumsA[i] = rows->mask[i] > 0 ? 0 : -1 / PetscRealPart(rows->a[i]);
    rows->a[i] = rows->b[i] != 0 ? found.standIn * rows->b[i] : whole->A->profile.smallestSum;
  }
  PetscCall(BJDSpaceTakeWeights(space, rows->mask, &penalties->mask));
  PetscCall(BJDSpaceTakeWeights(space, rows->sumsA, &penalties->response));
  PetscCall(CutLoose(whole->A, rows->mask, rows->a, &problem->A));
  if (whole->B) PetscCall(CutLoose(whole->B, rows->mask, rows->b, &problem->B));
  same.which = whole->asked;
  same.problem = whole->hermitian ? BJD_PROBLEM_AUTO : BJD_PROBLEM_GENERAL;
  PetscCall(BJDProblemClassify(problem, &same));
  whole->hermitian = problem->hermitian;
  penalties->standIn *= whole->unit / problem->unit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemSetPenaltiesAside(BJDProblem *problem, const BJDSettings *settings,
                                           PetscInt deflated)
{
  const BJDOperator *A = problem->A, *B = problem->B;
  BJDPenalties found = {0};
  Rows rows;

  PetscFunctionBegin;
  if (!A->aij || A->profile.norm < gap * A->profile.smallestSum || A->profile.norm == 0 ||
      (B && (!B->aij || B->profile.norm > 1e8 * B->profile.smallestSum)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadRows(problem, &rows));
  PetscCall(
      Count(problem, &rows, BJDProblemCount(problem, settings->nev, deflated), deflated, &found));
  if (found.count) PetscCall(Replace(problem, settings, &rows, found));
  PetscCall(PetscFree5(rows.a, rows.b, rows.sumsA, rows.sumsB, rows.mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}
