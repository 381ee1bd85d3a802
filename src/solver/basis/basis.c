#include "solver/basis/basis.h"

/* A loss of orthogonality leaves residuals of as much, relative to the eigenvalues. Under the
   relative test a value near zero is wanted to the rounding level, whatever the tolerance. */
static PetscReal AllowedLoss(const BJDProblem *problem)
{
  const PetscReal norm = problem->A->profile.norm;

  if (problem->conv == BJD_CONV_REL || norm == 0) return 0;
  return PetscMin(
      1e-2 * problem->tol * (problem->conv == BJD_CONV_ABS ? problem->A->scale / norm : 1), 1e-11);
}

static void SetFixed(BJDBasis *basis, PetscInt fixed)
{
  const BJDProblem *problem = basis->problem;
  const BJDBlock MQ = BJDColumns(basis->MV, 0, fixed), W = BJDColumns(basis->W, 0, fixed);
  const PetscBool general = problem->B && !problem->metric;
  BJDFound *found = &basis->found;

  basis->fixed = fixed;
  found->count = fixed - found->deflated;
  found->Q = BJDColumns(basis->V, 0, fixed);
  found->BQ = problem->B ? MQ : found->Q;
  found->inner = problem->metric ? MQ : found->Q;
  found->range = general ? W : found->BQ;
  found->dual = general ? W : problem->B ? found->Q : found->inner;
}

/* A shell's basis grows a column at a time, and a pass should read only the columns in use. */
static PetscInt PanelColumns(const BJDProblem *problem, PetscInt columns)
{
  const PetscBool singly = !problem->A->aij && problem->hermitian && BJDGoalIsEnd(&problem->goal);
  return singly && problem->context->device == BJD_DEVICE_CPU
             ? 1
             : BJDStride(columns ? columns : BJD_PANEL_WIDTH);
}

