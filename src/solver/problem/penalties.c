/* Finite-element codes fix a degree of freedom by a diagonal entry such as 1e30. Any share of such
   a row in a basis vector, even a rounding error, drowns the other eigenvalues. So the search runs
   on a copy of the problem in which these rows are eliminated and have an ordinary size, and keeps
   out of them. The result is then completed and tested on the user's problem. */
#include "solver/problem/problem.h"

static const double penaltyGap = 1e14; /* derived: what is cut is below the rounding level */

/* The eigenpair of a penalty row, in the units of the parent. */
typedef struct {
  BJDComplex value;
  PetscInt row;    /* on this rank, or -1 */
  PetscReal entry; /* the only one of its eigenvector */
} RowPair;

typedef struct {
  PetscInt leading; /* of the returned pairs, those that precede all others */
  RowPair *pairs;   /* best first */
  double *response; /* -1 / a_ii on their rows, and else 0 */
} Penalties;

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

static PetscErrorCode FreeRows(Rows *rows)
{
  return PetscFree5(rows->a, rows->b, rows->sumsA, rows->sumsB, rows->mask);
}

/* The key of a penalty row's own eigenvalue. */
static PetscReal KeyOfRow(const BJDProblem *problem, const Rows *rows, PetscInt i)
{
  return rows->b[i] != 0 ? BJDGoalFoundKey(&problem->goal, rows->a[i] / rows->b[i]) : INFINITY;
}

/* Leaves eliminated->rows at 0 if the large rows must stay in the search. */
static PetscErrorCode Count(const BJDProblem *problem, const Rows *rows, PetscInt nev,
                            PetscInt deflated, BJDEliminated *eliminated, PetscInt *leading)
{
  enum { COUNT, FINITE, LEADING, UNFIT, COUPLED, OTHERS, PRODUCT, SQUARE, SUMS };
  double sums[SUMS] = {0}, largest[2] = {PetscAbsScalar(problem->goal.target), -INFINITY};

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
    sums[LEADING] += KeyOfRow(problem, rows, i) < 0;
    sums[UNFIT] += penaltyGap * (rows->sumsA[i] - size) > 2 * size;
    const PetscReal value = rows->b[i] != 0 ? PetscRealPart(rows->a[i] / rows->b[i]) : NAN;
    sums[UNFIT] += value >= problem->interval[0] && value <= problem->interval[1];
    sums[COUPLED] += rows->sumsB[i] > PetscAbsScalar(rows->b[i]);
  }
  PetscCall(BJDReduce(problem->context, sums, SUMS, MPI_SUM));
  PetscCall(BJDReduce(problem->context, largest, 2, MPI_MAX));
  *leading = PetscMin((PetscInt)sums[LEADING], nev);
  const PetscInt returned =
      PetscMax(*leading, nev + deflated + problem->eliminated.rows - (PetscInt)sums[OTHERS]);
  /* A penalty's eigenvector is a unit vector unless B couples its row. */
  if (sums[UNFIT] > 0 || -largest[1] < penaltyGap * largest[0] || sums[SQUARE] == 0 ||
      returned > (PetscInt)sums[FINITE] || (returned && (deflated || sums[COUPLED] > 0)))
    PetscFunctionReturn(PETSC_SUCCESS);
  *eliminated = (BJDEliminated){.rows = (PetscInt)sums[COUNT],
                                .finite = (PetscInt)sums[FINITE],
                                .returned = returned,
                                .suffice = returned == nev,
                                .value = sums[PRODUCT] / sums[SQUARE]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the eigenpairs of the best rows: those that are returned, and the next. */
static PetscErrorCode ListPairs(const BJDProblem *problem, Rows *rows, BJDEliminated *eliminated,
                                Penalties *penalties)
{
  const BJDSpace *space = problem->space;
  const PetscInt count = PetscMin(eliminated->returned + 1, eliminated->finite);

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &penalties->pairs));
  for (RowPair *pair = penalties->pairs; pair < penalties->pairs + count; pair++) {
    struct {
      double key;
      int owner;
    } best = {INFINITY, space->context->rank};
    *pair = (RowPair){.row = -1};
    for (PetscInt i = 0; i < space->rows; i++) {
      /* An eigenvalue that the problem takes for infinite still has its place. */
      const PetscReal key = PetscMin(KeyOfRow(problem, rows, i), DBL_MAX);
      if (rows->mask[i] > 0 || rows->b[i] == 0 || rows->sumsA[i] == 0 || !(key < best.key))
        continue;
      best.key = key;
      *pair = (RowPair){rows->a[i] / rows->b[i], i, 1 / sqrt(PetscAbsScalar(rows->b[i]))};
    }
    PetscCallMPI(
        MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MINLOC, space->context->comm));
    PetscCallMPI(MPI_Bcast(&pair->value, 2, MPI_DOUBLE, best.owner, space->context->comm));
    if (best.owner == space->context->rank) rows->sumsA[pair->row] = 0;
    else pair->row = -1;
  }
  if (eliminated->returned && count > eliminated->returned) {
    const BJDComplex last = penalties->pairs[count - 2].value,
                     next = penalties->pairs[count - 1].value;
    eliminated->cutsCluster = cabs(next - last) <= 10 * problem->tol * cabs(last);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUnitVector(const RowPair *pair, BJDBlock x)
{
  PetscScalar *column;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&x.space->context->arena, x.space->rows, &column));
  if (pair->row >= 0) column[pair->row] = pair->entry;
  PetscCall(BJDBlockFromHost(column, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y <- x, with the tiny entries that make its residual vanish on the penalty rows. */
static PetscErrorCode SatisfyRows(const BJDProblem *link, const BJDPair pairs[], BJDBlock x,
                                  BJDBlock y)
{
  BJDBlock r;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDOperatorApply(link->parent->B, x, y));
  PetscCall(BJDTrueResiduals(link->parent, x, y, pairs, r));
  PetscCall(BJDBlockWeigh(r, ((Penalties *)link->mapData)->response, r));
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {r, NULL}}, NULL, y, NULL));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Complete(const BJDProblem *link, BJDPairList *list)
{
  const Penalties *penalties = link->mapData;
  const PetscInt count = link->eliminated.suffice ? 0 : list->vectors.width,
                 first = penalties->leading;
  BJDPairList all;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&link->context->arena, count + link->eliminated.returned, &all.pairs));
  PetscCall(
      BJDBlockCreate(link->space, count + link->eliminated.returned, PETSC_FALSE, &all.vectors));
  for (PetscInt i = 0; i < link->eliminated.returned; i++) {
    const PetscInt j = i < first ? i : i + count;
    all.pairs[j].value = penalties->pairs[i].value;
    PetscCall(SetUnitVector(&penalties->pairs[i], BJDColumns(all.vectors, j, j + 1)));
  }
  PetscCall(PetscArraycpy(all.pairs + first, list->pairs, count));
  for (PetscInt i = 0, end; i < count; i = end) {
    end = i + 1 + (list->pairs[i].part == 1);
    PetscCall(SatisfyRows(link, list->pairs + i, BJDColumns(list->vectors, i, end),
                          BJDColumns(all.vectors, first + i, first + end)));
  }
  PetscCall(BJDBlockDestroy(&list->vectors));
  *list = all;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDProblem *link)
{
  Penalties *penalties = link->mapData;

  BJDSpaceReturn(link->space, &penalties->response);
  PetscCall(PetscFree(penalties->pairs));
  return PetscFree(penalties);
}

