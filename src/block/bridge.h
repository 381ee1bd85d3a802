/* Moves columns between blocks and PETSc's Vec and dense Mat. */
#ifndef BJD_BRIDGE_H
#define BJD_BRIDGE_H

#include "block/block.h"

/* Column-major host arrays with the space's local rows. */
PetscErrorCode BJDBlockToHost(BJDBlock x, PetscScalar *columns);
PetscErrorCode BJDBlockFromHost(const PetscScalar *columns, BJDBlock y);

PetscErrorCode BJDVecCheckRows(const BJDSpace *space, PetscInt localRows, Vec vector);
/* Of a block of one column. */
PetscErrorCode BJDBlockToVec(BJDBlock x, Vec vector);
PetscErrorCode BJDBlockFromVec(Vec vector, BJDBlock y);

/* The dense matrices through which a block visits a PETSc operator, kept from call to call. */
typedef struct {
  Mat in, out;
} BJDBridge;

/* bridge->in <- x, in the kind of memory that `partner` works in. bridge->out is left for the
   caller to create; it is destroyed when the width changes. */
PetscErrorCode BJDBridgeSend(BJDBridge *bridge, Mat partner, BJDBlock x);
/* y <- bridge->out */
PetscErrorCode BJDBridgeReceive(const BJDBridge *bridge, BJDBlock y);
PetscErrorCode BJDBridgeReset(BJDBridge *bridge);

#endif
