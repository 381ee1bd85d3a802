/* The arrays of a block. Its context knows each list, and frees those that an error has left. */
#ifndef BJD_PANEL_LIST_H
#define BJD_PANEL_LIST_H

#include "petsc_compat.h"

#include <sys/queue.h>

typedef struct BJDPanelList {
  PetscInt count;
  void **arrays;    /* a space's pool owns what they point to */
  PetscBool shared; /* the ranks of a node can read each other's rows */
  LIST_ENTRY(BJDPanelList) links;
} BJDPanelList;

typedef LIST_HEAD(, BJDPanelList) BJDPanelLists;

PetscErrorCode BJDPanelListCreate(BJDPanelLists *all, BJDPanelList **list);
/* The list may be NULL. */
PetscErrorCode BJDPanelListDestroy(BJDPanelList *list);

#endif
