/* All automatic choices. Numbers that all ranks share go in; a plan comes out, and actions that the
 * solver carries out. What the user sets always wins. */
#ifndef BJD_POLICY_H
#define BJD_POLICY_H

#include "block/profile.h"
#include "solver/notes.h"
#include "solver/policy/progress.h"

/* What holds for a whole solve. */
typedef struct {
  BJDProfile A;
  double rows, nonzeros, ranks, threads, bandwidth; /* the last two of all ranks together */
  PetscBool hermitian, assembled,
      factorable; /* the last: A - shift B, or the matrix for preconditioners, has entries */
  PetscBool onPanels, inSingle; /* a product costs little more for a panel, and less in floats */
  PetscBool stiffMass;          /* B is a stiffness matrix, and known to be definite */
  PetscBool hasPcMatrix;        /* preconditioners come from another matrix than A */
  PetscBool dominant;           /* a shell's diagonal can precondition it */
  PetscBool sampledRows;        /* or the sizes of its rows, which differ widely */
  PetscBool hasMass, singularMass, tinyMass, invertsMass;
  PetscBool onlyEmptyRows;  /* make B singular */
  PetscBool standardizable; /* Hermitian, and products give the inverse of any B */
  /* A function of the problem restricted by constraints is not that function restricted, which
     Lanczos steps on an inverse or a filter would take for it. */
  PetscBool constrained;
  PetscBool restricted;          /* by deflated vectors or eliminated rows */
  PetscReal tolerances[2];       /* the residuals that the test allows at Gershgorin's bounds */
  PetscReal massNorm, ratios[2]; /* 1 without B; the extremes of a_ii / b_ii */

  BJDMethod method;
  const BJDExpansion *expansion; /* the user's, or NULL */
  BJDPrecision precision;
  PetscInt blockSize, basisSize;
  PetscBool fixedPC, userPC; /* a PC has a type of PETSc's; and that is not none */
  PetscBool userInverse;     /* that is exact, at the target alone */
  PetscBool wantsFactor, wantsMultigrid, wantsDiagonals;
} BJDFacts;

typedef enum {
  BJD_KEEP,
  BJD_GIVE_UP,
  BJD_REPLAN,
  BJD_NEAR_SHIFT,      /* the same, and the probe starts afresh */
  BJD_WHOLE_SPACE,     /* becomes the basis */
  BJD_FORECAST,        /* look at the graph, and ask again */
  BJD_MEASURE_DENSITY, /* measure the density of the spectrum, and ask again */
  BJD_ANALYZE,         /* a factorization, and ask again */
  /* The rest replace the preconditioner and the filter. */
  BJD_USE_FILTER,
  BJD_USE_FACTOR,
  BJD_USE_MASS_FACTOR,
  BJD_USE_NONE,
  BJD_USE_DIAGONAL,
  BJD_ABANDON_FACTOR, /* for the diagonal */
  BJD_USE_MULTIGRID,
  BJD_ADAPT_MULTIGRID, /* to the best Ritz vectors */
  BJD_USE_INCOMPLETE,
  BJD_USE_USER_PC
} BJDAction;

/* Whether the policy must be asked again after it. */
static inline PetscBool BJDActionInforms(BJDAction action)
{
  return action == BJD_FORECAST || action == BJD_MEASURE_DENSITY || action == BJD_ANALYZE;
}

typedef struct {
  BJDAction action;
  const char *reason; /* for a note on the new preconditioner, or NULL */
} BJDDecision;

/* What a search may give up when it fails. */
typedef enum {
  BJD_MEANS_FILTER,
  BJD_MEANS_SINGLE,
  BJD_MEANS_CHEBYSHEV,
  BJD_MEANS_LANCZOS,
  BJD_MEANS_KRYLOV_SCHUR,
  BJD_MEANS_ONE_COLUMN,
  BJD_MEANS_MINRES,
  BJD_MEANS_ARNOLDI,
  BJD_MEANS_COUNT
} BJDMeans;

