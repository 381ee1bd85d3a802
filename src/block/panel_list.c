#include "block/panel_list.h"

PetscErrorCode BJDPanelListCreate(BJDPanelLists *all, BJDPanelList **list)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(list));
  LIST_INSERT_HEAD(all, *list, links);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPanelListDestroy(BJDPanelList *list)
{
  PetscFunctionBegin;
  if (!list) PetscFunctionReturn(PETSC_SUCCESS);
  LIST_REMOVE(list, links);
  PetscCall(PetscFree(list->arrays));
  PetscCall(PetscFree(list));
  PetscFunctionReturn(PETSC_SUCCESS);
}
