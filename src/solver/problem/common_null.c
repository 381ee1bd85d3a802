/* If A z = B z = 0, then z satisfies A z = value B z for every value, and any multiple of it may be
   added to an eigenvector. So one unknown with z_i != 0 can be fixed at 0. Its row follows from the
   others and is eliminated, which leaves a regular pencil with the true eigenvalues. An empty row
   is the case z = e_i. */
#include "block/sizes.h"
#include "solver/problem/problem.h"

enum { NULL_STEPS = 20 }; /* limit */

/* Null vectors, and the unit vectors of the unknowns that they fix: E^H Z = I. */
typedef struct {
  BJDBlock Z, E;
  PetscReal misfits[2]; /* |A Z| and |B Z| */
} NullSpace;

static PetscErrorCode Enter(const BJDProblem *link, BJDBlock x)
{
  const NullSpace *null = link->mapData;
  return null->Z.width ? BJDBlockProjectOut(null->Z, null->E, x) : PETSC_SUCCESS;
}

/* A row that was eliminated follows from the others only as far as Z is null. */
static PetscErrorCode Complete(const BJDProblem *link, BJDPairList *list)
{
  const NullSpace *null = link->mapData;

  for (BJDPair *pair = list->pairs; pair < list->pairs + list->vectors.width; pair++)
    pair->rounding += null->misfits[0] + cabs(pair->value) * null->misfits[1];
  return PETSC_SUCCESS;
}

static PetscErrorCode FreeNullSpace(NullSpace *null)
{
  PetscCall(BJDBlockDestroy(&null->Z));
  PetscCall(BJDBlockDestroy(&null->E));
  return PetscFree(null);
}

static PetscErrorCode Destroy(BJDProblem *link)
{
  return FreeNullSpace(link->mapData);
}

/* mask[i] <- 0 where the row and the column are empty in both matrices, else 1. A Hermitian A may
   have a diagonal entry there: that is a fixed unknown, which is 0 in every finite eigenvector. */
