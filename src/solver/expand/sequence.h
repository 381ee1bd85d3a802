/* Block Lanczos on T = inverse B, whose largest values belong to the wanted eigenvalues. */
#ifndef BJD_SEQUENCE_H
#define BJD_SEQUENCE_H

#include "solver/expand/expander.h"

typedef struct {
  const BJDPreconditioner *inverse; /* Hermitian */
  PetscBool eitherSign;             /* values of T are ordered by their moduli */
  PetscInt restarts, spare;         /* at most; the Ritz vectors that it leaves beyond the wanted */
  /* The eigenvalue that theta stands for; the least in modulus if that is not clear. */
  PetscReal (*value)(const BJDExpander *expander, PetscReal theta);
  /* A Ritz vector y has so many times the residual with T that T y / theta has with the pencil. */
  PetscReal (*gain)(const BJDExpander *expander, PetscReal theta);
  /* How many of the leading values must converge. It may exceed their number. */
  PetscInt (*wanted)(BJDExpander *expander, PetscInt size, const PetscReal values[]);
  /* Improves the vectors that it leaves. */
  PetscErrorCode (*polish)(const BJDExpander *expander, BJDBlock vectors);
} BJDTransformation;

/* Starts from the best active vectors, and replaces the active space by its Ritz vectors. */
PetscErrorCode BJDSequenceRun(BJDExpander *expander, const BJDTransformation *T);

static inline PetscBool BJDSequenceFits(const BJDExpander *expander)
{
  return BJDBasisRoom(expander->basis) >= 2 * expander->plan->sequenceLength;
}

#endif
