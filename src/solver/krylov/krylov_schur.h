/* The block Krylov-Schur method on the plan's transformation T, with the found vectors deflated
   (Stewart, SIAM J. Matrix Anal. Appl. 23, 2002; for a Hermitian problem Wu and Simon, SIAM J.
   Matrix Anal. Appl. 22, 2000). It needs no images of its basis, and leaves its Ritz vectors for
   the outer loop to polish and lock. */
#ifndef BJD_KRYLOV_SCHUR_H
#define BJD_KRYLOV_SCHUR_H

#include "block/lapack.h"
#include "solver/expand/expander.h"

typedef struct BJDKrylovSchur BJDKrylovSchur;

/* How things stood at an extraction. */
typedef struct {
  PetscInt size, steps;
  double work;
} BJDKrylovMark;

/* The points between two squares about the centre, which have these half sides. */
typedef struct {
  BJDComplex centre;
  PetscReal inner, outer;
} BJDRing;

/* A way to extend the basis. */
typedef struct {
  /* Makes the first block orthonormal. It comes with so many columns. */
  PetscErrorCode (*begin)(BJDKrylovSchur *k, PetscInt given);
  PetscErrorCode (*step)(BJDKrylovSchur *k);
  PetscBool (*isDue)(const BJDKrylovSchur *k, BJDKrylovMark last); /* for an extraction */
  /* Sets the form, with at least so many values in order. */
  PetscErrorCode (*extract)(BJDKrylovSchur *k, PetscInt sorted);
  PetscErrorCode (*calibrate)(BJDKrylovSchur *k); /* improves the model; may be NULL */
  /* Extends the outer basis by the wanted vectors and some more. No step may follow. */
  PetscErrorCode (*handOver)(BJDKrylovSchur *k);
  PetscBool diagonal; /* the form is, so its vectors converge one by one */
  PetscReal margin;   /* trial: of the threshold, for an estimated residual */
} BJDRecurrence;

/* For any T, and in either precision. lanczos.c has one for a T that is self-adjoint in B. */
extern const BJDRecurrence BJDArnoldiRecurrence;

/* T V = V H + next tail, where V has `size` columns and the block `next` follows them. */
struct BJDKrylovSchur {
  BJDExpander *expander;
  const BJDRecurrence *recurrence;
  BJDTransform T;
  PetscInt width, limit, size, steps, restarts;
  BJDBlock V;       /* a panel for each block, so that a pass reads only those that it needs */
  BJDDense H;       /* with the tail below it */
  PetscInt coupled; /* the first column in which the tail has entries */
  PetscBool brokeDown, stopped; /* the first: no next block was left */
  BJDPair model;                /* stands in for the mass and the rounding level of all pairs */

  /* The Schur form of H in the goal's order, and the tail in its basis. They last until the next
     advance. */
  BJDSchurForm form;
  BJDDense tails;
  BJDArena mark;
  PetscInt wanted;    /* fewer than asked for, if larger values drown the rest */
  PetscInt converged; /* the leading ones that the outer loop should lock */
  PetscReal digits;   /* that all the wanted ones still lack */

  /* next = p(T) start, for a single column. The zeros of p are the values of the form, and those
     that restarts have dropped. */
  PetscReal logLead; /* of the modulus of its leading coefficient */
  PetscInt droppedCount;
  BJDComplex *dropped;

  BJDBox box;   /* holds all eigenvalues; infinite unless Arnoldi steps on an inverse seek an end */
  BJDRing ring; /* holds the values that this run is about; the whole plane unless it is set */
  PetscBool seldomRestarts; /* so its limit is no measure of the steps that it needs */
  PetscReal leastKept; /* of an Arnoldi vector by a pass of Gram-Schmidt, or another one follows */
  PetscReal noise;     /* the residual that its precision lets it reach, if that is single */
  /* For a Hermitian A: estimates of the products of the last two columns with those before. NULL
     where every step takes a full pass. */
  PetscScalar *losses[2];
  PetscInt fullPasses; /* that the next steps owe */
  struct {
    PetscInt
        purged; /* leading columns that are orthogonal to rounding; at most one block follows */
    BJDBlock images, work; /* the first: B times the block before the next one, and B next */
    BJDOrthogonality orthogonality;
    PetscReal usualNorm;
    PetscBool calibrated; /* the model */
  } lanczos;
};

static inline BJDBlock BJDKrylovNext(const BJDKrylovSchur *k)
{
  return BJDColumns(k->V, k->size, k->size + k->width);
}

static inline PetscBool BJDKrylovIsFull(const BJDKrylovSchur *k)
{
  return k->size + k->width > k->limit;
}

/* The plan's block, in a precision that the outer loop's corrections make up for. */
static inline BJDBlock BJDKrylovShape(const BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  return BJDShape(expander->problem->space, PetscMax(plan->krylovWidth, 1), plan->single);
}

static inline BJDBlock BJDKrylovColumn(const BJDExpander *expander)
{
  return BJDShape(expander->problem->space, 1, PETSC_FALSE);
}

