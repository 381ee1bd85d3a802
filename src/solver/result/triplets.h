/* Singular triplets from subspaces, and their test. */
#ifndef BJD_TRIPLETS_H
#define BJD_TRIPLETS_H

#include "solver/problem/rectangular.h"
#include "solver/result/result.h"

/* Scaled and descending, since an error in a vector matters less the smaller its value is. The
 * caller owns the blocks and the arrays. */
typedef struct {
  PetscBool smallest;
  BJDBlock vectors[2]; /* by side */
  PetscReal *values;
  PetscReal (*residuals)[2]; /* by side: |T^H u - value v|, and |T v - value u| */
  PetscReal norm;            /* of A as given; raised to what the values show */
  PetscReal largest;         /* likewise of T */
  PetscReal productError;
} BJDTriplets;

/* Rayleigh-Ritz on both sides. The first `given` long vectors are kept as a basis, and the others
   are T times the short ones. Only the `count` best triplets are tested; with 0, it only turns all
   short vectors. */
PetscErrorCode BJDTripletsExtract(const BJDRectangular *r, PetscInt given, PetscInt count,
                                  BJDTriplets *triplets);
/* The residual that rounding errors may leave. */
PetscReal BJDTripletsRounding(const BJDRectangular *r, const BJDTriplets *triplets);
/* Triplet j in the user's units, with its verdict. */
BJDEigenpair BJDTripletsJudge(const BJDRectangular *r, const BJDTriplets *triplets,
                              const BJDSettings *settings, PetscInt j);

#endif
