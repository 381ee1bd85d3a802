/* What an expansion may see and use. */
#ifndef BJD_EXPANDER_H
#define BJD_EXPANDER_H

#include "solver/basis/basis.h"
#include "solver/basis/guards.h"
#include "solver/transform/transform.h"

typedef struct BJDExpander {
  const BJDProblem *problem;
  const BJDPlan *plan;
  const BJDPreconditioner *K;
  const BJDSpectrum *spectrum;
  const BJDFilter *filter;
  const BJDRitz *ritz;
  BJDBlock *R; /* the residuals of the measured pairs */
  BJDBasis *basis;
  BJDStop stop;

  /* Its own state, which starts afresh with each plan. */
  BJDFeedback feedback;
  BJDProjector projector;
  PetscInt promised;     /* found pairs, once those that a sequence has converged are locked */
  PetscInt foundVersion; /* that the projector has seen */
  BJDGuards guards;      /* of a run on panels */
  PetscBool ranOnPanels;
  PetscBool probes; /* the search for a missed value has begun */
} BJDExpander;

/* Updates the projector, for K and with `active` columns deflated beside the found ones. */
PetscErrorCode BJDExpanderDeflate(BJDExpander *expander, const BJDPreconditioner *K,
                                  PetscInt active, PetscBool single);
/* Takes the infinite eigenvectors of a singular B out of new directions. */
PetscErrorCode BJDExpanderKeepFinite(const BJDExpander *expander, BJDBlock x);
/* Makes *r the owner of the residuals, in the plan's precision. */
PetscErrorCode BJDExpanderTakeResiduals(BJDExpander *expander, BJDBlock *r);

/* A second block of Ritz vectors widens the gap of a Chebyshev correction, but makes the outer
   iteration dearer by some ten steps. */
static inline PetscBool BJDExpanderKeepsSecondBlock(const BJDExpander *expander)
{
  return expander->plan->roomy && expander->plan->expansion->polynomial &&
         expander->feedback.steps >= SECOND_BLOCK_DEGREE;
}

/* random.c: extends the basis by random vectors, smoothed as the plan allows. */
PetscErrorCode BJDExpandRandom(BJDExpander *expander, PetscInt width);
/* Random columns. A probe's have a fair share of each eigenvector, in the problem's inner product;
   as start vectors those would be rougher. */
PetscErrorCode BJDExpanderDraw(const BJDExpander *expander, BJDBlock x);

/* arnoldi.c: extends the basis by one random vector; and by a sequence from the residuals or else
   from its last column, up to `limit` active columns; and from its last column in any case. */
PetscErrorCode BJDArnoldiSeed(BJDExpander *expander);
PetscErrorCode BJDArnoldiExtend(BJDExpander *expander, PetscInt limit);
PetscErrorCode BJDArnoldiContinue(BJDExpander *expander, PetscInt limit);

/* sylvester.c: extends the basis by corrections for the pending pairs, if they promise a gain. */
PetscErrorCode BJDSylvesterCorrect(BJDExpander *expander, PetscBool *gained);

/* chebyshev.c: extends the basis by filtered random vectors, unless pairs have been found. */
PetscErrorCode BJDChebyshevStart(BJDExpander *expander, PetscInt width);
/* Extends it by corrections for so many of the measured pairs. */
PetscErrorCode BJDChebyshevCorrect(BJDExpander *expander, PetscInt width);
/* Completes the polynomial for a Krylov sequence, which the estimate of the spectrum places. */
PetscErrorCode BJDChebyshevTransform(const BJDExpander *expander, BJDBlock shape, BJDTransform *T);
/* The interval of all values whose key is above `cut`. */
BJDInterval BJDChebyshevInterval(const BJDExpander *expander, PetscReal cut);
/* The fastest growth that any eigenvector may have. */
PetscReal BJDChebyshevFastestRate(const BJDExpander *expander, BJDInterval interval);

#endif