static PetscErrorCode FindEmptyRows(const BJDProblem *problem, double mask[])
{
  const BJDOperator *const ops[] = {problem->A, problem->B};
  const PetscInt n = problem->space->rows;
  PetscScalar *column;
  double *sums;
  BJDBlock x;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &column, n, &sums));
  PetscCall(BJDBlockCreate(problem->space, 1, PETSC_FALSE, &x));
  PetscCall(PetscArrayzero(mask, n));
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(BJDMatGetRowData(ops[k]->aij, column, sums));
    const PetscBool fixes = !k && problem->hermitian;
    for (PetscInt i = 0; i < n; i++) {
      if (fixes) sums[i] -= PetscAbsScalar(column[i]);
      column[i] = !fixes;
    }
    PetscCall(BJDBlockFromHost(column, x));
    PetscCall(BJDBlockWeigh(x, ops[k]->columnSums, x));
    PetscCall(BJDBlockToHost(x, column));
    for (PetscInt i = 0; i < n; i++)
      if (sums[i] > 0 || column[i] != 0) mask[i] = 1;
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(PetscFree2(column, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether both products with z are as small as the errors in the entries allow. Those also move z,
   which is null only for one combination of the two, and so count several times. Where z lies on
   empty rows of one matrix, its errors meet the other rows. */
static PetscErrorCode IsNull(const BJDProblem *problem, BJDBlock z, BJDBlock image, PetscBool *null)
{
  BJDOperator *const ops[] = {problem->A, problem->B};
  const PetscReal level =
      BJDNullLevel(problem) * (fmax(problem->entryErrors[0], problem->entryErrors[1]) > 0 ? 5 : 1);
  PetscReal length, weighted, norm;

  PetscFunctionBegin;
  PetscCall(BJDBlockNorms(z, NULL, &length));
  *null = length > 0;
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(BJDOperatorApply(ops[k], z, image));
    PetscCall(BJDBlockNorms(image, NULL, &norm));
    PetscCall(BJDBlockNorms(z, ops[k]->columnSums, &weighted));
    weighted = PetscMax(ops[k]->scale * weighted, ops[k]->profile.smallestSum * length);
    if (!(norm <= level * weighted)) *null = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* z <- z - K^-1 (A - shift B) z keeps what is null in z and damps the rest, since K is that matrix
   but for a small lift. Repeats it until z is a new null vector or has vanished. */
static PetscErrorCode Isolate(const BJDProblem *problem, const BJDPreconditioner *K,
                              PetscScalar shift, const NullSpace *known, BJDBlock z,
                              PetscBool *found)
{
  const BJDComplex minus = -1, ofB = -shift;
  PetscReal length = 1;
  BJDBlock r;

  PetscFunctionBegin;
  *found = PETSC_FALSE;
  PetscCall(BJDBlockCreateLike(z, &r));
  for (PetscInt step = 0; step < NULL_STEPS && !*found && length > faintestNull; step++) {
    PetscCall(BJDOperatorApply(problem->B, z, r));
    PetscCall(BJDBlockScale(r, &ofB, r));
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = z, .y = r, .ofY = &(BJDComplex){1}}));
    PetscCall(BJDPreconditionerApply(K, r, r));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{z, NULL}, {r, &minus}}, NULL, z, NULL));
    if (known->Z.width) PetscCall(BJDBlockProjectOut(known->Z, known->E, z));
    PetscCall(BJDBlockNorms(z, NULL, &length));
    if (length > faintestNull) PetscCall(IsNull(problem, z, r, found));
  }
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the null vector z in, and fixes the unknown of its largest entry. */
static PetscErrorCode Fix(NullSpace *null, BJDBlock z, PetscScalar column[], double mask[])
{
  const BJDSpace *space = z.space;
  const PetscInt count = null->Z.width;
  PetscInt row = 0;
  BJDComplex pivot;
  struct {
    double size;
    int owner;
  } largest = {0, space->context->rank};

  PetscFunctionBegin;
  PetscCall(BJDBlockToHost(z, column));
  for (PetscInt i = 0; i < space->rows; i++)
    if (PetscAbsScalar(column[i]) > largest.size) largest.size = PetscAbsScalar(column[row = i]);
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, space->context->comm));
  PetscCall(PetscArrayzero(column, space->rows));
  if (largest.owner == space->context->rank) column[row] = 1, mask[row] = 0;
  PetscCall(BJDBlockProvide(&null->Z, 0, count + 1));
  PetscCall(BJDBlockProvide(&null->E, 0, count + 1));
  null->Z.width = null->E.width = count + 1;
  const BJDBlock added = BJDColumns(null->Z, count, count + 1),
                 unit = BJDColumns(null->E, count, count + 1);
  PetscCall(BJDBlockFromHost(column, unit));
  PetscCall(BJDBlockDots(1, &unit, z, &pivot));
  PetscCall(BJDBlockScale(z, &(BJDComplex){1 / pivot}, added));
  if (count) PetscCall(BJDBlockProjectOut(added, unit, BJDColumns(null->Z, 0, count)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a row of A over that of B. */
static PetscErrorCode UsualRatio(const BJDProblem *problem, double *ratio)
{
  const PetscInt n = problem->space->rows;
  double *sumsA, *sumsB;
  PetscScalar *diagonal;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(n, &diagonal, n, &sumsA, n, &sumsB));
  PetscCall(BJDMatGetRowData(problem->A->aij, diagonal, sumsA));
  PetscCall(BJDMatGetRowData(problem->B->aij, diagonal, sumsB));
  for (PetscInt i = 0; i < n; i++)
    sumsA[i] = sumsB[i] > 0 ? problem->A->scale * sumsA[i] / (problem->B->scale * sumsB[i]) : 0;
  PetscCall(BJDQuantile(problem->context, n, sumsA, 0.5, ratio));
  PetscCall(PetscFree3(diagonal, sumsA, sumsB));
  if (*ratio == 0) *ratio = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindNullVectors(const BJDProblem *problem, NullSpace *null, double mask[])
{
  BJDPreconditioner K = {0};
  PetscScalar *column;
  BJDFactor *factor;
  BJDBlock z;
  double ratio;

  PetscFunctionBegin;
  PetscCall(UsualRatio(problem, &ratio));
  /* No special number, of a size at which both matrices count. */
  const PetscScalar shift = -M_LN2 * ratio;
  BJDCombination sum = BJDProblemShift(problem, problem->A->aij, shift, 1);
  sum.lift = BJDNullLevel(problem);
  PetscCall(BJDShiftedAnalyze(problem->shifted, sum, problem->hermitian, &factor));
  PetscBool found = BJDShiftedFits(problem->shifted, factor) && factor->cost.seconds <= dearSeconds;
  if (found) PetscCall(BJDShiftedFactor(problem->shifted, factor, sum));
  PetscCall(BJDPreconditionerSetFactor(&K, factor, PETSC_FALSE));
  PetscCall(BJDBlockCreate(problem->space, 1, PETSC_FALSE, &z));
  PetscCall(PetscMalloc1(problem->space->rows, &column));
  while (found && factor->sound) {
    PetscCall(BJDBlockRandom(z));
    PetscCall(Isolate(problem, &K, shift, null, z, &found));
    if (found) PetscCall(Fix(null, z, column, mask));
  }
  for (PetscInt k = 0; k < 2 * null->Z.width; k++) {
    PetscReal norm;
    PetscCall(BJDOperatorApply(k % 2 ? problem->B : problem->A,
                               BJDColumns(null->Z, k / 2, k / 2 + 1), z));
    PetscCall(BJDBlockNorms(z, NULL, &norm));
    null->misfits[k % 2] = hypot(null->misfits[k % 2], norm);
  }
  PetscCall(PetscFree(column));
  PetscCall(BJDBlockDestroy(&z));
  PetscCall(BJDPreconditionerReset(&K));
  PetscCall(BJDShiftedReturn(problem->shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows where the mask is 0 join those that are aside already. They get an ordinary mass, so
   that B may become regular, and the mean eigenvalue. */
static PetscErrorCode Eliminate(BJDProblem *link, const BJDSettings *settings, double mask[],
                                PetscInt count)
{
  const BJDProblem *parent = link->parent;
  const PetscInt n = link->space->rows;
  double moments[2] = {0, 0}, *sums;
  PetscScalar *a, *b;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(n, &a, n, &b, n, &sums));
  PetscCall(BJDMatGetRowData(parent->A->aij, a, sums));
  PetscCall(BJDMatGetRowData(parent->B->aij, b, sums));
  for (PetscInt i = 0; i < n; i++) {
    const PetscScalar mass = PetscConj(parent->B->scale * b[i]);
    moments[0] += PetscRealPart(parent->A->scale * a[i] * mass);
    moments[1] += PetscRealPart(parent->B->scale * b[i] * mass);
  }
  PetscCall(BJDReduce(link->context, moments, 2, MPI_SUM));
  PetscCall(PetscFree3(a, b, sums));
  PetscCall(BJDLinkEliminateRows(link, settings, mask, count,
                                 moments[1] > 0 ? moments[0] / moments[1] : 0,
                                 parent->B->profile.smallestSum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetAside(BJDProblem **problem, const BJDSettings *settings, PetscBool empty)
{
  static const BJDMap map = {
      .enter = Enter, .complete = Complete, .destroy = Destroy, .boundsHold = PETSC_TRUE};
  BJDSpace *space = (*problem)->space;
  double *mask, count = 0;
  NullSpace *null;

  PetscFunctionBegin;
  PetscCall(PetscNew(&null));
  null->Z = null->E = (BJDBlock){.space = space, .stride = BJD_PANEL_WIDTH / BJD_PARTS};
  PetscCall(BJDBlockProvide(&null->Z, 0, 0));
  PetscCall(BJDBlockProvide(&null->E, 0, 0));
  PetscCall(PetscMalloc1(space->rows, &mask));
  for (PetscInt i = 0; i < space->rows; i++) mask[i] = 1;
  PetscCall(empty ? FindEmptyRows(*problem, mask) : FindNullVectors(*problem, null, mask));
  for (PetscInt i = 0; i < space->rows; i++) count += mask[i] == 0;
  PetscCall(BJDReduce(space->context, &count, 1, MPI_SUM));
  PetscCall(count > 0 ? BJDProblemExtend(problem, &map, null) : FreeNullSpace(null));
  if (count > 0) PetscCall(Eliminate(*problem, settings, mask, (PetscInt)count));
  PetscCall(PetscFree(mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemSetCommonNullAside(BJDProblem **problem, const BJDSettings *settings)
{
  const BJDOperator *A = (*problem)->A, *B = (*problem)->B;
  PetscBool held = PETSC_FALSE;

  PetscFunctionBegin;
  if (!B || !A->aij || !B->aij) PetscFunctionReturn(PETSC_SUCCESS);
  if ((A->profile.hasEmptyRows || (*problem)->hermitian) && B->profile.hasEmptyRows)
    PetscCall(SetAside(problem, settings, PETSC_TRUE));
  PetscCall(BJDProblemHoldsMasslessRows(*problem, &held));
  /* An indefinite B may be singular unnoticed, and so may one with rounded entries. */
  if (((*problem)->mass.singular && !held) || (*problem)->mass.tiny ||
      ((*problem)->mass.indefinite && B->profile.hermitian))
    PetscCall(SetAside(problem, settings, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