static PetscErrorCode Build(BJDProblem *link, const BJDSettings *settings, BJDEliminated own,
                            Rows *rows)
{
  BJDProblem *parent = link->parent;
  Penalties *penalties = link->mapData;
  Mat A, B = NULL;

  PetscFunctionBegin;
  PetscCall(ListPairs(parent, rows, &own, penalties));
  if (link->eliminated.finite) own.value = link->eliminated.value;
  own.rows += link->eliminated.rows, own.finite += link->eliminated.finite;
  own.fixed = link->eliminated.fixed, own.valueless = link->eliminated.valueless;
  own.mask = link->eliminated.mask;
  link->eliminated = own;
  for (PetscInt i = 0; i < link->space->rows; i++) {
    rows->sumsA[i] = rows->mask[i] > 0 ? 0 : -1 / PetscRealPart(rows->a[i]);
    rows->a[i] =
        rows->b[i] != 0 ? link->eliminated.value * rows->b[i] : parent->A->profile.smallestSum;
  }
  PetscCall(BJDLinkMaskRows(link, rows->mask));
  PetscCall(BJDSpaceTakeWeights(link->space, rows->sumsA, &penalties->response));
  PetscCall(BJDScaledCopy(parent->A, rows->mask, rows->a, &A));
  if (parent->B) PetscCall(BJDScaledCopy(parent->B, rows->mask, rows->b, &B));
  PetscCall(BJDLinkTakeMatrices(link, settings, &A, &B));

  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemSetPenaltiesAside(BJDProblem **problem, const BJDSettings *settings,
                                           PetscInt deflated)
{
  static const BJDMap map = {.complete = Complete, .destroy = Destroy};
  const BJDOperator *A = (*problem)->A, *B = (*problem)->B;
  BJDEliminated aside = {0};
  Penalties *penalties;
  PetscInt leading = 0;
  Rows rows;

  PetscFunctionBegin;
  if (!A->aij || A->profile.norm < penaltyGap * A->profile.smallestSum || A->profile.norm == 0 ||
      (B && (!B->aij || B->profile.norm > 1e8 * B->profile.smallestSum)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadRows(*problem, &rows));
  PetscCall(Count(*problem, &rows, BJDProblemCount(*problem, settings, deflated), deflated, &aside,
                  &leading));
  if (aside.rows) {
    PetscCall(PetscNew(&penalties));
    penalties->leading = leading;
    PetscCall(BJDProblemExtend(problem, &map, penalties));
    PetscCall(Build(*problem, settings, aside, &rows));
  }
  PetscCall(FreeRows(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