typedef struct {
  BJDFacts facts;
  BJDGoal goal;
  BJDSpectrum spectrum;
  BJDNotes *notes;
  BJDProgress progress;
  BJDPlan plan;

  PetscBool graded; /* the wanted values belong to rows that are far smaller than others */
  /* Some rows are so large that one vector with a share of them would drown the wanted values in
     rounding errors. Every vector must then pass through the preconditioner. */
  PetscBool stiff;
  PetscBool wholeSpace, nearlyHermitian;
  PetscBool narrow; /* a few pairs are wanted, and a column costs only its share of a panel */

  /* What has been tried, and ruled out. */
  PetscBool pcPending, triedPcMatrix, triedDiagonal, triedIncomplete;
  PetscBool ruledOut[BJD_MEANS_COUNT];
  PetscInt multigrids, filters, widenings, shiftMoves, nearShiftPhases, purifiedAt;
  PetscInt nearShiftCount; /* of the values nearest to the shift that go first, or 0 */
  PetscReal shiftDistance; /* from a target whose own values drown the others, or 0 */
  double formerRemaining;  /* the forecast that an unproven preconditioner has to beat, or 0 */
} BJDPolicy;

static inline PetscBool BJDPolicyAtHermitianEnd(const BJDPolicy *policy)
{
  return policy->facts.hermitian && BJDGoalIsEnd(&policy->goal);
}

/* MINRES cannot use the indefinite factors of an interior shift. */
static inline PetscBool BJDPolicyMayUseFactors(const BJDPolicy *policy)
{
  const BJDExpansion *expansion = policy->facts.expansion;
  return !expansion || !expansion->needsDefinite || BJDGoalIsEnd(&policy->goal);
}

/* Whether an end is found from the values nearest to 0, which the probe then displaces. Beside
   infinite eigenvalues, the Ritz values of B^-1 A stray all over the plane. */
static inline PetscBool BJDPolicyStartsNearZero(const BJDFacts *facts, const BJDGoal *goal)
{
  return !facts->hermitian && facts->singularMass && facts->assembled && facts->factorable &&
         (goal->order == BJD_SMALLEST_REAL || goal->order == BJD_LARGEST_REAL) && !facts->method &&
         !facts->expansion && !facts->fixedPC && !facts->hasPcMatrix &&
         facts->rows > WHOLE_SPACE_ROWS;
}

static inline double BJDPolicyAnalysisSeconds(const BJDPolicy *policy)
{
  return BJDAnalysisSeconds(policy->facts.rows, policy->facts.nonzeros);
}

/* An analysis comes first. */
static inline BJDDecision BJDPolicyFactor(const BJDStatus *status, const char *reason)
{
  return status->analysed ? (BJDDecision){BJD_USE_FACTOR, reason}
                          : (BJDDecision){BJD_ANALYZE, NULL};
}

/* The size of the ordinary eigenvalues. Rows far above the smallest have no say in it. */
static inline PetscReal BJDPolicyScale(const BJDPolicy *policy)
{
  const BJDProfile *A = &policy->facts.A;
  return (A->norm > 0 ? PetscMin(A->norm, 1e3 * A->smallestSum) : 1) / policy->facts.massNorm;
}

/* opening.c: NULL, or why the user's correction solver does not fit the problem. */
const char *BJDPolicyRefusal(const BJDFacts *facts, const BJDGoal *goal);
/* Whether B should be factored before the search. */
PetscBool BJDPolicyWantsMassInverse(const BJDFacts *facts, const BJDGoal *goal);
/* Whether so many values of a region are best found by a dense solve. */
PetscBool BJDPolicyIsDense(const BJDFacts *facts, PetscInt count);
/* Starts afresh for a goal. Returns whether policy->spectrum should be estimated. */
PetscBool BJDPolicyBegin(BJDPolicy *policy, BJDFacts facts, BJDGoal goal, BJDNotes *notes);
/* The first preconditioner; to be asked until the answer is BJD_KEEP. */
BJDDecision BJDPolicyOpen(BJDPolicy *policy, const BJDStatus *status);

