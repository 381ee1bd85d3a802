/* The state of a solve before its first iteration. */
#include "solver/object.h"

static PetscErrorCode AppendVectors(BJDSearch *search, const BJDVectorList *list)
{
  BJDBlock room;
  PetscReal norm;
  Vec scaled;

  PetscFunctionBegin;
  if (!list->count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchReserve(search, list->count, &room));
  for (PetscInt j = 0; j < list->count; j++) {
    PetscCall(VecDuplicate(list->vectors[j], &scaled));
    PetscCall(VecCopy(list->vectors[j], scaled));
    PetscCall(VecNorm(scaled, NORM_INFINITY, &norm));
    if (norm > DBL_MIN) PetscCall(VecScale(scaled, 1 / norm));
    PetscCall(BJDBlockFromUserVec(scaled, BJDColumns(room, j, j + 1)));
    PetscCall(VecDestroy(&scaled));
  }
  PetscCall(BJDSearchAppend(search, list->count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a dependent vector, orthonormalization may keep the rounding errors as a new direction. That
   is harmless in a search space, but must not become a constraint. */
static PetscErrorCode AppendConstraints(BJDSearch *search, const BJDVectorList *list)
{
  for (PetscInt j = 0; j < list->count; j++) {
    const PetscInt before = search->size;
    PetscReal length;
    BJDComplex overlap;
    BJDBlock given;
    PetscCall(AppendVectors(search, &(BJDVectorList){1, list->vectors + j}));
    if (search->size == before) continue;
    const BJDBlock added = BJDColumns(search->problem.hermitian ? BJDSearchMass(search) : search->V,
                                      before, before + 1);
    PetscReal addedLength;
    PetscCall(BJDBlockCreateLike(added, &given));
    PetscCall(BJDBlockFromUserVec(list->vectors[j], given));
    PetscCall(BJDBlockDots(1, &added, given, &overlap));
    PetscCall(BJDBlockNorms(given, NULL, &length));
    PetscCall(BJDBlockNorms(added, NULL, &addedLength));
    PetscCall(BJDBlockDestroy(&given));
    if (cabs(overlap) < 1e-10 * length * addedLength) search->size = before;
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode AppendWholeSpace(BJDSearch *search)
{
  BJDSpace *space = search->space;
  BJDDense identity;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&space->context->arena, space->rows, space->globalRows, &identity));
  for (PetscInt i = 0; i < space->rows; i++) BJD_AT(identity, i, space->firstRow + i) = 1;
  PetscCall(BJDSearchReserve(search, space->globalRows, &room));
  PetscCall(BJDBlockFromHost(identity.data, room));
  PetscCall(BJDSearchAppend(search, space->globalRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Classify(BJD bjd)
{
  BJDSearch *search = &bjd->search;
  BJDSpace *space = bjd->space;
  PCType type = NULL;

  PetscFunctionBegin;
  if (bjd->pc) PetscCall(PCGetType(bjd->pc, &type));
  bjd->settings.pc = type ? bjd->pc : NULL;
  space->context->seed = (uint32_t)bjd->settings.seed;
  space->context->stream = 0;
  bjd->operatorA->wanted = bjd->settings.storage;
  if (bjd->B) bjd->operatorB->wanted = bjd->settings.storage;
  search->space = space;
  search->problem = (BJDProblem){.space = space, .A = bjd->operatorA, .B = bjd->operatorB};
  PetscCall(BJDProblemClassify(&search->problem, &bjd->settings));
  PetscCall(BJDProblemSetPenaltiesAside(&search->problem, &bjd->settings, bjd->deflation.count));
  PetscCall(BJDSearchCreateBasis(search));
  PetscCall(AppendConstraints(search, &bjd->deflation));
  PetscCall(BJDProblemSetCount(&search->problem, bjd->settings.nev, search->size));
  search->pending = search->problem.nev;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDStartSearch(BJD bjd)
{
  BJDSearch *search = &bjd->search;
  const BJDMethod *method = &search->method;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(bjd->context, BJD_PHASE_SETUP));
  PetscCall(Classify(bjd));
  PetscCall(BJDPhaseEnd(bjd->context));
  PetscCall(BJDPolicyStart(&bjd->policy, search, &bjd->settings));
  for (PetscInt j = 0; j < search->size; j++) search->pairs[j] = (BJDPair){.mass = 1};
  PetscCall(BJDSearchLockColumns(search, search->size));
  search->deflated = search->locked;
  search->keepAll = (PetscBool)(bjd->initial.count > 0);
  PetscCall(BJDCheckpointLoad(&bjd->checkpoint, search, &bjd->settings));
  if (bjd->policy.wholeSpace) PetscCall(BJDSearchDropActive(search));
  const PetscBool resumed = (PetscBool)(search->size > search->locked);
  if (bjd->policy.wholeSpace) PetscCall(AppendWholeSpace(search));
  else if (!resumed) PetscCall(AppendVectors(search, &bjd->initial));
  const PetscInt given = search->size - search->locked;
  if (resumed) {
    PetscCall(BJDCheckpointResume(&bjd->checkpoint, search));
  } else if (method->krylov && !given) {
    PetscCall(BJDSearchExpand(search));
  } else {
    /* Corrections go to the nearest eigenvalue, so Arnoldi first shows where the wanted ones lie.
     */
    if (!given && !method->krylov && BJDSearchIsScattered(search) && !search->graded) {
      PetscCall(BJDSearchSeedArnoldi(search));
      PetscCall(BJDSearchExpandArnoldi(search, PetscMax(method->keep, 30)));
    }
    PetscCall(BJDSearchExpandRandom(
        search, PetscMin(method->blockSize, search->pending + method->guards) - given));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