PetscErrorCode BJDBasisCreate(const BJDProblem *problem, BJDBasis *basis)
{
  BJDBlock *const blocks[] = {&basis->V, &basis->AV, &basis->MV, &basis->W};

  PetscFunctionBegin;
  *basis = (BJDBasis){.problem = problem, .orthogonality.allowed = AllowedLoss(problem)};
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(blocks); i++) {
    *blocks[i] = (BJDBlock){.space = problem->space, .stride = PanelColumns(problem, 0)};
    PetscCall(BJDBlockProvide(blocks[i], 0, 0));
  }
  SetFixed(basis, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisSetPanel(BJDBasis *basis, PetscInt columns)
{
  BJDBlock *const blocks[] = {&basis->V, &basis->AV, &basis->MV, &basis->W};
  const PetscInt stride = PanelColumns(basis->problem, columns);

  PetscFunctionBegin;
  if (stride == basis->V.stride) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(blocks); i++) {
    const PetscInt end = PetscMin(blocks[i]->width, basis->size);
    const PetscInt begin = blocks[i] == &basis->AV ? PetscMin(basis->fixed, end) : 0;
    BJDBlock copy = {.space = basis->problem->space, .stride = stride};
    PetscCall(BJDBlockProvide(&copy, begin, end));
    PetscCall(BJDBlockCopy(BJDColumns(*blocks[i], begin, end), BJDColumns(copy, begin, end)));
    PetscCall(BJDBlockDestroy(blocks[i]));
    *blocks[i] = copy;
  }
  basis->found.version++;
  SetFixed(basis, basis->fixed);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisDestroy(BJDBasis *basis)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&basis->V));
  PetscCall(BJDBlockDestroy(&basis->AV));
  PetscCall(BJDBlockDestroy(&basis->MV));
  PetscCall(BJDBlockDestroy(&basis->W));
  PetscCall(PetscFree(basis->HA.data));
  PetscCall(PetscFree(basis->HB.data));
  PetscCall(PetscFree(basis->found.pairs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisReserve(BJDBasis *basis, PetscInt width, BJDBlock *room)
{
  *room = BJDColumns(basis->V, basis->size, basis->size + width);
  return BJDBlockProvide(&basis->V, 0, basis->size + width);
}

PetscErrorCode BJDBasisAppend(BJDBasis *basis, PetscInt width)
{
  const BJDProblem *problem = basis->problem;
  BJDOperator *M = problem->B ? problem->B : problem->metric;
  const PetscInt old = basis->size;
  const BJDBlock given = BJDColumns(basis->V, old, old + width);

  PetscFunctionBegin;
  if (problem->eliminated.rows) PetscCall(BJDBlockWeigh(given, problem->eliminated.mask, given));
  PetscCall(BJDBlockOrthonormalize(BJDColumns(basis->V, 0, old + width), old, problem->metric,
                                   &basis->orthogonality, &basis->size));
  /* The length of a vector with a tiny mass has few digits, and a projection gains only as many. */
  for (PetscInt pass = 0; pass < 2 && problem->mass.tiny && problem->metric; pass++)
    PetscCall(BJDBlockOrthonormalize(BJDColumns(basis->V, 0, basis->size), old, problem->metric,
                                     &basis->orthogonality, &basis->size));
  basis->size = PetscMax(old, basis->size + PetscMin(BJDBasisRoom(basis), 0));
  const BJDBlock added = BJDColumns(basis->V, old, basis->size);
  PetscCall(BJDBlockProvide(&basis->AV, basis->fixed, basis->size));
  PetscCall(BJDOperatorApply(problem->A, added, BJDColumns(basis->AV, old, basis->size)));
  if (M) PetscCall(BJDBlockProvide(&basis->MV, 0, basis->size));
  if (M) PetscCall(BJDOperatorApply(M, added, BJDColumns(basis->MV, old, basis->size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDBasisTruncate(BJDBasis *basis, PetscInt size)
{
  basis->found.version += size < basis->fixed;
  SetFixed(basis, PetscMin(size, basis->fixed));
  basis->size = size;
  basis->projected = basis->rotations = 0;
}

void BJDBasisShrink(BJDBasis *basis)
{
  BJDBlock *const blocks[] = {&basis->V, &basis->AV, &basis->MV, &basis->W};

  BJDBasisTruncate(basis, basis->fixed);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(blocks); i++)
    BJDBlockShrink(blocks[i], basis->fixed);
}

PetscErrorCode BJDBasisAppendCopy(BJDBasis *basis, BJDBlock vectors)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDBasisReserve(basis, vectors.width, &room));
  PetscCall(BJDBlockCopy(vectors, room));
  PetscCall(BJDBasisAppend(basis, vectors.width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCompleteOrthonormal(BJDBlock block, PetscInt fixed)
{
  PetscFunctionBegin;
  for (PetscInt attempt = 0; fixed < block.width; attempt++) {
    PetscCheck(attempt < 10, block.space->context->comm, PETSC_ERR_PLIB,
               "Cannot complete the test basis");
    if (attempt) PetscCall(BJDBlockRandom(BJDColumns(block, fixed, block.width)));
    PetscCall(BJDBlockOrthonormalize(block, fixed, NULL, NULL, &fixed));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Columns [begin, end) of W, from ofA AV + ofB BV. */
static PetscErrorCode ExtendTestBasis(BJDBasis *basis, PetscInt begin, PetscInt end,
                                      PetscScalar ofA, PetscScalar ofB)
{
  BJDComplex *factors;

  PetscFunctionBegin;
  PetscCall(BJDBlockProvide(&basis->W, 0, end));
  PetscCall(BJDArenaArray(&basis->problem->context->arena, 2 * (end - begin), &factors));
  for (PetscInt j = 0; j < end - begin; j++) factors[j] = ofB, factors[end - begin + j] = ofA;
  const BJDBlockTerm terms[] = {{BJDColumns(basis->found.BQ, begin, end), factors},
                                {BJDColumns(basis->AV, begin, end), factors + end - begin}};
  PetscCall(BJDBlockMix(ofA != 0 ? 2 : 1, terms, NULL, BJDColumns(basis->W, begin, end), NULL));
  PetscCall(BJDCompleteOrthonormal(BJDColumns(basis->W, 0, end), begin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Extends H = test^H image from order `old` to the blocks' width. */
static PetscErrorCode Border(BJDBlock test, BJDBlock image, PetscInt old, PetscBool hermitian,
                             BJDDense *H)
{
  const PetscInt order = test.width;
  BJDDense right, below;

  PetscFunctionBegin;
  if (order > H->lead) {
    BJDDense larger = {.lead = order + order / 2};
    PetscCall(PetscCalloc1((size_t)larger.lead * (size_t)larger.lead, &larger.data));
    BJDDenseCopy(BJDDensePart(*H, 0, 0, old, old), larger);
    PetscCall(PetscFree(H->data));
    *H = larger;
  }
  H->rows = H->columns = order;
  PetscCall(BJDBlockGram(test, BJDColumns(image, old, order), &right));
  PetscCheck(BJDDenseIsFinite(right), test.space->context->comm, PETSC_ERR_FP,
             "The operator returned NaN or infinity");
  BJDDenseCopy(right, BJDDensePart(*H, 0, old, order, order - old));
  if (hermitian) {
    for (PetscInt j = old; j < order; j++) {
      for (PetscInt i = 0; i < j; i++) BJD_AT(*H, j, i) = PetscConj(BJD_AT(*H, i, j));
      BJD_AT(*H, j, j) = PetscRealPart(BJD_AT(*H, j, j));
    }
  } else {
    PetscCall(BJDBlockGram(BJDColumns(test, old, order), BJDColumns(image, 0, old), &below));
    BJDDenseCopy(below, BJDDensePart(*H, old, 0, order - old, old));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisProject(BJDBasis *basis)
{
  const PetscInt first = basis->fixed, end = basis->size, old = basis->projected;
  const PetscBool petrov = basis->extraction.petrov;

  PetscFunctionBegin;
  if (petrov)
    PetscCall(
        ExtendTestBasis(basis, first + old, end, basis->extraction.ofA, basis->extraction.ofB));
  const BJDBlock test = BJDColumns(petrov ? basis->W : basis->found.dual, first, end);
  PetscCall(Border(test, BJDColumns(basis->AV, first, end), old,
                   basis->problem->hermitian && !petrov, &basis->HA));
  if (petrov)
    PetscCall(Border(test, BJDColumns(basis->found.BQ, first, end), old, PETSC_FALSE, &basis->HB));
  basis->projected = end - first;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisSetExtraction(BJDBasis *basis, BJDExtraction extraction)
{
  const BJDExtraction former = basis->extraction;

  PetscFunctionBegin;
  basis->extraction = extraction;
  if (extraction.petrov != former.petrov || extraction.ofA != 0 || former.ofA != 0)
    basis->projected = 0;
  if (extraction.petrov && !former.petrov) PetscCall(ExtendTestBasis(basis, 0, basis->fixed, 0, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RotateActive(const BJDBasis *basis, BJDBlock block, BJDDense rotation)
{
  const BJDBlock active = BJDBasisActive(basis, block);
  return BJDBlockCombine(active, rotation, BJDColumns(active, 0, rotation.columns));
}

static PetscErrorCode RotateProjection(BJDArena *arena, BJDDense left, BJDDense right, BJDDense *H)
{
  BJDDense rotated;

  PetscFunctionBegin;
  PetscCall(BJDDenseProject(arena, left, *H, right, &rotated));
  H->rows = H->columns = rotated.rows;
  BJDDenseCopy(rotated, *H);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisRotate(BJDBasis *basis, const BJDDense *left, BJDDense right)
{
  const BJDProblem *problem = basis->problem;
  const PetscBool petrov = left && basis->extraction.petrov;

  PetscFunctionBegin;
  PetscCall(RotateActive(basis, basis->V, right));
  PetscCall(RotateActive(basis, basis->AV, right));
  if (problem->B || problem->metric) PetscCall(RotateActive(basis, basis->MV, right));
  if (petrov) PetscCall(RotateActive(basis, basis->W, *left));
  if (left) PetscCall(RotateProjection(&problem->context->arena, *left, right, &basis->HA));
  if (petrov) PetscCall(RotateProjection(&problem->context->arena, *left, right, &basis->HB));
  basis->projected = left ? right.columns : 0;
  basis->size = basis->fixed + right.columns;
  basis->rotations++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* While vectors with tiny masses were mixed, their inner products had few digits, and a projection
   gains only as many. */
static PetscErrorCode RefineTinyMasses(BJDBasis *basis, PetscInt begin, PetscInt end)
{
  const BJDMass *mass = &basis->problem->mass;
  const PetscBool nearlyTiny = mass->weights && !mass->singular && mass->floor < leastFloor;
  BJDOperator *metric = basis->problem->metric;

  PetscFunctionBegin;
  if (!(mass->tiny || nearlyTiny) || !metric) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt pass = 0; pass < 3; pass++)
    PetscCall(
        BJDBlockOrthonormalize(BJDColumns(basis->V, 0, end), begin, metric, NULL, &(PetscInt){0}));
  PetscCall(BJDOperatorApply(metric, BJDColumns(basis->V, begin, end),
                             BJDColumns(basis->MV, begin, end)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisLock(BJDBasis *basis, PetscInt count, const BJDPair pairs[])
{
  const PetscBool petrov = basis->extraction.petrov;
  BJDFound *found = &basis->found;

  PetscFunctionBegin;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RefineTinyMasses(basis, basis->fixed, basis->fixed + count));
  if (petrov) PetscCall(ExtendTestBasis(basis, basis->fixed, basis->fixed + count, 0, 1));
  basis->projected = petrov ? 0 : PetscMax(basis->projected - count, 0);
  if (basis->projected)
    BJDDenseCopy(BJDDensePart(basis->HA, count, count, basis->projected, basis->projected),
                 basis->HA);
  basis->HA.rows = basis->HA.columns = basis->projected;
  if (pairs) {
    PetscCall(PetscRealloc((size_t)(found->count + count) * sizeof *pairs, &found->pairs));
    PetscCall(PetscArraycpy(found->pairs + found->count, pairs, count));
  } else {
    found->deflated += count;
  }
  SetFixed(basis, basis->fixed + count);
  PetscCall(BJDBlockProvide(&basis->AV, basis->fixed, basis->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisRotateFound(BJDBasis *basis, BJDDense rotation)
{
  BJDFound *found = &basis->found;
  const BJDBlock Q = BJDFoundColumns(found, found->Q), MQ = BJDFoundColumns(found, found->inner);

  PetscFunctionBegin;
  PetscCall(BJDBlockCombine(Q, rotation, Q));
  if (basis->problem->metric) PetscCall(BJDBlockCombine(MQ, rotation, MQ));
  PetscCall(RefineTinyMasses(basis, found->deflated, basis->fixed));
  found->version++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBasisAppendWholeSpace(BJDBasis *basis)
{
  const BJDSpace *space = basis->V.space;
  BJDDense identity;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&space->context->arena, space->rows, space->globalRows, &identity));
  for (PetscInt i = 0; i < space->rows; i++) BJD_AT(identity, i, space->firstRow + i) = 1;
  PetscCall(BJDBasisReserve(basis, space->globalRows, &room));
  PetscCall(BJDBlockFromHost(identity.data, room));
  PetscCall(BJDBasisAppend(basis, space->globalRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
