/* What multigrid must know beside the matrix: which rows belong to one node of the mesh, and the
   vectors of low energy that its coarse levels have to represent. */
#ifndef BJD_MODES_H
#define BJD_MODES_H

#include "block/operator.h"

enum { BJD_MAX_MODES = 12 };

/* How the user numbers the unknowns. */
typedef struct {
  PetscInt components;   /* unknowns per node */
  PetscBool byComponent; /* all of one component come first; else those of a node are adjacent */
  PetscBool balanced;    /* a vector that is constant in each component has little energy */
} BJDNumbering;

/* Of this rank's rows, on the host. */
typedef struct {
  PetscInt nodeCount, *nodes; /* the latter of each row */
  PetscInt count;
  PetscScalar *vectors; /* by rows */
} BJDModes;

/* Tests each usual numbering on a sample of rows. If none fits, blockSize is taken at its word. */
PetscErrorCode BJDFindNumbering(const BJDOperator *A, PetscInt blockSize, BJDNumbering *numbering);
/* The columns of `given`, after the constants of each component if those are asked for. If
   the numbering shows no components, B may; it can be NULL. So can the units, else unknown i of A
   is the user's over units[i]. */
PetscErrorCode BJDModesCreate(const BJDOperator *A, const BJDOperator *B, BJDNumbering numbering,
                              PetscBool constants, const double units[], BJDBlock given,
                              BJDModes *modes);
PetscErrorCode BJDModesDestroy(BJDModes *modes);

#endif
