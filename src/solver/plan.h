/* How a search proceeds: what the policy hands to it. The same on all ranks. */
#ifndef BJD_PLAN_H
#define BJD_PLAN_H

#include "base/tuning.h"
#include "solver/goal.h"

struct BJDExpander;

/* A way to find new directions, and what the policy must know of it. */
typedef struct {
  const char *name, *method; /* in reports: as -bjd_inner has it; and truly, if that differs */
  /* Appends the first vectors, if it knows better than random ones. May be NULL. */
  PetscErrorCode (*start)(struct BJDExpander *expander);
  /* Appends directions for the measured Ritz pairs, and may use up their residuals. */
  PetscErrorCode (*expand)(struct BJDExpander *expander);
  PetscBool iterates;      /* by inner steps, which may be in single precision */
  PetscBool storesSteps;   /* a block for each of them */
  PetscBool needsDefinite; /* a Hermitian problem and a definite preconditioner */
  PetscBool polynomial;    /* damps an interval: an end, with neither B nor a preconditioner */
  PetscBool arnoldi;       /* continues one Krylov sequence, a vector at a time */
  PetscBool lanczos;       /* runs block sequences between extractions, of an exact inverse */
  PetscBool filters;       /* or else of a polynomial */
  PetscBool krylovSchur;   /* runs the Krylov-Schur method between extractions */
} BJDExpansion;

typedef enum {
  BJD_NO_TRANSFORM,
  BJD_POWER,
  BJD_SHIFT_INVERT,
  BJD_POLYNOMIAL,
  BJD_CHEBYSHEV_POLYNOMIAL
} BJDTransformKind;

/* What the last expansion has shown. */
typedef struct {
  PetscInt steps;      /* the degree of its polynomial, or the limit on the next inner steps */
  PetscBool brokeDown; /* it does not suit the problem */
  PetscBool impure;    /* its vectors lie mostly in the null space of B */
  PetscBool blind;     /* its window holds fewer values than are wanted */
} BJDFeedback;

/* Rayleigh-Ritz, or Petrov-Galerkin with a test basis that spans (ofA A + ofB B) V. */
typedef struct {
  PetscBool petrov;
  PetscScalar ofA, ofB;
} BJDExtraction;

/* A restart keeps `keep` Ritz vectors and `previous` of the former ones. It comes when the next
   expansion would exceed `limit` active columns. */
typedef struct {
  PetscInt keep, previous, limit;
} BJDRestart;

typedef struct {
  BJDGoal goal;
  BJDWhich heading; /* the order that the shifts of corrections lean to; the goal's unless values
                       near the shift go first */
  BJDExtraction extraction;
  PetscBool dense;      /* the basis is the whole space */
  PetscBool refines;    /* the extraction orders equal values by their residuals */
  PetscReal strictness; /* a pair is locked at this fraction of its tolerance */

  const BJDExpansion *expansion;
  PetscBool oneColumn; /* only the number of products counts, so all goes one column at a time */
  PetscBool single;
  PetscInt blockSize, guards; /* the latter are corrected beyond those still wanted */
  PetscInt firstSteps, maxSteps;
  PetscInt krylovSteps; /* exact solves that follow a Davidson step, between extractions */
  PetscInt krylovWidth, krylovLength; /* of an expansion that transforms; the latter at most */
  PetscInt krylovSpare;               /* Ritz vectors that it leaves beside the wanted ones */
  PetscInt unrestartedLength; /* of Arnoldi steps that must resolve many values beside an end */
  BJDTransformKind transform; /* for the Krylov-Schur method, in an expansion or a probe */
  PetscInt power;             /* or the degree of a Chebyshev polynomial, at most */
  double denseSeconds;        /* of a dense solve, if that may replace the search; else infinite */
  PetscBool purifies; /* an inverse iteration on the Ritz vectors replaces the next expansion */
  BJDRestart restart;
  PetscInt panel;  /* columns in a panel of the basis, or 0 for the usual */
  PetscBool roomy; /* memory allows a block more */

  /* Random vectors pass a Chebyshev filter, and the preconditioner. */
  PetscBool filtersStart, smoothsStart;
  PetscBool
      scansSpectrum; /* the wanted values may lie far apart, where only Arnoldi steps find all */
  PetscBool startsNearZero; /* and leaves the rest of a half-plane to the probe */
  PetscBool cgBound;        /* the probe runs conjugate gradients with the preconditioner */
  PetscBool hasShift;
  PetscScalar shift;    /* that of the preconditioner, or a point just beyond the wanted end */
  PetscReal offsets[2]; /* relative and absolute */
} BJDPlan;

/* Whether its vectors, and so those of a probe, stem from one random vector at a time. */
static inline PetscBool BJDPlanHasOneSequence(const BJDPlan *plan)
{
  return plan->expansion->arnoldi || plan->transform == BJD_CHEBYSHEV_POLYNOMIAL;
}

/* No residual is asked to fall below this. */
static inline PetscReal BJDRoundingFloor(BJDConv conv, const BJDPair *pair)
{
  return (conv == BJD_CONV_REL ? 0.3 : 0.02) * pair->rounding;
}

/* A distance from an eigenvalue at which A - shift B is still regular in the precision of the
   corrections. */
static inline PetscReal BJDPlanOffset(const BJDPlan *plan, BJDComplex value)
{
  return plan->offsets[0] * cabs(value) + plan->offsets[1];
}

/* The residual at which a pair of ordinary sensitivity is locked, but for rounding errors. */
static inline PetscReal BJDPlanLevel(const BJDPlan *plan, const BJDPair *pair)
{
  const PetscReal level = plan->strictness * pair->tolerance;
  return plan->goal.separation > 0 ? fmin(level, plan->goal.separation * pair->normBx) : level;
}

static inline PetscReal BJDPlanThreshold(const BJDPlan *plan, BJDConv conv, const BJDPair *pair)
{
  return PetscMax(BJDPlanLevel(plan, pair), BJDRoundingFloor(conv, pair));
}

static inline double BJDSchurSeconds(double order, PetscBool pencil)
{
  return schurFlops[pencil] * BJD_PARTS * pow(order, 3) / denseFlops;
}

#endif
