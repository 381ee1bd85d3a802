#ifndef BJD_SPECTRUM_H
#define BJD_SPECTRUM_H

#include "petsc_compat.h"

/* What a few Lanczos steps show of a Hermitian spectrum. Index 0 is its low end, 1 its high end. */
typedef struct {
  PetscBool known;
  PetscReal ritz[2], next[2]; /* the outermost Ritz value and its neighbour */
  PetscReal residual[2];      /* of the outermost */
  PetscReal bound[2];         /* no eigenvalue is expected beyond */
} BJDSpectrum;

#endif
