/* Approximate inverses of ofA A + ofB B, applied to a block. */
#ifndef BJD_PRECONDITIONER_H
#define BJD_PRECONDITIONER_H

#include "block/operator.h"
#include "precond/factor.h"

/* ofA A + ofB B, for AIJ matrices. A NULL matrix is the identity. */
typedef struct {
  Mat A, B;
  PetscScalar ofA, ofB;
} BJDPencil;

/* A host AIJ matrix, with a full diagonal and a pattern that does not depend on the factors. */
PetscErrorCode BJDPencilAssemble(BJDPencil pencil, Mat *matrix);

/* All zero is the identity. At most one of weights, pc and factor is set. */
typedef struct {
  BJDSpace *space;
  double *weights;
  PC pc;
  BJDOperator *inverse; /* the matrix of an mcinverse PC, which the kernels apply in its place */
  BJDFactor *factor;    /* borrowed */
  const double *mask;   /* borrowed, or NULL: scales the rows before the factor is applied */
  BJDBridge bridge;
  double columnSeconds; /* nominal, of a PC */
} BJDPreconditioner;

static inline PetscBool BJDPreconditionerIsIdentity(const BJDPreconditioner *K)
{
  return (PetscBool)(!K->weights && !K->pc && !K->factor);
}

/* Each replaces what K was. The diagonal one is positive definite for any pencil. */
PetscErrorCode BJDPreconditionerSetDiagonal(BJDPreconditioner *K, BJDSpace *space,
                                            BJDPencil pencil);
/* Sets the PC up for the matrix. If that fails, K is the identity and *failure names the cause. */
PetscErrorCode BJDPreconditionerSetPC(BJDPreconditioner *K, BJDSpace *space, PC pc, Mat matrix,
                                      double columnSeconds, const char **failure);
PetscErrorCode BJDPreconditionerSetFactor(BJDPreconditioner *K, BJDFactor *factor);
PetscErrorCode BJDPreconditionerReset(BJDPreconditioner *K);

/* y <- K^-1 x; y may be x. */
PetscErrorCode BJDPreconditionerApply(BJDPreconditioner *K, BJDBlock x, BJDBlock y);
const char *BJDPreconditionerName(const BJDPreconditioner *K);

/* projector.c: the preconditioner of the correction equation, which maps into the orthogonal
   complement of E and annihilates P:  K^-1 - U (E^H U)^-1 E^H K^-1  with U = K^-1 P.
   For K = I and P = E orthonormal it is I - P P^H. */
typedef struct {
  BJDPreconditioner *K;
  BJDBlock P, E, U;                  /* views, in the working precision */
  BJDBlock copyOfP, copyOfE, solved; /* their owners, where needed */
  PetscBool orthogonal;
  BJDDense overlap, inverse; /* E^H U and its inverse */
  BJDArena arena;
  PetscInt lasting; /* leading columns whose data the next update can reuse */
} BJDProjector;

/* The first `lasting` columns of P and E will be the same at the next update. Reset the projector
   when that, or K, ceases to hold. */
PetscErrorCode BJDProjectorUpdate(BJDProjector *projector, BJDPreconditioner *K, BJDBlock P,
                                  BJDBlock E, PetscBool orthonormal, PetscInt lasting,
                                  PetscBool single);
/* y <- the projected preconditioner times x. Unless y is x, the part of x that it annihilates is
   taken out of x too, where a Lanczos recurrence would let it grow. */
PetscErrorCode BJDProjectorApply(BJDProjector *projector, BJDBlock x, BJDBlock y);
PetscErrorCode BJDProjectorReset(BJDProjector *projector);

#endif
