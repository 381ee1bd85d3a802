#ifndef BJD_SPECTRUM_H
#define BJD_SPECTRUM_H

#include "petsc_compat.h"

enum { BJD_SPECTRUM_CUTS = 6 };

/* What a few Lanczos steps show of a Hermitian spectrum. Index 0 is its low end, 1 its high end. */
typedef struct {
  PetscBool known;
  PetscReal ritz[2];     /* the outermost Ritz value */
  PetscReal residual[2]; /* of the outermost */
  PetscReal bound[2];    /* no eigenvalue is expected beyond */
  /* The points midway between the outer Ritz values, and about how many eigenvalues lie beyond. */
  PetscReal cuts[2][BJD_SPECTRUM_CUTS], counts[2][BJD_SPECTRUM_CUTS];
} BJDSpectrum;

#endif
