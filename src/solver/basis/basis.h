/* The vectors that a search keeps, their images and the projected matrices. Only basis.c writes
   them; others fill reserved columns. */
#ifndef BJD_BASIS_H
#define BJD_BASIS_H

#include "solver/basis/found.h"

typedef struct {
  const BJDProblem *problem;
  BJDFound found;
  /* Columns [0, fixed) are those of `found`, and [fixed, size) are active. V is orthonormal in the
     problem's inner product. AV has only the active columns; MV is the image under B or the metric.
     The test basis W is orthonormal, and spans B V in the fixed columns. */
  BJDBlock V, AV, MV, W;
  PetscInt fixed, size;
  BJDOrthogonality orthogonality;
  BJDExtraction extraction;
  /* A and B between the active test and search columns, of which `projected` are entered. */
  BJDDense HA, HB;
  PetscInt projected;
  PetscInt rotations; /* since the images were last computed */
} BJDBasis;

/* The active columns of V, of an image, or of a view of `found`. */
static inline BJDBlock BJDBasisActive(const BJDBasis *basis, BJDBlock block)
{
  return BJDColumns(block, basis->fixed, basis->size);
}

/* How many more columns the basis could take. */
static inline PetscInt BJDBasisRoom(const BJDBasis *basis)
{
  return basis->V.space->globalRows - basis->problem->eliminated.rows - basis->size;
}

PetscErrorCode BJDBasisCreate(const BJDProblem *problem, BJDBasis *basis);
PetscErrorCode BJDBasisDestroy(BJDBasis *basis);
/* Gives it panels of at least so many columns, or for 0 the usual ones. Views of it become void. */
PetscErrorCode BJDBasisSetPanel(BJDBasis *basis, PetscInt columns);
PetscErrorCode BJDBasisSetExtraction(BJDBasis *basis, BJDExtraction extraction);

/* Room for so many new vectors, to be filled and then appended. */
PetscErrorCode BJDBasisReserve(BJDBasis *basis, PetscInt width, BJDBlock *room);
/* Takes the first `width` reserved columns in; dependent ones are dropped. */
PetscErrorCode BJDBasisAppend(BJDBasis *basis, PetscInt width);
PetscErrorCode BJDBasisAppendCopy(BJDBasis *basis, BJDBlock vectors);
PetscErrorCode BJDBasisAppendWholeSpace(BJDBasis *basis);
/* Keeps the first `size` columns. The others and their images stay where they are, as if reserved.
 */
void BJDBasisTruncate(BJDBasis *basis, PetscInt size);
/* Drops the active columns, and gives their memory back. */
void BJDBasisShrink(BJDBasis *basis);

/* Brings W, HA and HB up to date. */
PetscErrorCode BJDBasisProject(BJDBasis *basis);
/* Replaces the active search and test columns by these combinations. Without `left`, the test basis
   is made anew. */
PetscErrorCode BJDBasisRotate(BJDBasis *basis, const BJDDense *left, BJDDense right);
/* Makes the first `count` active columns found ones or, without pairs, deflated ones. */
PetscErrorCode BJDBasisLock(BJDBasis *basis, PetscInt count, const BJDPair pairs[]);
PetscErrorCode BJDBasisRotateFound(BJDBasis *basis, BJDDense rotation);

/* Orthonormalizes like BJDBlockOrthonormalize(), and replaces what is dropped by random columns. */
PetscErrorCode BJDCompleteOrthonormal(BJDBlock block, PetscInt fixed);

#endif
