/* The Krylov-Schur method on T, a power of A or (A - shift B)^-1 B as the plan says, with the found
   vectors deflated. */
#ifndef BJD_KRYLOV_SCHUR_H
#define BJD_KRYLOV_SCHUR_H

#include "block/lapack.h"
#include "solver/expand/expander.h"

/* T V = V H + next tail, where V has `size` columns and `next` follows them. */
typedef struct {
  BJDExpander *expander;
  PetscReal unit;  /* a power is that of A / unit */
  PetscInt period; /* its products between two deflations */
  BJDBox box;      /* holds all eigenvalues; infinite unless an end is sought by an inverse */
  PetscInt size, steps, restarts;
  BJDBlock V;          /* a panel for each column, so that a pass reads only those that it needs */
  BJDBlock work[2];    /* for a power */
  BJDDense H;          /* with the tail as its last row */
  PetscReal leastKept; /* of a new vector by a pass of Gram-Schmidt, or another one follows */
  PetscBool exhausted, stopped;

  /* The Schur form of H in the goal's order, and the tail in its basis. They last until the next
     advance. */
  BJDSchurForm form;
  BJDDense tails;
  BJDArena mark;

  /* next = p(T) start. The zeros of p are the values of the form, and those that restarts have
     dropped. */
  PetscReal logLead; /* of the modulus of its leading coefficient */
  PetscInt droppedCount;
  BJDComplex *dropped;
} BJDKrylovSchur;

/* Starts from the sum of so many active vectors, or from a random one for 0. `size` is the modulus
   that the wanted values are expected to have, or 0. */
PetscErrorCode BJDKrylovSchurCreate(BJDExpander *expander, PetscInt active, PetscReal size,
                                    BJDKrylovSchur *k);
PetscErrorCode BJDKrylovSchurDestroy(BJDKrylovSchur *k);
/* Restarts if it must, takes some steps, and computes the Schur form. */
PetscErrorCode BJDKrylovSchurAdvance(BJDKrylovSchur *k, PetscInt wanted);
/* The goal's key of the eigenvalue that a value of T stands for; infinite outside the box. */
PetscReal BJDKrylovSchurKey(const void *k, BJDComplex theta);

typedef struct {
  PetscInt wanted;    /* fewer than asked for, if larger values drown the rest */
  PetscInt converged; /* the leading ones that the outer loop should lock */
  PetscReal digits;   /* that all the wanted ones still lack */
} BJDKrylovProgress;

BJDKrylovProgress BJDKrylovSchurJudge(const BJDKrylovSchur *k, PetscInt wanted);
/* Appends the best Schur vectors to the basis. */
PetscErrorCode BJDKrylovSchurHandOver(BJDKrylovSchur *k, PetscInt wanted);
/* Or only their sum. */
PetscErrorCode BJDKrylovSchurHandOverSum(BJDKrylovSchur *k, PetscInt wanted);

/* The most pairs that one sequence converges. */
static inline PetscInt BJDKrylovSchurBatch(const BJDPlan *plan)
{
  return (plan->sequenceLength - (plan->frugal ? 0 : ARNOLDI_STEPS)) / 2;
}

#endif
