/* The exchange of the rows of a panel that other ranks' matrix entries refer to. */
#ifndef BJD_HALO_H
#define BJD_HALO_H

#include "block/block.h"

typedef struct BJDHalo BJDHalo;

/* ghosts are the ascending global numbers of the rows that this rank needs from others. */
PetscErrorCode BJDHaloCreate(BJDContext *context, Mat A, PetscInt count, const PetscInt ghosts[],
                             BJDHalo **halo);
PetscErrorCode BJDHaloDestroy(BJDHalo **halo);

/* One message per neighbour. x must not change until the end; *ghosts lasts to the next begin. */
PetscErrorCode BJDHaloBegin(BJDHalo *halo, BJDPanel x);
PetscErrorCode BJDHaloEnd(BJDHalo *halo, BJDPanel *ghosts);

/* Adds each ghost's value to the owner's row, on the host. */
PetscErrorCode BJDHaloAddToOwners(BJDHalo *halo, const double *ghostValues, double *rowValues);
/* Gives each ghost the integer of the owner's row. */
PetscErrorCode BJDHaloFetchNumbers(BJDHalo *halo, const PetscInt *ofRows, PetscInt *ofGhosts);

#endif
