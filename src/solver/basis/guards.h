/* Rough Schur vectors of a matrix without B, in single precision, as a Krylov-Schur run leaves
   them. Deflating them widens the gap behind the wanted values, for corrections and for the probe.
 */
#ifndef BJD_GUARDS_H
#define BJD_GUARDS_H

#include "block/operator.h"

typedef struct {
  BJDBlock vectors; /* orthonormal: so many wanted ones, and then the guards */
  PetscInt wanted;
} BJDGuards;

static inline BJDBlock BJDGuardColumns(const BJDGuards *guards)
{
  return BJDColumns(guards->vectors, guards->wanted, guards->vectors.width);
}

/* For the guards G and the wanted vectors X: A G = X C + G S + R. `squares` <- R^H R, unless it is
   NULL. */
PetscErrorCode BJDGuardsProject(const BJDGuards *guards, BJDOperator *A, BJDDense *S,
                                BJDDense *squares);

#endif
