/* Moves columns between blocks and PETSc's Vec and dense Mat. */
#ifndef BJD_BRIDGE_H
#define BJD_BRIDGE_H

#include "block/block.h"

#include <petscpc.h>

/* Column-major host arrays with the space's local rows. */
PetscErrorCode BJDBlockToHost(BJDBlock x, PetscScalar *columns);
PetscErrorCode BJDBlockFromHost(const PetscScalar *columns, BJDBlock y);
/* The same by rows that are `lead` apart, for the kernels of a CPU. */
PetscErrorCode BJDBlockToRows(BJDBlock x, size_t lead, PetscScalar *rows);
PetscErrorCode BJDBlockFromRows(const PetscScalar *rows, size_t lead, BJDBlock y);

/* By columns in the back end's memory; complete on return. */
PetscErrorCode BJDBlockToDevice(BJDBlock x, PetscScalar *columns);

/* A shell may compose its product on columns in a GPU's memory, which needs no PETSc with CUDA. It
   works on the default stream. */
#define BJD_DEVICE_PRODUCT "BJDDeviceProduct_C"
typedef PetscErrorCode BJDDeviceProductFn(Mat shell, const PetscScalar *x, PetscScalar *y,
                                          PetscInt columns);

PetscErrorCode BJDVecCheckRows(const BJDSpace *space, PetscInt localRows, Vec vector);
/* Of a block of one column. */
PetscErrorCode BJDBlockToVec(BJDBlock x, Vec vector);
PetscErrorCode BJDBlockFromVec(Vec vector, BJDBlock y);

typedef enum { BJD_BRIDGE_UNTRIED, BJD_BRIDGE_BLOCKS, BJD_BRIDGE_COLUMNS } BJDBridgeWay;

/* The dense matrices through which a block visits a PETSc operator, kept from call to call. */
typedef struct {
  Mat in, out;
  BJDBridgeWay way;
  PetscInt trialColumns;   /* that the last call multiplied to choose the way */
  PetscInt64 blockColumns; /* that have come in blocks of several */
} BJDBridge;

/* The most columns of a dense matrix. PETSc counts its entries in a PetscInt, and BLAS in an int.
 */
static inline PetscInt BJDBridgeWidth(const BJDSpace *space)
{
  return (PetscInt)PetscMax(INT_MAX / PetscMax(space->globalRows, 1), 1);
}

/* bridge->in <- x, in the kind of memory that `partner` works in. bridge->out is left for the
   caller to create; it is destroyed when the width changes. */
PetscErrorCode BJDBridgeSend(BJDBridge *bridge, Mat partner, BJDBlock x);
/* y <- bridge->out */
PetscErrorCode BJDBridgeReceive(const BJDBridge *bridge, BJDBlock y);
/* y <- scale mat x or, with a PC whose matrix that is, scale pc x. y may be x. An untried bridge
   first compares the block product with that of single columns, and goes by those if they differ:
   that of a MATNEST takes the rows of each block for contiguous. */
PetscErrorCode BJDBridgeApply(BJDBridge *bridge, Mat mat, PC pc, PetscReal scale, BJDBlock x,
                              BJDBlock y);
/* Frees the matrices; the way stays. */
PetscErrorCode BJDBridgeReset(BJDBridge *bridge);

#endif
