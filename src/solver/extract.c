/* Rayleigh-Ritz or harmonic extraction, and the thick restart. */
#include "block/lapack.h"
#include "solver/search.h"

/* Rotations are applied to V and its images separately, so their rounding errors add up. */
enum { ITERATIONS_BETWEEN_REFRESHES = 40 };

/* The solution of the small problem: unitary bases of the active search and test spaces, whose
   leading columns belong to the best values. */
typedef struct {
  BJDDense right, left;
  BJDComplex *values;
  PetscBool *coupled;
} Ordering;

static PetscErrorCode OrderHermitian(BJDSearch *search, Ordering *ordering)
{
  BJDSpace *space = search->space;
  const PetscInt order = search->projected;
  const BJDProfile *profile = &search->problem.A->profile;
  PetscReal *values, *ranks, largest = 0, smallest = INFINITY;
  PetscInt *byRank;
  BJDDense vectors;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < order; j++) {
    largest = PetscMax(largest, PetscAbsScalar(BJD_AT(search->HA, j, j)));
    smallest = PetscMin(smallest, PetscAbsScalar(BJD_AT(search->HA, j, j)));
  }
  const PetscBool unevenRows = (PetscBool)(search->problem.B || profile->hasEmptyRows ||
                                           profile->norm > 10 * profile->smallestSum);
  PetscCall(BJDDenseEigenHermitian(space->context, search->HA,
                                   (PetscBool)(unevenRows && largest > 1e4 * smallest), &values,
                                   &vectors));
  PetscCall(BJDArenaArray(&space->context->arena, order, &ranks));
  PetscCall(BJDArenaArray(&space->context->arena, order, &byRank));
  PetscCall(BJDArenaArray(&space->context->arena, order, &ordering->values));
  PetscCall(BJDArenaArray(&space->context->arena, order, &ordering->coupled));
  PetscCall(BJDDenseCreate(&space->context->arena, order, order, &ordering->right));
  for (PetscInt j = 0; j < order; j++) {
    ranks[j] = BJDProblemRank(&search->problem, values[j]);
    byRank[j] = j;
  }
  PetscCall(PetscSortRealWithArrayInt(order, ranks, byRank));
  for (PetscInt j = 0; j < order; j++) {
    ordering->values[j] = values[byRank[j]];
    BJDDenseCopy(BJDDensePart(vectors, 0, byRank[j], order, 1),
                 BJDDensePart(ordering->right, 0, j, order, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OrderSchur(BJDSearch *search, PetscInt sorted, Ordering *ordering)
{
  BJDSpace *space = search->space;
  BJDDense HB = search->HB;

  PetscFunctionBegin;
  if (!search->petrov) {
    PetscCall(BJDDenseCreate(&space->context->arena, search->projected, search->projected, &HB));
    for (PetscInt j = 0; j < HB.rows; j++) BJD_AT(HB, j, j) = 1;
  }
  PetscCall(BJDDenseSchur(
      space->context, search->HA, HB, (BJDOrdering){BJDProblemRank, &search->problem}, sorted,
      &ordering->values, &ordering->coupled, &ordering->left, &ordering->right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Orders the leading values that lie within `spread` of each other by their residuals. */
static PetscErrorCode OrderEqualValues(BJDSearch *search, PetscReal spread, Ordering *ordering,
                                       PetscBool *changed)
{
  const PetscScalar value = BJDScalarFromComplex(ordering->values[0]);
  PetscInt count = 0;

  PetscFunctionBegin;
  while (count < search->projected && cabs(ordering->values[count] - value) <= spread) count++;
  *changed = (PetscBool)(count > 1);
  if (!*changed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchRefine(search, value, count, ordering->right));
  for (PetscInt j = 0; j < count; j++)
    ordering->values[j] = value, ordering->coupled[j] = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts `count` directions after the first `keep` columns, so that these together span the former
   Ritz vectors as well, which were the leading unit vectors. That is the memory of a conjugate
   gradient method, which a plain restart loses. */
static PetscErrorCode AddPreviousDirections(BJDSpace *space, PetscInt keep, PetscInt count,
                                            BJDDense right)
{
  const BJDDense rest = BJDDensePart(right, 0, keep, right.rows, right.columns - keep);
  BJDDense coordinates, directions;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&space->context->arena, rest.columns, count, &coordinates));
  for (PetscInt j = 0; j < count; j++)
    for (PetscInt i = 0; i < rest.columns; i++)
      BJD_AT(coordinates, i, j) = PetscConj(BJD_AT(rest, j, i));
  PetscCall(BJDDenseOrthonormalize(space->context, coordinates));
  PetscCall(BJDDenseMultiply(&space->context->arena, rest, PETSC_FALSE, coordinates, &directions));
  BJDDenseCopy(directions, rest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RotateBlock(const BJDSearch *search, BJDBlock block, BJDDense rotation)
{
  const BJDBlock active = BJDColumns(block, search->locked, search->size);
  return BJDBlockCombine(active, rotation, BJDColumns(active, 0, rotation.columns));
}

static PetscErrorCode RotateProjection(BJDSpace *space, BJDDense left, BJDDense right, BJDDense *H)
{
  BJDDense rotated;

  PetscFunctionBegin;
  PetscCall(BJDDenseProject(&space->context->arena, left, *H, right, &rotated));
  H->rows = H->columns = rotated.rows;
  BJDDenseCopy(rotated, *H);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Rotate(BJDSearch *search, const Ordering *ordering, PetscInt width)
{
  const BJDDense right = BJDDensePart(ordering->right, 0, 0, search->projected, width);
  const BJDDense left =
      search->petrov ? BJDDensePart(ordering->left, 0, 0, search->projected, width) : right;

  PetscFunctionBegin;
  PetscCall(RotateBlock(search, search->V, right));
  PetscCall(RotateBlock(search, search->AV, right));
  if (search->problem.B) PetscCall(RotateBlock(search, search->BV, right));
  if (search->petrov) PetscCall(RotateBlock(search, search->W, left));
  PetscCall(RotateProjection(search->space, left, right, &search->HA));
  if (search->petrov) PetscCall(RotateProjection(search->space, left, right, &search->HB));
  search->projected = width;
  search->size = search->locked + width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RecordValues(BJDSearch *search, const Ordering *ordering)
{
  for (PetscInt j = 0; j < search->projected; j++) {
    const PetscBool second = (PetscBool)(j && ordering->coupled[j - 1]);
    BJDPair *pair = &search->pairs[search->locked + j];
    *pair = (BJDPair){.value = ordering->values[j], .residual = INFINITY, .mass = 1};
    pair->rank = BJDProblemRank(&search->problem, pair->value);
    /* Complex harmonic values of a Hermitian problem are artefacts. */
    if (search->problem.hermitian) pair->value = creal(pair->value);
    else pair->part = ordering->coupled[j] ? 1 : second ? 2 : 0;
    search->extremes[0] = PetscMin(search->extremes[0], creal(pair->value));
    search->extremes[1] = PetscMax(search->extremes[1], creal(pair->value));
  }
}

/* Products with early, rough vectors leave errors of eps |A| in AV, which hide smaller residuals.
 */
static PetscBool NeedsRefresh(const BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;
  PetscReal norm = problem->A->profile.norm;

  if (problem->B && search->window)
    norm += cabs(search->pairs[search->locked].value) * problem->B->profile.norm;
  return (PetscBool)(search->sinceRefresh >= ITERATIONS_BETWEEN_REFRESHES ||
                     (search->sinceRefresh && search->window &&
                      search->pairs[search->locked].residual < 1e3 * PETSC_MACHINE_EPSILON * norm));
}

static PetscInt RitzVectorsToKeep(const BJDSearch *search)
{
  const BJDMethod *method = &search->method;
  const PetscInt active = search->size - search->locked, panel = search->V.stride;
  PetscInt keep = method->keep;

  if (search->keepAll || BJDSearchSpansAll(search) ||
      active + (method->krylov ? 1 : method->blockSize) <= method->maxActive)
    return active;
  /* As pairs lock, a lean basis shrinks with them, and the next block starts a fresh panel. */
  if (method->keep == method->blockSize && method->blockSize >= panel) {
    const PetscInt end =
        search->locked + PetscMin(keep, PetscMax(search->pending, 1) + method->guards);
    keep = (end + panel - 1) / panel * panel - search->locked;
  }
  return PetscMin(keep + (BJDKeepsSecondBlock(method) ? PetscMin(method->blockSize, 16) : 0),
                  active);
}

PetscErrorCode BJDSearchExtract(BJDSearch *search)
{
  const PetscBool galerkin = (PetscBool)(search->problem.hermitian && !search->petrov);
  const BJDPair *former = search->pairs + search->locked;
  const PetscReal spread = search->window && search->method.refines
                               ? 0.1 * PetscMax(former->tolerance, former->rounding) / former->mass
                               : 0;
  PetscBool refined = PETSC_FALSE;
  Ordering ordering;

  PetscFunctionBegin;
  if (NeedsRefresh(search)) PetscCall(BJDSearchRefresh(search, search->locked));
  search->sinceRefresh++;
  search->window = 0;
  PetscCall(BJDSearchProject(search));
  const PetscInt active = search->projected;
  PetscInt keep = RitzVectorsToKeep(search);
  if (galerkin) PetscCall(OrderHermitian(search, &ordering));
  else PetscCall(OrderSchur(search, keep + 1, &ordering));
  if (spread > 0 && active) PetscCall(OrderEqualValues(search, spread, &ordering, &refined));
  RecordValues(search, &ordering);
  if (keep && ordering.coupled[keep - 1]) keep++;
  search->beyond = keep < active ? search->pairs[search->locked + keep].rank : INFINITY;

  const PetscInt previous = galerkin ? PetscMin(search->method.previous, active - keep) : 0;
  if (previous) PetscCall(AddPreviousDirections(search->space, keep, previous, ordering.right));
  PetscCall(Rotate(search, &ordering, keep + previous));
  if (refined && search->petrov) search->projected = 0; /* the test basis has not followed */
  search->ritz = keep;
  search->keepAll = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