/* The plan's transformation, for blocks of this shape if it is a polynomial. `size` is the modulus
   that the wanted values are expected to have, or 0. */
PetscErrorCode BJDKrylovTransform(BJDExpander *expander, PetscReal size, BJDBlock shape,
                                  BJDTransform *T);

/* Starts from sums of so many active vectors, or from random ones for 0. `size` is the modulus that
   the wanted values are expected to have, or 0. */
PetscErrorCode BJDKrylovSchurCreate(BJDExpander *expander, const BJDRecurrence *recurrence,
                                    BJDBlock shape, PetscInt active, PetscReal size,
                                    BJDKrylovSchur *k);
/* Raises the limit of a run on a non-Hermitian T. */
PetscErrorCode BJDKrylovSchurLengthen(BJDKrylovSchur *k, PetscInt limit);
PetscErrorCode BJDKrylovSchurDestroy(BJDKrylovSchur *k);
/* For k->wanted pairs: restarts if it must, takes some steps, and computes the Schur form. */
PetscErrorCode BJDKrylovSchurAdvance(BJDKrylovSchur *k);
/* After an extraction of its own. */
PetscErrorCode BJDKrylovSchurSetTails(BJDKrylovSchur *k);
/* Sets wanted, converged and digits. */
void BJDKrylovSchurJudge(BJDKrylovSchur *k, PetscInt wanted);

/* When a run ends without its pairs. */
typedef struct {
  PetscInt restarts;        /* in all */
  PetscInt stalledRestarts; /* in a row that gain no digit */
  PetscBool atOnce;         /* none, unless a pair has converged */
  PetscBool forecasts; /* none either, if the rate would need more before any pair has converged */
} BJDKrylovLimits;

/* Advances until the wanted pairs have converged. `count` tells from the form how many those are,
   which may exceed its size; NULL keeps k->wanted. */
PetscErrorCode BJDKrylovSchurConverge(BJDKrylovSchur *k, PetscInt (*count)(const BJDKrylovSchur *k),
                                      BJDKrylovLimits limits);

/* The goal's key of the eigenvalue that theta stands for; infinite outside the box or the ring. */
PetscReal BJDKrylovSchurKey(const void *k, BJDComplex theta);
/* So many of the best Schur vectors, or one more for a conjugate pair. */
BJDDense BJDKrylovSchurLeading(const BJDKrylovSchur *k, PetscInt count);
/* The residual of Schur vector j with T; or of its pair, unless the form is diagonal. */
PetscReal BJDKrylovTail(const BJDKrylovSchur *k, PetscInt j);
/* The estimated residual of vector j over the one at which it has converged. *level is the least
   that the vectors after it have to reach, and takes its own. */
PetscReal BJDKrylovSchurShortfall(const BJDKrylovSchur *k, PetscInt j, PetscReal *level);

/* lanczos.c: replaces the active space by the Ritz vectors of a run from its best ones. */
PetscErrorCode BJDLanczosRun(BJDExpander *expander, PetscInt (*count)(const BJDKrylovSchur *k),
                             PetscInt restarts);

/* The most pairs that one run converges. */
static inline PetscInt BJDLanczosBatch(const BJDPlan *plan)
{
  return plan->restart.keep - plan->krylovSpare;
}

static inline PetscBool BJDLanczosFits(const BJDExpander *expander)
{
  return BJDBasisRoom(expander->basis) >= 2 * expander->plan->krylovLength;
}

/* gram_schmidt.c: makes the next block orthonormal to all before it, and enters its shares in H. */
PetscErrorCode BJDKrylovOrthonormalize(BJDKrylovSchur *k);

/* arnoldi.c: extends the outer basis by the sum of the wanted vectors alone. */
PetscErrorCode BJDArnoldiHandOverSum(BJDKrylovSchur *k);
/* Or by T times so many of the best Schur vectors, which is at hand. No step may follow either. */
PetscErrorCode BJDArnoldiHandOverImages(BJDKrylovSchur *k, PetscInt count);
/* Only makes those the columns of V. */
PetscErrorCode BJDArnoldiFormImages(BJDKrylovSchur *k, PetscInt count);
/* A box for the Ritz values of a matrix without B, of which the wanted ones have this modulus. */
PetscErrorCode BJDArnoldiEnclose(const BJDProblem *problem, PetscReal size, BJDBox *box);
/* Sets *sensitive if the Schur form shows that one of so many values is so. */
PetscErrorCode BJDArnoldiIsSensitive(const BJDKrylovSchur *k, PetscInt count, PetscBool *sensitive);

/* on_panels.c: replaces the active space by the vectors of a run in single precision, and sets the
   expander's guards; or by one vector, from which a run in double precision can go on. */
PetscErrorCode BJDArnoldiRunOnPanels(BJDExpander *expander);

static inline PetscInt BJDArnoldiBatch(const BJDPlan *plan)
{
  return (plan->krylovLength - (plan->oneColumn ? 0 : ARNOLDI_STEPS)) / 2;
}

#endif
