/* Rayleigh-Ritz or harmonic extraction (Morgan, Linear Algebra Appl. 154, 1991), and the thick
   restart with previous directions (Stathopoulos, Saad and Wu, SIAM J. Sci. Comput. 19, 1998). */
#include "block/lapack.h"
#include "solver/search/search.h"

enum { ONE_COLUMN_REFRESHES = 10, ROTATIONS_BETWEEN_REFRESHES = 40 }; /* trial */

static PetscErrorCode OrderHermitian(const BJDBasis *basis, const BJDGoal *goal,
                                     BJDSchurForm *solution)
{
  BJDContext *context = basis->problem->context;
  const PetscInt order = basis->projected;
  const BJDProfile *profile = &basis->problem->A->profile;
  PetscReal *values, *keys, largest = 0, smallest = INFINITY;
  PetscInt *byKey;
  BJDDense vectors;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < order; j++) {
    largest = PetscMax(largest, PetscAbsScalar(BJD_AT(basis->HA, j, j)));
    smallest = PetscMin(smallest, PetscAbsScalar(BJD_AT(basis->HA, j, j)));
  }
  const PetscBool unevenRows =
      basis->problem->B || profile->hasEmptyRows || profile->norm > 10 * profile->smallestSum;
  PetscCall(BJDDenseEigenHermitian(context, basis->HA, unevenRows && largest > 1e4 * smallest,
                                   &values, &vectors));
  PetscCall(BJDArenaArray(&context->arena, order, &keys));
  PetscCall(BJDArenaArray(&context->arena, order, &byKey));
  PetscCall(BJDArenaArray(&context->arena, order, &solution->values));
  PetscCall(BJDArenaArray(&context->arena, order, &solution->coupled));
  PetscCall(BJDDenseCreate(&context->arena, order, order, &solution->right));
  for (PetscInt j = 0; j < order; j++) {
    keys[j] = BJDGoalKey(goal, values[j]);
    byKey[j] = j;
  }
  PetscCall(PetscSortRealWithArrayInt(order, keys, byKey));
  for (PetscInt j = 0; j < order; j++) {
    solution->values[j] = values[byKey[j]];
    BJDDenseCopy(BJDDensePart(vectors, 0, byKey[j], order, 1),
                 BJDDensePart(solution->right, 0, j, order, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OrderSchur(const BJDBasis *basis, const BJDGoal *goal, PetscInt sorted,
                                 BJDSchurForm *solution)
{
  return BJDDenseSchur(basis->problem->context, basis->HA,
                       basis->extraction.petrov ? &basis->HB : NULL,
                       (BJDOrdering){BJDGoalKey, goal}, sorted, solution);
}

/* Orders the leading values that lie within `spread` of each other by their residuals. A single one
   needs that after the QZ iteration, whose errors are relative to the largest rows, if its own rows
   are far smaller. */
static PetscErrorCode OrderEqualValues(const BJDBasis *basis, PetscReal spread, PetscBool single,
                                       BJDSchurForm *solution, PetscBool *changed)
{
  const PetscScalar value = BJDScalarFromComplex(solution->values[0]);
  PetscInt count = 0;

  PetscFunctionBegin;
  while (count < basis->projected && cabs(solution->values[count] - value) <= spread) count++;
  *changed = count > 1 || single;
  if (!*changed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchRefine(basis, value, count, solution->right));
  for (PetscInt j = 0; j < count; j++)
    solution->values[j] = value, solution->coupled[j] = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts `count` directions after the first `keep` columns, so that these together span the former
   Ritz vectors as well, which were the leading unit vectors. That is the memory of a conjugate
   gradient method, which a plain restart loses. */
static PetscErrorCode AddPreviousDirections(BJDContext *context, PetscInt keep, PetscInt count,
                                            BJDDense right)
{
  const BJDDense rest = BJDDensePart(right, 0, keep, right.rows, right.columns - keep);
  BJDDense coordinates, directions;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&context->arena, rest.columns, count, &coordinates));
  for (PetscInt j = 0; j < count; j++)
    for (PetscInt i = 0; i < rest.columns; i++)
      BJD_AT(coordinates, i, j) = PetscConj(BJD_AT(rest, j, i));
  PetscCall(BJDDenseOrthonormalize(context, coordinates));
  PetscCall(BJDDenseMultiply(&context->arena, rest, PETSC_FALSE, coordinates, &directions));
  BJDDenseCopy(directions, rest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RecordValues(BJDSearch *search, const BJDSchurForm *solution)
{
  const PetscInt count = search->basis.projected;
  BJDRitz *ritz = &search->ritz;

  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(count + 1) * sizeof(BJDPair), &ritz->pairs));
  for (PetscInt j = 0; j < count; j++) {
    const PetscBool second = j && solution->coupled[j - 1];
    BJDPair *pair = &ritz->pairs[j];
    *pair = (BJDPair){.value = solution->values[j], .residual = INFINITY, .normBx = 1};
    pair->key = BJDGoalKey(&search->plan.goal, pair->value);
    /* Complex harmonic values of a Hermitian problem are artefacts. */
    if (search->problem->hermitian) pair->value = creal(pair->value);
    else pair->part = solution->coupled[j] ? 1 : second ? 2 : 0;
    ritz->extremes[0] = PetscMin(ritz->extremes[0], creal(pair->value));
    ritz->extremes[1] = PetscMax(ritz->extremes[1], creal(pair->value));
    if (!isfinite(pair->key)) continue;
    PetscReal *modulus =
        &ritz->moduli[lround((carg(pair->value) / (2 * M_PI) + 1) * BJD_SECTORS) % BJD_SECTORS];
    *modulus = PetscMax(*modulus, cabs(pair->value));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The largest modulus among the found values, the pending ones and the next few, unless those
   are as large as rounding leaves an infinite one. */
static PetscReal NeighbourSize(const BJDSearch *search, PetscInt count)
{
  const BJDFound *found = &search->basis.found;
  const PetscReal infinite = search->problem->B ? search->problem->mass.infinite : INFINITY;
  PetscReal size = 0;

  for (PetscInt j = 0; j < found->count; j++) size = PetscMax(size, cabs(found->pairs[j].value));
  for (PetscInt j = 0; j < PetscMin(count, search->ritz.pending + NEIGHBOURS); j++)
    if (isfinite(search->ritz.pairs[j].key) &&
        (j < search->ritz.pending || cabs(search->ritz.pairs[j].value) < infinite))
      size = PetscMax(size, cabs(search->ritz.pairs[j].value));
  return size;
}

/* Rotations are applied to V and its images separately, so their rounding errors add up. And
   products with early, rough vectors leave errors of eps |A| in AV, which hide smaller residuals.
 */
static PetscBool NeedsRefresh(const BJDSearch *search)
{
  const BJDProblem *problem = search->problem;
  const BJDPair *best = search->ritz.pairs;

  const PetscInt age =
      search->basis.rotations / (search->plan.oneColumn ? ONE_COLUMN_REFRESHES : 1);

  if (age >= ROTATIONS_BETWEEN_REFRESHES) return PETSC_TRUE;
  if (!age || !search->ritz.measured) return PETSC_FALSE;
  const PetscReal norm =
      problem->A->profile.norm + (problem->B ? cabs(best->value) * problem->B->profile.norm : 0);
  return best->residual < 1e3 * PETSC_MACHINE_EPSILON * norm;
}

static PetscInt RitzVectorsToKeep(const BJDSearch *search, const BJDRestart *sequence)
{
  const BJDPlan *plan = &search->plan;
  const BJDBasis *basis = &search->basis;
  const BJDRestart *restart = sequence ? sequence : &plan->restart;
  const PetscInt active = basis->size - basis->fixed, panel = basis->V.stride;
  PetscInt keep = restart->keep;

  if (search->keepAll || BJDBasisRoom(basis) <= 0 ||
      active + (sequence || plan->expansion->arnoldi ? 1 : plan->blockSize) <= restart->limit)
    return active;
  /* As pairs lock, a lean basis shrinks with them, and the next block starts a fresh panel. */
  if (keep == plan->blockSize && keep >= panel) {
    const PetscInt end = basis->fixed + BJDSearchWidth(search, PetscMax(search->ritz.pending, 1));
    keep = (end + panel - 1) / panel * panel - basis->fixed;
  }
  if (BJDExpanderKeepsSecondBlock(&search->expander)) keep += PetscMin(plan->blockSize, 16);
  return PetscMin(keep, active);
}

PetscErrorCode BJDSearchExtract(BJDSearch *search, const BJDRestart *sequence)
{
  const BJDPlan *plan = &search->plan;
  const PetscBool petrov = plan->extraction.petrov;
  const PetscBool minimizing = search->problem->hermitian && !petrov;
  BJDBasis *basis = &search->basis;
  BJDRitz *ritz = &search->ritz;
  const PetscReal spread = ritz->measured && plan->refines ? 0.1 * BJDResolution(ritz->pairs) : 0;
  const PetscBool belowQZ =
      spread > 0 && petrov && search->problem->hermitian &&
      ritz->pairs->residual < roundingFactor * search->problem->A->profile.norm;
  PetscBool refined = PETSC_FALSE;
  BJDSchurForm solution;

  PetscFunctionBegin;
  if (NeedsRefresh(search)) PetscCall(BJDSearchRefresh(search, basis->fixed, basis->size));
  ritz->measured = 0;
  PetscCall(BJDBasisProject(basis));
  const PetscInt active = basis->projected;
  PetscInt keep = RitzVectorsToKeep(search, sequence);
  if (minimizing) PetscCall(OrderHermitian(basis, &plan->goal, &solution));
  else PetscCall(OrderSchur(basis, &plan->goal, keep + 1, &solution));
  if (spread > 0 && active)
    PetscCall(OrderEqualValues(basis, spread, belowQZ, &solution, &refined));
  PetscCall(RecordValues(search, &solution));
  if (keep && solution.coupled[keep - 1]) keep++;
  if (!search->problem->hermitian)
    PetscCall(BJDMeasureSensitivity(search->problem, solution.S, solution.T,
                                    NeighbourSize(search, keep), keep, ritz->pairs));
  ritz->beyond = keep < active ? ritz->pairs[keep].key : INFINITY;

  const PetscInt previous = minimizing ? PetscMin(plan->restart.previous, active - keep) : 0;
  if (previous)
    PetscCall(AddPreviousDirections(search->problem->context, keep, previous, solution.right));
  const BJDDense left =
      BJDDensePart(petrov ? solution.left : solution.right, 0, 0, active, keep + previous);
  /* The test basis does not follow a refinement. */
  PetscCall(BJDBasisRotate(basis, refined && petrov ? NULL : &left,
                           BJDDensePart(solution.right, 0, 0, active, keep + previous)));
  ritz->count = keep;
  search->keepAll = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