/* The one that the user has named, or BJD_KEEP. It needs a shift. */
BJDDecision BJDPolicyAskedPreconditioner(BJDPolicy *policy, const BJDStatus *status);
/* Under -bjd_method krylov, a factorization or nothing in place of an inexact preconditioner. */
BJDDecision BJDPolicyRestrict(const BJDPolicy *policy, const BJDStatus *status,
                              BJDDecision decision);

/* fallbacks.c: rules out the first means of the plan that has failed, if any. */
BJDAction BJDPolicyFallBack(BJDPolicy *policy, const BJDStatus *status, const char **note);
/* Whether a slow search may have a larger basis. */
PetscBool BJDPolicyMayWiden(const BJDPolicy *policy);

/* review.c: after each outer iteration and BJDProgressRecord(). */
PetscErrorCode BJDPolicyReview(BJDPolicy *policy, const BJDStatus *status, BJDDecision *decision);

/* method.c: derives the plan from the preconditioner and what has been ruled out. */
void BJDPolicyPlan(BJDPolicy *policy, const BJDStatus *status);
PetscBool BJDPolicyMayPrecondition(const BJDPolicy *policy);

/* one_column.c: whether the products of a shell should be spared, given the kind of preconditioner.
 */
PetscBool BJDPolicyTakesOneColumn(const BJDPolicy *policy, PetscBool preconditioned);
/* The expansion and the sizes of such a plan. */
void BJDPolicyPlanOneColumn(BJDPolicy *policy, const BJDStatus *status);
/* The preconditioner that a shell's diagonal or the user's matrix offers, once. */
BJDDecision BJDPolicyGivenPreconditioner(BJDPolicy *policy, const BJDStatus *status);

/* few_pairs.c: whether the Krylov-Schur method on a polynomial suits, given the bytes per rank for
 * vectors. */
PetscBool BJDPolicyWantsFewPairs(const BJDPolicy *policy, double memory);
PetscBool BJDPolicyFewPairsInSingle(const BJDPolicy *policy);
/* The sizes of that search, for a Hermitian matrix. */
void BJDPolicyPlanFewPairs(BJDPolicy *policy);
/* The width of a run on a power. */
void BJDPolicyPlanPanels(BJDPolicy *policy, double memory);

/* stiffness.c: whether the goal seems to be the low end of a semidefinite problem; and if so,
   a stronger preconditioner that would pay. */
PetscBool BJDPolicyLooksStiff(const BJDPolicy *policy, const BJDRitz *ritz);
BJDDecision BJDPolicyStrengthen(BJDPolicy *policy, const BJDStatus *status);

/* Whether a target seems to lie at or below the low end of a semidefinite problem. */
PetscBool BJDPolicyAimsBelow(const BJDPolicy *policy);
/* Whether to take it for that end unproved, since the user's PC or multigrid shows no inertia. */
PetscBool BJDPolicyGuessesLowEnd(const BJDPolicy *policy, const BJDStatus *status);

/* interior.c: for a goal inside a Hermitian spectrum. BJD_KEEP leaves it to the general rules. */
BJDDecision BJDPolicyWeighInterior(const BJDPolicy *policy, const BJDStatus *status);
PetscBool BJDPolicyIsFilterable(const BJDPolicy *policy);
/* The values in a slice of the best size, given the bytes per rank for vectors. */
double BJDPolicySliceValues(const BJDFacts *facts, BJDFactorCost cost, double memory);

/* shift.c: the target, or a point just beyond the wanted end. */
PetscScalar BJDPolicyShift(const BJDPolicy *policy, const BJDRitz *ritz);
/* The same for an inexact preconditioner. */
PetscScalar BJDPolicyCautiousShift(const BJDPolicy *policy, const BJDStatus *status);

#endif
