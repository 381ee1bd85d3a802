/* Approximate inverses, applied to a block. Each kind is a file that fills in this struct. */
#ifndef BJD_PRECONDITIONER_H
#define BJD_PRECONDITIONER_H

#include "block/operator.h"
#include "precond/combination.h"
#include "precond/traits.h"

typedef struct {
  BJDPreconditionerTraits traits;
  PetscErrorCode (*apply)(void *data, BJDBlock x, BJDBlock y); /* NULL in the identity */
  PetscErrorCode (*destroy)(void *data);                       /* NULL if data is borrowed */
  void *data;
  PC pc;              /* borrowed, for views, or NULL */
  const double *mask; /* borrowed, or NULL: scales the rows first */
} BJDPreconditioner;

/* Makes K the identity. It may have been all zero. */
PetscErrorCode BJDPreconditionerReset(BJDPreconditioner *K);
/* y <- K^-1 x; y may be x. */
PetscErrorCode BJDPreconditionerApply(const BJDPreconditioner *K, BJDBlock x, BJDBlock y);

/* Each of the following replaces what K was. */

/* diagonal.c: positive definite for any matrix. */
PetscErrorCode BJDPreconditionerSetDiagonal(BJDPreconditioner *K, BJDSpace *space,
                                            BJDCombination sum);
/* For a surveyed shell whose rows differ widely in size. */
PetscErrorCode BJDPreconditionerSetRowSizes(BJDPreconditioner *K, BJDOperator *A);
/* With positive weights of the host. */
PetscErrorCode BJDPreconditionerSetWeights(BJDPreconditioner *K, BJDSpace *space,
                                           const double weights[]);
/* petsc_pc.c: sets the PC up for the matrix, and takes it for definite if that is. If it fails, K
   is the identity and *failure names the cause. The weights, which are borrowed and may be NULL,
   scale the rows before it and after it. */
PetscErrorCode BJDPreconditionerSetPC(BJDPreconditioner *K, const BJDOperator *A, PC pc, Mat matrix,
                                      double *const weights[2], PetscBool definite,
                                      const char **failure);

/* projector.c: the preconditioner of the correction equation, which maps into the orthogonal
   complement of E and annihilates P:  K^-1 - U (E^H U)^-1 E^H K^-1  with U = K^-1 P.
   For K = I and P = E orthonormal it is I - P P^H. */
typedef struct {
  const BJDPreconditioner *K;
  BJDBlock P, E, U;                  /* views, in the working precision */
  BJDBlock copyOfP, copyOfE, solved; /* their owners, where needed */
  PetscBool orthogonal;
  BJDDense overlap, inverse; /* E^H U and its inverse */
  BJDArena arena;
  PetscInt lasting; /* leading columns whose data the next update can reuse */
} BJDProjector;

/* The first `lasting` columns of P and E will be the same at the next update. Reset the projector
   when that, or K, ceases to hold. */
PetscErrorCode BJDProjectorUpdate(BJDProjector *projector, const BJDPreconditioner *K, BJDBlock P,
                                  BJDBlock E, PetscBool orthonormal, PetscInt lasting,
                                  PetscBool single);
/* y <- the projected preconditioner times x. Unless y is x, the part of x that it annihilates is
   taken out of x too, where a Lanczos recurrence would let it grow. */
PetscErrorCode BJDProjectorApply(BJDProjector *projector, BJDBlock x, BJDBlock y);
PetscErrorCode BJDProjectorReset(BJDProjector *projector);

#endif
