/* The vectors that the object keeps: the user's, and in a sweep the last eigenvectors, which start
   the next search and give the new ones their signs. */
#include "solver/api/bjdimpl.h"

PetscErrorCode BJDVectorListSet(BJDVectorList *list, PetscInt count, Vec vectors[])
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < count; i++) PetscCall(PetscObjectReference((PetscObject)vectors[i]));
  for (PetscInt i = 0; i < list->count; i++) PetscCall(VecDestroy(&list->vectors[i]));
  PetscCall(PetscFree(list->vectors));
  list->count = count;
  if (count) PetscCall(PetscMalloc1(count, &list->vectors));
  for (PetscInt i = 0; i < count; i++) list->vectors[i] = vectors[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetVectors(BJDKept *kept)
{
  PetscCall(BJDVectorListSet(&kept->vectors, 0, NULL));
  return PetscFree(kept->signs);
}

PetscErrorCode BJDKeptReset(BJDKept *kept)
{
  PetscCall(ForgetVectors(kept));
  return BJDShiftedReset(&kept->shifted);
}

PetscErrorCode BJDKeepVectors(BJD bjd)
{
  const BJDResult *result = &bjd->query.outcome.result;
  BJDKept *kept = &bjd->kept;
  BJDVectorList list = {result->count, NULL};
  PetscInt *signs;

  PetscFunctionBegin;
  if (bjd->query.outcome.reason <= 0 || !list.count || bjd->rectangular)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(list.count, &list.vectors));
  PetscCall(PetscMalloc1(list.count, &signs));
  for (PetscInt i = 0; i < list.count; i++) {
    signs[i] = result->pairs[i].sign;
    PetscCall(MatCreateVecs(bjd->A, &list.vectors[i], NULL));
  }
  for (PetscInt i = 0; i < list.count; i += 1 + (signs[i] > 0))
    PetscCall(BJDGetEigenpair(bjd, i, NULL, NULL, list.vectors[i],
                              signs[i] > 0 ? list.vectors[i + 1] : NULL));
  PetscCall(ForgetVectors(kept));
  kept->vectors = list;
  kept->signs = signs;
  kept->question = bjd->asked;
  kept->unused = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AskAlike(const BJDSettings *a, const BJDSettings *b)
{
  return a->which == b->which && a->target == b->target && a->buckling == b->buckling &&
         a->hasInterval == b->hasInterval;
}

/* Only the check finds a mode that has come in from beyond the kept ones. */
PetscErrorCode BJDChooseInitial(BJD bjd, BJDVectorList *initial)
{
  const BJDVectorList *list = &bjd->kept.vectors;
  PetscInt rows;

  PetscFunctionBegin;
  *initial = bjd->initial;
  if (!list->count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetLocalSize(*list->vectors, &rows));
  PetscBool differ = rows != bjd->space->userLayout->n;
  PetscCall(BJDAny(bjd->context, &differ));
  if (differ) PetscCall(ForgetVectors(&bjd->kept));
  if (bjd->kept.unused && !initial->count && !bjd->C && !bjd->settings.svd &&
      bjd->settings.check != BJD_CHECK_NONE && AskAlike(&bjd->kept.question, &bjd->settings))
    *initial = *list;
  bjd->kept.unused = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
