/* What a permutation and a diagonal similarity reveal of a pencil. All of it is for rank 0. */
#ifndef BJD_STRUCTURE_H
#define BJD_STRUCTURE_H

#include "precond/serial.h"

typedef struct {
  /* The strongly connected components. Component c is rows[starts[c] ... starts[c + 1]), and refers
     only to itself and earlier ones. */
  PetscInt count, *starts, *rows, *place, *component;
  PetscInt depth, largest; /* the most components on a path, and rows in a component */
  /* The logarithms of S, for S^-1 A S; the largest in each component is 0. */
  long double *logs;
  BJDArena arena;
} BJDStructure;

PetscErrorCode BJDFindComponents(const BJDSerial *pencil, BJDStructure *structure);
/* Sets the logarithms, which are all 0 unless *worthwhile. `uneven` says that some rows are far
   larger than others. One that only makes moduli symmetric must span more than the range. */
PetscErrorCode BJDFindScaling(const BJDSerial *pencil, PetscBool uneven, double range,
                              BJDStructure *structure, PetscBool *worthwhile);
/* Of S^-1 M S without the entries between components, where M is A or B. If that is Hermitian but
   for the errors in S, it is made so. */
void BJDScaleBlocks(const BJDSerial *pencil, const BJDStructure *structure,
                    const PetscScalar values[], PetscScalar scaled[]);

#endif
