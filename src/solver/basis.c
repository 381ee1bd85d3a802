/* The search basis, its images, the test basis and the projected matrices, kept consistent. */
#include "solver/search.h"

/* A loss of orthogonality leaves residuals of as much, relative to the eigenvalues. Under the
   relative test a value near zero is wanted to the rounding level, whatever the tolerance. */
static PetscReal AllowedLoss(const BJDProblem *problem)
{
  const PetscReal norm = problem->A->profile.norm;

  if (problem->conv == BJD_CONV_REL || norm == 0) return 0;
  return PetscMin(
      1e-2 * problem->tol * (problem->conv == BJD_CONV_ABS ? problem->A->scale / norm : 1), 1e-11);
}

PetscErrorCode BJDSearchCreateBasis(BJDSearch *search)
{
  const PetscInt panel = BJD_PANEL_WIDTH / BJD_PARTS;

  PetscFunctionBegin;
  search->V = (BJDBlock){.space = search->space, .stride = panel};
  search->AV = search->BV = search->W = search->V;
  search->orthogonality.allowed = AllowedLoss(&search->problem);
  search->extremes[0] = INFINITY;
  search->extremes[1] = -INFINITY;
  search->lastResidual = search->runnerUp = INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchDestroyBasis(BJDSearch *search)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&search->V));
  PetscCall(BJDBlockDestroy(&search->AV));
  PetscCall(BJDBlockDestroy(&search->BV));
  PetscCall(BJDBlockDestroy(&search->W));
  PetscCall(BJDBlockDestroy(&search->R));
  PetscCall(PetscFree(search->HA.data));
  PetscCall(PetscFree(search->HB.data));
  PetscCall(PetscFree(search->pairs));
  search->HA = search->HB = (BJDDense){0};
  search->capacity = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchReserve(BJDSearch *search, PetscInt width, BJDBlock *room)
{
  const PetscInt end = search->size + width;

  PetscFunctionBegin;
  PetscCall(BJDBlockProvide(&search->V, 0, end));
  if (end > search->capacity) {
    PetscCall(PetscRealloc(2 * (size_t)end * sizeof(BJDPair), &search->pairs));
    search->capacity = 2 * end;
  }
  *room = BJDColumns(search->V, search->size, end);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchAppend(BJDSearch *search, PetscInt width)
{
  const BJDProblem *problem = &search->problem;
  const PetscInt old = search->size;

  PetscFunctionBegin;
  const BJDBlock given = BJDColumns(search->V, old, old + width);
  if (problem->penalties.count)
    PetscCall(BJDBlockMix(1, &(BJDBlockTerm){given, NULL}, problem->penalties.mask, given, NULL));
  PetscCall(BJDBlockOrthonormalize(BJDColumns(search->V, 0, old + width), old,
                                   problem->hermitian ? problem->B : NULL, &search->orthogonality,
                                   &search->size));
  search->size = PetscMax(old, search->size + PetscMin(BJDSearchRoom(search), 0));
  const BJDBlock added = BJDColumns(search->V, old, search->size);
  PetscCall(BJDBlockProvide(&search->AV, search->locked, search->size));
  PetscCall(BJDOperatorApply(problem->A, added, BJDColumns(search->AV, old, search->size)));
  if (problem->B) {
    PetscCall(BJDBlockProvide(&search->BV, 0, search->size));
    PetscCall(BJDOperatorApply(problem->B, added, BJDColumns(search->BV, old, search->size)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchAppendCopy(BJDSearch *search, BJDBlock vectors)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSearchReserve(search, vectors.width, &room));
  PetscCall(BJDBlockCopy(vectors, room));
  PetscCall(BJDSearchAppend(search, vectors.width));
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
static PetscErrorCode ExtendTestBasis(BJDSearch *search, PetscInt begin, PetscInt end,
                                      PetscScalar ofA, PetscScalar ofB)
{
  BJDComplex *factors;

  PetscFunctionBegin;
  PetscCall(BJDBlockProvide(&search->W, 0, end));
  PetscCall(BJDArenaArray(&search->space->context->arena, 2 * (end - begin), &factors));
  for (PetscInt j = 0; j < end - begin; j++) factors[j] = ofB, factors[end - begin + j] = ofA;
  const BJDBlockTerm terms[] = {{BJDColumns(BJDSearchMass(search), begin, end), factors},
                                {BJDColumns(search->AV, begin, end), factors + end - begin}};
  PetscCall(BJDBlockMix(ofA != 0 ? 2 : 1, terms, NULL, BJDColumns(search->W, begin, end), NULL));
  PetscCall(BJDCompleteOrthonormal(BJDColumns(search->W, 0, end), begin));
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

PetscErrorCode BJDSearchProject(BJDSearch *search)
{
  const PetscInt first = search->locked, end = search->size, old = search->projected;

  PetscFunctionBegin;
  if (search->petrov)
    PetscCall(ExtendTestBasis(search, first + old, end, search->testOfA, search->testOfB));
  const BJDBlock test = BJDColumns(search->petrov ? search->W : search->V, first, end);
  PetscCall(Border(test, BJDColumns(search->AV, first, end), old,
                   (PetscBool)(search->problem.hermitian && !search->petrov), &search->HA));
  if (search->petrov)
    PetscCall(
        Border(test, BJDColumns(BJDSearchMass(search), first, end), old, PETSC_FALSE, &search->HB));
  search->projected = end - first;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchLockColumns(BJDSearch *search, PetscInt count)
{
  PetscFunctionBegin;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  if (search->petrov)
    PetscCall(ExtendTestBasis(search, search->locked, search->locked + count, 0, 1));
  search->projected = search->petrov ? 0 : PetscMax(search->projected - count, 0);
  BJDDenseCopy(BJDDensePart(search->HA, count, count, search->projected, search->projected),
               search->HA);
  search->locked += count;
  search->ritz = PetscMax(search->ritz - count, 0);
  search->window = 0;
  search->lastResidual = INFINITY;
  PetscCall(BJDBlockProvide(&search->AV, search->locked, search->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchDropActive(BJDSearch *search)
{
  PetscFunctionBegin;
  search->size = search->locked;
  search->projected = search->ritz = search->window = search->sinceRefresh = 0;
  search->lastResidual = INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchRefresh(BJDSearch *search, PetscInt first)
{
  const PetscInt width = search->size - first;
  const PetscReal lastResidual = search->lastResidual;

  PetscFunctionBegin;
  if (first < search->locked) PetscCall(BJDProjectorReset(&search->method.projector));
  search->locked = first;
  PetscCall(BJDSearchDropActive(search));
  PetscCall(BJDSearchAppend(search, width));
  search->lastResidual = lastResidual;
  PetscFunctionReturn(PETSC_SUCCESS);
}
